"""The dense form in which networks cross to the core: flattened (out, in + 1) matrices."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from infocurves._support.checks import AnyFloats


def count(sizes: Sequence[int]) -> int:
    return sum(units * (inputs + 1) for inputs, units in pairwise(sizes))


def split(sizes: Sequence[int], dense: AnyFloats) -> tuple[list[AnyFloats], list[AnyFloats]]:
    """Views of (..., count) as weights (..., out, in) and biases (..., out)."""
    weights, biases = [], []
    start = 0
    for inputs, units in pairwise(sizes):
        end = start + units * (inputs + 1)
        layer = dense[..., start:end].reshape(*dense.shape[:-1], units, inputs + 1)
        weights.append(layer[..., :-1])
        biases.append(layer[..., -1])
        start = end
    return weights, biases


def join(
    weights: Sequence[AnyFloats], biases: Sequence[AnyFloats | None]
) -> tuple[list[int], AnyFloats]:
    """The inverse of `split`, in float32. A missing bias is zero."""
    sizes = [weights[0].shape[-1], *(layer.shape[-2] for layer in weights)]
    dense = np.zeros((*weights[0].shape[:-2], count(sizes)), np.float32)
    for to_weight, to_bias, weight, bias in zip(*split(sizes, dense), weights, biases, strict=True):
        to_weight[...] = weight
        if bias is not None:
            to_bias[...] = bias
    return sizes, dense
