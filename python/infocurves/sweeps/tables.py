"""Stores as pandas tables, and tables as curves."""

from __future__ import annotations

import dataclasses
import json
import math
import warnings
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from infocurves._support import checks
from infocurves.results import BayesCurve, Curve, Line
from infocurves.sweeps.store import Failure, Row, StorePath, reading

if TYPE_CHECKING:
    import pandas as pd

_NEEDED = ("samples", "trial", "error")
_PER_TRIAL = (*Row._fields, "lower", "upper", "bayes", "excess", "task_lower", "task_upper")


def load(*stores: StorePath) -> pd.DataFrame:
    """The finished trials of one or more stores: a row for each trial and sample size.

    `error` is in nats. A trial that several stores hold appears once. Failed trials have no row,
    and raise a warning, as does a wide bracket.
    """
    if not stores:
        raise TypeError("stores must name at least one store")
    frame = load_cells(stores, None)
    if failed := failures(*stores):
        warnings.warn(
            f"{len(failed)} trials failed and have no row. The first: {failed[0]}", stacklevel=2
        )
    warn_if_wide(frame)
    return frame


def warn_if_wide(frame: pd.DataFrame) -> None:
    """For each annealed cell whose `error` is the middle of a wide bracket."""
    if "lower" not in frame:
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a shard lacks trials, and is loaded for that
        annealed = list(curves(frame[frame["lower"].notna()]))
    for _, curve in annealed:
        curve._warn_if_wide()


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
            for cell, key, columns in database.execute(
                "SELECT id, key, columns FROM cells"
            ).fetchall():
                if wanted is None or key in wanted:
                    if key not in numbers:
                        numbers[key] = len(cells)
                        cells.append(json.loads(columns))
                    renumbered[cell] = numbers[key]
            rows = database.execute(f"SELECT cell, {', '.join(Row._fields)} FROM trials").fetchall()
        part = pd.DataFrame.from_records(rows, columns=["cell", *Row._fields])
        part = part[part["cell"].isin(list(renumbered))]
        parts.append(part.assign(cell=part["cell"].map(renumbered)))
    trials = pd.concat([part for part in parts if len(part)] or parts[:1])
    if len(stores) > 1:
        index = ["cell", "samples", "trial"]
        trials = trials.drop_duplicates(index).sort_values(index)
    trials = trials.reset_index(drop=True)
    details = pd.DataFrame(json.loads(f"[{','.join(trials.pop('details').tolist())}]"))
    about = pd.DataFrame(cells).iloc[trials.pop("cell").to_numpy(int)].reset_index(drop=True)
    settings = [
        name
        for prefix in ("process.", "learner.")
        for name in about
        if str(name).startswith(prefix)
    ]
    parts = [
        about[settings],
        trials[list(_NEEDED)],
        details,
        about.drop(columns=settings),
        trials.drop(columns=list(_NEEDED)),
    ]
    return pd.concat(parts, axis=1)


def studies(*stores: StorePath) -> list[dict[str, Any]]:
    """The settings of each study that ran into these stores, oldest first."""
    texts: list[str] = []
    for store in stores:
        with reading(store) as database:
            texts += [
                text for (text,) in database.execute("SELECT settings FROM studies ORDER BY rowid")
            ]
    return [json.loads(text) for text in dict.fromkeys(texts)]


def describe_failure(columns: dict[str, Any], failure: Failure) -> str:
    return (
        f"{columns['label']} on {columns['process']}, trial {failure.trial} at "
        f"samples={failure.samples}: {failure.message}"
    )


def failures(*stores: StorePath) -> list[str]:
    """A description of each trial that failed and that none of the stores has finished."""
    found = {}
    for store in stores:
        with reading(store) as database:
            query = (
                "SELECT key, columns, samples, trial, message FROM failures JOIN cells ON cell = id"
            )
            for key, columns, *fields in database.execute(query):
                found[key, *fields[:2]] = describe_failure(json.loads(columns), Failure(*fields))
    for store in stores if found and len(stores) > 1 else ():
        with reading(store) as database:
            query = (
                "SELECT 1 FROM trials JOIN cells ON cell = id "
                "WHERE (key, samples, trial) = (?, ?, ?)"
            )
            found = {
                at: text for at, text in found.items() if not database.execute(query, at).fetchone()
            }
    return list(found.values())


