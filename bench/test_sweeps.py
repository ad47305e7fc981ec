"""What a sweep costs beyond its trials, and how loading grows."""

import itertools

import pytest

import infocurves as ic
from infocurves.sweeps.store import Row, writing


@pytest.fixture(scope="module")
def gaussian(request):
    # When only the answers are checked, a corner of the study will do.
    sizes = [1, 2] if request.config.getoption("benchmark_disable") else [1, 2, 4, 8, 16]
    process = {"kind": "relu-network", "dim": sizes, "width": sizes, "noise_std": [0.1, 0.2]}
    return {"epsilon": [1, 0.1], "trials": 32, "process": process, "learner": "adam-network"}


def test_overhead(benchmark, record_time, gaussian, tmp_path):
    """On one core, so that all of the sweep's own work adds to the wall time."""
    stores = (tmp_path / f"{i}.db" for i in itertools.count())
    result = benchmark.pedantic(lambda: ic.sweep(gaussian, next(stores), threads=1), rounds=1)
    frame = result.to_frame()
    assert ic.complexities(frame, 0.1)["reached"].all()
    direct = 0.0
    for (dim, width, noise_std), rows in frame.groupby(
        ["process.dim", "process.width", "process.noise_std"]
    ):
        process = ic.processes.ReluNetwork(dim=dim, width=width, noise_std=noise_std)
        curve = ic.learning_curve(
            process, ic.learners.AdamNetwork(), rows["samples"].unique(), rng=0, threads=1
        )
        assert (curve.errors.T.ravel() == rows["error"]).all()
        direct += curve.details["seconds"].sum()
    record_time("the small Gaussian study", "its trials alone", direct)
    record_time("the small Gaussian study", "as a sweep", result.seconds)


@pytest.mark.parametrize("rows", [10**5, 10**6])
def test_load(measure, tmp_path, rows):
    about = {"label": "a", "seed": 0, "method": "adam-network", "revision": 1}
    cells = {str(dim): {"process.dim": dim} | about for dim in range(100)}
    row = Row(64, 0, 0.5, 0.1, '{"fit.width": 4, "fit.queries": 1000}', "0.1.0", "avx2")
    with writing(tmp_path / "big.db") as writer:
        writer.begin({"cells": [], "plans": []}, cells, {})
        writer.commit((key, row._replace(trial=i)) for key in cells for i in range(rows // 100))
    frame = measure(
        "loading a store, per row", f"{rows:,} rows", lambda: ic.load(tmp_path / "big.db"), rows, 2
    )
    assert frame["fit.width"].sum() == 4 * rows
