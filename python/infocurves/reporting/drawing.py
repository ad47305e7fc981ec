"""Laying series out in log-log panels that stay readable at any number of lines."""

from __future__ import annotations

import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from infocurves._support.checks import Floats
from infocurves.reporting import families
from infocurves.reporting.families import Name, grouped, joined
from infocurves.reporting.plot import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 24

# Okabe and Ito's colours, with a marker each so that lines also differ in greyscale.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
_MARKERS = "os^Dv<>P"


class Series(NamedTuple):
    name: Name
    x: Floats
    y: Floats
    low: Floats
    high: Floats


def lines_figure(
    series: list[Series], x_label: str, y_label: str, bars: bool = False
) -> Figure | None:
    series = [each for each in series if (each.y > 0).any()]
    metrics = grouped(series, lambda each: each.name.metric)
    panels = first_panels([panel for metric in metrics for panel in _panels(metric)])
    if not panels:
        return None
    figure, axes = panel_grid(len(panels))
    labels = [[label for label, _ in lines] for _, lines in panels]
    every_label = list(dict.fromkeys(label for some in labels for label in some))
    shared = len(panels) > 1 and len(every_label) <= len(COLOURS) and all(every_label)
    handles = {}
    for ax, (title, lines) in zip(axes, panels, strict=True):
        if len(lines) > len(COLOURS):
            _draw_many(ax, [each for _, each in lines])
        else:
            for index, (label, each) in enumerate(lines):
                style = line_style(every_label.index(label) if shared else index)
                handles[label] = _draw(ax, each, label, bars, style)
            if not shared and any(label for label, _ in lines):
                _legend(ax, beside=len(panels) == 1 and len(lines) > 3)
        finish_axes(ax, title, x_label, y_label.replace("{metric}", lines[0][1].name.metric))
    if shared and handles:
        shared_legend(figure, handles)
    return figure


def shared_legend(figure: Figure, handles: dict[str, Any]) -> None:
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


def _panels(series: list[Series]) -> list[tuple[str, list[tuple[str, Series]]]]:
    """(title, labelled lines): one panel if it can be read, else one per process or per family."""

    def split(title: Callable[[Name], str], label: Callable[[Name], str]) -> list[Any]:
        return [
            (title(group[0].name), [(label(each.name), each) for each in group])
            for group in grouped(series, lambda each: title(each.name))
        ]

    def in_full(name: Name) -> str:
        return joined(name.learner, name.process)

    one_learner = len({each.name.learner for each in series}) == 1
    if len(series) <= (len(COLOURS) if one_learner else 4):
        if one_learner and len(series) > 1:
            return split(lambda name: name.learner, lambda name: name.process)
        return split(lambda name: "", in_full)
    by_process = split(lambda name: name.process, lambda name: name.learner)
    readable = all(len(lines) <= len(COLOURS) for _, lines in by_process)
    if not one_learner and readable and len(by_process) <= 12:
        return by_process
    by_family = split(lambda name: joined(name.learner, name.family), lambda name: name.member)
    if len(by_family) <= min(MOST_PANELS, len(series) / 2):
        return by_family
    return split(lambda name: name.kind, in_full)


def first_panels(panels: list[families.Item]) -> list[families.Item]:
    if len(panels) > MOST_PANELS:
        warnings.warn(
            f"a figure shows only {MOST_PANELS} of its {len(panels)} panels", stacklevel=3
        )
    return panels[:MOST_PANELS]


def panel_grid(panels: int) -> tuple[Figure, list[Axes]]:
    from matplotlib.figure import Figure

    columns = 1 if panels == 1 else 2 if panels <= 4 else 3
    rows = math.ceil(panels / columns)
    width, height = {1: (4.8, 3.4), 2: (7.0, 2.9), 3: (9.0, 2.6)}[columns]
    figure = Figure(figsize=(width, height * rows), layout="constrained")
    return figure, [
        figure.add_subplot(rows, columns, index + 1, xscale="log", yscale="log")
        for index in range(panels)
    ]


def line_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index], "marker": _MARKERS[index]}


def _positive(values: Floats) -> Floats:
    return np.where(values > 0, values, np.nan)


def _draw(ax: Axes, series: Series, label: str, bars: bool, style: dict[str, Any]) -> Any:
    x, y = series.x, _positive(series.y)
    (line,) = ax.plot(x, y, linewidth=1.2, markersize=3.5, label=_wrapped(label, 36), **style)
    if bars or len(x) == 1:
        error_bars(ax, series, style["color"])
    else:
        # A band that reaches 0 would stretch a log axis without end.
        low, where = np.maximum(series.low, y / 10), np.isfinite(y + series.high).tolist()
        ax.fill_between(x, low, series.high, where=where, color=style["color"], alpha=0.18, lw=0)
    return line


def error_bars(ax: Axes, series: Series, colour: str) -> None:
    """An end that the data do not bound is dotted, and stops a factor of two from the estimate."""
    y = _positive(series.y)
    for end, bounded, stub in (
        (series.low, series.low > y / 10, y / 2),
        (series.high, np.isfinite(series.high), y * 2),
    ):
        styles = ["solid" if each else "dotted" for each in bounded]
        ends = np.where(bounded, end, stub)
        ax.vlines(series.x, y, ends, colors=colour, linestyles=styles, linewidth=0.8, alpha=0.6)  # type: ignore[arg-type]


def _draw_many(ax: Axes, series: Sequence[Series]) -> None:
    """Too many lines to name: colour tells the size of the process, where that differs."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LogNorm

    sizes = np.array([each.name.size for each in series])
    colours: Any = [COLOURS[0]] * len(series)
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


def finish_axes(ax: Axes, title: str, x_label: str, y_label: str) -> None:
    from matplotlib import ticker

    ax.set_title(_wrapped(title, 34), fontsize=9)
    ax.set_xlabel(x_label, fontsize=9)
    ax.set_ylabel(y_label, fontsize=9)
    ax.tick_params(which="both", labelsize=8)
    ax.grid(True, alpha=0.25, linewidth=0.5)
    ax.spines[["top", "right"]].set_visible(False)
    # Rounding can leave one size a range so tiny that Matplotlib neither widens it nor can draw it.
    sizes = np.unique([x for line in ax.lines for x in np.ravel(line.get_xdata())])
    if len(sizes) == 1:
        ax.set_xlim(sizes[0] / 2, sizes[0] * 2)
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
