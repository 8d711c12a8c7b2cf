"""Give each row of a table a key, by which its answer finds it again.

A row that has an ID of its own gets a key such as ``id-3fa9c2d41b07aa12``,
the hash of that ID. Any other row gets one such as ``row-90b1c55e2d7f0c38``,
the hash of its cells. Neither depends on where the row stands, or on its
label. A hash is used in place of the ID's own text because spreadsheets and
pandas turn IDs such as 00123 or 1E5 into numbers.
"""

import re
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from pulib.core.types import Array, Mask, Table
from pulib.doubts import collect_doubts
from pulib.extras import DataFrame, Series, pd
from pulib.shortlist.answers import hashing
from pulib.tables.cells import RawColumn, shown, tidy
from pulib.tables.frames import with_index
from pulib.tables.kind import guessed
from pulib.tables.kinds.identifier import as_id, is_named_id

KEY = re.compile(r"(id|row)-[\da-f]{16}")
# What pandas and we call a column of positions, which the next export changes.
ROW_NUMBER = re.compile(r"(pulib )*(row|position)|index|level_0|unnamed: \d+")
LONGEST_ID = 100  # characters


def key_in(cell: object) -> str:
    """Return the key that a cell holds, or an empty text."""
    text = cell.strip().lower() if isinstance(cell, str) else ""
    return text if KEY.fullmatch(text) else ""


def key_hashes(keys: Sequence[str]) -> Array:
    """Return the hash within each key. No key gives BLANK."""
    return np.array([int(key[-16:] or "0", 16) for key in keys], np.uint64)


def as_key(hashed: int, is_id: bool) -> str:
    return f"{'id' if is_id else 'row'}-{hashed:016x}"


def id_hashes(columns: Sequence[Series]) -> Array:
    """Hash an ID, which has several columns if it is a MultiIndex."""
    return hashing.row_hashes(enumerate(columns), len(columns[0]))


@dataclass(frozen=True)
class RowKeys:
    """The keys of one table's rows.

    `table` is a sparse matrix, or a frame with its index among its columns.
    `id_columns` is empty if it has no ID. `cell_columns` are those that
    describe a row: all but the label, the answers and any IDs. `all_ids` has
    those IDs, of which a table may have several.
    """

    table: Table
    id_columns: list[Hashable]
    cell_columns: list[Hashable]
    all_ids: Sequence[Hashable] = ()
    _hashed: dict[tuple[Hashable, ...], Array] = field(default_factory=dict)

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
        flat = with_index(table)
        names = [
            name
            for name in flat
            if name not in left_out
            and (name in declared or not _counts_rows(flat[name]))
        ]
        levels = [*flat.columns[: table.index.nlevels]]
        candidates = [(0, False, "", [n]) for n in names if n in declared]
        if levels[1:] or levels[0] in names:
            candidates.append((1, False, "", levels))
        only_names = set()
        for name in names:
            if name in levels or name == groups:
                continue
            if certainty := _id_certainty(flat[name]):
                rank = ["named", "sure", "likely", "repeats"].index(certainty)
                candidates.append(
                    (2 + rank, name in avoided, str(name), [name])
                )
                if certainty != "repeats":
                    only_names.add(name)
        candidates.sort(key=lambda candidate: candidate[:3])
        id_columns = next(
            (own for *_, own in candidates if _names_most_rows(flat, own)), []
        )
        aside = {*only_names, *id_columns}
        cells = [name for name in names if name not in aside]
        return cls(flat, id_columns, cells, [n for n in names if n in aside])

    def __len__(self) -> int:
        return self.table.shape[0]

    def at(self, positions: Array) -> list[str]:
        """Return the keys of some rows."""
        hashes, by_id = self.hashes[positions], self.has_own_id[positions]
        return [*map(as_key, hashes.tolist(), by_id)]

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
        return hashing.look_up(self.by_id, self.by_id) >= 0

    @cached_property
    def contents(self) -> Array:
        """A hash of each row's ID and cells. Only twins share one."""
        if sparse.issparse(self.table):
            return hashing.sparse_row_hashes(self.table)
        return self.by_id + self.cell_hashes(self.cell_columns)

    @cached_property
    def by_cells(self) -> Array:
        """The hash of each row's contents, and its number among its twins."""
        number = pd.Series(self.contents).groupby(self.contents).cumcount()
        return hashing.mixed(self.contents + number.to_numpy(np.uint64))

    @cached_property
    def has_twin(self) -> Mask:
        """Mark the rows that another row equals in every cell."""
        return pd.Series(self.contents).duplicated(keep=False).to_numpy()

    def cell_hashes(self, columns: Sequence[Hashable]) -> Array:
        """Hash each row's cells in these columns."""
        if (names := tuple(columns)) not in self._hashed:
            cells = ((name, self.table[name]) for name in names)
            self._hashed[names] = hashing.row_hashes(cells, len(self))
        return self._hashed[names]


def _counts_rows(column: Series) -> bool:
    """Say if a column holds positions, as one that pandas wrote does."""
    if not ROW_NUMBER.fullmatch(tidy(column.name)):
        return False
    some = [shown(cell) for cell in column.iloc[:1000]]
    return all(text.isdigit() for text in some if text)


def _id_certainty(column: Series) -> str:
    """Return "named", "sure", "likely" or "repeats"; or "" for no ID."""
    some = [text for text in map(shown, column.iloc[:1000]) if text]
    # Most columns can be ruled out without reading them whole.
    if 2 * len(set(some)) <= len(some) or max(map(len, some)) > LONGEST_ID:
        return ""
    raw = RawColumn(column.name, column)
    with collect_doubts(quietly=True), suppress(ValueError):
        kind = guessed(raw)
        if kind.name in ("number", "text"):
            found = as_id(kind, raw, kind.parse(raw))
            if found and found.certainty == "sure" and is_named_id(raw.name):
                return "named"
            if found and found.certainty != "possible":
                return found.certainty
    return ""


def _names_most_rows(table: DataFrame, columns: list[Hashable]) -> bool:
    hashes = id_hashes([table[name] for name in columns])
    return bool(np.mean(hashing.look_up(hashes, hashes) >= 0) >= 0.5)
