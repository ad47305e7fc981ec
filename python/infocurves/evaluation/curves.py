"""Error against sample size, for real learners and for the optimal one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from infocurves._support import checks, memory, seeds
from infocurves._support.progress import Progress, track
from infocurves._support.seeds import Rng
from infocurves.evaluation import scoring
from infocurves.evaluation.device_queue import open_queue
from infocurves.evaluation.trials import Trials, grid
from infocurves.learners.bayes import Bayes
from infocurves.processes.base import Process, require_process
from infocurves.processes.sequence import SequenceProcess
from infocurves.results import BayesCurve, Curve

_BYTES_PER_FIT = 500


def learning_curve(
    process: Process,
    learner: Any,
    samples: Any,
    *,
    trials: int = 32,
    metric: str | None = None,
    rng: Rng = None,
    threads: int | None = None,
    progress: Progress = None,
    device: str = "cpu",
) -> Curve:
    """A learner's error, in nats, at each sample size.

    Args:
        process: What generates the data.
        learner: An object with `fit` and `predict`, or a function `(x, y) -> predictor`.
        samples: One sample size T or several. The curve's `errors` are (trials, len(samples)).
        trials: Independent teachers. Trial i keeps its teacher and its first points at every size.
        metric: "plugin", "final", or where the learner allows it "average". None is "plugin" for
            regression, and "final" otherwise.
        rng: A seed or a NumPy generator. The result's `seed` reproduces it.
        threads: For built-in learners. None is every CPU this process may use.
        progress: True, False, None (a bar in terminals and notebooks), or a function of
            (finished, total).
        device: "cpu", or "cuda" for `AdamNetwork` with one hidden layer.
    """
    curve = measure_curve(process, learner, samples, trials, metric, rng, threads, progress, device)
    curve._warn_if_wide()
    return curve


def measure_curve(
    process: Process,
    learner: Any,
    samples: Any,
    trials: int,
    metric: str | None,
    rng: Rng,
    threads: int | None,
    progress: Progress,
    device: str,
) -> Curve:
    """`learning_curve`, for callers that judge the width of a bracket themselves."""
    process = require_process(process)
    prepared = scoring.prepare(process, learner)
    sizes = checks.sample_sizes(samples, scoring.least_samples(prepared))
    trials = checks.integer("trials", trials, most=checks.MOST_TRIALS)
    metric = scoring.checked_metric(process, prepared, metric)
    device = scoring.checked_device(process, prepared, device)
    memory.require(
        _BYTES_PER_FIT * trials * len(sizes), trials=trials, **{"len(samples)": len(sizes)}
    )
    seed = seeds.to_seed(rng)
    label = scoring.label(learner, process)

    # The largest go first, so that no thread is left alone with a long fit at the end.
    distinct, column = np.unique(-sizes, return_inverse=True)
    fits = grid(trials, -distinct)
    with (
        open_queue(device) as queue,
        track(progress, len(fits), f"{label}, T ≤ {sizes.max()}") as report,
    ):
        work = Trials(process, fits, seed, metric, checks.threads(threads), report, queue)
        scores = scoring.score(prepared, work)
    tables = {name: flat.reshape(-1, trials)[column].T.copy() for name, flat in scores.items()}
    return (BayesCurve if isinstance(prepared, Bayes) else Curve)(
        samples=sizes,
        errors=tables.pop("error"),
        metric=metric,
        seed=seed,
        label=label,
        process=process,
        details=tables,
    )


def sequential_curve(
    process: Process,
    predictor: Callable[..., Any],
    samples: Any,
    *,
    trials: int = 32,
    metric: str | None = None,
    rng: Rng = None,
    threads: int | None = None,
    progress: Progress = None,
    device: str = "cpu",
) -> Curve:
    """A sequence model's error on the last task, in nats a token, at each length T.

    Args:
        process: A process that emits tokens.
        predictor: `predictor(earlier_tasks, prefix)` returns the next token's probabilities,
            (classes,), or with two classes the chance of a 1. `earlier_tasks` is
            (tasks − 1, start + T) and `prefix` is (start + position,), both int64, where start
            counts the uniform tokens that open a sequence. If it has a parameter `embeddings`,
            that gets the teacher's. It runs on the calling thread, and must not learn across calls.
        metric: "final", the default, is the KL divergence after T samples, and compares with
            `bayes_curve`. "average" is its mean after 0 to T − 1 samples. With several tasks that
            covers the last task alone, so its optimum lies between the Bayes curve and its `task`.

    The other arguments are those of `learning_curve`.
    """
    if not isinstance(require_process(process), SequenceProcess):
        raise TypeError(f"process must emit tokens, got {process}: use learning_curve")
    if isinstance(predictor, type) or not callable(predictor):
        raise TypeError(
            "predictor must be a function (earlier_tasks, prefix) -> probabilities, "
            f"got {checks.show(predictor)}"
        )
    return learning_curve(
        process,
        predictor,
        samples,
        trials=trials,
        metric=metric,
        rng=rng,
        threads=threads,
        progress=progress,
        device=device,
    )


def bayes_curve(
    process: Process,
    samples: Any,
    *,
    metric: str | None = None,
    trials: int | None = None,
    method: str = "auto",
    effort: float = 1.0,
    rng: Rng = None,
    threads: int | None = None,
    progress: Progress = None,
    device: str = "cpu",
) -> BayesCurve:
    """The error, in nats, of the Bayes-optimal learner at each sample size.

    Args:
        method: "exact" averages unbiased draws of a formula, for `Scalar` and `Linear`.
            "annealed" brackets the error of any process. "auto" is exact where it can be.
        effort: Scales the annealing work. More narrows the bracket, and a wide one warns.
        trials: The number of draws. None suits the process.

    The other arguments are those of `learning_curve`.
    """
    bayes = Bayes(method=method, effort=effort)
    if trials is None:
        trials = scoring.default_trials(bayes, require_process(process))
    curve = measure_curve(process, bayes, samples, trials, metric, rng, threads, progress, device)
    curve._warn_if_wide()
    return cast(BayesCurve, curve)
