"""How the package behaves inside a process: signals, forks, imports and CPUs."""

import os
import platform
import shutil
import subprocess
import sys

import pytest

from infocurves import _core

SETUP = """
import numpy as np, infocurves as ic
process = ic.processes.ReluNetwork(dim=8, width=8, noise_std=0.1)
endless = ic.learners.AdamNetwork(width=64, patience=None, max_epochs=10**8)
def works():
    return ic.learning_curve(process, ic.learners.AdamNetwork(), 8, trials=2, rng=0).mean[0] > 0
"""

ENDLESS_CALLS = [
    "ic.bayes_curve(process, 10**5, effort=1e6)",
    "ic.bayes_curve(process, 10**5, effort=1e6, trials=1, threads=3, sampler='annealer')",
    "ic.learners.PosteriorMean(process, effort=1e6).fit(np.ones((10**5, 8)), np.ones(10**5))",
    "ic.learning_curve(ic.processes.Linear(dim=50, noise_std=1),"
    " ic.learners.BayesLinear(noise_std=1), 10**12)",
    "endless.fit(np.ones((10**5, 8)), np.ones(10**5))",
    "ic.learning_curve(process, endless, 10**5)",
    "ic.processes.ReluNetwork(dim=1, width=1500, noise_std=1, hidden_layers=4).sample(1, 10**8)",
    "ic.relu.backward([np.ones((1, *s)) / 2e3 for s in [(2000, 1), (2000, 2000), (1, 2000)]],"
    " np.ones((10**7, 1), 'f'), np.ones(10**7, 'f'))",
    "endless.set_params(width=4096, hidden_layers=3, batch_size=4096, learning_rate=1e-4)"
    ".fit(np.ones((5000, 8)), np.ones(5000))",
]


def python(code, *prefix, **environment):
    return subprocess.run(
        [*prefix, sys.executable, "-c", code],
        capture_output=True,
        text=True,
        timeout=200,
        env=os.environ | environment,
    )


def interrupted(call, report, after=0.5):
    """Sends Ctrl-C to `call`, and prints `report`, in which `sent` is the time of the signal."""
    code = f"""{SETUP}
import os, signal, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt():
    global sent
    sent = time.monotonic()
    os.kill(os.getpid(), signal.SIGINT)
threading.Timer({after}, interrupt).start()
try:
    {call}
except KeyboardInterrupt:
    print({report})
"""
    return python(code)


@pytest.mark.parametrize("call", ENDLESS_CALLS)
def test_ctrl_c_stops_a_native_call_and_the_next_one_works(call):
    done = interrupted(call, "works()")
    assert done.stdout == "True\n", done.stderr


def test_threads_work_after_a_fork():
    code = f"{SETUP}\nimport os\nworks()\nif os.fork(): os.wait()\nelse: print(works())"
    assert python(code).stdout == "True\n"


def test_import_leaves_the_heavy_libraries_alone():
    code = "import sys, infocurves; print({'pandas', 'matplotlib', 'scipy'} & set(sys.modules))"
    assert python(code).stdout == "set()\n"


def test_the_environment_chooses_the_instruction_set():
    code = "import infocurves; print(infocurves._core.instruction_set())"
    slowest = _core.supported_instruction_sets()[0]
    assert python(code, INFOCURVES_ISA=slowest).stdout == f"{slowest}\n"
    assert "INFOCURVES_ISA is 'mmx'" in python(code, INFOCURVES_ISA="mmx").stderr


@pytest.mark.unsanitized
@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64"
)
def test_a_cpu_without_avx_runs_the_baseline_kernels():
    code = f"{SETUP}\nprint(ic._core.instruction_set(), works())"
    # A host that pins NumPy's BLAS to its own CPU would crash the emulated one.
    pins = {"INFOCURVES_ISA": "", "OPENBLAS_CORETYPE": "Nehalem"}
    emulated = python(code, "qemu-x86_64", "-cpu", "Nehalem", **pins)
    assert emulated.stdout == "baseline True\n", emulated.stderr
