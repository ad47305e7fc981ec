"""The search for the sample size that reaches a target error."""

import dataclasses
import functools
import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self, cast

import numpy as np

from infocurves._support import Ints, Progress, Rng, checks, seeds
from infocurves.evaluation import scoring
from infocurves.evaluation.curves import running
from infocurves.evaluation.method import Method
from infocurves.evaluation.trials import Scores, grid, stacked
from infocurves.learners import AnyLearner
from infocurves.processes import Process
from infocurves.results import BayesCurve, Curve, SampleComplexity
from infocurves.search.settings import Settings
from infocurves.search.stages import SCOUTS, Aim, Counts, Stage
from infocurves.search.uneven import read_sizes, read_uneven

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

    Without `rtol`, T doubles until the smallest target is reached, and an exact curve is then
    bisected at each target. With it, each target has its own stages, and `trials` is a cap.
    `curve_of(sizes, scores)` makes a curve of scores that are (trials, sizes).
    """

    def __init__(self, settings: Settings, curve_of: Callable[[Ints, Scores], Curve]) -> None:
        self.settings, self._curve_of = settings, curve_of
        self._scores: dict[int, Scores] = {}
        self._failed: set[int] = set()
        stages = self._doublings() if settings.rtol is None else self._to_precision(settings.rtol)
        self._steps = (
            Step(size, missing)
            for stage in stages
            for size, count in stage.items()
            if (missing := range(self._count(size), count)) and size not in self._failed
        )
        self.step: Step | None = next(self._steps)

    @classmethod
    def of(cls, method: Method[Any], seed: int, settings: Settings) -> Self:
        return cls(settings, functools.partial(method.curve, seed=seed))

    def record(self, scores: Scores | None) -> None:
        """One entry for each trial of `step`, in order. None says that some of them failed."""
        assert self.step is not None
        size = self.step.samples
        if scores is None:
            self._failed.add(size)
        elif earlier := self._scores.get(size):
            shared = (name for name in earlier if name in scores)
            self._scores[size] = {name: np.r_[earlier[name], scores[name]] for name in shared}
        else:
            self._scores[size] = scores
        self.step = next(self._steps, None)

    def results(self) -> list[SampleComplexity]:
        """T_ε for each target, from the scores so far. There is none if every step failed."""
        return [self.result(each) for each in self.settings.epsilon if self._scores]

    def result(self, epsilon: float, confidence: float | None = None) -> SampleComplexity:
        """At the search's own confidence, unless another is given."""
        settings = self.settings
        level, limits = confidence or settings.confidence, settings.limits
        if settings.rtol is None:
            return read_off(self._whole_curve(), epsilon, level, ladder(*limits))
        counts = {size: self._count(size) for size in self._scores}
        return read_uneven(counts, self._curve, epsilon, level, settings.rtol, limits[1])

    def _count(self, size: int) -> int:
        return len(self._scores[size]["error"]) if size in self._scores else 0

    def _curve(self, sizes: Sequence[int], trials: int) -> Curve | None:
        if min(map(self._count, sizes)) < trials:
            return None
        firsts = [{name: all_[:trials] for name, all_ in self._scores[s].items()} for s in sizes]
        return self._curve_of(np.array(sizes), stacked(firsts))

    def _whole_curve(self) -> Curve:
        return cast(Curve, self._curve(sorted(self._scores), self.settings.trials))

    def _doublings(self) -> Iterator[Counts]:
        settings = self.settings
        for size in ladder(*settings.limits):
            yield {size: settings.trials}
            if size in self._failed:
                if len(self._failed) == _MOST_FAILED_RUNGS:
                    return
            elif is_settled(self._whole_curve(), min(settings.epsilon), settings.confidence):
                break
        for epsilon in settings.epsilon if settings.has_formula and self._scores else ():
            while middle := midpoint(self._whole_curve(), epsilon):
                yield {middle: settings.trials}
                if middle in self._failed:
                    return

    def _to_precision(self, rtol: float) -> Iterator[Counts]:
        stages: dict[Aim, Stage] = {}
        settings = self.settings
        for epsilon in settings.epsilon:
            aim = Aim(epsilon, rtol, settings.confidence, settings.limits, settings.trials)
            stages |= yield from self._scouting(aim)
        # One target's trials can move the result of another close by, so all are checked again.
        while stages:
            before = dict(stages)
            for aim in before:
                yield stages[aim].counts
                if not self._advance(aim, stages):
                    del stages[aim]
            if stages == before:
                return

    def _scouting(self, aim: Aim) -> Generator[Counts, None, dict[Aim, Stage]]:
        """Climb toward the crossing, and return the first stage there, unless the scouts fail."""
        rungs: list[int] = []
        failed, next_size = 0, 0.0
        for size in ladder(*aim.limits):
            if size < min(next_size, aim.limits[1]):
                continue
            yield {size: SCOUTS}
            rungs.append(size)
            scouted = self._curve(rungs[-2:], SCOUTS)
            if scouted and size == 4 * scouted.samples[0] and scouted.mean[1] > scouted.mean[0]:
                # A curve that rises may have dipped to the target at the rung that was skipped.
                yield {size // 2: SCOUTS}
                dip = self._curve([size // 4, size // 2], SCOUTS)
                scouted = dip if dip and dip.mean[1] <= aim.epsilon else scouted
            if scouted is None:
                rungs, failed = [], failed + 1
                if failed == _MOST_FAILED_RUNGS:
                    break
            elif (next_size := aim.next_scouts(scouted)) == math.inf or size == aim.limits[1]:
                aim = dataclasses.replace(aim, limits=(rungs[0], aim.limits[1]))
                return {aim: aim.first_stage(scouted)}
        return {}

    def _advance(self, aim: Aim, stages: dict[Aim, Stage]) -> bool:
        """Replace a measured stage with the next, if one is needed. False gives the target up."""
        stage = stages[aim]
        if any(self._count(size) < count for size, count in stage.counts.items()):
            return False
        if stage.may_end and not self.result(aim.epsilon).shortfall:
            return True
        result = read_sizes(stage.counts, self._curve, aim.epsilon, aim.confidence)
        stages[aim] = (following := aim.after(stage, result)) or stage
        return following is not None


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


def run_search(
    method: Method[Any],
    seed: int,
    settings: Settings,
    threads: int | None,
    progress: Progress,
    device: str,
) -> list[SampleComplexity]:
    """Take every step here and now, and give T_ε for each target."""
    search = Search.of(method, seed, settings)
    with running(method, seed, threads, progress, device) as measure:
        while search.step:
            try:
                scores = measure(grid(search.step.trials, search.step.samples))
            except Exception as error:
                if hasattr(error, "__notes__"):  # it came from the learner
                    error.add_note("if the learner needs more samples than that, raise min_samples")
                raise
            search.record(scores)
    return search.results()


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
    rtol: float | None = None,
    joint_points: int = scoring.JOINT_POINTS,
) -> SampleComplexity:
    """T_ε: the least sample size at which the learner's mean error is at most `epsilon` nats.

    T doubles until the target is reached. Where the optimum has a formula, bisection then narrows
    the crossing to 1%. With `rtol`, the search chooses its own sizes and trial counts.

    Args:
        process: What generates the data.
        learner: As in `learning_curve`, or "bayes" for the optimum.
        epsilon: The target mean error, in nats.
        trials: The teachers at each size. None is 32, or more for an exact optimum. With `rtol` it
            is a cap, and None is at least 8,192.
        metric: "plugin", "final" or "average". None is "plugin" for regression, and "final"
            otherwise.
        min_samples: The first size. None is 2, or 1 for an optimum with a formula.
        max_samples: A target that is not reached by this size gives `inf`. None is 2²⁰, or 2⁵³ for
            an optimum with a formula.
        confidence: The interval's level.
        rng: A seed or a NumPy generator. The result's `seed` reproduces it.
        threads: For built-in learners. None is every CPU that this process may use.
        progress: True, False, None (a bar in terminals and notebooks), or a function of (finished,
            total).
        device: "cpu", or "cuda" for `AdamNetwork` with one hidden layer.
        min_probability: Raise your own learner's probabilities to this, and rescale them to sum to
            1.
        rtol: Such as 0.15: go on until the interval is within `samples`·(1 ± rtol), or else warn.
            The result's curve then holds only the sizes around the crossing.
        joint_points: For `metric="joint"`, how many labels are predicted together.

    Examples:
        >>> import infocurves as ic
        >>> process = ic.processes.Linear(dim=10, noise_std=0.1)
        >>> found = ic.sample_complexity(process, "bayes", epsilon=0.01, rng=0)
        >>> round(found.samples, -1)  # about d + d/2ε
        510.0
    """
    epsilon = checks.positive("epsilon", epsilon)
    confidence = checks.confidence(confidence)
    method = scoring.prepare(process, learner, metric, min_probability, joint_points)
    seed = seeds.to_seed(rng)
    settings = Settings.of(method, [epsilon], trials, min_samples, max_samples, rtol, confidence)
    (result,) = run_search(method, seed, settings, threads, progress, device)
    result._warn_of_cautions()
    return result
