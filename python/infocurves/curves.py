"""Learning curves of real learners."""

from __future__ import annotations

from typing import Any

import numpy as np

from infocurves import _checks, _seeds
from infocurves._progress import Progress, track
from infocurves._seeds import Rng
from infocurves.learners import scoring
from infocurves.learners.trials import Trials
from infocurves.processes.base import Process, require_process
from infocurves.results import Curve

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
) -> Curve:
    """A learner's error, in nats, at each sample size.

    Args:
        process: What generates the data.
        learner: An object with `fit` and `predict`, or a function `(x, y) -> predictor`.
        samples: The sample sizes T.
        trials: Independent teachers. Trial i keeps its teacher and its first points at every size.
        metric: "plugin", the default, or "final".
        rng: A seed or a NumPy generator. The result's `seed` reproduces it.
        threads: For built-in learners. None is every CPU this process may use.
        progress: True, False, None (a bar in terminals and notebooks), or a function of
            (finished, total).
    """
    process = require_process(process)
    prepared = scoring.prepare(process, learner)
    sizes = _checks.sample_sizes(samples, scoring.least_samples(prepared))
    trials = _checks.integer("trials", trials, most=_checks.MOST_TRIALS)
    metric = _checks.choice("metric", "plugin" if metric is None else metric, ("plugin", "final"))
    _checks.memory(_BYTES_PER_FIT * trials * len(sizes), trials=trials)
    seed = _seeds.to_seed(rng)
    label = scoring.label(learner)

    # The largest go first, so that no thread is left alone with a long fit at the end.
    distinct, column = np.unique(-sizes, return_inverse=True)
    fits = [(trial, -size) for size in distinct.tolist() for trial in range(trials)]
    with track(progress, len(fits), f"{label}, T ≤ {sizes.max()}") as report:
        work = Trials(process, fits, seed, metric, _checks.threads(threads), report)
        scores = scoring.score(prepared, work)
    tables = {name: flat.reshape(-1, trials)[column].T.copy() for name, flat in scores.items()}
    return Curve(
        samples=sizes,
        errors=tables.pop("error"),
        metric=metric,
        seed=seed,
        label=label,
        process=process,
        details=tables,
    )
