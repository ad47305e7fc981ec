"""Finding the call that gives a fitted predictor's spread."""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from infocurves.adapters import inspection, pytorch


def with_return_std(predict: Callable[..., Any]) -> Callable[..., Any] | None:
    """A function like `predict` that takes `return_std`, if there is one."""
    model = inspection.owner(predict)
    if inspection.takes(predict, "return_std"):
        return _with_noise(model) if _is_gaussian_process(model) else predict
    passes_on = any(each.kind == each.VAR_KEYWORD for each in inspection.parameters(predict))
    if passes_on and pytorch.is_module(model) and inspection.takes(model, "return_std"):
        return predict
    if getattr(inspection.unwrapped(predict), "__name__", "") != "predict":
        return None
    if _is_method_of(model, "sklearn.model_selection._search", "BaseSearchCV"):
        return with_return_std(model.best_estimator_.predict)
    match getattr(model, "steps", None):
        case [*_, (str(), last)] if passes_on and hasattr(last, "predict"):
            inner = with_return_std(last.predict)
            return inner and _through(model, inner)
    return None


def warn_if_hidden(predict: Callable[..., Any]) -> None:
    """As by `lambda x: model.predict(x)`, whose model we cannot call in its place."""
    parts = (each for each in inspection.held(predict) if hasattr(each, "fit") or callable(each))
    asked = (each if pytorch.is_module(each) else getattr(each, "predict", None) for each in parts)
    if any(inspection.takes(each, "return_std") for each in asked):
        warnings.warn(
            f"{getattr(predict, '__qualname__', type(predict).__name__)} has no return_std, though "
            "a part of it has: it is scored as a point prediction, so its final error is its "
            "plugin error",
            stacklevel=2,
        )


def _is_method_of(model: Any, module: str, name: str) -> bool:
    """Whether its `predict` is this scikit-learn class's own, and not a subclass's."""
    owners = (each for each in type(model).__mro__ if "predict" in vars(each))
    return next(owners, object) is getattr(sys.modules.get(module), name, None)


def _is_gaussian_process(model: Any) -> bool:
    return _is_method_of(model, "sklearn.gaussian_process", "GaussianProcessRegressor")


def _with_noise(process: Any) -> Callable[..., Any]:
    """Its own spread leaves out `alpha`, the noise that it was told of."""
    noise = np.sqrt(np.mean(process.alpha)) * getattr(process, "_y_train_std", 1)

    def predict(x: Any, return_std: bool) -> Any:
        means, std = process.predict(x, return_std=return_std)
        return means, np.hypot(std, noise)

    return predict


def _through(pipeline: Any, last: Callable[..., Any]) -> Callable[..., Any]:
    """With metadata routing on, a pipeline itself would refuse to pass `return_std` on."""

    def predict(x: Any, return_std: bool) -> Any:
        for _, step in pipeline.steps[:-1]:
            x = step.transform(x) if hasattr(step, "transform") else x
        return last(x, return_std=return_std)

    return predict
