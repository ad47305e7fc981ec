"""Tables of stored rows as curves and sample complexities."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import json
import math
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from infocurves._support import checks
from infocurves.evaluation.scoring import kinds
from infocurves.results import BayesCurve, Curve, Line, SampleComplexity
from infocurves.results.cautions import HEAVY_ADVICE, HeavyTrialsWarning, PrecisionWarning
from infocurves.search.precision import checked_rtol
from infocurves.search.search import ladder, read_off, search_range
from infocurves.search.uneven import read_uneven

if TYPE_CHECKING:
    import pandas as pd

Columns: TypeAlias = dict[str, Any]

NEEDED = ("samples", "trial", "error")
_DETAILS = ("seconds", "lower", "upper", "bayes", "excess", "task_lower", "task_upper")
_IDENTITY = ("label", "metric", "seed", "revision", "outdated")


@dataclass(frozen=True)
class _StoredCell:
    """One cell's rows, and the settings of the studies that asked for them."""

    columns: Columns
    rows: pd.DataFrame
    studies: list[Columns]

    @property
    def has_rtol(self) -> bool:
        """Such a search gives each size as many trials as it needs."""
        return any(study.get("rtol") for study in self.studies)

    @functools.cached_property
    def counts(self) -> dict[int, int]:
        """The trials before the first missing one, at each size that has trial 0."""
        ordered = self.rows.sort_values("trial")
        is_unbroken = ordered["trial"] == ordered.groupby("samples").cumcount()
        sizes, counts = np.unique(ordered["samples"][is_unbroken], return_counts=True)
        return dict(zip(sizes.tolist(), counts.tolist(), strict=True))

    def part(self, sizes: Sequence[int], trials: int) -> Curve:
        """Of sizes whose `counts` are at least `trials`."""
        rows = self.rows[self.rows["samples"].isin(sizes)]
        return cast(Curve, dataclasses.replace(self, rows=rows).curve(trials, math.inf))

    def parts(self) -> list[Curve]:
        """A curve for each number of trials that some sizes have."""
        sizes = defaultdict(list)
        for size, trials in self.counts.items():
            sizes[trials].append(size)
        return [self.part(some, trials) for trials, some in sizes.items()]

    def results(
        self, targets: list[float], confidence: float, rtol: float | None
    ) -> Iterator[SampleComplexity]:
        if (rtol or self.has_rtol) and self.counts:
            for target in targets:
                yield self._uneven_result(target, confidence, rtol)
            return
        for trials, group in itertools.groupby(targets, self.trials):
            if curve := self.curve(trials, min(alike := list(group))):
                yield from (read_off(curve, each, confidence, self.rungs(each)) for each in alike)

    def _uneven_result(
        self, target: float, confidence: float, rtol: float | None
    ) -> SampleComplexity:
        """As the studies that asked for this target would read it."""
        asked = [study for study in self.studies if target in study["epsilon"]]
        aim, last = rtol or min(filter(None, (s.get("rtol") for s in asked)), default=None), None
        if asked:
            study, method = asked[-1], self.rows["method"].iloc[0] if "method" in self.rows else ""
            first, last = search_range(
                kinds().get(method, kinds()["own"]), study["min_samples"], study["max_samples"]
            )
            if aim is None and method != "exact":
                whole = [s for s in ladder(first, last) if self.counts.get(s, 0) >= study["trials"]]
                if whole:
                    curve = self.part(whole, study["trials"])
                    return curve.sample_complexity(target, confidence=confidence)
        return read_uneven(self.counts, self.part, target, confidence, aim, last)

    def trials(self, epsilon: float) -> float:
        """All of them, unless studies with unlike numbers of trials left the sizes uneven.

        Then it is the most that reach the target, or else the fewest that waste few rows.
        """
        asked = sorted({study["trials"] or math.inf for study in self.studies}, reverse=True)
        if len(asked) < 2 or self.rows["samples"].value_counts().nunique() == 1:
            return math.inf
        usable = {}
        for trials in asked:
            errors = self.rows[self.rows["trial"] < trials].groupby("samples")["error"]
            if not errors.ngroups:
                break
            whole = errors.mean()[errors.size() == errors.size().max()]
            has_crossing = whole.iloc[0] > epsilon or whole.index[0] == self.rows["samples"].min()
            if has_crossing and whole.min() <= epsilon:
                return float(trials)
            usable[trials] = len(whole) * errors.size().max()
        return float(min(n for n, rows in usable.items() if 2 * rows >= max(usable.values())))

    def curve(self, trials: float, epsilon: float) -> Curve | None:
        """A size that lacks trials is left out, as a mean over those that finished is biased.

        That warns, unless the curve merely ends early, having reached `epsilon`.
        """
        columns, rows = self.columns, self.rows[self.rows["trial"] < trials]
        label, process = str(columns.get("label", "learner")), columns.get("process")
        details = [name for name in map(str, rows) if name.startswith("fit.") or name in _DETAILS]
        present = [name for name in details if rows[name].notna().all()]
        table = rows.pivot(index="trial", columns="samples", values=["error", *present]).astype(
            float
        )
        sizes, errors = table["error"].columns.to_numpy(np.int64), table["error"].to_numpy()
        complete = np.asarray(~np.isnan(errors).any(axis=0))
        reached = errors.mean(axis=0) <= epsilon
        if not complete.all() and not (reached.any() and complete[: complete.sum()].all()):
            warnings.warn(
                f"{label} on {process} lacks trials at samples={sizes[~complete].tolist()}, so "
                "those sizes are left out: run them with as many trials, or load every shard. "
                "If they are from a search with rtol, give complexities that rtol",
                stacklevel=4,
            )
        if gaps := int(table.index.max()) + 1 - len(table):
            warnings.warn(
                f"{label} on {process} lacks at least {gaps} of its trials at every size. If they "
                "failed, the mean of the rest is biased",
                stacklevel=4,
            )
        if not complete.any():
            return None
        kind: Any = Curve
        if columns.get("learner.kind") == "bayes" or "lower" in present:
            kind = BayesCurve
        curve: Curve = kind(
            samples=sizes[complete],
            errors=errors[:, complete],
            metric=str(columns.get("metric", "plugin")),
            seed=int(columns.get("seed", 0)),
            label=label,
            process=process,
            details={name: table[name].to_numpy()[:, complete] for name in present},
            trial_numbers=table.index.to_numpy(np.int64),
        )
        return curve

    def rungs(self, epsilon: float) -> Iterator[int]:
        """The doublings of an exact search, which also visits sizes between them."""
        searches = [study for study in self.studies if study["epsilon"]]
        if searches and "method" in self.rows and (self.rows["method"] == "exact").all():
            last = max(reversed(searches), key=lambda study: epsilon in study["epsilon"])
            yield from ladder(
                *search_range(kinds()["exact"], last["min_samples"], last["max_samples"])
            )


