"""What a worker does: a few trials of one cell at one sample size."""

from __future__ import annotations

import dataclasses
import json
import math
import threading
from dataclasses import dataclass

import numpy as np

from infocurves._support import devices
from infocurves._support.devices import DeviceError
from infocurves._version import __version__
from infocurves.evaluation import scoring
from infocurves.evaluation.device_queue import open_queue
from infocurves.evaluation.trials import Trials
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


def run_task(task: Task, cancel: threading.Event | None = None) -> list[Row | Failure]:
    """An outcome for each trial. One that raises fails alone, unless the device is at fault."""

    def report(finished: int) -> None:
        if cancel is not None and cancel.is_set() and finished < len(task.trials):
            raise Cancelled

    cell = task.cell
    fits = np.array([(trial, task.samples) for trial in task.trials])
    try:
        learner = scoring.prepare(cell.process, cell.learner())
        with open_queue(task.device) as queue:
            work = Trials(cell.process, fits, cell.seed, cell.metric, 1, report, queue)
            scores = scoring.score_allowing_divergence(learner, work)
    except DeviceError:
        raise
    except Exception as error:
        if len(task.trials) == 1:
            return task.failed(error)
        singles = (dataclasses.replace(task, trials=[trial]) for trial in task.trials)
        return [outcome for single in singles for outcome in run_task(single, cancel)]
    columns = {name: values.tolist() for name, values in scores.items()}
    errors, seconds = columns.pop("error"), columns.pop("seconds")
    build = __version__, devices.instruction_set(task.device)
    outcomes: list[Row | Failure] = []
    for i, trial in enumerate(task.trials):
        if math.isfinite(errors[i]):
            details = json.dumps({name: values[i] for name, values in columns.items()})
            outcomes.append(Row(task.samples, trial, errors[i], seconds[i], details, *build))
        else:
            diverged = scoring.divergence(learner, trial, task.samples, cell.seed)
            outcomes += dataclasses.replace(task, trials=[trial]).failed(diverged)
    return outcomes
