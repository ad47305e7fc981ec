"""Carrying the two ends of curves into whatever is computed from them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from infocurves._support import Floats


class Ends(NamedTuple):
    """Errors (trials, sizes) whose means lie below and above the true curve.

    They are one and the same array, unless the curve is a bracket.
    """

    lower: Floats
    upper: Floats


def at_extremes(
    measure: Callable[..., ArrayLike], curves: Sequence[Ends], rises: Sequence[bool]
) -> Floats:
    """measure(*errors) at the ends that make it least and greatest, along a new first axis.

    `rises` says for each curve whether the measure grows with its errors.
    """
    corners = (False,) if all(lower is upper for lower, upper in curves) else (False, True)
    chosen = (
        [c[is_top == bool(up)] for c, up in zip(curves, rises, strict=True)] for is_top in corners
    )
    return np.array([measure(*errors) for errors in chosen], np.float64)


def spanned(limits: Floats) -> Floats:
    """One pair of limits that holds those of both extremes, which noise may have swapped."""
    return np.array([limits[:, 0].min(axis=0), limits[:, 1].max(axis=0)])
