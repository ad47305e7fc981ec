"""What a process's `sample` returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from infocurves._checks import AnyFloats, Floats

if TYPE_CHECKING:
    import pandas as pd


class Teachers(Sequence[Any]):
    """The teachers of a batch, each built from its row of `parameters` when it is asked for."""

    def __init__(self, build: Callable[[Floats], Any], parameters: Floats) -> None:
        self._build = build
        self.parameters = parameters

    def __len__(self) -> int:
        return len(self.parameters)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Teachers(self._build, self.parameters[index])
        return self._build(self.parameters[index])

    def __repr__(self) -> str:
        return f"Teachers({len(self)})"


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """Teachers and their data. The leading axes are (teachers, samples).

    Attributes:
        x: The inputs, with a last axis of length dim.
        y: The observed outputs.
        mean: The noiseless outputs.
        teachers: One callable for each teacher, which shows its weights.
        seed: Pass it as `rng` to draw this batch again.
    """

    x: AnyFloats
    y: NDArray[Any]
    mean: AnyFloats
    teachers: Sequence[Any]
    seed: int
    first_teacher: int = 0

    def __repr__(self) -> str:
        return f"Batch(teachers={len(self.y)}, samples={self.y.shape[-1]}, seed={self.seed})"

    def to_frame(self) -> pd.DataFrame:
        """A row for each teacher and sample."""
        import pandas as pd

        teacher, sample = np.indices(self.y.shape).reshape(2, -1)
        columns: dict[str, Any] = {"teacher": teacher + self.first_teacher, "sample": sample}
        columns |= {f"x{k}": self.x[..., k].ravel() for k in range(self.x.shape[-1])}
        return pd.DataFrame(columns | {"y": self.y.ravel(), "mean": self.mean.ravel()})
