"""Adam, `PosteriorMean`, the optimum and its bound, on the same ReLU teachers and data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from infocurves import bounds
from infocurves.processes import ReluNetwork
from infocurves.studies import brackets
from infocurves.studies.base import PAPER_TRIALS, PaperStudy, Rows, Summary, doubling, span

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_NOISE = 0.1
_METRICS = ["plugin", "final"]
_LEARNERS = {"adam-network": ("Adam", "C1"), "posterior-mean": ("PosteriorMean", "C2")}


def config(sizes: list[int], samples: list[int], trials: int, effort: float) -> dict[str, Any]:
    return {
        "trials": trials,
        "samples": samples,
        "metric": _METRICS,
        "process": {"kind": "relu-network", "dim": sizes, "width": sizes, "noise_std": _NOISE},
        "learner": ["adam-network", {"kind": ["posterior-mean", "bayes"], "effort": effort}],
    }


def findings(frame: pd.DataFrame) -> Summary:
    """One table and one figure for each metric, so that no ratio mixes the two."""
    from matplotlib.figure import Figure

    shape = frame["process.dim"].nunique(), frame["process.width"].nunique()
    summary = Summary({}, {})
    for metric in _METRICS:
        figure = Figure(figsize=(1 + 2.8 * shape[1], 0.8 + 2.2 * shape[0]), layout="constrained")
        axes = figure.subplots(*shape, sharex=True, sharey=True, squeeze=False)
        cells = frame[frame["metric"] == metric].groupby(["process.dim", "process.width"])
        rows: Rows = []
        for ax, ((dim, width), trials) in zip(axes.flat, cells, strict=True):
            process = ReluNetwork(dim=int(str(dim)), width=int(str(width)), noise_std=_NOISE)
            rows += _compare(ax, process, metric, trials)
        figure.supxlabel("samples T", fontsize="medium")
        figure.supylabel(f"{metric} error (nats), ± one standard error", fontsize="medium")
        entries = axes[0, 0].get_legend_handles_labels()
        figure.legend(*entries, loc="outside upper center", ncols=4, frameon=False, fontsize=8)
        remark = "The papers' theorems " + ("bound" if metric == "final" else "do not bound")
        title = f"Mean {metric} error in nats ± standard error. The optimum is from lower to upper."
        summary.tables[f"{title} {remark} it."] = rows
        summary.figures[metric] = figure
    return summary


def _compare(ax: Axes, process: ReluNetwork, metric: str, trials: pd.DataFrame) -> Rows:
    """Draws one teacher's panel, and returns its rows."""
    bracket = brackets.ends(trials[trials["learner.kind"] == "bayes"])
    brackets.draw(ax, bracket)
    ax.set_title(f"d = {process.dim}, N = {process.width}", fontsize="medium")
    rows: Rows = [
        {"d": process.dim, "N": process.width, "T": size}
        | {end: f"{ends[end]:.3g} ± {ends[f'{end}_stderr']:.2g}" for end in ("lower", "upper")}
        for size, ends in bracket.iterrows()
    ]
    for kind, (name, colour) in _LEARNERS.items():
        errors = trials[trials["learner.kind"] == kind].groupby("samples")["error"]
        means, stderrs = errors.mean(), errors.sem()
        ax.errorbar(means.index, means, stderrs, color=colour, marker="o", ms=3.5, label=name)
        for row in rows:
            mean = means[row["T"]]
            row[name] = f"{mean:.3g} ± {stderrs[row['T']]:.2g}"
            row[f"{name} / optimum"] = _over(mean, bracket.loc[row["T"]])
    if metric == "final":
        limits = bounds.error(process, bracket.index.to_numpy(), metric=metric).upper
        ax.plot(bracket.index, limits, "--", color="0.25", label="upper bound")
        for row, limit in zip(rows, limits, strict=True):
            row["bound"] = brackets.rounded(limit)
            row["bound / optimum"] = _over(limit, bracket.loc[row["T"]])
    return rows


def _over(error: float, ends: Any) -> str:
    """The error over each end of the bracket. Noise can cross them, or leave one below 0."""
    ratios = [error / ends[end] if ends[end] > 0 else np.inf for end in ("lower", "upper")]
    return span(min(ratios), max(ratios))


STUDY = PaperStudy(
    {
        "small": [config([2, 4], [32, 256], 16, 0.25)],
        "paper": [config(doubling(2, 16), doubling(16, 4096), PAPER_TRIALS, 16)],
    },
    findings,
)
