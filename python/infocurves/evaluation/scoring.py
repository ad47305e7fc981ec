"""Scoring any learner on a list of trials."""

from __future__ import annotations

import functools
import math
import time
from typing import Any

import numpy as np

from infocurves._support import checks, devices
from infocurves._support.checks import AnyFloats, DivergedError
from infocurves.evaluation import adapters, sequential
from infocurves.evaluation.trials import Scores, Trials, test_points
from infocurves.learners.base import Learner
from infocurves.learners.bayes import Bayes
from infocurves.learners.posterior_mean import PosteriorMean
from infocurves.processes import Process
from infocurves.processes.iid import IidProcess
from infocurves.processes.sequence import SequenceProcess

_DIAGNOSTICS = {"fit.width": "width_", "fit.queries": "queries_"}


def prepare(process: Process, learner: Any) -> Any:
    """Check the learner, and let it see the process if it asks to."""
    if isinstance(learner, str) and learner == Bayes.kind:
        learner = Bayes()
    if isinstance(learner, Learner):
        learner._check_process(process)
        return adapters.for_process(learner, process)
    if isinstance(process, SequenceProcess) and (
        isinstance(learner, type) or not callable(learner)
    ):
        raise TypeError(
            f"learner must be a function (earlier_tasks, prefix) -> probabilities for {process}, "
            f"got {checks.show(learner)}"
        )
    if isinstance(learner, type):
        raise TypeError(f"learner must be an instance: write {learner.__name__}(...)")
    if not (hasattr(learner, "fit") or callable(learner)):
        raise TypeError(
            'learner must have fit and predict, or be a function (x, y) -> predictor or "bayes", '
            f"got {checks.show(learner)}"
        )
    return adapters.for_process(learner, process)


def checked_metric(process: Process, learner: Any, metric: str | None) -> str:
    metric = process._metric(metric)
    gives = (
        learner._gives_average(process)
        if isinstance(learner, Learner)
        else isinstance(process, SequenceProcess)
    )
    if metric == "average" and not gives:
        raise ValueError(
            'metric="average" scores a prediction after every sample, which only "bayes", '
            'sequence models and BayesLinear on linear data give: use "final"'
        )
    return metric


def checked_device(process: Process, learner: Any, device: Any) -> str:
    if devices.name(device) != "cpu" and not (
        isinstance(learner, Learner) and learner._runs_on_devices(process)
    ):
        raise ValueError(
            f'device="{device}" trains only AdamNetwork with one hidden layer, on built-in '
            f'processes; got {label(learner)} on {process}: use device="cpu" for that'
        )
    return str(device)


def is_exact(learner: Any, process: Process) -> bool:
    return isinstance(learner, Bayes) and learner.is_exact(process)


def default_trials(learner: Any, process: Process) -> int:
    return (process._exact_trials() if is_exact(learner, process) else None) or 32


def least_samples(learner: Any) -> int:
    return int(getattr(learner, "least_samples", 1))


def label(learner: Any, process: Process | None = None) -> str:
    """A short name for legends and tables. It names a prior that is not `process`."""
    if isinstance(learner, PosteriorMean) and process not in (None, learner.process):
        return f"{label(learner)} believing {learner.process}"
    if isinstance(learner, functools.partial):
        given = [
            f"{name}={checks.show(value)}"
            for name, value in learner.keywords.items()
            if not isinstance(value, Process)
        ]
        return f"{label(learner.func)}({', '.join(given)})".removesuffix("()")
    if isinstance(learner, Bayes | str):
        return "Bayes optimum"
    if hasattr(learner, "get_params") and len(text := " ".join(repr(learner).split())) <= 80:
        return text.removesuffix("()")
    return str(getattr(learner, "__name__", type(learner).__name__))


def score(learner: Any, trials: Trials) -> Scores:
    """Fit and score a prepared learner. Every error is finite."""
    scores = score_allowing_divergence(learner, trials)
    if not (finite := np.isfinite(scores["error"])).all():
        trial, samples = trials.fits[int(finite.argmin())]
        raise divergence(learner, trial, samples, trials.seed)
    return scores


def divergence(learner: Any, trial: int, samples: int, seed: int) -> DivergedError:
    return DivergedError(
        f"learner {label(learner)} diverged in trial {trial} at samples={samples}, "
        f"rng={seed}: its error is not finite"
    )


