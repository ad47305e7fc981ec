"""Logistic regression."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from infocurves import _core
from infocurves._support import Floats
from infocurves.processes.base import LATER, PAIRED
from infocurves.processes.chosen_inputs import FROM_INPUTS, ChosenInputs
from infocurves.processes.description import Description
from infocurves.processes.likelihoods import Bernoulli
from infocurves.processes.linear import LinearTeacher


@dataclass(frozen=True, eq=False)
class LogisticTeacher(LinearTeacher):
    """The function x ↦ sigmoid(weights·x), the chance that y is 1. `weights` is (dim,)."""

    def __call__(self, x: ArrayLike) -> Floats:
        """The chances (samples,) at x (samples, dim)."""
        return np.asarray(np.exp(-np.logaddexp(0, -super().__call__(x))))


@dataclass(frozen=True, kw_only=True, repr=False)
class Logistic(ChosenInputs):
    """y ~ Bernoulli(sigmoid(θ·x)), with θ ~ N(0, I/d).

    Args:
        dim: Input dimension d. A table of `inputs` supplies it.
        input_decay: α. The inputs' variances fall as i^(−α), and have mean 1.
        input_covariance: The inputs' covariance, (dim, dim), or its diagonal.
        inputs: A table (n, dim), or its .npy, CSV or Parquet file. The inputs are its rows.
    """

    kind = "logistic"

    dim: int = FROM_INPUTS
    input_decay: float = field(default=0.0, metadata=LATER)
    input_covariance: ArrayLike | None = field(default=None, metadata=LATER)
    inputs: Any = field(default=None, metadata=PAIRED)

    def __post_init__(self) -> None:
        self._check_inputs()

    @property
    def noise_std(self) -> None:
        """None: the outputs are bits."""
        return None

    def describe(self) -> Description:
        return Description(inputs=self._input_law.name, family="linear", likelihood=Bernoulli())

    def _native(self) -> _core.IidProcess:
        return _core.Logistic(self._input_law.native())

    def _teacher(self, parameters: Floats) -> LogisticTeacher:
        return LogisticTeacher(parameters[: self.dim])
