"""The error on a Dirichlet teacher as its width N grows: Figure 21."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from infocurves.studies.base import (
    NOISE_LEVELS,
    PAPER_TRIALS,
    PaperStudy,
    Rows,
    Summary,
    doubling,
)

if TYPE_CHECKING:
    import pandas as pd


def config(
    dims: list[int], concentrations: list[int], widths: list[int], samples: int
) -> dict[str, Any]:
    return {
        "trials": PAPER_TRIALS,
        "samples": samples,
        "process": {
            "kind": "dirichlet-network",
            "dim": dims,
            "concentration": concentrations,
            "width": widths,
            "noise_std": NOISE_LEVELS,
        },
        "learner": "adam-network",
    }


def findings(frame: pd.DataFrame) -> Summary:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    rows: Rows = []
    axes = figure.subplots(1, len(NOISE_LEVELS), sharey=True)
    for ax, noise in zip(axes, NOISE_LEVELS, strict=True):
        cells = frame[frame["process.noise_std"] == noise].groupby(
            ["process.dim", "process.concentration", "samples"]
        )
        for (dim, concentration, samples), trials in cells:
            errors = trials.groupby("process.width")["error"]
            mean, stderr = errors.mean(), errors.sem()
            label = f"d = {dim}, M = {concentration:g}, T = {samples}"
            ax.errorbar(mean.index, mean, stderr, marker="o", markersize=3.5, label=label)
            # Each width has teachers of its own, so the two means are independent.
            ratio = mean.iloc[-1] / mean.iloc[-2]
            spread = ratio * math.hypot(*(stderr / mean).iloc[-2:])
            rows.append(
                {"σ": noise, "d": dim, "M": concentration, "T": samples}
                | {f"N = {width}": float(f"{error:.3g}") for width, error in mean.items()}
                | {"last ratio": f"{ratio:.2f} ± {spread:.2f}", "paper": "tends to 1"}
            )
        ax.set(xscale="log", yscale="log", title=f"σ = {noise}", xlabel="teacher width N")
        ax.grid(True, alpha=0.25)
    axes[0].set_ylabel("error (nats), ± one standard error")
    figure.legend(
        *axes[0].get_legend_handles_labels(),
        loc="outside right upper",
        frameon=False,
        fontsize="small",
    )
    title = "Mean error in nats, and the ratio of the last two ± its standard error"
    return Summary({title: rows}, {"errors": figure})


# The paper's text does not give this grid. T = 16dM keeps the errors of all cells comparable.
_PAPER_SIZES = [2, 8, 32]

STUDY = PaperStudy(
    {
        "small": [config([4], [2, 8], [2, 8, 32, 128, 512], 128)],
        "paper": [
            config([dim], [concentration], doubling(1, 1024), 16 * dim * concentration)
            for dim in _PAPER_SIZES
            for concentration in _PAPER_SIZES
        ],
    },
    findings,
)
