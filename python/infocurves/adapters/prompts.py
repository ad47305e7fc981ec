"""Batches of prompts, and what a model that predicts at every position answers to them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infocurves._support import AnyFloats
from infocurves.adapters import answers, inspection, pytorch
from infocurves.adapters.model import Model
from infocurves.processes import Batch, Process
from infocurves.processes.description import ANY, Support
from infocurves.processes.likelihoods import Bernoulli, Prediction, require_laws

_OUTPUT = "the model's output"
BATCH_FIRST = "the prompts are on the first axis, so PyTorch's layers need batch_first=True"

SUPPORT = Support("a model of whole prompts", ANY, ANY, ANY, ANY, code=ANY)


def takes_prompts(model: Any, process: Process) -> bool:
    """Whether its form shows that: a PyTorch module of (x, y), or a function of the tokens."""
    if hasattr(model, "fit"):
        return False
    if process.describe().inputs != "tokens":
        return hasattr(model, "forward")
    needed = [
        each.kind < each.VAR_POSITIONAL
        for each in inspection.parameters(model)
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
    def of(cls, batch: Batch, model: Model) -> Prompts:
        if batch.start is None:
            y = batch.y if batch.y.dtype.kind == "f" else batch.y.astype(np.int64)
            return cls(batch.x, y, 0, None)
        tokens = np.concatenate([batch.start, batch.y], axis=1, dtype=np.int64)
        has_embeddings = model.takes("embeddings") and batch.teachers[0].embeddings is not None
        known = np.stack([each.embeddings for each in batch.teachers]) if has_embeddings else None
        return cls(None, tokens, batch.start.shape[1], known)

    def answered_by(self, model: Model, classes: int | None, metric: str) -> Prediction:
        """(prompts, length) means and perhaps spreads, or (prompts, length, classes) laws."""
        options: dict[str, Any] = {}
        if self.x is None and model.takes("embeddings"):
            options["embeddings"] = self.embeddings
        if metric == "final" and not classes and model.takes("return_std"):
            options["return_std"] = True
        try:
            answer = model(*[] if self.x is None else [self.x], self.answers, **options)
        except Exception as error:
            if not all(getattr(each, "batch_first", 1) for each in pytorch.layers(model.modules)):
                error.add_note(BATCH_FIRST)
            raise
        if classes:
            return Prediction(self._laws(answer, classes))
        # A list holds a row for each prompt.
        read = (answer,) if isinstance(answer, list) else answer
        means, std = answers.means_and_spreads(_OUTPUT, read)
        has_spreads = std is not None and metric == "final"
        return Prediction(self._numbers(means), self._numbers(std) if has_spreads else None)

    def _numbers(self, values: Any) -> AnyFloats:
        if values.shape not in (shape := self.answers.shape, (*shape, 1)):
            raise ValueError(
                f"{_OUTPUT} must have shape (batch, length) = {shape}, got {values.shape}"
            )
        return np.array(values.reshape(shape))

    def _laws(self, answer: Any, classes: int) -> AnyFloats:
        values = answers.laws(_OUTPUT, answer, 3)
        if classes == 2 and (values.ndim == 2 or values.shape[2:] == (1,)):
            values = Bernoulli().law(values.reshape(values.shape[:2]))
        count, tokens = self.answers.shape
        shape = (count, tokens - self.lead, classes)
        if values.shape not in [(count, shape[1] + more, classes) for more in range(self.lead + 1)]:
            raise ValueError(
                f"{_OUTPUT} must be probabilities of shape (batch, length, classes) = {shape}, "
                f"got {values.shape}"
            )
        return require_laws(np.array(values[:, -shape[1] :]))
