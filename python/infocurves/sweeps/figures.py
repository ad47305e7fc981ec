"""The figures of a sweep. A panel holds one metric, and a figure with nothing to show is None."""

from __future__ import annotations

import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from infocurves._checks import Floats
from infocurves.plotting import literal
from infocurves.results.curve import standard_error
from infocurves.sweeps import families, frames
from infocurves.sweeps.families import Name, grouped, joined

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 24

# Okabe and Ito's colours, with a marker each so that lines also differ in greyscale.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
_MARKERS = "os^Dv<>P"
_T_EPSILON = r"$T_\varepsilon$"


class _Series(NamedTuple):
    name: Name
    x: Floats
    y: Floats
    low: Floats
    high: Floats


def curves_figure(frame: pd.DataFrame) -> Figure | None:
    """Mean error against T, with bands of one standard error, for a table from `load`."""
    found = list(frames.curves(frame)) if len(frame) else []
    series = []
    for name, (_, curve) in zip(families.names([cell for cell, _ in found]), found, strict=True):
        line = curve._lines()[0]
        series.append(_Series(name, line.x, line.y, np.asarray(line.low), np.asarray(line.high)))
    return _lines_figure(series, "samples $T$", "{metric} error (nats)")


def queries_figure(frame: pd.DataFrame) -> Figure | None:
    """Mean queries Q against T, with bands of one standard error, for learners that count them."""
    found = list(frames.curves(frame)) if len(frame) and "fit.queries" in frame else []
    series = []
    for name, (_, curve) in zip(families.names([cell for cell, _ in found]), found, strict=True):
        if (queries := curve.details.get("fit.queries")) is not None:
            mean, error = queries.mean(axis=0), standard_error(queries)
            series.append(
                _Series(name, curve.samples.astype(float), mean, mean - error, mean + error)
            )
    return _lines_figure(series, "samples $T$", "queries $Q$")


def epsilon_figure(table: pd.DataFrame) -> Figure | None:
    """T_ε against 1/ε with its interval, for a table from `complexities` with two ε or more."""
    rows = families.records(table)
    pairs = zip(families.names(rows), rows, strict=True)
    measured = [pair for pair in pairs if families.is_measured(pair[1])]
    series = []
    for cell in grouped(measured, lambda pair: (pair[0].metric, pair[0].learner, pair[0].process)):
        points = sorted((1 / r["epsilon"], r["samples"], *_interval(r)) for _, r in cell)
        series.append(_Series(cell[0][0], *np.array(points).T))
    if not any(len(each.x) > 1 for each in series):
        return None
    return _lines_figure(series, r"$1/\varepsilon$", _T_EPSILON + " ({metric} error)", bars=True)


def scaling_figure(table: pd.DataFrame) -> Figure | None:
    """ε·T_ε against dN, dM or d, with a power law and a smoothed trend, from `complexities`.

    A panel holds the cells that differ only in that size.
    """
    found = _first_panels(families.scalings(table))
    if not found:
        return None
    targets = sorted({row["epsilon"] for each in found for row in each.rows}, reverse=True)
    figure, axes = _grid(len(found))
    handles: dict[str, Any] = {}
    for ax, scaling in zip(axes, found, strict=True):
        name, law = scaling.name, scaling.law
        epsilon, low, high = np.array([[r["epsilon"], *_interval(r)] for r in scaling.rows]).T
        few = len(targets) <= len(_COLOURS)
        for target in sorted(set(epsilon), reverse=True):
            style = _style(targets.index(target) if few else 0)
            label = rf"$\varepsilon = {target:g}$" if few else None
            at = epsilon == target
            points = _Series(
                name, law.size[at], law.values[at], *target * np.array([low, high])[:, at]
            )
            ax.plot(points.x, points.y, linestyle="none", markersize=3.5, label=label, **style)
            _bars(ax, points, style["color"])
        along = np.geomspace(law.size.min(), law.size.max(), 60)
        fit = f"exponent {law.exponent:.2f}"
        if np.isfinite(law.interval).all():
            fit += f" ({law.interval[0]:.2f} to {law.interval[1]:.2f})"
        ax.plot(along, law(along), "k--", linewidth=1, label="power law")
        if len(set(law.size)) > 2:
            trend = families.smoothed(law.size, law.values, along)
            ax.plot(along, trend, color="0.55", linewidth=1.5, zorder=1, label="smoothed trend")
        y_label = rf"$\varepsilon \cdot T_\varepsilon$ ({name.metric} error)"
        _finish(ax, joined(name.learner, name.family), f"${name.symbol}$", y_label)
        ax.set_title(f"{ax.get_title()}\n{fit}", fontsize=9)
        if len(sizes := np.unique(law.size)) <= 6 and np.diff(np.log(sizes)).min() > 0.4:
            ax.set_xticks(sizes, [f"{size:g}" for size in sizes])
        handles |= {str(handle.get_label()): handle for handle in ax.get_legend_handles_labels()[0]}
    _shared_legend(figure, dict(sorted(handles.items())))
    return figure


