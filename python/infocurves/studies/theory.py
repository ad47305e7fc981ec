"""Rate-distortion functions and the learner with a wrong prior mean: Figures 3 to 5."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from infocurves import bounds
from infocurves.learners import BayesLinear
from infocurves.processes import Linear, Scalar
from infocurves.studies.base import PaperStudy, Rows, Summary, doubling

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Figure 5: d = 100, σ² = 0.01 and ‖μ‖² = 1.
_PROCESS: dict[str, Any] = {"dim": 100, "noise_std": 0.1, "prior_variance": 1}
_LEARNER: dict[str, Any] = {"noise_std": 0.1, "prior_mean": 0.1, "prior_covariance": 1}


def config(samples: list[int], trials: int) -> dict[str, Any]:
    return {
        "trials": trials,
        "samples": samples,
        "metric": "final",
        "process": {"kind": "linear", **_PROCESS},
        "learner": {"kind": "bayes-linear", **_LEARNER},
    }


def findings(frame: pd.DataFrame) -> Summary:
    with warnings.catch_warnings():
        # The printed forms are shown on purpose, beside the right ones.
        warnings.simplefilter("ignore", bounds.PublishedBoundWarning)
        scalar, linear, wrong_mean = _scalar_rate(), _linear_rate(), _wrong_mean(frame)
    return Summary(
        {
            "Figure 3: H(ε) in nats for scalar estimation": scalar[0],
            "Figure 4: H(ε) in nats for linear regression, σ² = 0.1": linear[0],
            "Figure 5: excess final error in nats, d = 100, σ² = 0.01, ‖μ‖² = 1": wrong_mean[0],
        },
        {"scalar-rate": scalar[1], "linear-rate": linear[1], "wrong-mean": wrong_mean[1]},
    )


def _axes(**settings: str) -> tuple[Figure, Axes]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.6, 3.8), layout="constrained")
    ax = figure.subplots()
    ax.set(**settings)
    ax.grid(True, alpha=0.25)
    return figure, ax


def _scalar_rate() -> tuple[Rows, Figure]:
    figure, ax = _axes(xscale="log", xlabel="distortion ε (nats)", ylabel="rate H(ε) (nats)")
    grid, rows = np.geomspace(1e-3, 3, 200), []
    for variance in (0.01, 0.1, 1.0):
        process = Scalar(noise_std=math.sqrt(variance))
        ax.plot(grid, bounds.rate_distortion(process, grid).upper, label=f"σ² = {variance:g}")
        for epsilon in (0.1, 0.01):
            printed = bounds.rate_distortion(process, epsilon, theorem="S18", published=True)
            rows.append(
                {"σ²": variance, "ε": epsilon, "paper, Corollary 18": float(printed.upper)}
                | {"ours": float(bounds.rate_distortion(process, epsilon).upper)}
            )
    ax.legend(frameon=False, fontsize="small")
    return rows, figure


def _linear_rate() -> tuple[Rows, Figure]:
    figure, ax = _axes(yscale="log", xlabel="dimension d", ylabel="rate H(ε) (nats)")
    dims, rows = [2, 3, 5, 7, *range(10, 101, 5)], []
    processes = [Linear(dim=dim, noise_std=math.sqrt(0.1), prior_variance=1) for dim in dims]
    for epsilon in (0.01, 0.1, 1.0):
        printed = [
            float(bounds.rate_distortion(process, epsilon, theorem="S21", published=True).upper)
            for process in processes
        ]
        exact = [float(bounds.rate_distortion(process, epsilon).upper) for process in processes]
        (line,) = ax.plot(dims, printed, label=f"Theorem 21, ε = {epsilon:g}")
        ax.plot(dims, exact, "o", markersize=3, color=line.get_color())
        rows += [
            {"d": dim, "ε": epsilon, "paper, Theorem 21": bound, "ours, exact": rate}
            for dim, bound, rate in zip(dims, printed, exact, strict=True)
            if dim in (2, 10, 100)
        ]
    ax.plot([], [], "o", markersize=3, color="0.5", label="exact")
    ax.legend(frameon=False, fontsize="small")
    return rows, figure


def _wrong_mean(frame: pd.DataFrame) -> tuple[Rows, Figure]:
    figure, ax = _axes(xscale="log", yscale="log", xlabel="samples T", ylabel="final error (nats)")
    process, trials = Linear(**_PROCESS), frame.groupby("samples")
    for column, label in (("error", "whole error, measured"), ("excess", "excess, measured")):
        mean = trials[column].mean()
        ax.errorbar(mean.index, mean, trials[column].sem(), marker="o", markersize=3.5, label=label)

    def bound(samples: Any, published: bool) -> Any:
        question: dict[str, Any] = {"metric": "final", "theorem": "S26", "published": published}
        return bounds.error(process, samples, learner=BayesLinear(**_LEARNER), **question).upper

    first = 4 * process.dim  # where Theorem 26 starts to hold
    grid = np.geomspace(first, max(frame["samples"].max(), first), 100).round().astype(int)
    ax.plot(grid, bound(grid, True), "--", color="0.25", label="Theorem 26 on the excess")
    ax.plot(grid, bound(grid, False), ":", color="0.25", label="Theorem 26, corrected")
    ax.legend(loc="lower left", frameon=False, fontsize="small")
    rows: Rows = [
        {
            "T": samples,
            "paper, Theorem 26": float(bound(samples, True)),
            "corrected": float(bound(samples, False)),
            "ours, measured": float(rung["excess"].mean()),
            "standard error": float(trials["excess"].sem()[samples]),
            "whole error": float(rung["error"].mean()),
        }
        for samples, rung in trials
        if rung["samples"].min() >= first
    ]
    return rows, figure


STUDY = PaperStudy(
    {"small": [config(doubling(16, 8192), 32)], "paper": [config(doubling(1, 65536), 1024)]},
    findings,
)