def curves(
    frame: pd.DataFrame, epsilon: float = math.inf
) -> Iterator[tuple[dict[str, Any], Curve]]:
    """Each cell's columns and its curve.

    A sample size that lacks some of the cell's trials is left out, because a mean over the trials
    that happened to finish would be biased. That warns, unless the curve merely ends early, having
    reached `epsilon`.
    """
    import pandas as pd

    if not isinstance(frame, pd.DataFrame) or not set(_NEEDED) <= set(frame):
        raise TypeError(f"frame must be a table from load, with the columns {', '.join(_NEEDED)}")
    checks.array("the frame's error", frame["error"])
    for name, least in (("samples", 1), ("trial", 0)):
        for value in frame[name].unique():
            checks.integer(f"the frame's {name}", value, least)
    names = [str(name) for name in frame]
    by = [
        name
        for name in names
        if name.startswith(("process", "learner.")) or name in ("label", "metric", "seed")
    ]
    details = [name for name in names if name.startswith("fit.") or name in _PER_TRIAL]
    details = [name for name in details if name not in (*_NEEDED, "version", "instruction_set")]
    for values, rows in frame.groupby(by, dropna=False, sort=False) if by else [((), frame)]:
        columns: dict[str, Any] = {
            name: value for name, value in zip(by, values, strict=True) if not pd.isna(value)
        }
        label, process = str(columns.get("label", "learner")), columns.get("process")
        if rows.duplicated(["samples", "trial"]).any():
            raise ValueError(
                f"frame has a trial of {label} on {process} twice: keep every column from load"
            )
        present = [name for name in details if rows[name].notna().all()]
        table = rows.pivot(index="trial", columns="samples", values=["error", *present]).astype(
            float
        )
        complete = np.asarray(~np.isnan(table["error"].to_numpy()).any(axis=0))
        sizes = table["error"].columns.to_numpy(np.int64)
        reached = (table["error"].to_numpy()[:, complete].mean(axis=0) <= epsilon).any()
        if not complete.all() and not (reached and complete[: complete.sum()].all()):
            warnings.warn(
                f"{label} on {process} lacks trials at samples={sizes[~complete].tolist()}, so "
                "those sizes are left out: rerun the sweep, or load every shard",
                stacklevel=3,
            )
        if gaps := int(table.index.max()) + 1 - len(table):
            warnings.warn(
                f"{label} on {process} lacks at least {gaps} of its trials at every size. If they "
                "failed, the mean of the rest is biased",
                stacklevel=3,
            )
        is_bayes = columns.get("learner.kind") == "bayes" or "lower" in present
        if complete.any():
            yield (
                columns,
                (BayesCurve if is_bayes else Curve)(
                    samples=sizes[complete],
                    errors=table["error"].to_numpy()[:, complete],
                    metric=str(columns.get("metric", "plugin")),
                    seed=int(columns.get("seed", 0)),
                    label=label,
                    process=process,
                    details={name: table[name].to_numpy()[:, complete] for name in present},
                ),
            )


def lines(frame: pd.DataFrame) -> list[Line]:
    """A line for each cell, named by the process settings that differ between cells."""
    varied = [
        name
        for name in map(str, frame)
        if name.startswith("process.") and frame[name].nunique(dropna=False) > 1
    ]
    found = []
    for columns, curve in curves(frame):
        settings = [
            f"{name.removeprefix('process.')}={columns[name]}" for name in varied if name in columns
        ]
        found += dataclasses.replace(curve, label=", ".join([curve.label, *settings]))._lines()
    return found


def complexities(frame: pd.DataFrame, epsilon: Any, *, confidence: float = 0.95) -> pd.DataFrame:
    """T_ε for each cell of a table from `load`, and each of one or more `epsilon`, in nats.

    A row has the cell's columns, the fields of `SampleComplexity` with the interval as `low` and
    `high`, the number of `trials`, and the object itself as `result`.
    """
    import pandas as pd

    given = checks.listed("epsilon", checks.array("epsilon", epsilon).ravel())
    if not (targets := [checks.positive("epsilon", value) for value in given]):
        raise ValueError("epsilon must hold at least one value")
    confidence = checks.confidence(confidence)
    rows = []
    for columns, curve in curves(frame, min(targets)):
        for target in targets:
            result = curve.sample_complexity(target, confidence=confidence)
            rows.append(columns | result._row() | {"trials": curve.trials, "result": result})
    return pd.DataFrame(rows)
