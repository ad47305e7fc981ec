"""Checks of the three arguments that every function here takes."""

from __future__ import annotations

from typing import Any

import numpy as np

from infocurves._support import checks, memory
from infocurves._support.checks import Floats

MOST_DRAWS = 10**18


def draws(value: Any) -> int:
    return checks.integer("draws", value, 0, MOST_DRAWS)


def many_draws(value: Any) -> Floats:
    """Numbers of draws in an array of any shape."""
    counts = np.asarray(checks.array("draws", value), dtype=np.float64)
    memory.require(640.0 * counts.size, **{"draws.shape": counts.shape})
    if np.asarray(value).dtype == bool:
        raise TypeError(f"draws must be integers, got {checks.show(value)}")
    wrong = counts[(counts < 0) | (counts > MOST_DRAWS) | (counts != np.floor(counts))]
    if wrong.size:
        raise ValueError(
            f"draws must be integers from 0 to {MOST_DRAWS:.0e}, got {checks.show(wrong[0])}"
        )
    return counts


def concentration(value: Any) -> float:
    return checks.positive("concentration", value)


def categories(value: Any) -> int | None:
    """None, which infinity also means, or a whole number."""
    if value is None or (isinstance(value, float | np.floating) and value == np.inf):
        return None
    if checks.positive("categories", value, least=1) % 1:
        raise ValueError(f"categories must be an integer or None, got {checks.show(value)}")
    return int(value)
