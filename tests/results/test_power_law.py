import dataclasses

import numpy as np
import pytest
from scipy import stats

import infocurves as ic

LADDER = 2 ** np.arange(1, 16)
SIZES = np.array([1, 4, 16, 64])


def results(rng, epsilon=1):
    return [
        ic.Curve(
            samples=LADDER,
            errors=rng.gamma(8, 1 / 8, (64, 1)) * 10 * size**1.5 / LADDER,
            metric="plugin",
            seed=int(rng.integers(2**32)),
            label="",
        ).sample_complexity(epsilon)
        for size in SIZES
    ]


def test_plain_numbers_match_linear_regression():
    values = [3, 9, 50, 170]
    fit, expected = ic.fit_power_law(SIZES, values), stats.linregress(np.log(SIZES), np.log(values))
    assert (fit.exponent, np.log(fit.prefactor)) == pytest.approx(expected[:2])
    assert fit.interval == pytest.approx(stats.t.interval(0.95, 2, expected.slope, expected.stderr))


def test_the_bootstrap_interval_has_the_width_of_the_true_spread(ax):
    rng = np.random.default_rng(0)
    fit = ic.fit_power_law(SIZES, results(rng, 0.5), times_epsilon=True)
    spread = np.sqrt(1 / 8 / 64 / np.var(np.log(SIZES)) / len(SIZES))
    assert abs(fit.exponent - 1.5) < 4 * spread
    assert fit.prefactor == pytest.approx(10, rel=0.15)
    assert np.diff(fit.interval)[0] == pytest.approx(2 * 1.96 * spread, rel=0.25)
    assert len(fit.plot(ax=ax).lines) == 2


def test_an_unreached_target_cannot_be_fitted():
    with pytest.raises(ValueError, match="not reached"):
        ic.fit_power_law(SIZES, results(np.random.default_rng(0), 1e-2))


def test_mixed_metrics_warn():
    found = results(np.random.default_rng(0))
    found[0] = dataclasses.replace(found[0].curve, metric="average").sample_complexity(1)
    with pytest.warns(UserWarning, match=r"different metrics \(average, plugin\)"):
        ic.fit_power_law(SIZES, found)


def test_a_brackets_resamples_cross_by_the_rule_of_its_sample_complexity():
    samples, noise = 2 ** np.arange(1, 10), np.random.default_rng(0).normal(1, 0.02, (3, 32, 1))

    def interval(dip):
        results = []
        for size, factor in zip((2, 4, 8), noise, strict=True):
            errors = factor * size / samples
            errors[:, 0] *= dip if size == 8 else 1  # noise at the smallest T is no crossing
            about = {"samples": samples, "metric": "final", "seed": 0, "label": ""}
            curve = ic.BayesCurve(
                errors=errors, details={"lower": errors, "upper": errors}, **about
            )
            results.append(curve.sample_complexity(0.05))
        return ic.fit_power_law([2, 4, 8], results).interval

    assert interval(0.0125) == pytest.approx(interval(1))
