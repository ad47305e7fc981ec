import dataclasses
import pickle

import numpy as np
import pytest
from scipy import stats

from infocurves.processes import DirichletNetwork, DirichletProcessNetwork, ReluNetwork
from reference import assert_close

PROCESSES = [
    ReluNetwork(dim=3, width=5, noise_std=0.1),
    ReluNetwork(dim=17, width=33, noise_std=2, hidden_layers=3, bias=False),
    DirichletNetwork(dim=3, concentration=2, noise_std=0.1),
    DirichletNetwork(dim=4, concentration=1.5, noise_std=0.1, width=7, blocks=3),
    DirichletProcessNetwork(dim=3, concentration=2, noise_std=0.1),
]


def fits(draws, law):
    return stats.kstest(np.ravel(draws), law.cdf).pvalue > 1e-4


def layer(batch, index, part="weights"):
    return np.array([getattr(teacher, part)[index] for teacher in batch.teachers])


@pytest.mark.parametrize("process", PROCESSES, ids=repr)
def test_data_follow_the_teacher(every_isa, process):
    batch = process.sample(3, 4001, rng=0)
    assert fits(batch.x, stats.norm)
    assert fits(batch.y - batch.mean, stats.norm(scale=process.noise_std))
    columns = np.column_stack([batch.x[0], batch.x[1], (batch.y - batch.mean).T])
    assert np.abs(np.corrcoef(columns.T) - np.eye(columns.shape[1])).max() < 4.5 / np.sqrt(4001)
    for teacher, x, mean in zip(batch.teachers, batch.x, batch.mean, strict=True):
        value = x.astype(float)
        for index, (weight, bias) in enumerate(zip(teacher.weights, teacher.biases, strict=True)):
            value = (np.maximum(value, 0) if index else value) @ weight.T + bias
        assert_close(mean, value[:, 0], 1e-5)
        np.testing.assert_array_equal(teacher(x), mean)


@pytest.mark.parametrize("bias", [True, False])
def test_gaussian_weights_have_variance_one_over_fan_in(bias):
    batch = ReluNetwork(dim=3, width=5, noise_std=1, hidden_layers=2, bias=bias).sample(
        2000, 0, rng=0
    )
    for index, fan_in in enumerate([3 + bias, 5, 5]):
        assert fits(layer(batch, index), stats.norm(scale=fan_in**-0.5))
        biases = layer(batch, index, "biases")
        assert fits(biases, stats.norm(scale=0.5)) if bias and index == 0 else not biases.any()


@pytest.mark.parametrize("concentration", [0.8, 3, 40])
def test_dirichlet_weights_have_their_laws(concentration):
    process = DirichletNetwork(dim=3, concentration=concentration, noise_std=1, width=4, blocks=2)
    batch = process.sample(4000, 0, rng=0)
    for index in (0, 2):
        rows, signed = layer(batch, index), layer(batch, index + 1)
        np.testing.assert_allclose(np.linalg.norm(rows, axis=-1), 1, rtol=1e-6)
        assert fits(rows[..., 0], stats.uniform(-1, 2))  # Archimedes' theorem, in three dimensions
        shares = np.abs(signed) / np.sqrt(concentration)
        np.testing.assert_allclose(shares.sum(axis=-1), 1, rtol=1e-6)
        assert fits(shares[..., 0], stats.beta(concentration / 4, concentration * 3 / 4))
        patterns = np.signbit(signed).reshape(-1, 4) @ [1, 2, 4, 8]
        assert stats.chisquare(np.bincount(patterns)).pvalue > 1e-4


def test_tiny_dirichlet_concentrations_do_not_underflow():
    batch = DirichletNetwork(dim=1, concentration=4e-4, noise_std=1, width=4).sample(
        10**4, 0, rng=0
    )
    shares = np.abs(layer(batch, 1)[:, 0]) / np.sqrt(4e-4)
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-6)
    assert stats.chisquare(np.bincount(shares.argmax(axis=1))).pvalue > 1e-4


def test_the_default_dirichlet_width_is_the_papers():
    assert DirichletNetwork(dim=3, concentration=5, noise_std=1).layer_sizes == [3, 20, 1]


@pytest.mark.parametrize("process", PROCESSES, ids=repr)
@pytest.mark.threaded
def test_prefixes_and_threads_change_no_bit(process):
    whole = process.sample(4, 70_000, rng=1, threads=1)
    for threads, samples in ((2, 70_000), (3, 131)):
        part = process.sample(2, samples, rng=1, first_teacher=1, threads=threads)
        for name in ("x", "y", "mean"):
            np.testing.assert_array_equal(getattr(part, name), getattr(whole, name)[1:3, :samples])


def test_noise_levels_share_their_teachers_and_inputs():
    low, high = (ReluNetwork(dim=2, width=3, noise_std=s).sample(2, 9, rng=0) for s in (0.1, 0.2))
    np.testing.assert_array_equal(low.mean, high.mean)
    assert_close(high.y - high.mean, 2 * (low.y - low.mean), 1e-5)


def test_processes_are_frozen_values():
    process = ReluNetwork(dim=np.int64(4), width=4.0, noise_std=1)
    assert {process, pickle.loads(pickle.dumps(process))} == {
        ReluNetwork(dim=4, width=4, noise_std=1.0)
    }
    with pytest.raises(dataclasses.FrozenInstanceError):
        process.dim = 5


def test_a_batch_makes_a_table():
    batch = PROCESSES[0].sample(2, 3, rng=0, first_teacher=5)
    row = batch.to_frame().iloc[4]
    assert (row["teacher"], row["x2"], row["y"]) == (6, batch.x[1, 1, 2], batch.y[1, 1])


@pytest.mark.parametrize("concentration", [0.5, 4])
def test_dirichlet_process_weights_break_a_stick(concentration):
    process = DirichletProcessNetwork(dim=3, concentration=concentration, noise_std=1)
    batch = process.sample(4000, 0, rng=0)
    signed = layer(batch, 1)[:, 0].astype(float) / np.sqrt(concentration)
    shares = np.abs(signed)
    left = np.cumsum(shares[:, ::-1], axis=1)[:, ::-1]
    np.testing.assert_allclose(left[:, 0], 1, rtol=1e-6)
    assert fits((shares / left)[:, :3], stats.beta(1, concentration))
    assert (concentration / (concentration + 1)) ** (shares.shape[1] - 1) <= 1e-6
    assert fits(layer(batch, 0)[..., 0], stats.uniform(-1, 2))
    assert stats.chisquare(np.bincount(np.signbit(signed[:, :3]) @ [1, 2, 4])).pvalue > 1e-4