def save_figure(figure: Figure, stem: Path) -> None:
    """Write `stem`.pdf, with embedded TrueType fonts, and `stem`.png at 300 dots per inch."""
    import matplotlib

    Path(stem).parent.mkdir(parents=True, exist_ok=True)
    # Many journals refuse Type 3 fonts, which are Matplotlib's default.
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
    figure.savefig(f"{stem}.png", dpi=300)


def _lines_figure(
    series: list[_Series], x_label: str, y_label: str, bars: bool = False
) -> Figure | None:
    series = [each for each in series if (each.y > 0).any()]
    metrics = grouped(series, lambda each: each.name.metric)
    panels = _first_panels([panel for metric in metrics for panel in _panels(metric)])
    if not panels:
        return None
    figure, axes = _grid(len(panels))
    labels = [[label for label, _ in lines] for _, lines in panels]
    every_label = list(dict.fromkeys(label for some in labels for label in some))
    shared = len(panels) > 1 and len(every_label) <= len(_COLOURS) and all(every_label)
    handles = {}
    for ax, (title, lines) in zip(axes, panels, strict=True):
        if len(lines) > len(_COLOURS):
            _draw_many(ax, [each for _, each in lines])
        else:
            for index, (label, each) in enumerate(lines):
                style = _style(every_label.index(label) if shared else index)
                handles[label] = _draw(ax, each, label, bars, style)
            if not shared and any(label for label, _ in lines):
                _legend(ax, beside=len(panels) == 1 and len(lines) > 3)
        _finish(ax, title, x_label, y_label.replace("{metric}", lines[0][1].name.metric))
    if shared and handles:
        _shared_legend(figure, handles)
    return figure


def _shared_legend(figure: Figure, handles: dict[str, Any]) -> None:
    widest = min(max(map(len, handles)), 36)
    columns = max(1, int(figure.get_figwidth() / (0.5 + 0.06 * widest)))
    rows = math.ceil(len(handles) / columns)
    figure.set_figheight(figure.get_figheight() + 0.2 * rows)
    figure.legend(
        handles=list(handles.values()),
        loc="outside lower center",
        ncols=math.ceil(len(handles) / rows),
        frameon=False,
        fontsize=8,
    )


def _panels(series: list[_Series]) -> list[tuple[str, list[tuple[str, _Series]]]]:
    """(title, labelled lines): one panel if it can be read, else one per process or per family."""

    def split(title: Callable[[Name], str], label: Callable[[Name], str]) -> list[Any]:
        return [
            (title(group[0].name), [(label(each.name), each) for each in group])
            for group in grouped(series, lambda each: title(each.name))
        ]

    def in_full(name: Name) -> str:
        return joined(name.learner, name.process)

    one_learner = len({each.name.learner for each in series}) == 1
    if len(series) <= (len(_COLOURS) if one_learner else 4):
        if one_learner and len(series) > 1:
            return split(lambda name: name.learner, lambda name: name.process)
        return split(lambda name: "", in_full)
    by_process = split(lambda name: name.process, lambda name: name.learner)
    readable = all(len(lines) <= len(_COLOURS) for _, lines in by_process)
    if not one_learner and readable and len(by_process) <= 12:
        return by_process
    by_family = split(lambda name: joined(name.learner, name.family), lambda name: name.member)
    if len(by_family) <= min(MOST_PANELS, len(series) / 2):
        return by_family
    return split(lambda name: name.kind, in_full)


def _first_panels(panels: list[families.Item]) -> list[families.Item]:
    if len(panels) > MOST_PANELS:
        warnings.warn(
            f"a figure shows only {MOST_PANELS} of its {len(panels)} panels", stacklevel=3
        )
    return panels[:MOST_PANELS]


