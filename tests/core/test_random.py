"""The keyed streams."""

import numpy as np
import pytest
from scipy import stats

import infocurves as ic
from infocurves import _core


def philox(counter, key):
    words, keys = [counter & 0xFFFFFFFF, counter >> 32, 0, 0], [key & 0xFFFFFFFF, key >> 32]
    for _ in range(10):
        high0, low0 = divmod(words[0] * 0xD2511F53, 2**32)
        high1, low1 = divmod(words[2] * 0xCD9E8D57, 2**32)
        words = [high1 ^ words[1] ^ keys[0], low1, high0 ^ words[3] ^ keys[1], low0]
        keys = [(keys[0] + 0x9E3779B9) % 2**32, (keys[1] + 0xBB67AE85) % 2**32]
    return words


def box_muller(radius_bits, angle_bits):
    radius = np.sqrt(-2 * np.log(((radius_bits >> 1) + 0.5) / 2**31))
    signed = angle_bits - (angle_bits >> 31 << 32)
    angle = ((signed >> 2) + 0.5) * np.pi / 2**31
    pair = [radius * np.cos(angle) * (-1) ** (angle_bits & 1), radius * np.sin(angle)]
    return pair[::-1] if angle_bits & 2 else pair


def test_the_reference_philox_has_the_published_first_block():
    assert philox(0, 0) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


@pytest.mark.parametrize("block", [0, 5, 2**40 + 3])
def test_normals_are_box_muller_of_philox(every_isa, block):
    key = 0xFEDCBA9876543210
    words = [philox(16 * block + lane, key) for lane in range(16)]
    expected = np.transpose([box_muller(*w[:2]) + box_muller(*w[2:]) for w in words])
    np.testing.assert_allclose(_core.normals(key, block, 1), expected.ravel(), atol=2e-6)


def test_normals_fit_the_normal_law_into_the_tails():
    draws = _core.normals(1, 0, 2**16).astype(float)
    edges = np.concatenate([[-np.inf], np.linspace(-4.5, 4.5, 91), [np.inf]])
    expected = len(draws) * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(draws, edges)[0], expected).pvalue > 1e-3
    for lag in (1, 16, 32, 64):
        for values in (draws, draws**2):
            assert abs(np.corrcoef(values[lag:], values[:-lag])[0, 1]) < 4 / np.sqrt(len(draws))


def test_first_draws_match_stored_values(every_isa):
    batch = ic.processes.ReluNetwork(dim=2, width=2, noise_std=0.1).sample(1, 2, rng=0)
    np.testing.assert_array_equal(
        batch.x.ravel(), np.float32([0.113401935, -0.40375265, 1.2698303, -0.7871082])
    )
    np.testing.assert_allclose(batch.teachers[0].weights[1][0], [-0.8899376, -0.783067], rtol=1e-6)
    np.testing.assert_allclose(batch.y[0], [-0.42990538, -1.2000155], rtol=1e-5)
    process = ic.processes.DirichletNetwork(dim=1, concentration=2, noise_std=0.1, width=2)
    weights = process.sample(1, 0, rng=0).teachers[0].weights[1][0]
    np.testing.assert_allclose(weights, [-0.6496237, -0.76458985], rtol=1e-6)


@pytest.mark.parametrize(
    "rng", [None, np.random.default_rng(1), np.random.SeedSequence(2), [1, 2], 2**100, np.int8(3)]
)
def test_any_rng_reduces_to_a_seed_that_reproduces(rng):
    process = ic.processes.ReluNetwork(dim=2, width=2, noise_std=0.1)
    batch = process.sample(2, 5, rng=rng)
    np.testing.assert_array_equal(process.sample(2, 5, rng=batch.seed).y, batch.y)
