"""A task pool's optimum where its rows are seldom confused, against quadrature."""

import numpy as np
import pytest
from scipy import special, stats
from scipy.spatial.distance import pdist

import infocurves as ic
from infocurves.processes import TaskPool

PAIR = TaskPool(dim=4, size=2, noise_std=0.1)
ODDS = np.linspace(-60, 60, 241)


def expected(contrast, samples, metric):
    """The `plugin` error, or else the entropy, of two rows at a squared distance of contrast·σ².

    Given x their log-odds are N(s/2, s), where s is the contrast times a chi-square.
    """
    least, most = contrast * stats.chi2.ppf([1e-9, 1 - 1e-9], samples) / [1 + contrast, 1]
    s = np.geomspace(least, most, 400)[:, None]
    chances = s[:, 0] * stats.chi2.pdf(s[:, 0], samples, scale=contrast) * np.log(s[1] / s[0])
    odds = np.where(s < 9, s / 2 + ODDS * s**0.5 / 8, ODDS)
    laws = stats.norm.pdf(odds, s / 2, s**0.5) * (odds[:, 1:2] - odds[:, :1])
    one, other = special.expit(odds), special.expit(-odds)
    errors = contrast / 2 * one * other if metric == "plugin" else stats.entropy([one, other])
    return chances @ (laws * errors).sum(axis=1)


def of_pairs(process, samples, metric):
    """Exact for two rows, and for more once no third is confused with the closest pairs."""
    closest = np.sort(pdist(process.pool, "sqeuclidean"))[:4] / process.noise_std**2
    if metric == "final":
        return of_pairs(process, samples, "entropy") - of_pairs(process, samples + 1, "entropy")
    return 2 / process.size * sum(expected(each, samples, metric) for each in closest)


@pytest.mark.parametrize("metric", ["plugin", "final", "average"])
def test_two_rows_match_quadrature(metric):
    curve = ic.bayes_curve(PAIR, [1, 4, 8], metric=metric, rng=0)
    found, noise = curve.mean, curve.stderr
    if metric == "average":
        found, noise = np.log(2) - found * curve.samples, noise * curve.samples
    exact = np.array([of_pairs(PAIR, size, metric) for size in curve.samples])
    assert (abs(found - exact) < 3.5 * noise).all()
    assert (noise < 0.1 * exact).all()


@pytest.mark.parametrize(
    ("dim", "size", "samples"), [(1, 40, 10**6), (2, 300, 10**7), (6, 500, 600)]
)
def test_a_large_pool_ends_with_its_closest_pairs(dim, size, samples):
    process = TaskPool(dim=dim, size=size, noise_std=1 if dim < 6 else 0.3)
    curve = ic.bayes_curve(process, samples, rng=0)
    exact = of_pairs(process, samples, "plugin")
    assert abs(curve.mean[0] - exact) < 3.5 * curve.stderr[0] < 0.5 * exact


def test_importance_agrees_with_many_plain_data_sets():
    process, samples = TaskPool(dim=2, size=12, noise_std=0.3), 10
    batch = process.sample(40_000, samples, rng=1)
    misses = (batch.x @ process.pool.T - batch.y[..., None]) / process.noise_std
    weights = special.softmax(-(misses**2).sum(axis=1) / 2, axis=1)
    plain = weights @ (process.pool**2).sum(axis=1) - ((weights @ process.pool) ** 2).sum(axis=1)
    plain /= 2 * process.noise_std**2
    errors = ic.bayes_curve(process, samples, trials=40_000, rng=1).errors[:, 0]
    assert abs(np.corrcoef(errors, plain)[0, 1]) < 0.1  # so these are not the trials' own data
    assert abs(errors.mean() - plain.mean()) < 3.5 * stats.sem(errors - plain) < 0.05 * plain.mean()


def test_its_standard_errors_are_honest():
    errors = ic.bayes_curve(PAIR, 8, trials=200 * 256, rng=0).errors.reshape(200, 256)
    misses = abs(errors.mean(axis=1) - of_pairs(PAIR, 8, "plugin"))
    assert np.mean(misses < 1.97 * stats.sem(errors, axis=1)) > 0.9


@pytest.mark.parametrize("metric", ["plugin", "final"])
def test_the_optimum_of_prompts_is_right_at_late_positions(metric):
    best = ic.prompt_curve(PAIR, lambda x, y: 0 * y, 9, metric=metric, rng=0).optimum
    assert best.mean[8] == pytest.approx(of_pairs(PAIR, 8, metric), rel=0.1)


def test_one_row_has_no_error():
    assert not ic.bayes_curve(TaskPool(dim=2, size=1, noise_std=1), [1, 100], rng=0).errors.any()
