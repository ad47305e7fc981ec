"""From a user's `rng` to a seed, and from a seed to the keys of named streams."""

from __future__ import annotations

import hashlib
import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from infocurves._checks import show

if TYPE_CHECKING:
    from numpy.random import BitGenerator, Generator, RandomState, SeedSequence

Rng: TypeAlias = (
    "int | np.integer[Any] | Sequence[int]"
    " | SeedSequence | BitGenerator | Generator | RandomState | None"
)

SEED_LIMIT = 2**63


def to_seed(rng: Rng) -> int:
    """An integer below 2⁶³ is its own seed. Anything else NumPy accepts gives one draw."""
    message = f"rng must be None, a non-negative integer or a NumPy generator, got {show(rng)}"
    if isinstance(rng, bool):
        raise TypeError(message)
    if isinstance(rng, numbers.Integral) and 0 <= int(rng) < SEED_LIMIT:
        return int(rng)
    try:
        return int(np.random.default_rng(rng).integers(SEED_LIMIT))
    except (TypeError, ValueError) as error:
        raise type(error)(message) from None


def stream_key(seed: int, *names: str | int) -> int:
    """64 bits that depend on the seed and the names alone, in every process and release."""
    text = "/".join(map(str, (seed, *names)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")
