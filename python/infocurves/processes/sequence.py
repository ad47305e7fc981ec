"""Processes that emit tokens, in one sequence or in one for each task."""

import abc
from dataclasses import dataclass
from typing import Any

from infocurves import _core
from infocurves._support import Floats, track
from infocurves.processes.base import Process, Run
from infocurves.processes.batch import Batch, Teachers
from infocurves.processes.likelihoods import Bernoulli


@dataclass(frozen=True, kw_only=True)
class SequenceProcess(Process, abc.ABC):
    """Tokens 0, 1, …, each drawn from a law that depends on the teacher and the earlier ones."""

    @abc.abstractmethod
    def _native(self) -> _core.SequenceProcess: ...

    @abc.abstractmethod
    def _teacher(self, parameters: Floats) -> Any: ...

    def _sample(self, seed: int, first: int, teachers: int, samples: int, run: Run) -> Batch:
        self._require_room(teachers, samples)
        native, about = self._native(), self.describe()
        with track(run.progress, teachers, "sampling") as report:
            tokens, laws, parameters = native.sample(
                self._key(seed), first, teachers, samples, run.threads, report
            )
        if about.tasks is None:
            tokens, laws = tokens[:, 0], laws[:, 0]
        return Batch(
            x=None,
            y=tokens[..., native.lead :],
            mean=laws[..., 1] if isinstance(about.likelihood, Bernoulli) else laws,
            teachers=Teachers(self._teacher, parameters),
            seed=seed,
            first_teacher=first,
            start=tokens[..., : native.lead],
        )
