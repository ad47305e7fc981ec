"""Checks of the arrays that bounds are asked at."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from infocurves._support import checks, memory
from infocurves._support.checks import Floats

_MOST = 1e100


def _within(name: str, value: Any, least: float) -> Floats:
    given = checks.array(name, value)
    memory.require(96.0 * given.size, **{f"{name}.shape": given.shape})
    values = np.array(given, dtype=np.float64).reshape(np.shape(value))
    if np.asarray(value).dtype == bool:
        raise TypeError(f"{name} must hold numbers, got {checks.show(value)}")
    if not values.size:
        raise ValueError(f"{name} must hold at least one value")
    if (wrong := values[(values < least) | (values > _MOST)]).size:
        raise ValueError(f"{name} must be positive, from {least:g} to {_MOST:g}, got {wrong[0]:g}")
    return values


def epsilons(value: Any) -> Floats:
    """Distortions or target errors, of any shape."""
    return _within("epsilon", value, 1 / _MOST)


def counts(name: str, value: Any) -> NDArray[Any]:
    """Whole numbers of any shape: integers, or floats if one is too large for that."""
    values = _within(name, value, 1)
    if (wrong := values[values != np.floor(values)]).size:
        raise ValueError(f"{name} must hold integers, got {checks.show(wrong[0])}")
    return values.astype(np.int64) if values.max() <= checks.MOST_SAMPLES else values
