"""Making a user's learner a function of its data and one seed."""

import contextlib
import copy
import os
import random
import sys
import threading
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

_SEED_NAMES = ("rng", "random_state")

# Threads share the global generators, so users' learners take turns within a process.
_turn = threading.RLock()


def _renew_turn() -> None:
    global _turn
    _turn = threading.RLock()


os.register_at_fork(after_in_child=_renew_turn)


def _keep_dask_off_the_global_generator() -> None:
    """A worker's own thread draws from `random` with each message, even in the middle of a fit."""
    for name in ("dask.sizeof", "distributed.comm.core", "distributed.utils_comm"):
        if getattr(sys.modules.get(name), "random", None) is random:
            vars(sys.modules[name])["random"] = random.Random()


@contextlib.contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed Python's, NumPy's and PyTorch's global generators for a while."""
    _keep_dask_off_the_global_generator()
    with _turn, contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            in_use = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
            stack.enter_context(torch.random.fork_rng(in_use))
            torch.manual_seed(seed)
        yield


def clone(learner: Any) -> Any:
    if hasattr(learner, "__sklearn_clone__"):
        return learner.__sklearn_clone__()
    return copy.deepcopy(learner)


def seeded_clone(learner: Any, seed: int) -> Any:
    """A fresh copy, in which each part that has a place for a seed and no seed gets this one."""
    fresh = clone(learner)
    for part in parts(fresh):
        names = [name for name in _SEED_NAMES if name in vars(part)]
        if names and all(vars(part)[name] is None for name in names):
            vars(part).update(dict.fromkeys(names, seed))
    return fresh


def parts(value: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """The learner, and the estimators and splitters that it holds, also in grids of settings."""
    seen = set() if seen is None else seen
    if id(value) in seen or isinstance(value, type):
        return
    seen.add(id(value))
    if isinstance(value, list | tuple | Mapping):
        children = list(value.values() if isinstance(value, Mapping) else value)
    elif hasattr(value, "__dict__") and (hasattr(value, "fit") or hasattr(value, "get_n_splits")):
        yield value
        children = list(vars(value).values())
    else:
        return
    for child in children:
        yield from parts(child, seen)
