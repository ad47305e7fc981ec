"""Log-log plots of results."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from infocurves._support import checks
from infocurves.reporting import legends, style
from infocurves.results import Line, Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LABEL_WIDTH = 44  # characters that fit a paper's column
_RATE = "rate (nats)"
_SQUARES = "mean squared error − σ²"


@dataclass
class _Drawn:
    """What earlier calls have put on some axes."""

    metrics: set[str] = field(default_factory=set)
    quantities: set[str] = field(default_factory=set)
    bounds: int = 0


def plot(
    *results: Result,
    ax: Axes | None = None,
    labels: Sequence[str | None] | None = None,
    styles: Sequence[Mapping[str, Any] | None] | None = None,
    size: tuple[float, float] | None = None,
    unit: str | None = None,
) -> Axes:
    """Draw results on log-log axes, and return the axes.

    A curve's band is one standard error. That of a comparison or an extrapolation is its interval.
    Lines with different metrics raise a warning, and their own names then say which.

    Args:
        results: Curves, bounds, comparisons, extrapolations or any other results.
        ax: The axes to draw on, which keep their colour cycle. None makes a figure.
        labels: One for each result, used as given, so `$…$` is mathematics. None keeps a result's
            own name, and "" leaves it out of the legend.
        styles: For each result, None or Matplotlib's styling of a line, such as `{"color": "k"}`.
        size: A new figure's width and height in inches, such as (3.3, 2.5) for a paper's column.
        unit: "mse" shows a regression's `plugin` error as its mean squared error above the noise.

    Examples:
        >>> import infocurves as ic
        >>> best = ic.bayes_curve(ic.processes.Linear(dim=8, noise_std=0.1), [4, 16, 64], rng=0)
        >>> ax = ic.plot(best, labels=["$d = 8$"], styles=[{"color": "k"}], size=(3.3, 2.5))
        >>> ax.get_ylabel()
        'plugin error (nats)'
    """
    if not results or not all(isinstance(result, Result) for result in results):
        raise TypeError(f"results must be one or more results, got {checks.show(results)}")
    names = _for_each("labels", labels, len(results))
    looks = list(map(_look, _for_each("styles", styles, len(results))))
    groups = [result._lines() for result in results]
    if unit is not None and checks.choice("unit", unit, ("nats", "mse")) == "mse":
        groups = [list(map(_in_squares, group)) for group in groups]
    if any(line.y_label == _RATE for group in groups for line in group):
        groups = [list(map(_with_rate_upward, group)) for group in groups]
    lines = [line for group in groups for line in group]
    if len({(line.x_label, line.y_label) for line in lines}) > 1:
        found = sorted({f"{line.y_label} against {line.x_label}" for line in lines})
        raise ValueError(f"results must share their axes, got {' and '.join(found)}")
    is_sized, ax = ax is not None or size is not None, _axes(ax, size)
    drawn: _Drawn = vars(ax).setdefault("_drawn_by_infocurves", _Drawn())
    drawn.metrics |= {line.metric for line in lines if line.metric}
    if is_mixed := len(drawn.metrics) > 1:
        metrics = ", ".join(sorted(drawn.metrics))
        warnings.warn(
            f"the lines have different metrics ({metrics}), so they do not compare", stacklevel=2
        )
    drawn.quantities |= {line.y_label for line in lines}
    if len(drawn.quantities) > 1:
        shown = " and ".join(sorted(drawn.quantities))
        warnings.warn(f"these axes now hold {shown}, which do not compare", stacklevel=2)
    ax.set(xscale="log", yscale="log")
    for group, name, look in zip(groups, names, looks, strict=True):
        _draw(ax, group, _labels(group, name, is_mixed), look, drawn)
    for line in lines[:1]:
        metric = f"{min(drawn.metrics)} " if len(drawn.metrics) == 1 and line.metric else ""
        ax.set(xlabel=line.x_label, ylabel=style.literal(metric + line.y_label))
    style.finish_axes(ax)
    legends.place(ax, inside=is_sized)
    return ax


def _for_each(name: str, values: Any, count: int) -> list[Any]:
    if values is None:
        return [None] * count
    if isinstance(values, str | bytes | Mapping) or checks.length(values) != count:
        raise ValueError(f"{name} must be a list of {count}, with one for each result")
    return checks.listed(name, values)


def _look(given: Any) -> dict[str, Any]:
    """Under Matplotlib's full names, so that `lw` replaces our `linewidth`."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    try:
        look = normalize_kwargs(dict({} if given is None else given), Line2D)
        Line2D([], [], **look)
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"styles must hold Matplotlib's styling of a line: {error}") from None
    return look


