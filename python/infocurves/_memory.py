"""Refusing work that cannot fit in memory, before anything is allocated."""

from __future__ import annotations

import contextlib
import functools
import os
import resource
from pathlib import Path


class TooLargeError(ValueError, MemoryError):
    """The requested sizes cannot fit in this machine's memory."""


@functools.cache
def _installed_memory() -> int:
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with contextlib.suppress(OSError, ValueError):  # no container, or one without a limit
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def limit() -> int:
    """Bytes: the least of physical memory, the container's limit and `ulimit -v`."""
    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return _installed_memory() if cap == resource.RLIM_INFINITY else min(cap, _installed_memory())


def require(needed: float, **sizes: object) -> None:
    """Refuse, before allocating, work that needs more bytes than there are."""
    if needed > (available := limit()):
        named = ", ".join(f"{name}={value}" for name, value in sizes.items())
        raise TooLargeError(
            f"{named} would need {needed / 2**30:.3g} GiB of memory, "
            f"and this process has {available / 2**30:.3g} GiB"
        )


def threads_that_fit(count: int, each: float, **sizes: object) -> int:
    """As many of `count` threads as fit, at `each` bytes apiece. No result depends on it."""
    require(each, **sizes)
    return max(1, min(count, int(0.8 * limit() / max(each, 1))))
