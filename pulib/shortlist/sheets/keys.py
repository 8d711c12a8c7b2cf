"""Give each row of a table a key, by which its answer finds it again.

A row that has an ID of its own gets a key such as ``id-3fa9c2d41b07aa12``,
the hash of that ID. Any other row gets one such as ``row-90b1c55e2d7f0c38``,
the hash of its cells. Neither depends on where the row stands, or on its
label. A hash is used in place of the ID's own text because spreadsheets and
pandas turn IDs such as 00123 or 1E5 into numbers.

Users' sheets hold these keys. So the hash of a given cell, and the key of a
given row, must never change, in any release or on any machine.
"""

import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b

import numpy as np
from scipy import sparse

from pulib.core.types import Array, Mask, Matrix, Table
from pulib.doubts import collect_doubts
from pulib.extras import DataFrame, Series, pd
from pulib.tables.cells import BLANKS, RawColumn, cell_text, normalise
from pulib.tables.frames import index_as_columns
from pulib.tables.kinds.identifier import LONGEST_ID, id_certainty, is_named_id
from pulib.tables.kinds.number import Number
from pulib.tables.kinds.words import Text
from pulib.tables.reader import guess_kind

BLANK = 0  # the hash of an empty cell
MISSING, AMBIGUOUS = -1, -2  # what look_up gives for no row, and for several
EXACT_DIGITS = 15  # a float holds any whole number of this many
HASHED_CHARACTERS = 4000  # a workbook cuts much longer cells
# A workbook's escapes of control characters, and a CSV file's apostrophes.
ADDED_BY_FILES = re.compile(r"(_x005f)*_x00[01][\da-f]_|_x005f|'")
KEY = re.compile(r"(id|row)-[\da-f]{16}")
# What pandas and we call a column of positions, which the next export changes.
ROW_NUMBER = re.compile(r"(pulib )*(row|position)|index|level_0|unnamed: \d+")
# How much a column looks like an ID, from most to least.
ID_LIKENESS = ["named", "sure", "likely", "repeats"]


@dataclass(frozen=True)
class RowKeys:
    """The keys of one table's rows.

    Attributes
    ----------
    table : DataFrame or sparse matrix
        A frame has its index among its columns.
    id_columns : list
        The table's ID. It has several columns if it is a MultiIndex, and none
        if the table has no ID.
    cell_columns : list
        The columns that describe a row: all but the label, the answers, row
        numbers and IDs.
    all_ids : list
        Every column that names the rows, of which a table may have several.
    """

    table: Table
    id_columns: list[Hashable]
    cell_columns: list[Hashable]
    all_ids: Sequence[Hashable] = ()
    _cache: dict[tuple[Hashable, ...], Array] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        table: Table,
        *,
        left_out: Collection[Hashable] = (),
        declared: Collection[Hashable] = (),
        avoided: Collection[Hashable] = (),
        groups: Hashable = None,
    ) -> "RowKeys":
        """Choose the table's ID.

        That is a `declared` ID, or else an index of names, or else the column
        that looks most like one. Among equals, the `avoided` come last. The
        columns `left_out` play no part, and `groups` is never an ID.
        """
        if sparse.issparse(table):
            return cls(table, [], [])
        flat = index_as_columns(table)
        index_columns = list(flat.columns[: table.index.nlevels])
        names = [
            name
            for name in flat
            if name not in left_out
            and (name in declared or not _holds_row_numbers(flat[name]))
        ]
        likeness = {
            name: found
            for name in names
            if name not in index_columns and name != groups
            if (found := _id_likeness(flat[name]))
        }

        def preference(name: Hashable) -> tuple[int, bool, str]:
            rank = ID_LIKENESS.index(likeness[name])
            return rank, name in avoided, str(name)

        candidates = [[name] for name in names if name in declared]
        if len(index_columns) > 1 or index_columns[0] in names:
            candidates.append(index_columns)
        candidates += [[name] for name in sorted(likeness, key=preference)]
        usable = (c for c in candidates if _names_most_rows(flat, c))
        id_columns = next(usable, [])

        ids = {name for name in likeness if likeness[name] != "repeats"}
        ids.update(id_columns)
        return cls(
            flat,
            id_columns,
            cell_columns=[name for name in names if name not in ids],
            all_ids=[name for name in names if name in ids],
        )

    def __len__(self) -> int:
        return self.table.shape[0]

    def at(self, positions: Array) -> list[str]:
        """Return the keys of some rows."""
        hashes = self.hashes[positions].tolist()
        return list(map(as_key, hashes, self.has_own_id[positions]))

    @cached_property
    def hashes(self) -> Array:
        """The hash within each row's key."""
        if self.has_own_id.all():
            return self.by_id
        return np.where(self.has_own_id, self.by_id, self.by_cells)

    @cached_property
    def by_id(self) -> Array:
        """The hash of each row's ID, or BLANK."""
        if not self.id_columns:
            return np.zeros(len(self), dtype=np.uint64)
        return id_hashes([self.table[name] for name in self.id_columns])

    @cached_property
    def has_own_id(self) -> Mask:
        return look_up(self.by_id, self.by_id) >= 0

    @cached_property
    def contents(self) -> Array:
        """A hash of each row's ID and cells. Only twins share one."""
        if sparse.issparse(self.table):
            return _sparse_row_hashes(self.table)
        return self.by_id + self.hash_columns(self.cell_columns)

    @cached_property
    def by_cells(self) -> Array:
        """The hash of each row's contents, and its number among its twins."""
        number = pd.Series(self.contents).groupby(self.contents).cumcount()
        return scramble(self.contents + number.to_numpy(np.uint64))

    @cached_property
    def has_twin(self) -> Mask:
        """Mark the rows that another row equals in every cell."""
        return pd.Series(self.contents).duplicated(keep=False).to_numpy()

    def hash_columns(self, columns: Sequence[Hashable]) -> Array:
        """Hash each row's cells in these columns."""
        names = tuple(columns)
        if names not in self._cache:
            cells = [(name, self.table[name]) for name in names]
            self._cache[names] = row_hashes(cells, len(self))
        return self._cache[names]


