"""The figures of a sweep. A panel holds one metric, and a figure with nothing to show is None."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from infocurves.reporting import drawing, families
from infocurves.reporting.drawing import Series
from infocurves.reporting.families import grouped, joined
from infocurves.results.crossing import standard_error
from infocurves.sweeps import tables

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_T_EPSILON = r"$T_\varepsilon$"


def curves_figure(frame: pd.DataFrame) -> Figure | None:
    """Mean error against T, with bands of one standard error, for a table from `load`."""
    found = list(tables.curves(frame)) if len(frame) else []
    series = []
    for name, (_, curve) in zip(families.names([cell for cell, _ in found]), found, strict=True):
        line = curve._lines()[0]
        series.append(Series(name, line.x, line.y, np.asarray(line.low), np.asarray(line.high)))
    return drawing.lines_figure(series, "samples $T$", "{metric} error (nats)")


def queries_figure(frame: pd.DataFrame) -> Figure | None:
    """Mean queries Q against T, with bands of one standard error, for learners that count them."""
    found = list(tables.curves(frame)) if len(frame) and "fit.queries" in frame else []
    series = []
    for name, (_, curve) in zip(families.names([cell for cell, _ in found]), found, strict=True):
        if (queries := curve.details.get("fit.queries")) is not None:
            mean, error = queries.mean(axis=0), standard_error(queries)
            series.append(
                Series(name, curve.samples.astype(float), mean, mean - error, mean + error)
            )
    return drawing.lines_figure(series, "samples $T$", "queries $Q$")


def epsilon_figure(table: pd.DataFrame) -> Figure | None:
    """T_ε against 1/ε with its interval, for a table from `complexities` with two ε or more."""
    rows = families.records(table)
    pairs = zip(families.names(rows), rows, strict=True)
    measured = [pair for pair in pairs if families.is_measured(pair[1])]
    series = []
    for cell in grouped(measured, lambda pair: (pair[0].metric, pair[0].learner, pair[0].process)):
        points = sorted((1 / r["epsilon"], r["samples"], *_interval(r)) for _, r in cell)
        series.append(Series(cell[0][0], *np.array(points).T))
    if not any(len(each.x) > 1 for each in series):
        return None
    return drawing.lines_figure(
        series, r"$1/\varepsilon$", _T_EPSILON + " ({metric} error)", bars=True
    )


def scaling_figure(table: pd.DataFrame) -> Figure | None:
    """ε·T_ε against dN, dM or d, with a power law and a smoothed trend, from `complexities`.

    A panel holds the cells that differ only in that size.
    """
    found = drawing.first_panels(families.scalings(table))
    if not found:
        return None
    targets = sorted({row["epsilon"] for each in found for row in each.rows}, reverse=True)
    figure, axes = drawing.panel_grid(len(found))
    handles: dict[str, Any] = {}
    for ax, scaling in zip(axes, found, strict=True):
        name, law = scaling.name, scaling.law
        epsilon, low, high = np.array([[r["epsilon"], *_interval(r)] for r in scaling.rows]).T
        few = len(targets) <= len(drawing.COLOURS)
        for target in sorted(set(epsilon), reverse=True):
            style = drawing.line_style(targets.index(target) if few else 0)
            label = rf"$\varepsilon = {target:g}$" if few else None
            at = epsilon == target
            points = Series(
                name, law.size[at], law.values[at], *target * np.array([low, high])[:, at]
            )
            ax.plot(points.x, points.y, linestyle="none", markersize=3.5, label=label, **style)
            drawing.error_bars(ax, points, style["color"])
        along = np.geomspace(law.size.min(), law.size.max(), 60)
        fit = f"exponent {law.exponent:.2f}"
        if np.isfinite(law.interval).all():
            fit += f" ({law.interval[0]:.2f} to {law.interval[1]:.2f})"
        ax.plot(along, law(along), "k--", linewidth=1, label="power law")
        if len(set(law.size)) > 2:
            trend = families.smoothed(law.size, law.values, along)
            ax.plot(along, trend, color="0.55", linewidth=1.5, zorder=1, label="smoothed trend")
        y_label = rf"$\varepsilon \cdot T_\varepsilon$ ({name.metric} error)"
        drawing.finish_axes(ax, joined(name.learner, name.family), f"${name.symbol}$", y_label)
        ax.set_title(f"{ax.get_title()}\n{fit}", fontsize=9)
        if len(sizes := np.unique(law.size)) <= 6 and np.diff(np.log(sizes)).min() > 0.4:
            ax.set_xticks(sizes, [f"{size:g}" for size in sizes])
        handles |= {str(handle.get_label()): handle for handle in ax.get_legend_handles_labels()[0]}
    drawing.shared_legend(figure, dict(sorted(handles.items())))
    return figure


def save_figure(figure: Figure, stem: Path) -> None:
    """Write `stem`.pdf, with embedded TrueType fonts, and `stem`.png at 300 dots per inch."""
    import matplotlib

    Path(stem).parent.mkdir(parents=True, exist_ok=True)
    # Many journals refuse Type 3 fonts, which are Matplotlib's default.
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
    figure.savefig(f"{stem}.png", dpi=300)


def _interval(row: families.Columns) -> tuple[float, float]:
    """A lower end of 1 stands for no bound at all."""
    return row["low"] if row["low"] > 1 else 0.0, row["high"]
