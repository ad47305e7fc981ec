"""Running a user's code with the global generators seeded, and leaving them as they were."""

import contextlib
import os
import random
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from infocurves._support import stopping

_Result = TypeVar("_Result")

# Threads share the global generators, so users' learners take turns within a process.
_turn = threading.RLock()


def _renew_turn() -> None:
    global _turn
    _turn = threading.RLock()


os.register_at_fork(after_in_child=_renew_turn)


def seeded(seed: int, run: Callable[[], _Result]) -> _Result:
    """run(), with Python's, NumPy's and PyTorch's global generators seeded."""
    _keep_dask_off_the_global_generator()
    with _turn, contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        torch, started = sys.modules.get("torch"), _started_gpus()
        if torch:
            _seed_torch(torch, started, seed, stack)
        result = run()
        is_same = torch is sys.modules.get("torch") and started == _started_gpus()
    stopping.check()
    return result if is_same else seeded(seed, run)  # a generator came too late to be seeded


def _keep_dask_off_the_global_generator() -> None:
    """A worker's own thread draws from `random` with each message, even in the middle of a fit."""
    for name in ("dask.sizeof", "distributed.comm.core", "distributed.utils_comm"):
        if getattr(sys.modules.get(name), "random", None) is random:
            vars(sys.modules[name])["random"] = random.Random()


def _started_gpus() -> list[Any]:
    kinds = (sys.modules.get(name) for name in ("torch.cuda", "torch.xpu"))
    return [kind for kind in kinds if kind and kind.is_initialized()]


def _seed_torch(torch: Any, started: list[Any], seed: int, undo: contextlib.ExitStack) -> None:
    """`torch.manual_seed` would replace the seed that waits for a GPU to start."""
    undo.callback(torch.set_rng_state, torch.get_rng_state())
    torch.default_generator.manual_seed(seed)
    for kind in started:
        for device in range(kind.device_count()):
            undo.callback(kind.set_rng_state, kind.get_rng_state(device), device)
        kind.manual_seed_all(seed)
    undo.callback(_rewind_gpus_beside, started)
    if torch.backends.mps.is_available():
        undo.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        torch.mps.manual_seed(seed)


def _rewind_gpus_beside(started: list[Any]) -> None:
    """One that has only just started took the user's seed, and goes back to it."""
    for kind in _started_gpus():
        for generator in () if kind in started else kind.default_generators:
            generator.manual_seed(generator.initial_seed())
