"""What PyTorch modules and skorch nets need. Neither is imported unless the user has done so."""

import contextlib
import itertools
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_BROADCAST = "Using a target size"  # how PyTorch warns of a loss between (n,) and (n, 1)
_REPEATS = 4  # queries, keys and values make three


def is_module(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def layers(modules: Iterable[Any]) -> list[Any]:
    """Each follows its parent, and a shared one follows each of its parents."""
    return [layer for each in modules for _, layer in each.named_modules(remove_duplicate=False)]


def is_training(modules: Iterable[Any]) -> bool:
    return any(getattr(layer, "training", False) for layer in layers(modules))


@contextlib.contextmanager
def evaluating(modules: list[Any], keeps_dropout: bool) -> Iterator[None]:
    """No gradients, and evaluation mode. With `keeps_dropout`, that is for batch statistics alone.

    Modes change through `train()`, in which a layer may do more, as LoRA's merge their weights.
    """
    modes = [(layer, layer.training) for layer in layers(modules) if hasattr(layer, "training")]
    try:
        normalising = [layer for layer, _ in modes if hasattr(layer, "track_running_stats")]
        for module in normalising if keeps_dropout else modules:
            if is_training([module]):
                _set_mode(module, False)
        with sys.modules["torch"].no_grad() if "torch" in sys.modules else contextlib.nullcontext():
            yield
    finally:
        for layer, mode in modes:
            if layer.training != mode:
                _set_mode(layer, mode)


def _set_mode(module: Any, mode: bool) -> None:
    try:
        module.train(True) if mode else module.eval()
    except (NotImplementedError, TypeError):  # it is exported, or its `train` is a training loop
        sys.modules["torch"].nn.Module.train(module, mode)


@contextlib.contextmanager
def noting_repeats(modules: list[Any], rows: int) -> Iterator[set[int]]:
    """Fills the set if one of them, or a child, is run again and again on the same rows."""
    runs: dict[int, tuple[Any, int]] = {}
    repeated: set[int] = set()

    def note(layer: Any, given: tuple[Any, ...]) -> None:
        if given and is_tensor(x := given[0]) and x.shape[:1] == (rows,) and not repeated:
            last, count = runs.get(id(layer), (x, 0))
            count = count + 1 if last.dtype == x.dtype and last.equal(x) else 1
            runs[id(layer)] = x.clone(), count
            repeated.update([id(layer)] * (count >= _REPEATS))

    with contextlib.ExitStack() as hooks:
        # A compiled module would be compiled afresh for a hook inside it.
        inner = [each for m in modules if not hasattr(m, "_orig_mod") for each in m.children()]
        for layer in {id(each): each for each in (*modules, *inner)}.values():
            with contextlib.suppress(RuntimeError):  # TorchScript takes no hooks
                hooks.enter_context(layer.register_forward_pre_hook(note))
        yield repeated


@contextlib.contextmanager
def with_gradients() -> Iterator[None]:
    """A fit needs them, even if its curve was asked for in the midst of a validation."""
    with contextlib.ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(torch.enable_grad())
        yield


def like(module: Any) -> Any:
    """A float tensor of the module's, or one of the default type."""
    torch = sys.modules["torch"]
    held: Iterable[Any] = ()
    if is_module(module):
        held = itertools.chain(module.parameters(), module.buffers(), vars(module).values())
    floats = (each for each in held if is_tensor(each) and each.is_floating_point())
    return next(floats, torch.empty(0))


def tensor(values: NDArray[Any], like: Any) -> Any:
    """A copy on the device of `like`, in its type or else in int64."""
    torch = sys.modules["torch"]
    dtype = like.dtype if values.dtype.kind == "f" else torch.int64
    return torch.tensor(values, dtype=dtype, device=like.device)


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
    return np.float64 if like(module).element_size() == 8 else np.float32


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
