import pickle

import numpy as np
import pytest
from scipy import special, stats
from sklearn.linear_model import LogisticRegression

import infocurves as ic
from infocurves.learners import AdamNetwork, PosteriorMean
from infocurves.processes import Linear, Logistic, ReluNetwork


def test_it_finds_the_exact_linear_posterior():
    process = Linear(dim=3, noise_std=0.3)
    batch = process.sample(2, 10, rng=0)
    x, y, fresh = batch.x[0], batch.y[0], batch.x[1]
    fitted = pickle.loads(pickle.dumps(PosteriorMean(process, rng=0).fit(x, y)))
    mean, std = fitted.predict(fresh, return_std=True)
    exact_mean, exact_std = ic.LinearPosterior(3, 0.3).update(x, y).predict(fresh, return_std=True)
    stderr = np.sqrt((exact_std**2 - 0.09) * np.sum(fitted.weights_**2))
    assert (np.abs(mean - exact_mean) < 4 * stderr).all()
    np.testing.assert_allclose(std, exact_std, rtol=0.1)


def test_it_has_at_most_half_of_adams_error():
    process = ReluNetwork(dim=4, width=4, noise_std=0.1)
    ours, adam = (
        ic.learning_curve(process, learner, 256, trials=16, rng=0).errors[:, 0]
        for learner in (PosteriorMean(process, effort=0.3), AdamNetwork())
    )
    margin = adam / 2 - ours
    assert margin.mean() > 2 * stats.sem(margin)


class ThroughPython(PosteriorMean):
    pass


@pytest.mark.parametrize("rng", [None, 1])
@pytest.mark.parametrize("sampler", ["annealer", "curvature"])
@pytest.mark.parametrize(
    ("process", "prior", "metric"),
    [
        (Logistic(dim=2), Logistic(dim=2), "final"),
        (Linear(dim=2, noise_std=0.5), Linear(dim=2, noise_std=0.5), "plugin"),
        (Linear(dim=2, noise_std=0.5), ReluNetwork(dim=2, width=3, noise_std=0.4), "final"),
    ],
    ids=str,
)
def test_fit_and_predict_score_like_the_native_trials(process, prior, metric, sampler, rng):
    settings = {"effort": 0.02, "rng": rng, "sampler": sampler}
    native, python = (
        ic.learning_curve(process, kind(prior, **settings), 20, trials=1, metric=metric, rng=0)
        for kind in (PosteriorMean, ThroughPython)
    )
    np.testing.assert_allclose(native.errors, python.errors, rtol=1e-4)


LARGE = ReluNetwork(dim=16, width=16, noise_std=0.1)


@pytest.mark.threaded
def test_a_large_fit_keeps_its_attributes_pickles_and_ignores_threads():
    batch = LARGE.sample(1, 5000, rng=0)
    # Sorted rows must not skew the minibatches.
    order = np.argsort(batch.y[0, :4096])
    x, y, fresh = batch.x[0, order], batch.y[0, order], batch.x[0, 4096:]
    fitted, again = (PosteriorMean(LARGE, effort=0.5, rng=0).fit(x, y, threads=n) for n in (1, 3))
    mean, std = pickle.loads(pickle.dumps(fitted)).predict(fresh, return_std=True)
    np.testing.assert_array_equal(mean, again.predict(fresh))
    assert (len(fitted.draws_), fitted.weights_.sum()) == (len(fitted.weights_), pytest.approx(1))
    misses = (mean - batch.mean[0, 4096:]) ** 2
    assert misses.mean() / (2 * 0.1**2) < 1.5 * 17 * 16 / (2 * 4096)
    assert 0.5 < np.mean(std**2 - 0.1**2) / misses.mean() < 2


def test_chains_that_diverge_say_so():
    x = np.random.default_rng(0).normal(size=(64, 16))
    with pytest.raises(ic.DivergedError, match="chains diverged"):
        PosteriorMean(LARGE, effort=0.01).fit(1e30 * x, x[:, 0])


def test_logistic_data_follow_their_teacher():
    batch = Logistic(dim=3).sample(2000, 20, rng=0)
    weights = np.array([teacher.weights for teacher in batch.teachers])
    assert stats.kstest(weights.ravel() * 3**0.5, "norm").pvalue > 1e-3
    chance = special.expit(np.einsum("tsd,td->ts", batch.x, weights))
    np.testing.assert_allclose(batch.mean, chance, atol=1e-6)
    np.testing.assert_allclose(batch.teachers[3](batch.x[3]), chance[3])
    within = np.random.default_rng(0).uniform(size=chance.shape)
    uniform = np.where(batch.y == 1, within * chance, 1 - within * (1 - chance))
    assert stats.kstest(uniform.ravel(), "uniform").pvalue > 1e-3


def test_probabilities_follow_classes():
    class Reversed(LogisticRegression):
        def fit(self, x, y):
            super().fit(x, 1 - y)
            self.classes_ = np.array([1, 0])
            return self

    def function(x, y):
        fitted = LogisticRegression().fit(x, y)
        return lambda x: fitted.predict_proba(x)[:, 1]

    usual, *others = (
        ic.learning_curve(Logistic(dim=2), learner, 50, trials=3, rng=0)
        for learner in (LogisticRegression(), Reversed(), function)
    )
    assert usual.metric == "final"
    for other in others:
        np.testing.assert_allclose(other.errors, usual.errors, rtol=1e-6)


def test_a_certain_wrong_prediction_is_an_error():
    with pytest.raises(ic.DivergedError, match="infinite"):
        ic.learning_curve(Logistic(dim=2), lambda x, y: lambda x: x[:, 0] > 0, 4)


def test_a_wrong_prior_shows_in_the_label():
    true, wrong = Linear(dim=1, noise_std=1), Linear(dim=1, noise_std=2)
    labels = [
        ic.learning_curve(true, PosteriorMean(prior, effort=0.01), 2, trials=1, rng=0).label
        for prior in (true, wrong)
    ]
    assert labels[1] == f"{labels[0]} believing {wrong}"


def test_chains_that_cannot_settle_say_so():
    process = ic.processes.ReluNetwork(dim=16, width=16, noise_std=0.1)
    x = np.random.default_rng(0).normal(size=(300, 16))
    with pytest.warns(UserWarning, match="did not settle.*scale x"):
        PosteriorMean(process, rng=0).fit(1000 * x, np.maximum(x[:, 0], 0))
