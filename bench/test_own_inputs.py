"""A large table of inputs is held once, however many trials and threads draw from it."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import infocurves as ic


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def growth(rows):
    table = np.random.default_rng(0).standard_normal((rows, 64), np.float32)
    before = peak_bytes()
    process = ic.processes.Network(inputs=table, width=32, noise_std=0.1)
    ic.learning_curve(process, ic.learners.AdamNetwork(width=8), 2048, trials=16, rng=0, threads=8)
    ic.bayes_curve(process, 64, trials=8, effort=0.05, rng=0, threads=8)
    return peak_bytes() - before, table.nbytes


@pytest.mark.all_cores
def test_a_million_rows(record_note):
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        grown, table = pool.submit(growth, 10**6).result()
    record_note(f"a table of {table / 1e6:.0f} MB, on 8 threads, adds {grown / 1e6:.0f} MB")
    assert grown < 1.75 * table
