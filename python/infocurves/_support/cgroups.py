"""The limits of this process's control groups, as Slurm and containers set them.

joblib and Dask read only the root group, where a Slurm job's limit does not show.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

_PROC = Path("/proc/self")


@functools.cache
def memory_bytes() -> float:
    """inf without a limit."""
    return _least(
        "memory",
        lambda group: int((group / "memory.max").read_text()),
        lambda group: int((group / "memory.limit_in_bytes").read_text()),
    )


@functools.cache
def cpus() -> float:
    """The quota, which may have a fraction. inf without one."""

    def second_version(group: Path) -> float:
        quota, period = map(int, (group / "cpu.max").read_text().split())
        return quota / period

    def first_version(group: Path) -> float:
        quota, period = (int((group / f"cpu.cfs_{n}_us").read_text()) for n in ("quota", "period"))
        return quota / period if quota > 0 else math.inf

    return _least("cpu", second_version, first_version)


def _least(controller: str, *readers: Callable[[Path], float]) -> float:
    least = math.inf
    with contextlib.suppress(OSError):  # only Linux has control groups
        for group in _groups(controller):
            for read in readers:
                with contextlib.suppress(OSError, ValueError):  # the other version's, or "max"
                    least = min(least, read(group))
    return least


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group, and of every visible group around it."""
    own: dict[str, PurePosixPath] = {}
    for line in _lines("cgroup"):
        _, controllers, path = line.split(":", 2)
        own |= dict.fromkeys(controllers.split(","), PurePosixPath(path))
    for line in _lines("mountinfo"):
        _, _, _, root, folder, *_, kind, _, options = line.split(" ")
        if kind == "cgroup2" or (kind == "cgroup" and controller in options.split(",")):
            group = own.get(controller if kind == "cgroup" else "")
            # A container mounts its own group, and not the root.
            if group and group.is_relative_to(root):
                inner = group.relative_to(root)
                yield from (Path(folder, each) for each in (inner, *inner.parents))


def _lines(name: str) -> list[str]:
    return (_PROC / name).read_text(errors="surrogateescape").splitlines()
