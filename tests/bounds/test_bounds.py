"""The bounds against exact curves, closed forms, quadrature and brute force."""

import dataclasses
import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import infocurves as ic
from infocurves import bounds
from infocurves import processes as p

LINEAR = p.Linear(dim=10, noise_std=1)
TRANSFORMER = p.Transformer(vocabulary=5, dim=3, context=4, layers=2)
MIXTURE = p.TransformerMixture(component=TRANSFORMER, components=50, concentration=2, tasks=30)
REPRESENTATION = p.LinearRepresentation(classes=16, rank=2, tasks=7)
RELU = p.ReluNetwork(dim=3, width=4, noise_std=0.1)
SIGNS = ic.processes.Linear(dim=4, noise_std=1, prior="rademacher", prior_variance=1)
DIRICHLET = p.DirichletNetwork(dim=3, concentration=2, noise_std=0.5, width=20)
INFINITE = p.DirichletProcessNetwork(dim=3, concentration=2, noise_std=0.5)
LOGISTIC, AR = p.Logistic(dim=8), p.BinaryAR(dim=2, order=3)
EVERY = [p.Scalar(noise_std=0.3), LINEAR, LOGISTIC, RELU, DIRICHLET, INFINITE, AR]
EVERY += [TRANSFORMER, REPRESENTATION, MIXTURE]


def kind(value):
    return getattr(value, "kind", None)


@given(st.integers(1, 200), st.floats(-4, 4), st.floats(0, 9), st.booleans())
def test_the_exact_linear_error_lies_between_the_bounds(dim, log_variance, log_samples, unit):
    process = p.Linear(dim=dim, noise_std=10 ** (log_variance / 2), prior_variance=unit * 1 or None)
    samples = [round(10**log_samples)]
    exact = ic.bayes_curve(process, samples, metric="average", trials=2000, rng=0)
    best = bounds.error(process, samples)
    assert 0 < best.lower <= exact.mean + 5 * exact.stderr
    assert exact.mean - 5 * exact.stderr <= best.upper < math.inf
    for theorem in {"F20", "F21", "F22", "S23"} & set(bounds.theorems(process)):
        looser = bounds.error(process, samples, theorem=theorem)
        assert looser.lower <= best.lower * (1 + 1e-9)
        assert best.upper <= looser.upper * (1 + 1e-9)
    final = ic.bayes_curve(process, samples, metric="final", trials=2000, rng=0)
    bound = bounds.error(process, samples, metric="final")
    assert bound.lower == 0
    assert final.mean - 5 * final.stderr <= bound.upper


@given(st.floats(-20, 20), st.floats(0, 30))
def test_scalar_bounds_hold(log_std, log_samples):
    process, samples = p.Scalar(noise_std=10**log_std), round(10**log_samples)
    exact = math.log1p(samples / process.noise_std**2) / (2 * samples)
    bound = bounds.error(process, samples)
    assert 0 < bound.lower <= exact * (1 + 1e-12)
    assert exact <= bound.upper * (1 + 1e-12)
    needed = bounds.sample_complexity(process, exact * (1 + 1e-12))
    assert needed.lower <= samples
    assert math.log1p(needed.upper / process.noise_std**2) / needed.upper <= 2.000001 * exact


@pytest.mark.parametrize("dim", [1, 2, 7, 200, 10**6])
def test_the_linear_rate_solves_its_equation(dim):
    epsilons = [1e-100, 1e-9, 0.1, 3.0]
    rate = bounds.rate_distortion(p.Linear(dim=dim, noise_std=0.01), epsilons)
    assert_allclose(rate.lower, rate.upper, rtol=0)
    law = stats.chi(dim)
    for epsilon, nats in zip(epsilons, rate.upper, strict=True):
        power = 1e4 / dim * math.exp(-2 * nats / dim)
        distortion, _ = integrate.quad(
            lambda x, a=power: math.log1p(a * x * x) / 2 * law.pdf(x),
            law.ppf(1e-15),
            law.isf(1e-15),
            epsabs=0,
        )
        assert distortion == pytest.approx(epsilon, rel=1e-7, abs=0)


