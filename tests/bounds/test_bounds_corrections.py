"""Each counterexample breaks the published form, and not the corrected one."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import infocurves as ic
from infocurves import bounds
from infocurves import processes as p
from infocurves.learners import BayesLinear


def both(function, *data, **arguments):
    with pytest.warns(bounds.PublishedBoundWarning, match="false") as caught:
        published = function(*data, published=True, **arguments)
    assert caught[0].filename == __file__
    return published, function(*data, **arguments)


def band(curve):
    return curve.mean[0] - 4 * curve.stderr[0], curve.mean[0] + 4 * curve.stderr[0]


def measured(process, learner, samples, metric, trials=2000):
    return ic.learning_curve(process, learner, [samples], metric=metric, trials=trials, rng=0)


@pytest.mark.parametrize("theorem", ["F21", "F22"])
def test_the_linear_lower_bound(theorem):
    process = p.Linear(dim=10, noise_std=10)
    low, high = band(ic.bayes_curve(process, [10], metric="average", trials=4000, rng=0))
    published, corrected = both(bounds.error, process, 10, theorem=theorem)
    assert published.lower == pytest.approx(0.00741, abs=5e-6)
    assert 0 < corrected.lower < low < high < published.lower


def test_the_linear_upper_bound():
    process = p.Linear(dim=10, noise_std=1)
    low, high = band(ic.bayes_curve(process, [10], metric="average", trials=4000, rng=0))
    published, corrected = both(bounds.error, process, 10, theorem="F22")
    assert published.upper == pytest.approx(0.0347, abs=5e-5)
    assert published.upper < low < high < corrected.upper


@pytest.mark.parametrize(("categories", "truth"), [(None, 8.395), (100, 8.064)])
def test_distinct_categories(categories, truth):
    exact = ic.dirichlet.expected_unique(100, 2, categories)
    assert exact == pytest.approx(truth, abs=5e-4)
    published, corrected = both(bounds.distinct_categories, 100, 2)
    assert published.upper == pytest.approx(7.864, abs=5e-4)
    assert published.upper < exact < corrected.upper


@given(st.integers(1, 10**15), st.floats(-6, 9), st.none() | st.integers(1, 10**12))
def test_the_corrected_count_always_holds(draws, log_concentration, categories):
    concentration = 10**log_concentration
    exact = ic.dirichlet.expected_unique(draws, concentration, categories)
    assert exact <= bounds.distinct_categories(draws, concentration).upper * (1 + 1e-12)


def test_bounds_that_rest_on_the_count():
    component = p.Transformer(vocabulary=5, dim=3, context=4, layers=2)
    mixture = p.TransformerMixture(component=component, components=100, concentration=2, tasks=100)
    one = bounds.rate_distortion(component, 0.1, samples=50).upper
    published, corrected = both(bounds.rate_distortion, mixture, 0.1, samples=50, theorem="F52")
    counts = (np.array([published.upper, corrected.upper]) - 100 * math.log(100)) / one
    assert counts == pytest.approx([7.864, 8.064], abs=5e-4)
    infinite = p.DirichletProcessNetwork(dim=1, concentration=0.01, noise_std=1)
    published, corrected = both(bounds.rate_distortion, infinite, 10, theorem="F34")
    assert published.upper < 0 < corrected.upper


@pytest.mark.parametrize("theorem", ["S28", "S36"])
def test_network_rates_stay_positive(theorem):
    process = p.ReluNetwork(dim=4, width=4, noise_std=3)
    published, corrected = both(bounds.rate_distortion, process, 1, theorem=theorem)
    assert published.upper < 0 < corrected.upper


def test_the_representation_bound():
    process = p.LinearRepresentation(classes=16, rank=1, tasks=1)
    published, corrected = both(bounds.error, process, 10**6, theorem="F50")
    assert published.upper * 1e6 == pytest.approx(21.3, abs=0.05)
    # 53 nats is a known lower bound on the information in this case.
    assert 53 < bounds.error(process, 10**6).upper * 1e6 <= corrected.upper * 1e6


def test_the_final_excess_of_a_wrong_mean():
    process = p.Linear(dim=2, noise_std=5, prior_variance=1)
    learner = BayesLinear(noise_std=5, prior_mean=[1, 0], prior_covariance=1)
    low, high = band(measured(process, learner, 400, "final").excess)
    question = {"learner": learner, "metric": "final", "theorem": "S26"}
    published, corrected = both(bounds.error, process, 400, **question)
    assert published.upper == pytest.approx(2.5e-5)
    assert published.upper < low < high < corrected.upper
    with pytest.raises(ValueError, match="needs samples ≥ 8"):
        bounds.error(process, 7, **question)
    assert bounds.error(process, 7, learner=learner, metric="final").upper == math.inf


def test_the_average_excess_of_a_wrong_mean():
    process = p.Linear(dim=10, noise_std=0.1**0.5)
    learner = BayesLinear(noise_std=0.1**0.5, prior_mean=0.1**0.5, prior_covariance=1)
    curve = measured(process, learner, 100, "average")
    low, _ = band(curve.excess)
    published, corrected = both(bounds.error, process, 100, learner=learner, theorem="F58")
    assert published.upper == pytest.approx(0.005)
    # The corrected bound is within 1% of the truth here, which is inside the sampling error.
    assert published.upper < low < corrected.upper
    whole = bounds.error(process, 100, learner=learner)
    assert whole.lower < curve.mean[0] < whole.upper
    assert whole.excess.upper == corrected.upper


def test_a_dropped_feature():
    process = p.Linear(dim=2, noise_std=1, prior_variance=1)
    zero, noise = (
        BayesLinear(noise_std=1, prior_covariance=1, drop=[1], dropped=how)
        for how in ("zero", "noise")
    )
    question = {"metric": "final", "theorem": "S27"}
    published, corrected = both(bounds.error, process, 2000, learner=zero, **question)
    low, high = band(measured(process, zero, 2000, "final").excess)
    assert published.upper == pytest.approx(0.2667, abs=5e-5)
    assert published.upper < low < corrected.upper == 0.5 < high
    low, high = band(measured(process, noise, 2000, "final").excess)
    assert low < bounds.error(process, 2000, learner=noise, published=True, **question).upper < high
    assert bounds.error(process, 2000, learner=zero).upper == math.inf


@pytest.mark.parametrize("samples", [1, 30, 1000])
def test_the_marginal_learner(samples):
    process = p.Linear(dim=5, noise_std=0.5)
    learner = BayesLinear(noise_std=0.5, drop=[4], dropped="marginal")
    low, high = band(measured(process, learner, samples, "average", 300))
    bound = bounds.error(process, samples, learner=learner)
    assert bound.upper_source == "F59"
    assert bound.lower < low < high < bound.upper


def test_the_divergence_of_any_gaussian_prior():
    process, mean, covariance = p.Linear(dim=2, noise_std=1), [1, -2], np.array([[2, 1], [1, 3]])
    inverse = np.linalg.inv(covariance)
    divergence = (np.trace(inverse) / 2 - 2 + mean @ inverse @ mean + math.log(5 * 4)) / 2

    def excess(**arguments):
        return bounds.error(process, 10, learner=BayesLinear(**arguments)).excess.upper

    assert excess(noise_std=1, prior_mean=mean, prior_covariance=covariance) == pytest.approx(
        divergence / 10
    )
    assert excess(noise_std=1) == pytest.approx(0, abs=1e-30)
    assert excess(noise_std=1, prior_covariance=np.ones((2, 2))) == math.inf
    assert excess(noise_std=2) == math.inf
