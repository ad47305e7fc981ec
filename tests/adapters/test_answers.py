"""Answers in any framework's arrays, from fitted learners and models of prompts or tokens."""

import collections
import types

import numpy as np
import pytest
from scipy import special

import infocurves as ic

CLASSES = ic.processes.Network(dim=2, width=2, classes=3)
CHAIN = ic.processes.MarkovChain(states=3, concentration=3)
LINEAR = ic.processes.Linear(dim=3, noise_std=0.5)
LOGITS = np.array([[0.3, -1.1, 0.9], [1.3, 0.1, -0.2], [0.2, 0.7, 2.1]])
OPTIONS = {"trials": 2, "rng": 0}


def fitted(form, metric=None):
    def law(x, *_):
        logits = LOGITS[(x[:, 0] > 0).astype(int)]
        return form(logits if metric is None else np.stack([logits, -logits]))

    predictor = types.SimpleNamespace(predict_proba=law, sample_proba=law)
    return ic.learning_curve(CLASSES, lambda x, y: predictor, 50, metric=metric, **OPTIONS)


PATHS = [
    fitted,
    lambda form: fitted(form, "joint"),
    lambda form: ic.prompt_curve(CHAIN, lambda tokens: form(LOGITS[tokens[:, :-1]]), 4, **OPTIONS),
    lambda form: ic.sequential_curve(
        CHAIN, lambda _, prefix: form(LOGITS[prefix[-1]]), 4, **OPTIONS
    ),
]


def softmax(logits):
    return special.softmax(logits, axis=-1)


def bfloat16(values):
    return values.astype(pytest.importorskip("ml_dtypes").bfloat16)


def tensor(values):
    return pytest.importorskip("torch").tensor(values, requires_grad=True)


FORMS = {
    "float16": lambda logits: softmax(logits).astype(np.float16),
    "bfloat16": lambda logits: bfloat16(softmax(logits)),
    "widened": lambda logits: bfloat16(softmax(logits)).astype(np.float32),
    "tensor": lambda logits: tensor(logits).bfloat16().softmax(-1),
    "tensors": lambda logits: list(tensor(softmax(logits))),
    "object": lambda logits: types.SimpleNamespace(logits=bfloat16(logits)),
    "mapping": lambda logits: {"logits": logits, "loss": None},
    "named tuple": lambda logits: collections.namedtuple("Output", "loss logits")(None, logits),
    "no loss": lambda logits: (softmax(logits), None),
}


@pytest.mark.parametrize("form", FORMS)
def test_probabilities_in_any_form(form):
    for path in PATHS:
        np.testing.assert_allclose(path(FORMS[form]).errors, path(softmax).errors, 0.02, 0.005)


@pytest.mark.parametrize(
    ("form", "advice"),
    [
        (lambda logits: (logits, None), "apply a softmax"),
        (lambda logits: (logits + 5, None), "apply a softmax"),
        (lambda logits: (softmax(logits), 0.3), "return the probabilities alone"),
        (lambda logits: {"scores": logits}, "return the probabilities alone"),
        (lambda logits: (softmax(logits) * 0.9).astype(np.float16), "sum to 1"),
    ],
)
def test_other_forms_are_told_what_to_return(form, advice):
    for path in PATHS:
        with pytest.raises((ValueError, TypeError), match=advice):
            path(form)


def test_one_logit_is_that_of_a_1():
    found, expected = (
        ic.learning_curve(ic.processes.Logistic(dim=1), lambda x, y, f=f: f, 30, **OPTIONS).errors
        for f in (lambda x: types.SimpleNamespace(logits=x), special.expit)
    )
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("form", [bfloat16, np.float16, lambda values: (tensor(values), None)])
def test_means_in_any_form(form):
    for path in (
        lambda f: ic.learning_curve(LINEAR, lambda x, y: lambda x: f(x[:, 0]), 4, **OPTIONS),
        lambda f: ic.prompt_curve(LINEAR, lambda x, y: f(x[..., 0]), 4, **OPTIONS),
    ):
        np.testing.assert_allclose(path(form).errors, path(np.asarray).errors, 0.02, 0.005)


def test_a_network_with_an_output_for_every_class_is_fitted_again_to_those_it_saw():
    class Counting:
        def fit(self, x, y):
            self.classes_, self.counts = np.unique(y), np.bincount(y, minlength=3)

        def predict_proba(self, x):
            return np.tile((self.counts + 1) / (self.counts.sum() + 3), (len(x), 1))

    def plain(x, y):
        (model := Counting()).fit(x, y)
        return lambda x: model.predict_proba(x)

    with pytest.warns(UserWarning, match="lacked a class"):
        found = ic.learning_curve(CLASSES, Counting(), 3, trials=12, rng=0)
    expected = ic.learning_curve(CLASSES, plain, 3, trials=12, rng=0)
    np.testing.assert_allclose(found.errors, expected.errors)
