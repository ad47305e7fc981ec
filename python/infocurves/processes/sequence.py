"""Processes that emit tokens, in one sequence or in one for each task."""

from __future__ import annotations

import abc
from dataclasses import dataclass
from typing import Any, ClassVar

from infocurves import _core
from infocurves._support import memory
from infocurves._support.checks import Floats
from infocurves._support.progress import Progress, track
from infocurves.processes.base import Process
from infocurves.processes.batch import Batch, Teachers


@dataclass(frozen=True, kw_only=True)
class SequenceProcess(Process, abc.ABC):
    """Tokens 0, 1, …, each drawn from a law that depends on the teacher and the earlier ones."""

    #: Whether `mean` is the chance of a 1, rather than a whole law.
    _is_binary: ClassVar[bool] = False

    @abc.abstractmethod
    def _native(self) -> _core.SequenceProcess: ...

    @abc.abstractmethod
    def _teacher(self, parameters: Floats) -> Any: ...

    def _working_bytes(self) -> float:
        """What one thread needs to draw and evaluate a teacher."""
        return 32.0 * self._native().parameter_count

    def _data_bytes(self, samples: int) -> float:
        native = self._native()
        return native.tasks * (native.lead + samples) * (4.0 + 8 * native.classes)

    def _sample(
        self, seed: int, first: int, teachers: int, samples: int, threads: int, progress: Progress
    ) -> Batch:
        native = self._native()
        memory.require(
            teachers * (self._data_bytes(samples) + 8.0 * native.parameter_count)
            + self._working_bytes(),
            teachers=teachers,
            samples=samples,
            process=self,
        )
        with track(progress, teachers, "sampling") as report:
            tokens, laws, parameters = native.sample(
                self._key(seed), first, teachers, samples, threads, report
            )
        if not hasattr(self, "tasks"):
            tokens, laws = tokens[:, 0], laws[:, 0]
        return Batch(
            x=None,
            y=tokens[..., native.lead :],
            mean=laws[..., 1] if self._is_binary else laws,
            teachers=Teachers(self._teacher, parameters),
            seed=seed,
            first_teacher=first,
            start=tokens[..., : native.lead],
        )
