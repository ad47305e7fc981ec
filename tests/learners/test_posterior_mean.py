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


@pytest.mark.parametrize("process", [Logistic(dim=2), Linear(dim=2, noise_std=0.5)], ids=repr)
def test_fit_and_predict_score_like_the_native_trials(process):
    native, python = (
        ic.learning_curve(process, PosteriorMean(process, rng=rng), 20, trials=16, rng=0).errors
        for rng in (None, 1)
    )
    assert (
        abs(np.mean(native - python))
        < 4 * stats.sem(native - python, axis=None)
        < 0.3 * native.mean()
    )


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
