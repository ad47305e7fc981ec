"""Results know where they came from, and names play no part."""

import dataclasses
import pickle

import numpy as np
import pytest

import infocurves as ic

LINEAR = ic.processes.Linear(dim=3, noise_std=0.1)
RIDGE = ic.learners.BayesLinear(noise_std=0.1)


def own(name, noise_std=0.1):
    return ic.processes.Custom(
        name=name, dim=2, latent_dim=2, mean=lambda z, x: z @ x.T, noise_std=noise_std
    )


def curve_of(process):
    return ic.learning_curve(process, RIDGE, [4, 8], trials=4, rng=0)


@pytest.mark.parametrize("name", ["noise_std=5", "noise_std=0.1.v2", "plain"])
@pytest.mark.parametrize("saved", [False, True])
def test_a_name_does_not_set_the_noise(name, saved, ax):
    curve = curve_of(own(name))
    curve = pickle.loads(pickle.dumps(curve)) if saved else curve  # which leaves only the name
    drawn = curve.plot(ax=ax, unit="mse").lines[0].get_ydata()
    np.testing.assert_allclose(drawn, 0.02 * curve.mean)


def test_only_the_stream_decides_pairing():
    first = curve_of(own("noise_std=1"))
    assert not ic.compare(first, curve_of(own("noise_std=2"))).paired
    assert ic.compare(first, curve_of(own("noise_std=1", 0.3))).paired
    assert ic.compare(first, dataclasses.replace(first, process="renamed")).paired


def test_joint_points_do_not_come_from_a_label(ax):
    process = ic.processes.Logistic(dim=2)
    learner = ic.learners.AdamClassifier(width=2, max_epochs=2, learning_rate=0.01)
    options = {"metric": "joint", "trials": 2, "rng": 0}
    few, many = (
        ic.learning_curve(process, learner, 16, joint_points=n, **options) for n in (64, 512)
    )
    with pytest.raises(ValueError, match="one joint_points, got 64 and 512"):
        ic.compare(*(dataclasses.replace(each, label="mine") for each in (few, many)))
    with pytest.warns(UserWarning, match="different metrics"):
        ic.plot(few, many, ax=ax)
    assert ic.compare(few, dataclasses.replace(few, label="joint_points=3")).ratio == [1]


def test_every_way_to_measure_names_its_method():
    one = ic.processes.Transformer(vocabulary=3, dim=2, context=2, layers=1)
    mixture = ic.processes.TransformerMixture(component=one, components=3, concentration=1, tasks=2)
    prompts = ic.prompt_curve(LINEAR, lambda x, y: 0 * y, 3, trials=4, rng=0)
    found = {
        "bayes-linear": curve_of(LINEAR).excess,
        "exact": ic.sample_complexity(LINEAR, "bayes", 1, trials=8, rng=0),
        "in-context": ic.in_context_curve(mixture, 4, trials=2, rng=0),
        "own": prompts,
        "exact-on-data": prompts.optimum,
    }
    for method, result in found.items():
        assert result.origin.method == method
        assert result.origin.revision >= 1
        assert (result.origin.trials == "draws") == (method in ("exact", "in-context"))


def test_every_curve_has_two_ends():
    for curve in (curve_of(LINEAR), ic.Curve.from_sklearn([4, 8], [[2.0, 3.0], [1.0, 2.0]])):
        np.testing.assert_array_equal([curve.lower, curve.upper], [curve.mean, curve.mean])
