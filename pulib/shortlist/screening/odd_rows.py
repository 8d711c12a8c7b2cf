"""Find the rows that are not cases of their own: copies, and totals."""

import numpy as np

from pulib.doubts import doubt
from pulib.extras import DataFrame, pd
from pulib.inputs.features import row_keys
from pulib.inputs.training_rows import Places
from pulib.shortlist.screening.schema import Schema
from pulib.tables.frames import row_name
from pulib.tables.vectorizer import Cells


def odd_rows(
    table: DataFrame, rows: Places, schema: Schema, cells: Cells
) -> list[int]:
    """Return their positions. Also doubt an index that repeats."""
    if not schema.used:  # a sparse matrix
        return []
    if table.index.has_duplicates:
        doubt(
            "repeated-index",
            "The table's index repeats, so it cannot name the rows of a list. "
            "Pass table.reset_index(), and as groups any column whose rows "
            "belong together.",
        )
    ids = [table[name] for name in schema.ids]
    ids += [table.index] if any(table.index.names) else []
    codes = np.column_stack(
        [cells.codes(), *(pd.factorize(c)[0] for c in ids)]
    )
    s, keys = rows.labelled, row_keys(codes[rows.position])
    odd = rows.position[~s & np.isin(keys, keys[s])].tolist()
    # Cases may agree by chance, but then unlabeled ones agree too.
    chance = 1 - len(np.unique(keys[~s])) / np.sum(~s)
    if chance > 0.05 or len(odd) <= 3 * (chance > 0) + 6 * chance * s.sum():
        odd = []
    else:
        doubt(
            "odd-rows",
            f"{len(odd)} unlabeled rows are copies of labelled ones, such as "
            f"{row_name(table, odd[0])}. They are left off the list, but an "
            "audit would count them, so drop them. If they are other cases, "
            "add a column with each case's ID.",
        )
    is_number = [j for j, k in enumerate(cells.kinds) if k.name == "number"]
    numbers = np.nan_to_num(codes[:, is_number][rows.position])
    for end in 0, -1:
        rest, total = np.delete(numbers, end, axis=0), numbers[end]
        largest = abs(total) > 2 * abs(rest).max(axis=0, initial=0)
        if np.any(largest & np.isclose(total, rest.sum(axis=0), rtol=1e-3)):
            odd.append(rows.position[end])
            doubt(
                "odd-rows",
                f"The table's {row_name(table, odd[-1])} holds the totals of "
                "the others. It is left off the list. Drop it.",
            )
    return odd
