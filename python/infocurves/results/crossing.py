"""Where a curve first falls to a target, and how that varies over resampled trials."""

from __future__ import annotations

import numpy as np

from infocurves._checks import Floats, Ints

RESAMPLES = 2000
_NORMAL_FROM_TRIALS = 2048


def first_crossing(samples: Ints, means: Floats, epsilon: float) -> Floats:
    """For each row of means (curves, sizes), the log-log interpolated least T with mean ≤ ε.

    `samples` must increase. The answer is inf for a row that never gets there, and samples[0] for
    one that starts there.
    """
    below = means <= epsilon
    after = below.argmax(axis=1)
    before = np.maximum(after - 1, 0)
    rows = np.arange(len(means))
    high, low = means[rows, before], means[rows, after]
    with np.errstate(divide="ignore", invalid="ignore"):
        fraction = np.log(high / epsilon) / np.log(high / low)
    # An error of 0 has no logarithm: all that is known is that the later rung reaches the target.
    fraction = np.where((after > 0) & (low > 0), fraction, 1.0)
    crossing = samples[after] * (samples[before] / samples[after]) ** (1 - fraction)
    return np.where(below.any(axis=1), crossing, np.inf)


def resampled_means(errors: Floats, key: int) -> Floats:
    """(RESAMPLES, sizes) bootstrap means of errors (trials, sizes), keeping each trial whole."""
    generator = np.random.default_rng(key)
    trials = len(errors)
    if trials < _NORMAL_FROM_TRIALS:
        counts = generator.multinomial(trials, np.full(trials, 1 / trials), size=RESAMPLES)
        return np.asarray(np.einsum("rt,ts->rs", counts / trials, errors))
    # With this many trials the bootstrap law is normal, and drawing it directly is far cheaper.
    mean = errors.mean(axis=0)
    root = np.asarray(np.linalg.qr(errors - mean, mode="r")) / trials
    return np.asarray(mean + generator.standard_normal((RESAMPLES, len(root))) @ root)


def percentile_interval(draws: Floats, confidence: float) -> tuple[float, float]:
    """Order statistics rather than interpolation, because draws may be infinite."""
    tail = (1 - confidence) / 2
    low = np.quantile(draws, tail, method="lower")
    return float(low), float(np.quantile(draws, 1 - tail, method="higher"))
