"""Meta-learning with a shared linear representation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from infocurves import _core
from infocurves._support import Floats, checks
from infocurves.processes.description import Description
from infocurves.processes.likelihoods import Categorical
from infocurves.processes.sequence import SequenceProcess


@dataclass(frozen=True, eq=False)
class LinearRepresentationTeacher:
    """The law of each task's tokens.

    Attributes:
        representation: ψ, (classes, rank), with orthonormal columns.
        weights: ξ, (tasks, rank).
        embeddings: None, since the tokens have none that learners know.
    """

    representation: Floats
    weights: Floats
    embeddings: None = None

    def __call__(self, prefix: ArrayLike = (), *, task: int = -1) -> Floats:
        """The law (classes,) of a task's next token. It is the same after every `prefix`."""
        tasks = len(self.weights)
        logits = self.representation @ self.weights[checks.integer("task", task, -tasks, tasks - 1)]
        return np.asarray(np.exp(logits - np.logaddexp.reduce(logits)))


@dataclass(frozen=True, kw_only=True)
class LinearRepresentation(SequenceProcess):
    """Tasks that share a low-rank representation of their class logits.

    ψ is a uniform d×r matrix with orthonormal columns. Each task draws ξ ~ N(0, I/r), and then
    independent tokens from softmax(ψξ).

    Args:
        classes: Number of tokens d.
        rank: Rank r, at most d.
        tasks: Number of tasks M.
    """

    kind = "linear-representation"

    classes: int
    rank: int
    tasks: int

    def __post_init__(self) -> None:
        classes = checks.units("classes", self.classes, least=2)
        self._set(
            classes=classes,
            rank=checks.integer("rank", self.rank, most=classes),
            tasks=checks.integer("tasks", self.tasks),
        )

    def describe(self) -> Description:
        outputs = Categorical(self.classes)
        return Description(inputs="tokens", family=self.kind, likelihood=outputs, tasks=self.tasks)

    def _native(self) -> _core.SequenceProcess:
        return _core.LinearRepresentation(self.classes, self.rank, self.tasks)

    def _teacher(self, parameters: Floats) -> LinearRepresentationTeacher:
        columns, weights = np.split(parameters, [self.classes * self.rank])
        return LinearRepresentationTeacher(
            columns.reshape(self.rank, self.classes).T, weights.reshape(self.tasks, self.rank)
        )
