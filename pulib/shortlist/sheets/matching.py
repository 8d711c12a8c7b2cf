"""Find the row of the table that each line of a sheet, or label, is about.

The results are positions in the table, with MISSING where the table has no
such row and AMBIGUOUS where it has several.
"""

from collections.abc import Hashable

import numpy as np
from scipy import sparse

from pulib.core.types import Array, Column, Mask
from pulib.extras import pd
from pulib.shortlist.sheets.keys import (
    AMBIGUOUS,
    BLANK,
    MISSING,
    RowKeys,
    cell_hashes,
    id_hashes,
    is_id_key,
    key_hashes,
    look_up,
    row_hashes,
)
from pulib.shortlist.sheets.reading import FilledSheet
from pulib.tables.cells import abbreviate, normalise

MOST_COMPARED = 30  # columns are enough to see if a sheet's lines have moved


def rows_of_lines(sheet: FilledSheet, rows: RowKeys) -> Array:
    """Find each line's row by its key, or else by its ID, or else its cells.

    The last two serve the sheets that earlier releases wrote, copies that
    have lost their keys, and a table whose columns have changed.
    """
    keys = key_hashes(sheet.keys)
    has_id_key = np.array([is_id_key(key) for key in sheet.keys], dtype=bool)
    has_cells_key = (keys != BLANK) & ~has_id_key
    found = np.full(len(sheet), MISSING)
    found[has_id_key] = look_up(keys[has_id_key], rows.by_id)
    if has_cells_key.any():  # else the table's cells need not be hashed
        found[has_cells_key] = look_up(keys[has_cells_key], rows.by_cells)
    some_key_fits = np.any(found != MISSING)

    ids = ids_on(sheet, rows)
    found_by_id = look_up(ids, rows.by_id)
    if rows.id_columns:
        check_lined_up(sheet, found, found_by_id, "key", rows.id_columns[0])
    # A key that is made of cells says that the ID was not the row's alone.
    use_id = (found == MISSING) & ~has_cells_key & (ids != BLANK)
    found[use_id] = found_by_id[use_id]

    # If other keys fit, then a key that does not is of a row that has left.
    has_left = (keys != BLANK) & some_key_fits
    use_cells = (found == MISSING) & ~use_id & ~has_left
    use_cells |= found == AMBIGUOUS
    if shared := shared_columns(sheet, rows):
        _check_cells(sheet, found, rows, shared)
        ids = np.where(has_id_key & (found == AMBIGUOUS), keys, ids)
        found_by_cells = _find_by_cells(sheet, rows, shared, ids, use_cells)
        found = np.where(found_by_cells == MISSING, found, found_by_cells)
    elif sparse.issparse(rows.table) and not any(sheet.keys):
        # Earlier releases wrote nothing else about a sparse matrix's rows.
        positions = cell_hashes(pd.Series(range(len(rows))))
        found = look_up(_column_hashes(sheet, "position"), positions)
    return found


def ids_on(sheet: FilledSheet, rows: RowKeys) -> Array:
    """Return the hash of each line's ID, or BLANK if it shows none."""
    names = rows.id_columns
    if not names or not all(sheet.has_column(name) for name in names):
        return np.zeros(len(sheet), dtype=np.uint64)
    return id_hashes([sheet.column(name) for name in names])


def id_in_words(sheet: FilledSheet, rows: RowKeys, line: int) -> str:
    """Return a line's ID for a message, as in "customer 1041"."""
    return ", ".join(
        f"{name} {abbreviate(sheet.column(name).iloc[line])}"
        for name in rows.id_columns
    )


def shared_columns(sheet: FilledSheet, rows: RowKeys) -> list[Hashable]:
    """Return the columns of cells that the table and the sheet both have."""
    return [name for name in rows.cell_columns if sheet.has_column(name)]


def hash_lines(sheet: FilledSheet, columns: list[Hashable]) -> Array:
    """Hash each line's cells in these columns, as RowKeys does each row's."""
    return row_hashes([(n, sheet.column(n)) for n in columns], len(sheet))


def check_lined_up(
    sheet: FilledSheet,
    by_first: Array,
    by_second: Array,
    first: Hashable,
    second: Hashable,
) -> None:
    """Refuse a sheet on which two columns point to different rows."""
    differ = (by_first >= 0) & (by_second >= 0) & (by_first != by_second)
    if differ.any():
        raise ValueError(
            f"{sheet.where(int(differ.argmax()))} has the {first} of one row "
            f"and the {second} of another, so its answer could be for either. "
            "Was one column sorted alone, or edited? Undo that."
        )


