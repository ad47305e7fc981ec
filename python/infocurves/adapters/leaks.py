"""Refusing a model of prompts whose outputs depend on what it must not see."""

import dataclasses
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from infocurves._support import AnyFloats, Ints
from infocurves.adapters.prompts import BATCH_FIRST, Prompts
from infocurves.processes.likelihoods import Prediction
from infocurves.statistics.means import standard_error

PROMPTS = 64  # in one call of the check
_LEAK = 1e-3  # of an output's size, which leaves room for rounding
_LEAK_IN_STDERRS = 5
_LEAST_FOR_A_MEAN = 32
_MOST_SAMPLES = 4096**2  # that the check reads, as a position takes a prompt of its own
_LEAST_POSITIONS = 256


def all_positions(length: int, trials: int) -> Ints:
    """Or of a very long prompt as many as cost about what its curve does."""
    most = max(_MOST_SAMPLES // length, trials, _LEAST_POSITIONS)
    return _spread(length, max(min(length, most), PROMPTS))


def mostly_the_last(length: int) -> Ints:
    """For where that alone is scored."""
    return np.append(np.full(PROMPTS // 2, length - 1), _spread(length, PROMPTS // 2))


def _spread(length: int, count: int) -> Ints:
    return np.linspace(0, length - 1, count).round().astype(np.int64)


def find(
    predict: Callable[[Prompts], Prediction], prompts: Prompts, positions: Ints, classes: int | None
) -> str:
    """What is wrong with the model, or "".

    No output may move when other prompts change, or the answers from its own position on.
    """
    probe, count = _Probe(predict, prompts, classes), len(prompts.answers)
    length = probe.usual.shape[1]
    is_kept = np.arange(count) % 3 == 1
    if is_kept.any():
        others = probe.changed(np.where(is_kept, length, 0))
        if prompts.x is not None:
            x = np.where(is_kept[:, None, None], prompts.x, prompts.x[1])
            others = dataclasses.replace(others, x=x)
        if moved := probe.moved(others, np.where(is_kept, length - 1, -1)):
            return (
                f"the model's prompts affect each other: {moved[1]} when only other prompts of "
                f"its batch were changed. Note that {BATCH_FIRST}, and take no statistics over "
                "the batch"
            )
    for start in range(0, len(positions), count):
        first = np.resize(positions[start : start + count], count)
        if moved := probe.moved(probe.changed(first), first):
            shift = "Shift its inputs one place to the right"
            if prompts.lead:
                shift += " (if output i predicts token i + 1, give it tokens[:, :-1])"
            return (
                f"the model reads the answer: {moved[1]} when the samples from position "
                f"{first[moved[0]]} on were changed. {shift}, and mask its attention to be causal"
            )
    return ""


class _Probe:
    """Changed prompts are all compared with one set of usual outputs."""

    def __init__(
        self, predict: Callable[[Prompts], Prediction], prompts: Prompts, classes: int | None
    ) -> None:
        self._predict, self._prompts, old = predict, prompts, prompts.answers
        self.usual = self._outputs(prompts)
        largest = np.abs(self.usual).max(axis=0)  # by position, as a first spread may be huge
        self._rounding = _LEAK * (1 if classes else np.maximum(largest, np.median(largest, axis=0)))
        self._noise = 0.0
        # Each differs in sign and in size.
        new = (old + 1) % classes if classes else -old - np.sign(old + 1e-30) * (1 + old.std())
        self._new: NDArray[np.generic] = new.astype(old.dtype)

    def changed(self, first: Ints) -> Prompts:
        """Prompt i has other answers from position first[i] on."""
        old = self._prompts
        is_later = np.arange(old.answers.shape[1]) >= old.lead + first[:, None]
        return dataclasses.replace(old, answers=np.where(is_later, self._new, old.answers))

    def moved(self, asked: Prompts, last: Ints) -> tuple[int, str] | None:
        """A prompt i whose outputs up to last[i] are not the usual ones, and how they differ."""
        is_blind = (np.arange(self.usual.shape[1]) <= last[:, None])[..., None]
        moved = np.abs(self._outputs(asked) - self.usual) * is_blind
        if (moved <= self._rounding).all():
            return None
        # A model with a generator of its own never answers alike twice.
        noise = np.abs(self._outputs(self._prompts) - self.usual)
        self._noise = np.maximum(self._noise, noise.max(axis=(0, 1)))
        excess = moved - self._rounding - 3 * self._noise
        rows = np.flatnonzero(last >= 0)
        further = (moved - noise - self._rounding)[rows, last[rows]].T
        is_steady = len(rows) >= _LEAST_FOR_A_MEAN and any(
            each.mean() > _LEAK_IN_STDERRS * standard_error(each) for each in further
        )
        if excess.max() <= 0 and not is_steady:
            return None
        at = np.unravel_index(excess.argmax(), excess.shape)
        return int(at[0]), f"its output at position {at[1]} moved by {moved[at]:.3g}"

    def _outputs(self, asked: Prompts) -> AnyFloats:
        values, std, _ = self._predict(asked)
        return np.atleast_3d(values) if std is None else np.stack([values, std], axis=-1)
