"""Reading a table of inputs from a .npy, CSV or Parquet file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from infocurves._support import checks

if TYPE_CHECKING:
    import pandas as pd

_TRUTHS = {"true": 1, "false": 0}


def read(name: str, path: Path) -> Any:
    """An array or a DataFrame. A CSV file's rows are numbered from 1, counting its header."""
    readers = {".npy": _npy, ".csv": _csv, ".parquet": _parquet, ".pq": _parquet}
    if (reader := readers.get(path.suffix.lower())) is None:
        raise ValueError(f"{name} must end in .npy, .csv or .parquet")
    try:
        return reader(path)
    except UnicodeDecodeError:
        raise ValueError(f"{name} is not UTF-8 text: save it as CSV UTF-8") from None
    except OSError as error:
        raise ValueError(f"{name} cannot be read: {error.strerror or error}") from None
    except (ValueError, EOFError) as error:
        hint = ". Its rows must be equally long, with no title above them" * (
            "fields" in str(error)
        )
        raise ValueError(f"{name} cannot be read: {str(error).strip()}{hint}") from None


def _npy(path: Path) -> Any:
    return np.lib.format.open_memmap(path, mode="r")


def _parquet(path: Path) -> pd.DataFrame:
    import pandas as pd

    try:
        return pd.read_parquet(path)
    except ImportError:
        raise ValueError("Parquet needs pyarrow: pip install pyarrow") from None


def _csv(path: Path) -> pd.DataFrame:
    import pandas as pd

    form: dict[str, Any] = {"encoding": "utf-8-sig", "skipinitialspace": True}
    start = pd.read_csv(path, header=None, nrows=2, dtype=str, keep_default_na=False, **form)
    names = [cell.strip() for cell in start.iloc[0]]
    for mark, word in {";": "semicolons", "\t": "tabs"}.items():
        if mark in names[0]:
            raise ValueError(f"its columns are separated by {word}: save it with commas")
    if len(names) > 2 and isinstance(_parsed(names[0]), str) and names[0] and not any(names[1:]):
        raise ValueError(f"row 1, {checks.show(names[0])}, seems to be a title: delete it")
    has_header = _is_header(names, list(start.iloc[-1]))
    header = 0 if has_header else None
    # With one column, a blank line is a missing value.
    form["skip_blank_lines"] = len(names) > 1
    frame = pd.read_csv(path, header=header, index_col=False, low_memory=False, **form)
    frame.index += 1 + has_header
    frame.columns = pd.Index(names if has_header else range(1, len(names) + 1))
    # A spreadsheet writes the empty cells that were once used.
    is_filled = frame.notna().to_numpy()
    frame = frame.iloc[: len(frame) - is_filled.any(axis=1)[::-1].argmax()] if len(frame) else frame
    frame = frame.loc[:, is_filled.any(axis=0) | (frame.columns != "")]
    if (
        has_header and not names[0] and is_filled[:, 0].any()
    ):  # pandas and R write the rows' own names so
        if frame.dtypes.iloc[0].kind == "f" and (frame.iloc[:, 0] % 1 > 0).any():
            raise ValueError("column 1 has no name, and holds no row numbers: name it, or drop it")
        frame = frame.iloc[:, 1:]
    # One word makes text of a whole column, and the refusal should name that word.
    parsed: pd.DataFrame = frame.apply(
        lambda cells: cells if cells.dtype.kind in "biuf" else cells.map(_parsed)
    )
    return parsed


def _parsed(cell: Any) -> Any:
    try:
        return float(_TRUTHS.get(str(cell).strip().lower(), cell))
    except ValueError:
        return cell


def _is_header(first: list[str], second: list[str]) -> bool:
    named = first if first[0] else first[1:]
    words = [cell for cell in named if cell and isinstance(_parsed(cell), str)]
    if named and named == [str(index) for index in range(len(named))]:
        # pandas names an array's columns so, but a row of whole numbers could start so too.
        if named is first and all(cell.strip().isdigit() for cell in second):
            raise ValueError("its first row, 0, 1, ..., may be a header or data: name the columns")
        return True
    if {word.upper() for word in words} <= {"NA", "N/A", "#N/A", "NULL"} and len(named) > 1:
        return False
    if words and len(words) < sum(map(bool, named)):
        raise ValueError(
            f"row 1 has numbers beside the text {checks.show(words[0])}, in column "
            f"{first.index(words[0]) + 1}. If it is a header, give each column a name that is no "
            "number"
        )
    return bool(words)
