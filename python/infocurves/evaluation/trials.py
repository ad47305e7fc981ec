"""The unit of work behind every curve: fit and score a learner on a list of trials."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from infocurves import _core
from infocurves._support.checks import Ints
from infocurves._support.progress import Report
from infocurves.evaluation.device_queue import DeviceQueue
from infocurves.processes import Process

#: A vector for each of "error", "seconds" and any "fit.*", with an entry for each fit.
Scores: TypeAlias = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Groups:
    """Fits sorted for one pass a trial: trials[i] has samples[starts[i] : starts[i + 1]], rising.

    Indexing sorted results with `restore` puts them back in order. `report` counts whole trials.
    """

    trials: list[int]
    starts: list[int]
    samples: Ints
    restore: Ints
    report: Report


def grid(trials: int, samples: ArrayLike) -> Ints:
    """The (trial, samples) rows of trials 0 to trials − 1, one sample size after another."""
    return np.stack(np.meshgrid(np.arange(trials), np.asarray(samples)), axis=-1).reshape(-1, 2)


@dataclass(frozen=True)
class Trials:
    """`fits` has (trial, samples) rows. `report` takes the number finished, and may raise.

    Without a `queue`, the trials run on the CPU.
    """

    process: Process
    fits: Ints
    seed: int
    metric: str
    threads: int
    report: Report
    queue: DeviceQueue | None = None

    @property
    def device(self) -> str:
        return "cpu" if self.queue is None else self.queue.device

    @property
    def native_metric(self) -> _core.Metric:
        metric: _core.Metric = getattr(_core.Metric, self.metric)
        return metric

    def by_trial(self) -> Groups:
        order = np.lexsort(self.fits.T[::-1])
        trials, samples = self.fits[order].T
        firsts = np.flatnonzero(np.diff(trials, prepend=-1))
        starts = [*firsts.tolist(), len(order)]
        restore = np.empty_like(order)
        restore[order] = np.arange(len(order))
        return Groups(
            trials[firsts].tolist(),
            starts,
            samples,
            restore,
            lambda done: self.report(starts[done]),
        )

    def learner_seed(self, trial: int) -> int:
        """For a learner with no seed of its own. It has 32 bits, the most scikit-learn takes."""
        return self.process._key(self.seed, "learner", trial) >> 32


def test_points(samples: int) -> int:
    """How many fresh points score a fit.

    They add a few percent of noise to a trial, where trials differ by tens of percent. The count
    is fixed in advance, so the estimate is unbiased and its noise is part of the standard error.
    """
    return 8192 * min(16, -(-samples // 1024))
