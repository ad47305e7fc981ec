"""Binary autoregression."""

from __future__ import annotations

from dataclasses import dataclass

from infocurves import _checks
from infocurves.processes.base import Process


@dataclass(frozen=True, kw_only=True)
class BinaryAR(Process):
    """A sequence of bits, each a logistic function of the K before it.

    The next bit is Bernoulli(sigmoid(Σₖ θₖ·Φ(bit k steps back))), with θₖ ~ N(0, I/K) and Φ two
    known unit vectors. The first K bits are uniform, and do not count as samples.

    Args:
        dim: Dimension d of the embeddings Φ.
        order: K, the number of earlier bits that matter.
    """

    kind = "binary-ar"

    dim: int
    order: int

    def __post_init__(self) -> None:
        self._set(dim=_checks.units("dim", self.dim), order=_checks.units("order", self.order))
