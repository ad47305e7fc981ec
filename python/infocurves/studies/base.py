"""What a study is, and reading its own trials out of stores that other studies share."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from infocurves._support import checks
from infocurves.results.base import text_table
from infocurves.sweeps.config import Study, read_study
from infocurves.sweeps.plan import Plan, Shard
from infocurves.sweeps.store import StorePath, reading

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Configs: TypeAlias = list[dict[str, Any]]
Rows: TypeAlias = list[dict[str, Any]]

NOISE_LEVELS = [0.1, 0.2]
PAPER_TRIALS = 32

_RUNG = (
    "SELECT trial, error, details FROM trials JOIN cells ON cell = id WHERE key = ? AND samples = ?"
)


@dataclass(frozen=True)
class Summary:
    """A study's findings: rows by table title, and figures by file name."""

    tables: dict[str, Rows]
    figures: dict[str, Figure | None]

    def __str__(self) -> str:
        return "\n\n".join(
            text_table(title, {name: [row[name] for row in rows] for name in rows[0]}, None)
            for title, rows in self.tables.items()
            if rows
        )


@dataclass(frozen=True)
class PaperStudy:
    """An experiment: sweep configs for each scale, and what to make of their trials.

    Attributes:
        scales: The configs of "small" and "paper". A cell is in one config only.
        findings: Takes the trials, as from `load`. A search's rows also have `targets`, its ε.
    """

    scales: Mapping[str, Configs]
    findings: Callable[[pd.DataFrame], Summary]

    def configs(self, scale: str, seed: int = 0, trials: int | None = None) -> Configs:
        """The sweeps to run. `trials` replaces the scale's own number."""
        checks.choice("scale", scale, tuple(self.scales))
        changes = {"seed": seed}
        if trials is not None:
            changes["trials"] = checks.integer("trials", trials, 2)
        return [config | changes for config in self.scales[scale]]

    def summarise(self, configs: Configs, stores: Sequence[StorePath]) -> Summary:
        """The findings from exactly the trials that `configs` ask for. All must be stored."""
        import pandas as pd

        with contextlib.ExitStack() as stack:
            databases = [stack.enter_context(reading(store)) for store in stores]
            parts = [_stored_rows(read_study(config), databases) for config in configs]
        if missing := sum(count for _, count in parts):
            raise ValueError(
                f"the study lacks at least {missing} trials: finish the run, or give every shard's "
                "store, with the same scale, seed and trials"
            )
        return self.findings(pd.DataFrame([row for rows, _ in parts for row in rows]))


def doubling(first: int, last: int) -> list[int]:
    """first, 2·first, … up to last."""
    return [first << step for step in range((last // first).bit_length())]


def span(low: float, high: float) -> str:
    return f"{low:.3g} to {high:.3g}"


def _stored_rows(study: Study, databases: Sequence[Any]) -> tuple[Rows, int]:
    """The study's rows, and how many are missing.

    Replaying the plan leaves out the extra rungs and trials of other runs, which would otherwise
    make a finding depend on the store's history.
    """
    cells = {cell.key: cell for cell in study.cells}
    targets = {"targets": tuple(study.epsilon)} if study.epsilon else {}
    rows: dict[str, Rows] = {key: [] for key in cells}

    def stored(key: str, samples: int) -> dict[int, float]:
        cell = cells[key]
        wanted = study.trials_of(cell)
        found = {
            trial: {"samples": samples, "trial": trial, "error": error} | json.loads(details)
            for database in databases
            for trial, error, details in database.execute(_RUNG, (key, samples))
            if trial < wanted
        }
        rows[key].extend(cell.columns | found[trial] | targets for trial in sorted(found))
        return {trial: row["error"] for trial, row in found.items()}

    plan = Plan(study, Shard(), stored)
    return [row for of_cell in rows.values() for row in of_cell], plan.planned
