"""Brackets on the Bayes error, and posterior draws, from the core's Markov chains."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from infocurves import _core
from infocurves._support import AnyFloats, Floats, Ints, Report, checks, memory
from infocurves.processes import Process
from infocurves.processes.base import Run
from infocurves.processes.batch import Teachers
from infocurves.processes.description import UnsupportedError, on_the_kernels
from infocurves.processes.iid import IidProcess
from infocurves.processes.linear import PRIORS
from infocurves.processes.python import BLOCK, PythonProcess

_CURVATURE = on_the_kernels('sampler="curvature"')
_WITH_THEIR_OWN_SAMPLER = ("task-pool", *(f"{prior}-linear" for prior in PRIORS[1:]))
_TEST_POINTS = 2 * BLOCK
_CALL_NANOSECONDS = 30_000
_FAR = 8  # standard deviations, which the prior never reaches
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
        if (
            self.sampler != "auto"
            and (family := process.describe().family) in _WITH_THEIR_OWN_SAMPLER
        ):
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
        native_metric = getattr(_core.Metric, metric)
        if isinstance(process, PythonProcess):
            found = np.concatenate(
                [
                    self._bracket(process, seed, fits, row, native_metric, report)
                    for row in range(len(fits))
                ]
            )
        else:
            native, key = process._native(), process._key(seed)
            found = _core.brackets(
                native, key, fits, native_metric, self._native(), threads, report
            )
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
        if isinstance(process, PythonProcess):
            problem = _problem(process, x, y, np.zeros(process.latent_dim), x, lambda _: None)
            latents, weights = problem.posterior(self.effort, key)
            return Teachers(process._teacher, latents), weights
        rows, targets = checks.array("x", x, np.float32), checks.array("y", y, np.float32)
        sizes, (draws, weights) = _core.posterior(
            process._native(), rows, targets, self._native(), key, threads
        )
        return Teachers(process._student(sizes), draws), weights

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

    def _bracket(
        self,
        process: PythonProcess,
        seed: int,
        fits: Ints,
        row: int,
        metric: _core.Metric,
        report: Report,
    ) -> NDArray[np.void]:
        (trial, samples), start = fits[row].tolist(), time.perf_counter()
        batch = process._sample(seed, trial, 1, samples, Run())
        assert batch.x is not None
        test = np.concatenate([x for x, _ in process._test_points(seed, trial, _TEST_POINTS)])
        truth = process._latent(seed, trial)
        problem = _problem(
            process, batch.x[0], batch.y[0], truth, test, lambda part: report(row + part)
        )
        found = problem.bracket(
            metric, self.effort, process._key(seed, trial, "annealing", samples)
        )
        found["seconds"] = time.perf_counter() - start
        report(row + 1)
        return found


def _fitting(threads: int, process: Process, samples: int) -> int:
    need = process._footprint(samples).inference
    return memory.threads_that_fit(threads, need, process=process, samples=samples)


def _problem(
    process: PythonProcess,
    x: AnyFloats,
    y: NDArray[Any],
    truth: Floats,
    test: AnyFloats,
    report: Report,
) -> _core.CallbackProblem:
    likelihood, gradient = process.describe().likelihood, process._gradient()

    def evaluate(latent: Floats, wants_gradient: bool) -> tuple[float, AnyFloats | None]:
        # Far outside the prior a sound function may overflow. The chain then rejects the move.
        is_far = np.abs(latent).max() > _FAR
        try:
            with np.errstate(all="ignore" if is_far else None):
                value, slope = likelihood.log_density(process._mean(latent, x), y)
                wanted = wants_gradient and np.isfinite(value)
                return value, gradient(latent, x, slope) if gradient and wanted else None
        except checks.NotFiniteError:
            if is_far:
                return -np.inf, None
            raise

    return _core.CallbackProblem(
        evaluate,
        gradient is not None,
        _CALL_NANOSECONDS + 2.0 * len(x) * process.latent_dim,
        truth.tolist(),
        lambda latent: likelihood.law(process._mean(latent, test)),
        likelihood._native(),
        report,
    )
