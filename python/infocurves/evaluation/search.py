"""The search for the sample size that reaches a target error."""

import dataclasses
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from infocurves._support import Progress, Rng, checks, seeds
from infocurves.evaluation import scoring
from infocurves.evaluation.curves import checked_trials, running
from infocurves.evaluation.method import Method
from infocurves.evaluation.trials import Scores, grid, stacked
from infocurves.learners import AnyLearner
from infocurves.processes import Process
from infocurves.results import BayesCurve, Curve, SampleComplexity

DEFAULT_MAX_SAMPLES = 2**20
_MOST_RUNGS_PAST_CROSSING = 2
# Below this a bracket is cheap, and so noisy that several rungs in a row may dip below the target.
_LEAST_TRUSTED_BRACKET = 64
# A learner may fail on too few samples and work on more, so a search climbs past a few failures.
_MOST_FAILED_RUNGS = 6


class Step(NamedTuple):
    samples: int
    trials: range


class Search:
    """`step` says what to measure next, or is None at the end. `record` takes its scores.

    T doubles until the smallest target is reached. An exact curve is then bisected at each target.
    """

    def __init__(
        self,
        method: Method[Any],
        seed: int,
        targets: Sequence[float],
        trials: int | None,
        min_samples: int | None,
        max_samples: int | None,
        confidence: float = 0.95,
    ) -> None:
        self.method, self.seed, self.targets = method, seed, targets
        self._confidence = confidence
        self._trials = range(checked_trials(method.default_trials if trials is None else trials))
        self.limits = search_range(method.name, min_samples, max_samples, method.least_samples)
        self._scores: dict[int, Scores] = {}
        self._steps = (Step(size, self._trials) for size in self._sizes())
        self.step: Step | None = next(self._steps)

    def record(self, scores: Scores | None) -> None:
        """One entry for each trial of `step`, in order. None says that some of them failed."""
        assert self.step is not None
        if scores is not None:
            self._scores[self.step.samples] = scores
        self.step = next(self._steps, None)

    def run(self, threads: int | None, progress: Progress, device: str) -> list[SampleComplexity]:
        """Take every step here and now, and give T_ε for each target."""
        with running(self.method, self.seed, threads, progress, device) as measure:
            while self.step:
                try:
                    scores = measure(grid(self.step.trials, self.step.samples))
                except Exception as error:
                    if hasattr(error, "__notes__"):  # it came from the learner
                        error.add_note(
                            "if the learner needs more samples than that, raise min_samples"
                        )
                    raise
                self.record(scores)
        curve = self._curve()
        return [
            read_off(curve, each, self._confidence, ladder(*self.limits)) for each in self.targets
        ]

    def _curve(self) -> Curve:
        sizes = sorted(self._scores)
        tables = stacked([self._scores[size] for size in sizes])
        return self.method.curve(np.array(sizes), tables, self.seed)

    def _sizes(self) -> Iterator[int]:
        failed = 0
        for size in ladder(*self.limits):
            yield size
            if size not in self._scores:
                if (failed := failed + 1) == _MOST_FAILED_RUNGS:
                    return
            elif is_settled(self._curve(), min(self.targets), self._confidence):
                break
        for epsilon in self.targets if self.method.name == "exact" and self._scores else ():
            while middle := midpoint(self._curve(), epsilon):
                yield middle
                if middle not in self._scores:
                    return


def read_off(
    curve: Curve, epsilon: float, confidence: float, rungs: Iterable[int]
) -> SampleComplexity:
    """T_ε of a searched curve. Its `rung` is one of `rungs`, and not a size between them."""
    result = curve.sample_complexity(epsilon, confidence=confidence)
    reaching = (size for size in rungs if size >= result.rung and size in curve.samples)
    return dataclasses.replace(result, rung=next(reaching, result.rung))


def ladder(first: int, last: int) -> Iterator[int]:
    """`first`, its doublings below `last`, then `last`."""
    while first < last:
        yield first
        first *= 2
    yield last


def search_range(
    method: str, min_samples: int | None, max_samples: int | None, least: int = 1
) -> tuple[int, int]:
    """The first and last sizes of a search."""
    first, last = (1, checks.MOST_SAMPLES) if method == "exact" else (2, DEFAULT_MAX_SAMPLES)
    if min_samples is not None:
        first = checks.integer("min_samples", min_samples, least)
    return first, checks.integer("max_samples", last if max_samples is None else max_samples, first)


def is_settled(curve: Curve, epsilon: float, confidence: float = 0.95) -> bool:
    """Whether a search may stop: the target is reached, and the interval has an upper end.

    The interval gets only a few more rungs, because each doubles the cost of the search.
    """
    if curve.mean.min() > epsilon:
        return False
    result = curve.sample_complexity(epsilon, confidence=confidence)
    if not result.reached:
        return False
    if math.isfinite(result.interval[1]) or curve.trials == 1:
        return True
    is_annealed = isinstance(curve, BayesCurve) and curve.method == "annealed"
    if is_annealed and curve.samples.max() < _LEAST_TRUSTED_BRACKET:
        return False
    return bool((curve.samples > result.rung).sum() >= _MOST_RUNGS_PAST_CROSSING)


def midpoint(curve: Curve, epsilon: float) -> int | None:
    """The size that halves the gap around the crossing. None if there is no gap over 1%.

    Near T = d an exact curve falls too fast to interpolate between doublings.
    """
    reaching = curve.samples[curve.mean <= epsilon]
    if not reaching.size or (high := int(reaching.min())) == curve.samples.min():
        return None
    low = int(curve.samples[curve.samples < high].max())
    return (low + high) // 2 if high > max(low + 1, 1.01 * low) else None


def sample_complexity(
    process: Process,
    learner: AnyLearner,
    epsilon: float,
    *,
    trials: int | None = None,
    metric: str | None = None,
    min_samples: int | None = None,
    max_samples: int | None = None,
    confidence: float = 0.95,
    rng: Rng = None,
    threads: int | None = None,
    progress: Progress = None,
    device: str = "cpu",
    min_probability: float | None = None,
) -> SampleComplexity:
    """T_ε: the least sample size at which the learner's mean error is at most `epsilon` nats.

    T doubles from `min_samples` (2) until the target is reached. A target not reached by
    `max_samples` (2²⁰) gives `inf`, and the result keeps its curve. `confidence` is the level of
    the bootstrap interval. The other arguments are those of `learning_curve`, with 32 trials.

    `learner="bayes"` is the optimum. Where that is exact, T runs from 1 to 2⁵³ with the trials of
    `bayes_curve`, and bisection then narrows the crossing to 1%.
    """
    epsilon = checks.positive("epsilon", epsilon)
    confidence = checks.confidence(confidence)
    method, seed = scoring.prepare(process, learner, metric, min_probability), seeds.to_seed(rng)
    search = Search(method, seed, [epsilon], trials, min_samples, max_samples, confidence)
    (result,) = search.run(threads, progress, device)
    result._warn_of_cautions()
    return result
