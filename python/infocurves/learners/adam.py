"""The student of the teacher-student experiments: a network trained by Adam."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from infocurves import _core
from infocurves._support import AnyFloats, Rng, checks, memory, seeds
from infocurves._support.checks import DivergedError
from infocurves.learners.base import RandomLearner
from infocurves.learners.conventions import takes_capital_x
from infocurves.learners.recipe import Members, Recipe, Schedule, Stopping, Update
from infocurves.processes import Network as GaussianNetwork
from infocurves.processes import Process
from infocurves.processes.base import require_process
from infocurves.processes.network import NetworkProcess
from infocurves.relu import Network


class AdamStudent(RandomLearner):
    """The protocol that both students follow. `AdamNetwork` describes its arguments."""

    least_samples = 2
    activation = "relu"  # for pickles from before this argument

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
        recipe = self._recipe().native(dim, samples, classes)
        threads = memory.threads_that_fit(
            checks.threads(threads),
            _core.fit_bytes(dim, samples, recipe),
            width=recipe.most_width,
            **{"x.shape": rows.shape},
        )
        sizes, dense, history, search = _core.fit(
            rows, targets, recipe, seeds.to_seed(self._rng), threads
        )
        if not np.isfinite(search["validation_loss"]).any():
            raise DivergedError("every fit diverged: scale x and y down, or lower learning_rate")
        self.network_ = Network._from_dense(sizes, dense, self.activation, 1.0 if classes else None)
        self.width_ = sizes[1]
        self.max_width_ = recipe.most_width
        self.queries_ = int(search["queries"].sum())
        self.history_ = history
        self.search_ = search
        self._record_features(x, dim)
        return self

    def _validate(self) -> None:
        self._recipe()
        self._check_seeds()

    def _recipe(self) -> Recipe:
        return Recipe(
            Update(self.batch_size),
            Schedule(self.learning_rate),
            Stopping(self.patience, self.max_epochs),
            Members(
                self.width, self.max_width, self.teacher_width, self.hidden_layers, self.activation
            ),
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
