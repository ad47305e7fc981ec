"""Finding the columns of a table of runs that tell one learner from another."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from infocurves._support import Floats, Ints, checks

# A column's values cannot always show what it is, so these names settle it.
_LEARNERS = re.compile(r"(model|learner|method|algorithm|estimator|classifier)s?([ _]?(name|id))?")
_SEEDS = re.compile(r"(.*[ _.])?(seed|random[ _]state|trial|fold|split|run|rep|repeat|repetition)")
_REMARKS = re.compile(r"(.*[ _.])?(notes?|comments?|date|time|timestamp|seconds|host)")


def require_one_learner(
    others: pd.DataFrame, named: list[Any], sizes: Ints, trials: Ints, errors: Floats
) -> None:
    """`named` are the trial columns, and the rest have a value for each row of `others`."""
    learners, seeds = {}, {}
    has_repeats = _count(sizes, trials) < len(sizes)
    runs = trials if named and not has_repeats else None
    for name, column in others.items():
        title = str(name).strip().lower()
        values = pd.factorize(column.astype(str).fillna("").str.strip().str.lower())[0]
        is_number = bool(pd.to_numeric(column.dropna(), errors="coerce").notna().all())
        if values.max() == 0 or _REMARKS.fullmatch(title):
            continue
        if is_number and _SEEDS.fullmatch(title):
            seeds[name] = values
        elif _LEARNERS.fullmatch(title) or _groups_rows(
            values, is_number and column.dtype.kind != "b", sizes, runs, errors
        ):
            learners[name] = values
    if not learners and not has_repeats:
        return
    keys = seeds | learners
    is_key = _count(sizes, *[trials] * bool(named), *keys.values()) == len(sizes)
    can_name = is_key and not others[list(keys)].isna().to_numpy().any()
    listed = f"pass trial={named + list(keys)!r}"
    if learners:
        name = next(iter(learners))
        found = others.loc[:, others.columns.isin([name])].iloc[:, 0].drop_duplicates()
        first = found.dropna().tolist()[0]
        raise ValueError(
            f"frame may mix several learners, as its column {name!r} holds "
            f"{checks.show(found.tolist())}: select one, as in "
            f"frame[frame[{name!r}] == {first!r}]. To pool the rows as runs of one learner, "
            + (listed if can_name else f"drop the columns {list(learners)!r}")
        )
    if can_name:
        raise ValueError(f"frame has a trial twice at one size: to tell its runs apart, {listed}")


def _groups_rows(
    values: Ints, is_number: bool, sizes: Ints, trials: Ints | None, errors: Floats
) -> bool:
    """Whether a column is a setting, and neither an outcome nor another name for what is known."""
    count = _count(values)
    known = [sizes, errors, np.arange(len(values)), *([] if trials is None else [trials])]
    if any(count == _count(each) == _count(values, each) for each in known):
        return False
    if not is_number:
        return True
    recurs = (pd.Series(sizes).groupby(values).nunique() > 1).to_numpy()
    rows = recurs[values]
    # A number that changes both within a size and within a trial is an outcome, such as an epoch.
    is_outcome = trials is not None and all(
        _count(values[rows], each[rows]) > _count(each[rows]) for each in (sizes, trials)
    )
    return not is_outcome and int(recurs.sum()) >= max(count - 1, 2)


def _count(*columns: Any) -> int:
    """Of distinct rows."""
    return len(pd.DataFrame(dict(enumerate(columns))).drop_duplicates())
