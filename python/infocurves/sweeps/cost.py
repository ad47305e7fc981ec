"""What a cell's trials cost and score at any size, fitted to a few short ones."""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from infocurves.evaluation.trials import Scores, stacked
from infocurves.sweeps.cells import Cell
from infocurves.sweeps.plan import scores_of
from infocurves.sweeps.store import Row
from infocurves.sweeps.tasks import Task, run_task

_FIRST_SIZE = 16
_SECONDS_PER_SIZE = 0.06
_MOST_TRIALS = 64
_LONGEST_TRIAL_SECONDS = 1.5
_STORING_SECONDS = 2e-5
# Well past the teacher's number of weights, error·T is ½ of it for these, and twice it for Adam.
_NEAR_OPTIMAL = ("exact", "annealed", "posterior-mean", "bayes-linear")


class _Point(NamedTuple):
    """Means over the trials at one size. `setup` is the time of the method's own pilot."""

    samples: int
    error: float
    variation: float
    gap: float
    seconds: float
    setup: float


@dataclass(frozen=True)
class CostModel:
    cell: Cell
    points: list[_Point]

    def seconds(self, samples: int, trials: int, is_new_size: bool = True) -> float:
        """Beyond the points, a fixed part and one in proportion to T."""
        last = self.points[-1]
        each = self._within("seconds", samples)
        if samples > last.samples:
            each *= 1 + min(max(self._slope("seconds"), 0.4), 1) * (samples / last.samples - 1)
        setup = is_new_size * last.setup * each / last.seconds
        return trials * (each + _STORING_SECONDS) + setup

    def error(self, samples: float) -> float:
        """Beyond the points it keeps its slope, until it meets a tail that falls as 1/T."""
        last = self.points[-1]
        if samples <= last.samples:
            return self._within("error", samples)
        core = self.cell.process.describe().code == "core"
        weights = self.cell.process._native().parameter_count if core else 0
        tail = weights * (0.5 if self.cell.method.name in _NEAR_OPTIMAL else 2)
        slope = min(max(self._slope("error"), -1), -0.3)
        continued = last.error * (samples / last.samples) ** slope
        return float(min(continued, max(tail, last.error * last.samples) / samples))

    def scores(self, samples: int, trials: range) -> Scores:
        """Made-up scores with the trials' spread, which lead a search as real ones would."""
        from scipy.special import ndtri

        spread = math.sqrt(math.log1p(np.mean([each.variation for each in self.points[-2:]]) ** 2))
        # Evenly spread draws. Half of the variance is the teacher's, and half changes with T.
        numbers = np.array(trials)
        teacher, fit = 0.35 + numbers * 0.618034, math.sqrt(samples + 0.5) + numbers * 0.414214
        normal = ndtri(0.001 + 0.998 * (np.array([teacher, fit]) % 1)).sum(axis=0) / math.sqrt(2)
        errors = self.error(samples) * np.exp(spread * normal - spread**2 / 2)
        gap = self.points[-1].gap
        ends = {"lower": errors * (1 - gap / 2), "upper": errors * (1 + gap / 2)}
        return {"error": errors} | (ends if self.cell.method.name == "annealed" else {})

    def _within(self, name: str, samples: float) -> float:
        x, y = np.log([(each.samples, getattr(each, name)) for each in self.points]).T
        return math.exp(np.interp(math.log(samples), x, y))

    def _slope(self, name: str) -> float:
        if len(self.points) < 2:
            return 0.0
        x, y = np.log([(each.samples, getattr(each, name)) for each in self.points[-2:]]).T
        return float((y[1] - y[0]) / (x[1] - x[0]))


def fit_cost(cell: Cell, first: int, last: int, epsilon: float) -> CostModel | None:
    """For sizes from `first` to `last`, or to where the error is `epsilon`. None if trials fail."""
    model = CostModel(cell, [])
    size = min(max(min(first, 64), _FIRST_SIZE, cell.method.least_samples), last)
    while True:
        if point := _measure(cell, size):
            model.points.append(point)
            if point.error <= epsilon or not _is_worth_more(model, last, epsilon):
                return model
        if size == last or (point is None and size >= max(first, 64)):
            return model if model.points else None
        size = min(4 * size, last)


def _is_worth_more(model: CostModel, last: int, epsilon: float) -> bool:
    """Whether the next size is short, or at least short beside the trials to come."""
    size = top = model.points[-1].samples
    while top < last and model.error(top) > epsilon:
        top = min(2 * top, last)
    affordable = min(model.seconds(top, 1) / 4, _LONGEST_TRIAL_SECONDS)
    return model.seconds(4 * size, 1) < max(_SECONDS_PER_SIZE, affordable)


def _measure(cell: Cell, samples: int) -> _Point | None:
    start, task = time.perf_counter(), Task(cell, samples, [0, 1])
    if not (rows := [each for each in run_task(task).outcomes if isinstance(each, Row)]):
        return None
    spent = sum(row.seconds for row in rows)
    setup = max(time.perf_counter() - start - spent, 0) * cell.method.has_pilot
    if more := list(range(2, min(int(2 * _SECONDS_PER_SIZE / max(spent, 1e-9)), _MOST_TRIALS))):
        outcomes = run_task(Task(cell, samples, more, pilots=task.pilots)).outcomes
        rows = rows + [each for each in outcomes if isinstance(each, Row)]
    scores = stacked(scores_of(rows))
    error = max(float(np.abs(scores["error"]).mean()), 1e-300)
    variation = scores["error"].std(ddof=1) / error if len(rows) > 1 else 0.5
    gap = np.mean(scores["upper"] - scores["lower"]) / error if "upper" in scores else 0
    # The first call at a size also pays for warming up, which many fast trials would share.
    timed = rows[2:] if len(rows) > 8 else rows
    seconds = max(sum(row.seconds for row in timed) / len(timed), 1e-9)
    return _Point(samples, error, float(variation), float(np.clip(gap, 0, 1)), seconds, setup)
