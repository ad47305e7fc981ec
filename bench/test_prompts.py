"""What `prompt_curve` adds to a model's own time, here next to nothing."""

import pytest

import infocurves as ic

PROCESSES = [
    ic.processes.Linear(dim=8, noise_std=0.5),
    ic.processes.TaskPool(dim=8, size=64, noise_std=0.5),
]


@pytest.mark.parametrize("with_optimum", [False, True], ids=["alone", "optimum"])
@pytest.mark.parametrize("process", PROCESSES, ids=lambda process: process.kind)
def test_overhead(measure, process, with_optimum):
    def run():
        curve = ic.prompt_curve(process, lambda x, y: 0 * y, 40, trials=4096, rng=0)
        return curve.optimum if with_optimum else curve

    who = process.kind + ", with its optimum" * with_optimum
    curve = measure("4,096 prompts of length 40 at d = 8", who, run)
    assert curve.mean[0] == pytest.approx(1 / (2 * 0.5**2), rel=0.2)
