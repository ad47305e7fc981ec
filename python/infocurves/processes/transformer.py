"""Sequences from a random transformer."""

from __future__ import annotations

from dataclasses import dataclass

from infocurves import _checks
from infocurves.processes.base import Process


@dataclass(frozen=True, kw_only=True)
class Transformer(Process):
    """A sequence of tokens from a random transformer.

    Each layer maps the embeddings U of the last K tokens to Clip(V·U·softmax(UᵀAU/√r)). The next
    token follows the softmax of the last column. The first token is uniform, and does not count.

    Args:
        vocabulary: Number of tokens d.
        dim: Embedding dimension r.
        context: Context length K.
        layers: Depth L.
    """

    kind = "transformer"

    vocabulary: int
    dim: int
    context: int
    layers: int

    def __post_init__(self) -> None:
        self._set(
            vocabulary=_checks.units("vocabulary", self.vocabulary, least=2),
            dim=_checks.units("dim", self.dim),
            context=_checks.units("context", self.context),
            layers=_checks.integer("layers", self.layers, most=_checks.MOST_LAYERS),
        )
