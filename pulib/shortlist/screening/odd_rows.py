"""Find the rows that are no cases of their own: copies, and totals."""

import numpy as np

from pulib.core.types import Array, Table
from pulib.doubts import doubt
from pulib.extras import DataFrame, pd
from pulib.inputs.features import row_keys
from pulib.shortlist.screening.schema import Schema
from pulib.shortlist.table import TableRows
from pulib.tables.frames import row_name
from pulib.tables.kinds.number import Number
from pulib.tables.reader import ParsedTable

# If more of the unlabeled rows repeat each other, equal rows are no copies.
MOST_CHANCE_REPEATS = 0.05


def find_odd_rows(
    table: Table, rows: TableRows, schema: Schema, parsed: ParsedTable
) -> list[int]:
    """Return their positions, and warn of them and of a repeated index."""
    if schema.is_sparse:
        return []
    if table.index.has_duplicates:
        doubt(
            "repeated-index",
            "The table's index repeats, so it cannot name the rows of a list. "
            "Pass table.reset_index(), and as groups any column whose rows "
            "belong together.",
        )
    codes = parsed.codes()
    is_number = [isinstance(kind, Number) for kind in parsed.kinds]
    copies = _copies_of_labelled_rows(table, rows, schema, codes)
    return copies + _totals(table, rows, codes[:, is_number])


def _copies_of_labelled_rows(
    table: DataFrame, rows: TableRows, schema: Schema, codes: Array
) -> list[int]:
    """Return the unlabeled rows that have a labelled row's cells and IDs."""
    ids = [table[name] for name in schema.ids]
    if any(table.index.names):
        ids.append(table.index)
    codes = np.column_stack([codes, *(pd.factorize(c)[0] for c in ids)])
    s, keys = rows.labelled, row_keys(codes[rows.position])
    # NumPy 2.0 overflows on 64-bit hashes unless it sorts them.
    copies = rows.position[~s & np.isin(keys, keys[s], kind="sort")].tolist()

    # Cases may agree by chance, but then unlabeled ones agree too. We allow
    # for several times the number that their rate of repeats would explain.
    repeat_rate = 1 - len(np.unique(keys[~s])) / np.sum(~s)
    by_chance = 3 + 6 * repeat_rate * s.sum() if repeat_rate > 0 else 0
    if repeat_rate > MOST_CHANCE_REPEATS or len(copies) <= by_chance:
        return []
    doubt(
        "odd-rows",
        f"{len(copies)} unlabeled rows are copies of labelled ones, such as "
        f"{row_name(table, copies[0])}. They are left off the list, but an "
        "audit would count them, so drop them. If they are other cases, "
        "add a column with each case's ID.",
    )
    return copies


def _totals(table: DataFrame, rows: TableRows, numbers: Array) -> list[int]:
    """Return the first or last row, if it holds the sum of some column."""
    numbers = np.nan_to_num(numbers[rows.position])
    totals = []
    for end in 0, -1:
        candidate, others = numbers[end], np.delete(numbers, end, axis=0)
        stands_out = abs(candidate) > 2 * abs(others).max(axis=0, initial=0)
        is_sum = np.isclose(candidate, others.sum(axis=0), rtol=1e-3)
        if np.any(stands_out & is_sum):
            totals.append(rows.position[end])
            doubt(
                "odd-rows",
                f"The table's {row_name(table, totals[-1])} holds the totals "
                "of the others. It is left off the list. Drop it.",
            )
    return totals
