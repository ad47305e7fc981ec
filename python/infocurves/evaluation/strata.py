"""`average` of any learner on iid data, from its `final` at one random size in each doubling."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from infocurves._support import AnyFloats, Floats, Ints, seeds, stopping
from infocurves.evaluation.fitting import FitAndPredict
from infocurves.evaluation.method import Method
from infocurves.evaluation.trials import Scores, Trials
from infocurves.processes.base import Run
from infocurves.processes.description import UnsupportedError
from infocurves.processes.iid import IidProcess
from infocurves.processes.likelihoods import Gaussian, Prediction

_PRIOR_DRAWS = 512
_PRIOR_POINTS = 2048
_MOST_REFUSED = 256  # samples; a learner that fails on more has a fault
_ENOUGH = 64  # samples, which show whether one that took none of its sizes works at all


@dataclass(frozen=True, kw_only=True)
class Stratified(Method[Any]):
    """`final_type` scores each fit. Below the sizes that the learner takes, the prior predicts."""

    final_type: type[Method[Any]]

    bytes_per_fit = 10_000

    def __post_init__(self) -> None:
        if self._final.has_pilot:
            raise ValueError(
                f'metric="average" fits at many sizes, and {self.label} needs a pilot for each: '
                "give it another width"
            )

    @property
    def least_samples(self) -> int:
        return 1

    def check_device(self, device: str) -> None:
        self._final.check_device(device)

    def score(self, trials: Trials) -> Scores:
        strata = [_strata(trials.seed, trial, samples) for trial, samples in trials.fits.tolist()]
        rows = [
            (trial, size)
            for trial, (sizes, _) in zip(trials.fits[:, 0].tolist(), strata, strict=True)
            for size in sizes
        ]
        # A trial's sizes share their lower doublings. The largest fits go first.
        least = self._final.least_samples
        wanted = sorted({row for row in rows if row[1] >= least}, key=lambda row: (-row[1], row[0]))
        found = self._errors(trials, wanted)
        prior = functools.cache(functools.partial(self._prior_error, trials.seed))
        errors, fell_back = [], []
        for trial, (sizes, weights) in zip(trials.fits[:, 0].tolist(), strata, strict=True):
            errors.append(
                weights
                @ [found[trial, size] if (trial, size) in found else prior(trial) for size in sizes]
            )
            fell_back.append(max(size for size in sizes if (trial, size) not in found))
        trials.report(len(errors))
        return {"error": np.array(errors), "fit.largest_refused": np.array(fell_back)}

    @property
    def _final(self) -> Method[Any]:
        return self.final_type(
            self.process, self.learner, "final", self.label, self.kind, self.floor
        )

    def _errors(self, trials: Trials, fits: list[tuple[int, int]]) -> dict[tuple[int, int], float]:
        """Of the fits that the learner takes."""
        final, share = self._final, len(trials.fits) / (len(fits) + 1)
        shared = dataclasses.replace(trials, pilots={}, finished=[], is_part=True)

        def score(some: list[tuple[int, int]], done: int) -> Floats:
            report = lambda more: trials.report(share * (done + more))  # noqa: E731
            return final.score(dataclasses.replace(shared, fits=np.array(some), report=report))[
                "error"
            ]

        if not isinstance(final, FitAndPredict):
            return dict(zip(fits, score(fits, 0).tolist(), strict=True)) if fits else {}
        found: dict[tuple[int, int], float] = {}
        works: set[int] = set()
        for done, (trial, size) in enumerate(fits):
            try:
                found[trial, size] = float(score([(trial, size)], done)[0])
            except (ValueError, IndexError, ZeroDivisionError) as error:
                stopping.check()
                if size > _MOST_REFUSED or isinstance(error, UnsupportedError):
                    raise
                if trial not in works:
                    score([(trial, max(_ENOUGH, 2 * size))], done)
            works.add(trial)
        return found

    def _prior_error(self, seed: int, trial: int) -> float:
        process = cast(IidProcess, self.process)
        x, prediction = _prior_prediction(process, seed)
        truth = process._sample(seed, trial, 1, 0, Run()).teachers[0](x)
        return process.describe().likelihood.error(np.asarray(truth, np.float64), prediction) / len(
            x
        )


def _strata(seed: int, trial: int, samples: int) -> tuple[list[int], Floats]:
    """A size in each of {0}, {1}, {2, 3}, … below `samples`, with its stratum's share of them."""
    ends: Ints = np.minimum(1 << np.arange((samples - 1).bit_length() + 1), samples)
    lengths = np.diff(ends, prepend=0)
    picks = [
        seeds.stream_key(seed, "strata", trial, at) * n >> 64
        for at, n in enumerate(lengths.tolist())
    ]
    return (ends - lengths + picks).tolist(), lengths / samples


@functools.lru_cache(maxsize=1)
def _prior_prediction(process: IidProcess, seed: int) -> tuple[AnyFloats, Prediction]:
    """Some inputs, and the mean and spread there of teachers that no trial has."""
    own, likelihood = seeds.stream_key(seed, "prior"), process.describe().likelihood
    x = process._sample(own, 0, 1, _PRIOR_POINTS, Run()).x
    assert x is not None
    x, origin, total, square = x[0], None, 0.0, 0.0
    for first in range(0, _PRIOR_DRAWS, 16):
        teachers = process._sample(own, first, 16, 0, Run()).teachers
        means = np.array([teacher(x) for teacher in teachers], np.float64)
        origin = means[0] if origin is None else origin
        total, square = (
            total + (means - origin).sum(axis=0),
            square + ((means - origin) ** 2).sum(axis=0),
        )
    shift = np.asarray(total / _PRIOR_DRAWS)
    if not isinstance(likelihood, Gaussian):
        return x, Prediction(likelihood.law(np.clip(origin + shift, 0, 1)), floor=1e-12)
    variance = np.maximum(square / _PRIOR_DRAWS - shift**2, 0) + likelihood.noise_std**2
    return x, Prediction(origin + shift, np.sqrt(variance))
