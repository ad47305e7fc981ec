"""A million points from a (16, 16) teacher, in float32."""

import numpy as np
import pytest

import infocurves as ic

POINTS = 10**6
PROCESS = ic.processes.ReluNetwork(dim=16, width=16, noise_std=0.1)
TEACHER = PROCESS.sample(1, 0, rng=0).teachers[0]


def ours():
    batch = PROCESS.sample(1, POINTS, rng=0)
    return batch.x[0], batch.y[0]


def with_numpy():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((POINTS, 16), dtype=np.float32)
    hidden = x @ TEACHER.weights[0].T
    hidden += TEACHER.biases[0]
    y = np.maximum(hidden, 0, out=hidden) @ TEACHER.weights[1][0]
    return x, y + np.float32(0.1) * rng.standard_normal(POINTS, dtype=np.float32)


@pytest.mark.parametrize(("who", "sample"), [("infocurves", ours), ("NumPy", with_numpy)])
def test_sampling(measure, who, sample):
    x, y = measure("sampling 10⁶ points from a (16, 16) teacher", who, sample, rounds=5)
    assert x.dtype == y.dtype == np.float32
    assert np.std(y - TEACHER(x)) == pytest.approx(0.1, rel=5 / np.sqrt(2 * POINTS))
