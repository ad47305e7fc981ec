"""A user's own prior, written in Python."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self, cast

import numpy as np

from infocurves._support import AnyFloats, Floats, checks, generators
from infocurves.processes.autodiff import JaxMean, TorchMean
from infocurves.processes.description import Description
from infocurves.processes.inputs import Drawn, InputLaw, Normal
from infocurves.processes.likelihoods import Bernoulli, Categorical, Gaussian, Likelihood
from infocurves.processes.purity import require_pure
from infocurves.processes.python import BLOCK, Gradient, PythonProcess

_LIKELIHOODS = ("gaussian", "bernoulli", "categorical")


@dataclass(frozen=True, kw_only=True)
class Custom(PythonProcess):
    """Your own prior: a function of a standard normal vector z and the inputs.

    Args:
        name: Keys the random streams and a sweep's results. Change it when the functions change.
        dim: Input dimension.
        latent_dim: Length of z.
        mean: Maps z (chains, latent_dim) and x (n, dim) to the mean of y, (chains, n). One that is
            random, or in which rows affect each other, is refused when it is first used.
        likelihood: "gaussian"; "bernoulli", for which the mean is the chance of a 1; or
            "categorical", for which it is the law of the class, (chains, n, classes).
        noise_std: σ, for "gaussian" only.
        inputs: Maps a NumPy generator and n to independent inputs (n, dim). None is N(0, I).
        vjp: Maps z, x and c, which is shaped like the mean, to the gradient by z of Σ c·mean,
            (chains, latent_dim). It makes annealing mix far better. A wrong one widens the
            bracket, but never biases it. `from_torch` and `from_jax` derive it.
    """

    kind = "custom"

    name: str
    dim: int
    latent_dim: int
    mean: Callable[..., Any] = field(repr=False)
    likelihood: str = "gaussian"
    noise_std: float | None = None
    inputs: Callable[..., Any] | None = field(default=None, repr=False)
    vjp: Callable[..., Any] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise TypeError(f"name must be some text, got {checks.show(self.name)}")
        for name, function in (("mean", self.mean), ("inputs", self.inputs), ("vjp", self.vjp)):
            if not callable(function) and (function is not None or name == "mean"):
                raise TypeError(f"{name} must be a function, got {checks.show(function)}")
        if checks.choice("likelihood", self.likelihood, _LIKELIHOODS) == "gaussian":
            self._set(noise_std=checks.positive("noise_std", self.noise_std, 1e-50, 1e50))
        elif self.noise_std is not None:
            raise ValueError(f'noise_std must be None for the "{self.likelihood}" likelihood')
        self._set(
            dim=checks.units("dim", self.dim),
            latent_dim=checks.units("latent_dim", self.latent_dim),
        )
        if self.likelihood == "categorical":
            latent = np.random.default_rng(0).standard_normal(self.latent_dim)
            shape = self._values(latent, self._input_law.draw(0, BLOCK)).shape
            if shape[:2] != (1, BLOCK) or len(shape) != 3 or shape[2] < 2:
                raise ValueError(
                    f"mean must return shape (chains, n, classes) = (1, {BLOCK}, 2 or more) for "
                    f'the "categorical" likelihood, got {shape}'
                )
            self._set(_labels=Categorical(shape[2]))

    @classmethod
    def from_torch(cls, *, mean: Callable[..., Any], **settings: Any) -> Self:
        """A `Custom` whose `mean` maps float64 PyTorch tensors. Autograd gives its `vjp`."""
        function = TorchMean(mean)
        return cls(mean=function, vjp=function.vjp, **settings)

    @classmethod
    def from_jax(cls, *, mean: Callable[..., Any], **settings: Any) -> Self:
        """A `Custom` whose `mean` maps float64 JAX arrays. It is compiled, and so is its `vjp`.

        It needs JAX 0.8 or later.
        """
        function = JaxMean(mean)
        return cls(mean=function, vjp=function.vjp, **settings)

    @property
    def classes(self) -> int | None:
        """How many there are: 2 for bits, and None for real outputs."""
        return self._outputs.classes

    def describe(self) -> Description:
        inputs = self._input_law.name
        return Description(inputs=inputs, family="custom", likelihood=self._outputs, code="python")

    @property
    def _input_law(self) -> InputLaw:
        return Normal(self.dim) if self.inputs is None else Drawn(self.dim, self.inputs)

    @property
    def _outputs(self) -> Likelihood:
        if self.likelihood == "categorical":
            return cast(Categorical, vars(self)["_labels"])
        return Gaussian(self.noise_std or 0) if self.likelihood == "gaussian" else Bernoulli()

    def _values(self, latent: AnyFloats, x: AnyFloats) -> AnyFloats:
        return checks.array("the value of mean", self.mean(latent[None], x))

    def _mean(self, latent: AnyFloats, x: AnyFloats) -> Floats:
        # Not when it is built: a sweep's parent would start JAX's threads, and then fork.
        if "_is_pure" not in vars(self):
            generators.seeded(0, lambda: self._require_pure(x))
            self._set(_is_pure=True)
        return self._law_or_mean(latent, x)

    def _require_pure(self, x: AnyFloats) -> None:
        # The rows at hand, if they are enough, since `inputs` may keep a generator of its own.
        rows = x[:BLOCK] if len(x) >= BLOCK else self._input_law.draw(0, BLOCK)
        require_pure(self._law_or_mean, self.latent_dim, rows.copy(), self.noise_std or math.inf)

    def _law_or_mean(self, latent: AnyFloats, x: AnyFloats) -> Floats:
        values, each = self._values(latent, x), self._outputs.shape
        if values.shape != (shape := (1, len(x), *each)):
            axes = "(chains, n, classes)" if each else "(chains, n)"
            raise ValueError(f"mean must return shape {axes} = {shape}, got {values.shape}")
        if self.classes and values.size and not 0 <= values.min() <= values.max() <= 1:
            raise ValueError(
                f'mean must return chances from 0 to 1 for the "{self.likelihood}" likelihood'
            )
        if each and values.size and np.abs(values.sum(axis=-1) - 1).max() > 1e-5:
            raise ValueError(
                "mean must return chances that sum to 1 over the classes: apply a softmax"
            )
        return np.asarray(values[0], np.float64)

    def _gradient(self) -> Gradient | None:
        if (vjp := self.vjp) is None:
            return None

        def checked(latent: Floats, x: AnyFloats, slope: Floats) -> AnyFloats:
            gradient = checks.array("the value of vjp", vjp(latent[None], x, slope[None]))
            if gradient.shape != (1, self.latent_dim):
                raise ValueError(
                    f"vjp must return shape (chains, latent_dim) = (1, {self.latent_dim}), got "
                    f"{gradient.shape}"
                )
            return gradient

        return checked
