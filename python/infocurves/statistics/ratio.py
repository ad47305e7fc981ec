"""The ratio of two means over trials, which may be paired, with its interval and p-value."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from infocurves._support import Floats
from infocurves.statistics import means

_ROUNDING = 1e-12  # in log ratio


class Limits(NamedTuple):
    low: float
    high: float
    p_value: float


UNKNOWN = Limits(0.0, math.inf, 1.0)


def ratio_limits(a: Floats, b: Floats, paired: bool, confidence: float) -> Limits:
    """For mean(a)/mean(b), from each side's trials. Paired trials are in the same order.

    The log ratio over its standard error follows Student's law or its own bootstrap, whichever is
    wider. So the interval leaves out 1 just when the p-value is under 1 − confidence.
    """
    from scipy.special import stdtr

    if min(len(a), len(b)) < 2:
        return UNKNOWN
    if min(a.mean(), b.mean()) <= 0:  # the end of a loose bracket
        ratio = 0.0 if a.mean() <= 0 else math.inf
        return Limits(ratio, ratio, 0.0)
    centre = math.log(a.mean()) - math.log(b.mean())
    a, b = a / a.mean(), b / b.mean()
    parts = np.array([means.standard_error(each) for each in ([a - b] if paired else [a, b])])
    if (stderr := math.hypot(*parts)) <= _ROUNDING:
        low, high = np.exp([centre, centre]).tolist()
        return Limits(low, high, float(abs(centre) <= _ROUNDING))
    # Welch's degrees of freedom, which for pairs are their number less one.
    freedom = 1 / np.sum((parts / stderr) ** 4 / (np.array([len(a), len(b)][: len(parts)]) - 1))
    distance = abs(centre) / stderr
    reach, p_value = means.student_quantile(freedom, confidence), 2 * stdtr(freedom, -distance)
    if len(pivots := _pivots(a, b, paired, stderr)):
        # Counting the observed value among the resamples keeps the p-value above 0.
        reach = max(reach, pivots[min(math.ceil(confidence * (len(pivots) + 1)), len(pivots)) - 1])
        p_value = max(p_value, (1 + np.sum(pivots >= distance)) / (1 + len(pivots)))
    with np.errstate(over="ignore"):
        low, high = np.exp([centre - reach * stderr, centre + reach * stderr]).tolist()
    return Limits(low, high, float(p_value))


def _pivots(a: Floats, b: Floats, paired: bool, stderr: float) -> Floats:
    """Sorted resamples of |log ratio| over its standard error, for values of mean 1."""
    with np.errstate(all="ignore"):
        if paired:
            # In terms of a − b, so that nothing cancels between two learners that nearly agree.
            gap = a - b
            shift, mean, gaps, mixed, squares = _moments(0, gap, b, gap**2, gap * b, b**2)
            tilt, logs = -shift / mean, np.log1p(shift / mean)
            variance = (gaps + 2 * tilt * mixed + tilt**2 * squares) / (mean + shift) ** 2
            variance /= len(a) - 1
        else:
            (above, of_a), (below, of_b) = _moments(0, a, a**2), _moments(1, b, b**2)
            logs = np.log(above / below)
            variance = (of_a / above**2 - 1) / (len(a) - 1) + (of_b / below**2 - 1) / (len(b) - 1)
        pivots = np.abs(logs) / np.sqrt(variance)
    # A resample of one trial over and over has no standard error.
    return np.sort(pivots[np.isfinite(pivots) & (variance > (1e-6 * stderr) ** 2)])


def _moments(key: int, *values: Floats) -> Floats:
    return means.resampled_means(np.column_stack(values), key).T


def joint_p_value(found: Floats) -> float:
    """From rows of `Limits` at a bracket's ends. If they disagree, the means may be equal."""
    low, high, p_value = found.T
    with np.errstate(invalid="ignore"):
        return float(p_value.max()) if len(set(low * high > 1)) == 1 else 1.0


def resampled(a: Floats, b: Floats, paired: bool) -> list[Floats]:
    """`with_resamples` of two tables of errors. Paired trials stay together."""
    if paired:
        return np.hsplit(means.with_resamples(np.hstack([a, b]), key=0), [a.shape[1]])
    return [means.with_resamples(each, key) for key, each in enumerate((a, b))]


def percentile_limits(
    above: Floats, below: Floats, trials: int, confidence: float
) -> tuple[float, float]:
    """For a ratio, from the least and greatest logarithms of each side, (2, 1 + resamples).

    The percentiles are stretched by as much as Student's quantile exceeds the normal.
    """
    if trials < 2:
        return 0.0, math.inf
    level = (1 + confidence) / 2
    stretch = means.student_quantile(trials - 1, confidence) / NormalDist().inv_cdf(level)
    stretch *= math.sqrt(trials / (trials - 1))
    ends = []
    for side, extreme, tail in ((0, -np.inf, 1 - level), (1, np.inf, level)):
        with np.errstate(invalid="ignore"):  # both may lie outside their sizes
            logs = above[side] - below[1 - side]
            end = logs[0] + stretch * (np.quantile(logs[1:], tail, method="nearest") - logs[0])
        ends.append(end if np.isfinite(end) else extreme)
    with np.errstate(over="ignore"):
        return float(np.exp(min(ends))), float(np.exp(max(ends)))
