"""Pins each benchmark to one core, and prints how ours compares with its peers."""

import os
from collections import defaultdict

import pytest
from threadpoolctl import threadpool_limits

from infocurves import _core

_timings = defaultdict(dict)
_notes = []


@pytest.fixture(autouse=True)
def one_core(request):
    """Threads started meanwhile, such as JAX's and our own, inherit the pin."""
    if not hasattr(os, "sched_setaffinity") or request.node.get_closest_marker("all_cores"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    with threadpool_limits(1):
        yield
    os.sched_setaffinity(0, cores)


@pytest.fixture
def is_timed(request):
    """False where only the answers are checked."""
    return not request.config.getoption("benchmark_disable")


@pytest.fixture
def record_time(is_timed):
    """record_time(group, who, seconds) adds a line to the table."""

    def record(group, who, seconds):
        if is_timed:
            _timings[group][who] = seconds

    return record


@pytest.fixture
def record_note():
    """record_note(text) prints a figure that is not a time below the table."""
    return _notes.append


@pytest.fixture
def measure(benchmark):
    """measure(group, who, function, units) times function() and returns its answer.

    The table shows the best time per unit, and its ratio to the group's first entry.
    """

    def run(group, who, function, units=1, rounds=7):
        benchmark.group = group
        answer = benchmark.pedantic(function, rounds=rounds, warmup_rounds=1)
        if benchmark.enabled:
            _timings[group][who] = benchmark.stats["min"] / units
        return answer

    return run


def _duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def pytest_terminal_summary(terminalreporter):
    if not _timings and not _notes:
        return
    terminalreporter.section(f"best time per unit, and its ratio, on {_core.instruction_set()}")
    for group, entries in _timings.items():
        terminalreporter.line(group)
        first = next(iter(entries.values()))
        for who, seconds in entries.items():
            terminalreporter.line(f"    {who:36} {_duration(seconds):>10} {seconds / first:10.2f}×")
    for note in _notes:
        terminalreporter.line(note)
