"""Telling numbers that were computed in 16 bits, whatever type they have now."""

import numpy as np

from infocurves._support.checks import AnyFloats

_SIGNIFICANT_BITS = (8, 11)  # of bfloat16 and float16


def half_rounding(values: AnyFloats) -> float:
    """The machine epsilon of a 16-bit type that holds them all, or 0."""
    fractions = np.frexp(values)[0]
    exact = (bits for bits in _SIGNIFICANT_BITS if not (np.ldexp(fractions, bits) % 1).any())
    return next((2.0 ** (1 - bits) for bits in exact), 0.0)
