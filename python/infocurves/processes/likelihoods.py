"""The law of an observation given the teacher's mean for it, and the error of a prediction."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from infocurves import _core
from infocurves._support import AnyFloats, Floats
from infocurves._support.checks import DivergedError

_SUM_TOLERANCE = 1e-4  # allows for float32


class Prediction(NamedTuple):
    """Means (n,) and perhaps their `std`, noise included; or probabilities (n, classes).

    Probabilities are raised to `floor`, and then made to sum to 1 again.
    """

    values: AnyFloats
    std: AnyFloats | None = None
    floor: float = 0


@dataclass(frozen=True)
class Gaussian:
    noise_std: float

    name: ClassVar[str] = "gaussian"
    classes: ClassVar[None] = None
    metrics: ClassVar[tuple[str, ...]] = ("plugin", "final", "average")

    def error(self, truth: AnyFloats, prediction: Prediction) -> float:
        """The sum of KL(N(truth, σ²) ‖ prediction), where a point predicts N(point, σ²)."""
        means, std, _ = prediction
        if std is not None and std.min() <= 0:
            raise ValueError(f"the learner's predicted std must be positive, got {std.min()}")
        with np.errstate(over="ignore"):  # the caller reports an infinite error
            log_ratio = 0.0 if std is None else 2 * (math.log(self.noise_std) - np.log(std))
            distance = (means - truth) / (self.noise_std if std is None else std)
            return float(np.sum(distance**2 + (np.expm1(log_ratio) - log_ratio)) / 2)

    def law(self, mean: AnyFloats) -> AnyFloats:
        return mean

    def observe(self, mean: Floats, normals: Floats) -> NDArray[Any]:
        if self.noise_std < (least := 1e-13 * abs(mean).max(initial=0)):
            raise ValueError(
                f"noise_std must be at least {least:g} beside this mean, or rounding hides it; "
                f"got {self.noise_std:g}"
            )
        return mean + self.noise_std * normals

    def log_density(self, mean: Floats, y: NDArray[Any]) -> tuple[float, Floats]:
        """Up to a constant, and its slope by each mean."""
        with np.errstate(over="ignore"):  # chains take −inf as a likelihood of 0
            slope = (y - mean) / self.noise_std**2
            return -slope @ (y - mean) / 2, slope

    def _native(self) -> _core.Likelihood:
        return _core.Likelihood.gaussian(self.noise_std)


@dataclass(frozen=True)
class Categorical:
    """A mean is the law of the class, on a last axis."""

    classes: int

    name: ClassVar[str] = "categorical"
    metrics: ClassVar[tuple[str, ...]] = ("final", "average")

    def error(self, truth: AnyFloats, prediction: Prediction) -> float:
        """The sum of KL(truth ‖ prediction)."""
        from scipy.special import rel_entr

        name, given = "the learner's probabilities", prediction.values
        if given.min() < 0:
            raise ValueError(
                f"{name} must lie from 0 to 1, got {given.min():.6g}: "
                "if they are logits, apply a softmax"
            )
        sums = given.sum(axis=-1, keepdims=True)
        if abs((worst := sums.flat[np.abs(sums - 1).argmax()]) - 1) > _SUM_TOLERANCE:
            raise ValueError(f"{name} must sum to 1, got a sum of {worst:.6g}")
        if prediction.floor:
            given = np.maximum(given, prediction.floor)
            sums = given.sum(axis=-1, keepdims=True)
        if math.isinf(total := float(rel_entr(self.law(truth), given / sums).sum())):
            raise DivergedError(
                f"{name} are 0 for an outcome that can happen, so its error is infinite: "
                "smooth them, or pass min_probability, such as 0.01"
            )
        return max(total, 0.0)

    def law(self, mean: AnyFloats) -> AnyFloats:
        return mean

    def _native(self) -> _core.Likelihood:
        return _core.Likelihood.categorical(self.classes)


@dataclass(frozen=True)
class Bernoulli(Categorical):
    """A mean is the chance of a 1."""

    classes: int = 2

    name: ClassVar[str] = "bernoulli"

    def law(self, mean: AnyFloats) -> AnyFloats:
        return np.stack([1 - mean, mean], axis=-1)

    def observe(self, mean: Floats, normals: Floats) -> NDArray[Any]:
        from scipy.special import ndtr

        return np.asarray(ndtr(normals) < mean, np.int32)

    def log_density(self, mean: Floats, y: NDArray[Any]) -> tuple[float, Floats]:
        chance = np.maximum(np.where(y == 1, mean, 1 - mean), 1e-100)
        return np.log(chance).sum(), (2 * y - 1) / chance


Likelihood: TypeAlias = Gaussian | Categorical
