"""Who may use a store when: one writer, and waiting for readers where the user can see it."""

import contextlib
import fcntl
import logging
import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from infocurves._support import stopping

_ATTEMPT_SECONDS = 0.25
_QUIET_SECONDS = 1.0

_held: set[IO[Any]] = set()


class StoreError(OSError):
    """A store cannot be read or written. It keeps everything that was committed before."""


def _disown() -> None:
    """A forked worker shares its parent's open files, and with them its locks."""
    while _held:
        _held.pop().close()


os.register_at_fork(after_in_child=_disown)


@contextlib.contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    # A lock on the store itself would clash with SQLite's own on network disks. The system drops
    # this one when the process dies, so a file left behind locks nothing.
    with open(f"{path.resolve()}.lock", "a") as lock:
        _held.add(lock)
        try:
            _take(lock, path)
            yield
        finally:
            _held.discard(lock)


def _take(lock: IO[Any], path: Path) -> None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise StoreError(
            f"another sweep is writing to {path}: wait for it, or give each shard its own store"
        ) from None
    except OSError as error:
        raise StoreError(without_locks(path, error.strerror)) from error


def without_locks(path: Path, cause: object) -> str:
    return (
        f"{path} is on a file system without working locks ({cause}): keep the store on a local "
        "disk and copy it afterwards, or ask for the mount option flock"
    )


class PatientConnection(sqlite3.Connection):
    """SQLite's own wait is silent and cannot be interrupted, so this waits in short attempts."""

    def __init__(self, path: Path, mode: str) -> None:
        super().__init__(f"{path.resolve().as_uri()}?mode={mode}", _ATTEMPT_SECONDS, uri=True)
        self._path = path

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        start, has_said = time.monotonic(), False
        while True:
            try:
                return super().execute(sql, parameters)
            except sqlite3.OperationalError as error:
                if getattr(error, "sqlite_errorname", "") != "SQLITE_BUSY":
                    raise
            # A sweep that is stopping still gives a brief reader the time to finish.
            if time.monotonic() - start > _QUIET_SECONDS:
                stopping.check()
                if not has_said:
                    self._explain_wait()
                    has_said = True

    def _explain_wait(self) -> None:
        with contextlib.ExitStack() as stack:  # SQLite takes a lack of locks for a busy file
            if os.access(folder := self._path.resolve().parent, os.W_OK):
                _take(stack.enter_context(tempfile.TemporaryFile(dir=folder)), self._path)
        logging.getLogger("infocurves").warning(
            "Waiting for %s, which is in use. If a notebook or an SQLite shell has a half-read "
            "cursor or an open transaction on it, close that.",
            self._path,
        )
