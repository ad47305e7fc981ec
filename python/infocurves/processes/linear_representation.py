"""Meta-learning with a shared linear representation."""

from __future__ import annotations

from dataclasses import dataclass

from infocurves import _checks
from infocurves.processes.base import Process


@dataclass(frozen=True, kw_only=True)
class LinearRepresentation(Process):
    """Tasks that share a low-rank representation of their class logits.

    ψ is a uniform d×r matrix with orthonormal columns. Each task draws ξ ~ N(0, I/r), and then
    independent tokens from softmax(ψξ).

    Args:
        classes: Number of tokens d.
        rank: Rank r, at most d.
        tasks: Number of tasks M.
    """

    kind = "linear-representation"

    classes: int
    rank: int
    tasks: int

    def __post_init__(self) -> None:
        classes = _checks.units("classes", self.classes, least=2)
        self._set(
            classes=classes,
            rank=_checks.integer("rank", self.rank, most=classes),
            tasks=_checks.integer("tasks", self.tasks),
        )
