"""What each recipe costs, and whole trials against a released build."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest

import infocurves as ic
from infocurves.learners import AdamNetwork, SgdNetwork

RECIPES = {
    "plain Adam": (AdamNetwork, {}),
    "weight decay": (AdamNetwork, {"weight_decay": 0.1}),
    "cosine": (AdamNetwork, {"schedule": "cosine"}),
    "shuffling": (AdamNetwork, {"shuffle": True}),
    "SGD": (SgdNetwork, {}),
    "five members": (AdamNetwork, {"ensemble": 5}),
}
# Prints the least CPU time of a trial. Any release can run it.
TRIALS = """
import json, sys, time
import infocurves as ic
size, samples, trials = map(int, sys.argv[1:])
process, times = ic.processes.ReluNetwork(dim=size, width=size, noise_std=0.1), []
for _ in range(3):
    start = time.process_time()
    curve = ic.learning_curve(process, ic.learners.AdamNetwork(), samples, trials=trials, rng=0)
    times.append((time.process_time() - start) / trials)
print(json.dumps([min(times), curve.mean[0]]))
"""


def teacher(size):
    return ic.processes.ReluNetwork(dim=size, width=size, noise_std=0.1)


@pytest.mark.parametrize(("dim", "width"), [(4, 16), (16, 64), (64, 256)])
def test_a_fixed_number_of_steps(is_timed, record_time, dim, width):
    batch, epochs = teacher(dim).sample(1, 2559, rng=0), 40_000 // (dim * width) + 10
    x, y = batch.x[0], batch.y[0]
    fixed = {"width": width, "learning_rate": 0.01, "patience": None, "max_epochs": epochs}
    times = {name: [] for name in RECIPES}
    # In turns, so that a slow spell of the machine falls on all.
    for name, (kind, options) in [*RECIPES.items()] * (15 if is_timed else 1):
        student, start = kind(**fixed, **options, rng=0), time.perf_counter()
        student.fit(x, y)
        times[name].append(time.perf_counter() - start)
        assert len(student.history_) == epochs
        assert student.score(x, y) > 0.5
    for name, seconds in times.items():
        record_time(f"an epoch of 32 steps at {(dim, width)}", name, min(seconds) / epochs)


def against_plain(record_time, record_note, size, samples, trials, variants):
    """Each variant's error over the plain student's."""
    curves = {}
    for options in ({}, *variants):
        student, start = AdamNetwork(**options), time.process_time()
        curves[str(options)] = ic.learning_curve(
            teacher(size), student, samples, trials=trials, rng=0
        )
        group = f"CPU time of a whole trial at d = N = {size}, T = {samples}"
        record_time(group, str(options), (time.process_time() - start) / trials)
    plain = curves.pop("{}")
    found = {name: ic.compare(curve, plain) for name, curve in curves.items()}
    for name, each in found.items():
        shown = f"{each.ratio[0]:.3f} ({each.low[0]:.3f} to {each.high[0]:.3f})"
        record_note(f"d = N = {size}, T = {samples}, {name}: {shown} of the plain error")
    return np.array([each.ratio[0] for each in found.values()])


def test_an_ensemble(is_timed, record_time, record_note):
    trials = 64 if is_timed else 8
    assert against_plain(record_time, record_note, 16, 2048, trials, [{"ensemble": 5}]) < 0.9


@pytest.mark.parametrize(("samples", "trials"), [(8192, 8), (32768, 4)])
def test_quick(is_timed, record_time, record_note, samples, trials):
    size, samples = (64, samples) if is_timed else (8, samples // 64)
    variants = [{"quick": True}, {"quick": True, "weight_decay": 0.1}]
    assert all(against_plain(record_time, record_note, size, samples, trials, variants) < 2)


@pytest.mark.skipif("INFOCURVES_RELEASED" not in os.environ, reason="no released build is named")
@pytest.mark.parametrize(
    ("size", "samples", "trials"), [(4, 256, 16), (4, 2048, 16), (16, 2048, 4)]
)
def test_a_default_trial_against_a_release(record_time, size, samples, trials):
    """INFOCURVES_RELEASED is a folder that holds another build of the package."""
    builds = {"this build": {}, "the release": {"PYTHONPATH": os.environ["INFOCURVES_RELEASED"]}}
    found = {name: [] for name in builds}
    for name, extra in [*builds.items()] * 3:
        command = [sys.executable, "-c", TRIALS, *map(str, (size, samples, trials))]
        found[name].append(json.loads(subprocess.check_output(command, env=os.environ | extra)))
    for name, runs in found.items():
        record_time(f"a default trial at d = N = {size}, T = {samples}", name, min(runs)[0])
    assert len({error for runs in found.values() for _, error in runs}) == 1