@settings(max_examples=15)
@given(st.integers(3, 200), st.floats(-2, 2), st.floats(-8, -0.001))
def test_the_linear_rate_lies_between_the_papers_bounds(dim, log_std, log_fraction):
    process = p.Linear(dim=dim, noise_std=10**log_std, prior_variance=1)
    epsilon = 10**log_fraction / (2 * (4 * dim + process.noise_std**2))
    exact = bounds.rate_distortion(process, epsilon).upper
    for theorem in ("S21", "S23", "F21"):
        bound = bounds.rate_distortion(process, epsilon, theorem=theorem)
        assert bound.lower <= exact <= bound.upper
    best, s24 = (bounds.sample_complexity(process, epsilon, theorem=t) for t in (None, "S24"))
    assert s24.lower <= best.lower <= best.upper <= s24.upper


def test_the_machinery_matches_closed_optima():
    def rate(epsilon):
        return 3 * math.log(1 / epsilon)

    own = bounds.RateDistortion(upper=rate, lower=rate)
    t = np.array([10, 1e4, 1e15])
    bound = bounds.error(own, t)
    assert_allclose(bound.upper, 3 / t * (1 + np.log(t / 3)), rtol=1e-12)
    assert_allclose(bound.lower, 3 / t * special.lambertw(t / 3).real, rtol=1e-11)
    # With H = 1/ε, S13's best δ is ε/2.
    inverse = bounds.RateDistortion(upper=lambda e: 1 / e, lower=lambda e: 1 / e)
    needed = bounds.sample_complexity(inverse, [0.3, 0.07, 9])
    assert needed.upper.tolist() == [45, 817, 1]
    assert needed.lower[0] == pytest.approx(1 / 0.09)


def test_the_options_of_a_users_function():
    def upper(**arguments):
        return bounds.error(bounds.RateDistortion(**arguments), 100).upper

    assert upper(entropy=7) == pytest.approx(0.07)
    assert upper(entropy=700, classes=3) == math.log(3)
    assert upper(upper=lambda e: 1 / e, tasks=4) == pytest.approx(0.1)
    assert upper(upper=lambda e: 1 / e, tasks=4, task_upper=lambda e: 1 / e) == pytest.approx(0.3)
    assert upper(upper=lambda e, t: t**0.5 / e, depends_on_samples=True) == pytest.approx(0.4**0.5)
    assert upper(lower=lambda e: 1 / e) == math.inf
    plain = upper(upper=lambda e: math.log(1 / (math.exp(2 * e) - 1)) / 2)
    assert plain == pytest.approx(bounds.error(p.Scalar(noise_std=1), 100).upper)
    assert bounds.sample_complexity(bounds.RateDistortion(entropy=7), 0.3).upper == 24
    assert bounds.wrong_prior(3, 60).upper == 0.05


@pytest.mark.parametrize(("process", "width"), [(DIRICHLET, 20), (INFINITE, math.inf)], ids=kind)
def test_the_dirichlet_rate_is_the_least_over_draws_and_covers(process, width):
    m = np.arange(1, 20001)
    distinct = [1.0]
    for i in m[:-1]:
        distinct.append(distinct[-1] + 2 * (1 - distinct[-1] / width) / (2 + i))
    for epsilon in (0.003, 0.1, 0.7, 1.3, 1.5, 4):
        radius2 = (math.expm1(2 * epsilon) * 0.25 / 4 - 1 / m) / (1 / m + (1 + 2 / width) / 3)
        ok = radius2 > 0
        rates = np.array(distinct)[ok] * (np.log(2 * m[ok]) + 3 * np.log1p(2 / radius2[ok] ** 0.5))
        found = bounds.rate_distortion(process, epsilon, theorem="S48" if width == 20 else "F34")
        assert found.upper == pytest.approx(rates.min())


@pytest.mark.parametrize("process", EVERY, ids=kind)
def test_every_process_has_finite_and_consistent_bounds(process):
    error = bounds.error(process, [1, 10, 1e4, 1e9, 1e18, 1e100])
    assert ((error.lower >= 0) & (error.lower <= error.upper) & np.isfinite(error.upper)).all()
    assert (np.diff(error.upper) <= 0).all()
    needed = bounds.sample_complexity(process, [0.05, 1e-100, 1e100]).upper
    assert np.isfinite(needed).all()
    assert needed[2] == 1
    before, after = bounds.error(process, [needed[0] - 1, needed[0]]).upper
    assert after <= 0.05 * (1 + 1e-7)
    assert before > 0.05 * (1 - 1e-7)
    rate = bounds.rate_distortion(process, [1e-100, 1, 1e100], samples=10).upper
    assert math.inf > rate[0] > rate[1] >= rate[2] >= 0


