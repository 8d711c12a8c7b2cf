"""Hash cells to 64 bits, in a way that outlasts a trip through a file.

The keys on users' sheets are made of these hashes. So the hash of a given
cell must never change, in any release or on any machine.
"""

import re
from collections.abc import Hashable, Iterable
from hashlib import blake2b

import numpy as np
from scipy import sparse

from pulib.core.types import Array, Matrix
from pulib.extras import Series, pd
from pulib.tables.cells import BLANKS, shown, tidy

BLANK = 0  # the hash of an empty cell
MISSING, AMBIGUOUS = -1, -2  # what look_up gives for no row, and for several
EXACT_DIGITS = 15  # a float holds any whole number of this many
HASHED_CHARACTERS = 4000  # a workbook cuts much longer cells
# A workbook's escapes of control characters, and a CSV file's apostrophes.
ADDED_BY_FILES = re.compile(r"(_x005f)*_x00[01][\da-f]_|_x005f|'")


def mixed(values: Array) -> Array:
    """Scramble 64-bit integers, with the last step of SplitMix64."""
    x = np.asarray(values, dtype=np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def text_hash(text: str) -> int:
    encoded = text.encode(errors="backslashreplace")
    return int.from_bytes(blake2b(encoded, digest_size=8).digest(), "big")


def plain_text(value: object) -> str:
    """Return text without the case, spacing and escapes that files change."""
    text = tidy(shown(value)[: 2 * HASHED_CHARACTERS])
    text = "".join(ADDED_BY_FILES.sub("", text).split())
    return text[:HASHED_CHARACTERS]


def cell_hashes(cells: Series, *, exact: bool = False) -> Array:
    """Return a hash for each cell.

    Cells that a spreadsheet or pandas may turn into each other get the same
    one: 007, 7 and 7.0, or "NA" and a blank. With `exact`, text must be
    spelled the same.
    """
    if cells.dtype.kind in "iuf":
        numbers = cells.to_numpy(float, na_value=np.nan)
        if not np.any(abs(numbers) >= 10**EXACT_DIGITS):
            return _number_hashes(numbers)
    texts = [cell if type(cell) is str else shown(cell) for cell in cells]
    distinct = {text: i for i, text in enumerate(dict.fromkeys(texts))}
    read = [*map(_as_typed if exact else _as_meant, distinct)]
    numbers = np.array([np.nan if type(v) is str else v for v in read], float)
    hashes = _number_hashes(numbers)
    for i, value in enumerate(read):
        if isinstance(value, str):
            hashes[i] = text_hash(value)
    return hashes[[distinct[text] for text in texts]]


def index_hashes(index: "pd.Index") -> Array:
    """Return a hash for each label of an index, as it is spelled."""
    return cell_hashes(pd.Series(index.to_flat_index()), exact=True)


def row_hashes(columns: Iterable[tuple[Hashable, Series]], n: int) -> Array:
    """Hash n rows, given as named columns in any order.

    A blank cell adds nothing, so a row of blanks has the hash BLANK.
    """
    total = np.zeros(n, dtype=np.uint64)
    for name, cells in columns:
        hashes, salt = cell_hashes(cells), text_hash(plain_text(name))
        total += mixed(hashes ^ np.uint64(salt)) * (hashes != BLANK)
    return total


def sparse_row_hashes(X: Matrix) -> Array:
    X = sparse.csr_matrix(X)
    entries = mixed(_number_hashes(X.data.astype(float)) ^ mixed(X.indices))
    running = np.append(np.uint64(0), entries).cumsum(dtype=np.uint64)
    return np.diff(running[X.indptr])


def look_up(wanted: Array, hashes: Array) -> Array:
    """Return where each wanted hash is, or MISSING, or AMBIGUOUS."""
    order = np.argsort(hashes)
    first = np.searchsorted(hashes[order], wanted, side="left")
    count = np.searchsorted(hashes[order], wanted, side="right") - first
    count[wanted == BLANK] = 0
    places = np.where(count == 0, MISSING, AMBIGUOUS)
    places[count == 1] = order[first[count == 1]]
    return places


def _number_hashes(numbers: Array) -> Array:
    """Hash whole numbers exactly, and others to about seven digits."""
    with np.errstate(over="ignore"):
        rounded = numbers.astype(np.float32).astype(float)
    # Adding zero turns -0.0 into 0.0.
    numbers = np.where(numbers == np.floor(numbers), numbers, rounded) + 0.0
    return mixed(numbers.view(np.uint64)) * ~np.isnan(numbers)


def _as_typed(text: str) -> float | str:
    """Return a number if the text is its usual spelling, and else the text."""
    number = _as_meant(text)
    return number if shown(number) == text else text


def _as_meant(text: str) -> float | str:
    """Return the number that a text stands for, NaN, or else plain text."""
    if len(text) <= EXACT_DIGITS:
        try:
            return float(text)
        except ValueError:
            pass
    text = plain_text(text)
    if text in BLANKS:
        return np.nan
    if text.isdigit() and len(text.lstrip("0")) > EXACT_DIGITS:
        return text.lstrip("0")
    try:
        return float(text)
    except ValueError:
        return text
