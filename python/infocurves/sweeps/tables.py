"""Stores as pandas tables."""

from __future__ import annotations

import dataclasses
import json
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from infocurves.evaluation.scoring import kinds
from infocurves.processes import KINDS
from infocurves.statistics.means import rests_on_few
from infocurves.sweeps.curves import (
    NEEDED,
    Columns,
    complexities,
    curve_parts,
    curves,
    lines,
    warn_of_heavy,
)
from infocurves.sweeps.store import Failure, Row, StorePath, reading

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["complexities", "curves", "failures", "lines", "load", "load_cells", "studies"]

_MARKS = ("lower", "fit.one_class", "fit.unseen_class", "fit.spread")


def load(*stores: StorePath) -> pd.DataFrame:
    """The finished trials of one or more stores: a row for each trial and sample size.

    `error` is in nats. A trial that several stores hold appears once. Failed trials have no row,
    and raise a warning. So do a wide bracket, and rows that must not be averaged together.

    Args:
        stores: The paths of the files that `sweep` wrote.

    Examples:
        >>> import infocurves as ic
        >>> process = {"kind": "linear", "dim": [2, 8], "noise_std": 0.1}
        >>> study = {"process": process, "learner": "bayes-linear", "samples": [16, 64]}
        >>> table = ic.load(ic.sweep(study, "load.db").store)
        >>> table.groupby("process.dim").size().to_dict()
        {2: 64, 8: 64}
    """
    if not stores:
        raise TypeError("stores must name at least one store")
    frame = load_cells(stores, None)
    if failed := failures(*stores):
        warnings.warn(
            f"{len(failed)} trials failed and have no row. The first: {failed[0]}", stacklevel=2
        )
    warn_about(frame)
    return frame


def changed_source(columns: Columns) -> str:
    return (
        f"the source of {columns['label']} on {columns['process']} changed between runs, so old "
        "and new trials mix: if it now gives other results, use a new store or a new name"
    )


def warn_about(frame: pd.DataFrame) -> None:
    """Warn of mixed sources and revisions, of heavy trials, wide brackets and fallbacks."""
    warn_of_heavy(_heavy_means(frame))
    for _, rows in frame.groupby("cell") if "source" in frame else ():
        if rows["source"].nunique() > 1:
            warnings.warn(changed_source(dict(rows.iloc[0])), stacklevel=3)
    if "process.factory" in frame:
        named = frame["process.factory"].notna().groupby(frame["process"]).nunique()
        for process in named.index[named > 1]:
            warnings.warn(
                f"{process} has rows with and without a `process.factory`, which may be the same "
                "trials twice. Curves keep them apart: before you average, keep one kind",
                stacklevel=3,
            )
    if "outdated" in frame and frame["outdated"].any():
        revisions = frame.groupby("method")["revision"].nunique()
        for method in revisions.index[revisions > 1]:
            warnings.warn(
                f"the rows of the method {method!r} come from several of its revisions. Curves "
                "keep them apart: before you average, drop the rows marked `outdated`",
                stacklevel=3,
            )
    if not (marks := [name for name in _MARKS if name in frame]):
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a shard lacks trials, and is loaded for that
        marked = list(curve_parts(frame[frame[marks].notna().any(axis=1)]))
    for _, parts in marked:  # a search with rtol rests on the sizes with most trials
        max(parts, key=lambda part: part.trials)._warn_of_cautions()


def _heavy_means(frame: pd.DataFrame) -> list[str]:
    """In studies of fixed sizes. Most of a search's sizes decide nothing."""
    studies = json.loads(frame.attrs.get("studies", "[]"))
    fixed = [key for study in studies if study.get("samples") for key in study["cells"]]
    if not fixed or frame.empty:
        return []
    rows = frame.loc[frame["cell"].isin(fixed), ["cell", "label", "process", "samples", "error"]]
    rows = rows.assign(error=rows["error"].abs(), square=rows["error"] ** 2, trials=1)
    sums = rows.groupby(["cell", "label", "process", "samples"], sort=False).sum()
    heavy = sums.index[rests_on_few(sums["trials"], sums["error"], sums["square"])]
    return [f"{label} on {process} at samples={size}" for _, label, process, size in heavy]