def _cells(frame: pd.DataFrame) -> Iterator[_StoredCell]:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame) or not set(NEEDED) <= set(frame):
        raise TypeError(f"frame must be a table from load, with the columns {', '.join(NEEDED)}")
    checks.array("the frame's error", frame["error"])
    for name, least in (("samples", 1), ("trial", 0)):
        for value in frame[name].unique():
            checks.integer(f"the frame's {name}", value, least)
    studies = defaultdict(list)
    for study in json.loads(frame.attrs.get("studies", "[]")):
        counts = study.get("cell_trials") or itertools.repeat(study.get("trials"))
        for key, trials in zip(study.get("cells", ()), counts, strict=False):
            studies[key].append(study | {"trials": trials})
    by = [n for n in map(str, frame) if n.startswith(("process", "learner.")) or n in _IDENTITY]
    if "cell" in frame and frame.duplicated([*by, "samples", "trial"]).any():
        by.append("cell")  # a table cannot tell 1 from 1.0, and a user's learner may
    for values, rows in frame.groupby(by, dropna=False, sort=False) if by else [((), frame)]:
        columns = {
            name: value for name, value in zip(by, values, strict=True) if not pd.isna(value)
        }
        if rows.duplicated(["samples", "trial"]).any():
            raise ValueError(
                f"frame has a trial of {columns.get('label', 'learner')} on "
                f"{columns.get('process')} twice: keep every column from load"
            )
        yield _StoredCell(columns, rows, studies[rows["cell"].iloc[0]] if "cell" in rows else [])


