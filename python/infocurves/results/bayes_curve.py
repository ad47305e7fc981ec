"""The error of the Bayes-optimal learner: exact, or within a bracket."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from infocurves._checks import Floats
from infocurves.results.base import Line
from infocurves.results.curve import Curve, standard_error


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BayesCurve(Curve):
    """A `Curve` with a bracket. `mean` is its middle, and for an exact curve both of its ends."""

    @property
    def method(self) -> str:
        """Either "exact" or "annealed"."""
        return "annealed" if "lower" in self.details else "exact"

    @property
    def lower(self) -> Floats:
        """An estimate whose expectation is at most the Bayes error, (sizes,)."""
        return np.asarray(self._end("lower").mean(axis=0))

    @property
    def upper(self) -> Floats:
        """An estimate whose expectation is at least the Bayes error, (sizes,)."""
        return np.asarray(self._end("upper").mean(axis=0))

    @property
    def lower_stderr(self) -> Floats:
        """The standard error of `lower`."""
        return standard_error(self._end("lower"))

    @property
    def upper_stderr(self) -> Floats:
        """The standard error of `upper`."""
        return standard_error(self._end("upper"))

    def _end(self, name: str) -> Floats:
        return self.details.get(name, self.errors)

    def _statistics(self) -> dict[str, Any]:
        ends = ("lower", "lower_stderr", "upper", "upper_stderr") if self.method != "exact" else ()
        return super()._statistics() | {name: getattr(self, name) for name in ends}

    def _columns(self) -> dict[str, Any]:
        return super()._columns() | {"lower": self.lower, "upper": self.upper}

    def _lines(self) -> list[Line]:
        low, high = self.lower - self.lower_stderr, self.upper + self.upper_stderr
        return [Line(self.label, self.samples, self.mean, low, high, self.metric)]
