"""Cloning, seeding and calling users' learners, as scikit-learn and PyTorch users write them."""

import contextlib
import copy
import inspect
import sys
import warnings
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from infocurves._support import AnyFloats, checks
from infocurves.learners import AnyLearner
from infocurves.learners.protocols import Estimator, FitFunction, Predictor
from infocurves.processes import Process
from infocurves.processes.likelihoods import Bernoulli, Likelihood, Prediction

_SEED_NAMES = ("rng", "random_state")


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
    return _clone(learner).set_params(**inner) if inner else learner


def fit_clone(learner: Estimator | FitFunction, x: Any, y: Any, seed: int) -> Predictor:
    """Fit a fresh copy, seeded wherever it has no seed, and return what predicts."""
    if not hasattr(learner, "fit"):
        return learner(x, y)
    clone = _clone(learner)
    for part in _parts(clone, set()):
        for name in _SEED_NAMES:
            if vars(part).get(name, False) is None:
                vars(part)[name] = seed
    returned = clone.fit(x, y)
    # An immutable model returns its fitted self. Others return self, None or a history.
    predicts = hasattr(returned, "predict") or hasattr(returned, "predict_proba")
    return cast(Predictor, returned if predicts else clone)


def prediction(fitted: Predictor, x: AnyFloats, likelihood: Likelihood, metric: str) -> Prediction:
    """What the likelihood scores, in the right shapes."""
    if likelihood.classes:
        name = "the learner's probabilities"
        given = checks.array(name, predict(fitted, x, "predict_proba"))
        classes = np.asarray(getattr(fitted, "classes_", (0, 1)))
        if given.shape != (len(x), len(classes)):
            ones = checks.column(f"{name} of a 1, if not one column for each class,", given, len(x))
            return Prediction(Bernoulli().law(ones))
        if not np.isin(classes, (0, 1)).all():
            raise ValueError(f"{name} must be for the classes 0 and 1, got {checks.show(classes)}")
        return Prediction(given @ (classes[:, None] == np.arange(2)))
    if metric == "final" and (both := predict_with_std(fitted, x)) is not None:
        means, std = both
        std = checks.column("the learner's predicted std", std, len(x))
    else:
        means, std = predict(fitted, x), None
    return Prediction(checks.column("the learner's prediction", means, len(x)), std)


def predict(fitted: Predictor, x: AnyFloats, method: str = "predict") -> Any:
    function = getattr(fitted, method, fitted)
    if not callable(function):
        raise TypeError(
            f"learner must give a function of x or an object with {method}, "
            f"got {checks.show(fitted)}"
        )
    torch = sys.modules.get("torch")
    with predicting(fitted):
        if torch is not None and isinstance(function, torch.nn.Module):
            return function(torch.as_tensor(x).to(next(function.parameters()))).cpu()
        return function(x)


@contextlib.contextmanager
def predicting(model: Any) -> Iterator[None]:
    """Turn off PyTorch's gradients, and a module's dropout and batch statistics, for a while."""
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    modules = model.modules() if isinstance(model, torch.nn.Module) else ()
    training = [module for module in modules if module.training]
    try:
        if training:
            model.eval()
        with torch.no_grad():
            yield
    finally:
        for module in training:
            module.training = True


def predict_with_std(fitted: Any, x: AnyFloats) -> Any:
    """(prediction, std), or None from a learner that predicts only a point."""
    function = getattr(fitted, "predict", fitted)
    steps = getattr(fitted, "steps", None)  # a pipeline passes the argument on
    if _takes_return_std(function) or (
        isinstance(steps, list) and _takes_return_std(steps[-1][1].predict)
    ):
        with predicting(fitted):
            return function(x, return_std=True)
    if any(_takes_return_std(getattr(part, "predict", None)) for part in _parts(fitted, set())):
        warnings.warn(
            f"{type(fitted).__name__}.predict has no return_std, though a part of it has: "
            "it is scored as a point prediction, so its final error is its plugin error",
            stacklevel=2,
        )
    return None


def _takes_return_std(function: Any) -> bool:
    try:
        return "return_std" in inspect.signature(function).parameters
    except (TypeError, ValueError):  # not a function, or a built-in one
        return False


def _clone(learner: Any) -> Any:
    if hasattr(learner, "__sklearn_clone__"):
        return learner.__sklearn_clone__()
    return copy.deepcopy(learner)


def _parts(value: Any, seen: set[int]) -> Iterator[Any]:
    """The learner, and the estimators and cross-validation splitters that it holds."""
    if id(value) in seen or isinstance(value, type):
        return
    seen.add(id(value))
    if isinstance(value, list | tuple):
        children = value
    elif hasattr(value, "__dict__") and (hasattr(value, "fit") or hasattr(value, "get_n_splits")):
        yield value
        children = list(vars(value).values())
    else:
        return
    for child in children:
        yield from _parts(child, seen)
