"""Find the row of the table that each line of a sheet, or label, is about.

Each function returns positions in the table, with MISSING where the table has
no such row and AMBIGUOUS where it has several.
"""

from collections.abc import Hashable

import numpy as np
from scipy import sparse

from pulib.core.types import Array, Column, Mask
from pulib.extras import pd
from pulib.shortlist.answers import hashing
from pulib.shortlist.answers.hashing import AMBIGUOUS, BLANK, MISSING, look_up
from pulib.shortlist.answers.keys import RowKeys, id_hashes, key_hashes
from pulib.shortlist.answers.reading import FilledSheet
from pulib.tables.cells import quoted, tidy

MOST_COMPARED = 30  # columns, to see if a sheet's lines have moved


def ids_on(sheet: FilledSheet, rows: RowKeys) -> Array:
    """Return the hash of each line's ID, or BLANK if it shows none."""
    columns = [sheet.column(name) for name in rows.id_columns]
    if not columns or any(cells is None for cells in columns):
        return np.zeros(len(sheet), dtype=np.uint64)
    return id_hashes(columns)


def id_in_words(sheet: FilledSheet, rows: RowKeys, line: int) -> str:
    columns = ((name, sheet.column(name)) for name in rows.id_columns)
    return ", ".join(
        f"{name} {quoted(cells.iloc[line])}"
        for name, cells in columns
        if cells is not None
    )


def shared_columns(sheet: FilledSheet, rows: RowKeys) -> list[Hashable]:
    """Return the columns of cells that the table and the sheet both have."""
    return [n for n in rows.cell_columns if sheet.column(n) is not None]


def rows_of_lines(sheet: FilledSheet, rows: RowKeys) -> Array:
    """Find each line's row by its key, or else by its ID, or else its cells.

    The last two serve the sheets that earlier releases wrote, copies that
    have lost their keys, and a table whose columns have changed.
    """
    keys, ids = key_hashes(sheet.keys), ids_on(sheet, rows)
    id_key = np.array([key.startswith("id") for key in sheet.keys], bool)
    cells_key = (keys != BLANK) & ~id_key
    at = np.full(len(sheet), MISSING)
    at[id_key] = look_up(keys[id_key], rows.by_id)
    if cells_key.any():
        at[cells_key] = look_up(keys[cells_key], rows.by_cells)
    keys_fit = np.any(at != MISSING)

    by_id = look_up(ids, rows.by_id)
    if rows.id_columns:
        check_lined_up(sheet, at, by_id, "key", rows.id_columns[0])
    # A key that is made of cells says that the ID was not the row's alone.
    use_id = (at == MISSING) & ~cells_key & (ids != BLANK)
    at[use_id] = by_id[use_id]

    use_cells = (at == MISSING) & ~use_id & ((keys == BLANK) | ~keys_fit)
    use_cells |= at == AMBIGUOUS
    if shared := shared_columns(sheet, rows):
        check_cells(sheet, at, rows, shared)
        ids = np.where(id_key & (at == AMBIGUOUS), keys, ids)
        by_cells = _by_cells(sheet, rows, shared, ids, use_cells)
        at = np.where(by_cells == MISSING, at, by_cells)
    elif sparse.issparse(rows.table) and not any(sheet.keys):
        # Earlier releases wrote nothing else about a sparse matrix's rows.
        positions = pd.Series(range(len(rows)))
        at = look_up(
            _numbers(sheet, "position"), hashing.cell_hashes(positions)
        )
    return at


def check_lined_up(
    sheet: FilledSheet, a: Array, b: Array, first: Hashable, second: Hashable
) -> None:
    """Refuse a sheet on which two columns point to different rows."""
    if np.any(differ := (a >= 0) & (b >= 0) & (a != b)):
        raise ValueError(
            f"{sheet.where(int(differ.argmax()))} has the {first} of one row "
            f"and the {second} of another, so its answer could be for either. "
            "Was one column sorted alone, or edited? Undo that."
        )


