"""Searching for the sample size that reaches a target error."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from infocurves import _checks, _seeds
from infocurves._progress import Progress
from infocurves._seeds import Rng
from infocurves.curves import learning_curve
from infocurves.learners import scoring
from infocurves.processes import Process
from infocurves.results import SampleComplexity

DEFAULT_MAX_SAMPLES = 2**20
_MOST_RUNGS_PAST_CROSSING = 2


def ladder(first: int, last: int) -> Iterator[int]:
    """`first`, its doublings below `last`, then `last`."""
    while first < last:
        yield first
        first *= 2
    yield last


def is_settled(result: SampleComplexity) -> bool:
    """Whether a search may stop: the target is reached, and the interval has an upper end.

    The interval gets only a few more rungs, because each doubles the cost of the search.
    """
    past = (result.curve.samples > result.rung).sum()
    bounded = math.isfinite(result.interval[1]) or result.curve.trials == 1
    return result.reached and bool(bounded or past >= _MOST_RUNGS_PAST_CROSSING)


def sample_complexity(
    process: Process,
    learner: Any,
    epsilon: float,
    *,
    trials: int = 32,
    metric: str | None = None,
    min_samples: int = 2,
    max_samples: int = DEFAULT_MAX_SAMPLES,
    confidence: float = 0.95,
    rng: Rng = None,
    threads: int | None = None,
    progress: Progress = None,
) -> SampleComplexity:
    """T_ε: the least sample size at which the learner's mean error is at most `epsilon` nats.

    T doubles from `min_samples` until the target is reached. A target not reached by `max_samples`
    gives `inf`, and the result keeps its curve. `confidence` is the level of the bootstrap
    interval. The other arguments are those of `learning_curve`.
    """
    epsilon = _checks.positive("epsilon", epsilon)
    confidence = _checks.confidence(confidence)
    first = _checks.integer("min_samples", min_samples, scoring.least_samples(learner))
    last = _checks.integer("max_samples", max_samples, first)
    seed = _seeds.to_seed(rng)
    curve = None
    for size in ladder(first, last):
        try:
            rung = learning_curve(
                process,
                learner,
                size,
                trials=trials,
                metric=metric,
                rng=seed,
                threads=threads,
                progress=progress,
            )
        except Exception as error:
            if hasattr(error, "__notes__"):  # it came from the learner
                error.add_note("if the learner needs more samples than that, raise min_samples")
            raise
        curve = rung if curve is None else curve._followed_by(rung)
        result = curve.sample_complexity(epsilon, confidence=confidence)
        if is_settled(result):
            break
    return result
