"""What the sweep tests share. Workers import the learners from here by name."""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd

import infocurves as ic

PROCESS = {"kind": "relu-network", "dim": [1, 2], "width": 2, "noise_std": 0.1}
CONFIG = {"trials": 4, "samples": [8, 16], "process": PROCESS, "learner": "adam-network"}
# A sanitized build is found through PYTHONPATH, so that is kept.
PATHS = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(PATHS)}


def results(*stores):
    """The rows, without what may differ between equal runs."""
    frame = ic.load(*stores).drop(columns="seconds")
    return frame.sort_values(["process", "label", "samples", "trial"], ignore_index=True)


def assert_same_rows(stores, expected):
    pd.testing.assert_frame_equal(results(*stores), results(expected), check_exact=True)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def stored(store):
    return len(ic.load(store)) if store.exists() else 0


def slow_mean(x, y, seconds=0.01):
    time.sleep(seconds)
    return lambda x: np.full(len(x), y.mean())


def flaky_mean(x, y):
    if "FLAKY" in os.environ and x[0, 0] > 0:
        raise RuntimeError("no luck")
    return slow_mean(x, y, 0)
