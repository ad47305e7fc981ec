"""ReLU networks of infinite width."""

import math
from dataclasses import dataclass

from infocurves import _core
from infocurves._support import checks
from infocurves.processes.network import NetworkProcess, checked_noise

LEFTOVER_MASS = 1e-6


@dataclass(frozen=True, kw_only=True)
class DirichletProcessNetwork(NetworkProcess):
    """An infinitely wide ReLU network whose weights come from a Dirichlet process.

    f(x) = √K Σ ±wₙ ReLU(aₙ·x), with w by stick-breaking and each aₙ uniform on the unit sphere. The
    stick is broken until 1e-6 of it is left on average, and one last unit takes that.

    Args:
        dim: Input dimension d.
        concentration: K, about the number of units that matter.
        noise_std: Standard deviation σ of the output noise.
    """

    kind = _family = "dirichlet-process-network"

    dim: int
    concentration: float
    noise_std: float

    def __post_init__(self) -> None:
        self._set(
            dim=checks.units("dim", self.dim),
            concentration=checks.positive("concentration", self.concentration, 1e-12, 1e6),
            noise_std=checked_noise(self.noise_std),
        )

    @property
    def layer_sizes(self) -> list[int]:
        """The inputs, the units that stand in for infinitely many, and the one output."""
        breaks = math.ceil(-math.log(LEFTOVER_MASS) / math.log1p(1 / self.concentration))
        return [self.dim, breaks + 1, 1]

    def _native(self) -> _core.IidProcess:
        return _core.DirichletProcessNetwork(self.layer_sizes, self.noise_std, self.concentration)
