"""Many fits at once on a GPU. The emulator runs a few, so that the answers are checked anywhere."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import infocurves as ic
import peers
import reference
from infocurves import _core
from infocurves._support import checks, devices

SIZES = [16, 64, 1]
FITS_AND_STEPS = {"cuda": (1024, 20_000), "cuda-emulated": (4, 100)}
PROCESS = ic.processes.ReluNetwork(dim=16, width=8, noise_std=0.1)

pytestmark = pytest.mark.all_cores


@pytest.fixture(params=["cuda-emulated", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    if (status := devices.status(request.param)).startswith("not usable"):
        pytest.skip(status)
    return request.param


def on_device(device, dense, x, y, steps, fits):
    steps_on, starts = devices.backend(device).adam_steps, np.tile(dense, (fits, 1))
    return lambda: steps_on(SIZES, starts, x, y, peers.BATCH, peers.RATE, steps)[-1]


def on_every_core(device, dense, x, y, steps, fits):
    def fit(_):
        return _core.adam_steps(SIZES, dense, x, y, peers.BATCH, peers.RATE, steps)[0]

    def run():
        with ThreadPoolExecutor(checks.threads(None)) as pool:
            return list(pool.map(fit, range(fits)))[-1]

    return run


def in_jax(device, dense, x, y, steps, fits):
    return peers.jax_steps(SIZES, dense, x, y, steps, fits, "gpu" if device == "cuda" else "cpu")


@pytest.mark.parametrize(
    ("who", "build"),
    [
        pytest.param("infocurves on the device", on_device, id="ours"),
        pytest.param("infocurves on every CPU core", on_every_core, id="cpu"),
        pytest.param("JAX scan and vmap", in_jax, id="jax", marks=pytest.mark.peer),
    ],
)
def test_many_fits(measure, device, who, build):
    fits, steps = FITS_AND_STEPS[device]
    batch = PROCESS.sample(1, 16 * peers.BATCH, rng=0)
    dense, x, y = _core.initial_parameters(SIZES, 0), batch.x[0], batch.y[0]
    expected = reference.adam_steps(SIZES, dense, x, y, peers.BATCH, peers.RATE, 20) - dense
    moved = build(device, dense, x, y, 20, 2)() - dense
    # JAX multiplies with 10-bit mantissas on a GPU.
    assert np.linalg.norm(moved - expected) < 0.05 * np.linalg.norm(expected)

    group = f"{fits} fits at (16, 64) on {device}, per step of one fit"
    trained = measure(group, who, build(device, dense, x, y, steps, fits), fits * steps, rounds=2)
    assert reference.loss(SIZES, trained, x, y) < reference.loss(SIZES, dense, x, y)


@pytest.mark.parametrize("on_cpu", [False, True], ids=["ours", "cpu"])
def test_whole_trials(measure, device, on_cpu):
    """With sampling, range tests, width searches and scoring."""
    trials, samples = (1024, 1024) if device == "cuda" else (4, 64)
    where = "cpu" if on_cpu else device

    def run():
        adam = ic.learners.AdamNetwork()
        return ic.learning_curve(PROCESS, adam, samples, trials=trials, rng=0, device=where)

    curve = measure(f"{trials} trials at T = {samples}, per trial", where, run, trials, rounds=1)
    guessing_zero = np.mean(PROCESS.sample(trials, 256, rng=0).mean ** 2) / (2 * 0.1**2)
    assert 0 < curve.mean[0] < guessing_zero
