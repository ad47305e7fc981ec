"""Where a curve first falls to a target, and how that varies over resampled trials."""

import functools
import math
from statistics import NormalDist
from typing import Any

import numpy as np

from infocurves._support import Floats, Ints

RESAMPLES = 2000
# With this many trials the bootstrap law is normal, and using that directly is far cheaper.
NORMAL_FROM_TRIALS = 2048


def standard_error(values: Floats) -> Floats:
    """Of the mean over the first axis. One trial says nothing about it, so that gives inf."""
    if len(values) < 2:
        return np.full(values.shape[1:], np.inf)
    # Scaling by a power of two changes no bit, and keeps the squares within range.
    power = np.frexp(np.abs(values).max(axis=0))[1]
    spread = np.ldexp(np.ldexp(values, -power).std(axis=0, ddof=1), power)
    return np.asarray(spread / math.sqrt(len(values)))


def rests_on_few(trials: Any, total: Any, squares: Any) -> Any:
    """From the sum of |error| and of its square: whether a few heavy trials make up the mean.

    total²/squares is Kish's effective number of trials, which is `trials` if all are equal.
    """
    return total**2 < squares * np.minimum(0.4 * trials, 16)


def first_crossing(samples: Ints | Floats, means: Floats, epsilon: float) -> Floats:
    """For each row of means (curves, sizes), the log-log interpolated least T with mean ≤ ε.

    `samples` must increase. The answer is inf for a row that never gets there, and samples[0] for
    one that starts there.
    """
    below = means <= epsilon
    after = below.argmax(axis=1)
    before = np.maximum(after - 1, 0)
    rows = np.arange(len(means))
    high, low = means[rows, before], means[rows, after]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        fraction = np.log(high / epsilon) / np.log(high / low)
        apart = (np.log(high) - math.log(epsilon)) / (np.log(high) - np.log(low))
        fraction = np.where(np.isinf(high / low), apart, fraction)
    # An error of 0 has no logarithm: all that is known is that the later rung reaches the target.
    fraction = np.where((after > 0) & (low > 0) & np.isfinite(high), fraction, 1.0)
    crossing = samples[after] * (samples[before] / samples[after]) ** (1 - fraction)
    return np.where(below.any(axis=1), crossing, np.inf)


@functools.lru_cache(maxsize=2)  # a comparison asks for the same two at every size
def _weights(trials: int, key: int) -> Floats:
    """(RESAMPLES, trials): each trial's share of each resample. A trial is kept whole."""
    shares = np.full(trials, 1 / trials)
    return np.asarray(np.random.default_rng(key).multinomial(trials, shares, RESAMPLES) / trials)


def resampled_means(errors: Floats, key: int) -> Floats:
    """(RESAMPLES, sizes) bootstrap means of errors (trials, sizes)."""
    trials = len(errors)
    if (gaps := np.isnan(errors)).any():  # in a user's table, where sizes have unlike trials
        mean = np.nanmean(errors, axis=0)
        shifts = np.where(gaps, 0, errors - mean) / (~gaps).mean(axis=0)
        return np.asarray(mean + resampled_means(shifts, key))
    if trials < NORMAL_FROM_TRIALS:
        return np.asarray(np.einsum("rt,ts->rs", _weights(trials, key), errors))
    mean = errors.mean(axis=0)
    root = np.asarray(np.linalg.qr(errors - mean, mode="r")) / trials
    normals = np.random.default_rng(key).standard_normal((RESAMPLES, len(root)))
    return np.asarray(mean + normals @ root)


def confidence_band(errors: Floats, confidence: float, key: int) -> Floats:
    """(2, sizes) confidence limits for the mean of errors (trials, sizes).

    A studentised bootstrap. Errors are skewed, so a few trials usually miss the rare large ones and
    understate both the mean and its spread; percentile intervals would then be too low.
    """
    trials = len(errors)
    if trials < 2:
        return np.array([[0.0], [np.inf]]).repeat(errors.shape[1], axis=1)
    mean = errors.mean(axis=0)
    stderr = standard_error(errors)
    if trials >= NORMAL_FROM_TRIALS:
        reach = NormalDist().inv_cdf((1 + confidence) / 2)
        return np.array([mean - reach * stderr, mean + reach * stderr])
    units = (errors - mean) / np.where(stderr > 0, stderr, 1)
    shift, square = np.einsum("rt,kts->krs", _weights(trials, key), np.array([units, units**2]))
    pivots = shift / np.sqrt(np.maximum(square - shift**2, 1e-24) / (trials - 1))
    tail = (1 - confidence) / 2
    return np.asarray(mean - np.quantile(pivots, [1 - tail, tail], axis=0) * stderr)
