"""How a student is trained, as one checked value. The core has the same parts."""

import math
from dataclasses import dataclass

from infocurves import _core
from infocurves._support import checks
from infocurves.relu import ACTIVATIONS

_SCHEMES = ("tune", "same", "4N", "best")
_SEARCHES = ("tune", "best")
_MOST_MEMBERS = 1000  # "joint" asks for as many draws


@dataclass(frozen=True)
class Update:
    """One step of Adam, or with a momentum of SGD."""

    batch_size: int
    weight_decay: float
    shuffle: bool
    momentum: float | None

    def __post_init__(self) -> None:
        checks.integer("batch_size", self.batch_size)
        if checks.non_negative("weight_decay", self.weight_decay):
            checks.positive("weight_decay", self.weight_decay, most=1e6)
        checks.boolean("shuffle", self.shuffle)

    def native(self) -> _core.Update:
        return _core.Update(round(self.batch_size), self.weight_decay, self.shuffle, self.momentum)


@dataclass(frozen=True)
class Schedule:
    """Where the rate starts, and what becomes of it."""

    learning_rate: float | str
    shape: str

    def __post_init__(self) -> None:
        checks.choice("schedule", self.shape, ("plateau", "cosine", "constant"))
        if isinstance(self.learning_rate, str):
            checks.choice("learning_rate, if not a number,", self.learning_rate, ("auto", "short"))
        else:
            checks.positive("learning_rate", self.learning_rate, 1e-30, 1e30)

    def native(self) -> _core.Schedule:
        rate, shape = self.learning_rate, getattr(_core.RateShape, self.shape)
        return _core.Schedule(0 if isinstance(rate, str) else rate, rate == "short", shape)


@dataclass(frozen=True)
class Stopping:
    patience: int | None
    max_epochs: int
    validation_fraction: float
    quick: bool

    def __post_init__(self) -> None:
        checks.share("validation_fraction", self.validation_fraction)
        checks.boolean("quick", self.quick)
        checks.integer("max_epochs", self.max_epochs, most=10**8)
        if self.patience is not None:
            checks.integer("patience", self.patience)

    def native(self) -> _core.Stopping:
        return _core.Stopping(
            round(self.patience or 0), round(self.max_epochs), self.validation_fraction, self.quick
        )


@dataclass(frozen=True)
class Members:
    """The networks that are trained. The best width is kept."""

    width: int | str
    max_width: int | None
    teacher_width: int | None
    hidden_layers: int
    activation: str
    ensemble: int

    def __post_init__(self) -> None:
        checks.choice("activation", self.activation, ACTIVATIONS)
        if isinstance(self.width, str):
            checks.choice("width, if not an integer,", self.width, _SCHEMES)
        else:
            checks.integer("width", self.width, most=checks.MOST_UNITS)
        checks.integer("ensemble", self.ensemble, most=_MOST_MEMBERS)
        if checks.integer("hidden_layers", self.hidden_layers, most=16) > 3:
            if self.width in _SEARCHES:
                raise ValueError(
                    f"hidden_layers must be from 1 to 3 for width={self.width!r}, got "
                    f"{self.hidden_layers}: give a width for up to 16"
                )
            if self.activation == "quadratic":  # each layer squares the last
                checks.integer('hidden_layers, for "quadratic",', self.hidden_layers, most=3)
        if self.max_width is not None:
            checks.integer("max_width", self.max_width, 2, checks.MOST_UNITS)
        if self.teacher_width is not None:
            checks.integer("teacher_width", self.teacher_width, most=2**32)

    def native(self, dim: int, samples: int, classes: int) -> _core.Members:
        least, most = self._width_range(dim, samples)
        activation = getattr(_core.Activation, self.activation)
        form = round(self.hidden_layers), activation, classes
        return _core.Members(least, most, *form, round(self.ensemble))

    def _width_range(self, dim: int, samples: int) -> tuple[int, int]:
        if self.width == "tune":
            rule = _paper_max_width(dim, self.teacher_width or dim, samples, self.hidden_layers)
            return 2, round(self.max_width or rule)
        if self.width == "best":
            raise ValueError(
                'width="best" is a median over the trials of a built-in process, so it works only '
                'in their curves: use "tune" or an integer'
            )
        if not isinstance(self.width, str):
            return round(self.width), round(self.width)
        if self.teacher_width is None:
            raise ValueError(
                f"width={self.width!r} needs a teacher with a width: pass teacher_width"
            )
        width = round(self.teacher_width) * (4 if self.width == "4N" else 1)
        return width, width


@dataclass(frozen=True)
class Recipe:
    update: Update
    schedule: Schedule
    stopping: Stopping
    members: Members

    def __post_init__(self) -> None:
        if self.stopping.validation_fraction == 0 and self.members.width in _SEARCHES:
            raise ValueError(
                f"validation_fraction must be above 0 for width={self.members.width!r}, which it "
                "chooses: give a width"
            )

    def native(self, dim: int, samples: int, classes: int = 0) -> _core.Recipe:
        """For data of these sizes. `classes` is 0 for regression."""
        steps = self.update.native(), self.schedule.native(), self.stopping.native()
        return _core.Recipe(*steps, self.members.native(dim, samples, classes))


def _paper_max_width(dim: int, teacher_width: int, samples: int, hidden_layers: int) -> int:
    """Table 3 of the paper."""
    size = math.sqrt(dim * teacher_width) + max(dim, teacher_width)
    if hidden_layers == 1:
        return int(32 + 8 * min(samples, size))
    return int((32 if hidden_layers == 2 else 16) + 4 * min(math.sqrt(samples), size))
