"""Exact linear results against the direct NumPy computations."""

import numpy as np
import pytest

import infocurves as ic
from reference import assert_close

INFORMATION = "linear information at d = 100, T = 10⁴, per draw"
ROWS = "row-by-row posterior curve at d = 16, per row"
LARGE = ic.processes.Linear(dim=100, noise_std=0.1)
SMALL = ic.processes.Linear(dim=16, noise_std=0.1)


def our_information(trials):
    return 10**4 * ic.bayes_curve(LARGE, 10**4, metric="average", trials=trials, rng=0).errors[:, 0]


def test_information(measure):
    draws = measure(INFORMATION, "infocurves", lambda: our_information(5000), units=5000)
    assert draws.mean() == pytest.approx(50 * np.log(10**4 - 50), rel=1e-3)


def test_information_in_numpy(measure):
    def draw():
        x = np.random.default_rng(0).standard_normal((10**4, 100))
        return np.linalg.slogdet(np.eye(100) + x.T @ x)[1] / 2

    ours = our_information(100)
    assert abs(measure(INFORMATION, "NumPy log-determinant", draw) - ours.mean()) < 5 * ours.std()


def our_curve(trials):
    learner = ic.learners.BayesLinear(noise_std=0.1)
    return ic.learning_curve(SMALL, learner, np.arange(1, 2001), trials=trials, rng=0).errors


def test_rows(measure):
    errors = measure(ROWS, "infocurves", lambda: our_curve(64), units=64 * 2000)
    assert errors[:, -1].mean() == pytest.approx(16 / 2 / 2000, rel=0.2)


def test_rows_in_numpy(measure):
    """The cheapest NumPy loop, Sherman-Morrison, though it is not numerically safe."""
    batch = SMALL.sample(1, 2000, rng=0)
    weights = batch.teachers[0].weights

    def curve():
        mean, covariance, errors = np.zeros(16), np.eye(16) / 16, []
        for x, y in zip(batch.x[0], batch.y[0], strict=True):
            along = covariance @ x
            gain = along / (x @ along + 0.01)
            mean = mean + gain * (y - x @ mean)
            covariance = covariance - np.outer(gain, along)
            errors.append(np.sum((mean - weights) ** 2) / 0.02)
        return errors

    assert_close(measure(ROWS, "NumPy loop", curve, units=2000), our_curve(1)[0], 1e-9)
