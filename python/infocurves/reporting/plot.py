"""Log-log plots of results."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from infocurves._support import checks
from infocurves.reporting import style
from infocurves.results import Line, Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(*results: Result, ax: Axes | None = None, labels: Sequence[str] | None = None) -> Axes:
    """Draw results on log-log axes, with bands of one standard error, and return the axes.

    The legend names each line's metric, and lines with different metrics raise a warning.
    `labels`, one for each result, replace their own names. A given `ax` keeps its colour cycle.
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

        ax = style.dress(plt.subplots(layout="constrained")[1])
    ax.set(xscale="log", yscale="log")
    for line, label in named:
        style.draw(ax, line, f"{label} ({line.metric})" if line.metric else label)
        ax.set(xlabel=line.x_label, ylabel=line.y_label)
    style.finish_axes(ax)
    style.legend(ax)
    return ax


def _renamed(line: Line, name: str) -> str:
    return f"{name}, {line.style}" if line.style in ("upper", "lower") else str(name)
