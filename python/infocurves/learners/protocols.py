"""What curves accept as a learner. Nothing need derive from these."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike


class Regressor(Protocol):
    def predict(self, x: Any, /) -> Any:
        """Means (n,) at x (n, dim). If it takes `return_std`, "final" uses its spread too."""


class Classifier(Protocol):
    def predict_proba(self, x: Any, /) -> ArrayLike:
        """Probabilities (n, classes), in the order of `classes_`, or the chances of a 1 (n,)."""


class Ensemble(Protocol):
    def sample_proba(self, x: Any, draws: int, /) -> ArrayLike:
        """For "joint": the probabilities under each of several models, (draws, n, classes)."""


class Estimator(Protocol):
    def fit(self, x: Any, y: Any, /) -> object:
        """Learn from x (n, dim) and y (n,). Return a predictor, or become one."""


class SequenceModel(Protocol):
    def __call__(self, earlier_tasks: Any, prefix: Any, /, *args: Any, **kwargs: Any) -> ArrayLike:
        """The law of the next token. A parameter `embeddings` gets the teacher's."""


Predictor: TypeAlias = Regressor | Classifier | Ensemble | Callable[[Any], Any]
FitFunction: TypeAlias = Callable[[Any, Any], Predictor]
