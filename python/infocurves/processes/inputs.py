"""Normal inputs whose covariance need not be the identity."""

from __future__ import annotations

import functools
import hashlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from infocurves import _core
from infocurves._support import Floats, checks, gaussian
from infocurves.processes.iid import IidProcess

_Native = TypeVar("_Native", bound=_core.IidProcess)

_MOST_DECAY = 4  # steeper, and the last variances of the widest input would underflow float32
_VARIANCES = (1e-12, 1e12)


class Covariance(tuple[Any, ...]):
    """A checked diagonal or matrix. Tuples keep a process hashable, and its settings JSON."""

    @functools.cached_property
    def root(self) -> Floats:
        return gaussian.covariance_root("input_covariance", self, len(self))

    @functools.cached_property
    def _digest(self) -> str:
        return hashlib.blake2b(np.array(self, "<f8").tobytes(), digest_size=8).hexdigest()

    def __repr__(self) -> str:
        return f"<{'matrix' if isinstance(self[0], tuple) else 'diagonal'} {self._digest}>"


@dataclass(frozen=True, kw_only=True, repr=False)
class NormalInputs(IidProcess):
    """A subclass has the fields `input_decay` and `input_covariance`."""

    if TYPE_CHECKING:

        @property
        def input_decay(self) -> float: ...
        @property
        def input_covariance(self) -> Any: ...

    def __repr__(self) -> str:
        named = ", ".join(f"{name}={value!r}" for name, value in self._fields().items())
        return f"{type(self).__qualname__}({named})"

    def _check_inputs(self) -> None:
        decay = checks.non_negative("input_decay", self.input_decay)
        if decay > _MOST_DECAY:
            raise ValueError(f"input_decay must be from 0 to {_MOST_DECAY}, got {decay:g}")
        self._set(input_decay=decay)
        if self.input_covariance is None:
            return
        if decay:
            raise ValueError("give input_decay or input_covariance, and not both")
        values = checks.array("input_covariance", self.input_covariance) + 0.0
        if values.shape not in ((self.dim,), (self.dim, self.dim)):
            raise ValueError(
                f"input_covariance must have shape ({self.dim},) or ({self.dim}, {self.dim}) "
                f"for dim={self.dim}, got {values.shape}"
            )
        rows = values.tolist()
        covariance = Covariance(rows if values.ndim == 1 else map(tuple, rows))
        largest = float((covariance.root**2).sum(axis=1).max())
        checks.positive("the largest variance of input_covariance", largest, *_VARIANCES)
        self._set(input_covariance=covariance)

    @property
    def _input_law(self) -> str:
        return "correlated" if self.input_decay or self.input_covariance else "normal"

    @property
    def _input_root(self) -> Floats:
        """(dim, dim), or (dim, 1) standard deviations."""
        if self.input_covariance:
            return np.asarray(self.input_covariance.root)
        variances = np.arange(1.0, self.dim + 1)[:, None] ** -self.input_decay
        return np.asarray(np.sqrt(variances / variances.mean()))

    def _with_inputs(self, native: _Native) -> _Native:
        if self._input_law == "correlated":
            native.correlate_inputs(self._input_root)
        return native