def check_cells(
    sheet: FilledSheet, at: Array, rows: RowKeys, shared: list[Hashable]
) -> None:
    """Refuse a sheet whose lines show the cells of other rows than they name.

    Cells may have changed since it was written. So we count the columns in
    which a line agrees with its own row, and with other rows. A line has moved
    if another row agrees better. That can happen by chance when most cells
    have changed, so we refuse only if such lines outnumber those that agree
    as poorly with their own row and have not moved.
    """
    located = np.flatnonzero(at >= 0)
    if not len(located):
        return
    compared = [[name] for name in shared[:MOST_COMPARED]]
    theirs = [cell_hashes(sheet, names)[located] for names in compared]
    ours = [rows.cell_hashes(names) for names in compared]

    def agreement(positions: Array) -> Array:
        pairs = zip(theirs, ours, strict=True)
        equal = sum(line == table[positions] for line, table in pairs)
        return np.where(positions >= 0, equal, 0)

    own = agreement(at[located])
    if np.all(own == len(compared)):
        return
    # The rivals are rows that alone have one of a line's cells, or them all.
    whole_rows = look_up(np.sum(theirs, axis=0), np.sum(ours, axis=0))
    rivals = [*map(look_up, theirs, ours), whole_rows]
    best = np.max([*map(agreement, rivals)], axis=0)
    moved = (best > own) & (best >= min(2, len(compared)))
    if moved.any() and moved.sum() > np.sum(
        ~moved & (own <= own[moved].max())
    ):
        raise ValueError(
            f"{sheet.where(int(located[moved.argmax()]))} names one row of "
            "the table and shows the cells of another, so its answer could be "
            "for either. If one column of the sheet was sorted alone, undo "
            "that. If the table's IDs are numbered afresh in each export, "
            "drop that column from the table."
        )


def cell_hashes(sheet: FilledSheet, shared: list[Hashable]) -> Array:
    """Hash each line's cells, as RowKeys does each row's."""
    cells = ((name, sheet.column(name)) for name in shared)
    return hashing.row_hashes(cells, len(sheet))


def _numbers(sheet: FilledSheet, heading: Hashable) -> Array:
    if (cells := sheet.column(heading)) is None:
        return np.zeros(len(sheet), dtype=np.uint64)
    return hashing.cell_hashes(cells)


def _by_cells(
    sheet: FilledSheet,
    rows: RowKeys,
    shared: list[Hashable],
    ids: Array,
    wanted: Mask,
) -> Array:
    """Find the wanted lines by their cells, and by their ID if they have one.

    Twins, which are equal in every cell, can stand in for each other. Among
    them we take the one that the line's row number points to, if any.
    """
    at = np.full(len(sheet), MISSING)
    if not wanted.any():
        return at
    theirs, ours = cell_hashes(sheet, shared), rows.cell_hashes(shared)
    at = np.where(
        ids == BLANK,
        look_up(theirs, ours),
        look_up(theirs + ids, ours + rows.by_id),
    )
    at[~wanted] = MISSING
    index = rows.table.columns[0]
    labels, positions = _numbers(sheet, index), _numbers(sheet, "position")
    for line in np.flatnonzero(at == AMBIGUOUS):
        same_id = (rows.by_id == ids[line]) | (ids[line] == BLANK)
        twins = np.flatnonzero((ours == theirs[line]) & same_id)
        if len(set(rows.contents[twins])) > 1:
            continue
        if positions[line] != BLANK:
            named = hashing.cell_hashes(pd.Series(twins)) == positions[line]
        else:
            own = hashing.cell_hashes(rows.table[index].iloc[twins])
            named = own == labels[line]
        choices = [*twins[named], *np.setdiff1d(twins, at), twins[0]]
        at[line] = choices[0]
    return at


def labels_of(series: Column, answer: Hashable) -> "pd.Index":
    """Return a Series' index or a dict's keys, unless they count lines."""
    labels = series.keys()
    if not isinstance(labels, pd.Index):
        return pd.Index([*labels], tupleize_cols=False)
    if labels.name is not None or labels.dtype.kind not in "iu":
        return labels
    if tidy(series.name) == tidy(answer):
        cause = f"The column {answer!r} alone does not say"
    elif isinstance(labels, pd.RangeIndex) and labels[:3].tolist() == [
        0,
        1,
        2,
    ]:
        cause = "Answers that are numbered from 0 do not say"
    else:
        return labels
    raise ValueError(
        f"{cause} which rows are meant: the numbers may be the lines of a "
        "sheet. Pass the whole sheet. If they are labels of the table's "
        "index, say so with answers.rename_axis('row')."
    )


def only_reading(readings: dict[Hashable, Array]) -> Hashable:
    """Say which column some unnamed labels belong to, or refuse.

    `readings` has, for the index and for each ID, the rows that the labels
    would then mean. We take the one that finds most, unless a rival finds
    over half as many and takes some label for another row.
    """
    found = {name: np.sum(at != MISSING) for name, at in readings.items()}
    best = max(found, key=lambda name: found[name])
    for rival, at in readings.items():
        differs = np.any((at != MISSING) & (at != readings[best]))
        if differs and 2 * found[rival] > found[best]:
            raise ValueError(
                f"The answers' labels fit both {best!r} and {rival!r}, and "
                "would mean different rows. Say which they are, as in "
                f"pandas.Series(answers).rename_axis({rival!r})."
            )
    return best
