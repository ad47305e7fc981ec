"""Fitting floor + a·T^(−b) to mean errors, and how far off such a fit may be."""

import math
from typing import NamedTuple

import numpy as np

from infocurves._support import Floats, Ints

FEWEST_SIZES = 4
_EXPONENTS = (0.02, 4.0)
# How far a curve is taken to stray from the law, in log error for each unit of log T. The first
# makes the fit favour late sizes. The second is assumed before any backtest is seen, since a curve
# can follow the law up to its last size and bend just after. tools/extrapolation-check judges them.
_DRIFT_BEHIND = 0.1
_DRIFT_AHEAD = 0.1
_BACKTEST_SHARE = 0.3  # fits to fewer sizes miss by more, and their noise is counted apart
_LEAST_NOISE = 0.01
_MOST_BACKTESTS = 12


class Law(NamedTuple):
    """error = floor + height·(T/last)^(−exponent). Each of the three is (fits, 1)."""

    floor: Floats
    height: Floats
    exponent: Floats
    last: float

    def __call__(self, sizes: Floats | Ints) -> Floats:
        """(fits, sizes)."""
        return np.asarray(self.floor + self.height * (sizes / self.last) ** -self.exponent)


class Backtest(NamedTuple):
    """A fit to the sizes up to `fitted_to`, and what it predicts at a later one."""

    fitted_to: float
    samples: float
    measured: float
    predicted: float


def fit(sizes: Floats, means: Floats, noise: Floats, floor: float | None) -> Law:
    """Least squares on relative errors, for each row of positive means (fits, sizes).

    `noise` is the relative standard error at each size. For one exponent the problem is linear, so
    only the exponent is searched, on ever finer grids.
    """
    behind = np.log(sizes[-1] / sizes)
    unit = means[:, -1:]
    y = (means / unit)[:, None]
    weights = 1 / (np.maximum(noise, _LEAST_NOISE) ** 2 + (_DRIFT_BEHIND * behind) ** 2) / y**2
    weights /= weights.sum(axis=-1, keepdims=True)

    def average(values: Floats) -> Floats:
        return np.asarray((weights * values).sum(axis=-1, keepdims=True))

    least, most = np.log(_EXPONENTS)
    centre, reach = np.full((len(y), 1, 1), (least + most) / 2), (most - least) / 2
    for _ in range(7 if len(y) == 1 else 3):
        logs = np.clip(centre + reach * np.linspace(-1, 1, 25)[:, None], least, most)
        x = np.exp(np.exp(logs) * behind)
        if floor is None:
            slope = average((x - average(x)) * y) / average((x - average(x)) ** 2)
            floors = np.maximum(average(y) - np.maximum(slope, 0) * average(x), 0)
        else:
            floors = floor / unit[..., None] + 0 * logs
        heights = np.maximum(average(x * (y - floors)) / average(x**2), 1e-12)
        best = average((floors + heights * x - y) ** 2).argmin(axis=1, keepdims=True)
        centre, reach = np.take_along_axis(logs, best, axis=1), reach / 12
    chosen = (np.take_along_axis(each, best, axis=1)[:, 0] * unit for each in (floors, heights))
    return Law(next(chosen), next(chosen), np.exp(centre[:, 0]), float(sizes[-1]))


def backtests(sizes: Floats, means: Floats, noise: Floats, floor: float | None) -> list[Backtest]:
    """From fits to the first three sizes or more, at every later size."""
    found = []
    counts = np.linspace(3, len(sizes) - 1, _MOST_BACKTESTS).round().astype(int)
    for count in np.unique(counts):
        law = fit(sizes[:count], means[None, :count], noise[:count], floor)
        later = zip(sizes[count:], means[count:], law(sizes[count:])[0], strict=True)
        found += [Backtest(sizes[count - 1], *each) for each in later]
    return found


def drift(tests: list[Backtest]) -> float:
    """The standard deviation of a prediction's log error, for each unit of log T past the data.

    The latest backtests count most, as they are most like the fit itself.
    """
    fitted_to, sizes, measured, predicted = np.array(tests).T
    ahead = np.log(sizes / fitted_to)
    weights = (fitted_to / fitted_to.max()) ** 2 * np.minimum(ahead, 1) ** 2
    misses = np.log(predicted / measured) / ahead
    return math.hypot(
        _DRIFT_AHEAD, _BACKTEST_SHARE * math.sqrt(np.average(misses**2, weights=weights))
    )
