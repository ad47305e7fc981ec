"""Batches of prompts, and what a model that predicts at every position answers to them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infocurves._support import AnyFloats, checks
from infocurves.adapters import tensors
from infocurves.adapters.tensors import takes_embeddings
from infocurves.processes import Batch, Process
from infocurves.processes.description import ANY, Support
from infocurves.processes.likelihoods import Bernoulli, Likelihood, Prediction
from infocurves.statistics.means import standard_error

_OUTPUT = "the model's output"
_LEAK = 1e-3  # of an output's size, which leaves room for rounding
_LEAK_IN_STDERRS = 5
_PROBES = (64, 256)  # least and most; longer prompts have only some positions checked


SUPPORT = Support("a model of whole prompts", ANY, ANY, ANY, ANY, code=ANY)


def takes_prompts(model: Any, process: Process) -> bool:
    """Whether its form shows that: a PyTorch module of (x, y), or a function of the tokens."""
    if hasattr(model, "fit"):
        return False
    if process.describe().inputs != "tokens":
        return hasattr(model, "forward")
    needed = [
        each.kind < each.VAR_POSITIONAL
        for each in tensors.parameters(model)
        if each.name == "prefix" or (each.default is each.empty and each.name != "embeddings")
    ]
    if is_one := needed == [True]:
        SUPPORT.require(process, "use a function (earlier_tasks, prefix)")
    return is_one


@dataclass(frozen=True)
class Prompts:
    """`answers` is y, or the tokens with the `lead` that open each sequence."""

    x: AnyFloats | None
    answers: NDArray[Any]
    lead: int
    embeddings: AnyFloats | None

    @classmethod
    def of(cls, batch: Batch, model: Any) -> Prompts:
        if batch.start is None:
            y = batch.y if batch.y.dtype.kind == "f" else batch.y.astype(np.int64)
            return cls(batch.x, y, 0, None)
        tokens = np.concatenate([batch.start, batch.y], axis=1, dtype=np.int64)
        has_embeddings = takes_embeddings(model) and batch.teachers[0].embeddings is not None
        known = np.stack([each.embeddings for each in batch.teachers]) if has_embeddings else None
        return cls(None, tokens, batch.start.shape[1], known)

    def answered_by(self, model: Callable[..., Any], likelihood: Likelihood) -> Prediction:
        """(prompts, length) means and perhaps spreads, or (prompts, length, classes) laws."""

        def given(values: NDArray[Any] | None) -> Any:
            # A copy, as a model may mask its input in place.
            return None if values is None else tensors.argument(model, values.copy())

        if self.x is not None:
            answer = model(given(self.x), given(self.answers))
        elif takes_embeddings(model):
            answer = model(given(self.answers), embeddings=given(self.embeddings))
        else:
            answer = model(given(self.answers))
        if likelihood.classes:
            return Prediction(self._laws(answer, likelihood.classes))
        if isinstance(answer, tuple) and len(answer) == 2:
            return Prediction(self._numbers(answer[0]), self._numbers(answer[1]))
        return Prediction(self._numbers(answer))

    def _numbers(self, answer: Any) -> AnyFloats:
        values, shape = checks.array(_OUTPUT, tensors.to_numpy(answer)), self.answers.shape
        if values.shape not in (shape, (*shape, 1)):
            raise ValueError(
                f"{_OUTPUT} must have shape (batch, length) = {shape}, got {values.shape}"
            )
        return np.array(values.reshape(shape))

    def _laws(self, answer: Any, classes: int) -> AnyFloats:
        values = checks.array(
            _OUTPUT, tensors.to_numpy(answer, is_law=getattr(answer, "ndim", 0) == 3)
        )
        if classes == 2 and (values.ndim == 2 or values.shape[2:] == (1,)):
            values = Bernoulli().law(values.reshape(values.shape[:2]))
        count, tokens = self.answers.shape
        shape = (count, tokens - self.lead, classes)
        if values.shape not in (shape, (count, tokens, classes)):
            raise ValueError(
                f"{_OUTPUT} must be probabilities of shape (batch, length, classes) = {shape}, "
                f"got {values.shape}"
            )
        return np.array(values[:, -shape[1] :])

    def with_answers_changed(self, first: NDArray[Any], classes: int | None) -> Prompts:
        """Prompt i differs in every sample from position first[i] on, in sign and in size."""
        old = self.answers
        new = (old + 1) % classes if classes else -old - np.sign(old + 1e-30) * (1 + old.std())
        is_later = np.arange(old.shape[1]) >= self.lead + first[:, None]
        return dataclasses.replace(self, answers=np.where(is_later, new, old).astype(old.dtype))


def probed_positions(length: int) -> NDArray[Any]:
    """One for each prompt that `refuse_reading_ahead` tries."""
    return np.linspace(0, length - 1, np.clip(length, *_PROBES)).round().astype(int)


def refuse_reading_ahead(
    predict: Callable[[Prompts], Prediction],
    prompts: Prompts,
    first: NDArray[Any],
    classes: int | None,
) -> None:
    """Changing a sample and the later ones must not move the predictions up to it."""

    def outputs(asked: Prompts) -> AnyFloats:
        values, std, _ = predict(asked)
        return np.atleast_3d(values) if std is None else np.stack([values, std], axis=-1)

    usual = outputs(prompts)
    is_blind = (np.arange(usual.shape[1]) <= first[:, None])[..., None]
    changed = outputs(prompts.with_answers_changed(first, classes))
    moved = np.where(is_blind, np.abs(changed - usual), 0)
    largest = np.abs(usual).max(axis=0)  # by position and output, as a first spread may be huge
    rounding = _LEAK * (1 if classes else np.maximum(largest, np.median(largest, axis=0)))
    if (moved <= rounding).all():
        return
    # A model with a generator of its own never answers alike twice.
    noise = np.abs(outputs(prompts) - usual)
    excess = moved - rounding - 3 * noise.max(axis=(0, 1))
    further = (moved - noise - rounding)[np.arange(len(first)), first].T
    is_steady = len(first) >= _PROBES[0] // 2 and any(
        each.mean() > _LEAK_IN_STDERRS * standard_error(each) for each in further
    )
    if excess.max() > 0 or is_steady:
        row, position, output = np.unravel_index(excess.argmax(), excess.shape)
        raise ValueError(
            f"the model reads the answer: its output at position {position} moved by "
            f"{moved[row, position, output]:.3g} when the samples from position {first[row]} on "
            "were changed. Shift its inputs one place to the right, and mask its attention to be "
            "causal"
        )