LN = math.log
GAIN = 8 * 4 * 65
F43 = 30 * LN(1 + 30 * 4 * 1000 * GAIN**2 / 0.1)
F44 = 15 * (4 * LN(math.e * GAIN) + 2 * LN(4e6)) / 1000
F53 = 15 * 2 * LN(16) * (4 * LN(math.e * GAIN) + 2 * LN(4 * 30e6)) / 30000 + LN(50) / 1000
F50 = 32 * (1 + LN(4.5)) / 14000 + (1 + LN(1001)) / 1000
F35 = 0.002 * LN(1 + 4000 / 3) * LN(4000 / 3) + 0.012 * (1 + LN(1 + 4000 / 3) * LN(1 + 1000 / 6))
PRINTED = [  # at ε = 0.1 and T = 1000
    (LOGISTIC, "F24", "rate", 4 * LN(2.25)),
    (LOGISTIC, "F25", "error", 0.004 * (1 + LN(32.25))),
    (AR, "F36", "rate", 3 * LN(2.25)),
    (AR, "F37", "error", 0.003 * (1 + LN(1 + 1000 / 24))),
    (RELU, "F30", "rate", 10 * LN(1 + 100 / math.expm1(0.1))),
    (RELU, "F31", "error", 0.01 * (1 + LN(20001))),
    (RELU, "S28", "rate", 8 * LN(2000)),
    (RELU, "S36", "rate", 24 * LN(1000)),
    (RELU, "S36", "samples", 480 * LN(2000)),
    (RELU, "E.1.1", "samples", 160 * LN(4000)),
    (DIRICHLET, "S48", "rate", 6 * LN(360) ** 2),
    (DIRICHLET, "S29", "rate", 18 * LN(360) ** 2),
    (DIRICHLET, "S47", "rate", 18 * LN(24 / math.expm1(0.2 / 3)) ** 2),
    (DIRICHLET, "S37", "rate", 18 * LN(120) ** 2),
    (DIRICHLET, "S37", "samples", 360 * LN(240)),
    (DIRICHLET, "E.1.2", "samples", 120 * LN(720) ** 2),
    (INFINITE, "F34", "rate", 2 * LN(81) * LN(160) + 12 * LN(81) * LN(41)),
    (INFINITE, "F35", "error", F35),
    (TRANSFORMER, "F43", "rate", F43),
    (TRANSFORMER, "F44", "error", F44),
    (MIXTURE, "F52", "rate", 30 * LN(50) + 2 * LN(16) * F43),
    (MIXTURE, "F53", "error", F53),
    (REPRESENTATION, "F48", "rate", 16 * math.log1p(8 / math.expm1(100))),
    (REPRESENTATION, "F49", "rate", LN(11)),
    (REPRESENTATION, "F50", "error", F50),
]


@pytest.mark.filterwarnings("ignore::infocurves.bounds.PublishedBoundWarning")
@pytest.mark.parametrize(("process", "theorem", "quantity", "expected"), PRINTED, ids=kind)
def test_printed_forms(process, theorem, quantity, expected):
    choice = {"theorem": theorem, "published": True}
    if quantity == "error":
        bound = bounds.error(process, 1000, **choice)
        best = bounds.error(process, 1000).upper
        assert best <= bounds.error(process, 1000, theorem=theorem).upper
    elif quantity == "rate":
        bound = bounds.rate_distortion(process, 0.1, samples=1000, **choice)
    else:
        bound = bounds.sample_complexity(process, 0.1, **choice)
    assert bound.upper == pytest.approx(expected, rel=1e-12, abs=0)
    assert bound.source == f"{theorem} as published"


