"""Bad input raises an error that names the argument."""

import numpy as np
import pytest

import infocurves as ic
from infocurves.learners import AdamNetwork
from infocurves.processes import DirichletNetwork, ReluNetwork

P = ReluNetwork(dim=2, width=2, noise_std=0.1)
X, Y = np.ones((5, 2)), np.ones(5)
W = [np.ones((3, 4, 2)), np.ones((3, 1, 4))]


def curve(learner=None, samples=8, **options):
    return ic.learning_curve(P, learner or AdamNetwork(), samples, **options)


CASES = [
    ("dim", lambda: ReluNetwork(dim=0, width=2, noise_std=1)),
    ("dim", lambda: ReluNetwork(dim=True, width=2, noise_std=1)),
    ("width", lambda: ReluNetwork(dim=1, width=2.5, noise_std=1)),
    ("noise_std", lambda: ReluNetwork(dim=1, width=2, noise_std=0)),
    ("noise_std", lambda: ReluNetwork(dim=1, width=2, noise_std=np.nan)),
    ("noise_std", lambda: ReluNetwork(dim=1, width=2, noise_std="0.1")),
    ("concentration", lambda: DirichletNetwork(dim=1, concentration=np.inf, noise_std=1)),
    ("teachers", lambda: P.sample(0, 4)),
    ("samples=10000000000000", lambda: P.sample(1, 10**13)),
    ("width=16000000", lambda: ReluNetwork(dim=10**7, width=16e6, noise_std=1).sample(1, 1)),
    ("rng", lambda: P.sample(1, 1, rng=-1)),
    ("rng", lambda: P.sample(1, 1, rng=0.5)),
    ("threads", lambda: P.sample(1, 1, threads=0)),
    (r"x must be finite.*\[0, 0\]", lambda: AdamNetwork().fit(X * np.nan, Y)),
    ("x must be finite in float32", lambda: AdamNetwork().fit(X * 1e300, Y)),
    ("y must be finite", lambda: AdamNetwork().fit(X, Y * np.inf)),
    ("x must have shape", lambda: AdamNetwork().fit(Y, Y)),
    ("x must be a rectangular", lambda: AdamNetwork().fit([[1, 2], [3]], Y)),
    ("x must be a rectangular", lambda: AdamNetwork().fit(X * 1j, Y)),
    ("x must have no masked", lambda: AdamNetwork().fit(np.ma.masked_equal(X, 1), Y)),
    ("y must have shape", lambda: AdamNetwork().fit(X, Y[:4])),
    ("x must hold at least 2", lambda: AdamNetwork().fit(X[:1], Y[:1])),
    ("x must have shape", lambda: AdamNetwork(width=2).fit(X, Y).predict(X.T)),
    ("not fitted", lambda: AdamNetwork().predict(X)),
    ("width", lambda: AdamNetwork(width="wide")),
    ("teacher_width", lambda: AdamNetwork(width="same").fit(X, Y)),
    ("width=10000000", lambda: AdamNetwork(width=10**7, hidden_layers=3).fit(X, Y)),
    ("learning_rate", lambda: AdamNetwork(learning_rate=-1)),
    ("samples", lambda: curve(samples=[8, 1])),
    ("samples", lambda: curve(samples=[])),
    ("samples=10000000000000", lambda: curve(samples=1e13)),
    ("trials", lambda: curve(trials=0)),
    ("metric", lambda: curve(metric="mse")),
    ("learner must be an instance", lambda: curve(AdamNetwork)),
    ("learner", lambda: curve("adam")),
    ("prediction must have shape", lambda: curve(lambda x, y: lambda x: x)),
    ("prediction must be finite", lambda: curve(lambda x, y: lambda x: x[:, 0] * np.nan)),
    ("process", lambda: ic.learning_curve("relu", AdamNetwork(), 8)),
    ("epsilon", lambda: ic.sample_complexity(P, AdamNetwork(), 0)),
    ("confidence", lambda: ic.sample_complexity(P, AdamNetwork(), 1, confidence=95)),
    (r"weights\[1\]", lambda: ic.relu.forward(W[::-1], X)),
    (r"biases\[0\]", lambda: ic.relu.forward(W, X, [Y, None])),
    ("x must have shape", lambda: ic.relu.forward(W, X.T)),
    ("y must have shape", lambda: ic.relu.backward(W, X, X)),
]


@pytest.mark.parametrize(("named", "call"), CASES)
def test_error_names_the_argument(named, call):
    with pytest.raises((ValueError, TypeError), match=named):
        call()
