"""Linear regression whose weights come from a finite pool of tasks."""

from dataclasses import dataclass

from infocurves import _core
from infocurves._support import Floats, checks, memory, seeds
from infocurves.processes.description import Description
from infocurves.processes.iid import IidProcess
from infocurves.processes.likelihoods import Gaussian
from infocurves.processes.linear import LinearTeacher


@dataclass(frozen=True, kw_only=True)
class TaskPool(IidProcess):
    """y = θ·x + N(0, σ²), with θ uniform over a fixed, known pool of N(0, I/d) draws.

    Args:
        dim: Input dimension d.
        size: Tasks in the pool. A larger pool starts with the smaller one.
        noise_std: Standard deviation σ of the output noise.
        pool_seed: Chooses the pool. A curve's `rng` chooses only the tasks in it and their data.
    """

    kind = "task-pool"

    dim: int
    size: int
    noise_std: float
    pool_seed: int = 0

    def __post_init__(self) -> None:
        self._set(
            dim=checks.units("dim", self.dim),
            size=checks.integer("size", self.size, most=2**32),
            noise_std=checks.positive("noise_std", self.noise_std, 1e-6, 1e6),
            pool_seed=checks.integer("pool_seed", self.pool_seed, 0, seeds.SEED_LIMIT - 1),
        )

    @property
    def pool(self) -> Floats:
        """The tasks' weights, (size, dim)."""
        memory.require(24.0 * self.size * self.dim, size=self.size, dim=self.dim)
        return self._native().pool()

    def describe(self) -> Description:
        return Description(family="task-pool", likelihood=Gaussian(self.noise_std))

    def _native(self) -> _core.TaskPool:
        key = seeds.stream_key(self.pool_seed, self.kind, self.dim)
        return _core.TaskPool(self.dim, self.size, self.noise_std, key)

    def _teacher(self, parameters: Floats) -> LinearTeacher:
        return LinearTeacher(parameters[: self.dim])
