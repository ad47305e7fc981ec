"""What PyTorch modules and skorch nets need. Neither is imported unless the user has done so."""

import contextlib
import inspect
import itertools
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_BROADCAST = "Using a target size"  # how PyTorch warns of a loss between (n,) and (n, 1)


@contextlib.contextmanager
def predicting(model: Any) -> Iterator[None]:
    """Turn off PyTorch's gradients, and a module's dropout and batch statistics, for a while."""
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    modules = model.modules() if isinstance(model, torch.nn.Module) else ()
    training = [module for module in modules if module.training]
    try:
        if training:
            model.eval()
        with torch.no_grad():
            yield
    finally:
        for module in training:
            module.training = True


def argument(function: Any, x: NDArray[Any]) -> Any:
    """x, which for a module is a tensor on its own device, and if real of its own float type."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(function, torch.nn.Module):
        return x
    like = _like(function)
    return torch.as_tensor(x).to(like if x.dtype.kind == "f" else like.device)


def parameters(model: Any) -> list[inspect.Parameter]:
    try:
        # A PyTorch module's own signature is (*args, **kwargs).
        return list(inspect.signature(getattr(model, "forward", model)).parameters.values())
    except (TypeError, ValueError):  # a built-in function
        return []


def takes_embeddings(model: Any) -> bool:
    return any(each.name == "embeddings" for each in parameters(model))


def to_numpy(value: Any, *, is_law: bool = False) -> Any:
    """A tensor as an array. A law in 16 bits sums to 1 only roughly, and is made to."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(value, torch.Tensor) or not value.is_floating_point():
        return value
    values = value.detach().cpu().double().numpy()
    if is_law and values.ndim and (rounding := torch.finfo(value.dtype).eps) > 1e-5:
        sums = values.sum(axis=-1, keepdims=True)
        if values.shape[-1] > 1 and (abs(sums - 1) < 2 * rounding).all():
            return values / sums
    return values


def _like(module: Any) -> Any:
    """A float tensor of the module's, or one of the default type."""
    torch = sys.modules["torch"]
    held: Iterable[Any] = ()
    if isinstance(module, torch.nn.Module):
        held = itertools.chain(module.parameters(), module.buffers(), vars(module).values())
    floats = (each for each in held if torch.is_tensor(each) and each.is_floating_point())
    return next(floats, torch.empty(0))


def skorch_net(parts: Iterable[Any]) -> Any:
    """One of them that is such a net, fitted if any is, or None."""
    skorch = sys.modules.get("skorch")
    nets = [part for part in parts if isinstance(part, skorch.NeuralNet)] if skorch else []
    return max(nets, key=lambda net: hasattr(net, "module_"), default=None)


def skorch_floats(net: Any) -> type[np.floating[Any]]:
    """skorch passes arrays on as they are, so they need the module's type."""
    module = getattr(net, "module_", net.module)
    if isinstance(module, type):
        with contextlib.suppress(TypeError):  # a search supplies its arguments
            module = module(**net.get_params_for("module"))
    return np.float64 if _like(module).element_size() == 8 else np.float32


def fit_skorch(fit: Callable[[Any], Any], net: Any, y: Any, floats: DTypeLike) -> Any:
    """Call `fit` with y in the type and shape that the net's loss takes."""
    is_multiclass = isinstance(net, sys.modules["skorch"].NeuralNetClassifier)
    y = y.astype(np.int64 if is_multiclass else floats)
    with warnings.catch_warnings():
        # A search quotes it in a warning of its own, or in a ValueError if every fit failed.
        warnings.filterwarnings("error", f"(?s).*{_BROADCAST}")
        try:
            return fit(y)
        except (Warning, ValueError) as error:
            if _BROADCAST not in str(error):
                raise
        return fit(y[:, None])
