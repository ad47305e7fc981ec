"""How far a curve may stray from the straight log-log lines between its measured sizes."""

import math

import numpy as np

from infocurves._support import Floats, Ints
from infocurves.statistics.means import standard_error

# A parabola through three sizes would have 0.5, and a cliff between two needs about 1.
_CAUTION = 1.5
# Two sizes alone show no bend. This is a usual one, in log slope for each unit of log T, and past
# this slope a fall is taken for a cliff.
_USUAL_BEND, _STEEPEST_SMOOTH = 0.2, 2.0


def widened(
    samples: Ints, errors: Floats, crossing: float, interval: tuple[float, float]
) -> tuple[float, float]:
    """An interval that holds the trials' noise, made to hold the error of interpolating too."""
    if math.isinf(crossing):
        return crossing_limits(samples, errors, interval[0])[0], interval[1]
    ends = []
    for side, end in enumerate(interval):
        slack = max(slacks(samples, errors, at)[side] for at in (crossing, end))
        noise = math.log(end / crossing)
        reach = math.hypot(noise, slack) * (1 if side else -1)
        ends.append(crossing * math.exp(reach) if slack else end)
    return max(ends[0], 1.0), ends[1]


def slacks(samples: Ints, errors: Floats, crossing: float) -> tuple[float, float]:
    """How far below and above `crossing` its limits lie, in log T."""
    low, high = crossing_limits(samples, errors, crossing)
    return (math.log(crossing / low), math.log(high / crossing)) if low < high else (0.0, 0.0)


def crossing_limits(samples: Ints, errors: Floats, crossing: float) -> tuple[float, float]:
    """Where the true curve may have the value that its straight lines have at T = `crossing`.

    `samples` increase, and `errors` is (trials, sizes). Beside a gentler stretch, the fall between
    two sizes is taken to start gently, and beside a steeper one steeply.
    """
    after = int(np.searchsorted(samples, crossing))
    if not 0 < after < len(samples) or samples[after] == samples[after - 1] + 1:
        return crossing, crossing
    small, large = samples[after - 1 : after + 1].tolist()
    mean = np.nanmean(errors, axis=0)
    if not mean[after - 1] > mean[after]:  # only noise puts a crossing here
        return crossing, crossing
    if mean[after] <= 0:
        return small, large
    share = math.log(crossing / small) / math.log(large / small)
    odds = np.exp(np.clip(_CAUTION * _tilts(samples, errors, after), -30, 30))
    moved = small * (large / small) ** (share * odds / (share * odds + 1 - share))
    return float(min(crossing, *moved)), float(max(crossing, *moved))


def _tilts(samples: Ints, errors: Floats, after: int) -> Floats:
    """By each neighbouring stretch, the log of how much faster this one falls at its end."""
    near = slice(max(after - 2, 0), after + 2)
    at, gaps = after - 1 - near.start, np.diff(np.log(samples[near]))
    mean = np.maximum(np.nanmean(errors[:, near], axis=0), 1e-300)
    slopes = -np.diff(np.log(mean)) / gaps
    cliff = 2 * math.log(max(slopes[at] / _STEEPEST_SMOOTH, 1))
    if len(gaps) == 1:
        return np.asarray(np.array([-1.0, 1.0]) * (_USUAL_BEND * gaps[0] + cliff))
    # Each trial's share in the slopes, whose spread says how much of a bend is noise.
    shares = -np.diff(np.nan_to_num(errors[:, near] / mean, nan=1), axis=1) / gaps
    tilts = []
    for other in {at - 1, at + 1} & set(range(len(gaps))):
        change = slopes[other] - slopes[at]
        noise = standard_error(shares[:, other] - shares[:, at]) if len(errors) > 1 else 0
        seen = slopes[at] + math.copysign(max(abs(change) - noise, 0), change)
        bend = math.log(max(seen / slopes[at], 1e-9)) * 2 * gaps[at] / (gaps[at] + gaps[other])
        tilts.append(bend * (other - at))
    # With one neighbour, the other side may bend either way.
    return np.array(tilts if len(tilts) == 2 else [-abs(tilts[0]) - cliff, abs(tilts[0]) + cliff])
