"""A report's table of learner against learner, and against the optimum."""

from __future__ import annotations

import contextlib
import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from infocurves.reporting import families
from infocurves.reporting.families import Columns, Name
from infocurves.results import BayesCurve, Curve
from infocurves.results.comparison import Comparison, compare
from infocurves.sweeps.curves import curve_parts

if TYPE_CHECKING:
    import pandas as pd

_MOST_PAIRS = 100


class _Entrant(NamedTuple):
    """`curve` has the cell's sizes with the most trials."""

    name: Name
    curve: Curve


def rows(frame: pd.DataFrame, table: pd.DataFrame) -> list[Columns]:
    """A row for each pair of learners on one process, at each size and each target of `table`."""
    found = list(curve_parts(frame)) if len(frame) else []
    entrants = [
        _Entrant(name, max(parts, key=lambda part: part.trials))
        for name, (_, parts) in zip(families.names([c for c, _ in found]), found, strict=True)
    ]
    # The optimum goes last, so that it is the denominator.
    entrants.sort(key=lambda each: isinstance(each.curve, BayesCurve))
    groups = families.grouped(
        entrants, lambda each: (each.name.process, each.name.metric, each.curve.seed)
    )
    pairs = [pair for group in groups for pair in itertools.combinations(group, 2)]
    if len(pairs) > _MOST_PAIRS:
        shown = f"only {_MOST_PAIRS} of {len(pairs)} pairs of learners are compared"
        warnings.warn(f"{shown}: the rest are left out", stacklevel=3)
    targets = sorted(set(table["epsilon"]), reverse=True) if len(table) else []
    return [row for a, b in pairs[:_MOST_PAIRS] for row in _pair_rows(a, b, targets)]


def _pair_rows(a: _Entrant, b: _Entrant, targets: Sequence[float]) -> Iterator[Columns]:
    try:
        found = compare(a.curve, b.curve)
    except ValueError as refusal:
        pair = f"{a.name.learner} against {b.name.learner} on {a.curve.process}"
        warnings.warn(f"{pair} is left out: {refusal}", stacklevel=4)
        return
    about = {
        "process": a.name.process or a.name.kind,
        "a": a.name.learner,
        "b": b.name.learner,
        "metric": a.name.metric,
        "trials": f"{found.a.trials} paired" if found.paired else "unpaired",
    }
    for row in _measures(found, targets):
        yield about | dict(row)


def _measures(found: Comparison, targets: Sequence[float]) -> Iterator[Mapping[str, str]]:
    for size, ratio, low, high, p_value in zip(*found._statistics().values(), strict=True):
        chance = "< 0.001" if p_value < 0.001 else f"{p_value:.2g}"
        yield _cells(f"error at T = {size:,}", ratio, low, high) | {"p": chance}
    for target in targets:
        with contextlib.suppress(ValueError):  # the table of T_ε says who misses it
            each = found.efficiency(target)
            yield _cells(f"samples for ε = {target:g}", each.ratio, *each.interval) | {"p": ""}


def _cells(quantity: str, ratio: float, low: float, high: float) -> dict[str, str]:
    interval = f"{low:.3g} to {high:.3g}".replace("inf", "∞")
    return {"quantity": quantity, "ratio": f"{ratio:.3g}", "interval": interval}
