"""Unbiased draws of the Bayes error, where it has a formula."""

from typing import cast

import numpy as np

from infocurves import _core
from infocurves._support import Floats, Ints, Report
from infocurves.processes import Linear, Process
from infocurves.processes.description import Support

SUPPORT = Support('method="exact"', ("linear",), inputs=("normal", "constant"))


def default_trials(process: Process) -> int:
    if process.describe().inputs == "constant":
        return 2  # the least that shows a standard error, which is 0
    # A draw averages over the dimensions, so a large problem needs fewer of them.
    return min(16384, max(64, 2**22 // cast(Linear, process).dim))


def errors(
    process: Process, seed: int, fits: Ints, metric: str, threads: int, report: Report
) -> Floats:
    """One for each (trial, samples) row of `fits`."""
    linear = cast(Linear, process)
    samples, noise = fits[:, 1], linear.noise_std**2
    if process.describe().inputs == "normal":
        ratio, key = linear.weight_variance / noise, process._key(seed, "exact")
        native_metric = getattr(_core.Metric, metric)
        return _core.linear_bayes_errors(
            linear.dim, ratio, key, fits, native_metric, threads, report
        )
    if metric == "average":
        return np.log1p(samples / noise) / (2 * samples)
    variance: Floats = 1 / (samples + noise)  # of the posterior, in units of the noise
    return (np.log1p(variance) if metric == "final" else variance) / 2