def score_allowing_divergence(learner: Any, trials: Trials) -> Scores:
    start = time.perf_counter()
    scores = learner._score_natively(trials) if isinstance(learner, Learner) else None
    if scores is None and isinstance(trials.process, SequenceProcess):
        scores = sequential.score_predictor(learner, trials)
    if scores is None:
        rows: list[dict[str, float]] = []
        for trial, samples in trials.fits.tolist():
            trials.report(len(rows))
            try:
                rows.append(_score_in_python(learner, trials, trial, samples))
            except Exception as error:
                error.add_note(f"in trial {trial} at samples={samples}, rng={trials.seed}")
                raise
        trials.report(len(rows))
        shared = [name for name in rows[0] if all(name in row for row in rows)]
        scores = {name: np.array([row[name] for row in rows]) for name in shared}
    if "seconds" not in scores:
        scores["seconds"] = np.full(
            len(trials.fits), (time.perf_counter() - start) / len(trials.fits)
        )
    return scores


def _score_in_python(learner: Any, trials: Trials, trial: int, samples: int) -> dict[str, float]:
    start = time.perf_counter()
    process = trials.process
    assert isinstance(process, IidProcess)
    batch = process._sample(trials.seed, trial, 1, samples, 1, False)
    assert batch.x is not None
    fitted = adapters.fit_clone(learner, batch.x[0], batch.y[0], trials.learner_seed(trial))
    count = test_points(samples)
    total = sum(
        _binary_error(fitted, x, mean)
        if process.noise_std is None
        else _gaussian_error(fitted, x, mean, process.noise_std, trials.metric)
        for x, mean in process._test_points(trials.seed, trial, count)
    )
    row = {"error": total / count, "seconds": time.perf_counter() - start}
    for column, name in _DIAGNOSTICS.items():
        if isinstance(value := getattr(fitted, name, None), int):
            row[column] = value
    return row


def _gaussian_error(
    fitted: Any, x: AnyFloats, mean: AnyFloats, noise_std: float, metric: str
) -> float:
    """The sum over x of KL(N(mean, σ²) ‖ prediction), where a point predicts N(point, σ²)."""
    std: Any = noise_std
    if metric == "final" and (both := adapters.predict_with_std(fitted, x)) is not None:
        prediction, std = both
        std = checks.column("the learner's predicted std", std, len(x))
        if std.min() <= 0:
            raise ValueError(f"the learner's predicted std must be positive, got {std.min()}")
    else:
        prediction = adapters.predict(fitted, x)
    distance = checks.column("the learner's prediction", prediction, len(x)) - mean
    with np.errstate(over="ignore"):  # the caller reports an infinite error
        log_ratio = 2 * (math.log(noise_std) - np.log(std)) if np.ndim(std) else 0.0
        return float(np.sum((distance / std) ** 2 + (np.expm1(log_ratio) - log_ratio)) / 2)


def _binary_error(fitted: Any, x: AnyFloats, chance: AnyFloats) -> float:
    """The sum over x of KL(Bernoulli(chance) ‖ prediction)."""
    from scipy.special import rel_entr

    name = "the learner's probabilities"
    given = checks.array(name, adapters.predict(fitted, x, "predict_proba"))
    classes = np.asarray(getattr(fitted, "classes_", (0, 1)))
    if given.shape == (len(x), len(classes)):
        if not np.isin(classes, (0, 1)).all() or np.abs(given.sum(axis=1) - 1).max() > 1e-4:
            raise ValueError(f"{name} must sum to 1 over the classes 0 and 1")
        ones, zeros = (given[:, classes == bit].sum(axis=1) / given.sum(axis=1) for bit in (1, 0))
    else:
        ones = checks.column(f"{name} of a 1, if not one column for each class,", given, len(x))
        zeros = 1 - ones
    if min(ones.min(), zeros.min()) < 0:
        raise ValueError(f"{name} must lie from 0 to 1")
    total = float(np.sum(rel_entr(chance, ones) + rel_entr(1 - chance, zeros)))
    if math.isinf(total):
        raise DivergedError(
            f"{name} are 0 for an outcome that can happen, so its error is infinite: smooth them"
        )
    return total