def test_caps_and_missing_bounds():
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Unknown(p.Process):
        classes: int | None = None

    nothing = bounds.error(Unknown(), 5)
    assert (nothing.lower, nothing.upper, nothing.source) == (0, math.inf, "no known bound")
    assert bounds.error(Unknown(classes=3), 5).upper == LN(3)
    assert bounds.sample_complexity(Unknown(classes=3), [1, 2]).upper.tolist() == [math.inf, 1]
    assert bounds.error(TRANSFORMER, 10).upper == LN(5)
    assert bounds.error(AR, 1e9, metric="final").upper == LN(2)
    deep = dataclasses.replace(TRANSFORMER, layers=1024, context=4096)
    assert 0 < bounds.error(deep, 1e15).upper < 1e-3


UNIT = p.Linear(dim=3, noise_std=1, prior_variance=1)
NAN = bounds.RateDistortion(upper=lambda e: math.nan)
CROSSED = bounds.RateDistortion(upper=lambda e: 1, lower=lambda e: 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bounds.error(LINEAR, 10, metric="plugin"), "no theorem bounds 'plugin'"),
        (lambda: bounds.error(LINEAR, [1, 0]), "samples must be positive"),
        (lambda: bounds.error(LINEAR, 2.5), "samples must hold integers"),
        (lambda: bounds.error(LINEAR, []), "at least one"),
        (lambda: bounds.error("linear", 3), "process must be"),
        (lambda: bounds.rate_distortion(LINEAR, math.nan), "epsilon must be finite"),
        (lambda: bounds.error(LINEAR, 3, theorem="F31"), "theorem must be one of"),
        (lambda: bounds.error(LINEAR, 3, published=True), "needs a theorem"),
        (lambda: bounds.error(LINEAR, 3, theorem="S23"), "prior_variance=1"),
        (lambda: bounds.error(LINEAR, 3, theorem="F21", metric="final"), "no bound on metric"),
        (lambda: bounds.error(p.Linear(dim=2, noise_std=1), 3, theorem="F21"), "dim > 2"),
        (lambda: bounds.sample_complexity(UNIT, 0.1, theorem="S24"), "needs epsilon ≤"),
        (lambda: bounds.rate_distortion(LINEAR, 0.1, theorem="F22"), "no bound on the rate"),
        (lambda: bounds.rate_distortion(TRANSFORMER, 0.1), "samples must be given"),
        (lambda: bounds.error(REPRESENTATION, 3, theorem="F49"), "no bound on the error"),
        (lambda: bounds.error(SIGNS, 3, theorem="S23"), "no corrected form"),
        (lambda: bounds.error(LINEAR, 3, learner=object()), "must be a BayesLinear"),
        (lambda: bounds.error(RELU, 3, learner=object()), "only on Scalar and Linear"),
        (lambda: bounds.error(NAN, 3), "upper must return a number"),
        (lambda: bounds.error(CROSSED, 3), "lower exceeds upper"),
        (lambda: bounds.RateDistortion(), "needs upper, lower or entropy"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_results(ax):
    bound = bounds.error(LINEAR, [[1, 10], [100, 1000]])
    assert bound.lower.shape == bound.upper.shape == (2, 2)
    assert bound.upper[1, 0] == pytest.approx(bounds.error(LINEAR, 100).upper)
    assert bound.to_frame()["samples"].tolist() == [1, 10, 100, 1000]
    assert [line.get_linestyle() for line in bound.plot(ax=ax).lines] == ["--", ":"]
    own = bounds.error(bounds.RateDistortion(upper=lambda e: 1 / e), [4, 100])
    assert repr(pickle.loads(pickle.dumps(own))) == repr(own)
    assert "0.2" in repr(own)


def test_the_command(cli):
    line = "bounds linear --dim 10 --noise-std 1"
    status, out, _ = cli(f"{line} --samples 10,100 --epsilon 0.1 --json")
    document = json.loads(out)
    assert status == 0
    assert document["error"]["upper"] == bounds.error(LINEAR, [10, 100]).upper.tolist()
    assert document["sample_complexity"]["upper"] == [bounds.sample_complexity(LINEAR, 0.1).upper]
    assert "Bounds on the rate" in cli(f"{line} --epsilon 0.1 --rate")[1]
    assert "1000000" in cli(line)[1]
    status, _, err = cli(f"{line} --metric plugin")
    assert (status, err.count("\n")) == (1, 1)
