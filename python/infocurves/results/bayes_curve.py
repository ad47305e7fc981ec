"""The error of the Bayes-optimal learner: exact, or within a bracket."""

from __future__ import annotations

import dataclasses
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from infocurves._support import Floats, Ints
from infocurves.results.cautions import WideBracketWarning
from infocurves.results.curve import Curve
from infocurves.statistics import crossing
from infocurves.statistics.means import standard_error

_WIDE = 0.25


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
        return np.asarray(self._mean_ends()[0])

    @property
    def upper(self) -> Floats:
        """An estimate whose expectation is at least the Bayes error, in nats, (sizes,)."""
        return np.asarray(self._mean_ends()[1])

    @property
    def lower_stderr(self) -> Floats:
        """The standard error of `lower` in nats, (sizes,)."""
        return self._end_stderrs()[0]

    @property
    def upper_stderr(self) -> Floats:
        """The standard error of `upper` in nats, (sizes,)."""
        return self._end_stderrs()[1]

    @property
    def mean(self) -> Floats:
        """The middle of the bracket in nats, (sizes,)."""
        return np.asarray(self._mean_ends().mean(axis=0))

    @property
    def gap(self) -> Floats:
        """The bracket's width over its middle, (sizes,)."""
        return (self.upper - self.lower) / np.maximum(self.mean, 1e-300)

    @property
    def diagnostics(self) -> dict[str, Floats]:
        """The chains' means over trials, each (sizes,).

        "acceptance" is the lower end's rate, and "gradients" counts a trial's passes over its data.
        "agreement" is near 1 if the upper end's chains agree. "own_error" is the error that they
        expect, which bounds nothing.
        """
        fitted = (name for name in self.details if name.startswith("fit."))
        return {name.removeprefix("fit."): self.details[name].mean(axis=0) for name in fitted}

    @property
    def task(self) -> BayesCurve:
        """For meta-learning, the part of `average` spent on each task's own parameters (F46)."""
        return self._between("task error", *self._task_ends())

    @property
    def meta(self) -> BayesCurve:
        """For meta-learning, the part of `average` spent on what the tasks share (F46)."""
        lower, upper = self._task_ends()
        return self._between("meta error", self._ends.lower - upper, self._ends.upper - lower)

    def _task_ends(self) -> tuple[Floats, Floats]:
        if "task_lower" not in self.details:
            raise AttributeError(
                'meta and task errors need a process with tasks, and metric="average"'
            )
        return self.details["task_lower"], self.details["task_upper"]

    def _between(self, label: str, lower: Floats, upper: Floats) -> BayesCurve:
        details = {"lower": lower, "upper": upper}
        return dataclasses.replace(self, label=label, errors=(lower + upper) / 2, details=details)

    def _mean_ends(self) -> Floats:
        """Noise can cross the ends of a tight bracket. Sorting them only makes each safer."""
        means = [end.mean(axis=0) for end in self._ends]
        # No optimum does worse than the uniform law over its classes.
        ceiling = self.details["fit.ceiling"][0] if "fit.ceiling" in self.details else np.inf
        return np.asarray(np.clip(np.sort(means, axis=0), 0, ceiling))

    def _end_stderrs(self) -> tuple[Floats, Floats]:
        """Each stays with its estimate."""
        lower, upper = self._ends
        crossed = lower.mean(axis=0) > upper.mean(axis=0)
        below, above = standard_error(lower), standard_error(upper)
        return np.where(crossed, above, below), np.where(crossed, below, above)

    def _trend(self, samples: Ints, rows: Floats) -> Floats:
        """More data never hurt the optimum, so a bracket's rise is noise."""
        return rows if self.method == "exact" else crossing.falling(samples, rows)

    def _warn_of_cautions(self, stacklevel: int = 3) -> None:
        capped = self.diagnostics.get("capped", np.zeros(len(self.samples))) > 0
        if not (wide := capped | (self.gap > _WIDE)).any():
            return
        worst = int(np.argmax(wide * self.gap))
        cap = "the effort for the stated gap reached its cap, and " * bool(capped.any())
        warnings.warn(
            f"{cap}the bracket is up to {self.gap[worst]:.0%} of the error wide, at "
            f"samples={self.samples[wide].tolist()} on {self.process}: read lower and upper "
            f"rather than their middle. {self._advice(worst)}",
            WideBracketWarning,
            stacklevel=stacklevel,
        )

    def _advice(self, at: int) -> str:
        """Which end is loose, judged by the error that the upper end's learner expects."""
        lower, upper = self.lower[at], self.upper[at]
        widths = self._ends.upper - self._ends.lower
        if self.trials > 1 and upper - lower < 2 * standard_error(widths)[at]:
            return "The width is within its noise: raise trials, or raise effort"
        if np.isnan(own := self.diagnostics.get("own_error", self.gap * np.nan)[at]):
            return "Either end may be loose: raise effort, or state a gap"
        if upper - own > own - lower:
            return "The upper end is loose, as its chains err more than they expect: raise effort"
        return "The lower end is loose, as its chain stays too near the teacher: raise effort"

    def _statistics(self) -> dict[str, Any]:
        ends = ("lower", "lower_stderr", "upper", "upper_stderr") if self.method != "exact" else ()
        return super()._statistics() | {name: getattr(self, name) for name in ends}

    def _columns(self) -> dict[str, Any]:
        return super()._columns() | {"lower": self.lower, "upper": self.upper}

    def _drawn_band(self) -> tuple[Floats, Floats]:
        return self.lower - self.lower_stderr, self.upper + self.upper_stderr