def load_cells(stores: Sequence[StorePath], keys: Collection[str] | None) -> pd.DataFrame:
    """The rows of the cells with these keys, or of all cells."""
    import pandas as pd

    wanted = None if keys is None else set(keys)
    numbers: dict[str, int] = {}
    cells: list[dict[str, Any]] = []
    parts = []
    for store in stores:
        with reading(store) as database:
            renumbered = {}
            for cell, key, columns in database.execute("SELECT id, key, columns FROM cells"):
                if wanted is None or key in wanted:
                    renumbered[cell] = numbers.setdefault(key, len(cells))
                    if renumbered[cell] == len(cells):
                        cells.append(_marked(json.loads(columns)) | {"cell": key})
            rows = database.execute(f"SELECT cell, {', '.join(Row._fields)} FROM trials").fetchall()
            part = pd.DataFrame.from_records(rows, columns=["cell", *Row._fields])
            part = part[part["cell"].isin(list(renumbered))]
            parsed = json.loads(f"[{','.join(part['details'].tolist())}]")
        parts.append(part.assign(cell=part["cell"].map(renumbered), details=parsed))
    trials = pd.concat([part for part in parts if len(part)] or parts[:1])
    if len(stores) > 1:
        index = ["cell", "samples", "trial"]
        # Only the same instruction set promises the same bits.
        distinct = trials.drop_duplicates([*index, "instruction_set", "error"])
        if (clashes := distinct[distinct.duplicated([*index, "instruction_set"])]).size:
            example = cells[clashes["cell"].iloc[0]]
            warnings.warn(
                f"the stores disagree on {len(clashes)} trials, as for {example['label']} on "
                f"{example['process']}, and the earlier store's are kept: did the code change?",
                stacklevel=3,
            )
        trials = trials.drop_duplicates(index).sort_values(index)
    trials = trials.reset_index(drop=True)
    details = pd.DataFrame(trials.pop("details").tolist())
    about = (
        pd.DataFrame(_with_defaults(cells))
        .iloc[trials.pop("cell").to_numpy(int)]
        .reset_index(drop=True)
    )
    settings = [
        n for prefix in ("process.", "learner.") for n in about if str(n).startswith(prefix)
    ]
    first = [about[settings], trials[list(NEEDED)], details]
    frame = pd.concat(
        [*first, about.drop(columns=settings), trials.drop(columns=list(NEEDED))], axis=1
    )
    # As text, because pandas deep-copies these in every operation.
    frame.attrs["studies"] = json.dumps(studies(*stores))
    return frame


def _marked(columns: Columns) -> Columns:
    """With its method, revision and activation, which the first release did not store."""
    method = columns.get("learner.kind")
    if method == "bayes":
        has_formula = columns["process.kind"] in ("scalar", "linear")
        method = "exact" if has_formula and columns["learner.method"] != "annealed" else "annealed"
    if method == "adam-network":
        columns.setdefault("learner.activation", "relu")
    columns.setdefault("method", method if method in kinds() else "own")
    revision = columns.setdefault("revision", 1)
    return columns | {"outdated": revision < getattr(kinds().get(columns["method"]), "revision", 1)}


def _with_defaults(cells: list[Columns]) -> list[Columns]:
    """An argument left out is "default" where another cell gives it as None, which is a gap too."""
    for owner, prefix in (("learner.kind", "learner."), ("process.factory", "process.")):
        nones = defaultdict[Any, set[str]](set)
        for cell in cells:
            nones[cell.get(owner)] |= {
                n for n, v in cell.items() if v is None and n.startswith(prefix)
            }
        for cell in cells:
            if ":" in cell.get(owner, ""):
                cell.update(dict.fromkeys(sorted(nones[cell[owner]] - cell.keys()), "default"))
    # A store leaves out a later field at its default. It shows where another cell has that field.
    shown = {name for cell in cells for name in cell}
    for cell in cells:
        for name, default in _later_defaults(cell.get("process.kind", "")).items():
            if name in shown:
                cell.setdefault(name, default)
    return cells


def _later_defaults(kind: str) -> Columns:
    fields = dataclasses.fields(KINDS[kind]) if kind in KINDS else ()
    return {f"process.{each.name}": each.default for each in fields if each.metadata.get("later")}


def _query(stores: Sequence[StorePath], query: str) -> Iterator[Any]:
    for store in stores:
        with reading(store, every_page=False) as database:
            yield from database.execute(query).fetchall()


def studies(*stores: StorePath) -> list[Columns]:
    """The settings of each study that ran into these stores, oldest first."""
    found = _query(stores, "SELECT settings FROM studies ORDER BY rowid")
    return [json.loads(text) for (text,) in dict.fromkeys(found)]


def describe_failure(columns: dict[str, Any], failure: Failure) -> str:
    return (
        f"{columns['label']} on {columns['process']}, trial {failure.trial} at "
        f"samples={failure.samples}: {failure.message}"
    )


def failures(*stores: StorePath) -> list[str]:
    """A description of each trial that failed and that none of the stores has finished."""
    query = "SELECT key, columns, samples, trial, message FROM failures JOIN cells ON cell = id"
    found = {
        (key, *fields[:2]): describe_failure(json.loads(columns), Failure(*fields))
        for key, columns, *fields in _query(stores, query)
    }
    query = "SELECT key, samples, trial FROM trials JOIN cells ON cell = id"
    for finished in _query(stores, query) if found and len(stores) > 1 else ():
        found.pop(finished, None)
    return list(found.values())
