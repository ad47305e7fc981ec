"""The curvature samplers: against Adam, against JAX's gradient, and against BlackJAX's NUTS."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import infocurves as ic
import peers
from infocurves import _core
from infocurves.learners import AdamNetwork, Bayes, PosteriorMean
from reference import assert_close

SIZES = [(32, 8192), (64, 32768)]


def teacher(size):
    return ic.processes.ReluNetwork(dim=size, width=size, noise_std=0.1)


def skip_unless_timed(is_timed, size):
    if size > 32 and not is_timed:
        pytest.skip("too long for a check of its answer alone")


@pytest.mark.parametrize(("size", "samples"), SIZES)
def test_against_adam(is_timed, record_time, record_note, size, samples):
    skip_unless_timed(is_timed, size)
    process, trials = teacher(size), 8 if size == 32 and is_timed else 2
    learners = {"Adam": AdamNetwork(), "PosteriorMean": PosteriorMean(process), "bracket": Bayes()}
    errors = {}
    for name, learner in learners.items():
        start, count = time.process_time(), trials if name != "bracket" else max(1, trials // 4)
        errors[name] = ic.learning_curve(process, learner, samples, trials=count, rng=0).mean[0]
        group = f"CPU time of a trial at d = N = {size}, T = {samples}"
        record_time(group, name, (time.process_time() - start) / count)
    ratio = errors["PosteriorMean"] / errors["Adam"]
    record_note(
        f"d = N = {size}: PosteriorMean has {ratio:.2f} of Adam's error, {errors['Adam']:.3f}"
    )
    assert ratio < (0.35 if size == 32 else 0.25)


@pytest.mark.parametrize("who", ["infocurves", pytest.param("JAX", marks=pytest.mark.peer)])
@pytest.mark.parametrize(("size", "samples"), [(16, 4096), *SIZES])
def test_gradient(measure, size, samples, who):
    process = teacher(size)
    probe = _core.Probe(process._native(), process._key(0), 0, samples)
    latent, batch = probe.draw_prior(1), process.sample(1, samples, rng=0)
    x, y = batch.x[0], batch.y[0]
    listed = latent.tolist()
    run = (
        peers.jax_gradient(latent, x, y, 0.1)
        if who == "JAX"
        else lambda: probe.log_likelihood(listed)
    )
    _, gradient = measure(f"gradient at d = N = {size}, T = {samples}", who, run, rounds=50)
    hidden = np.c_[x, np.ones(samples)] @ latent[:-size].reshape(size, -1).T / (size + 1) ** 0.5
    features = np.maximum(hidden, 0) / size**0.5
    assert_close(gradient[-size:], (y - features @ latent[-size:]) @ features / 0.1**2, 1e-3)


@pytest.mark.peer
def test_time_to_an_error_against_nuts(record_time, record_note):
    """NUTS doubles its run until it is within half of our error, without its compile time."""
    process, samples = teacher(16), 4096
    batch = process.sample(1, samples + 8192, rng=0)
    (x, fresh), y = np.split(batch.x[0], [samples]), batch.y[0, :samples]

    def error(means):
        return np.mean((means - batch.mean[0, samples:]) ** 2) / (2 * 0.1**2)

    start = time.perf_counter()
    ours = error(PosteriorMean(process, rng=0).fit(x, y).predict(fresh))
    group = "a posterior mean at d = N = 16, T = 4096"
    record_time(group, "infocurves", time.perf_counter() - start)
    for draws in (25, 50, 100, 200, 400):
        run = peers.nuts_mean(process.width, x, y, fresh, 0.1, draws)
        start = time.perf_counter()
        theirs = error(run())
        record_time(group, "BlackJAX NUTS", time.perf_counter() - start)
        if theirs < 1.5 * ours:
            break
    record_note(f"errors: ours {ours:.4f}, NUTS {theirs:.4f} after 2 × {draws} iterations")
    assert ours < 1.5 * 17 * 16 / (2 * samples)


@pytest.mark.all_cores
@pytest.mark.parametrize("threads", [2, 1])
def test_one_bracket_on_several_threads(measure, threads):
    def run():
        return ic.bayes_curve(teacher(32), 8192, trials=1, rng=0, threads=threads).gap[0]

    assert measure("one bracket at d = N = 32", f"threads={threads}", run, rounds=1) < 0.25


def peak_bytes(size, samples):
    ic.learning_curve(teacher(size), Bayes(), samples, trials=1, rng=0)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


@pytest.mark.all_cores
@pytest.mark.parametrize(("size", "samples"), SIZES)
def test_peak_memory(is_timed, record_note, size, samples):
    skip_unless_timed(is_timed, size)
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        peak = pool.submit(peak_bytes, size, samples).result()
    data = 4 * samples * (size + 1)
    record_note(
        f"a bracket at d = N = {size} peaks at {peak / 1e6:.0f} MB; data {data / 1e6:.1f} MB"
    )
    assert peak < 3 * data + 200e6
