"""The unit of work behind every curve: fit and score a learner on a list of trials."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import NDArray

from infocurves._progress import Report
from infocurves.processes import Process

#: A vector for each of "error", "seconds" and any "fit.*", with an entry for each fit.
Scores: TypeAlias = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Trials:
    """`fits` holds (trial, samples) pairs. `report` takes the number finished, and may raise."""

    process: Process
    fits: list[tuple[int, int]]
    seed: int
    metric: str
    threads: int
    report: Report

    def learner_seed(self, trial: int) -> int:
        """For a learner with no seed of its own. It has 32 bits, the most scikit-learn takes."""
        return self.process._key(self.seed, "learner", trial) >> 32


def test_points(samples: int) -> int:
    """How many fresh points score a fit.

    They add a few percent of noise to a trial, where trials differ by tens of percent. The count
    is fixed in advance, so the estimate is unbiased and its noise is part of the standard error.
    """
    return 8192 * min(16, -(-samples // 1024))
