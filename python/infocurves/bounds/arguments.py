"""Checks of the arrays that bounds are asked at."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from infocurves._support import Floats, checks

_MOST = 1e100


def epsilons(value: Any) -> Floats:
    """Distortions or target errors, of any shape."""
    return _some("epsilon", checks.within("epsilon", value, 1 / _MOST, _MOST))


def counts(name: str, value: Any) -> NDArray[Any]:
    """Whole numbers of any shape: integers, or floats if one is too large for that."""
    values = _some(name, checks.within(name, value, 1, _MOST, whole=True))
    return values.astype(np.int64) if values.max() <= checks.MOST_SAMPLES else values


def _some(name: str, values: Floats) -> Floats:
    if not values.size:
        raise ValueError(f"{name} must hold at least one value")
    return values
