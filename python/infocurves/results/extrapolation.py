"""The error beyond a curve's last size, and the samples that a lower error would take."""

from __future__ import annotations

import dataclasses
import math
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from infocurves._support import Floats, checks
from infocurves.results.base import Line, Result, text_table
from infocurves.results.curve import Curve
from infocurves.statistics import crossing, decay, means

if TYPE_CHECKING:
    import pandas as pd

_TRUSTED_REACH = 10  # times the last size
_DRAWN_REACH = 4
_NOISE_FITS = 200
_MOST_SIZES = 1000


class ExtrapolationWarning(UserWarning):
    """A prediction should not be trusted, or a target lies under the fitted floor."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forecast(Result):
    """Predicted mean errors, in the curve's unit. Each array has the shape of `samples`.

    Attributes:
        samples: The sample sizes that were asked for.
        mean: The fitted law there.
        low: The band's lower end.
        high: The band's upper end.
        note: Why it should not be trusted, or an empty string.
        fit: The extrapolation that it is from.
    """

    samples: Any
    mean: Any
    low: Any
    high: Any
    note: str
    fit: Extrapolation

    def _columns(self) -> dict[str, Any]:
        return {name: np.ravel(getattr(self, name)) for name in ("samples", "mean", "low", "high")}

    def _lines(self) -> list[Line]:
        return self.fit._lines_to(np.max(self.samples, initial=1))

    def _captions(self) -> list[str]:
        title = f"Predicted error of {self.fit.curve.label}, with a {self.fit.confidence:.4g} band"
        return [title, *[f"Note: {self.note}."] * bool(self.note)]

    def __repr__(self) -> str:
        title, *notes = self._captions()
        return "\n".join([text_table(title, self._columns()), *notes])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SamplesNeeded(Result):
    """The sample size at which the mean error is predicted to reach a target.

    Attributes:
        epsilon: The target, in the curve's unit.
        samples: That size. inf if the target is at or under the fitted floor.
        interval: Where the two ends of the band reach the target. The second is inf if the curve
            may level off above it.
        note: What a reader of `samples` must also know, or an empty string.
        fit: The extrapolation that it is from.
    """

    epsilon: float
    samples: float
    interval: tuple[float, float]
    note: str
    fit: Extrapolation

    def _columns(self) -> dict[str, Any]:
        row = self.epsilon, self.samples, *self.interval, self.note
        names = "epsilon", "samples", "low", "high", "note"
        return {name: [value] for name, value in zip(names, row, strict=True)}

    def _lines(self) -> list[Line]:
        if math.isinf(self.samples):
            return self.fit._lines()
        lines = self.fit._lines_to(1.5 * self.samples)
        x, y, low, high = np.array([self.samples, self.epsilon, *self.interval])[:, None]
        label = f"T = {self.samples:.4g} at ε = {self.epsilon:g}"
        mark: dict[str, Any] = {"label": label, "x": x, "y": y, "low": low, "high": high}
        return [*lines, dataclasses.replace(lines[0], **mark, style="mark")]

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"SamplesNeeded(epsilon={self.epsilon:g}, samples={self.samples:.5g}, "
            f"interval=({low:.5g}, {high:.5g})" + (f", note={self.note!r})" if self.note else ")")
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Extrapolation(Result):
    """The law error = floor + prefactor·T^(−exponent), fitted mostly to a curve's late sizes.

    Attributes:
        curve: The curve, from its highest point on.
        confidence: The level of its bands and intervals.
        _law: Internal. The fit.
        _noisy: Internal. Fits to resampled trials.
        _tests: Internal. The backtests.
        _least: Internal. The floor that was given, or 0.
    """

    curve: Curve
    confidence: float
    _law: decay.Law
    _noisy: decay.Law
    _tests: list[decay.Backtest]
    _least: float

    @property
    def floor(self) -> float:
        """The error that the law tends to, in the curve's unit."""
        return float(self._law.floor.item())

    @property
    def exponent(self) -> float:
        """b in floor + a·T^(−b), from 0.02 to 4."""
        return float(self._law.exponent.item())

    @property
    def prefactor(self) -> float:
        """a in floor + a·T^(−b)."""
        return float(self._law.height.item() * self._law.last**self.exponent)

    @property
    def backtest(self) -> pd.DataFrame:
        """How fits to the curve's first sizes did on its later ones.

        The columns are `fitted_to`, `samples`, `measured`, `predicted`, and the `ratio` of the
        predicted error to the measured one.
        """
        import pandas as pd

        table = pd.DataFrame(self._tests).astype({"fitted_to": int, "samples": int})
        return table.assign(ratio=table["predicted"] / table["measured"])

    def predict(self, samples: Any) -> Forecast:
        """The mean error with its band. Where it should not be trusted, it warns.

        Args:
            samples: One sample size or several.
        """
        sizes = checks.within("samples", samples, 1, checks.MOST_SAMPLES, room=8000)
        low, mean, high = (each.reshape(sizes.shape)[()] for each in self._band(sizes.ravel()))
        note = _warned(self._doubt(sizes))
        return Forecast(samples=sizes[()], mean=mean, low=low, high=high, note=note, fit=self)

    def samples_for(self, epsilon: float) -> SamplesNeeded:
        """The sample size that reaches a mean error of `epsilon`.

        It warns, and says so in its `note`, if the target lies under the floor or too far out.

        Args:
            epsilon: The target, in the curve's unit. One that the curve reaches is read from it.
        """
        epsilon = checks.positive("epsilon", epsilon)
        measured = self.curve.sample_complexity(epsilon, confidence=self.confidence)
        last = self._law.last
        sizes = np.r_[self.curve.samples[:-1], np.geomspace(last, checks.MOST_SAMPLES, 1000)]
        low, _, high = crossing.first_crossing(sizes, self._band(sizes), epsilon).tolist()
        if measured.reached:
            samples, note = measured.samples, measured.note
            if self.curve._fewest_trials > 1 or measured.starts_below:
                low, high = measured.interval[0], min(high, measured.interval[1])
        elif epsilon <= self.floor:
            samples = math.inf
            cause = f"epsilon={epsilon:g} is not above the floor of {self.floor:.3g}"
            note = _warned(f"{cause}, so by this fit no amount of data reaches it")
        else:
            ahead = math.log(self._law.height.item()) - math.log(epsilon - self.floor)
            samples = self._law.last * math.exp(np.clip(ahead / self.exponent, 0, 600))
            note = _warned(self._doubt(np.array(samples)))
        interval = min(low, samples, sizes[-1]), max(high, samples)
        return SamplesNeeded(
            epsilon=epsilon, samples=samples, interval=interval, note=note, fit=self
        )

    def _doubt(self, sizes: Floats) -> str:
        first, last = self.curve.samples[[0, -1]]
        largest = sizes.max(initial=last)
        doubts = {
            f"T = {largest:.3g} is {largest / last:.3g} times the last size measured, which is too "
            "far out to trust: measure larger sizes": largest > _TRUSTED_REACH * last,
            "the curve is still steepening, which the law cannot follow, so the error may fall far "
            "below the band: measure larger sizes": largest > last and _is_steepening(self.curve),
            f"the law does not hold below T = {first}, where its fit starts": (sizes < first).any(),
        }
        return "; ".join(doubt for doubt, applies in doubts.items() if applies)

    def _band(self, sizes: Floats) -> Floats:
        """(3, sizes): the lower end, the law and the upper end."""
        curve, last = self.curve, self._law.last
        at = np.append(sizes, last)
        mean, logs, known = self._law(at)[0], np.log(at), np.log(curve.samples)
        noise = np.log(self._noisy(at)).std(axis=0)
        misfit = np.interp(logs, known, np.log(self._law(curve.samples)[0] / curve.mean))
        outside = np.maximum(logs - known[-1], known[0] - logs).clip(0)
        spread = np.sqrt(noise**2 + misfit**2 + (decay.drift(self._tests) * outside) ** 2)
        # Few sizes give few backtests, which say little of how far the next may miss.
        width = means.student_quantile(min(len(known), 12), self.confidence) * spread
        ends = [np.nanmean(each[:, -1]) / curve.mean[-1] for each in curve._ends]
        low = np.maximum(mean * np.exp(-width) * np.clip(min(ends), 0, 1), self._least)
        high = mean * np.exp(np.minimum(width, 50)) * max(*ends, 1)
        high = np.where(at > last, np.minimum(high, high[-1]), high)  # more data do no harm
        return np.array([low, mean, high])[:, :-1]

    def _columns(self) -> dict[str, Any]:
        sizes = self.curve.samples
        return {"samples": sizes, "measured": self.curve.mean, "fitted": self._law(sizes)[0]}

    def _lines(self) -> list[Line]:
        return self._lines_to(_DRAWN_REACH * self._law.last)

    def _lines_to(self, largest: float) -> list[Line]:
        measured = self.curve._lines()[0]
        sizes = np.geomspace(self._law.last, max(largest, 1.5 * self._law.last), 40)
        low, mean, high = self._band(sizes)
        law: dict[str, Any] = {"x": sizes, "y": mean, "low": low, "high": high, "label": ""}
        return [measured, dataclasses.replace(measured, **law, style="fitted")]

    def __repr__(self) -> str:
        first, last = self.curve.samples[[0, -1]]
        return (
            f"Extrapolation({self.curve.label}: {self.floor:.4g} + {self.prefactor:.4g}·T^"
            f"(−{self.exponent:.3g}), fitted from T = {first} to {last})"
        )