def _check_cells(
    sheet: FilledSheet, found: Array, rows: RowKeys, shared: list[Hashable]
) -> None:
    """Refuse a sheet whose lines show the cells of other rows than they name.

    Cells may have changed since it was written. So we count the columns in
    which a line agrees with its own row, and with other rows. A line has moved
    if another row agrees better. That can happen by chance when most cells
    have changed, so we refuse only if such lines outnumber those that agree
    as poorly with their own row and have not moved.
    """
    lines = np.flatnonzero(found >= 0)
    if not len(lines):
        return
    compared = shared[:MOST_COMPARED]
    on_sheet = [hash_lines(sheet, [name])[lines] for name in compared]
    in_table = [rows.hash_columns([name]) for name in compared]
    pairs = list(zip(on_sheet, in_table, strict=True))

    def n_equal_cells(positions: Array) -> Array:
        equal = [line == table[positions] for line, table in pairs]
        return np.where(positions >= 0, np.sum(equal, axis=0), 0)

    with_own_row = n_equal_cells(found[lines])
    if np.all(with_own_row == len(compared)):
        return
    # The rivals are rows that alone have one of a line's cells, or them all.
    rivals = [look_up(line, table) for line, table in pairs]
    rivals.append(look_up(np.sum(on_sheet, axis=0), np.sum(in_table, axis=0)))
    with_rival = np.max([n_equal_cells(rival) for rival in rivals], axis=0)
    moved = (with_rival > with_own_row) & (with_rival >= min(2, len(compared)))
    if not moved.any():
        return
    only_changed = ~moved & (with_own_row <= with_own_row[moved].max())
    if moved.sum() > only_changed.sum():
        raise ValueError(
            f"{sheet.where(int(lines[moved.argmax()]))} names one row of "
            "the table and shows the cells of another, so its answer could be "
            "for either. If one column of the sheet was sorted alone, undo "
            "that. If the table's IDs are numbered afresh in each export, "
            "drop that column from the table."
        )


def _find_by_cells(
    sheet: FilledSheet,
    rows: RowKeys,
    shared: list[Hashable],
    ids: Array,
    wanted: Mask,
) -> Array:
    """Find the wanted lines by their cells, and by their ID if they have one.

    Twins, which are equal in every cell, can stand in for each other. Among
    them we take the one that the line's row number points to, or else one that
    no other line has taken.
    """
    if not wanted.any():
        return np.full(len(sheet), MISSING)
    on_sheet, in_table = hash_lines(sheet, shared), rows.hash_columns(shared)
    found = np.where(
        ids == BLANK,
        look_up(on_sheet, in_table),
        look_up(on_sheet + ids, in_table + rows.by_id),
    )
    found[~wanted] = MISSING

    index_column = rows.table.columns[0]
    labels = _column_hashes(sheet, index_column)
    positions = _column_hashes(sheet, "position")
    for line in np.flatnonzero(found == AMBIGUOUS):
        has_same_id = (rows.by_id == ids[line]) | (ids[line] == BLANK)
        twins = np.flatnonzero((in_table == on_sheet[line]) & has_same_id)
        if len(set(rows.contents[twins])) > 1:
            continue  # they differ in a column that the sheet lacks
        if positions[line] != BLANK:
            is_named = cell_hashes(pd.Series(twins)) == positions[line]
        else:
            own_labels = rows.table[index_column].iloc[twins]
            is_named = cell_hashes(own_labels) == labels[line]
        choices = [*twins[is_named], *np.setdiff1d(twins, found), twins[0]]
        found[line] = choices[0]
    return found


def _column_hashes(sheet: FilledSheet, heading: Hashable) -> Array:
    """Hash a column's cells. They are all BLANK if the sheet lacks it."""
    if not sheet.has_column(heading):
        return np.zeros(len(sheet), dtype=np.uint64)
    return cell_hashes(sheet.column(heading))


def labels_of(series: Column, answer: Hashable) -> "pd.Index":
    """Return a Series' index or a dict's keys, unless they count lines.

    A column that was taken from a sheet is indexed by the sheet's lines. Those
    numbers would silently be taken for rows of the table.
    """
    labels = series.keys()
    if not isinstance(labels, pd.Index):
        return pd.Index(list(labels), tupleize_cols=False)
    if labels.name is not None or labels.dtype.kind not in "iu":
        return labels
    is_range = isinstance(labels, pd.RangeIndex)
    if normalise(series.name) == normalise(answer):
        cause = f"The column {answer!r} alone does not say"
    elif is_range and list(labels[:3]) == [0, 1, 2]:
        cause = "Answers that are numbered from 0 do not say"
    else:
        return labels
    raise ValueError(
        f"{cause} which rows are meant: the numbers may be the lines of a "
        "sheet. Pass the whole sheet. If they are labels of the table's "
        "index, say so with answers.rename_axis('row')."
    )


def column_of_labels(candidates: dict[Hashable, Array]) -> Hashable:
    """Say which column some unnamed labels belong to, or refuse.

    `candidates` has, for the index and for each ID, the rows that the labels
    would then mean. We take the one that finds most, unless a rival finds
    over half as many and takes some label for another row.
    """
    n_found = {
        name: np.sum(rows != MISSING) for name, rows in candidates.items()
    }
    best = max(n_found, key=lambda name: n_found[name])
    for rival, rows in candidates.items():
        differs = np.any((rows != MISSING) & (rows != candidates[best]))
        if differs and n_found[rival] > n_found[best] / 2:
            raise ValueError(
                f"The answers' labels fit both {best!r} and {rival!r}, and "
                "would mean different rows. Say which they are, as in "
                f"pandas.Series(answers).rename_axis({rival!r})."
            )
    return best
