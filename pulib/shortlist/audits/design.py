"""An audit's design as its workbook hides it, and the way back.

The design holds no cell of the user's table. It has the strata of the
unlabeled rows, and the drawn rows' positions, keys and hashed IDs. Users keep
these workbooks, so a change in what `as_design` returns needs a new `FORMAT`,
and a step in `_upgraded`.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pulib.core.types import Array
from pulib.extras import pd
from pulib.shortlist.audits.draw import Draw, HashedIndex
from pulib.shortlist.audits.sheet import AuditSheet
from pulib.shortlist.sheets.keys import cell_hashes
from pulib.shortlist.sheets.reading import OpenedFile
from pulib.shortlist.table import TableRows
from pulib.tables.frames import unused_name

FORMAT = 2
EARLIER_NO, EARLIER_YES = -1, -2  # in place of a checked row's stratum


@dataclass(frozen=True, kw_only=True)
class WorkbookDraw(Draw):
    """A draw that was read from a workbook, without its table.

    Its positions are those of a stand-in table, which has the unlabeled rows
    in their order, and then the labelled ones. That is enough for counting.
    The two new fields describe the real table.
    """

    table_fingerprint: str
    table_positions: Array

    @property
    def positions(self) -> Array:
        return self.table_positions.copy()

    @property
    def fingerprint(self) -> str:
        return self.table_fingerprint

    def require_table(self) -> None:
        raise ValueError(
            "A workbook alone does not say which rows are labelled. For this, "
            "pass the findings too: read_audit(path, findings=found)."
        )

    def on_table(
        self, table_rows: TableRows, scores: Array, index: HashedIndex | None
    ) -> Draw:
        unlabeled = table_rows.unlabeled_positions
        strata = self.stratum[: len(unlabeled)]
        stratum = np.full(len(scores), -1)
        stratum[unlabeled] = strata
        # If the given scores put the strata in order, they are those that made
        # the draw. Otherwise we keep the ranks that the workbook gave.
        by_score = strata[np.lexsort([strata, -scores[unlabeled]])]
        if np.any(np.diff(by_score[by_score >= 0]) < 0):
            scores = np.full(len(scores), np.nan)
            scores[unlabeled] = self.scores_or_zeros[: len(unlabeled)]
        return Draw(
            table_rows,
            None if self.scores is None else scores,
            stratum,
            self.N,
            self.n,
            rows=unlabeled[self.rows],
            index=index,
            earlier_yeses=unlabeled[self.earlier_yeses],
            earlier_noes=unlabeled[self.earlier_noes],
            n_departed=self.n_departed,
        )


def as_design(draw: Draw, sheet: AuditSheet) -> dict[str, Any]:
    """Return what the workbook hides, in the types of JSON."""
    unlabeled = draw.table_rows.unlabeled_positions
    strata = draw.stratum[unlabeled]  # an earlier no has -1 already
    strata[np.isin(unlabeled, draw.earlier_yeses)] = EARLIER_YES
    rank = np.zeros(draw.n_rows, dtype=int)
    rank[draw.ranking()] = np.arange(draw.N.sum())
    return {
        "format": FORMAT,
        "sampling": draw.table_rows.sampling,
        "labelled": len(draw.labelled_positions),
        "labels": draw.fingerprint,
        "departed": draw.n_departed,
        "strata": strata.tolist(),
        "places": draw.unlabeled_numbers(draw.rows).tolist(),
        "ranks": rank[draw.rows].tolist(),
        "ranked": draw.scores is not None,
        "positions": draw.rows.tolist(),
        "keys": sheet.keys,
        "names": {
            str(name): hashes.tolist()
            for name, hashes in sheet.identifiers.items()
        },
        "answer": sheet.answer,
    }


def group_by_design(opened: list[OpenedFile]) -> list[list[OpenedFile]]:
    """Put together the workbooks that are copies of one audit's."""
    groups: dict[str, list[OpenedFile]] = {}
    for file in opened:
        if file.design is not None:
            copy = replace(file, must_have_answers=True)
            groups.setdefault(repr(file.design), []).append(copy)
    return list(groups.values())


def read_copies(copies: list[OpenedFile]) -> tuple[Draw, AuditSheet, Array]:
    """Return the draw, the sheet and the answers. The first has the design."""
    first = copies[0]
    try:
        design = _upgraded(first.design or {})
        draw, sheet = _draw_of(design), _sheet_of(design)
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(
            f"In {first.name}, the hidden sheet with the audit's design was "
            "changed, or is from a later release. Use the workbook that "
            "plan.to_excel wrote, or give plan.complete the rows as a frame."
        ) from error
    filled = sheet.copies_in(copies)
    return draw, sheet.with_cells_of(filled), sheet.answers_on(filled)


def _upgraded(design: dict[str, Any]) -> dict[str, Any]:
    """Convert a design of format 1, which had IDs in place of keys."""
    if design["format"] > FORMAT:
        raise ValueError(f"The design has the format {design['format']}.")
    if design["format"] == FORMAT:
        return design
    ids = design["ids"]
    positions = [int(position) for position in next(iter(ids.values()))]
    return design | {
        "departed": 0,
        "positions": positions,
        "keys": [""] * len(positions),
        "names": {name: cell_hashes(pd.Series(ids[name])) for name in ids},
        "answer": unused_name("answer", design["cells"]),
    }


def _sheet_of(design: dict[str, Any]) -> AuditSheet:
    """Return a sheet with only the keys and positions of the drawn rows."""
    identifiers = {
        name: np.array(hashes, dtype=np.uint64)
        for name, hashes in design["names"].items()
    }
    position = next(iter(identifiers))
    frame = pd.DataFrame(
        {"pulib's key": design["keys"], position: design["positions"]}
    )
    return AuditSheet(frame, design["keys"], identifiers, design["answer"])


def _draw_of(design: dict[str, Any]) -> WorkbookDraw:
    strata, drawn = np.array(design["strata"]), np.array(design["places"])
    position = np.arange(len(strata) + design["labelled"])
    labelled = position >= len(strata)
    stratum = np.full(len(position), -1)
    stratum[~labelled] = strata.clip(min=-1)

    # The drawn rows keep their ranks, and the others fill in around them.
    by_stratum = np.argsort(strata, kind="stable")
    by_stratum = by_stratum[strata[by_stratum] >= 0]
    rank = np.full(len(position), np.nan)
    rank[drawn] = design["ranks"]
    free_ranks = np.setdiff1d(np.arange(len(by_stratum)), rank)
    rank[by_stratum[~np.isin(by_stratum, drawn)]] = free_ranks

    table_rows = TableRows(
        labelled,
        weight=np.ones(len(position)),
        group=position,
        sampling=design["sampling"],
        position=position,
    )
    return WorkbookDraw(
        table_rows,
        -rank if design["ranked"] else None,
        stratum,
        N=np.bincount(strata[by_stratum]),
        n=np.bincount(strata[drawn]),
        rows=drawn,
        earlier_yeses=np.flatnonzero(strata == EARLIER_YES),
        earlier_noes=np.flatnonzero(strata == EARLIER_NO),
        n_departed=design["departed"],
        table_fingerprint=design["labels"],
        table_positions=np.array(design["positions"]),
    )