def _axes(ax: Axes | None, size: Any) -> Axes:
    from matplotlib.axes import Axes

    if not isinstance(ax, Axes | None):
        raise TypeError(f"ax must be one Matplotlib Axes or None, got {checks.show(ax)}")
    if size is not None and (ax is not None or checks.length(size) != 2):
        raise ValueError("size must be a width and a height in inches, and needs ax=None")
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    inches = None if size is None else tuple(checks.within("size", size, 1, 100))
    return style.dress(plt.subplots(figsize=inches, layout="constrained")[1])


def _with_rate_upward(line: Line) -> Line:
    """A proxy's distortion against its rate, turned to lie beside a rate-distortion function."""
    if line.x_label != _RATE:
        return line
    axes: dict[str, Any] = {"x_label": "ε (nats)", "y_label": _RATE}
    return dataclasses.replace(line, x=line.y, y=line.x, low=None, high=None, **axes)


def _in_squares(line: Line) -> Line:
    if line.metric != "plugin" or line.noise_std is None:
        raise ValueError(
            f'unit="mse" needs a regression\'s "plugin" error, which {line.label} does not have'
        )
    scale = 2 * line.noise_std**2
    names = ("y",) if line.style == "mark" else ("y", "low", "high")  # a mark's interval is of T
    scaled = {name: scale * getattr(line, name) for name in names}
    label = line.label + " nats" * (line.style == "mark")
    return dataclasses.replace(line, **scaled, label=label, metric=None, y_label=_SQUARES)


def _labels(lines: list[Line], given: Any, is_mixed: bool) -> list[str]:
    """A given name goes to a result's first line, and stands for both sides of a bound."""
    own = [
        f"{line.label} ({line.metric})" if is_mixed and line.metric and line.label else line.label
        for line in lines
    ]
    own = [style.literal(style.wrapped(label, _LABEL_WIDTH)) for label in own]
    if given is None or not lines:
        return own
    name = _as_given(str(given))
    if not name or not any(map(style.is_data, lines)):
        return [name] + [""] * (len(lines) - 1)
    if sum(map(style.is_data, lines)) > 1:  # a sweep, whose lines need their own names too
        return [f"{name}: {label}" for label in own]
    return [name, *own[1:]]


def _as_given(label: str) -> str:
    """Matplotlib would hide one that starts with "_", and fail on dollars around plain text."""
    from matplotlib import rcParams
    from matplotlib.mathtext import MathTextParser

    try:
        if not rcParams["text.usetex"]:
            MathTextParser("path").parse(label.replace("\n", " ") if "$" in label else "a")
    except ValueError:
        return style.literal(label)
    return "\N{ZERO WIDTH SPACE}" * label.startswith("_") + label


def _draw(
    ax: Axes, lines: list[Line], labels: list[str], look: dict[str, Any], drawn: _Drawn
) -> None:
    """One result. Its styling goes to its data, or if it has none to its bounds."""
    data_lines, colour = sum(map(style.is_data, lines)), None
    for line, label in zip(lines, labels, strict=True):
        own: dict[str, Any] = {}
        if style.is_data(line):
            own = look
        elif line.style == "fitted":
            own = look | {"color": colour, "linestyle": "--", "marker": "none", "label": ""}
        elif line.style in ("upper", "lower"):
            own = style.bound_look(line, drawn.bounds) | ({} if data_lines else look)
            own |= {"color": colour} if data_lines > 1 else {}  # each bounds the line before it
        own = dict(own)
        colour = style.draw(ax, line, own.pop("label", label), **own).get_color()
    drawn.bounds += any(line.style in ("upper", "lower") for line in lines)
