"""The default search: the paper's doublings, then more trials and sizes around the crossing."""

import dataclasses
import math
from collections.abc import Generator, Iterable, Iterator
from typing import cast

import numpy as np

from infocurves.results import BayesCurve, Curve, SampleComplexity
from infocurves.results.complexity import read_complexity
from infocurves.search import precision
from infocurves.search.settings import Settings
from infocurves.search.stages import Counts
from infocurves.search.uneven import CurveOf
from infocurves.statistics import bends
from infocurves.statistics.means import are_heavy

# A learner may fail on too few samples and work on more, so a search climbs past a few failures.
MOST_FAILED_RUNGS = 6
_MOST_RUNGS_PAST_CROSSING = 2
# Below this a bracket is cheap, and so noisy that several rungs in a row may dip below the target.
_LEAST_TRUSTED_BRACKET = 64
# Past this size one more costs much of the search, so a mild bend only widens the interval.
_DEAR_SAMPLES, _MILD_BEND = 256, 0.15
_LIGHT_SPREAD = 0.5  # of the mean
_SKEWED_TRIALS = 256


class Doubling:
    """One target's search. It reads only the trials that it asked for, so no other can move it."""

    def __init__(self, epsilon: float, settings: Settings, curve_of: CurveOf) -> None:
        self._epsilon, self._settings, self._curve_of = epsilon, settings, curve_of
        self._rungs: list[int] = []
        # What T_ε is read from.
        self._sizes: list[int] = []
        self._trials = settings.trials

    def stages(self) -> Iterator[Counts]:
        yield from self._climb()
        while self._sizes and (following := self._following(self._read())):
            sizes, trials = following
            yield dict.fromkeys(sizes, trials)
            if self._curve_of(sizes, trials) is None:
                return
            self._sizes, self._trials = sorted(sizes), trials

    def result(self, whole: Curve, confidence: float) -> SampleComplexity:
        """`whole` has the first trials of every size. The paper's `rung` rests on those alone."""
        by_rungs = cast(Curve, self._curve_of(self._rungs, self._settings.trials))
        paper = by_rungs.sample_complexity(self._epsilon, confidence=confidence)
        found = self._read(confidence)
        rises = found.rises_again or (paper.rises_again and found.samples <= paper.rung)
        return dataclasses.replace(
            found, rung=paper.rung, rises_again=rises, curve=whole, _basis=found.curve
        )

    def _climb(self) -> Generator[Counts, None, None]:
        failed, settings = 0, self._settings
        for size in ladder(*settings.limits):
            yield {size: settings.trials}
            if curve := self._curve_of([*self._rungs, size], settings.trials):
                self._sizes = self._rungs = [*self._rungs, size]
                if is_settled(curve, self._epsilon, settings.confidence):
                    return
            elif (failed := failed + 1) == MOST_FAILED_RUNGS:
                return

    def _read(self, confidence: float | None = None) -> SampleComplexity:
        curve = cast(Curve, self._curve_of(self._sizes, self._trials))
        level = confidence or self._settings.confidence
        return curve.sample_complexity(self._epsilon, confidence=level)

    def _following(self, found: SampleComplexity) -> tuple[list[int], int] | None:
        """The sizes to read next, and the trials of each. None ends the search."""
        if self._trials > self._settings.trials and (outer := self._outer_size(found)):
            return [*self._sizes, outer], self._trials
        if not found.reached:
            return None
        pair = found.curve._at(
            np.arange(len(self._sizes))[precision.around(found.curve, self._epsilon)]
        )
        if (
            wanted := min(_trials_wanted(pair, found.samples), self._settings.most_trials)
        ) > self._trials:
            return pair.samples.tolist(), wanted
        if middle := self._middle(found.curve):
            return [*self._sizes, middle], self._trials
        return None

    def _outer_size(self, found: SampleComplexity) -> int | None:
        """The next rung on a side where the interval is open."""
        below = [size for size in self._rungs if size < self._sizes[0]]
        if found.interval[0] < self._sizes[0] and below:
            return below[-1]
        above = (size for size in ladder(*self._settings.limits) if size > self._sizes[-1])
        is_near = self._sizes[-1] < 2**_MOST_RUNGS_PAST_CROSSING * found.samples
        return next(above, None) if math.isinf(found.interval[1]) and is_near else None

    def _middle(self, curve: Curve) -> int | None:
        """Of a gap that is too wide to interpolate over, at T_ε or at an end of its interval."""
        found = read_complexity(curve, self._epsilon, self._settings.confidence)
        (low, high), sizes = found.interval, curve.samples
        is_exact = isinstance(curve, BayesCurve) and not curve._is_bracket
        for at, sides in ((found.samples, [0, 1]), (low, [0]), (high, [1])):
            after = int(np.searchsorted(sizes, at))
            if not 0 < after < len(sizes):
                continue
            small, large = sizes[after - 1 : after + 1].tolist()
            slack = np.take(bends.slacks(sizes, curve.errors, at), sides).sum()
            is_dear = small >= _DEAR_SAMPLES and self._sizes == self._rungs and not is_exact
            allowed = np.clip(
                math.log(high / low) / 2, _MILD_BEND if is_dear else 0.01, 2 * _MILD_BEND
            )
            is_coarse = slack > allowed or (self._settings.has_formula and at == found.samples)
            if is_coarse and large > max(small + 1, 1.01 * small):
                return int(small + large) // 2
        return None


def _trials_wanted(pair: Curve, samples: float) -> int:
    """At the two sizes around a crossing. Rare bad fits are commonest where samples are few."""
    spread = np.max(pair.errors.std(axis=0) / np.maximum(np.abs(pair.mean), 1e-300))
    least = 2 * pair.trials * bool(are_heavy(pair.errors).any())
    if isinstance(pair, BayesCurve) or spread < _LIGHT_SPREAD:  # the optimum has no bad fits
        return least
    return max(least, 2 ** round(math.log2(_SKEWED_TRIALS * precision.risk_of_bad_fits(samples))))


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
