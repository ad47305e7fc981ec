"""`average` brackets of little information: each end is a bound, with little noise."""

import numpy as np
import pytest
from scipy import special, stats

import infocurves as ic
from infocurves import processes
from infocurves.processes import Linear

pytestmark = pytest.mark.filterwarnings("ignore::infocurves.WideBracketWarning")

ONE = processes.Transformer(vocabulary=3, dim=2, context=2, layers=1)


def average(process, samples, trials=32, **options):
    settings = {"metric": "average", "method": "annealed", "trials": trials, "rng": 0}
    return ic.bayes_curve(process, samples, **settings, **options)


def ends(curve):
    """Each trial's, in nats of information."""
    tokens = curve.samples[0] * (curve.process.describe().tasks or 1)
    return [curve.details[end][:, 0] * tokens for end in ("lower", "upper")]


def assert_holds(curve, exact, width, noise):
    """`exact` is the information, or each trial's divergence. The others are shares of it."""
    lower, upper = ends(curve)
    for looseness in (exact - lower, upper - exact):
        assert looseness.mean() > -3.5 * stats.sem(looseness)
    assert (upper - lower).mean() < width * np.mean(exact)
    assert max(lower.std(), upper.std()) < noise * np.mean(exact)


def divergences(process, samples, trials, variance):
    """KL(posterior ‖ prior) on each trial's data, for normal weights."""
    batch = process.sample(trials, samples, rng=0)
    left, values, _ = np.linalg.svd(batch.x.astype(float), full_matrices=False)
    ratios = variance * (values / process.noise_std) ** 2
    squares = np.einsum("nt,ntk->nk", batch.y / process.noise_std, left) ** 2
    return (np.log1p(ratios) - ratios / (1 + ratios) * (1 - squares / (1 + ratios))).sum(1) / 2


@pytest.mark.parametrize(("noise_std", "samples"), [(1e4, 4), (10, 4), (1, 6)])
@pytest.mark.parametrize(
    ("prior", "sampler", "trials"),
    [({}, "annealer", 24), ({}, "curvature", 10), ({"prior": "sparse", "density": 1}, "auto", 24)],
    ids=["annealer", "curvature", "Gibbs"],
)
def test_each_sampler_gives_its_datas_divergence(prior, sampler, trials, noise_std, samples):
    process = Linear(dim=4, noise_std=noise_std, **prior)
    curve = average(process, samples, trials, sampler=sampler)
    exact = divergences(process, samples, trials, 1 / 4)
    assert_holds(curve, exact, width=0.4 if sampler == "curvature" else 0.1, noise=1.6)
    # The teacher's own log-ratio would differ from it by over half.
    assert (ends(curve)[0] - exact).std() < 0.2 * exact.mean()


def test_few_draws_widen_a_weak_bracket_but_do_not_bias_it():
    process = Linear(dim=4, noise_std=3)
    lower, upper = ends(average(process, 4, 3000, effort=1e-3))
    exact = divergences(process, 4, 3000, 1 / 4)
    for looseness in (exact - lower, upper - exact):
        assert 3 * stats.sem(looseness) < looseness.mean() < 0.2 * exact.mean()


def test_a_weak_laplace_curve_is_placed_by_default():
    process = Linear(dim=6, noise_std=10, prior="laplace")
    curve = average(process, [2, 8, 64, 1024])
    # A normal prior has the most information of its variance, and at first hardly more.
    normal = ic.bayes_curve(Linear(dim=6, noise_std=10), curve.samples, metric="average", rng=0)
    assert (abs(curve.mean - normal.mean) < 3.5 * curve.stderr).all()
    assert (curve.lower - 2 * curve.lower_stderr > 0.0015).all()
    assert (curve.diagnostics["gradients"] < 8000).all()


def test_a_rare_strong_teacher_does_not_pass_for_a_weak_signal():
    process = Linear(dim=2, noise_std=0.1, prior="sparse", density=0.01)
    lower, upper = ends(average(process, 8, 300, effort=0.05))
    assert lower.max() > 5
    assert (upper - lower).max() < 10


