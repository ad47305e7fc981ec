"""The sizes that one cell of a sweep visits in its search for T_ε."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from infocurves.evaluation import scoring
from infocurves.evaluation.search import is_settled, ladder, midpoint, search_range
from infocurves.learners.bayes import Bayes
from infocurves.results import BayesCurve, Curve
from infocurves.sweeps.cells import Cell
from infocurves.sweeps.config import Study

# A learner may fail on too few samples and work on more, so a search climbs past a few failures.
_MOST_FAILED_RUNGS = 6


class Search:
    """The rule of `sample_complexity`, in steps: `record` each of `sizes` before the next."""

    def __init__(self, study: Study, cell: Cell) -> None:
        self._study, self._cell = study, cell
        learner = cell.learner()
        self._is_exact = scoring.is_exact(learner, cell.process)
        self._is_annealed = isinstance(learner, Bayes) and not self._is_exact
        self._columns: dict[int, list[float]] = {}
        self.sizes = self._sizes(
            *search_range(cell.process, learner, study.min_samples, study.max_samples)
        )

    def record(self, samples: int, errors: dict[int, float]) -> None:
        """Take the errors by trial. A size that lacks a trial has failed."""
        if len(errors) == self._study.trials_of(self._cell):
            self._columns[samples] = [error for _, error in sorted(errors.items())]

    def _sizes(self, first: int, last: int) -> Iterator[int]:
        failed = 0
        for size in ladder(first, last):
            yield size
            if size not in self._columns:
                if (failed := failed + 1) == _MOST_FAILED_RUNGS:
                    return
            elif is_settled(self._curve(), min(self._study.epsilon)):
                break
        for epsilon in self._study.epsilon if self._is_exact and self._columns else ():
            while middle := midpoint(self._curve(), epsilon):
                yield middle
                if middle not in self._columns:
                    return

    def _curve(self) -> Curve:
        errors = np.array(list(self._columns.values())).T
        return (BayesCurve if self._is_annealed else Curve)(
            samples=np.array(list(self._columns)),
            errors=errors,
            metric=self._cell.metric,
            seed=self._cell.seed,
            label="",
            process=self._cell.process,
            # Of a bracket, a search sees only the middle.
            details={"lower": errors, "upper": errors} if self._is_annealed else {},
        )