def _holds_row_numbers(column: Series) -> bool:
    """Say if a column holds positions, as one that pandas wrote does."""
    if not ROW_NUMBER.fullmatch(normalise(column.name)):
        return False
    texts = [cell_text(cell) for cell in column.iloc[:1000]]
    return all(text.isdigit() for text in texts if text)


def _id_likeness(cells: Series) -> str | None:
    """Return one of `ID_LIKENESS`, or None for a column that is no ID."""
    texts = [text for text in map(cell_text, cells.iloc[:1000]) if text]
    # Most columns can be ruled out without reading them whole.
    if len(set(texts)) <= len(texts) / 2 or max(map(len, texts)) > LONGEST_ID:
        return None
    column = RawColumn(cells.name, cells)
    with collect_doubts(quietly=True), suppress(ValueError):
        kind = guess_kind(column)
        if isinstance(kind, Number | Text):
            certainty = id_certainty(column, kind, kind.parse(column))
            if certainty == "sure" and is_named_id(column.name):
                return "named"
            if certainty != "possible":
                return certainty
    return None


def _names_most_rows(table: DataFrame, columns: list[Hashable]) -> bool:
    hashes = id_hashes([table[name] for name in columns])
    return bool(np.mean(look_up(hashes, hashes) >= 0) >= 0.5)


# Keys as text.


def as_key(hashed: int, is_id: bool) -> str:
    return f"{'id' if is_id else 'row'}-{hashed:016x}"


def is_id_key(key: str) -> bool:
    """Say if a key was made from an ID, and not from a row's cells."""
    return key.startswith("id-")


def key_in(cell: object) -> str:
    """Return the key that a cell holds, or an empty text."""
    text = cell.strip().lower() if isinstance(cell, str) else ""
    return text if KEY.fullmatch(text) else ""


def key_hashes(keys: Iterable[str]) -> Array:
    """Return the hash within each key. An empty key gives BLANK."""
    hashes = [int(key[-16:], 16) if key else BLANK for key in keys]
    return np.array(hashes, dtype=np.uint64)