def curves(frame: pd.DataFrame, epsilon: float = math.inf) -> Iterator[tuple[Columns, Curve]]:
    """Each cell's columns and its curve, which need go no further than `epsilon`."""
    for cell in _cells(frame):
        if curve := cell.curve(cell.trials(epsilon if epsilon < math.inf else 0), epsilon):
            yield cell.columns, curve


def curve_parts(frame: pd.DataFrame) -> Iterator[tuple[Columns, list[Curve]]]:
    """As `curves`, but a search with rtol has a curve for each number of trials."""
    for cell in _cells(frame):
        found = cell.parts() if cell.has_rtol else [cell.curve(cell.trials(0), math.inf)]
        if parts := list(filter(None, found)):
            yield cell.columns, parts


def line_through(parts: Sequence[Curve]) -> Line:
    """One line with its band, through every size of these curves."""
    drawn = [part._lines()[0] for part in parts]
    names = "x", "y", "low", "high"
    joined: Columns = {n: np.concatenate([getattr(line, n) for line in drawn]) for n in names}
    return dataclasses.replace(drawn[0], **joined)


def lines(frame: pd.DataFrame) -> list[Line]:
    """A line for each cell, named by the process settings that differ between cells."""
    varied = [
        name
        for name in map(str, frame)
        if (name.startswith("process.") or name == "revision")
        and frame[name].nunique(dropna=False) > 1
    ]
    found = []
    for columns, parts in curve_parts(frame):
        settings = [
            f"{name.removeprefix('process.')}={columns[name]}" for name in varied if name in columns
        ]
        label = ", ".join([parts[0].label, *settings])
        found.append(dataclasses.replace(line_through(parts), label=label))
    return found


def complexities(
    frame: pd.DataFrame, epsilon: Any, *, confidence: float = 0.95, rtol: float | None = None
) -> pd.DataFrame:
    """T_ε for each cell of a sweep, as a table.

    A row has the cell's columns, the fields of `SampleComplexity` with the interval as `low` and
    `high`, the number of `trials`, and the object itself as `result`. After a search with `rtol`,
    each T_ε is read from the most trials around its crossing, and `precise` says if it met that.

    Args:
        frame: A table from `load`.
        epsilon: One target or several, in nats.
        confidence: The interval's level.
        rtol: That of the search. Give it only if the table has lost its `attrs`, as in a CSV file.

    Examples:
        >>> import infocurves as ic
        >>> process = {"kind": "linear", "dim": [2, 8], "noise_std": 0.1}
        >>> study = {"process": process, "learner": "bayes-linear", "epsilon": 0.1}
        >>> table = ic.complexities(ic.sweep(study, "search.db").to_frame(), epsilon=0.1)
        >>> table.sort_values("samples")["process.dim"].tolist()
        [2, 8]
    """
    import pandas as pd

    given = checks.listed("epsilon", checks.array("epsilon", epsilon).ravel())
    if not (targets := [checks.positive("epsilon", value) for value in given]):
        raise ValueError("epsilon must hold at least one value")
    confidence, rtol = checks.confidence(confidence), checked_rtol(rtol)
    rows: list[Columns] = [
        cell.columns | result._row() | {"trials": result.trials, "result": result}
        for cell in _cells(frame)
        for result in cell.results(targets, confidence, rtol)
    ]
    results = [row["result"] for row in rows]
    warn_of_shortfalls(results)
    heavy = [each for each in results if each._rests_on_few and not each.shortfall]
    warn_of_heavy([f"{r.curve.label} on {r.curve.process} at ε = {r.epsilon:g}" for r in heavy])
    return pd.DataFrame(rows)


def warn_of_shortfalls(results: Sequence[SampleComplexity]) -> None:
    if short := [result._shortfall_in_full for result in results if result.shortfall]:
        message = f"{len(short)} of {len(results)} T_ε fall short of rtol. The first: {short[0]}"
        warnings.warn(message, PrecisionWarning, stacklevel=3)


def warn_of_heavy(places: Sequence[str]) -> None:
    if places:
        message = f"{len(places)} means rest on a few heavy trials, first that of {places[0]}"
        warnings.warn(f"{message}: {HEAVY_ADVICE}", HeavyTrialsWarning, stacklevel=3)
