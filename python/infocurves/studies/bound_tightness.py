"""The optimum's `average` error beside the default upper bound, for every built-in process."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from infocurves import bounds, processes
from infocurves.studies import brackets
from infocurves.studies.base import PaperStudy, Rows, Summary, doubling

if TYPE_CHECKING:
    import pandas as pd

_TRANSFORMER = processes.Transformer(vocabulary=3, dim=2, context=2, layers=1)

PROCESSES = [
    processes.Scalar(noise_std=0.1),
    processes.Linear(dim=8, noise_std=0.1),
    processes.Logistic(dim=8),
    processes.ReluNetwork(dim=4, width=4, noise_std=0.1),
    processes.DirichletNetwork(dim=4, concentration=2, noise_std=0.1),
    processes.DirichletProcessNetwork(dim=4, concentration=2, noise_std=0.1),
    processes.BinaryAR(dim=4, order=4),
    _TRANSFORMER,
    processes.LinearRepresentation(classes=8, rank=2, tasks=4),
    processes.TransformerMixture(component=_TRANSFORMER, components=4, concentration=2, tasks=4),
]

_PANELS_ACROSS = 4


def config(samples: list[int], trials: int, effort: float) -> dict[str, Any]:
    return {
        "trials": trials,
        "samples": samples,
        "metric": "average",
        "process": PROCESSES,
        "learner": {"kind": "bayes", "effort": effort},
    }


def findings(frame: pd.DataFrame) -> Summary:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 6.6), layout="constrained")
    down = math.ceil(len(PROCESSES) / _PANELS_ACROSS)
    rows: Rows = []
    for index, process in enumerate(PROCESSES, 1):
        bracket = brackets.ends(frame[frame["process"] == repr(process)])
        limits = bounds.error(process, bracket.index.to_numpy(), metric="average").upper
        ax = figure.add_subplot(down, _PANELS_ACROSS, index)
        brackets.draw(ax, bracket)
        ax.plot(bracket.index, limits, "--", color="0.25", label="default upper bound")
        ax.set_title(process.kind, fontsize="medium")
        rows += [
            {"process": process.kind, "T": size} | _comparison(ends, limit)
            for (size, ends), limit in zip(bracket.iterrows(), limits, strict=True)
        ]
    figure.supxlabel("samples T", fontsize="medium")
    figure.supylabel("average error (nats), ± one standard error", fontsize="medium")
    figure.legend(*ax.get_legend_handles_labels(), loc=(0.62, 0.18), frameon=False)
    flagged = [row for row in rows if row["flag"]]
    return Summary(
        {
            "The optimum's average error in nats, and the papers' bound, as corrected": rows,
            "LOWER CURVE ABOVE THE BOUND. Many standard errors mean that one is wrong.": flagged,
        },
        {"average": figure},
    )


def _comparison(ends: Any, limit: float) -> dict[str, Any]:
    lower, upper, stderr = ends["lower"], ends["upper"], ends["lower_stderr"]
    middle = (lower + upper) / 2
    excess = (lower - limit) / stderr if stderr > 0 else math.inf
    return {
        "lower": brackets.rounded(lower),
        "upper": brackets.rounded(upper),
        "s.e. of lower": float(f"{stderr:.2g}"),
        # Noise can cross the ends of a tight bracket, and a negative width shows that.
        "relative width": f"{(upper - lower) / middle:.1%}" if middle > 0 else "none",
        "bound": brackets.rounded(limit),
        "bound / middle": brackets.rounded(limit / middle) if middle > 0 else "none",
        "flag": f"above by {excess:.1f} s.e." if lower > limit else "",
    }


STUDY = PaperStudy(
    {"small": [config([16, 64, 256], 16, 0.25)], "paper": [config(doubling(1, 4096), 256, 8)]},
    findings,
)
