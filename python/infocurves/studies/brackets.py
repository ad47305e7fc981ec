"""The optimum's bracket, read from stored trials."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def ends(trials: pd.DataFrame) -> pd.DataFrame:
    """By sample size: `lower` and `upper` in nats, `lower_stderr` and `upper_stderr`.

    `trials` are those of one cell of the learner "bayes". An exact error is both ends.
    """
    import pandas as pd

    columns: dict[str, pd.Series[float]] = {}
    for end in ("lower", "upper"):
        values = trials[end].fillna(trials["error"]) if end in trials else trials["error"]
        by_size = values.groupby(trials["samples"])
        columns |= {end: by_size.mean(), f"{end}_stderr": by_size.sem()}
    return pd.DataFrame(columns)


def draw(ax: Axes, bracket: pd.DataFrame) -> None:
    """A band between the ends, on log-log axes, with one standard error on each end."""
    sizes = bracket.index
    label = "optimum, bracketed"
    ax.fill_between(sizes, bracket["lower"], bracket["upper"], color="C0", alpha=0.3, label=label)
    for end in ("lower", "upper"):
        ax.errorbar(sizes, bracket[end], bracket[f"{end}_stderr"], color="C0", linewidth=1)
    ax.set(xscale="log", yscale="log")
    ax.set_xticks(sizes, [str(size) for size in sizes])
    ax.set_xticks([], minor=True)
    ax.grid(True, alpha=0.25)


def rounded(value: float) -> float:
    return float(f"{value:.3g}")
