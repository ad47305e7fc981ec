"""The error within a document, once the mixture behind it is known."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from infocurves._support import Floats
from infocurves.results.base import Line
from infocurves.results.bayes_curve import BayesCurve


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class InContextCurve(BayesCurve):
    """An exact `BayesCurve` with ln(N)/T beside it in its table and its plot."""

    @property
    def bound(self) -> Floats:
        """ln(N)/T in nats, (sizes,). It bounds the `average` error, and not the `final` one."""
        return np.asarray(math.log(self.process.components) / self.samples)

    def _statistics(self) -> dict[str, Any]:
        return super()._statistics() | {"ln(N)/T": self.bound}

    def _lines(self) -> list[Line]:
        bound = Line("ln(N)/T, a bound on average", self.samples, self.bound, style="upper")
        return [*super()._lines(), bound]
