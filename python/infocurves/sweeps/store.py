"""The SQLite file that holds a sweep's results. docs/sweeps.md describes the format."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from infocurves.sweeps.locks import PatientConnection, sole_writer, without_locks
from infocurves.sweeps.locks import StoreError as StoreError

StorePath: TypeAlias = str | os.PathLike[str]

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"infc")

# The default rollback journal, unlike a write-ahead log, works on the network disks of clusters.
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE studies (settings TEXT NOT NULL UNIQUE);
CREATE TABLE cells (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, columns TEXT NOT NULL);
CREATE TABLE trials (
    cell INTEGER NOT NULL REFERENCES cells, samples INTEGER NOT NULL, trial INTEGER NOT NULL,
    error REAL NOT NULL, seconds REAL NOT NULL, details TEXT NOT NULL,
    version TEXT NOT NULL, instruction_set TEXT NOT NULL,
    PRIMARY KEY (cell, samples, trial)
) WITHOUT ROWID;
CREATE TABLE failures (
    cell INTEGER NOT NULL REFERENCES cells, samples INTEGER NOT NULL, trial INTEGER NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (cell, samples, trial)
) WITHOUT ROWID;
"""
_OF_CELL = "trials JOIN cells ON cell = id WHERE key = ?"
_LOCK_FAILURES = ("SQLITE_IOERR_LOCK", "SQLITE_IOERR_RDLOCK")
_DAMAGED = "is damaged, perhaps by an unfinished copy: copy it again"


class Row(NamedTuple):
    samples: int
    trial: int
    error: float
    seconds: float
    details: str  # a JSON object
    version: str
    instruction_set: str


class Failure(NamedTuple):
    samples: int
    trial: int
    message: str


def store_path(store: Any) -> Path:
    if not isinstance(store, str | os.PathLike):
        raise TypeError(f"store must be a path, got {type(store).__name__}")
    return Path(store).expanduser()


@contextlib.contextmanager
def _connected(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    try:
        with contextlib.closing(PatientConnection(path, mode)) as database:
            yield database
    except json.JSONDecodeError as error:
        raise StoreError(f"{path} {_DAMAGED}") from error
    except sqlite3.Error as error:
        if (name := getattr(error, "sqlite_errorname", "")) in _LOCK_FAILURES:
            raise StoreError(without_locks(path, name)) from error
        causes = {
            "SQLITE_NOTADB": "is not an infocurves store",
            "SQLITE_CORRUPT": _DAMAGED,
            "SQLITE_FULL": "cannot grow: the disk is full. Free some space and rerun to resume",
            "SQLITE_IOERR_WRITE": "cannot grow: the disk or a quota is full. Free space and rerun",
        }
        cause = causes.get(name, f"cannot be used: {error}")
        raise StoreError(f"{path} {cause}") from error


def _is_blank(database: sqlite3.Connection, path: Path) -> bool:
    """Raises unless the file is a store of a known version, or holds nothing at all."""
    (application,), (version,), (tables,) = (
        database.execute(query).fetchone()
        for query in (
            "PRAGMA application_id",
            "PRAGMA user_version",
            "SELECT count(*) FROM sqlite_master",
        )
    )
    # SQLite takes a file of one byte for an empty database.
    if (application, tables) == (0, 0) and path.stat().st_size == 0:
        return True
    if application != _APPLICATION_ID:
        raise StoreError(f"{path} is not an infocurves store")
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}: "
            "upgrade infocurves"
        )
    return False


def _require_whole(database: sqlite3.Connection, path: Path, every_page: bool) -> None:
    """SQLite reads what a file lacks as zeros, and looks at no page that a query does not need."""
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    if path.stat().st_size < database.execute(query).fetchone()[0] or (
        every_page and database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",)
    ):
        raise StoreError(f"{path} {_DAMAGED}")


@contextlib.contextmanager
def reading(store: StorePath, *, every_page: bool = True) -> Iterator[sqlite3.Connection]:
    """One consistent view of a store, even while a sweep writes to it.

    Checking `every_page` for damage takes time, so one call of a user's does it once.
    """
    path = store_path(store)
    if not path.is_file():
        raise StoreError(f"there is no store at {path}")
    # Not "ro": after a kill, the first reader has to undo the unfinished transaction.
    with _connected(path, "rw") as database:
        database.execute("BEGIN")
        if not _is_blank(database, path):
            _require_whole(database, path, every_page)
            yield database
            return
    with contextlib.closing(sqlite3.connect(":memory:")) as empty:
        empty.executescript(_SCHEMA)
        yield empty


def stored_rows(database: sqlite3.Connection, key: str, samples: int) -> list[Row]:
    query = f"SELECT {', '.join(Row._fields)} FROM {_OF_CELL} AND samples = ?"
    return list(map(Row._make, database.execute(query, (key, samples))))


def has_other_source(database: sqlite3.Connection, key: str, source: str) -> bool:
    """Whether code with another fingerprint made some of the cell's rows."""
    query = f"SELECT 1 FROM {_OF_CELL} AND instr(details, ?) AND NOT instr(details, ?)"
    return bool(database.execute(query, (key, '"source"', f'"{source}"')).fetchone())


@contextlib.contextmanager
def _transaction(database: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    with database:
        database.execute("BEGIN EXCLUSIVE")  # all waiting for readers happens here
        yield database


class Writer:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self._ids: dict[str, int] = {}

    def begin(self, settings: dict[str, Any], cells: dict[str, dict[str, Any]]) -> None:
        """Record a study, and the columns of its cells by key."""
        with _transaction(self.database) as database:
            database.execute("INSERT OR REPLACE INTO studies VALUES (?)", [json.dumps(settings)])
            database.executemany(
                "INSERT INTO cells (key, columns) VALUES (?, ?) "
                "ON CONFLICT (key) DO UPDATE SET columns = excluded.columns",
                [(key, json.dumps(columns)) for key, columns in cells.items()],
            )
        self._ids = dict(self.database.execute("SELECT key, id FROM cells"))

    def commit(self, outcomes: Iterable[tuple[str, Row | Failure]]) -> None:
        """Store (cell key, outcome) pairs, all or none."""
        rows: list[tuple[Any, ...]] = []
        failures: list[tuple[Any, ...]] = []
        for key, outcome in outcomes:
            (rows if isinstance(outcome, Row) else failures).append((self._ids[key], *outcome))
        with _transaction(self.database) as database:
            database.executemany("INSERT OR IGNORE INTO trials VALUES (?,?,?,?,?,?,?,?)", rows)
            database.executemany(
                "DELETE FROM failures WHERE (cell, samples, trial) = (?, ?, ?)",
                [row[:3] for row in rows],
            )
            database.executemany("INSERT OR REPLACE INTO failures VALUES (?,?,?,?)", failures)


@contextlib.contextmanager
def writing(store: StorePath) -> Iterator[Writer]:
    """The store's one writer. It makes the store if there is none."""
    path = store_path(store)
    if path.exists():
        with reading(path):  # refuses another kind of file before anything is made beside it
            pass
    path.parent.mkdir(parents=True, exist_ok=True)
    with sole_writer(path), _connected(path, "rwc") as database:
        if _is_blank(database, path):
            with _transaction(database):
                for statement in _SCHEMA.split(";"):
                    database.execute(statement)
        yield Writer(database)
