import numpy as np
import pytest
from scipy import integrate, special, stats

import infocurves as ic
from infocurves.learners import BayesLinear
from infocurves.processes import Linear, Scalar
from linear_reference import LINEAR_ERRORS, METRICS
from reference import assert_close


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("dim", "noise_std", "samples"), LINEAR_ERRORS)
def test_exact_curves_match_dense_wishart_matrices(dim, noise_std, samples, metric):
    expected, stderr = LINEAR_ERRORS[dim, noise_std, samples][metric]
    process = Linear(dim=dim, noise_std=noise_std)
    curve = ic.bayes_curve(process, samples, metric=metric, trials=200_000, rng=0)
    assert abs(curve.mean[0] - expected) < 4 * np.hypot(stderr, curve.stderr[0])
    assert curve.lower == curve.mean == curve.upper


@pytest.mark.parametrize("samples", [1, 2, 3, 5])
@pytest.mark.parametrize("noise_std", [0.1, 1e-8])
def test_plugin_error_includes_its_rare_large_values(noise_std, samples):
    def integrand(log):
        value = np.exp(log)
        return value * stats.chi2.pdf(value, samples) / (noise_std**2 + value) / 2

    expected = integrate.quad(integrand, -90, 6, points=[2 * np.log(noise_std), 0], limit=200)[0]
    curve = ic.bayes_curve(Linear(dim=1, noise_std=noise_std), samples, rng=0)
    assert abs(curve.mean[0] - expected) < 4 * curve.stderr[0] < 0.25 * expected


def test_a_weak_signal_keeps_its_digits():
    curve = ic.bayes_curve(Linear(dim=7, noise_std=1e15), 3, metric="average", rng=0)
    assert abs(curve.mean[0] - 0.5e-30) < 4 * curve.stderr[0]


@pytest.mark.threaded
def test_threads_and_other_sizes_change_no_bit():
    process = Linear(dim=5, noise_std=0.3)
    for learner in ("bayes", BayesLinear(noise_std=0.2, drop=[1])):
        one = ic.learning_curve(process, learner, [100, 3], trials=5, rng=0, threads=1)
        three = ic.learning_curve(process, learner, [3, 70, 100], trials=9, rng=0, threads=3)
        np.testing.assert_array_equal(three.errors[:5, [2, 0]], one.errors)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("process", [Scalar(noise_std=0.7), Linear(dim=6, noise_std=0.5)], ids=repr)
def test_the_right_learner_reaches_the_exact_curve(process, metric):
    learner = BayesLinear(noise_std=process.noise_std)
    real = ic.learning_curve(process, learner, [1, 5, 70], metric=metric, trials=1500, rng=0)
    exact = ic.bayes_curve(process, [1, 5, 70], metric=metric, rng=0)
    assert (np.abs(real.mean - exact.mean) < 4 * np.hypot(real.stderr, exact.stderr)).all()
    assert not real.excess.errors.any()


def divergence(first, second):
    (mean, variance), (other_mean, other_variance) = first, second
    ratio = variance / other_variance
    return (ratio - 1 - np.log(ratio) + (mean - other_mean) ** 2 / other_variance) / 2


def dense_prediction(x, y, at, mean, covariance, noise, dropped=None):
    """The last feature is the dropped one."""
    keep = np.array([1, 1, dropped is None])
    extra = covariance[2, 2] * (dropped == "noise")
    if dropped != "marginal":
        mean, covariance = mean * keep, covariance * np.outer(keep, keep)
    gain = (
        covariance
        @ x.T
        @ np.linalg.inv(x @ covariance @ x.T + np.diag(noise + extra * x[:, 2] ** 2))
    )
    used = at * keep
    variance = used @ (covariance - gain @ x @ covariance) @ used + noise + extra * at[2] ** 2
    return used @ (mean + gain @ (y - x @ mean)), variance


