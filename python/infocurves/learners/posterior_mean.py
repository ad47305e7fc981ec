"""A learner that comes close to the Bayes optimum, by averaging posterior draws."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from infocurves._support import Floats, Rng, checks, seeds
from infocurves.inference import brackets
from infocurves.learners.base import Learner
from infocurves.processes.batch import Teachers
from infocurves.processes.iid import IidProcess
from infocurves.processes.likelihoods import Gaussian

_OVERFLOW = "the prediction overflows: scale x down"


class PosteriorMean(Learner):
    """Anneals chains from the prior to the posterior, and averages the teachers that they visit.

    It sees the data and the prior, and never the teacher.

    Args:
        process: The prior that it believes: any process with inputs and outputs.
        effort: Scales the work, as in `bayes_curve`.
        rng: Seeds the chains. Curves seed each trial if it is None.

    Attributes:
        draws_: The teachers drawn.
        weights_: Their importance weights, (draws,), which sum to 1.
        classes_: [0, 1], where y is a bit.
        n_features_in_: The dim of the x that it was fitted to.
    """

    kind = "posterior-mean"

    def __init__(self, process: IidProcess, *, effort: float = 1.0, rng: Rng = None) -> None:
        if not isinstance(process, IidProcess):
            raise TypeError(
                f"process must have inputs and outputs, got {checks.show(process)}. For "
                "sequences, the upper curve of bayes_curve is this learner's"
            )
        brackets.checked_effort(effort)
        seeds.check(rng)
        process._check_inference("final")
        self.process = process
        self.effort = effort
        self.rng = rng

    def fit(self, x: ArrayLike, y: ArrayLike) -> Self:
        """Fit to x (samples, dim) and y (samples,)."""
        process = self.process
        rows = checks.inputs(x, process.dim, process.dtype)
        targets = checks.column("y", y, len(rows), process.dtype)
        if len(rows) == 0:
            raise ValueError("x must hold at least one sample")
        if process.describe().likelihood.classes:
            if not np.isin(targets, (0, 1)).all():
                raise ValueError(f"y must be 0 or 1 for {process}")
            self.classes_ = np.array([0, 1])
        key = seeds.stream_key(seeds.to_seed(self.rng), self.kind)
        parameters, self.weights_ = brackets.posterior(process, rows, targets, self.effort, key)
        self.draws_ = Teachers(process._teacher, parameters)
        self.n_features_in_ = process.dim
        return self

    def predict(self, x: ArrayLike, return_std: bool = False) -> Any:
        """Means (samples,) at x (samples, dim), and if asked their spread, noise included.

        Where y is a bit, the likelier one.
        """
        return_std = checks.boolean("return_std", return_std)
        mean, variance = self._moments(x)
        if not isinstance(likelihood := self.process.describe().likelihood, Gaussian):
            return (mean > 0.5).astype(int)
        if not return_std:
            return mean
        return mean, checks.finite(np.sqrt(variance + likelihood.noise_std**2), _OVERFLOW)

    def predict_proba(self, x: ArrayLike) -> Floats:
        """The chances of 0 and 1, (samples, 2), at x (samples, dim), where y is a bit."""
        if not self.process.describe().likelihood.classes:
            raise ValueError(f"{self.process} has real outputs: use predict")
        chance = np.clip(self._moments(x)[0], 0, 1)
        return np.column_stack([1 - chance, chance])

    def __repr__(self) -> str:
        return "PosteriorMean()" if self.effort == 1 else f"PosteriorMean(effort={self.effort:g})"

    def _moments(self, x: ArrayLike) -> tuple[Floats, Floats]:
        self._require_fitted()
        rows = checks.inputs(x, self.process.dim, self.process.dtype)
        # About one draw, so that a small variance does not cancel.
        origin = np.asarray(self.draws_[int(self.weights_.argmax())](rows), np.float64)
        shift, square = np.zeros((2, len(rows)))
        with np.errstate(over="ignore", invalid="ignore"):
            for weight, teacher in zip(self.weights_, self.draws_, strict=True):
                if weight > 1e-12:
                    distance = teacher(rows) - origin
                    shift += weight * distance
                    square += weight * distance**2
            return checks.finite(origin + shift, _OVERFLOW), np.maximum(square - shift**2, 0)
