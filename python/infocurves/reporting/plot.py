"""Log-log plots of results."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from infocurves._support import checks
from infocurves.results import Line, Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLES: dict[str, dict[str, Any]] = {
    "measured": {"marker": "o", "markersize": 3.5},
    "points": {"marker": "o", "markersize": 3.5, "linestyle": "none"},
    "upper": {"linestyle": "--", "color": "0.25"},
    "lower": {"linestyle": ":", "color": "0.25"},
}


def plot(*results: Result, ax: Axes | None = None, labels: Sequence[str] | None = None) -> Axes:
    """Draw results on log-log axes, with bands of one standard error, and return the axes.

    The legend names each line's metric, and lines with different metrics raise a warning.
    `labels`, one for each result, replace their own names.
    """
    if not results or not all(isinstance(result, Result) for result in results):
        raise TypeError(f"results must be one or more results, got {checks.show(results)}")
    from matplotlib.axes import Axes

    if not isinstance(ax, Axes | None):
        raise TypeError(f"ax must be one Matplotlib Axes or None, got {checks.show(ax)}")
    if labels is not None:
        if isinstance(labels, str | bytes | Mapping) or checks.length(labels) != len(results):
            raise ValueError(f"labels must be a list of {len(results)} names, one for each result")
        labels = checks.listed("labels", labels)
    named = [
        (line, line.label if labels is None or line.style == "mark" else _renamed(line, labels[i]))
        for i, result in enumerate(results)
        for line in result._lines()
    ]
    if len({(line.x_label, line.y_label) for line, _ in named}) > 1:
        raise ValueError("results must share their axes: plot curves and rates apart")
    if len(metrics := sorted({line.metric for line, _ in named if line.metric})) > 1:
        warnings.warn(
            f"the lines have different metrics ({', '.join(metrics)}), so they do not compare",
            stacklevel=2,
        )
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    ax.set(xscale="log", yscale="log")
    for line, label in named:
        _draw(ax, line, f"{label} ({line.metric})" if line.metric else label)
        ax.set(xlabel=line.x_label, ylabel=line.y_label)
    _label_a_short_range(ax)
    ax.grid(True, alpha=0.25)
    if named:
        ax.legend(frameon=False, fontsize="small")
    return ax


def literal(text: str) -> str:
    """Text that Matplotlib shows as it is: no mathematics, and no hiding from the legend."""
    return ("\N{ZERO WIDTH SPACE}" if text.startswith("_") else "") + text.replace("$", r"\$")


def _renamed(line: Line, name: str) -> str:
    return f"{name}, {line.style}" if line.style in ("upper", "lower") else str(name)


def _draw(ax: Axes, line: Line, label: str) -> None:
    if line.style == "mark":
        assert line.low is not None
        assert line.high is not None
        ends = np.concatenate([line.low, line.high])
        ends = np.where(np.isfinite(ends) & (ends > 1), ends, line.x)
        ax.plot(ends, line.y.repeat(2), "k|-", linewidth=1)
        ax.plot(line.x, line.y, "kD", markersize=4, label=literal(label))
        return
    order = np.argsort(line.x)
    x, y = line.x[order], line.y[order]
    shown = np.isfinite(y) & (y > 0)
    lone = {"marker": "_", "markersize": 12} if shown.sum() == 1 else {}  # a line needs two points
    style: dict[str, Any] = lone | _STYLES[line.style]
    (drawn,) = ax.plot(x, np.where(shown, y, np.nan), label=literal(label), **style)
    if line.low is not None and line.high is not None:
        # A band that reaches 0 would stretch a log axis without end.
        low, high = np.maximum(line.low[order], y / 10), line.high[order]
        where = (shown & np.isfinite(high)).tolist()
        ax.fill_between(x, low, high, where=where, color=drawn.get_color(), alpha=0.2, linewidth=0)


def _label_a_short_range(ax: Axes) -> None:
    """Within two decades Matplotlib labels minor ticks, as 3×10¹ and 4×10¹, and they collide."""
    from matplotlib import ticker

    low, high = ax.get_xlim()
    ax.xaxis.set_minor_formatter(ticker.NullFormatter())
    if high < 100 * low:
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
