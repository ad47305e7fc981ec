"""Under `ulimit -v`, oversized requests are refused before they allocate, and the rest work."""

import subprocess
import sys

import pytest

SETUP = """
import itertools, resource
from dataclasses import replace
from public_calls import *

def sample(name, teachers=1, samples=1, threads=None, **changed):
    return replace(P[name], **changed).sample(teachers, samples, rng=0, threads=threads)

wide = replace(P["ReluNetwork"], width=2**24)
layers = [np.ones((1, 2**24, 1), "f"), np.ones((1, 1, 2**24), "f")]
many_sizes = CALLS["Curve"].function(**CALLS["Curve"].usual | {
    "samples": range(1, 20001), "errors": np.ones((2, 20000))})
with open("/proc/self/statm") as status:
    cap = int(status.read().split()[0]) * resource.getpagesize() + 2**29
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
"""

# Each needs more than the half GiB that the cap leaves, and most would fit without it.
OVERSIZED = [
    *(
        f"sample({name!r}, samples=10**8)"
        for name in ("Linear", "ReluNetwork", "Custom", "BinaryAR")
    ),
    "sample('Scalar', teachers=10**8)",
    "wide.sample(1, 1)",
    "sample('DirichletProcessNetwork', concentration=1e6)",
    "sample('Transformer', dim=10**4)",
    "sample('TransformerMixture', tasks=10**8)",
    "sample('LinearRepresentation', tasks=10**8)",
    "ic.learning_curve(LINEAR, ADAM, 10**8)",
    "ic.learning_curve(LINEAR, ADAM, 2, trials=10**7)",
    "ic.learning_curve(LINEAR, ADAM, itertools.count(2))",
    "ic.learning_curve(replace(LINEAR, dim=20000), lambda x, y: np.sum, 2)",
    "ic.bayes_curve(wide, 2)",
    "ic.bayes_curve(P['Transformer'], 10**8)",
    "ic.sequential_curve(P['BinaryAR'], lambda *_: 0.5, 10**8)",
    "ic.in_context_curve(P['TransformerMixture'], 10**8)",
    "many_sizes.sample_complexity(1)",
    "learners.AdamNetwork(width=10**4, hidden_layers=2).fit(X, Y)",
    "learners.PosteriorMean(wide).fit(X, Y)",
    "ADAM.fit(np.broadcast_to(1.0, (10**8, 2)), Y)",
    "ic.LinearPosterior(10**4, 1)",
    "ic.LinearPosterior(2, 1).sample(10**8)",
    "bounds.error(LINEAR, range(1, 10**8))",
    "dirichlet.expected_unique(np.ones(2 * 10**6), 1)",
    "dirichlet.unique_counts(2, 1, trials=10**8)",
    "dirichlet.unique_pmf(7 * 10**7, 1e-3)",
    "proxies.gaussian_noise(LINEAR, 0.1, test_points=10**8)",
    "proxies.layer_stability(wide)",
    "relu.forward(layers, [[1]])",
    "relu.forward([np.ones((10**4, 1, 1))], np.ones((10**5, 1)))",
]


def capped(code, request):
    return subprocess.run(
        [sys.executable, "-c", SETUP + code],
        cwd=request.path.parent,
        capture_output=True,
        text=True,
        check=False,
    )


pytestmark = [
    pytest.mark.unsanitized,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap"),
]


def test_a_thousand_classes_fit(request):
    code = """
many = ic.processes.Network(dim=4, width=4, classes=1000)
best = ic.bayes_curve(many, 4, trials=1, effort=0.01, rng=0)
near = learners.PosteriorMean(many, effort=0.01).fit(np.eye(4), range(4))
print(0 < best.lower[0] < best.upper[0] < 1, near.predict_proba(np.eye(4)).shape)
"""
    done = capped(code, request)
    assert done.stdout == "True (4, 1000)\n", done.stderr


@pytest.mark.long
def test_oversized_requests_are_refused_and_the_next_ones_work(request):
    code = f"""
for line in {OVERSIZED}:
    try:
        eval(line)
    except ic.TooLargeError:
        print(line)
print(sample("Linear", teachers=2048, threads=1024).y.shape)
print(bounds.error(LINEAR, range(1, 2000), metric="final").upper.shape)
"""
    done = capped(code, request)
    assert done.stdout.splitlines() == [*OVERSIZED, "(2048, 1)", "(1999,)"], done.stderr
    assert done.returncode == 0
