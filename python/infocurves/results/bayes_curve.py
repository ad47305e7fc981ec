"""The error of the Bayes-optimal learner: exact, or within a bracket."""

from __future__ import annotations

import dataclasses
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from infocurves._support import Floats, Ints
from infocurves.results import crossing
from infocurves.results.base import Line
from infocurves.results.crossing import standard_error
from infocurves.results.curve import Curve

_WIDE = 0.25


class WideBracketWarning(UserWarning):
    """The annealed bracket is more than a quarter of the error wide."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BayesCurve(Curve):
    """A `Curve` with a bracket. `mean` is its middle, and for an exact curve both of its ends."""

    @property
    def method(self) -> str:
        """Either "exact" or "annealed"."""
        return "annealed" if "lower" in self.details else "exact"

    @property
    def lower(self) -> Floats:
        """An estimate whose expectation is at most the Bayes error, in nats, (sizes,)."""
        return np.asarray(self._ends()[0])

    @property
    def upper(self) -> Floats:
        """An estimate whose expectation is at least the Bayes error, in nats, (sizes,)."""
        return np.asarray(self._ends()[1])

    @property
    def lower_stderr(self) -> Floats:
        """The standard error of `lower` in nats, (sizes,)."""
        return standard_error(self._end("lower"))

    @property
    def upper_stderr(self) -> Floats:
        """The standard error of `upper` in nats, (sizes,)."""
        return standard_error(self._end("upper"))

    @property
    def mean(self) -> Floats:
        """The middle of the bracket in nats, (sizes,)."""
        return np.asarray(self._ends().mean(axis=0))

    @property
    def task(self) -> BayesCurve:
        """For meta-learning, the part of `average` spent on each task's own parameters (F46)."""
        return self._between("task error", *self._task_ends())

    @property
    def meta(self) -> BayesCurve:
        """For meta-learning, the part of `average` spent on what the tasks share (F46)."""
        lower, upper = self._task_ends()
        return self._between("meta error", self._end("lower") - upper, self._end("upper") - lower)

    def _task_ends(self) -> tuple[Floats, Floats]:
        if "task_lower" not in self.details:
            raise AttributeError(
                'meta and task errors need a process with tasks, and metric="average"'
            )
        return self.details["task_lower"], self.details["task_upper"]

    def _between(self, label: str, lower: Floats, upper: Floats) -> BayesCurve:
        details = {"lower": lower, "upper": upper}
        return dataclasses.replace(self, label=label, errors=(lower + upper) / 2, details=details)

    def _ends(self) -> Floats:
        """Noise can cross the ends of a tight bracket. Sorting them only makes each safer."""
        means = [self._end(name).mean(axis=0) for name in ("lower", "upper")]
        return np.asarray(np.maximum(np.sort(means, axis=0), 0))

    def _trend(self, samples: Ints, mean: Floats) -> Floats:
        """More data never hurt the optimum, so a rise is noise, which is largest at small T."""
        if self.method == "exact" or (np.diff(mean) <= 0).all():
            return mean
        from scipy.optimize import isotonic_regression

        return np.asarray(isotonic_regression(mean, weights=samples, increasing=False).x)

    def _band(self, confidence: float) -> Floats:
        if self.method == "exact":
            return super()._band(confidence)
        key = self._bootstrap_key()
        bands = np.array(
            [
                crossing.confidence_band(self._end(end), confidence, key)
                for end in ("lower", "upper")
            ]
        )
        return np.array([bands[:, 0].min(axis=0), bands[:, 1].max(axis=0)])

    def _warn_if_wide(self, stacklevel: int = 3) -> None:
        gap = self.upper - self.lower
        if (wide := gap > _WIDE * self.mean).any():
            warnings.warn(
                f"the bracket is up to {np.max(gap[wide] / self.mean[wide]):.0%} of the error "
                f"wide, at samples={self.samples[wide].tolist()} on {self.process}: read lower and "
                "upper rather than their middle, or raise effort (and trials, if the standard "
                "errors are as large as the gap)",
                WideBracketWarning,
                stacklevel=stacklevel,
            )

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
