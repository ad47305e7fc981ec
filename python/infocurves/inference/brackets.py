"""Brackets on the Bayes error, and posterior draws, from the core's Markov chains."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infocurves import _core
from infocurves._support import AnyFloats, Floats, Ints, Report, checks, memory
from infocurves.processes import Process
from infocurves.processes.base import Run
from infocurves.processes.iid import IidProcess
from infocurves.processes.python import BLOCK, PythonProcess

_TEST_POINTS = 2 * BLOCK
_CALL_NANOSECONDS = 30_000


def checked_effort(effort: Any) -> float:
    return checks.positive("effort", effort, 1e-3, 1e6)


def ends(
    process: Process,
    seed: int,
    fits: Ints,
    metric: str,
    with_lower: bool,
    effort: float,
    threads: int,
    report: Report,
) -> dict[str, Floats]:
    """Each fit's "lower", "upper" and "seconds". With tasks, "average" adds the tasks' ends."""
    largest, tasks = int(fits[:, 1].max()), process.describe().tasks
    threads = memory.threads_that_fit(
        threads, process._footprint(largest).inference, process=process, samples=largest
    )
    native_metric = getattr(_core.Metric, metric)
    names = ["lower", "upper", "seconds"]
    if isinstance(process, PythonProcess):
        rows = []
        for trial, samples in fits.tolist():
            start, batch = time.perf_counter(), process._sample(seed, trial, 1, samples, Run())
            assert batch.x is not None
            test = np.concatenate([x for x, _ in process._test_points(seed, trial, _TEST_POINTS)])
            problem = _problem(process, batch.x[0], batch.y[0], process._latent(seed, trial), test)
            key = process._key(seed, trial, "annealing", samples)
            rows.append((*problem.anneal(native_metric, effort, key), time.perf_counter() - start))
            report(len(rows))
        found = dict(zip(names, np.array(rows).T, strict=True))
    else:
        native, key = process._native(), process._key(seed)
        records = _core.anneal(
            native, key, fits, native_metric, with_lower, effort, threads, report
        )
        names += ["task_lower", "task_upper"] if tasks and metric == "average" else []
        found = {name: records[name] for name in names}
    if metric != "average":
        return found
    observations = fits[:, 1] * float(tasks or 1)
    return {name: v if name == "seconds" else v / observations for name, v in found.items()}


def posterior(
    process: IidProcess, x: AnyFloats, y: AnyFloats, effort: float, key: int
) -> tuple[Floats, Floats]:
    """The parameters of posterior draws, and their weights."""
    memory.require(process._footprint(len(x)).inference, process=process, samples=len(x))
    if isinstance(process, PythonProcess):
        problem = _problem(process, x, y, np.zeros(process.latent_dim), x)
        draws, weights = problem.posterior(effort, key)
        return np.array(draws), weights
    rows, targets = checks.array("x", x, np.float32), checks.array("y", y, np.float32)
    return _core.posterior(process._native(), rows, targets, effort, key)


def _problem(
    process: PythonProcess, x: AnyFloats, y: NDArray[Any], truth: Floats, test: AnyFloats
) -> _core.CallbackProblem:
    likelihood, gradient = process._likelihood, process._gradient()

    def evaluate(latent: Floats, wants_gradient: bool) -> tuple[float, AnyFloats | None]:
        value, slope = likelihood.log_density(process._mean(latent, x), y)
        return value, gradient(latent, x, slope) if gradient and wants_gradient else None

    return _core.CallbackProblem(
        evaluate,
        gradient is not None,
        _CALL_NANOSECONDS + 2.0 * len(x) * process.latent_dim,
        truth.tolist(),
        lambda latent: likelihood.law(process._mean(latent, test)),
        likelihood._native(),
    )
