"""The constants in T_ε ≈ c·size/ε and Q ≈ q·T, which the two priors' studies share."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from infocurves.reporting import families, figures, style
from infocurves.results import Line
from infocurves.studies.base import NOISE_LEVELS, PAPER_TRIALS, Rows, Summary, curves_by, span
from infocurves.sweeps import tables

if TYPE_CHECKING:
    import pandas as pd

# The largest cells cross ε = 0.01 near 2^20, where a search would otherwise stop.
_MOST_SAMPLES = 2**23


def search(process: Mapping[str, Any], epsilon: list[float]) -> dict[str, Any]:
    """The config that finds T_ε for the paper's student, at both noise levels."""
    return {
        "trials": PAPER_TRIALS,
        "epsilon": epsilon,
        "max_samples": _MOST_SAMPLES,
        "process": {**process, "noise_std": NOISE_LEVELS},
        "learner": "adam-network",
    }


def findings(
    frame: pd.DataFrame,
    *,
    factor: str,
    symbol: str,
    paper_constant: Mapping[float, float],
    paper_queries: Mapping[float, float],
) -> Summary:
    """The size, called `symbol`, is d times the process's `factor`. The paper's are by σ."""
    import pandas as pd

    table = pd.concat(
        [
            tables.complexities(rows, targets)
            for targets, rows in frame.groupby("targets", sort=False)
        ],
        ignore_index=True,
    )
    table["size"] = table["process.dim"] * table[f"process.{factor}"]
    curves = curves_by(frame, "process.noise_std", "process")
    scalings = {each.rows[0]["process.noise_std"]: each for each in families.scalings(table)}
    panels = []
    constants: Rows = []
    queries: Rows = []
    for noise, paper in paper_constant.items():
        points = table[table["process.noise_std"] == noise]
        measured = _measured(points)
        constants.append(
            {"σ": noise, "paper": paper, "ours, rung": _constant(measured, "rung")}
            | {"ours, interpolated": _constant(measured, "samples")}
            | {"points": f"{len(measured)} of {len(points)}"}
            | {"exponent": "none", "95% interval": "none"}
        )
        if noise in scalings:
            law, panel = scalings[noise].law, figures.scaling_panel(scalings[noise])
            constants[-1] |= {
                "exponent": round(law.exponent, 2),
                "95% interval": span(*law.interval),
            }
            label, ends = f"paper, σ = {noise}: {paper}·{symbol}", np.unique(law.size)
            panel.lines.append(Line(label, ends, paper * ends, style="lower"))
            panels.append(panel)
        cells = [curve for key, curve in curves.items() if key[0] == noise]
        sizes = np.concatenate([curve.samples for curve in cells])
        per_sample = np.hstack([curve.details["fit.queries"] for curve in cells]).mean(0) / sizes
        at_largest = _geometric_mean(per_sample[sizes == sizes.max()])
        queries.append(
            {"σ": noise, "paper": paper_queries[noise], "ours": round(_geometric_mean(per_sample))}
            | {"largest T": int(sizes.max()), "ours at that T": round(at_largest)}
        )
    by_size = [
        {symbol: f"{size:g}"}
        | {
            f"σ = {noise} {name}": _constant(_measured(points), column)
            for noise, points in rows.groupby("process.noise_std")
            for name, column in (("rung", "rung"), ("interpolated", "samples"))
        }
        for size, rows in table.groupby("size")
    ]
    remarks = [
        {"process": row["process"], "ε": row["epsilon"], "note": row["result"].note}
        for _, row in table.iterrows()
        if row["result"].note
    ]
    return Summary(
        {
            f"ε·T_ε/({symbol}), geometric mean. The paper's T_ε is the rung.": constants,
            f"The same, by {symbol}": by_size,
            "Q/T, geometric mean over cells and T": queries,
            "Remarks. A T_ε that is not reached, or is only an upper limit, is left out.": remarks,
        },
        {
            "scaling": style.figure(panels) if panels else None,
            "epsilon": figures.epsilon_figure(table),
            "queries": figures.queries_figure(frame),
            "curves": figures.curves_figure(frame),
        },
    )


def _measured(points: pd.DataFrame) -> pd.DataFrame:
    return points[points["reached"] & ~points["starts_below"]]


def _constant(points: pd.DataFrame, column: str) -> float | str:
    """A least-squares line of unit slope on log-log axes passes through the geometric mean."""
    if points.empty:
        return "none"
    return round(_geometric_mean(points["epsilon"] * points[column] / points["size"]), 2)


def _geometric_mean(values: Any) -> float:
    return math.exp(np.log(values).mean())
