"""The student of the teacher-student experiments: a network trained by Adam."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from infocurves import _core
from infocurves._support import AnyFloats, Rng, checks, memory, seeds
from infocurves._support.checks import DivergedError
from infocurves.learners.base import RandomLearner
from infocurves.learners.conventions import takes_capital_x
from infocurves.processes import Network as GaussianNetwork
from infocurves.processes import Process
from infocurves.processes.base import require_process
from infocurves.processes.network import NetworkProcess
from infocurves.relu import ACTIVATIONS, Network

_SCHEMES = ("tune", "same", "4N", "best")


class AdamStudent(RandomLearner):
    """The protocol that both students follow. `AdamNetwork` describes its arguments."""

    least_samples = 2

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
        settings = self._settings(dim, samples, classes)
        threads = memory.threads_that_fit(
            checks.threads(threads),
            _core.fit_bytes(dim, samples, settings),
            width=settings.most_width,
            **{"x.shape": rows.shape},
        )
        sizes, dense, history, search = _core.fit(
            rows, targets, settings, seeds.to_seed(self._rng), threads
        )
        if not np.isfinite(search["validation_loss"]).any():
            raise DivergedError("every fit diverged: scale x and y down, or lower learning_rate")
        self.network_ = Network._from_dense(sizes, dense, self.activation, 1.0 if classes else None)
        self.width_ = sizes[1]
        self.max_width_ = settings.most_width
        self.queries_ = int(search["queries"].sum())
        self.history_ = history
        self.search_ = search
        self._record_features(x, dim)
        return self

    def _validate(self) -> None:
        checks.choice("activation", self.activation, ACTIVATIONS)
        if isinstance(self.width, str):
            checks.choice("width, if not an integer,", self.width, _SCHEMES)
        else:
            checks.integer("width", self.width, most=checks.MOST_UNITS)
        if isinstance(self.learning_rate, str):
            checks.choice("learning_rate, if not a number,", self.learning_rate, ("auto", "short"))
        else:
            checks.positive("learning_rate", self.learning_rate, 1e-30, 1e30)
        checks.integer("hidden_layers", self.hidden_layers, most=3)
        checks.integer("batch_size", self.batch_size)
        checks.integer("max_epochs", self.max_epochs, most=10**8)
        self._check_seeds()
        if self.max_width is not None:
            checks.integer("max_width", self.max_width, 2, checks.MOST_UNITS)
        if self.patience is not None:
            checks.integer("patience", self.patience)
        if self.teacher_width is not None:
            checks.integer("teacher_width", self.teacher_width, most=2**32)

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

    def _settings(self, dim: int, samples: int, classes: int = 0) -> _core.FitSettings:
        return _core.FitSettings(
            *self._width_range(dim, samples),
            hidden_layers=round(self.hidden_layers),
            learning_rate=0 if isinstance(self.learning_rate, str) else self.learning_rate,
            short_range_test=self.learning_rate == "short",
            batch_size=round(self.batch_size),
            patience=round(self.patience or 0),
            max_epochs=round(self.max_epochs),
            activation=getattr(_core.Activation, self.activation),
            classes=classes,
        )


class AdamNetwork(AdamStudent):
    """A network, fitted as in section 8 of the supervised-learning paper, in float32.

    Args:
        width: Units in each hidden layer, or a scheme. "tune" searches from 2 to `max_width`.
            "same" is the teacher's N, and "4N" four times that. "best", for curves only, is the
            median tuned width of trials 0 to 31 at each sample size.
        hidden_layers: 1, 2 or 3.
        max_width: The top of the search. None is the paper's rule.
        learning_rate: Adam's first rate. "auto" finds it by the paper's range test, and "short" by
            one that takes a twelfth of the steps.
        batch_size: Points in each step.
        patience: Stop after this many epochs without a 1% gain. None runs every epoch.
        max_epochs: The most epochs for each width.
        rng: Seeds the initial weights. Curves seed each trial if it is None.
        teacher_width: The teacher's N, which curves fill in. Without it the paper's rule takes
            N = d.
        random_state: scikit-learn's name for `rng`. It counts where `rng` is None.
        activation: "relu", "tanh", "erf" or "quadratic", as in `processes.Network`.

    Attributes:
        width_: The width kept.
        max_width_: The top of the search, or the fixed width.
        queries_: Points passed through a network, over all widths, range tests and validation.
        history_: For each epoch of the kept width, a record of `training_loss`, `validation_loss`
            (mean squared errors) and `learning_rate`.
        search_: For each width tried, a record of `width`, `validation_loss` and `queries`.
        network_: The fitted `infocurves.relu.Network`.
        n_features_in_: The dim of the x that it was fitted to.
        feature_names_in_: The names of its columns, if it had any.
    """

    kind = "adam-network"

    @takes_capital_x
    def fit(self, x: ArrayLike, y: ArrayLike, *, threads: int | None = 1) -> Self:
        """Fit to x (samples, dim) and y (samples,). The last ⌊samples/5⌋ + 1 points validate.

        More `threads` run the width search ahead, with the same result. None is every CPU.
        """
        self._validate()
        return self._fit(x, *self._data(x, y, np.float32), 0, threads)

    @takes_capital_x
    def predict(self, x: ArrayLike) -> AnyFloats:
        """Predictions (samples,) at x (samples, dim)."""
        rows = self._fresh_rows(x, np.float32)
        return self.network_(rows)


def _paper_max_width(dim: int, teacher_width: int, samples: int, hidden_layers: int) -> int:
    """Table 3 of the paper."""
    size = math.sqrt(dim * teacher_width) + max(dim, teacher_width)
    if hidden_layers == 1:
        return int(32 + 8 * min(samples, size))
    return int((32 if hidden_layers == 2 else 16) + 4 * min(math.sqrt(samples), size))
