import pickle

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import infocurves as ic
from reference import assert_close


@given(st.integers(1, 9), st.integers(1, 150), st.integers(0, 3), st.integers(0, 99))
def test_rows_and_blocks_match_conditioning_a_joint_normal(dim, rows, form, seed):
    rng = np.random.default_rng(seed)
    x, y, mean = rng.normal(size=(rows, dim)), rng.normal(size=rows), rng.normal(size=dim)
    root = rng.normal(size=(dim, rng.integers(1, dim + 2)))  # often singular
    given_prior = [None, 2.5, rng.uniform(size=dim), root @ root.T][form]
    prior = given_prior if form == 3 else np.eye(dim) * (1 / dim if form == 0 else given_prior)
    joint = x @ prior @ x.T + 0.25 * np.eye(rows)
    gain = np.linalg.solve(joint, x @ prior).T
    covariance = prior - gain @ x @ prior

    by_row, at_once = (
        ic.LinearPosterior(dim, 0.5, prior_mean=mean, prior_covariance=given_prior) for _ in "ab"
    )
    for row, target in zip(x, y, strict=True):
        by_row.update(row, target)
    for posterior in (by_row, pickle.loads(pickle.dumps(at_once.update(x, y)))):
        assert_close(posterior.mean, mean + gain @ (y - x @ mean), 1e-8)
        assert_close(posterior.covariance, covariance, 1e-8)
        assert_close(posterior.information, np.linalg.slogdet(joint / 0.25)[1] / 2, 1e-9)
        assert_close(
            posterior.log_evidence, stats.multivariate_normal(x @ mean, joint).logpdf(y), 1e-9
        )
        _, std = posterior.predict(x, return_std=True)
        assert_close(std**2, np.diag(x @ covariance @ x.T) + 0.25, 1e-8)


@pytest.mark.parametrize("pieces", [1, 1000])
def test_a_million_copies_of_one_row_leave_the_other_direction_alone(pieces):
    posterior = ic.LinearPosterior(2, 1e-6, prior_covariance=1)
    for _ in range(pieces):
        posterior.update(np.ones((10**6 // pieces, 2)), np.ones(10**6 // pieces))
    across = np.array([1, -1]) / np.sqrt(2)
    assert posterior.information == pytest.approx(21.069839, abs=1e-6)
    assert across @ posterior.covariance @ across == pytest.approx(1, abs=1e-7)


@pytest.mark.parametrize("noise_std", [1e-30, 1e-9, 1e12])
def test_information_is_accurate_at_extreme_noise(noise_std):
    x = np.random.default_rng(0).normal(size=(3, 5))
    with mpmath.workdps(120):
        rows = mpmath.matrix(x) / noise_std
        expected = float(mpmath.log(mpmath.det(mpmath.eye(3) + rows * rows.T)) / 2)
    posterior = ic.LinearPosterior(5, noise_std, prior_covariance=1).update(x, np.zeros(3))
    assert_close(posterior.information, expected, 1e-12)


def test_draws_follow_the_posterior():
    posterior = ic.LinearPosterior(2, 1, prior_mean=3, prior_covariance=[[2, 1], [1, 1]])
    draws = posterior.update([1, -2], 0.5).sample(20_000, rng=0)
    white = np.linalg.solve(np.linalg.cholesky(posterior.covariance), (draws - posterior.mean).T)
    for direction in ([1, 0], [0, 1], [0.6, 0.8]):
        assert stats.kstest(direction @ white, "norm").pvalue > 1e-3


@pytest.mark.parametrize(
    ("x", "y"), [([[1, 2], [np.nan, 0]], [1, 2]), ([1, 2], np.inf), ([1], 1), ([1e200, 1], 1)]
)
def test_a_rejected_update_changes_nothing(x, y):
    posterior = ic.LinearPosterior(2, 1).update([1, 2], 3)
    before = pickle.dumps(posterior)
    with pytest.raises(ValueError, match=r"^[xy] "):
        posterior.update(x, y)
    assert pickle.dumps(posterior) == before


@pytest.mark.parametrize(
    "covariance",
    [-1, [1, -1], [[1, 2], [2, 1]], [[1, 0.5], [0, 1]], [[0, 1e-9], [1e-9, 1]], [1, 2, 3], np.nan],
)
def test_a_bad_covariance_is_refused(covariance):
    with pytest.raises(ValueError, match="prior_covariance"):
        ic.LinearPosterior(2, 1, prior_covariance=covariance)


def test_rounding_never_passes_for_information():
    with pytest.raises(ValueError, match="collinear"):
        ic.LinearPosterior(2, 1e-17).update(np.ones((100, 2)), np.ones(100))
