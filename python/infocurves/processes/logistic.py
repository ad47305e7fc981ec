"""Logistic regression."""

from __future__ import annotations

from dataclasses import dataclass

from infocurves import _checks
from infocurves.processes.base import Process


@dataclass(frozen=True, kw_only=True)
class Logistic(Process):
    """y ~ Bernoulli(sigmoid(θ·x)), with θ ~ N(0, I/d).

    Args:
        dim: Input dimension d.
    """

    kind = "logistic"

    dim: int

    def __post_init__(self) -> None:
        self._set(dim=_checks.units("dim", self.dim))
