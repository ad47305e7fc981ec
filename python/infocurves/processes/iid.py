"""Processes with independent standard normal inputs, sampled by the core."""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from infocurves import _core
from infocurves._support import checks, devices, memory
from infocurves._support.checks import AnyFloats, Floats
from infocurves._support.progress import Progress, track
from infocurves.processes.base import Process
from infocurves.processes.batch import Batch, Teachers

_TEST_POINTS_AT_ONCE = 8192


@dataclass(frozen=True, kw_only=True)
class IidProcess(Process, abc.ABC):
    """x ~ N(0, I), and y depends on x and the teacher alone."""

    #: The type of x, y and mean.
    dtype: ClassVar[type[np.floating[Any]]] = np.float64

    if TYPE_CHECKING:

        @property
        def dim(self) -> int: ...
        @property
        def noise_std(self) -> float | None: ...

    @abc.abstractmethod
    def _native(self) -> _core.IidProcess: ...

    @abc.abstractmethod
    def _teacher(self, parameters: Floats) -> Any: ...

    def _working_bytes(self) -> float:
        return 32.0 * self._native().parameter_count + 1024.0 * self.dim

    def _data_bytes(self, samples: int) -> float:
        return samples * (
            (4.0 * self.dim + 8) if self.dtype is np.float32 else (12.0 * self.dim + 16)
        )

    def _posterior(
        self, x: AnyFloats, y: AnyFloats, effort: float, key: int
    ) -> tuple[Floats, Floats]:
        """The parameters of annealed posterior draws, and their weights."""
        rows, targets = checks.array("x", x, np.float32), checks.array("y", y, np.float32)
        return _core.posterior(self._native(), rows, targets, effort, key)

    def _sample(
        self, seed: int, first: int, teachers: int, samples: int, threads: int, progress: Progress
    ) -> Batch:
        return self._sample_with(_core, seed, first, teachers, samples, threads, progress)

    def _sampler_on(self, device: str) -> Callable[..., Batch]:
        if not self._is_built_in:
            return super()._sampler_on(device)
        return functools.partial(self._sample_with, devices.backend(device))

    def _sample_with(
        self,
        backend: ModuleType,
        seed: int,
        first: int,
        teachers: int,
        samples: int,
        threads: int,
        progress: Progress,
    ) -> Batch:
        native = self._native()
        single = self.dtype is np.float32
        memory.require(
            teachers * (self._data_bytes(samples) + 8.0 * native.parameter_count)
            + self._working_bytes(),
            teachers=teachers,
            samples=samples,
            process=self,
        )
        tasks = teachers * max(1, -(-samples // _core.SAMPLES_PER_TASK))
        with track(progress, tasks, "sampling") as report:
            x, y, mean, parameters = backend.sample_iid(
                native, self._key(seed), first, teachers, 0, samples, False, single, threads, report
            )
        x = x.astype(self.dtype, copy=False)
        if self.noise_std is None:
            y = y.astype(np.int32)
        return Batch(x, y, mean, Teachers(self._teacher, parameters), seed, first)

    def _test_points(
        self, seed: int, trial: int, count: int
    ) -> Iterator[tuple[AnyFloats, AnyFloats]]:
        """A trial's fresh inputs and their noiseless outputs, a few thousand at a time."""
        native, key = self._native(), self._key(seed)
        at_once = min(count, _TEST_POINTS_AT_ONCE)
        memory.require(self._data_bytes(at_once) + self._working_bytes(), process=self)
        for first in range(0, count, _TEST_POINTS_AT_ONCE):
            size = min(_TEST_POINTS_AT_ONCE, count - first)
            x, _, mean, _ = _core.sample_iid(
                native, key, trial, 1, first, size, True, False, 1, None
            )
            yield x[0].astype(self.dtype, copy=False), mean[0]
