"""A PyTorch module as a prior, on `torch.func`."""

import contextlib
import copy
import functools
import threading
import warnings
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import numpy as np

from infocurves._support import AnyFloats, checks, generators, seeds
from infocurves.processes import torch_layers
from infocurves.processes.architecture import Architecture, with_prior
from infocurves.processes.description import UnsupportedError

_flags = threading.RLock()  # over the global ones that `_mapping` sets


class TorchModule(Architecture):
    costs = (4e5, 0.15)

    def __init__(
        self,
        module: Any,
        input_shape: tuple[int, ...],
        likelihood: str,
        prior_std: Any,
        x: AnyFloats,
    ) -> None:
        """`x` has a few inputs to try it on."""
        torch = import_module("torch")
        if not isinstance(module, torch.nn.Module):
            raise TypeError(f"module must be a torch.nn.Module, got {checks.show(module)}")
        module = getattr(module, "_orig_mod", module)  # from torch.compile
        torch_layers.require_servable(module)
        is_double = any(each.dtype == torch.float64 for each in module.parameters())
        floats = np.float64 if is_double else np.float32
        with torch.inference_mode(False):
            self._module = _own_copy(module, torch.float64 if is_double else torch.float32)
            rows = x.reshape(len(x), *input_shape)
            input_type = generators.seeded(0, lambda: self._input_type(rows, floats))
            tried = torch.from_numpy(rows.astype(input_type))
            usual = generators.seeded(0, lambda: torch_layers.usual_weights(self._module, tried))
        weights = with_prior(usual, prior_std)
        super().__init__(weights, input_shape, likelihood, floats)
        self.input_type, self.__wrapped__ = np.dtype(input_type), type(module)
        self._module.requires_grad_(False)
        self._rest = self._hold_padding()
        generators.seeded(0, lambda: self._check(self.shaped(x)))
        drawn = {id(self._module.get_parameter(each.name)) for each in weights}
        held = (*self._module.parameters(), *self._module.buffers())
        fixed = [each.detach().to_dense().numpy() for each in held if id(each) not in drawn]
        settings = list(torch_layers.settings(self._module))
        fixed += [each for each in settings if isinstance(each, np.ndarray)]
        self.name_by(repr(settings), [*fixed, self._rest])

    def outputs(self, parameters: AnyFloats, x: AnyFloats) -> AnyFloats:
        torch = import_module("torch")
        with torch.no_grad(), torch_layers.naming_layers(self._own, "on these inputs"):
            return np.asarray(self._at(torch.from_numpy(parameters), torch.from_numpy(x)))

    def pull(self, x: AnyFloats, y: AnyFloats) -> Callable[[AnyFloats], tuple[Any, Any]]:
        torch = import_module("torch")
        links = {
            "bernoulli": torch.sigmoid,
            "categorical": functools.partial(torch.softmax, dim=-1),
        }
        link = links.get(self.likelihood, lambda outputs: outputs)
        with torch.inference_mode(False):
            rows, targets = torch.from_numpy(x), torch.from_numpy(y)

        def pull(parameters: AnyFloats) -> tuple[Any, Any]:
            with torch.inference_mode(False), torch.enable_grad():
                leaves = torch.from_numpy(parameters).requires_grad_()
                if len(leaves) > 1 and self._is_mappable:
                    with _mapping():
                        outputs = torch.func.vmap(self._at, (0, None))(leaves, rows)
                else:
                    outputs = torch.stack([self._at(each, rows) for each in leaves])
                (gradients,) = torch.autograd.grad(
                    outputs, leaves, targets - link(outputs.detach())
                )
            return outputs.detach().numpy(), gradients.numpy()

        return pull

    def slopes(self, parameters: AnyFloats, x: AnyFloats, pulls: AnyFloats) -> AnyFloats:
        torch = import_module("torch")
        with torch.inference_mode(False), torch.enable_grad():
            flat, rows, each = map(torch.from_numpy, (parameters, x, pulls))
            if self._is_mappable:
                return np.asarray(self._mapped_slopes(flat, rows, each))
            flat.requires_grad_()
            found = [
                torch.autograd.grad(self._at(flat, row[None]), flat, pull[None])[0]
                for row, pull in zip(rows, each, strict=True)
            ]
            return np.asarray(torch.stack(found))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_copies"}

    @functools.cached_property
    def _copies(self) -> threading.local:
        return threading.local()

    @property
    def _own(self) -> Any:
        """`functional_call` swaps a module's parameters as it runs, so threads cannot share one."""
        if not hasattr(self._copies, "module"):
            with import_module("torch").inference_mode(False):
                self._copies.module = _copied(self._module)
        return self._copies.module

    def _named(self, flat: Any) -> dict[str, Any]:
        if self._rest.any():
            flat = flat + import_module("torch").from_numpy(self._rest)
        parts = flat.split([each.size for each in self.weights])
        return {
            each.name: part.view(each.shape) for each, part in zip(self.weights, parts, strict=True)
        }

    def _raw(self, flat: Any, x: Any, module: Any) -> Any:
        return self._called(self._named(flat), x, module)

    @staticmethod
    def _called(named: dict[str, Any], x: Any, module: Any) -> Any:
        torch = import_module("torch")
        # A first layer may work in place.
        outputs = torch.func.functional_call(module, named, (x.clone(),))
        return (
            outputs.get("logits", outputs)
            if isinstance(outputs, dict)
            else getattr(outputs, "logits", outputs)
        )

    def _at(self, flat: Any, x: Any) -> Any:
        rows = x.expand(2, *self.input_shape) if len(x) == 1 and self._needs_pairs else x
        return self._raw(flat, rows, self._own).reshape(-1, self.width)[: len(x)]

    def _mapped_slopes(self, flat: Any, x: Any, pulls: Any) -> Any:
        func = import_module("torch").func
        slope = func.grad(lambda z, row, pull: (self._at(z, row[None])[0] * pull).sum())
        with _mapping():
            return func.vmap(slope, (None, 0, 0))(flat, x, pulls)

    @functools.cached_property
    def _is_mappable(self) -> bool:
        """Recurrent layers and branches on values are not, and are run in a loop."""
        torch = import_module("torch")
        flat, x = self._probe(), torch.from_numpy(self._rows)
        try:
            self._mapped_slopes(flat, x, torch.ones(len(x), self.width, dtype=flat.dtype))
            with _mapping():
                leaves = torch.stack([flat, -flat]).requires_grad_()
                torch.func.vmap(self._at, (0, None))(leaves, x).sum().backward()
        except RuntimeError:
            return False
        return True

    def _probe(self) -> Any:
        return import_module("torch").from_numpy(self.scaled(seeds.normals(0, self.latent_dim)))

    def _input_type(self, x: AnyFloats, floats: Any) -> Any:
        """Floats, unless it takes only indices. The run also builds lazy layers."""
        torch = import_module("torch")
        is_whole = bool((x % 1 == 0).all())
        advice = "" if is_whole else ". Indices need whole numbers, from `inputs`"
        doing = f"on x of shape {x.shape}, from input_shape{advice}"
        with torch.no_grad():
            try:
                with torch_layers.naming_layers(self._module, doing):
                    self._module(torch.from_numpy(x.astype(floats)))
                return floats
            except UnsupportedError as error:
                if not is_whole or not any(word in str(error).lower() for word in ("long", "ind")):
                    raise
            with torch_layers.naming_layers(self._module, doing):
                self._module(torch.from_numpy(x.astype(np.int64)))
            return np.int64

    def _hold_padding(self) -> AnyFloats:
        """An embedding's row for padding is not trained, so it stays. Returns what stays."""
        rest, first = np.zeros(self.latent_dim, self.floats), 0
        for each in self.weights:
            layer = self._module.get_submodule(each.name.rpartition(".")[0])
            if (row := getattr(layer, "padding_idx", None)) is not None and len(each.shape) == 2:
                at = slice(first + row * each.shape[1], first + (row + 1) * each.shape[1])
                self.scales[at], rest[at] = 0, self._module.get_parameter(each.name)[row].numpy()
            first += each.size
        return rest

    def _check(self, x: AnyFloats) -> None:
        torch, module = import_module("torch"), self._module
        self._rows = x
        last = torch_layers.described(*list(module.named_modules())[-1])
        with torch.inference_mode(False), torch.enable_grad():
            flat, rows = self._probe().requires_grad_(), torch.from_numpy(x)
            with torch_layers.naming_layers(module, "with drawn parameters"):
                outputs = self._raw(flat, rows, module)
            if not torch.is_tensor(outputs):
                raise UnsupportedError(
                    f"the module must return a tensor, but after {last} it gives "
                    f"{type(outputs).__name__}: return the output alone"
                )
            self.take_output_shape(
                tuple(outputs.shape), len(x), f"the module, which ends in {last},"
            )
            torch_layers.require_pure(module, lambda x: self._raw(flat.detach(), x, module), rows)
            if not outputs.requires_grad:
                raise UnsupportedError(
                    f"no gradient reaches the parameters from the output of {last}"
                )
            self._warn_of_unused(flat.detach(), rows)
            try:  # a squeeze may take the axis of one row away
                self._needs_pairs = self._raw(flat.detach(), rows[:1], module).numel() != self.width
            except (RuntimeError, IndexError, ValueError):
                self._needs_pairs = True
        squashes = isinstance(list(module.modules())[-1], torch.nn.Sigmoid | torch.nn.Softmax)
        if self.likelihood != "gaussian" and squashes and outputs.min() >= 0 and outputs.max() <= 1:
            raise UnsupportedError(
                f"the module must give logits, but {last} gives chances: drop it"
            )

    def _warn_of_unused(self, flat: Any, x: Any) -> None:
        torch, named = import_module("torch"), self._named(flat)
        leaves = [each.requires_grad_() for each in named.values()]
        with torch_layers.naming_layers(self._module, "to give a gradient"):
            total = self._called(named, x, self._module).sum()
            slopes = torch.autograd.grad(total, leaves, allow_unused=True)
        if unused := [name for name, slope in zip(named, slopes, strict=True) if slope is None]:
            warnings.warn(
                f"{', '.join(unused)} do not reach the module's output, so their prior may do "
                "nothing: freeze them, or look for a detach, or for a closure over the module",
                stacklevel=8,
            )


def _copied(module: Any) -> Any:
    """`weight_norm` keeps a computed tensor, which PyTorch would refuse to copy."""
    values = [value for layer in module.modules() for value in vars(layer).values()]
    computed = (each for each in values if getattr(each, "grad_fn", None) is not None)
    return copy.deepcopy(module, {id(each): each.detach().clone() for each in computed})


def _own_copy(module: Any, dtype: Any) -> Any:
    with torch_layers.naming_layers(module, "to be copied"):
        own = _copied(module)
    own.to("cpu", dtype).eval()
    for layer in own.modules():
        if getattr(layer, "sparse", None) is True:  # an embedding's gradient
            layer.sparse = False
    return own


@contextlib.contextmanager
def _mapping() -> Iterator[None]:
    """Fused attention has no rule for `vmap`, and PyTorch warns of each operation that it loops."""
    attention = import_module("torch.nn.attention")
    with _flags, attention.sdpa_kernel(attention.SDPBackend.MATH), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "There is a performance drop")
        yield
