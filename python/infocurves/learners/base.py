"""scikit-learn's estimator conventions, without depending on it."""

import inspect
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from infocurves._support import AnyFloats, checks


class Learner:
    """The base of the built-in learners. A user's own learner need not derive from it."""

    kind: ClassVar[str]
    #: The least sample size that `fit` takes.
    least_samples: ClassVar[int] = 1

    def predict(self, x: ArrayLike) -> Any:
        """Predictions (samples,) at x (samples, dim)."""
        raise NotImplementedError

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, by name."""
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Change constructor arguments. If one is refused, none is changed."""
        current = self.get_params()
        for name in params:
            checks.choice("parameter", name, current)
        self._replace(**params)
        vars(self).update(params)
        return self

    def score(self, x: ArrayLike, y: ArrayLike) -> float:
        """R² on x (samples, dim) and y (samples,), for scikit-learn's model selection."""
        predictions: AnyFloats = self.predict(x)
        targets = checks.column("y", y, len(predictions))
        if len(targets) < 2 or targets.min() == targets.max():
            raise ValueError("y must hold at least two different values for R² to exist")
        power = -np.frexp(np.abs(targets).max())[1]  # keeps the squares of y within range
        scaled = np.ldexp(targets, power)
        with np.errstate(over="ignore"):
            misses = scaled - np.ldexp(predictions.astype(np.float64), power)
            ratio = np.mean(misses**2) / scaled.var()
        return float(1 - checks.finite(ratio, "R² overflows: the predictions at x dwarf y"))

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = [
            f"{name}={checks.show(value)}"
            for name, value in self.get_params().items()
            if checks.show(value) != checks.show(defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags())

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        """The constructor's arguments. A subclass's **kwargs stand for those of its base."""
        defaults: dict[str, Any] = {}
        for owner in cls.__mro__[:-1]:
            parameters = inspect.signature(owner).parameters.values()
            defaults = {p.name: p.default for p in parameters if p.kind != p.VAR_KEYWORD} | defaults
            if all(p.kind != p.VAR_KEYWORD for p in parameters):
                break
        return defaults

    def _replace(self, **params: Any) -> Self:
        return type(self)(**self.get_params() | params)

    def _require_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            raise ValueError(f"this {type(self).__name__} is not fitted: call fit(x, y) first")
