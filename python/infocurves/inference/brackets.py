"""Brackets on the Bayes error, and posterior draws, from the core's Markov chains."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from infocurves import _core
from infocurves._support import AnyFloats, Floats, Ints, Report, checks, memory
from infocurves.inference import table
from infocurves.inference.callbacks import Problems
from infocurves.processes import Process
from infocurves.processes.batch import Teachers
from infocurves.processes.description import UnsupportedError, on_the_kernels
from infocurves.processes.iid import IidProcess
from infocurves.processes.python import PythonProcess

_CURVATURE = on_the_kernels('sampler="curvature"')
_ERRORS = ("lower", "upper", "task_lower", "task_upper", "own_error")


@dataclass(frozen=True)
class Chains:
    """Which samplers run, and how hard they work."""

    effort: float
    sampler: str

    def __post_init__(self) -> None:
        checks.positive("effort", self.effort, 1e-3, 1e6)
        checks.choice("sampler", self.sampler, ("auto", "annealer", "curvature"))

    def check(self, process: Process, metric: str) -> None:
        process._check_inference(metric)
        if self.sampler != "auto" and table.row(process).has_own_sampler:
            family = process.describe().family
            raise UnsupportedError(
                f'sampler="{self.sampler}" does not support a process with family={family!r}, '
                f'such as {process}: use "auto"'
            )
        if self.sampler == "curvature":
            _CURVATURE.require(process, 'use "auto"')

    def ends(
        self, process: Process, seed: int, fits: Ints, metric: str, threads: int, report: Report
    ) -> dict[str, Floats]:
        """Each fit's "lower" and "upper", with the diagnostics that its sampler has."""
        threads = _fitting(threads, process, int(fits[:, 1].max()))
        native, key = _in_core(process, seed), process._key(seed)
        scored = getattr(_core.Metric, metric)
        found = _core.brackets(native, key, fits, scored, self._native(), threads, report)
        scale = fits[:, 1] * float(process.describe().tasks or 1) if metric == "average" else 1
        classes = process.describe().likelihood.classes
        ceiling = {"fit.ceiling": np.full(len(fits), np.log(classes))} if classes else {}
        return ceiling | {
            name if name in (*_ERRORS[:4], "seconds") else f"fit.{name}": found[name]
            / (scale if name in _ERRORS else 1)
            for name in found.dtype.names or ()
            if name in ("lower", "upper") or not np.isnan(found[name]).all()
        }

    def posterior(
        self, process: IidProcess, x: AnyFloats, y: AnyFloats, key: int, threads: int
    ) -> tuple[Teachers, Floats]:
        """Draws, and their weights."""
        threads = _fitting(threads, process, len(x))
        dtype = np.float64 if isinstance(process, PythonProcess) else np.float32
        data = checks.array("x", x, dtype), checks.array("y", y, dtype)
        shape, draws, weights = _core.posterior(
            _in_core(process, seed=0), *data, self._native(), key, threads
        )
        return Teachers(process._student(shape), draws), weights

    def posterior_errors(
        self,
        process: IidProcess,
        prior: IidProcess,
        seed: int,
        plans: ArrayLike,
        metric: str,
        threads: int,
        report: Report,
    ) -> NDArray[np.void]:
        """Fit and score a posterior mean for each (trial, samples, test points, key) row."""
        rows = np.array(plans, np.uint64)
        natives = process._native(), prior._native(), process._key(seed)
        threads = _fitting(threads, prior, int(rows[:, 1].max()))
        native_metric = getattr(_core.Metric, metric)
        return _core.posterior_errors(
            *natives, rows, native_metric, self._native(), threads, report
        )

    def _native(self) -> _core.Effort:
        return _core.Effort(self.effort, getattr(_core.Sampling, self.sampler))


def _fitting(threads: int, process: Process, samples: int) -> int:
    need = process._footprint(samples).inference
    return memory.threads_that_fit(threads, need, process=process, samples=samples)


def _in_core(process: Process, seed: int) -> _core.Process:
    """A process in Python draws its own trials, and so needs their seed."""
    if isinstance(process, PythonProcess):
        likelihood = process.describe().likelihood._native()
        return _core.CallbackProcess(Problems(process, seed), likelihood)
    return process._native()
