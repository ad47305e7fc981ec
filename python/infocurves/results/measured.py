"""Curves from a user's own measurements, in their own unit."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from infocurves._support import Floats, checks, memory
from infocurves.results.base import Line
from infocurves.results.curve import Curve
from infocurves.results.origin import Origin
from infocurves.statistics import means

if TYPE_CHECKING:
    import pandas as pd

_FEWEST_TO_RESAMPLE = 8


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MeasuredCurve(Curve):
    """A `Curve` whose `errors` are NaN where a size lacks a trial.

    Attributes:
        measured_in: The unit of its errors, or None.
        trial_labels: What the table calls each trial, as text, (trials,).
    """

    measured_in: str | None
    trial_labels: NDArray[np.str_]

    @property
    def unit(self) -> str | None:
        return self.measured_in

    @property
    def mean(self) -> Floats:
        return np.array([each.mean() for each in self._by_size])

    @property
    def stderr(self) -> Floats:
        return np.array([means.standard_error(each) for each in self._by_size])

    @property
    def _by_size(self) -> list[Floats]:
        return [column[~np.isnan(column)] for column in self.errors.T]

    @property
    def _fewest_trials(self) -> int:
        return min(map(len, self._by_size))

    @property
    def _trial_names(self) -> NDArray[Any]:
        return self.trial_labels

    def _checked_errors(self) -> Floats:
        return self.errors

    def _of_trials(self, rows: NDArray[Any]) -> Self:
        if (lacking := np.isnan(self.errors[rows]).all(axis=0)).any():
            raise ValueError(
                f"paired needs a trial of both curves at samples={self.samples[lacking][0]}"
            )
        labels = self.trial_labels[rows]
        return dataclasses.replace(self, errors=self.errors[rows], trial_labels=labels)

    def _limits(self, errors: Floats, confidence: float) -> Floats:
        key, counts = self._bootstrap_key(), np.array(list(map(len, self._by_size)))
        band = np.hstack(
            [means.confidence_band(e[:, None], confidence, key) for e in self._by_size]
        )
        # A few runs have too few different resamples, so those take Student's limits.
        few = (counts > 1) & (counts < _FEWEST_TO_RESAMPLE)
        reach = means.student_quantile(counts[few] - 1, confidence) * self.stderr[few]
        band[:, few] = self.mean[few] + [-reach, reach]
        return band

    def _statistics(self) -> dict[str, Any]:
        return super()._statistics() | {"trials": np.array(list(map(len, self._by_size)))}

    def _columns(self) -> dict[str, Any]:
        return {"label": self.label} | self._statistics() | {"unit": self.unit}

    def _lines(self) -> list[Line]:
        axis = self._y_label
        return [dataclasses.replace(line, metric=None, y_label=axis) for line in super()._lines()]

    @property
    def _y_label(self) -> str:
        unit = self.unit or "error"
        return unit if "error" in unit.lower() or "loss" in unit.lower() else f"error ({unit})"

    def _captions(self) -> list[str]:
        return [f"{self.label}: {self._y_label}, as measured"]


def from_frame(
    frame: pd.DataFrame,
    samples: Hashable,
    error: Hashable,
    trial: Hashable | None,
    unit: str | None,
    label: str | None,
) -> MeasuredCurve:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise TypeError(
            f"frame must be a pandas DataFrame, as from pandas.read_csv, got {checks.show(frame)}"
        )
    frame = frame.dropna(how="all")  # a spreadsheet's empty rows
    samples, error = _spelt(frame, samples), _spelt(frame, error)
    sizes, errors = _numbers(frame, "samples", samples), _numbers(frame, "error", error)
    if samples == error:
        raise ValueError(f"samples and error must name different columns, got {error!r} twice")
    if frame.empty:
        raise ValueError("frame must have at least one row")
    sizes = checks.within(f"the samples column {samples!r}", sizes, 1, checks.MOST_SAMPLES, True)
    if trial is None and _spelt(frame, "trial") in set(frame) - {samples, error}:
        trial = "trial"
    if trial is None:
        _refuse_repeated_rows(frame)
        names = pd.Series(sizes).groupby(sizes).cumcount()
    else:
        names = _column(
            frame, "trial", _spelt(frame, trial)
        ).convert_dtypes()  # so 1.0 and 1 are one trial
    rows, labels = pd.factorize(names.astype(str).str.strip())
    distinct, columns = np.unique(sizes, return_inverse=True)
    if (again := pd.Series(rows * len(distinct) + columns).duplicated().to_numpy()).any():
        at = int(again.argmax())
        raise ValueError(
            f"frame has trial {labels[rows[at]]} at samples={sizes[at]:.0f} twice, in "
            f"{_row(frame, at)}: drop repeated rows, and select one learner's"
        )
    memory.require(64.0 * len(labels) * len(distinct), **{"frame.shape": frame.shape})
    table = np.full((len(labels), len(distinct)), np.nan)
    table[rows, columns] = errors
    _warn_of_groups(
        frame.drop(columns=[samples, error]), sizes, len(labels) if trial is not None else None
    )
    name = str(error) if label is None else label
    curve = _curve(distinct, table, np.array(labels, str), unit, name)
    if trial is None:
        return dataclasses.replace(curve, origin=Origin(method="measured", trials="unnamed"))
    return curve


def from_sklearn(train_sizes: Any, errors: Any, unit: str | None, label: str) -> MeasuredCurve:
    sizes = checks.within("train_sizes", train_sizes, 1, checks.MOST_SAMPLES, True)
    table = checks.array("errors", errors)
    if sizes.ndim != 1 or table.ndim > 2 or table.shape[:1] != sizes.shape or not table.size:
        raise ValueError(
            "train_sizes and errors must have the shapes (sizes,) and (sizes, splits), got "
            f"{sizes.shape} and {table.shape}"
        )
    if len(np.unique(sizes)) < len(sizes):
        raise ValueError(f"train_sizes must not repeat a size, got {checks.show(sizes.tolist())}")
    by_split = np.array(table.reshape(len(sizes), -1).T, np.float64)
    return _curve(sizes, by_split, np.arange(len(by_split)).astype(str), unit, label)


def _curve(
    sizes: Floats, errors: Floats, trials: NDArray[np.str_], unit: str | None, label: str
) -> MeasuredCurve:
    if (least := np.nanmin(errors)) < 0:
        raise ValueError(
            f"errors must not be negative, got {least:g}: an error is lower for a better learner, "
            "so negate a score such as neg_mean_squared_error"
        )
    return MeasuredCurve(
        samples=sizes.astype(np.int64),
        errors=errors,
        metric="measured",
        seed=0,
        label=label,
        origin=Origin(method="measured", trials="named"),
        measured_in=None if unit is None else checks.text("unit", unit),
        trial_labels=trials,
    )


def _spelt(frame: pd.DataFrame, name: Any) -> Any:
    """As the table has it, if just one column differs from it only in case or in spaces around."""
    if not isinstance(name, str):
        return name
    alike = [each for each in frame if str(each).strip().lower() == name.strip().lower()]
    return alike[0] if len(alike) == 1 else name


def _column(frame: pd.DataFrame, role: str, name: Any) -> pd.Series[Any]:
    """With no value missing."""
    if not isinstance(name, str | int | tuple) or list(frame).count(name) != 1:
        names = ", ".join(map(checks.show, list(frame)[:12]))
        hint = ". If that is a file's whole header, give pandas.read_csv its sep"
        raise ValueError(
            f"{role} must name one column of frame, got {checks.show(name)}. It has {names}"
            + hint * (frame.shape[1] == 1)
        )
    if (missing := frame[name].isna().to_numpy()).any():
        raise ValueError(
            f"the {role} column {name!r} has no value in {_row(frame, missing.argmax())}: mend it, "
            "or call frame.dropna(). Leaving out runs that failed can bias a mean"
        )
    return frame[name]


def _numbers(frame: pd.DataFrame, role: str, name: Any) -> Floats:
    import pandas as pd

    column = _column(frame, role, name)
    # Dates and truth values would pass as numbers, and as text they do not.
    numbers = column if column.dtype.kind in "iuf" else column.astype(str)
    values = pd.to_numeric(numbers, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if (wrong := ~np.isfinite(values)).any():
        at = int(wrong.argmax())
        hint = ": give pandas.read_csv the file's decimal or thousands sign"
        raise ValueError(
            f"the {role} column {name!r} must hold finite numbers, got "
            f"{checks.show(column.iloc[at])} in {_row(frame, at)}"
            + hint
            * ("," in str(column.iloc[at]))
        )
    return values


def _refuse_repeated_rows(frame: pd.DataFrame) -> None:
    if (again := frame.astype(str).duplicated().to_numpy()).any():
        raise ValueError(
            f"{_row(frame, again.argmax())} of frame repeats an earlier one: call "
            "frame.drop_duplicates(), or if they are separate runs, number them in a trial column"
        )


def _warn_of_groups(others: pd.DataFrame, sizes: Floats, trials: int | None) -> None:
    """Of a column such as a model's name: it splits a size's rows, and each value recurs."""
    import pandas as pd

    for name, column in others.astype(str).items():
        values = column.to_numpy()
        recurs = pd.Series(sizes).groupby(values).nunique().min() > 1
        splits = pd.Series(values).groupby(sizes).nunique().max() > 1
        if recurs and splits and column.nunique() < (trials or np.inf):
            remedy = "drop it" if trials else f"pass trial={name!r}"
            warnings.warn(
                f"rows that differ in the column {name!r} are averaged as runs of one learner: "
                f"select one of its values, or if that is meant, {remedy}",
                stacklevel=4,
            )
            return


def _row(frame: pd.DataFrame, position: Any) -> str:
    return f"row {checks.show(frame.index[position])}"
