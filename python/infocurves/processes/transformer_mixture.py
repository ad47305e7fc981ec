"""In-context learning: documents from a mixture of transformers."""

from __future__ import annotations

from dataclasses import dataclass

from infocurves import _checks
from infocurves.processes.base import Process
from infocurves.processes.transformer import Transformer


@dataclass(frozen=True, kw_only=True)
class TransformerMixture(Process):
    """Documents that each come from one of several random transformers.

    The N transformers are chosen with weights ~ Dirichlet(R/N, …).

    Args:
        component: The prior of each transformer.
        components: Number of transformers N. It may be huge.
        concentration: R, about the number of transformers that matter.
        tasks: Number of documents M.
    """

    kind = "transformer-mixture"

    component: Transformer
    components: int
    concentration: float
    tasks: int

    def __post_init__(self) -> None:
        if not isinstance(self.component, Transformer):
            raise TypeError(f"component must be a Transformer, got {_checks.show(self.component)}")
        self._set(
            components=_checks.integer("components", self.components, most=10**18),
            concentration=_checks.positive("concentration", self.concentration, 1e-12, 1e12),
            tasks=_checks.integer("tasks", self.tasks),
        )