def _grid(panels: int) -> tuple[Figure, list[Axes]]:
    from matplotlib.figure import Figure

    columns = 1 if panels == 1 else 2 if panels <= 4 else 3
    rows = math.ceil(panels / columns)
    width, height = {1: (4.8, 3.4), 2: (7.0, 2.9), 3: (9.0, 2.6)}[columns]
    figure = Figure(figsize=(width, height * rows), layout="constrained")
    return figure, [
        figure.add_subplot(rows, columns, index + 1, xscale="log", yscale="log")
        for index in range(panels)
    ]


def _style(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index], "marker": _MARKERS[index]}


def _interval(row: families.Columns) -> tuple[float, float]:
    """A lower end of 1 stands for no bound at all."""
    return row["low"] if row["low"] > 1 else 0.0, row["high"]


def _positive(values: Floats) -> Floats:
    return np.where(values > 0, values, np.nan)


def _draw(ax: Axes, series: _Series, label: str, bars: bool, style: dict[str, Any]) -> Any:
    x, y = series.x, _positive(series.y)
    (line,) = ax.plot(x, y, linewidth=1.2, markersize=3.5, label=_wrapped(label, 36), **style)
    if bars or len(x) == 1:
        _bars(ax, series, style["color"])
    else:
        # A band that reaches 0 would stretch a log axis without end.
        low, where = np.maximum(series.low, y / 10), np.isfinite(y + series.high).tolist()
        ax.fill_between(x, low, series.high, where=where, color=style["color"], alpha=0.18, lw=0)
    return line


def _bars(ax: Axes, series: _Series, colour: str) -> None:
    """An end that the data do not bound is dotted, and stops a factor of two from the estimate."""
    y = _positive(series.y)
    for end, bounded, stub in (
        (series.low, series.low > y / 10, y / 2),
        (series.high, np.isfinite(series.high), y * 2),
    ):
        styles = ["solid" if each else "dotted" for each in bounded]
        ends = np.where(bounded, end, stub)
        ax.vlines(series.x, y, ends, colors=colour, linestyles=styles, linewidth=0.8, alpha=0.6)  # type: ignore[arg-type]


def _draw_many(ax: Axes, series: Sequence[_Series]) -> None:
    """Too many lines to name: colour tells the size of the process, where that differs."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LogNorm

    sizes = np.array([each.name.size for each in series])
    colours: Any = [_COLOURS[0]] * len(series)
    if sizes.min() < sizes.max():
        scale = ScalarMappable(LogNorm(sizes.min(), sizes.max()), "viridis")
        colours = scale.to_rgba(sizes)
        bar = ax.figure.colorbar(scale, ax=ax)
        bar.set_label(f"${series[0].name.symbol}$", fontsize=9)
        bar.ax.tick_params(which="both", labelsize=8)
    for each, colour in zip(series, colours, strict=True):
        ax.plot(each.x, _positive(each.y), ".-", color=colour, linewidth=0.7, markersize=2)


def _legend(ax: Axes, beside: bool = False) -> None:
    if beside:
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=8)
        figure: Any = ax.figure
        figure.set_figwidth(7.0)
    else:
        ax.legend(fontsize=7, framealpha=0.7, edgecolor="none").set_in_layout(False)


def _finish(ax: Axes, title: str, x_label: str, y_label: str) -> None:
    from matplotlib import ticker

    ax.set_title(_wrapped(title, 34), fontsize=9)
    ax.set_xlabel(x_label, fontsize=9)
    ax.set_ylabel(y_label, fontsize=9)
    ax.tick_params(which="both", labelsize=8)
    ax.grid(True, alpha=0.25, linewidth=0.5)
    ax.spines[["top", "right"]].set_visible(False)
    ax.autoscale_view()
    for axis in (ax.xaxis, ax.yaxis):
        low, high = axis.get_view_interval()
        axis.set_minor_formatter(ticker.NullFormatter())
        if high / low < 100:  # powers of ten alone would leave one label, or none
            wide = high / low > 8
            axis.set_major_locator(
                ticker.LogLocator(subs=(1, 2, 5)) if wide else ticker.MaxNLocator(5)
            )
            axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))


def _wrapped(text: str, width: int) -> str:
    return literal(textwrap.fill(text, width, max_lines=4, placeholder=" …"))
