"""A PyTorch or JAX function of (z, x), as a NumPy function with a vector-Jacobian product."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from infocurves._support import AnyFloats, checks


@dataclass(frozen=True)
class _Mean:
    # `inspect` follows this name, so a store's fingerprint is of the user's own source.
    __wrapped__: Callable[..., Any]

    def __post_init__(self) -> None:
        if not callable(self.__wrapped__):
            raise TypeError(f"mean must be a function, got {checks.show(self.__wrapped__)}")


class TorchMean(_Mean):
    def __call__(self, latent: AnyFloats, x: AnyFloats) -> Any:
        torch = import_module("torch")
        with torch.no_grad():
            return self._at(torch.tensor(latent), x).detach().cpu().double().numpy()

    def vjp(self, latent: AnyFloats, x: AnyFloats, slope: AnyFloats) -> Any:
        torch = import_module("torch")
        with torch.enable_grad():
            leaf = torch.tensor(latent, requires_grad=True)
            if not (values := self._at(leaf, x)).requires_grad:
                raise ValueError(
                    "mean must depend on z through PyTorch's operations, without detach"
                )
            return torch.autograd.grad(values, leaf, torch.tensor(slope).to(values))[0].numpy()

    def _at(self, latent: Any, x: AnyFloats) -> Any:
        torch = import_module("torch")
        if not torch.is_tensor(values := self.__wrapped__(latent, torch.tensor(x))):
            raise TypeError(f"mean must return a tensor, got {checks.show(values)}")
        return values


class JaxMean(_Mean):
    def __call__(self, latent: AnyFloats, x: AnyFloats) -> Any:
        with import_module("jax").enable_x64():
            return np.asarray(self._compiled[0](latent, x))

    def vjp(self, latent: AnyFloats, x: AnyFloats, slope: AnyFloats) -> Any:
        with import_module("jax").enable_x64():
            return np.asarray(self._compiled[1](latent, x, slope))

    @functools.cached_property
    def _compiled(self) -> tuple[Callable[..., Any], Callable[..., Any]]:
        jax, mean = import_module("jax"), self.__wrapped__
        return jax.jit(mean), jax.jit(jax.grad(lambda z, x, slope: (slope * mean(z, x)).sum()))

    def __getstate__(self) -> dict[str, Any]:
        return {"__wrapped__": self.__wrapped__}
