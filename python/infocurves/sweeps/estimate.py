"""A dry run: what a sweep would do, and roughly how long it would take."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from infocurves.evaluation.search import ladder
from infocurves.sweeps.cells import Cell
from infocurves.sweeps.config import Config, Study, read_study
from infocurves.sweeps.plan import Plan, Shard
from infocurves.sweeps.store import Row, StorePath, reading, store_path, stored_rows
from infocurves.sweeps.tasks import Task, run_task

_PILOT_SECONDS = 0.03


def estimate(
    config: Config, store: StorePath | None, shard: Any = None, device: str = "cpu"
) -> list[dict[str, Any]]:
    """For each cell, the trials to run and their CPU seconds. It writes nothing."""
    study = read_study(config)
    study.check_device(device)
    with contextlib.ExitStack() as stack:
        stored: Callable[[str, int], list[Row]] = lambda *_: []  # noqa: E731
        if store is not None and store_path(store).exists():
            stored = functools.partial(stored_rows, stack.enter_context(reading(store)))
        plan = Plan(study, Shard.parse(shard), stored)
    missing = plan.missing()
    return [
        {"process": cell.columns["process"], "learner": cell.columns["label"]}
        | _cost(study, cell, missing.get(cell.key, {}))
        for cell in plan.cells
    ]


def _cost(study: Study, cell: Cell, missing: dict[int, int]) -> dict[str, Any]:
    if not missing:
        return {"largest T": 0, "trials": 0, "seconds": 0.0}
    first, last = min(missing), max(missing)
    if study.epsilon:
        first, last = study.search(cell).limits
    pilot = _pilot(cell, min(first, 64), last, min(study.epsilon, default=0))
    if pilot is None:
        return {"largest T": max(missing), "trials": sum(missing.values()), "seconds": float("nan")}
    if study.epsilon:
        # Errors fall about as 1/T, and a search goes on until it is well past its target.
        reach = 2 * pilot.samples * pilot.error / min(study.epsilon)
        sizes = [size for size in ladder(min(missing), last) if size <= 2 * reach]
        missing = dict.fromkeys(sizes, study.trials_of(cell)) | missing
    # At small T a fit's cost is mostly fixed, and beyond the pilot it grows in proportion.
    ratios = {size: size / pilot.samples for size in missing}
    seconds = sum(
        n * pilot.seconds * max(ratios[size], ratios[size] ** 0.5) for size, n in missing.items()
    )
    return {"largest T": max(missing), "trials": sum(missing.values()), "seconds": seconds}


def _pilot(cell: Cell, first: int, last: int, epsilon: float) -> Row | None:
    """One trial, at the least size that takes a measurable time."""
    found = None
    for size in ladder(first, last):
        (outcome,) = run_task(Task(cell, size, [0])).outcomes
        if isinstance(outcome, Row):
            found = outcome
            if size >= 64 and (outcome.seconds > _PILOT_SECONDS or outcome.error < epsilon):
                break
        elif size > 64:
            break
    return found
