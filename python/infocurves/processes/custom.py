"""A user's own prior, written in Python."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from infocurves import _core
from infocurves._support import checks, memory
from infocurves._support.checks import AnyFloats, Floats, Ints
from infocurves._support.progress import Progress, Report, track
from infocurves.processes.batch import Batch, Teachers
from infocurves.processes.iid import IidProcess

# Each block of points has a stream of its own, so that more samples keep the earlier ones.
_BLOCK = 1024
_TEST_POINTS = 2 * _BLOCK
_CALL_NANOSECONDS = 30_000


@dataclass(frozen=True, eq=False)
class CustomTeacher:
    """The function x ↦ mean(weights, x). `weights` is the latent vector z, (latent_dim,)."""

    process: Custom
    weights: Floats

    def __call__(self, x: ArrayLike) -> Floats:
        """The noiseless outputs (samples,) at x (samples, dim)."""
        return self.process._mean(self.weights, checks.inputs(x, self.process.dim))


@dataclass(frozen=True, kw_only=True)
class Custom(IidProcess):
    """Your own prior: a function of a standard normal vector z and the inputs.

    Args:
        name: Keys the random streams and a sweep's results. Change it when the functions change.
        dim: Input dimension.
        latent_dim: Length of z.
        mean: Maps z (chains, latent_dim) and x (n, dim) to the mean of y, (chains, n).
        likelihood: "gaussian", or "bernoulli", for which the mean is the chance of a 1.
        noise_std: σ, for "gaussian" only.
        inputs: Maps a NumPy generator and n to independent inputs (n, dim). None is N(0, I).
        vjp: Maps z, x and c (chains, n) to the gradient by z of Σ c·mean, (chains, latent_dim).
            It makes annealing mix far better. A wrong one widens the bracket, but never biases it.
    """

    kind = "custom"
    _is_built_in = False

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
        if checks.choice("likelihood", self.likelihood, ("gaussian", "bernoulli")) == "gaussian":
            self._set(noise_std=checks.positive("noise_std", self.noise_std, 1e-50, 1e50))
        elif self.noise_std is not None:
            raise ValueError('noise_std must be None for the "bernoulli" likelihood')
        self._set(
            dim=checks.units("dim", self.dim),
            latent_dim=checks.units("latent_dim", self.latent_dim),
        )

    @property
    def classes(self) -> int | None:
        """2 for bits, and None for real outputs."""
        return 2 if self.noise_std is None else None

    def _native(self) -> _core.IidProcess:
        raise TypeError("process is Custom, and this needs a built-in process")

    def _teacher(self, parameters: Floats) -> CustomTeacher:
        return CustomTeacher(self, parameters)

    def _working_bytes(self) -> float:
        return 8.0 * (300 * self.latent_dim + _BLOCK * self.dim)

    def _mean(self, latent: AnyFloats, x: AnyFloats) -> Floats:
        values = checks.array("the value of mean", self.mean(latent[None], x))
        if values.shape != (1, len(x)):
            raise ValueError(
                f"mean must return shape (chains, n) = (1, {len(x)}), got {values.shape}"
            )
        if self.noise_std is None and values.size and not 0 <= values.min() <= values.max() <= 1:
            raise ValueError('mean must return chances from 0 to 1 for the "bernoulli" likelihood')
        return np.asarray(values[0], np.float64)

    def _normals(self, count: int, seed: int, *names: str | int) -> Floats:
        return _core.normals(self._key(seed, *names), 0, -(-count // 64))[:count].astype(np.float64)

    def _latent(self, seed: int, trial: int) -> Floats:
        return self._normals(self.latent_dim, seed, trial, "teacher")

    def _blocks(
        self, seed: int, trial: int, count: int, purpose: str
    ) -> Iterator[tuple[AnyFloats, Floats]]:
        latent = self._latent(seed, trial)
        for first in range(0, count, _BLOCK):
            x: AnyFloats
            if self.inputs is None:
                x = self._normals(_BLOCK * self.dim, seed, trial, purpose, first).reshape(
                    _BLOCK, -1
                )
            else:
                generator = np.random.default_rng(self._key(seed, trial, purpose, first))
                x = checks.array("the value of inputs", self.inputs(generator, _BLOCK))
                if x.shape != (_BLOCK, self.dim):
                    raise ValueError(
                        f"inputs must return shape (n, dim) = {_BLOCK, self.dim}, got {x.shape}"
                    )
            yield x[: count - first], self._mean(latent, x)[: count - first]

    def _test_points(
        self, seed: int, trial: int, count: int
    ) -> Iterator[tuple[AnyFloats, AnyFloats]]:
        return self._blocks(seed, trial, count, "test")

    def _sample(
        self, seed: int, first: int, teachers: int, samples: int, threads: int, progress: Progress
    ) -> Batch:
        from scipy.special import ndtr

        needed = (
            teachers * (self._data_bytes(samples) + 8.0 * self.latent_dim) + self._working_bytes()
        )
        memory.require(needed, teachers=teachers, samples=samples, process=self)
        x, mean = np.empty((teachers, samples, self.dim)), np.empty((teachers, samples))
        noise, latents = np.empty_like(mean), np.empty((teachers, self.latent_dim))
        with track(progress, teachers, "sampling") as report:
            for row, trial in enumerate(range(first, first + teachers)):
                for index, block in enumerate(self._blocks(seed, trial, samples, "inputs")):
                    at = slice(index * _BLOCK, (index + 1) * _BLOCK)
                    x[row, at], mean[row, at] = block
                noise[row], latents[row] = (
                    self._normals(samples, seed, trial, "noise"),
                    self._latent(seed, trial),
                )
                report(row + 1)
        if self.noise_std is not None and self.noise_std < (
            least := 1e-13 * abs(mean).max(initial=0)
        ):
            raise ValueError(
                f"noise_std must be at least {least:g} beside this mean, or rounding hides it; "
                f"got {self.noise_std:g}"
            )
        y = (
            (ndtr(noise) < mean).astype(np.int32)
            if self.noise_std is None
            else mean + self.noise_std * noise
        )
        return Batch(x, y, mean, Teachers(self._teacher, latents), seed, first)

    def _problem(
        self, x: AnyFloats, y: NDArray[Any], truth: Floats, test: AnyFloats
    ) -> _core.CallbackProblem:
        def evaluate(latent: Floats, wants_gradient: bool) -> tuple[float, AnyFloats | None]:
            mean = self._mean(latent, x)
            if self.noise_std is None:
                chance = np.maximum(np.where(y == 1, mean, 1 - mean), 1e-100)
                value, slope = np.log(chance).sum(), (2 * y - 1) / chance
            else:
                with np.errstate(over="ignore"):  # the annealer takes −inf as a likelihood of 0
                    slope = (y - mean) / self.noise_std**2
                    value = -slope @ (y - mean) / 2
            if self.vjp is None or not wants_gradient:
                return value, None
            gradient = checks.array("the value of vjp", self.vjp(latent[None], x, slope[None]))
            if gradient.shape != (1, self.latent_dim):
                raise ValueError(
                    f"vjp must return shape (chains, latent_dim) = (1, {self.latent_dim}), got "
                    f"{gradient.shape}"
                )
            return value, gradient

        def predict(latent: Floats) -> Floats:
            mean = self._mean(latent, test)
            return mean if self.noise_std else np.column_stack([1 - mean, mean])

        cost = _CALL_NANOSECONDS + 2.0 * len(x) * self.latent_dim
        return _core.CallbackProblem(
            evaluate,
            self.vjp is not None,
            cost,
            truth.tolist(),
            predict,
            self.classes or 0,
            self.noise_std or 0,
        )

    def _anneal(
        self,
        seed: int,
        fits: Ints,
        metric: str,
        with_lower: bool,
        effort: float,
        threads: int,
        report: Report,
    ) -> dict[str, Floats]:
        rows = []
        for trial, samples in fits.tolist():
            start = time.perf_counter()
            batch = self._sample(seed, trial, 1, samples, 1, False)
            assert batch.x is not None
            test = np.concatenate([x for x, _ in self._test_points(seed, trial, _TEST_POINTS)])
            problem = self._problem(batch.x[0], batch.y[0], self._latent(seed, trial), test)
            key = self._key(seed, trial, "annealing", samples)
            ends = problem.anneal(getattr(_core.Metric, metric), effort, key)
            rows.append((*ends, time.perf_counter() - start))
            report(len(rows))
        return dict(zip(("lower", "upper", "seconds"), np.array(rows).T, strict=True))

    def _posterior(
        self, x: AnyFloats, y: AnyFloats, effort: float, key: int
    ) -> tuple[Floats, Floats]:
        draws, weights = self._problem(x, y, np.zeros(self.latent_dim), x).posterior(effort, key)
        return np.array(draws), weights
