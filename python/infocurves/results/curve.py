"""Learning curves, and the sample complexities read from them."""

from __future__ import annotations

import dataclasses
import math
import pickle
import re
import warnings
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from infocurves._support import Floats, Ints, checks, memory, seeds
from infocurves.results.base import Line, Result, text_table
from infocurves.statistics import crossing
from infocurves.statistics.crossing import standard_error

if TYPE_CHECKING:
    import pandas as pd

    from infocurves.results.extrapolation import Extrapolation

_NOISE_IN_A_NAME = re.compile(r"noise_std=([\d.e+-]+)")
_MOST_ERROR = 1e280  # leaves room for sums over trials, and for a bootstrap's reach
_NARROW_SPREAD = 0.8  # of σ, which leaves room for a learner that estimates the noise

HEAVY_ADVICE = "raise trials, or use rtol in a search"


class PrecisionWarning(UserWarning):
    """A search ended before T_ε was known within its `rtol`."""


class HeavyTrialsWarning(UserWarning):
    """A mean rests on a few heavy trials, so it and its standard error are unreliable."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Curve(Result):
    """Error against sample size. It is in nats, unless it is from your own measurements.

    Attributes:
        samples: The sample sizes T, (sizes,).
        errors: Each trial's error at each size, (trials, sizes).
        metric: "plugin", "final", "average" or "joint", or "measured" for your own.
        seed: Pass it as `rng` to get this curve again.
        label: The learner's name.
        process: The process that generated the data. Only its name survives a sweep, or pickling
            if it holds a lambda.
        details: More arrays shaped like `errors`: "seconds", and what the learner reports, such
            as "fit.width" and "fit.queries".
        trial_numbers: The trial of each row, (trials,). From 0, unless a table lacked some.
    """

    samples: Ints
    errors: Floats
    metric: str
    seed: int
    label: str
    process: Any = None
    details: dict[str, NDArray[Any]] = field(default_factory=dict)
    trial_numbers: Any = None

    _least_samples: ClassVar[int] = 1

    def __post_init__(self) -> None:
        samples = checks.sample_sizes(self.samples, self._least_samples)
        errors = self._checked_errors()
        if errors.shape[1:] != samples.shape or errors.size == 0:
            raise ValueError(
                f"errors must have shape (trials, {len(samples)}), a column for each of the "
                f"samples, got {errors.shape}"
            )
        if (largest := max(np.nanmax(errors), -np.nanmin(errors))) > _MOST_ERROR:
            raise ValueError(f"errors must be at most {_MOST_ERROR:g}, got {largest:g}")
        if not isinstance(self.details, dict) or any(
            np.shape(values) != errors.shape for values in self.details.values()
        ):
            raise ValueError(f"details must be a dict of arrays of shape {errors.shape}")
        checks.text("metric", self.metric)
        checks.text("label", self.label)
        seed = checks.integer("seed", self.seed, 0, seeds.SEED_LIMIT - 1)
        numbers = np.arange(len(errors))
        if self.trial_numbers is not None:
            numbers = checks.within(
                "trial_numbers", self.trial_numbers, 0, checks.MOST_SAMPLES, True
            ).astype(np.int64)
        if np.array_equal(numbers, np.arange(numbers.size)):
            # Plain numbers follow the rows, so that `dataclasses.replace` may change how many.
            numbers = np.arange(len(errors))
        if numbers.shape != (len(errors),):
            raise ValueError(f"trial_numbers must have shape ({len(errors)},), got {numbers.shape}")
        # One layout, since the order of a sum decides its last bit.
        details = {name: np.ascontiguousarray(values) for name, values in self.details.items()}
        checked = {"samples": samples, "errors": errors, "seed": seed, "details": details}
        vars(self).update(checked, trial_numbers=numbers)

    def _checked_errors(self) -> Floats:
        return np.asarray(checks.array("errors", self.errors), np.float64)

    @staticmethod
    def from_frame(
        frame: pd.DataFrame,
        *,
        samples: Hashable = "samples",
        error: Hashable = "error",
        trial: Hashable | None = None,
        unit: str | None = None,
        label: str | None = None,
    ) -> Curve:
        """A curve from your own table, which has a row for each run of one learner.

        Sizes may have unlike numbers of runs. `errors` is then NaN where a size lacks a trial.

        Args:
            frame: A pandas table, as from `pandas.read_csv`.
            samples: The column of sample sizes.
            error: The column of errors. Lower is better, and none is negative.
            trial: The column that names each run's seed or split. None takes a column "trial" if
                there is one, and otherwise counts the rows of each size.
            unit: What the errors measure, such as "error rate", for plots and tables.
            label: The learner's name. None is the name of the error column.

        Examples:
            >>> import pandas as pd
            >>> from infocurves import Curve
            >>> runs = pd.DataFrame({"n": [100, 100, 400, 400], "wrong": [0.21, 0.19, 0.09, 0.11]})
            >>> curve = Curve.from_frame(runs, samples="n", error="wrong", unit="error rate")
            >>> curve.mean.round(2).tolist(), round(curve.sample_complexity(0.16).samples)
            ([0.2, 0.1], 156)
        """
        from infocurves.results import measured

        return measured.from_frame(frame, samples, error, trial, unit, label)

    @staticmethod
    def from_sklearn(
        train_sizes: Any, errors: Any, *, unit: str | None = None, label: str = "learner"
    ) -> Curve:
        """A curve from scikit-learn's `learning_curve`, with a trial for each split.

        Splits of one data set overlap, so its intervals leave out the luck of that data set.

        Args:
            train_sizes: The numbers of samples that it returned, (sizes,).
            errors: Its test scores as errors, (sizes, splits): `1 - scores` for an accuracy, and
                `-scores` for a scorer whose name starts with "neg".
            unit: What the errors measure, such as "error rate", for plots and tables.
            label: The learner's name.

        Examples:
            >>> import numpy as np
            >>> from infocurves import Curve
            >>> accuracy = np.array([[0.7, 0.8], [0.85, 0.95]])
            >>> Curve.from_sklearn([50, 200], 1 - accuracy).mean.round(2).tolist()
            [0.25, 0.1]
        """
        from infocurves.results import measured

        return measured.from_sklearn(train_sizes, errors, unit, label)

    def extrapolate(self, *, floor: float | None = None, confidence: float = 0.95) -> Extrapolation:
        """Fit floor + a·T^(−b), to predict the error at larger sizes.

        The curve must fall, over at least four sizes.

        Args:
            floor: The error that no amount of data removes. None fits it.
            confidence: The level of the band, which allows for noise and for a wrong model.

        Examples:
            >>> import numpy as np
            >>> from infocurves import Curve
            >>> sizes = np.array([100, 200, 400, 800, 1600])
            >>> fit = Curve.from_sklearn(sizes, 0.05 + 2 / np.sqrt(sizes)).extrapolate()
            >>> round(fit.floor, 3), round(float(fit.predict(6400).mean), 3)
            (0.05, 0.075)
            >>> round(fit.samples_for(0.09).samples)
            2500
        """
        from infocurves.results.extrapolation import extrapolate

        return extrapolate(self, floor, confidence)

    @property
    def unit(self) -> str | None:
        """Of its errors: "nats", or what your own measurements were given."""
        return "nats"

    @property
    def trials(self) -> int:
        """The number of trials."""
        return len(self.errors)

    @property
    def mean(self) -> Floats:
        """The mean error over trials, (sizes,)."""
        return np.asarray(self.errors.mean(axis=0))

    @property
    def stderr(self) -> Floats:
        """The standard error of `mean`, (sizes,)."""
        return standard_error(self.errors)

    @property
    def bayes(self) -> Curve:
        """The part of `BayesLinear`'s error that the Bayes learner also makes."""
        return self._part("bayes", "Bayes optimum")

    @property
    def excess(self) -> Curve:
        """The rest of `BayesLinear`'s error: KL(Bayes prediction ‖ its prediction)."""
        return self._part("excess", f"excess of {self.label}")

    def _part(self, name: str, label: str) -> Curve:
        if name not in self.details:
            raise AttributeError(f"the curve of {self.label} on {self.process} has no {name} part")
        part: dict[str, Any] = {"errors": self.details[name], "label": label, "details": {}}
        shared = {each.name: getattr(self, each.name) for each in dataclasses.fields(Curve)}
        return Curve(**shared | part)

    def sample_complexity(self, epsilon: float, *, confidence: float = 0.95) -> SampleComplexity:
        """The least T at which this curve's mean is at most `epsilon`.

        Args:
            epsilon: The target, in the curve's unit. Past the last size, use `extrapolate`.
            confidence: The interval's level.
        """
        epsilon = checks.positive("epsilon", epsilon)
        confidence = checks.confidence(confidence)
        if self.trials < crossing.NORMAL_FROM_TRIALS:
            sizes = len(self.samples)
            memory.require(48.0 * crossing.RESAMPLES * sizes, **{"len(samples)": sizes})
        samples, order = np.unique(self.samples, return_index=True)
        mean = self._trend(samples, self.mean[order])
        below = mean <= epsilon
        first = int(below.argmax())
        band = self._band(confidence)[:, order]
        low, high = crossing.first_crossing(samples, band, epsilon).tolist()
        # The curve cannot tell how far below its first size, or above its last, a crossing lies.
        if low <= samples[0]:
            low = 1.0
        elif band[0, np.searchsorted(samples, min(low, samples[-1]))] <= 0:
            low = float(samples[samples < low][-1])
        interval = (min(low, float(samples[-1])), high)
        return SampleComplexity(
            epsilon=epsilon,
            samples=float(crossing.first_crossing(samples, mean[None], epsilon)[0]),
            rung=int(samples[first]) if below.any() else math.inf,
            interval=interval,
            confidence=confidence,
            starts_below=bool(below[0]),
            rises_again=bool(below.any() and not below[first:].all()),
            curve=self,
        )

    def _trend(self, samples: Ints, mean: Floats) -> Floats:
        """What a crossing is read from, given the means at rising sizes."""
        return mean

    def _resampled_complexities(self, epsilon: float) -> Floats:
        """Bootstrap draws of T_ε. Curves that share their teachers are resampled alike."""
        samples, order = np.unique(self.samples, return_index=True)
        means = crossing.resampled_means(self.errors[:, order], self._bootstrap_key())
        means = np.array([self._trend(samples, mean) for mean in means])
        draws = crossing.first_crossing(samples, means, epsilon)
        # A resample that ends just above the target is continued as 1/T.
        return np.where(np.isfinite(draws), draws, samples[-1] * means[:, -1] / epsilon)

    def _bootstrap_key(self) -> int:
        return seeds.stream_key(self.seed, "bootstrap", str(self.process))

    def _band(self, confidence: float) -> Floats:
        """(2, sizes) confidence limits for the true curve."""
        return crossing.confidence_band(self.errors, confidence, self._bootstrap_key())

    def _at(self, order: NDArray[Any]) -> Self:
        details = {name: values[:, order] for name, values in self.details.items()}
        return dataclasses.replace(
            self, samples=self.samples[order], errors=self.errors[:, order], details=details
        )

    def _of_trials(self, rows: NDArray[Any]) -> Self:
        details = {name: values[rows] for name, values in self.details.items()}
        numbers = self.trial_numbers[rows]
        return dataclasses.replace(
            self, errors=self.errors[rows], details=details, trial_numbers=numbers
        )

    @property
    def _rising(self) -> NDArray[Any]:
        """The columns of its distinct positive sizes, in order."""
        sizes, order = np.unique(self.samples, return_index=True)
        return np.asarray(order[sizes > 0])

    @property
    def _bracket(self) -> list[Floats]:
        """Arrays like `errors`, between whose means the true curve lies."""
        return [self.errors]

    @property
    def _fewest_trials(self) -> int:
        return self.trials

    @property
    def _trial_names(self) -> NDArray[Any]:
        return np.asarray(self.trial_numbers)

    @property
    def _on_data(self) -> bool:
        """Whether trial i saw the data of teacher i."""
        return True

    @property
    def _data_name(self) -> str:
        """Of a stored curve's process only the name is left. Noise levels share their draws."""
        return _NOISE_IN_A_NAME.sub("", str(self.process))

    @property
    def _noise_std(self) -> float | None:
        named = _NOISE_IN_A_NAME.search(str(self.process))
        return float(named[1]) if named else None

    def _warn_of_cautions(self, stacklevel: int = 3) -> None:
        for caution in self._cautions():
            warnings.warn(f"{self.label} on {self.process}: {caution}", stacklevel=stacklevel)

    def _warn_of_heavy_trials(self, stacklevel: int = 3) -> None:
        if (heavy := self._heavy()).any():
            warnings.warn(
                f"{self.label} on {self.process}: at samples={self.samples[heavy].tolist()} the "
                f"mean rests on a few heavy trials of its {self.trials}, so it may be further off "
                f"than its standard error suggests: {HEAVY_ADVICE}",
                HeavyTrialsWarning,
                stacklevel=stacklevel,
            )

    def _heavy(self) -> NDArray[np.bool_]:
        shares = np.abs(self.errors) / np.maximum(np.abs(self.errors).max(axis=0), 1e-300)
        sums = shares.sum(axis=0), (shares**2).sum(axis=0)
        return np.asarray(crossing.rests_on_few(self.trials, *sums))

    def _cautions(self) -> list[str]:
        """Where the errors are not quite those of the learner that the user had in mind."""
        found = []
        if np.any(marked := self.details.get("fit.one_class", 0)):
            found.append(
                f"it failed on {np.sum(marked):.0f} samples that held one class, at samples="
                f"{self.samples[np.any(marked, axis=0)].tolist()}. Those trials predict add-one "
                'frequencies, and "fit.one_class" marks them'
            )
        if np.any(marked := self.details.get("fit.unseen_class", 0)):
            found.append(
                f"{np.sum(marked):.0f} samples lacked a class, at samples="
                f"{self.samples[np.any(marked, axis=0)].tolist()}. It got its add-one frequency, "
                'and "fit.unseen_class" marks them'
            )
        spreads = np.median(self.details.get("fit.spread", [[1]]), axis=0)
        if (narrow := spreads < _NARROW_SPREAD).any():
            found.append(
                f"its spread is below σ at samples={self.samples[narrow].tolist()}, down to "
                f"{spreads.min():.2g} σ, which raises its final error. return_std must include "
                "the noise: give a Gaussian process a WhiteKernel in place of alpha"
            )
        return found

    def _statistics(self) -> dict[str, Any]:
        return {"samples": self.samples, "mean": self.mean, "stderr": self.stderr}

    def _columns(self) -> dict[str, Any]:
        means = {name: values.mean(axis=0) for name, values in self.details.items()}
        about = {"metric": self.metric, "trials": self.trials, "seed": self.seed}
        return {"label": self.label} | self._statistics() | about | means

    def _lines(self) -> list[Line]:
        low, high = self._drawn_band()
        about: dict[str, Any] = {"metric": self.metric, "noise_std": self._noise_std}
        return [Line(self.label, self.samples, self.mean, low, high, **about)]

    def _drawn_band(self) -> tuple[Floats, Floats]:
        return self.mean - self.stderr, self.mean + self.stderr

    def __getstate__(self) -> dict[str, Any]:
        # A lambda in a Custom process must not keep the numbers from being saved.
        try:
            pickle.dumps(self.process)
        except (pickle.PicklingError, AttributeError, TypeError):
            return vars(self) | {"process": str(self.process)}
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"trial_numbers": np.arange(len(state["errors"]))} | state)

    def _captions(self) -> list[str]:
        title = (
            f"{self.label} on {self.process}: {self.metric} error in nats, "
            f"{self.trials} trials, seed {self.seed}"
        )
        return [title, *(f"Note: {caution}." for caution in self._cautions())]

    def __repr__(self) -> str:
        title, *notes = self._captions()
        return "\n".join([text_table(title, self._statistics()), *notes])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SampleComplexity(Result):
    """T_ε, the least sample size whose mean error is at most ε.

    Attributes:
        epsilon: The target ε, in the curve's unit.
        samples: T_ε, interpolated on log-log axes at the first crossing. inf if it is not reached.
        rung: The first measured size that reaches the target, or inf.
        interval: Where the ends of a bootstrap band around the curve reach ε. An end that lies
            outside the measured sizes is 1 or inf.
        confidence: The interval's level.
        starts_below: The smallest size already reaches the target, so T_ε may be smaller.
        rises_again: The mean is above ε again at some later size.
        curve: The curve that it was read from.
        rtol: The precision that its search aimed for, or None.
        shortfall: Why it is not good to `rtol`. Empty if it is, or if there is no `rtol`.
        _basis: Internal. Where one size has more trials than `curve`, values that count those too.
    """

    epsilon: float
    samples: float
    rung: float
    interval: tuple[float, float]
    confidence: float
    starts_below: bool
    rises_again: bool
    curve: Curve
    rtol: float | None = None
    shortfall: str = ""
    _basis: Curve | None = None

    @property
    def trials(self) -> int:
        """The teachers behind it. With `rtol`, one size may have more of them than `curve` has."""
        return self._read_from.trials

    @property
    def _read_from(self) -> Curve:
        return self._basis or self.curve

    @property
    def reached(self) -> bool:
        """Whether any measured size reaches the target."""
        return math.isfinite(self.samples)

    @property
    def metric(self) -> str:
        """The curve's metric."""
        return self.curve.metric

    @property
    def seed(self) -> int:
        """Pass it as `rng` to get this result again."""
        return self.curve.seed

    @property
    def _is_upper_limit(self) -> bool:
        """The curve starts below the target, and so does its whole band."""
        return self.starts_below and self.interval[1] <= self.samples

    @property
    def _neighbours(self) -> NDArray[np.bool_]:
        """Marks the sizes that T_ε is interpolated between."""
        sizes = self.curve.samples
        before, after = sizes[sizes < self.samples], sizes[sizes >= self.samples]
        return np.isin(sizes, [before.max(initial=0), after.min() if after.size else 0])

    @property
    def _rests_on_few(self) -> bool:
        return bool(self.curve._heavy()[self._neighbours].any())

    @property
    def note(self) -> str:
        """What a reader of `samples` must also know, or an empty string."""
        unsure = self.starts_below and not self._is_upper_limit
        notes = {
            f"not reached by T = {self.curve.samples.max()}": not self.reached,
            "at most: the curve starts below the target": self._is_upper_limit,
            "the curve starts below the target, but within its noise: raise trials": unsure,
            "the curve rises above the target again": self.rises_again,
            self.shortfall: bool(self.shortfall),
        }
        return "; ".join(note for note, applies in notes.items() if applies)

    def _warn_of_cautions(self) -> None:
        """Only about the sizes that T_ε rests on."""
        sizes = self.curve.samples
        if self.reached or self.curve._cautions():
            self.curve._at(sizes == min(self.rung, sizes.max()))._warn_of_cautions(stacklevel=4)
        if self.shortfall:
            warnings.warn(self._shortfall_in_full, PrecisionWarning, stacklevel=3)
        else:
            self.curve._at(self._neighbours)._warn_of_heavy_trials(stacklevel=4)

    @property
    def _shortfall_in_full(self) -> str:
        return (
            f"{self.curve.label} on {self.curve.process} at ε = {self.epsilon:g}: {self.shortfall}"
        )

    def _row(self) -> dict[str, Any]:
        low, high = self.interval
        return {
            "epsilon": self.epsilon,
            "samples": self.samples,
            "low": low,
            "high": high,
            "rung": self.rung,
            "reached": self.reached,
            "starts_below": self.starts_below,
            "rises_again": self.rises_again,
            "metric": self.metric,
        } | ({} if self.rtol is None else {"rtol": self.rtol, "precise": not self.shortfall})

    def _columns(self) -> dict[str, Any]:
        return {name: [value] for name, value in self._row().items()}

    def _lines(self) -> list[Line]:
        lines = self._read_from._lines()
        if self.reached:
            label = f"T = {self.samples:.4g} at ε = {self.epsilon:g}"
            x, y, low, high = np.array([self.samples, self.epsilon, *self.interval])[:, None]
            mark: dict[str, Any] = {"label": label, "x": x, "y": y, "low": low, "high": high}
            lines.append(dataclasses.replace(lines[0], **mark, style="mark"))
        return lines

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"SampleComplexity(epsilon={self.epsilon:g}, samples={self.samples:.5g}, "
            f"interval=({low:.5g}, {high:.5g}), rung={self.rung}, metric={self.metric!r}"
            + (f", note={self.note!r})" if self.note else ")")
        )
