"""How a user's learner is fitted, and asked for its means, spreads and probabilities."""

import contextlib
import functools
import inspect
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from infocurves._support import AnyFloats, checks
from infocurves.adapters import seeding, tensors
from infocurves.learners import AnyLearner
from infocurves.learners.protocols import Estimator, FitFunction
from infocurves.processes import Process
from infocurves.processes.likelihoods import Bernoulli, Likelihood, Prediction

_LAWS = "the learner's probabilities"


def for_process(learner: AnyLearner, process: Process) -> Any:
    """Show the process to the learner, or to the estimators inside it, if they ask to see it."""
    if hasattr(learner, "for_process"):
        return learner.for_process(process)
    if not hasattr(learner, "__sklearn_clone__"):
        return learner
    inner = {
        name: value.for_process(process)
        for name, value in cast(Any, learner).get_params().items()
        if hasattr(value, "for_process")
    }
    return seeding.clone(learner).set_params(**inner) if inner else learner


def fit(learner: Estimator | FitFunction, x: Any, y: Any, seed: int) -> "Fitted":
    """Fit a fresh copy, seeded wherever it has no seed."""

    def fit_clone(x: Any, y: Any) -> Any:
        clone = seeding.seeded_clone(learner, seed)
        returned = clone.fit(x, y)
        # An immutable model returns its fitted self. Others return self, None or a history.
        predicts = any(
            hasattr(returned, name) for name in ("predict", "predict_proba", "sample_proba")
        )
        return returned if predicts else clone

    net = tensors.skorch_net(seeding.parts(learner))
    x = x if net is None else x.astype(tensors.skorch_floats(net))
    with _naming_dtypes(x):
        if net is not None:
            return Fitted(tensors.fit_skorch(functools.partial(fit_clone, x), net, y, x.dtype))
        return Fitted(fit_clone(x, y) if hasattr(learner, "fit") else learner(x, y))


@dataclass(frozen=True)
class Fitted:
    """`predictor` has `predict` or `predict_proba`, or is a function of x."""

    predictor: Any

    @property
    def model(self) -> Any:
        """The estimator behind a predictor such as `pipeline.predict`."""
        is_method = getattr(self.predictor, "__name__", "") in ("predict", "predict_proba")
        return getattr(self.predictor, "__self__", self.predictor) if is_method else self.predictor

    def prediction(self, x: AnyFloats, likelihood: Likelihood, metric: str) -> Prediction:
        """What the likelihood scores, in the right shapes."""
        if likelihood.classes:
            return Prediction(self.law(x, likelihood.classes))
        if metric == "final" and self._has_spread:
            means, std = self._call("predict", x, return_std=True)
            std = checks.column("the learner's predicted std", tensors.to_numpy(std), len(x))
        else:
            means, std = self._call("predict", x), None
        means = checks.column("the learner's prediction", tensors.to_numpy(means), len(x))
        return Prediction(means, std)

    def draws(self, x: AnyFloats, count: int, classes: int) -> AnyFloats:
        """The laws under each of about `count` models, (models, n, classes)."""
        if not hasattr(self.predictor, "sample_proba"):
            raise TypeError(
                'metric="joint" needs a learner with sample_proba(x, draws), which gives '
                f"probabilities (draws, n, classes), got {checks.show(self.predictor)}"
            )
        name, answer = "the value of sample_proba", self._call("sample_proba", x, count)
        given = checks.array(name, tensors.to_numpy(answer, is_law=np.ndim(answer) == 3))
        if given.ndim not in (2, 3) or given.shape[1] != len(x) or not len(given):
            raise ValueError(
                f"{name} must have shape (draws, {len(x)}, {classes}), got {given.shape}"
            )
        laws = self._by_class(given.reshape(len(given) * len(x), -1), len(given) * len(x), classes)
        return laws.reshape(len(given), len(x), classes)

    def law(self, x: AnyFloats, classes: int) -> AnyFloats:
        """The chance of each class, (n, classes)."""
        answer = self._call("predict_proba", x)
        given = checks.array(_LAWS, tensors.to_numpy(answer, is_law=np.ndim(answer) == 2))
        return self._by_class(given, len(x), classes)

    def _by_class(self, given: AnyFloats, rows: int, classes: int) -> AnyFloats:
        """A column for each class, with 0 for one that the learner does not know."""
        known = np.asarray(getattr(self.model, "classes_", range(classes)))
        if given.shape != (rows, len(known)) and classes == 2:
            ones = checks.column(f"{_LAWS} of a 1, if not one column for each class,", given, rows)
            return Bernoulli().law(ones)
        if given.shape != (rows, len(known)):
            raise ValueError(f"{_LAWS} must have shape ({rows}, {len(known)}), got {given.shape}")
        if not np.isin(known, range(classes)).all():
            labels = "0 and 1" if classes == 2 else f"0 to {classes - 1}"
            raise ValueError(f"{_LAWS} must be for the classes {labels}, got {checks.show(known)}")
        return cast(AnyFloats, given @ (known[:, None] == np.arange(classes)))

    def _call(self, method: str, x: AnyFloats, *more: Any, **options: Any) -> Any:
        function = getattr(self.predictor, method, self.predictor)
        if not callable(function):
            raise TypeError(
                f"learner must give a function of x or an object with {method}, "
                f"got {checks.show(self.predictor)}"
            )
        if self._skorch_net is not None:
            x = x.astype(tensors.skorch_floats(self._skorch_net))
        with tensors.predicting(self.model), _naming_dtypes(x):
            return function(tensors.argument(function, x), *more, **options)

    @functools.cached_property
    def _skorch_net(self) -> Any:
        return tensors.skorch_net(seeding.parts(self.model))

    @functools.cached_property
    def _has_spread(self) -> bool:
        if _gives_spread(self.model):
            return True
        held = seeding.parts([self.model, _enclosed(self.model)])
        if any(_takes_return_std(getattr(part, "predict", None)) for part in held):
            name = getattr(self.model, "__name__", f"{type(self.model).__name__}.predict")
            warnings.warn(
                f"{name} has no return_std, though a part of it has: "
                "it is scored as a point prediction, so its final error is its plugin error",
                stacklevel=2,
            )
        return False


def _gives_spread(model: Any) -> bool:
    if _takes_return_std(getattr(model, "predict", model)):
        return True
    match getattr(model, "steps", None):
        case [*_, (str(), last)]:  # a pipeline passes the argument on
            return _gives_spread(last)
    return False


def _enclosed(function: Any) -> list[Any]:
    """What a function such as `lambda x: model.predict(x)` holds on to."""
    held: list[Any] = []
    if isinstance(function, functools.partial):
        held = [function.func, *function.args, *function.keywords.values()]
    elif inspect.isfunction(function):
        with contextlib.suppress(ValueError):  # a variable that is not bound
            held = list(inspect.getclosurevars(function).nonlocals.values())
        held += function.__defaults__ or ()
    return [getattr(each, "__self__", each) for each in held]


def _takes_return_std(function: Any) -> bool:
    try:
        return "return_std" in inspect.signature(function).parameters
    except (TypeError, ValueError):  # not a function, or a built-in one
        return False


@contextlib.contextmanager
def _naming_dtypes(x: AnyFloats) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, TypeError) as error:
        if any(word in str(error) for word in ("dtype", "scalar type", "ScalarType")):
            error.add_note(
                f"the learner got x as {x.dtype}: pass a function (x, y) -> module that converts "
                "its data, as in torch.as_tensor(x).to(dtype)"
            )
        raise
