"""What a PyTorch module's layers say of its prior, and which of them cannot have one."""

import contextlib
import functools
import math
import traceback
import types
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import numpy as np

from infocurves.processes.architecture import Weights
from infocurves.processes.description import UnsupportedError


def described(name: str, layer: Any) -> str:
    kind = type(layer).__name__
    return f"layer {name!r} ({kind})" if name else f"the module's own forward ({kind})"


def usual_weights(module: Any, x: Any) -> list[Weights]:
    """Its trainable parameters. A tied one counts once, as its first layer has it."""
    on_the_right = _right_factors(module, x)
    names: dict[int, list[str]] = {}
    for name, parameter in module.named_parameters(remove_duplicate=False):
        names.setdefault(id(parameter), []).append(name)
    found = []
    for name, parameter in module.named_parameters():
        if parameter.requires_grad:
            path, _, own = name.rpartition(".")
            std = _usual_std(module.get_submodule(path), own, parameter)
            if id(parameter) in on_the_right and parameter.ndim > 1:
                std = parameter.shape[-2] ** -0.5
            found.append(
                Weights(name, tuple(parameter.shape), std, tuple(names[id(parameter)][1:]))
            )
    return found


def _right_factors(module: Any, x: Any) -> set[int]:
    """The tensors that it uses as in x @ w, which are (in, out) unlike a layer's."""
    torch, found = import_module("torch"), set()

    def call(_: Any, function: Any, __: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(function, "__name__", "") in ("matmul", "__matmul__", "mm") and len(args) == 2:
            found.add(id(args[1]))
        return function(*args, **kwargs or {})

    with (
        torch.no_grad(),
        type("Noting", (torch.overrides.TorchFunctionMode,), {"__torch_function__": call})(),
    ):
        module(x)
    return found


def _usual_std(layer: Any, name: str, parameter: Any) -> float:
    nn = import_module("torch").nn
    kinds = [kind.__name__ for kind in type(layer).__mro__]
    is_flat = all(each.ndim < 2 for each in layer.parameters())
    built_in = (nn.LayerNorm, nn.GroupNorm, nn.PReLU, nn.modules.batchnorm._NormBase)
    if isinstance(layer, built_in) or (is_flat and any("Norm" in kind for kind in kinds)):
        return 0
    if isinstance(layer, nn.Embedding | nn.EmbeddingBag):
        return 1  # one entry makes each output
    weight = getattr(layer, name.replace("bias", "weight"), None)
    shape = tuple(getattr(weight, "shape", parameter.shape))
    if getattr(layer, "transposed", False) and len(shape) > 2:
        return float((shape[0] // layer.groups * math.prod(shape[2:])) ** -0.5)
    return float(max(1, math.prod(shape[1:] or shape)) ** -0.5)


def require_servable(module: Any) -> None:
    """Refuse what shows without running it."""
    torch = import_module("torch")
    layers = set(module.modules())
    for name, layer in module.named_modules():
        own = list(layer.parameters(recurse=False))
        if isinstance(layer, torch.jit.ScriptModule):
            fault = "is TorchScript: pass the module that it was made from"
        elif any(each.is_complex() or each.is_meta for each in own):
            fault = "must have real parameters, on a device that holds their values"
        elif isinstance(layer, torch.nn.Embedding | torch.nn.EmbeddingBag) and layer.max_norm:
            fault = "rewrites its weights as it runs: set max_norm=None"
        elif "weight_u" in layer._buffers or type(layer).__name__ == "_SpectralNorm":
            fault = "has spectral normalisation, which would not follow drawn weights: remove it"
        elif any(
            isinstance(each, torch.nn.Module) and each not in layers and list(each.parameters())
            for each in _listed(layer)
        ):
            fault = "hides parameters in a plain list or dict of layers: use nn.ModuleList"
        else:
            continue
        raise UnsupportedError(f"{described(name, layer)} {fault}")


def _listed(layer: Any) -> Iterator[Any]:
    for value in vars(layer).values():
        if isinstance(value, list | tuple | dict):
            yield from value.values() if isinstance(value, dict) else value


def settings(module: Any) -> Iterator[Any]:
    """Its layers' kinds and public attributes, as text, numbers and arrays."""
    for name, layer in module.named_modules(remove_duplicate=False):
        public = {key: value for key, value in vars(layer).items() if not key.startswith("_")}
        if hasattr(layer, "weight_g"):  # weight_norm computes it afresh
            public.pop("weight", None)
        yield from _flat([name, type(layer).__qualname__, public], depth=5)


def _flat(value: Any, depth: int) -> Iterator[Any]:
    torch = import_module("torch")
    if torch.is_tensor(value) and not isinstance(value, torch.nn.Parameter):
        yield value.detach().to_dense().double().numpy()
    elif isinstance(value, np.ndarray | np.generic | int | float | str | bytes | None):
        yield value
    elif depth and not isinstance(value, torch.nn.Module | torch.Tensor | types.ModuleType):
        if isinstance(value, types.FunctionType):
            held = [cell.cell_contents for cell in value.__closure__ or ()]
            value = [value.__name__, value.__code__.co_names, value.__code__.co_consts, held]
        elif isinstance(value, functools.partial):
            value = [value.func, value.args, value.keywords]
        elif not isinstance(value, list | tuple | dict):
            value = (
                [value.__name__] if hasattr(value, "__name__") else getattr(value, "__dict__", [])
            )
        for each in (
            [part for pair in value.items() for part in pair] if isinstance(value, dict) else value
        ):
            yield from _flat(each, depth - 1)


@contextlib.contextmanager
def naming_layers(module: Any, doing: str) -> Iterator[None]:
    """Says in which layer an error arose."""
    try:
        yield
    except (RuntimeError, TypeError, ValueError, IndexError, AssertionError) as error:
        layers = {id(layer): (name, layer) for name, layer in module.named_modules()}
        owners = [
            id(frame.f_locals.get("self")) for frame, _ in traceback.walk_tb(error.__traceback__)
        ]
        name, layer = next((layers[each] for each in owners[::-1] if each in layers), ("", module))
        raise UnsupportedError(f"{described(name, layer)} failed {doing}: {error}") from error


def require_pure(module: Any, run: Callable[[Any], Any], x: Any) -> None:
    """Name the first layer that is random, or else the first that mixes rows."""
    others = x.clone()
    others[len(x) // 2 :] = x[0]
    (usual, again, among_others), torch = (
        (_traced(module, run, each) for each in (x, x, others)),
        import_module("torch"),
    )
    if not torch.allclose(usual[-1][1], again[-1][1], equal_nan=True):
        layer = next(
            a for (a, one), (_, other) in zip(usual, again, strict=False) if not one.equal(other)
        )
        raise UnsupportedError(
            f"{layer} is random, or keeps a state, even in evaluation mode. A teacher must be a "
            "function of its parameters and x"
        )
    kept, whole = slice(len(x) // 2), usual[-1][1]
    if (whole[kept] - among_others[-1][1][kept]).abs().max() > 1e-4 * whole.abs().max():
        # Half of the rows are the same, on whatever axis a layer has them.
        pairs = zip(usual, among_others, strict=False)
        mixing = (
            a
            for (a, one), (_, other) in pairs
            if one.shape == other.shape and one.isclose(other).float().mean() < 0.4
        )
        raise UnsupportedError(
            f"{next(mixing, usual[-1][0])} mixes the rows of a batch, but each output must depend "
            "on its own row alone. Give batch normalisation running statistics, and attention or "
            "recurrent layers batch_first=True"
        )


def _traced(module: Any, run: Callable[[Any], Any], x: Any) -> list[tuple[str, Any]]:
    """Each layer's output as it finishes, and last the whole result."""
    torch, outputs = import_module("torch"), []

    def keeper(name: str) -> Callable[..., None]:
        def keep(layer: Any, _: Any, output: Any) -> None:
            first = output[0] if isinstance(output, tuple) else output
            if torch.is_tensor(first):
                outputs.append((described(name, layer), first.clone()))

        return keep

    with contextlib.ExitStack() as hooks:
        for name, layer in module.named_modules():
            hooks.enter_context(layer.register_forward_hook(keeper(name)))
        result = run(x.clone())
    return [*outputs, (described("", module), result)]
