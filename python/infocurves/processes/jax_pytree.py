"""A JAX function of a tree of parameters as a prior, on JAX's own transforms."""

import functools
import re
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from infocurves._support import AnyFloats, checks
from infocurves.processes.architecture import Architecture, with_prior
from infocurves.processes.autodiff import require_jax
from infocurves.processes.description import UnsupportedError
from infocurves.processes.jax_layers import is_scale, usual_weights


class JaxPytree(Architecture):
    costs = (1e5, 0.15)

    def __init__(
        self,
        apply: Callable[..., Any],
        parameters: Any,
        input_shape: tuple[int, ...],
        likelihood: str,
        prior_std: Any,
        x: AnyFloats,
    ) -> None:
        """`x` has a few inputs to try it on."""
        jax = require_jax("from_pytree")
        if not callable(apply):
            raise TypeError(f"apply must be a function, got {checks.show(apply)}")
        self.__wrapped__ = apply
        self._tree = jax.tree.map(_own_leaf, parameters)
        leaves = _named_leaves(self._tree)
        arrays = {name: leaf for name, leaf in leaves if _is_real(leaf)}
        is_double = jax.config.jax_enable_x64 and any(a.itemsize == 8 for a in arrays.values())
        shapes = {name: array.shape for name, array in arrays.items()}
        weights = with_prior(usual_weights(shapes, likelihood, bool((x % 1 == 0).all())), prior_std)
        super().__init__(weights, input_shape, likelihood, np.float64 if is_double else np.float32)
        traced = self._trace(x)
        drawn = {each.name for each in weights}
        if blank := [
            n for n, a in arrays.items() if n not in drawn and is_scale(n) and not a.any()
        ]:
            warnings.warn(
                f"{', '.join(blank)} stay as they are, like all of a normalisation layer, and are "
                "0: give them their true values, or a prior_std",
                stacklevel=4,
            )
        fixed = [array for name, array in arrays.items() if name not in drawn]
        fixed += [
            np.asarray(each)
            for each in traced.consts
            if hasattr(each, "__array__") and _is_plain(each)
        ]
        self.name_by(re.sub(r"0x[0-9a-f]+", "", str(traced.jaxpr)), fixed)

    def outputs(self, parameters: AnyFloats, x: AnyFloats) -> AnyFloats:
        with self._precision():
            return np.asarray(self._compiled[0](parameters, x))

    def pull(self, x: AnyFloats, y: AnyFloats) -> Callable[[AnyFloats], tuple[Any, Any]]:
        with self._precision():
            data = import_module("jax").device_put((x, y))

        def pull(parameters: AnyFloats) -> tuple[Any, Any]:
            with self._precision():
                return tuple(self._compiled[1](parameters, *data))

        return pull

    def slopes(self, parameters: AnyFloats, x: AnyFloats, pulls: AnyFloats) -> AnyFloats:
        with self._precision():
            return np.asarray(self._compiled[2](parameters, x, pulls))

    def check_values(self, x: AnyFloats) -> None:
        """JAX would clamp an index that is out of range."""
        if self.input_type.kind == "i":
            checkify = import_module("jax.experimental.checkify")
            checked = import_module("jax").jit(checkify.checkify(self._raw, checkify.index_checks))
            with self._precision():
                error, _ = checked(np.zeros(self.latent_dim, self.floats), self.shaped(x))
            if message := error.get():
                raise ValueError(f"inputs must be indices that apply takes: {message}")
        super().check_values(x)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_compiled"}

    def _precision(self) -> Any:
        return import_module("jax").enable_x64(self.floats.itemsize == 8)

    def _raw(self, flat: Any, x: Any) -> Any:
        jax = import_module("jax")
        ends = np.cumsum([each.size for each in self.weights])
        drawn = {
            each.name: flat[end - each.size : end].reshape(each.shape)
            for each, end in zip(self.weights, ends, strict=True)
        }
        leaves = [
            drawn.get(name, jax.numpy.asarray(leaf, self.floats) if _is_real(leaf) else leaf)
            for name, leaf in _named_leaves(self._tree)
        ]
        return self.__wrapped__(jax.tree.unflatten(jax.tree.structure(self._tree), leaves), x)

    @functools.cached_property
    def _compiled(self) -> tuple[Callable[..., Any], ...]:
        jax = import_module("jax")
        links = {"bernoulli": jax.nn.sigmoid, "categorical": jax.nn.softmax}
        link = links.get(self.likelihood, lambda outputs: outputs)

        def at(flat: Any, x: Any) -> Any:
            return self._raw(flat, x).reshape(len(x), self.width).astype(self.floats)

        def pull(flat: Any, x: Any, y: Any) -> tuple[Any, Any]:
            outputs, back = jax.vjp(lambda z: at(z, x), flat)
            return outputs, back(y - link(outputs))[0]

        # On a CPU, XLA's batched products take up to three times as long as a compiled loop.
        def pull_each(flats: Any, x: Any, y: Any) -> Any:
            return jax.lax.map(lambda flat: pull(flat, x, y), flats)

        slope = jax.grad(lambda flat, row, pull: at(flat, row[None])[0] @ pull)
        return tuple(map(jax.jit, (at, pull_each, jax.vmap(slope, (None, 0, 0)))))

    def _trace(self, x: AnyFloats) -> Any:
        """Finds the inputs' type and the outputs' shape, and runs nothing."""
        jax, flat = import_module("jax"), np.zeros(self.latent_dim, self.floats)
        kinds = [self.floats, *[np.dtype(np.int32)] * bool((x % 1 == 0).all())]
        for self.input_type in kinds:
            try:
                # Without jit, an inner function's constants show too.
                with self._precision(), jax.disable_jit():
                    traced, outputs = jax.make_jaxpr(self._raw, return_shape=True)(
                        flat, self.shaped(x)
                    )
                break
            except (TypeError, ValueError, IndexError) as error:
                if self.input_type is kinds[-1]:
                    raise UnsupportedError(
                        f"apply cannot be compiled for {self.input_type} x of shape "
                        f"{self.shaped(x).shape}, from input_shape: {error}"
                    ) from error
        if not hasattr(outputs, "shape"):
            raise UnsupportedError(f"apply must return one array, got {type(outputs).__name__}")
        self.take_output_shape(outputs.shape, len(x), "apply")
        return traced


def _is_real(leaf: Any) -> bool:
    """Whether it is an array of floats. A plain number is a setting."""
    jnp = import_module("jax.numpy")
    return hasattr(leaf, "dtype") and jnp.issubdtype(leaf.dtype, jnp.floating)


def _own_leaf(leaf: Any) -> Any:
    if not _is_real(leaf):
        return leaf
    return np.array(leaf) if hasattr(leaf, "__array__") else np.zeros(leaf.shape, leaf.dtype)


def _is_plain(array: Any) -> bool:
    jax = import_module("jax")
    return not jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)


def _named_leaves(tree: Any) -> list[tuple[str, Any]]:
    jax = import_module("jax")
    pairs = jax.tree.leaves_with_path(tree)
    return [(jax.tree_util.keystr(path, simple=True, separator="."), leaf) for path, leaf in pairs]
