"""ReLU networks of infinite width."""

from __future__ import annotations

from dataclasses import dataclass

from infocurves import _checks
from infocurves.processes.base import Process
from infocurves.processes.network import checked_noise


@dataclass(frozen=True, kw_only=True)
class DirichletProcessNetwork(Process):
    """An infinitely wide ReLU network whose weights come from a Dirichlet process.

    f(x) = √K Σ ±wₙ ReLU(aₙ·x), with w by stick-breaking and each aₙ uniform on the unit sphere.

    Args:
        dim: Input dimension d.
        concentration: K, about the number of units that matter.
        noise_std: Standard deviation σ of the output noise.
    """

    kind = "dirichlet-process-network"

    dim: int
    concentration: float
    noise_std: float

    def __post_init__(self) -> None:
        self._set(
            dim=_checks.units("dim", self.dim),
            concentration=_checks.positive("concentration", self.concentration, 1e-12, 1e6),
            noise_std=checked_noise(self.noise_std),
        )
