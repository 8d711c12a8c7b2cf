"""Read a labelled table from a folder of data files."""

import csv
import gzip
import zlib
from functools import cache
from pathlib import Path

import numpy as np

from pulib.core.types import Array

FORM = (
    "It must be comma-separated, with one header row, numbers only, and a "
    "last column y of 0s and 1s. chapters/benchmarks.md says where each set "
    "comes from."
)


class DataError(Exception):
    """A data file is missing, or not in the expected form."""


@cache
def load(folder: Path, name: str) -> tuple[Array, Array]:
    """Return X and y from NAME.csv.gz or NAME.csv."""
    for path in Path(folder, f"{name}.csv.gz"), Path(folder, f"{name}.csv"):
        if path.is_file():
            try:
                return _read(path)
            except (ValueError, OSError, EOFError, csv.Error, zlib.error) as e:
                raise DataError(f"Cannot read {path}: {e}. {FORM}") from e
    raise DataError(f"{folder} has no {name}.csv.gz or {name}.csv. {FORM}")


def _read(path: Path) -> tuple[Array, Array]:
    """Parse one file. A ValueError says which line is at fault."""
    raw = path.read_bytes()
    raw = gzip.decompress(raw) if path.suffix == ".gz" else raw
    utf16 = raw[:2] in (b"\xff\xfe", b"\xfe\xff")
    text = raw.decode("utf-16" if utf16 else "utf-8-sig", errors="replace")
    lines = enumerate(csv.reader(text.splitlines()), start=1)
    filled = ((n, row) for n, row in lines if "".join(row).strip())
    _, first_row = next(filled, (0, [""]))
    header = [name.strip() for name in first_row]
    if len(header) < 2 or header[-1].lower() != "y":
        raise ValueError(f"the header ends in {header[-1][-30:]!r}, not 'y'")
    if "" in header:
        raise ValueError("a column has no name; is it a row index?")
    rows = []
    for number, row in filled:
        try:
            values = np.array(row, dtype=float)
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from error
        if len(values) != len(header) or not np.isfinite(values).all():
            raise ValueError(f"line {number} lacks {len(header)} numbers")
        if values[-1] not in (0, 1):
            raise ValueError(f"line {number} has y = {row[-1]}")
        rows.append(values)
    table = np.array(rows).reshape(-1, len(header))
    if len(np.unique(table[:, -1])) < 2:
        raise ValueError("y must hold both classes")
    return table[:, :-1], table[:, -1].astype(int)
