"""What the core's samplers ask of a process that is written in Python."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infocurves import _core
from infocurves._support import AnyFloats, Floats, checks
from infocurves.processes.base import Run
from infocurves.processes.python import PythonProcess

_CALL_NANOSECONDS = 30_000
_FAR = 8  # standard deviations, which the prior never reaches


class Model:
    """The likelihood of one data set. If it is noiseless, `y` has the teacher's means."""

    def __init__(
        self, process: PythonProcess, x: AnyFloats, y: NDArray[Any], is_noiseless: bool = False
    ) -> None:
        self._mean, self._gradient = process._mean, process._gradient()
        likelihood, self._x, self._y = process.describe().likelihood, x, y
        self._fit = likelihood.mean_log_density if is_noiseless else likelihood.log_density
        self.latents = process.latent_dim
        self.has_gradient = self._gradient is not None
        self.cost = _CALL_NANOSECONDS + 2.0 * len(x) * self.latents

    def evaluate(self, latent: Floats, wants_gradient: bool) -> tuple[float, AnyFloats | None]:
        # Far outside the prior a sound function may overflow. The chain then rejects the move.
        is_far, gradient = np.abs(latent).max() > _FAR, self._gradient
        try:
            with np.errstate(all="ignore" if is_far else None):
                value, slope = self._fit(self._mean(latent, self._x), self._y)
                wanted = wants_gradient and np.isfinite(value)
                return value, gradient(latent, self._x, slope) if gradient and wanted else None
        except checks.NotFiniteError:
            if is_far:
                return -np.inf, None
            raise


@dataclass(frozen=True)
class Problems:
    """The trials of one seed."""

    process: PythonProcess
    seed: int

    @property
    def latents(self) -> int:
        return self.process.latent_dim

    def footprint(self, samples: float) -> _core.Footprint:
        return self.process._footprint(int(samples))

    def chain_key(self, trial: int, samples: int) -> int:
        return self.process._key(self.seed, trial, "annealing", samples)

    def given(self, x: AnyFloats, y: NDArray[Any]) -> Model:
        return Model(self.process, x, y)

    def problem(
        self, trial: int, samples: int, is_noiseless: bool = False
    ) -> tuple[Model, Floats, Callable[[Floats], AnyFloats]]:
        process, likelihood = self.process, self.process.describe().likelihood
        batch = process._sample(self.seed, trial, 1, samples, Run())
        assert batch.x is not None
        blocks = process._test_points(self.seed, trial, likelihood._native().bracket_points)
        test = np.concatenate([x for x, _ in blocks])
        y = batch.mean[0] if is_noiseless else batch.y[0]
        model = Model(process, batch.x[0], y, is_noiseless)
        truth = process._latent(self.seed, trial)
        return model, truth, lambda latent: likelihood.law(process._mean(latent, test))