@pytest.mark.parametrize(
    "process",
    [
        processes.Logistic(dim=2),
        processes.Network(dim=2, width=2, classes=3, temperature=3),
        processes.ReluNetwork(dim=2, width=2, noise_std=10),
        processes.Custom(
            name="bent", dim=1, latent_dim=1, noise_std=10, mean=lambda z, x: z**2 @ x.T
        ),
    ],
    ids=str,
)
def test_any_model_gives_its_datas_divergence(process):
    trials, samples = 10, 2
    batch, likelihood = process.sample(trials, samples, rng=0), process.describe().likelihood
    x = batch.x.reshape(-1, process.dim)
    means = np.array([each(x) for each in process.sample(1000, 0, rng=1).teachers], float)
    if likelihood.classes:
        fits = np.log(likelihood.law(means)[:, np.arange(len(x)), batch.y.ravel()])
    else:
        fits = stats.norm.logpdf(batch.y.ravel(), means, likelihood.noise_std)
    weights = special.softmax(fits.reshape(-1, trials, samples).sum(axis=2), axis=0)
    exact = np.log(len(weights)) - stats.entropy(weights)
    for end in ends(average(process, samples, trials, effort=0.5)):
        assert end.min() >= 0
        assert np.linalg.norm(end - exact) < 0.3 * np.linalg.norm(exact)


def test_one_token_of_a_sequence_tells_what_quadrature_says():
    nodes, weights = special.roots_hermitenorm(60)
    exact = np.log(2) - 2 * special.entr(special.expit(nodes)) @ weights / weights.sum()
    for end in ends(average(processes.BinaryAR(dim=2, order=1), 1)):
        assert end.mean() == pytest.approx(exact, rel=0.02)


@pytest.mark.parametrize("samples", [1, 8])
def test_both_parts_of_a_representation_match_quadrature(samples):
    # With two classes and rank 1 the frame is an angle, and a task's logit is normal given it.
    process = processes.LinearRepresentation(classes=2, rank=1, tasks=2)
    nodes, weights = special.roots_hermitenorm(40)
    scales = 2**0.5 * np.cos((np.arange(32) + 0.5) * np.pi / 64)
    laws = stats.binom.pmf(
        np.arange(samples + 1), samples, special.expit(np.outer(scales, nodes))[..., None]
    )
    given_frame = np.einsum("anc,n->ac", laws, weights / weights.sum())
    noise = 2 * (special.entr(laws).sum(axis=2) @ weights).mean() / weights.sum()
    task = 2 * special.entr(given_frame).sum(axis=1).mean() - noise
    whole = special.entr(given_frame.T @ given_frame / len(scales)).sum() - noise

    curve = average(process, samples, 64, effort=0.05 * samples)
    assert_holds(curve, whole, width=0.05, noise=1)
    assert_holds(curve.task, task, width=0.05, noise=1)
    lower, upper = ends(curve.meta)
    assert lower.mean() - 3.5 * stats.sem(lower) < whole - task
    assert upper.mean() + 3.5 * stats.sem(upper) > whole - task
    if samples == 1:
        assert max(lower.std(), upper.std()) < 0.05 * whole
        assert (curve.details["lower"] >= curve.details["task_lower"]).all()


@pytest.mark.parametrize("concentration", [0.5, 30])
def test_a_mixtures_total_is_not_below_its_task_part(concentration):
    process = processes.TransformerMixture(
        component=ONE, components=40, concentration=concentration, tasks=1
    )
    curve = average(process, 1, 100, effort=0.03)
    assert (curve.details["lower"] >= curve.details["task_upper"]).all()
    # One document has one component, so the whole is the information of that transformer.
    single = ends(average(ONE, 1))[0]
    lower, upper = ends(curve)
    assert lower.mean() - 3.5 * stats.sem(lower) < single.mean()
    assert upper.mean() + 3.5 * stats.sem(upper) > single.mean()
    assert stats.sem(lower) < 0.1 * single.mean()
