"""Find the rows of a list in the table, or say why they cannot be found."""

import numpy as np

from pulib.core.types import Mask
from pulib.doubts import doubt
from pulib.extras import DataFrame, pd
from pulib.shortlist.answers.hashing import index_hashes
from pulib.shortlist.audits.draw import Draw, HashedIndex
from pulib.tables.frames import has_index

REMEDY = "Pass the shortlist as it came, or True or False for every row."


def listed_rows(frame: DataFrame, draw: Draw) -> Mask:
    """Mark the rows of the table that a shortlist, or any frame, holds."""
    n_rows = len(draw.stratum)
    positions = HashedIndex(None, index_hashes(pd.RangeIndex(n_rows)))
    index = positions if draw.index is None else draw.index
    shortlist = "reasons" in frame or "rank" in frame and "score" in frame
    first = [*frame.columns[:1]] if frame.index.names == [None] else []
    if shortlist and {*first} & {"row", "position", "index", index.name}:
        frame = frame.set_index(first)  # it has been through a file
    elif not has_index(frame) and 2 < len(frame) < n_rows:
        if shortlist:
            raise ValueError(f"The shortlist has lost its index. {REMEDY}")
        doubt(
            "lost-index",
            "This list is numbered from 0, as after a merge or a file, so the "
            f"table's first {len(frame)} rows were graded. {REMEDY}",
        )
    if frame.index.name == "position" != index.name:  # of a sparse matrix
        index = positions
    mask = np.isin(index.hashes, index_hashes(frame.index))
    if mask.sum() != len(frame):
        raise ValueError(
            "Each label in the shortlist's index must be that of one row of "
            f"the table, whose index must not repeat. {REMEDY}"
        )
    if shortlist and np.any(mask[draw.labelled]):
        raise ValueError(
            "By the plan's index, this shortlist holds labelled rows. So the "
            "two have different indexes: give plan_audit the findings as its "
            "scores, or pass True or False for every row."
        )
    return mask
