"""Scoring a model that predicts at every position of a prompt in one call."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from infocurves._support import Floats, Ints, checks, stopping
from infocurves.adapters import prompts, seeding, tensors
from infocurves.adapters.prompts import Prompts
from infocurves.evaluation.fitting import FitAndPredict, fell_back
from infocurves.evaluation.method import Method
from infocurves.evaluation.trials import Scores, Trials
from infocurves.processes.base import Run
from infocurves.processes.likelihoods import Prediction

_PROMPTS_AT_ONCE = 32


@dataclass(frozen=True)
class PromptTrials(Method[Callable[..., Any]]):
    """Its error at T samples is that at position T.

    `batch` is the prompts in one call, and how many there are in all. A trial always has the same
    company, since a model's random draws depend on it.
    """

    batch: tuple[int, int] = (_PROMPTS_AT_ONCE, checks.MOST_TRIALS)

    trials_at_once = _PROMPTS_AT_ONCE
    bytes_per_fit = 96

    def score(self, trials: Trials) -> Scores:
        with tensors.predicting(self.learner):
            self._refuse_reading_ahead(trials, int(trials.fits[:, 1].max()) + 1)
            return {"error": self._errors(trials)}

    def _errors(self, trials: Trials) -> Floats:
        """Each size has prompts of its own length, so that no result depends on the other sizes."""
        positions, errors = trials.fits[:, 1], np.empty(len(trials.fits))
        for position in np.unique(positions).tolist():
            at, done = positions == position, np.count_nonzero(positions < position)
            errors[at] = self._in_one_pass(trials, trials.fits[at], int(done))
        return errors

    def _in_one_pass(self, trials: Trials, fits: Ints, done: int = 0) -> Floats:
        (size, count), (numbers, positions) = self.batch, fits.T
        length = int(positions.max()) + 1
        firsts = np.flatnonzero(np.bincount(numbers // size)) * size
        errors: list[Floats] = []
        for first in firsts.tolist():
            asked, mean = self._prompts(trials, first, min(size, count - first), length)
            prediction = self._predict(trials.seed, asked, first)
            errors.append(self.process.describe().likelihood.errors(mean, prediction))
            trials.report(done + len(numbers) * len(errors) / len(firsts))
        rows = np.searchsorted(firsts, numbers - numbers % size) * size + numbers % size
        return np.asarray(np.concatenate(errors)[rows, positions])

    def _prompts(self, trials: Trials, first: int, count: int, length: int) -> tuple[Prompts, Any]:
        batch = self.process._sample(trials.seed, first, count, length, Run(trials.threads))
        return Prompts.of(batch, self.learner), batch.mean

    def _predict(self, seed: int, asked: Prompts, first: int = 0) -> Prediction:
        with seeding.seeded_globals(self.process._key(seed, "model", first) >> 32):
            prediction = asked.answered_by(self.learner, self.process.describe().likelihood)
        stopping.check()
        std = prediction.std if self.metric == "final" else None
        return prediction._replace(std=std, floor=self.floor)

    def _refuse_reading_ahead(self, trials: Trials, length: int) -> None:
        probes, size = prompts.probed_positions(length), self.batch[0]
        predict = functools.partial(self._predict, trials.seed)
        for first in range(0, len(probes), size):
            part = probes[first : first + size]
            asked, _ = self._prompts(trials, first, len(part), length)
            prompts.refuse_reading_ahead(
                predict, asked, part, self.process.describe().likelihood.classes
            )


class FunctionTrials(FitAndPredict):
    """A function of (x, y) may fit a predictor or answer prompts. Only calling it shows which."""

    def score(self, trials: Trials) -> Scores:
        earlier = len(trials.finished)
        fields = {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}
        prompted = PromptTrials(**fields)

        def takes_prompts() -> bool:
            # A trial that a sample's class frequencies ended does not show that it fits.
            return all(map(fell_back, trials.finished[earlier:])) and _answers(prompted, trials)

        try:
            scores = super().score(trials)
        except Exception:
            stopping.check()
            if not takes_prompts():
                raise
        else:
            if not takes_prompts():
                return scores
        del trials.finished[earlier:]
        return prompted.score(trials)


def _answers(method: PromptTrials, trials: Trials) -> bool:
    """A short prompt is tried too, so that one that is too long for it gives its own error."""
    for length in dict.fromkeys([int(trials.fits[0, 1]) + 1, 2]):
        with contextlib.suppress(Exception), tensors.predicting(method.learner):
            method._predict(trials.seed, method._prompts(trials, 0, 2, length)[0])
            return True
    return False