@pytest.mark.parametrize("dropped", [None, "zero", "noise", "marginal"])
def test_wrong_learners_match_plain_numpy(dropped):
    process, mean = Linear(dim=3, noise_std=0.5), np.array([1, -1, 0.5])
    covariance = np.array([[2, 0.5, 0.3], [0.5, 1, 0], [0.3, 0, 0.7]])
    options = {"drop": [-1], "dropped": dropped} if dropped else {}
    learner = BayesLinear(noise_std=0.4, prior_mean=mean, prior_covariance=covariance, **options)
    batch = process.sample(2, 70, rng=0)
    x, y, truth = batch.x[1], batch.y[1], batch.mean[1]
    best = [
        dense_prediction(x[:t], y[:t], x[t], np.zeros(3), np.eye(3) / 3, 0.25) for t in range(70)
    ]
    guess = [
        dense_prediction(x[:t], y[:t], x[t], mean, covariance, 0.16, dropped) for t in range(70)
    ]
    best, guess = np.transpose(best), np.transpose(guess)

    curve = ic.learning_curve(process, learner, 70, metric="average", trials=2, rng=0)
    assert_close(curve.bayes.errors[1, 0], divergence((truth, 0.25), best).mean(), 1e-9)
    assert_close(curve.excess.errors[1, 0], divergence(best, guess).mean(), 1e-9)
    fitted = learner.fit(x[:69], y[:69]).predict(x[69:], return_std=True)
    assert_close(np.ravel(fitted), [guess[0, 69], guess[1, 69] ** 0.5], 1e-9)

    class ThroughPython(BayesLinear):
        pass

    for metric in ("plugin", "final"):
        native, direct = (
            ic.learning_curve(process, each, 6, metric=metric, trials=150, rng=0).errors
            for each in (learner, ThroughPython(**learner.get_params()))
        )
        assert abs(np.mean(native - direct)) < 4 * stats.sem(native - direct, axis=None)


@pytest.mark.parametrize(("dropped", "limit"), [("zero", 0.5), ("noise", 0.2667)])
def test_the_excess_of_a_dropped_feature_has_its_limit(dropped, limit):
    process = Linear(dim=2, noise_std=1, prior_variance=1)
    learner = BayesLinear(noise_std=1, prior_covariance=1, drop=[1], dropped=dropped)
    excess = ic.learning_curve(process, learner, 2000, metric="final", trials=2000, rng=0).excess
    assert abs(excess.mean[0] - limit) < 4 * excess.stderr[0]


def test_bayes_sample_complexity_inverts_the_scalar_formula():
    for epsilon in (1e-2, 1e-12):
        found = ic.sample_complexity(Scalar(noise_std=2), "bayes", epsilon, rng=0)
        assert found.samples == pytest.approx(1 / (2 * epsilon) - 4, rel=1e-4)


def test_bayes_sample_complexity_resolves_the_drop_at_t_equal_to_d():
    # Without noise the plugin error is d / (2(T − d − 1)), the mean of an inverse Wishart.
    found = ic.sample_complexity(Linear(dim=100, noise_std=1e-4), "bayes", 5, trials=2000, rng=0)
    assert found.samples == pytest.approx(111, abs=0.5)
    assert found.rung == 128


def test_linear_samples_have_their_laws():
    batch = Linear(dim=3, noise_std=1e-9, prior_variance=4).sample(2000, 3, rng=0)
    weights = np.array([teacher.weights for teacher in batch.teachers])
    assert stats.kstest(weights.ravel() / 2, "norm").pvalue > 1e-3
    noise = batch.y - np.einsum("tsd,td->ts", batch.x, weights)
    assert stats.kstest(noise.ravel() / 1e-9, "norm").pvalue > 1e-3
    assert (Scalar(noise_std=1).sample(2, 70, rng=0).x == 1).all()


@pytest.mark.parametrize("seed", range(4))
def test_plugin_error_of_a_large_square_problem_follows_the_smallest_eigenvalue(seed):
    dim, noise_std = 300, 1e-8
    gammas = np.exp(special.gammaln((dim + 1) / 2) - special.gammaln(dim / 2))
    expected = np.pi / 2 * np.sqrt(1 / dim / 2) / noise_std * gammas
    curve = ic.bayes_curve(Linear(dim=dim, noise_std=noise_std), dim, rng=seed)
    assert abs(curve.mean[0] - expected) < 4 * curve.stderr[0] < 0.25 * expected
