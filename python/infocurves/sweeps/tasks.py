"""What a worker does: a few trials of one cell at one sample size."""

from __future__ import annotations

import dataclasses
import json
import threading
from dataclasses import dataclass

import numpy as np

from infocurves import _devices
from infocurves._devices import DeviceError
from infocurves._version import __version__
from infocurves.learners import scoring
from infocurves.learners.device_queue import DeviceQueue, open_queue
from infocurves.learners.trials import Trials
from infocurves.sweeps.cells import Cell
from infocurves.sweeps.store import Failure, Row


class Cancelled(BaseException):
    """Ends a task whose sweep is stopping. It is not a failure of the trial."""


@dataclass(frozen=True)
class Task:
    cell: Cell
    samples: int
    trials: list[int]
    device: str = "cpu"

    def failed(self, error: BaseException) -> list[Row | Failure]:
        message = f"{type(error).__name__}: {error}"
        return [Failure(self.samples, trial, message) for trial in self.trials]


def run_task(task: Task) -> list[Row | Failure]:
    """An outcome for each trial. One that raises fails alone, unless the device is at fault."""
    with open_queue(task.device) as queue:
        return run_task_with(task, None, queue)


def run_task_with(
    task: Task, cancel: threading.Event | None, queue: DeviceQueue | None
) -> list[Row | Failure]:
    """The same, among local tasks that stop together and share the device."""

    def report(finished: int) -> None:
        if cancel is not None and cancel.is_set() and finished < len(task.trials):
            raise Cancelled

    cell = task.cell
    fits = np.array([(trial, task.samples) for trial in task.trials])
    try:
        learner = scoring.prepare(cell.process, cell.learner())
        scores = scoring.score(
            learner, Trials(cell.process, fits, cell.seed, cell.metric, 1, report, queue)
        )
    except DeviceError:
        raise
    except Exception as error:
        if len(task.trials) == 1:
            return task.failed(error)
        singles = (dataclasses.replace(task, trials=[trial]) for trial in task.trials)
        return [outcome for single in singles for outcome in run_task_with(single, cancel, queue)]
    columns = {name: values.tolist() for name, values in scores.items()}
    errors, seconds = columns.pop("error"), columns.pop("seconds")
    build = __version__, _devices.instruction_set(task.device)
    return [
        Row(
            task.samples,
            trial,
            errors[i],
            seconds[i],
            json.dumps({name: values[i] for name, values in columns.items()}),
            *build,
        )
        for i, trial in enumerate(task.trials)
    ]