def extrapolate(curve: Curve, floor: float | None, confidence: float) -> Extrapolation:
    confidence = checks.confidence(confidence)
    curve = _falling_part(curve)
    sizes, mean = curve.samples.astype(np.float64), curve.mean
    if floor is not None and (floor := checks.non_negative("floor", floor)) >= mean.min():
        raise ValueError(f"floor must be under the least mean error, {mean.min():g}, got {floor:g}")
    noise = _noise(curve)
    law = decay.fit(sizes, mean[None], noise, floor)
    if curve._fewest_trials > 1:
        shares = means.resampled_means(curve.errors, key=0)[:_NOISE_FITS] / mean - 1
        shares *= math.sqrt(curve._fewest_trials / (curve._fewest_trials - 1))
    else:  # only the scatter about the law shows the noise
        scatter = np.log(law(sizes)[0] / mean)[len(sizes) // 2 - 2 :]
        spread = math.sqrt(np.sum(scatter**2) / (len(scatter) - 2 - (floor is None)))
        shares = spread * np.random.default_rng(0).standard_normal((_NOISE_FITS, len(sizes)))
    return Extrapolation(
        curve=curve,
        confidence=confidence,
        _law=law,
        _noisy=decay.fit(sizes, mean * np.exp(shares.clip(-3, 3)), noise, floor),
        _tests=decay.backtests(sizes, mean, noise, floor),
        _least=floor or 0.0,
    )


def _noise(curve: Curve) -> Floats:
    """Relative standard errors. A few trials say little of each, so neighbours share theirs."""
    shares = curve.stderr / curve.mean
    known = np.isfinite(shares)
    squares = np.where(known, shares, shares[known].max(initial=0)) ** 2
    smoothed = np.convolve(np.pad(squares, 1, "edge"), np.full(3, 1 / 3), "valid")
    return np.asarray(np.sqrt(smoothed))


def _is_steepening(curve: Curve) -> bool:
    """Whether its last stretch clearly falls faster on log-log axes than the one before."""
    step = max(1, (len(curve.samples) - 1) // 4)
    at = np.array([-2 * step, -step, 0]) - 1
    gaps = np.diff(np.log(curve.samples[at]))
    before, last = -np.diff(np.log(curve.mean[at])) / gaps
    noise = np.maximum(_noise(curve)[at], 0.01) * [1 / gaps[0], np.sum(1 / gaps), 1 / gaps[1]]
    return bool(last - before > max(0.2 * before, 2.5 * math.hypot(*noise)))


def _falling_part(curve: Curve) -> Curve:
    """From its highest point on, since many curves have a hump near the number of weights."""
    if not decay.FEWEST_SIZES <= len(order := curve._rising) <= _MOST_SIZES:
        raise ValueError(
            f"extrapolate needs at least {decay.FEWEST_SIZES} sample sizes and at most "
            f"{_MOST_SIZES}, got {len(order)}"
        )
    curve = curve._at(order)
    sizes, mean = curve.samples, curve.mean
    if mean.min() <= 0:
        raise ValueError(
            f"extrapolate needs positive mean errors, got {mean.min():g} at "
            f"samples={sizes[mean.argmin()]}"
        )
    noise, peak = _noise(curve), int(mean.argmax())
    lowest = peak + int(mean[peak:].argmin())
    rise = math.log(mean[-1] / mean[lowest])
    is_high = mean > 0.99 * mean[peak]
    if len(sizes) - peak < decay.FEWEST_SIZES or is_high[lowest]:
        raise ValueError(
            f"extrapolate needs a curve that falls over its last {decay.FEWEST_SIZES} sizes, and "
            f"this one is flat or rising up to samples={sizes[is_high][-1]}: measure "
            "larger sizes, and if it holds a score such as accuracy, turn that into an error"
        )
    # Single runs do not show their noise, so they get more room.
    if rise > max(3 * math.hypot(noise[-1], noise[lowest]), 0.03 if noise.any() else 0.15):
        raise ValueError(
            f"extrapolate needs a curve that falls, and this one is rising from "
            f"{mean[lowest]:.3g} at samples={sizes[lowest]} to {mean[-1]:.3g} at {sizes[-1]}"
        )
    return curve._at(np.arange(peak, len(sizes)))


def _warned(note: str) -> str:
    if note:
        warnings.warn(note, ExtrapolationWarning, stacklevel=3)
    return note
