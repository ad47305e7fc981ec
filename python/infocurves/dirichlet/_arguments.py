"""Checks of the three arguments that every function here takes."""

from __future__ import annotations

from typing import Any

import numpy as np

from infocurves import _checks, _memory
from infocurves._checks import Floats

MOST_DRAWS = 10**18


def draws(value: Any) -> int:
    return _checks.integer("draws", value, 0, MOST_DRAWS)


def many_draws(value: Any) -> Floats:
    """Numbers of draws in an array of any shape."""
    counts = np.asarray(_checks.array("draws", value), dtype=np.float64)
    _memory.require(640.0 * counts.size, **{"draws.shape": counts.shape})
    if np.asarray(value).dtype == bool:
        raise TypeError(f"draws must be integers, got {_checks.show(value)}")
    wrong = counts[(counts < 0) | (counts > MOST_DRAWS) | (counts != np.floor(counts))]
    if wrong.size:
        raise ValueError(
            f"draws must be integers from 0 to {MOST_DRAWS:.0e}, got {_checks.show(wrong[0])}"
        )
    return counts


def concentration(value: Any) -> float:
    return _checks.positive("concentration", value)


def categories(value: Any) -> int | None:
    """None, which infinity also means, or a whole number."""
    if value is None or (isinstance(value, float | np.floating) and value == np.inf):
        return None
    if _checks.positive("categories", value, least=1) % 1:
        raise ValueError(f"categories must be an integer or None, got {_checks.show(value)}")
    return int(value)
