"""Scoring a sequence model, position by position."""

from __future__ import annotations

import inspect
import itertools
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from infocurves._support import checks
from infocurves._support.checks import AnyFloats, DivergedError, Floats
from infocurves.evaluation import adapters
from infocurves.evaluation.trials import Scores, Trials

_NAME = "the predictor's probabilities"
_SUM_TOLERANCE = 1e-4  # allows for float32


def score_predictor(predictor: Any, trials: Trials) -> Scores:
    """The error of `predictor(earlier_tasks, prefix)` on the last task, for each fit.

    At size T every earlier task has T tokens, so no result depends on the other sizes.
    """
    groups = trials.by_trial()
    errors, seconds = np.empty((2, len(groups.samples)))
    with adapters.predicting(predictor):
        for trial, (first, end) in zip(
            groups.trials, itertools.pairwise(groups.starts), strict=True
        ):
            start = time.perf_counter()
            sizes = groups.samples[first:end].tolist()
            errors[first:end] = _Trial(predictor, trials, trial, sizes[-1], first).errors(sizes)
            seconds[first:end] = (time.perf_counter() - start) / len(sizes)
            trials.report(end)
    return {"error": errors[groups.restore], "seconds": seconds[groups.restore]}


class _Trial:
    """One teacher's tokens, and the predictor's errors on them."""

    def __init__(
        self, predictor: Callable[..., Any], trials: Trials, trial: int, largest: int, finished: int
    ) -> None:
        self._predictor, self._trials, self._trial = predictor, trials, trial
        self._finished = finished
        samples = largest + (trials.metric == "final")
        batch = trials.process._sample(trials.seed, trial, 1, samples, 1, False)
        assert batch.start is not None
        self._lead = batch.start.shape[-1]
        tokens = np.concatenate([batch.start[0], batch.y[0]], axis=-1, dtype=np.int64)
        self._tokens = np.atleast_2d(tokens)
        laws = batch.mean[0]
        if batch.mean.ndim == batch.y.ndim:
            laws = np.stack([1 - laws, laws], axis=-1)
        self._laws = laws.reshape(len(self._tokens), samples, -1)[-1]
        self._extras = (
            {"embeddings": batch.teachers[0].embeddings} if _takes_embeddings(predictor) else {}
        )

    def errors(self, sizes: list[int]) -> list[float]:
        """The error at each of the rising `sizes`."""
        if self._trials.metric == "final":
            return [self._divergence(size, size) for size in sizes]
        if len(self._tokens) > 1:  # the earlier tasks grow with the size, so each needs a pass
            return [self._running_totals(size)[-1] / size for size in sizes]
        totals = self._running_totals(sizes[-1])
        return [totals[size - 1] / size for size in sizes]

    def _running_totals(self, size: int) -> Floats:
        return np.cumsum([self._divergence(size, position) for position in range(size)])

    def _divergence(self, size: int, position: int) -> float:
        """KL(truth ‖ prediction) after `position` samples, where earlier tasks have `size`."""
        if position % 256 == 255:
            self._trials.report(self._finished)  # lets a sweep cancel a long pass
        # Copies: a view would lead to later tokens through its base, and could be written to.
        earlier = self._tokens[:-1, : self._lead + size].copy()
        prefix = self._tokens[-1, : self._lead + position].copy()
        extras = {name: v if v is None else v.copy() for name, v in self._extras.items()}
        try:
            return _divergence(self._laws[position], self._predictor(earlier, prefix, **extras))
        except Exception as error:
            error.add_note(
                f"in trial {self._trial} after {position} samples, rng={self._trials.seed}"
            )
            raise


def _takes_embeddings(predictor: Any) -> bool:
    try:
        # A PyTorch module's own signature is (*args, **kwargs).
        parameters = inspect.signature(getattr(predictor, "forward", predictor)).parameters
    except (TypeError, ValueError):  # a built-in function
        return False
    return "embeddings" in parameters


def _divergence(law: AnyFloats, answer: Any) -> float:
    """KL(law ‖ answer), once the answer has been checked."""
    given = checks.array(_NAME, answer)
    if len(law) == 2 and given.shape in ((), (1,)):
        given = np.array([1 - given.item(), given.item()])
    if given.shape != law.shape:
        other = ", or be the chance of a 1" if len(law) == 2 else ""
        raise ValueError(f"{_NAME} must have shape {law.shape}{other}, got shape {given.shape}")
    if given.min() < 0:
        raise ValueError(
            f"{_NAME} must lie from 0 to 1, got {checks.show(given.tolist())}: "
            "if they are logits, apply a softmax"
        )
    if abs((total := given.sum()) - 1) > _SUM_TOLERANCE:
        raise ValueError(f"{_NAME} must sum to 1, got a sum of {total:.6g}")
    possible = law > 0
    truth, guess = law[possible], given[possible] / total
    if guess.min() == 0:
        raise DivergedError(
            f"{_NAME} are 0 for a token that can occur, so its error is infinite: smooth them"
        )
    return max(0.0, float(truth @ (np.log(truth) - np.log(guess))))
