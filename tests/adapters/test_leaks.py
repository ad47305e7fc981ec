"""Models of prompts that see what they must not, and what it costs to find them."""

from unittest import mock

import numpy as np
import pytest

import infocurves as ic
from infocurves.adapters import leaks

LINEAR = ic.processes.Linear(dim=1, noise_std=0.5)
PROMPTS = []


def reads(position, ahead=0):
    def model(x, y):
        PROMPTS.append(len(y))
        means = np.pad(y[:, :-1], ((0, 0), (1, 0)))
        if position < y.shape[1]:
            means[:, position] += 0.05 * y[:, position + ahead]
        return means

    return model


HONEST = reads(np.inf)


@pytest.mark.parametrize(("position", "ahead"), [(1, 0), (513, 0), (1022, 0), (702, 1), (6, 900)])
def test_a_leak_at_one_position_of_1024(position, ahead):
    with pytest.raises(ValueError, match=f"reads the answer: its output at position {position} "):
        ic.prompt_curve(LINEAR, reads(position, ahead), 1024, trials=2, rng=0)


@pytest.mark.parametrize("batch_size", [1, 7])
def test_a_leak_shows_in_small_batches(batch_size):
    with pytest.raises(ValueError, match="position 298 "):
        ic.prompt_curve(LINEAR, reads(298), 300, trials=2, batch_size=batch_size, rng=0)


def test_a_curve_checks_each_position_that_it_scores():
    with pytest.raises(ValueError, match="position 701 "):
        ic.learning_curve(LINEAR, reads(701), [701, 1023], trials=2, rng=0)


def test_a_model_of_the_next_token_is_told_how_to_shift():
    chain, table = (
        ic.processes.MarkovChain(states=2, concentration=2, order=2),
        np.array([0.3, 0.6]),
    )
    with pytest.raises(ValueError, match=r"give it tokens\[:, :-1\]"):
        ic.prompt_curve(chain, lambda tokens: table[tokens], 5, rng=0)
    found, expected = (
        ic.prompt_curve(chain, lambda t, first=first: table[t[:, first:-1]], 5, rng=0).errors
        for first in (0, 1)
    )
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    "model",
    [
        lambda x, y: HONEST(x, y).cumsum(axis=0),
        lambda x, y: HONEST(x, y.T).T,
        lambda x, y: np.roll(HONEST(x, y), -2, axis=0),
        lambda x, y: x[..., 0] - x[..., 0].mean(axis=0),
        lambda x, y: HONEST(x, y) / y.std(),
    ],
)
def test_prompts_that_affect_each_other(model):
    with pytest.raises(ValueError, match=r"prompts affect each other.*batch_first"):
        ic.prompt_curve(LINEAR, model, 12, trials=2, rng=0)


@pytest.mark.parametrize("length", [40, 1024])
def test_the_check_takes_about_one_prompt_for_each_position(length):
    PROMPTS.clear()
    ic.prompt_curve(LINEAR, HONEST, length, trials=2, rng=0)
    assert sum(PROMPTS) == 2 + max(length, 64) + 2 * 64


def honest():
    return HONEST


def test_a_sweep_checks_a_size_once(tmp_path, monkeypatch):
    monkeypatch.setattr(leaks, "find", find := mock.Mock(wraps=leaks.find))
    study = {"samples": 9, "trials": 40, "process": LINEAR, "learner": "test_leaks:honest"}
    assert ic.sweep(study, tmp_path / "a.db").computed == 40
    assert find.call_count == 1  # though the first trial is a task of its own


def test_variances_for_spreads_warn_as_in_a_learning_curve():
    def model(x, y):
        return 0 * y, 0 * y + 0.25

    with pytest.warns(UserWarning, match="spread is below σ.*down to 0.5 σ.*not a variance"):
        curve = ic.prompt_curve(LINEAR, model, 20, trials=4, metric="final", rng=0)
    assert "not a variance" in repr(curve)
    assert "not a variance" not in repr(curve.optimum)
    with pytest.warns(UserWarning, match="not a variance"):
        ic.learning_curve(LINEAR, model, 5, trials=4, metric="final", rng=0)
