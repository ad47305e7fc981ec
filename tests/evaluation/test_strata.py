"""`average` of any learner."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct
from sklearn.neighbors import KNeighborsRegressor

import infocurves as ic
from infocurves.evaluation.strata import _strata
from infocurves.learners import AdamNetwork, BayesLinear

LINEAR = ic.processes.Linear(dim=4, noise_std=0.3)
KERNEL = ConstantKernel(0.25, "fixed") * DotProduct(0, "fixed")


def average(process, learner, samples, trials=2, **options):
    return ic.learning_curve(
        process, learner, samples, metric="average", trials=trials, rng=0, **options
    )


@given(st.integers(0, 2**62), st.integers(1, 10**9))
def test_strata_cover_the_sizes_and_cost_under_three_fits(seed, samples):
    sizes, weights = _strata(seed, 0, samples)
    ends = np.round(np.cumsum(weights) * samples)
    assert ends[-1] == samples
    assert (np.r_[0, ends[:-1]] <= sizes).all()
    assert (sizes < ends).all()
    assert sum(sizes) < 3 * samples


def test_each_size_of_a_stratum_is_as_likely():
    lasts = [_strata(0, trial, 13)[0][-1] for trial in range(1000)]
    assert stats.chisquare(np.bincount(lasts)[8:]).pvalue > 1e-3


class Refitted(BayesLinear):
    pass


@pytest.mark.parametrize(
    "learner",
    [
        Refitted(noise_std=0.3),
        GaussianProcessRegressor(KERNEL, alpha=0.09),
    ],
    ids=["BayesLinear", "process"],
)
@pytest.mark.long
def test_the_optimal_learner_has_the_exact_value(learner):
    found, exact = (
        average(LINEAR, learner, 48, 96),
        ic.bayes_curve(LINEAR, 48, metric="average", rng=0),
    )
    assert abs(found.mean - exact.mean) < 3 * found.stderr < 0.15 * exact.mean


@pytest.mark.parametrize("process", [LINEAR, ic.processes.Logistic(dim=4)], ids=["real", "bits"])
def test_with_no_data_the_prior_predicts(process):
    learner = ic.learners.PosteriorMean(process)
    found, best = (
        average(process, learner, 1, 256),
        ic.bayes_curve(process, 1, metric="average", trials=512, rng=0),
    )
    assert abs(found.mean - best.mean) < 3 * np.hypot(found.stderr, best.stderr) < 0.25 * best.mean


@pytest.mark.filterwarnings("ignore:.*the prior predicts")
def test_a_student_has_the_mean_of_its_finals():
    process, student = (
        ic.processes.ReluNetwork(dim=2, width=2, noise_std=0.3),
        AdamNetwork(width=4, learning_rate=0.03),
    )
    found = average(process, student, [2, 12], 200)
    finals = ic.learning_curve(process, student, range(2, 12), metric="final", trials=200, rng=0)
    misses = found.errors[:, 1] - (2 * found.errors[:, 0] + finals.errors.sum(axis=1)) / 12
    assert abs(misses.mean()) < 3 * stats.sem(misses) < 0.15 * found.mean[1]
    np.testing.assert_array_equal(
        average(process, student, 12, 3, threads=1).errors, found.errors[:3, 1:]
    )


def test_the_prior_stands_in_where_a_learner_refuses_few_samples():
    with pytest.warns(UserWarning, match=r"below samples=\[4\], so the prior predicts"):
        curve = average(LINEAR, KNeighborsRegressor(8), [4, 64])
    np.testing.assert_allclose(curve.details["fit.prior"], [[3 / 4, 7 / 64]] * 2)
    with pytest.warns(UserWarning, match="prior predicts for up to 97%"):
        average(LINEAR, KNeighborsRegressor(100), 32)


@pytest.mark.parametrize("fault", [lambda: np.nan, lambda: int("a bug")])
def test_a_failure_above_a_size_that_works_is_raised(fault):
    def learner(x, y):
        level = fault() if 16 <= len(x) < 32 else 0
        return lambda x: np.full(len(x), level)

    with pytest.raises(ValueError, match=r"finite|a bug"):
        average(LINEAR, learner, 64)


def test_a_narrow_spread_is_reported():
    with pytest.warns(UserWarning, match="spread is below σ"):
        average(LINEAR, GaussianProcessRegressor(KERNEL, alpha=1e-3), 32)


def test_a_search_does_not_stop_where_only_the_prior_predicts():
    process, student = ic.processes.Logistic(dim=3), ic.learners.AdamClassifier(width=4, quick=True)
    assert average(process, student, 1, 8).mean[0] < 0.15
    found = ic.sample_complexity(process, student, 0.15, metric="average", trials=8, rng=0)
    assert found.samples > 16


def test_a_learner_that_never_works_is_not_mistaken_for_the_prior():
    def broken(x, y):
        raise ValueError("mine")

    with pytest.raises(ValueError, match="mine"):
        average(LINEAR, broken, 4)
    with pytest.raises(ValueError, match="needs a pilot"):
        average(LINEAR, AdamNetwork(width="best"), 4)


def test_a_model_of_prompts_has_the_mean_over_its_positions():
    torch = pytest.importorskip("torch")
    module = type("Zero", (torch.nn.Module,), {"forward": lambda _, x, y: torch.zeros_like(y)})()
    expected = (LINEAR.sample(3, 9, rng=0).mean ** 2).mean(axis=1) / 0.18
    np.testing.assert_allclose(average(LINEAR, module, 9, 3).errors[:, 0], expected, rtol=1e-5)


def test_a_sweep_gives_the_curve(tmp_path):
    config = {
        "samples": 9,
        "trials": 2,
        "metric": "average",
        "process": LINEAR,
        "learner": "sgd-network",
    }
    frame = ic.sweep(config, tmp_path / "store.db").to_frame()
    np.testing.assert_array_equal(
        frame["error"], average(LINEAR, ic.learners.SgdNetwork(), 9).errors[:, 0]
    )