# Hashes of 64 bits, which outlast a trip through a file.


def look_up(wanted: Array, hashes: Array) -> Array:
    """Return where each wanted hash is, or MISSING, or AMBIGUOUS."""
    order = np.argsort(hashes)
    first = np.searchsorted(hashes[order], wanted, side="left")
    count = np.searchsorted(hashes[order], wanted, side="right") - first
    count[wanted == BLANK] = 0
    positions = np.where(count == 0, MISSING, AMBIGUOUS)
    positions[count == 1] = order[first[count == 1]]
    return positions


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
    texts = [cell_text(cell) for cell in cells]
    distinct = {text: i for i, text in enumerate(dict.fromkeys(texts))}
    values = list(map(_as_typed if exact else _as_meant, distinct))
    numbers = np.array([np.nan if isinstance(v, str) else v for v in values])
    hashes = _number_hashes(numbers)
    for i, value in enumerate(values):
        if isinstance(value, str):
            hashes[i] = text_hash(value)
    return hashes[[distinct[text] for text in texts]]


def index_hashes(index: "pd.Index") -> Array:
    """Return a hash for each label of an index, as it is spelled."""
    return cell_hashes(pd.Series(index.to_flat_index()), exact=True)


def id_hashes(columns: Sequence[Series]) -> Array:
    """Hash an ID, whatever the names of its columns."""
    return row_hashes(enumerate(columns), len(columns[0]))


def row_hashes(columns: Iterable[tuple[Hashable, Series]], n: int) -> Array:
    """Hash n rows, given as named columns in any order.

    A blank cell adds nothing, so a row of blanks has the hash BLANK.
    """
    total = np.zeros(n, dtype=np.uint64)
    for name, cells in columns:
        hashes = cell_hashes(cells)
        salt = np.uint64(text_hash(plain_text(name)))
        is_filled = hashes != BLANK
        total[is_filled] += scramble(hashes[is_filled] ^ salt)
    return total


def text_hash(text: str) -> int:
    encoded = text.encode(errors="backslashreplace")
    return int.from_bytes(blake2b(encoded, digest_size=8).digest(), "big")


def plain_text(value: object) -> str:
    """Return text without the case, spacing and escapes that files change."""
    text = normalise(cell_text(value)[: 2 * HASHED_CHARACTERS])
    text = "".join(ADDED_BY_FILES.sub("", text).split())
    return text[:HASHED_CHARACTERS]


def scramble(values: Array) -> Array:
    """Mix the bits of 64-bit integers, as SplitMix64 does."""
    x = np.asarray(values, dtype=np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def _sparse_row_hashes(X: Matrix) -> Array:
    """Add up, for each row, a hash of each entry's column and value."""
    X = sparse.csr_matrix(X)
    values = _number_hashes(X.data.astype(float))
    entries = scramble(values ^ scramble(X.indices))
    running_sum = np.append(np.uint64(0), entries).cumsum(dtype=np.uint64)
    return np.diff(running_sum[X.indptr])


def _number_hashes(numbers: Array) -> Array:
    """Hash whole numbers exactly, and others to about seven digits."""
    with np.errstate(over="ignore"):
        rounded = numbers.astype(np.float32).astype(float)
    # Adding zero turns -0.0 into 0.0.
    numbers = np.where(numbers == np.floor(numbers), numbers, rounded) + 0.0
    hashes = scramble(numbers.view(np.uint64))
    hashes[np.isnan(numbers)] = BLANK
    return hashes


def _as_typed(text: str) -> float | str:
    """Return a number if the text is its usual spelling, and else the text."""
    value = _as_meant(text)
    return value if cell_text(value) == text else text


def _as_meant(text: str) -> float | str:
    """Return the number that a text stands for, NaN, or else plain text."""
    if len(text) <= EXACT_DIGITS:
        with suppress(ValueError):
            return float(text)
    text = plain_text(text)
    if text in BLANKS:
        return np.nan
    if text.isdigit() and len(text.lstrip("0")) > EXACT_DIGITS:
        return text.lstrip("0")  # a float would round it
    with suppress(ValueError):
        return float(text)
    return text
