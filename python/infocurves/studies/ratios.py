"""Other students' errors over those of the paper's student, on the same teachers and data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from infocurves.results.crossing import resampled_means
from infocurves.studies.base import (
    NOISE_LEVELS,
    PAPER_TRIALS,
    Configs,
    Rows,
    Summary,
    doubling,
    span,
)

if TYPE_CHECKING:
    import pandas as pd


def configs(
    sizes: list[int], epsilon: float, learner: Mapping[str, Any], trials: int = PAPER_TRIALS
) -> Configs:
    """Gaussian teachers with d and N in `sizes`, and T doubling to the first rung past 2dN/ε.

    That is about where the paper's student reaches ε, which is 0.1 at least where a size is 128. A
    search would not do: the students must share their rungs, and a poor one may never reach ε.
    """
    found = []
    for dim in sizes:
        for width in sizes:
            target = max(epsilon, 0.1) if max(dim, width) >= 128 else epsilon
            process = {"kind": "relu-network", "dim": dim, "width": width}
            found.append(
                {
                    "trials": trials,
                    "samples": doubling(2, round(4 * dim * width / target) - 1),
                    "process": process | {"noise_std": NOISE_LEVELS},
                    "learner": {"kind": "adam-network", **learner},
                }
            )
    return found


def findings(
    frame: pd.DataFrame,
    *,
    setting: str,
    baseline: Any,
    paper: Mapping[float, Mapping[Any, tuple[float, float]]],
) -> Summary:
    """`paper[σ][value of the setting]` is the paper's geometric mean and median of the ratio."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    rows: Rows = []
    axes = figure.subplots(1, len(paper), sharey=True)
    for ax, (noise, published) in zip(axes, paper.items(), strict=True):
        errors = frame[frame["process.noise_std"] == noise].pivot(
            index="trial", columns=[f"learner.{setting}", "process", "samples"], values="error"
        )
        base = errors[baseline]
        for value, (paper_mean, paper_median) in published.items():
            other = errors[value][base.columns]
            ratios = (other.mean() / base.mean()).to_numpy()
            # One key draws the same trials for both, which keeps the pairs.
            above, below = (resampled_means(each.to_numpy(), key=0) for each in (other, base))
            draws = np.exp(np.log(above / below).mean(axis=1))
            rows.append(
                {
                    "σ": noise,
                    setting: value,
                    "paper": paper_mean,
                    "ours": round(float(np.exp(np.log(ratios).mean())), 2),
                    "95% interval": span(*np.quantile(draws, [0.025, 0.975])),
                    "paper's median": paper_median,
                    "our median": round(float(np.median(ratios)), 2),
                    "points": len(ratios),
                }
            )
            label = f"{setting} = {value}"
            (dots,) = ax.loglog(1 / base.mean(), ratios, "o", markersize=3.5, label=label)
            ax.axhline(paper_mean, color=dots.get_color(), linestyle="--", linewidth=1)
        ax.axhline(1, color="0.25", linewidth=1)
        ax.set(title=f"σ = {noise}", xlabel=f"1 / error with {setting} = {baseline} (1/nats)")
        ax.grid(True, alpha=0.25)
    axes[0].set_ylabel(f"error / error with {setting} = {baseline}")
    axes[0].plot([], [], "--", color="0.5", linewidth=1, label="the paper's geometric mean")
    axes[0].legend(frameon=False, fontsize="small")
    title = f"Mean error over that with {setting} = {baseline}: geometric mean over d, N and T"
    return Summary({title: rows}, {"ratios": figure})
