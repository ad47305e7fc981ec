"""Geweke's test: a chain from a prior draw, given that draw's data, must end at a prior draw."""

import numpy as np
import pytest
from scipy import stats

from infocurves import _core
from infocurves.processes import (
    DirichletNetwork,
    DirichletProcessNetwork,
    Logistic,
    Network,
    ReluNetwork,
)

SHALLOW = ReluNetwork(dim=2, width=3, noise_std=0.3)
DEEP = ReluNetwork(dim=2, width=3, noise_std=0.3, hidden_layers=2)
DIRICHLET = DirichletNetwork(dim=2, concentration=2, noise_std=0.3, width=3)
BLOCKS = DirichletNetwork(dim=2, concentration=4, noise_std=0.3, width=2, blocks=2)
STICKS = DirichletProcessNetwork(dim=2, concentration=0.3, noise_std=0.3)

CHAINS = [
    ("plain", SHALLOW, 0.1),
    ("own", SHALLOW, 0.4),
    ("own", DIRICHLET, 0.3),
    ("own", STICKS, 0.3),
    ("blurred", SHALLOW, 0.5),
    ("blurred", DEEP, 0.5),
    ("blurred", BLOCKS, 0.3),
    ("blurred", Network(dim=2, width=3, noise_std=0.3, activation="tanh", input_decay=1), 0.5),
    ("blurred", Network(dim=2, width=3, classes=3, temperature=0.2), 0.5),
    ("blurred", Logistic(dim=5), 0.7),
]


def largest_drift(kind, process, step, beta=1.0, trials=1500):
    """In standard errors, of the log-likelihood and of each latent's square; and the way moved."""
    native, key = process._native(), process._key(0)
    walks = [_core.walk(native, key, trial, 24, kind, beta, step, 3, 64) for trial in range(trials)]
    start, end, gain = map(np.array, zip(*walks, strict=True))
    squares = end**2 - start**2
    changes = np.column_stack([gain, squares.sum(axis=1), squares])
    return np.abs(changes.mean(axis=0) / stats.sem(changes)).max(), ((end - start) ** 2).mean(0)


@pytest.mark.parametrize(("kind", "process", "step"), CHAINS, ids=str)
def test_a_chain_leaves_the_posterior_invariant(kind, process, step):
    drift, moved = largest_drift(kind, process, step)
    assert drift < 4
    assert moved.min() > 0.02  # a chain that stood still would pass


@pytest.mark.parametrize(("kind", "process", "step"), CHAINS, ids=str)
def test_the_same_chain_at_the_wrong_temperature_fails(kind, process, step):
    assert largest_drift(kind, process, step, beta=0.5, trials=100)[0] > 4


@pytest.mark.parametrize("process", [SHALLOW, DEEP], ids=str)
def test_a_mass_that_depends_on_what_it_moves_fails(process):
    assert largest_drift("broken", process, 0.5)[0] > 4


@pytest.mark.parametrize(("kind", "process", "step"), CHAINS, ids=str)
def test_a_round_looks_the_same_backwards(kind, process, step):
    native, key = process._native(), process._key(1)
    walks = [_core.walk(native, key, trial, 24, kind, 1.0, step, 3, 1) for trial in range(3000)]
    start, end = (np.abs([walk[at] for walk in walks]) for at in (0, 1))
    first, second = np.triu_indices(start.shape[1], 1)
    flows = start[:, first] * end[:, second] - start[:, second] * end[:, first]
    limit = stats.norm.isf(1e-4 / len(first))
    assert np.abs(flows.mean(axis=0) / stats.sem(flows)).max() < limit
