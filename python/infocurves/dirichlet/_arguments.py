"""Checks of the three arguments that every function here takes."""

from typing import Any

import numpy as np

from infocurves._support import checks

MOST_DRAWS = 10**18


def draws(value: Any) -> int:
    return checks.integer("draws", value, 0, MOST_DRAWS)


def concentration(value: Any) -> float:
    return checks.positive("concentration", value)


def categories(value: Any) -> int | None:
    """None, which infinity also means, or a whole number."""
    if value is None or (isinstance(value, float | np.floating) and value == np.inf):
        return None
    if checks.positive("categories", value, least=1) % 1:
        raise ValueError(f"categories must be an integer or None, got {checks.show(value)}")
    return int(value)
