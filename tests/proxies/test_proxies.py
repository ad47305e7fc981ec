"""Simulated proxies against quadrature, closed forms and plain NumPy."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from infocurves.dirichlet import expected_unique
from infocurves.processes import DirichletNetwork, Linear, Logistic, ReluNetwork, Scalar
from infocurves.proxies import gaussian_noise, layer_stability, redrawn_units

RELU = ReluNetwork(dim=3, width=5, noise_std=0.3)
DIRICHLET = DirichletNetwork(dim=3, concentration=2, noise_std=0.3, width=12)


def assert_within_error(measured, stderr, exact):
    assert (np.abs(measured - exact) < 4 * stderr).all()
    assert (stderr < 0.1 * np.abs(exact)).all()


def relu_kernel(correlation):
    """2 E ReLU(u) ReLU(v) for standard normal u and v."""
    angle = np.arccos(correlation)
    return (np.sin(angle) + (np.pi - angle) * correlation) / np.pi


def test_scalar_noise_attains_the_rate_distortion_function():
    result = gaussian_noise(Scalar(noise_std=0.5), [1e-12, 0.1, 5], trials=3000, rng=0)
    rates = [-math.log(0.25 * math.expm1(2 * epsilon)) / 2 for epsilon in (1e-12, 0.1)]
    np.testing.assert_allclose(result.rate, [*rates, 0])
    np.testing.assert_allclose(result.bound, [1e-12, 0.1, math.log(5) / 2])
    assert_within_error(result.distortion, result.stderr, result.bound)


@pytest.mark.parametrize("variance", [None, 2.0])
def test_linear_noise_matches_quadrature(variance):
    process = Linear(dim=3, noise_std=0.2, prior_variance=variance)
    result = gaussian_noise(process, [0.01, 1], trials=2000, rng=0)
    gains = process.weight_variance / 0.04 * np.exp(-2 * result.rate / 3)
    exact = [stats.chi2(3).expect(lambda q, gain=gain: np.log1p(gain * q) / 2) for gain in gains]
    assert_within_error(result.distortion, result.stderr, np.array(exact))
    np.testing.assert_allclose(np.log1p(3 * gains) / 2, [0.01, 1])


def test_logistic_noise_matches_a_direct_simulation():
    result = gaussian_noise(Logistic(dim=4), 0.05, trials=2000, rng=0)
    theta, noise, x = np.random.default_rng(0).standard_normal((3, 300_000, 4))
    p = special.expit((theta * x).sum(1) / 2)
    q = special.expit(((theta + 0.4**0.5 * noise) / 1.4 * x).sum(1) / 2)
    direct = special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)
    stderr = np.hypot(result.stderr, stats.sem(direct))
    assert_within_error(result.distortion, stderr, direct.mean())
    assert result.rate == pytest.approx(2 * math.log(3.5))


@pytest.mark.parametrize(("bias", "weights"), [(True, 25), (False, 20)])
def test_network_noise_matches_the_arc_cosine_kernel(bias, weights):
    process = ReluNetwork(dim=3, width=5, noise_std=0.5, bias=bias)
    result = gaussian_noise(process, [1e-6, 0.1, 2], trials=2000, rng=0)
    kept = 1 / (1 + 0.25 * np.expm1([1e-6, 0.1, 2]))
    exact = (1 + kept**2 - 2 * kept**1.5 * relu_kernel(kept**0.5)) / 2
    assert_within_error(result.distortion, result.stderr, np.log1p(exact / 0.25) / 2)
    np.testing.assert_allclose(result.rate, -weights / 2 * np.log1p(-kept))


@settings(max_examples=20)
@given(st.integers(1, 6), st.integers(1, 6), st.integers(1, 4), st.floats(-2, 2))
def test_networks_stay_below_their_bounds(dim, width, depth, log_noise):
    shared = {"dim": dim, "width": width, "noise_std": 10**log_noise}
    deep = ReluNetwork(hidden_layers=depth, **shared)
    sparse = DirichletNetwork(concentration=depth, **shared)
    for result in (
        gaussian_noise(deep, [0.001, 1, 100], trials=64, rng=0),
        redrawn_units(sparse, [1, 30, 10**9], trials=64, rng=0),
    ):
        assert (result.distortion - 4 * result.stderr <= result.bound).all()
        assert np.isfinite(result.to_frame()).all(axis=None)


def test_redrawing_has_the_multinomial_variance():
    draws = np.array([1, 4, 50])
    result = redrawn_units(DIRICHLET, draws, radius=1e-5, trials=2000, rng=0)
    coincide = (1 + 2 / 12) / 3
    found = result.details
    # K/m times the variance of one unit: its mean square is ½, and two draws agree by coinciding.
    assert_within_error(found["mean_square"], found["mean_square_stderr"], (1 - coincide) / draws)
    distinct = expected_unique(draws, 2, 12)
    assert_within_error(found["distinct"][1:], found["distinct_stderr"][1:], distinct[1:])
    np.testing.assert_allclose(result.rate, distinct * (np.log(2 * draws) + 3 * math.log(200_001)))


def test_rounding_moves_units_by_the_radius():
    result = redrawn_units(DIRICHLET, 10**9, radius=0.5, trials=2000, rng=0)
    square = 2 * (1 + 2 / 12) / 3 * (1 - relu_kernel(1 - 0.5**2 / 2))
    assert_within_error(result.distortion, result.stderr, math.log1p(square / 0.09) / 2)
    assert result.bound == pytest.approx(math.log1p(4 * 7 / 18 * 0.25 / 0.09) / 2)


def test_a_relu_halves_the_stretch_of_near_inputs():
    process = ReluNetwork(dim=3, width=8, noise_std=1, hidden_layers=2)
    result = layer_stability(process, [0.001, 3], rng=0)
    np.testing.assert_allclose(result.bound, [2, 1, 1 / 8])
    assert_within_error(result.mean[:, 0], result.stderr[:, 0], np.array([1, 1 / 2, 1 / 8]))
    assert (result.mean[:2, 1] < result.mean[:2, 0]).all()


@pytest.mark.parametrize(("concentration", "simple"), [(2, [1, 1 / 4]), (20, [np.inf] * 2)])
def test_dirichlet_blocks(concentration, simple):
    process = DirichletNetwork(dim=4, concentration=concentration, noise_std=1, width=9, blocks=2)
    result = layer_stability(process, 0.001, rng=0)
    np.testing.assert_array_equal(result.simple_bound, simple)
    # Each ReLU passes half of a small step. The first block has two, and the last has one.
    assert_within_error(result.mean[:, 0], result.stderr[:, 0], result.bound / [4, 2])


@pytest.mark.parametrize(
    ("function", "process", "setting"),
    [
        (gaussian_noise, Linear(dim=2, noise_std=1), [0.1, 9]),
        (gaussian_noise, RELU, [0.1, 1]),
        (redrawn_units, DIRICHLET, [2, 9]),
        (layer_stability, DIRICHLET, [0.1, 1]),
    ],
)
@pytest.mark.threaded
def test_results_repeat_pickle_and_plot(function, process, setting, ax):
    calls = []
    first = function(process, setting, trials=300, threads=1, progress=lambda *c: calls.append(c))
    assert calls[-1] == (300, 300)
    again = function(process, setting, trials=300, threads=3, rng=first.seed)
    assert again.to_frame().equals(first.to_frame())
    alone = function(process, setting[1], trials=300, rng=first.seed)
    np.testing.assert_allclose(alone.to_frame().iloc[0], first.to_frame().iloc[1], rtol=1e-12)
    assert repr(pickle.loads(pickle.dumps(first))) == repr(first)
    assert len(first.plot(ax=ax).lines) == 2


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("process", lambda: gaussian_noise(DIRICHLET, 1)),
        ("process", lambda: redrawn_units(RELU, 1)),
        ("process", lambda: layer_stability(Logistic(dim=2))),
        ("epsilon", lambda: gaussian_noise(RELU, [1, 0])),
        ("epsilon", lambda: gaussian_noise(RELU, [])),
        ("epsilon", lambda: gaussian_noise(RELU, math.nan)),
        ("float32", lambda: gaussian_noise(RELU, 1e-11)),
        ("trials", lambda: gaussian_noise(RELU, 1, trials=0)),
        ("test_points", lambda: gaussian_noise(RELU, 1, test_points=10**15)),
        ("draws", lambda: redrawn_units(DIRICHLET, 2.5)),
        ("radius", lambda: redrawn_units(DIRICHLET, 2, radius=3)),
        ("distance", lambda: layer_stability(RELU, 1e-6)),
        (
            "blocks",
            lambda: redrawn_units(
                DirichletNetwork(dim=2, concentration=1, noise_std=1, blocks=2), 1
            ),
        ),
    ],
)
def test_bad_arguments_are_named(name, call):
    with pytest.raises((TypeError, ValueError), match=name):
        call()
