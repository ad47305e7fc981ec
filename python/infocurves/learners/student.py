"""What the students of the teacher-student experiments share: networks trained by a recipe."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from infocurves import _core
from infocurves._support import AnyFloats, Rng, checks, memory, seeds
from infocurves._support.checks import WORSENED, DivergedError
from infocurves.learners.base import RandomLearner
from infocurves.learners.recipe import Members, Recipe, Schedule, Stopping, Update
from infocurves.processes import Network as GaussianNetwork
from infocurves.processes import Process
from infocurves.processes.base import require_process
from infocurves.processes.network import NetworkProcess
from infocurves.relu import Network


class Student(RandomLearner):
    """The protocol that all students follow. `AdamNetwork` describes its arguments."""

    least_samples = 2
    _later = ("weight_decay", "schedule", "validation_fraction", "shuffle", "ensemble", "quick")

    def __init__(
        self,
        *,
        width: int | str = "tune",
        hidden_layers: int = 1,
        max_width: int | None = None,
        learning_rate: float | str = "auto",
        batch_size: int = 64,
        patience: int | None = 24,
        max_epochs: int = 1500,
        rng: Rng = None,
        teacher_width: int | None = None,
        random_state: Rng = None,
        activation: str = "relu",
        weight_decay: float = 0,
        schedule: str = "plateau",
        validation_fraction: float = 0.2,
        shuffle: bool = False,
        ensemble: int = 1,
        quick: bool = False,
    ) -> None:
        self.width = width
        self.hidden_layers = hidden_layers
        self.max_width = max_width
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.patience = patience
        self.max_epochs = max_epochs
        self.rng = rng
        self.teacher_width = teacher_width
        self.random_state = random_state
        self.activation = activation
        self.weight_decay = weight_decay
        self.schedule = schedule
        self.validation_fraction = validation_fraction
        self.shuffle = shuffle
        self.ensemble = ensemble
        self.quick = quick
        self._validate()

    def for_process(self, process: Process) -> Self:
        """A copy that knows the teacher's width."""
        require_process(process)
        if self.teacher_width is None and isinstance(process, NetworkProcess | GaussianNetwork):
            return self._replace(teacher_width=process.layer_sizes[1])
        return self._replace()

    def _fit(
        self, x: ArrayLike, rows: AnyFloats, targets: Any, classes: int, threads: int | None
    ) -> Self:
        samples, dim = rows.shape
        if samples < self.least_samples:
            raise ValueError(
                f"x must hold at least 2 samples, one to validate on, got {samples} sample(s)"
            )
        recipe = self._recipe().native(dim, samples, classes)
        threads = memory.threads_that_fit(
            checks.threads(threads),
            _core.fit_bytes(dim, samples, recipe),
            width=recipe.most_width,
            **{"x.shape": rows.shape},
        )
        sizes, members, history, search, queries, has_worsened = _core.fit(
            rows, targets, recipe, seeds.to_seed(self._rng), threads
        )
        if not members:
            which = "a member" if np.isfinite(search["validation_loss"]).any() else "every fit"
            raise DivergedError(f"{which} diverged: scale x and y down, or lower learning_rate")
        if has_worsened:
            warnings.warn(f"the fit {WORSENED}", stacklevel=4)
        form = self.activation, 1.0 if classes else None
        self.networks_ = [Network._from_dense(sizes, dense, *form) for dense in members]
        self.network_ = self.networks_[0]
        self.width_ = sizes[1]
        self.max_width_ = recipe.most_width
        self.queries_ = queries
        self.history_ = history
        self.search_ = search
        self._record_features(x, dim)
        return self

    def _outputs(self, x: ArrayLike) -> AnyFloats:
        """Each member's, along a first axis."""
        rows = self._fresh_rows(x, np.float32)
        return np.stack([network(rows) for network in self.networks_])

    @property
    def _method(self) -> str:
        return f"{self.kind}-quick" if self.quick else self.kind

    @property
    def _momentum(self) -> float | None:
        """None for Adam."""
        return None

    def _validate(self) -> None:
        self._recipe()
        self._check_seeds()

    def _recipe(self) -> Recipe:
        widths = self.width, self.max_width, self.teacher_width
        is_short = checks.boolean("quick", self.quick) and str(self.learning_rate) == "auto"
        return Recipe(
            Update(self.batch_size, self.weight_decay, self.shuffle, self._momentum),
            Schedule("short" if is_short else self.learning_rate, self.schedule),
            Stopping(self.patience, self.max_epochs, self.validation_fraction, self.quick),
            Members(*widths, self.hidden_layers, self.activation, self.ensemble),
        )
