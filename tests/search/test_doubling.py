"""The default search, and intervals that hold the error of interpolating."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import infocurves as ic
from infocurves.evaluation import scoring
from infocurves.learners import BayesLinear
from infocurves.processes import Linear
from infocurves.search.search import Search
from infocurves.search.settings import Settings

METHOD = scoring.prepare(Linear(dim=2, noise_std=0.1), BayesLinear(noise_std=0.1), None)
DOUBLINGS = 2 ** np.arange(1, 10)


def least_squares(dim, epsilon):
    """T_ε from the plugin error d / (2(T − d − 1)), where the prior hardly matters."""
    return dim / (2 * epsilon) + dim + 1


def holds(interval, truth):
    return interval[0] <= truth <= interval[1]


def searched(errors, targets=(1,), seed=0, **settings):
    search = Search.of(METHOD, seed, Settings.of(METHOD, targets, **settings))
    while step := search.step:
        search.record({"error": errors(*step)})
    return search.results()


def plain(sizes, means):
    about = {"metric": "plugin", "seed": 0, "label": "exact"}
    return ic.Curve(samples=sizes, errors=np.tile(means, (2, 1)), **about)


@pytest.mark.parametrize(("dim", "epsilon"), [(70, 10), (36, 2), (20, 3)])
def test_a_search_finds_a_cliff(dim, epsilon):
    ridge = BayesLinear(noise_std=0.01)
    found = ic.sample_complexity(Linear(dim=dim, noise_std=0.01), ridge, epsilon, rng=0)
    assert holds(found.interval, least_squares(dim, epsilon))
    assert found.interval[1] < 1.25 * found.interval[0]
    assert found.rung == DOUBLINGS[dim < DOUBLINGS][0]


def test_so_does_that_of_an_optimum_on_data():
    process = Linear(dim=40, noise_std=0.01, input_decay=0.001)
    found = ic.sample_complexity(process, "bayes", 5, trials=32, rng=0)
    assert found.samples == pytest.approx(least_squares(40, 5), rel=0.05)


@functools.cache
def on_doublings(dim):
    return ic.bayes_curve(Linear(dim=dim, noise_std=0.01), DOUBLINGS, trials=256, rng=0)


@pytest.mark.parametrize("dim", [33, 45, 62, 70, 110])
@pytest.mark.parametrize("epsilon", [10, 2, 0.4])
def test_a_curve_and_a_comparison_hold_the_truth_across_a_cliff(dim, epsilon):
    truth = least_squares(dim, epsilon)
    assert holds(on_doublings(dim).sample_complexity(epsilon).interval, truth)
    smooth = plain(DOUBLINGS, 100 * epsilon / DOUBLINGS)
    assert holds(ic.compare(on_doublings(dim), smooth).efficiency(epsilon).interval, truth / 100)
    assert holds(ic.compare(smooth, on_doublings(dim)).efficiency(epsilon).interval, 100 / truth)


@given(st.floats(0.2, 2), st.floats(0, 3), st.floats(5, 200), st.sampled_from([2, 4]))
def test_a_smooth_bend_is_held_and_a_power_law_costs_nothing(exponent, floor, truth, ratio):
    sizes = ratio ** np.arange(7 if ratio == 4 else 11)
    curve = plain(sizes, floor + (truth / sizes) ** exponent)
    low, high = curve.sample_complexity(floor + 1).interval
    assert low / 1.001 <= truth <= high * 1.001
    assert floor or high < 1.001 * low


def test_light_tails_on_a_straight_curve_cost_only_the_doublings():
    def errors(samples, trials):
        return 3000 / samples * np.random.default_rng(samples).gamma(25, 1 / 25, 32)[trials]

    (found,) = searched(errors)
    assert (found.trials, found.curve.samples.tolist()) == (32, [2**k for k in range(1, 13)])


def rare_bad_fits(seed):
    """The mean is 30/T, and the tail has no variance."""

    def errors(samples, trials):
        draws = np.random.default_rng([seed, samples]).pareto(1.5, trials.stop)[trials]
        return 30 / samples * (1 + draws) / 3

    return errors


@pytest.mark.long
def test_heavy_tails_get_more_trials_and_are_covered():
    found = [searched(rare_bad_fits(seed), seed=seed, min_samples=8)[0] for seed in range(24)]
    assert stats.binom.cdf(sum(holds(each.interval, 30) for each in found), 24, 0.95) > 0.02
    assert np.median([each.trials for each in found]) >= 256
    for seed, each in enumerate(found[:4]):
        (paper,) = searched(rare_bad_fits(seed), seed=seed, min_samples=8, trials=32)
        assert (paper.trials, paper.rung) == (32, each.rung)


def test_another_target_changes_nothing():
    alone, together = (searched(rare_bad_fits(0), each)[0] for each in ([1], [1, 0.7, 0.05]))
    assert (alone.samples, alone.interval, alone.rung) == (
        together.samples,
        together.interval,
        together.rung,
    )
