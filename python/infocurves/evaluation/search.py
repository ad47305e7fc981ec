"""Searching for the sample size that reaches a target error."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import Any

from infocurves._support import checks, seeds
from infocurves._support.progress import Progress
from infocurves._support.seeds import Rng
from infocurves.evaluation import scoring
from infocurves.evaluation.curves import measure_curve
from infocurves.processes.base import Process, require_process
from infocurves.results import BayesCurve, Curve, SampleComplexity

DEFAULT_MAX_SAMPLES = 2**20
_MOST_RUNGS_PAST_CROSSING = 2
# Below this a bracket is cheap, and so noisy that several rungs in a row may dip below the target.
_LEAST_TRUSTED_BRACKET = 64


def ladder(first: int, last: int) -> Iterator[int]:
    """`first`, its doublings below `last`, then `last`."""
    while first < last:
        yield first
        first *= 2
    yield last


def search_range(
    process: Process, learner: Any, min_samples: int | None, max_samples: int | None
) -> tuple[int, int]:
    """The first and last sizes of a search."""
    first, last = (
        (1, checks.MOST_SAMPLES) if scoring.is_exact(learner, process) else (2, DEFAULT_MAX_SAMPLES)
    )
    if min_samples is not None:
        first = checks.integer("min_samples", min_samples, scoring.least_samples(learner))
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
    learner: Any,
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
    prepared = scoring.prepare(require_process(process), learner)
    first, last = search_range(process, prepared, min_samples, max_samples)
    measure = functools.partial(
        measure_curve,
        process,
        learner,
        trials=scoring.default_trials(prepared, process) if trials is None else trials,
        metric=metric,
        rng=seeds.to_seed(rng),
        threads=threads,
        progress=progress,
        device=device,
    )
    curve = None
    for size in ladder(first, last):
        try:
            curve = measure(size) if curve is None else curve._followed_by(measure(size))
        except Exception as error:
            if hasattr(error, "__notes__"):  # it came from the learner
                error.add_note("if the learner needs more samples than that, raise min_samples")
            raise
        if is_settled(curve, epsilon, confidence):
            break
    assert curve is not None
    result = curve.sample_complexity(epsilon, confidence=confidence)
    if result.reached:
        curve._at(curve.samples == result.rung)._warn_if_wide()
    if not scoring.is_exact(prepared, process):
        return result
    while middle := midpoint(curve, epsilon):
        curve = curve._followed_by(measure(middle))
    refined = curve._sorted().sample_complexity(epsilon, confidence=confidence)
    return dataclasses.replace(refined, rung=result.rung)
