"""The checksum that ends each row of a store, and covers all its other fields."""

import sqlite3
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

Fields: TypeAlias = tuple[Any, ...]

#: The numbers that start each table's rows, as `struct` packs them. Text follows.
NUMBERS = {"studies": "", "cells": "qq", "trials": "qqqdd", "failures": "qqq"}


def _checksums(table: str, rows: Iterable[Fields], end: int | None) -> Iterator[int | None]:
    pack, count = struct.Struct(f"<{NUMBERS[table]}").pack, len(NUMBERS[table])
    for row in rows:
        try:
            yield zlib.crc32(pack(*row[:count]) + "\n".join(row[count:end]).encode())
        except (struct.error, TypeError):  # damage can change a field's type
            yield None


def insert(database: sqlite3.Connection, table: str, rows: list[Fields], on_clash: str) -> None:
    """Rows without their checksums. `on_clash` is one of SQLite's, such as "REPLACE"."""
    if rows:
        database.executemany(
            f"INSERT OR {on_clash} INTO {table} VALUES ({'?,' * len(rows[0])}?)",
            ((*row, crc) for row, crc in zip(rows, _checksums(table, rows, None), strict=True)),
        )


def damaged(table: str, rows: list[Fields]) -> list[Fields]:
    """Those of these rows, checksums included, that are not as they were written."""
    found = zip(rows, _checksums(table, rows, -1), strict=True)
    return [row for row, crc in found if crc is None or crc != row[-1]]
