"""Whether a curve's mean goes up by more than its noise."""

import numpy as np

from infocurves._support import Floats, Ints
from infocurves.statistics.means import standard_error

_PLAINLY = 3  # standard errors
_LEAST_RISE, _LEAST_RISE_OF_ONE_RUN = 0.05, 0.15  # a single run does not show its noise
_LEAST_STEADY_RISE = 1.01  # as a ratio, for a curve that rises at every size, as an accuracy does


def pooled(stderr: Floats, mean: Floats) -> Floats:
    """Relative standard errors. A few trials say little of each, so neighbours share theirs."""
    known = np.isfinite(stderr) & (mean > 0)
    shares = np.minimum(stderr[known] / mean[known], 10)
    squares = np.full(len(mean), shares.max(initial=0) ** 2)
    squares[known] = shares**2
    return np.asarray(np.sqrt(np.convolve(np.pad(squares, 1, "edge"), np.ones(3) / 3, "valid")))


def unshared_noise(errors: Floats, mean: Floats) -> Floats:
    """`pooled`, less the luck that a trial has at every size, which bends no curve."""

    def stderrs(table: Floats) -> Floats:
        return np.array([standard_error(each[~np.isnan(each)]) for each in table.T])

    steps = stderrs(np.diff(errors / np.where(mean > 0, mean, 1)))
    steps = np.pad(steps, 1, "edge")
    unshared = np.hypot(steps[1:], steps[:-1]) / 2
    return pooled(np.minimum(unshared * np.where(mean > 0, mean, 1), stderrs(errors)), mean)


def _exceeds(mean: Floats, noise: Floats, high: int, low: int) -> bool:
    least = _LEAST_RISE if noise.any() else _LEAST_RISE_OF_ONE_RUN
    margin = max(_PLAINLY * float(np.hypot(noise[high], noise[low])), least)
    return bool(mean[high] > mean[low] * np.exp(margin))


def hump(mean: Floats, noise: Floats) -> int:
    """Where the mean is highest, if it plainly rises to there, and otherwise 0."""
    top = int(mean.argmax())
    return top if _exceeds(mean, noise, top, int(mean[: top + 1].argmin())) else 0


def lasting_rise(sizes: Ints, mean: Floats, noise: Floats) -> int | None:
    """Where a plain rise starts that goes on to the last size, if one does."""
    if (np.diff(mean) > 0).all() and mean[-1] > _LEAST_STEADY_RISE * mean[0]:
        return 0
    start = int(np.where(mean > 0, mean, np.inf).argmin())
    top = start + int(mean[start:].argmax())
    lately = max(int(np.searchsorted(sizes, sizes[-1] / 4, "right")) - 1, start)
    goes_on = mean[-1] > mean[lately] * (1 + np.hypot(noise[-1], noise[lately]))
    has_turned = _exceeds(mean, noise, top, -1)
    return start if goes_on and _exceeds(mean, noise, -1, start) and not has_turned else None
