"""A JAX function of a tree of parameters as a prior, on JAX's own transforms."""

import functools
import math
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from infocurves._support import AnyFloats, checks
from infocurves.processes.architecture import Architecture, Weights, with_prior
from infocurves.processes.autodiff import require_jax
from infocurves.processes.description import UnsupportedError

_BIAS = re.compile(r"(?i)(.*_)?b(ias)?(_.*|\d*)|bias.*|.*bias")
_NORMALISING = re.compile(r"(?i).*(norm|batch_stats|\bln(\b|_|\d)).*|(.*\.)?(scale|gamma)")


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
        self._tree = jax.tree.map(
            lambda leaf: np.array(leaf) if _is_real(leaf) else leaf, parameters
        )
        leaves = _named_leaves(self._tree)
        arrays = {name: leaf for name, leaf in leaves if _is_real(leaf)}
        is_double = jax.config.jax_enable_x64 and any(a.itemsize == 8 for a in arrays.values())
        shapes = {name: array.shape for name, array in arrays.items()}
        weights = with_prior(_usual_weights(shapes, likelihood), prior_std)
        super().__init__(weights, input_shape, likelihood, np.float64 if is_double else np.float32)
        traced = self._trace(x)
        drawn = {each.name for each in weights}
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
                with self._precision():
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
    jnp = import_module("jax.numpy")
    return isinstance(leaf, float) or (
        hasattr(leaf, "dtype") and jnp.issubdtype(leaf.dtype, jnp.floating)
    )


def _is_plain(array: Any) -> bool:
    jax = import_module("jax")
    return not jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)


def _named_leaves(tree: Any) -> list[tuple[str, Any]]:
    jax = import_module("jax")
    pairs = jax.tree.leaves_with_path(tree)
    return [(jax.tree_util.keystr(path, simple=True, separator="."), leaf) for path, leaf in pairs]


def _usual_weights(shapes: dict[str, tuple[int, ...]], likelihood: str) -> list[Weights]:
    """A tree has no layers, so they are told by its names and shapes."""
    fan_ins = {name: math.prod(shape[:-1] or shape) for name, shape in shapes.items()}
    for name in shapes:
        if (weight := _weight_of_bias(name, shapes, likelihood)) is not None:
            fan_ins[name] = fan_ins[weight] = math.prod(shapes[weight]) // math.prod(shapes[name])
        if re.fullmatch(r"(.*\.)?embeddings?", name) and len(shapes[name]) == 2:
            fan_ins[name] = 1
    kept = {name for name in shapes if _NORMALISING.fullmatch(name) and len(shapes[name]) == 1}
    for name in list(kept):  # and the shifts beside those scales
        if all(len(shapes[each]) == 1 for each in _siblings(name, shapes)):
            kept.update(_siblings(name, shapes))
    return [
        Weights(name, shape, 0 if name in kept else max(1, fan_ins[name]) ** -0.5)
        for name, shape in shapes.items()
    ]


def _siblings(name: str, shapes: dict[str, tuple[int, ...]]) -> list[str]:
    return [each for each in shapes if each.rpartition(".")[0] == name.rpartition(".")[0]]


def _weight_of_bias(name: str, shapes: dict[str, tuple[int, ...]], likelihood: str) -> str | None:
    """The weights beside it, if it is their bias."""
    import difflib

    own, size, names = name.rpartition(".")[2], math.prod(shapes[name]), _siblings(name, shapes)
    fitting = [
        each
        for each in names
        if each != name
        and not _BIAS.fullmatch(each.rpartition(".")[2])
        and _takes_bias(shapes[each], shapes[name])
    ]
    if own.isdigit():
        # In a list a bias follows its weights. A last vector is the weights of a lone output.
        is_head = name == list(shapes)[-1] and size > 1 and likelihood != "categorical"
        before = names[names.index(name) - 1] if name != names[0] else None
        return before if before in fitting and len(shapes[name]) < 2 and not is_head else None
    nearest = difflib.get_close_matches(name, fitting, n=1, cutoff=0)
    return nearest[0] if nearest and size and _BIAS.fullmatch(own) else None


def _takes_bias(weights: tuple[int, ...], bias: tuple[int, ...]) -> bool:
    if math.prod(bias) == 1:  # the weights of a lone output may be a vector
        return len(weights) == 1 or 1 in weights[:1] + weights[-1:]
    return len(weights) > len(bias) and bias in (weights[: len(bias)], weights[-len(bias) :])
