"""An audit's design as its workbook hides it, and the way back.

The design holds no cell of the user's table. It has the strata of the
unlabeled rows, and the drawn rows' positions, keys and hashed IDs.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pulib.core.types import Array
from pulib.extras import pd
from pulib.inputs.training_rows import Places
from pulib.shortlist.answers import hashing
from pulib.shortlist.answers.reading import OpenedFile
from pulib.shortlist.audits.audit import LEVEL, Audit
from pulib.shortlist.audits.draw import Draw, HashedIndex
from pulib.shortlist.audits.sheet import Sheet
from pulib.tables.frames import unused_name

FORMAT = 2
EARLIER_NO, EARLIER_YES = -1, -2  # in place of a checked row's stratum


def design(draw: Draw, sheet: Sheet) -> dict[str, Any]:
    others = draw.known.position[~draw.known.labelled]
    strata = np.where(
        np.isin(others, draw.yes), EARLIER_YES, draw.stratum[others]
    )
    rank = np.zeros(len(draw.stratum), dtype=int)
    rank[draw.ranking()] = np.arange(draw.N.sum())
    return {
        "format": FORMAT,
        "sampling": draw.known.sampling,
        "labelled": len(draw.labelled),
        "labels": draw.fingerprint,
        "departed": draw.n_departed,
        "strata": strata.tolist(),
        "places": draw.places(draw.rows).tolist(),
        "ranks": rank[draw.rows].tolist(),
        "ranked": draw.scores is not None,
        "positions": draw.rows.tolist(),
        "keys": sheet.keys,
        "names": {
            str(name): own.tolist() for name, own in sheet.names.items()
        },
        "answer": sheet.answer,
    }


@dataclass(frozen=True, kw_only=True)
class StoredDraw(Draw):
    """A draw from a stand-in table: the unlabeled rows, then the labelled.

    `labels` is the real table's fingerprint, and `drawn_at` has the drawn
    rows' positions in it.
    """

    labels: str
    drawn_at: Array

    @property
    def fingerprint(self) -> str:
        return self.labels

    @property
    def positions(self) -> Array:
        return self.drawn_at.copy()

    def require_table(self) -> None:
        raise ValueError(
            "A workbook alone does not say which rows are labelled. For this, "
            "pass the findings too: read_audit(path, findings=found)."
        )

    def on_table(
        self, known: Places, scores: Array, index: HashedIndex | None
    ) -> Draw:
        others = known.position[~known.labelled]
        strata = self.stratum[: len(others)]
        stratum = np.full(len(scores), -1)
        ranked_by = np.full(len(scores), np.nan)
        stratum[others] = strata
        ranked_by[others] = self.ranked_by[: len(others)]
        in_order = strata[np.lexsort([strata, -scores[others]])]
        if np.all(np.diff(in_order[in_order >= 0]) >= 0):
            ranked_by = scores  # these are the scores that drew it
        return Draw(
            known,
            None if self.scores is None else ranked_by,
            stratum,
            self.N,
            self.n,
            rows=others[self.rows],
            index=index,
            yes=others[self.yes],
            no=others[self.no],
            n_departed=self.n_departed,
        )


def audits_in(opened: list[OpenedFile]) -> list[Audit]:
    """Return the audits in these workbooks, but for any without answers."""
    audits = []
    # A copy that went through pandas has lost its design, but not its keys.
    others = [replace(f, chosen=False) for f in opened if f.design is None]
    for copies in grouped_by_design(opened):
        draw, sheet, y = read_copies(copies + others)
        if np.isin(y, (0, 1)).any():
            audits.append(Audit.of(draw, sheet, y, LEVEL))
    # An audit that more checks came before is the later one.
    return sorted(audits, key=lambda a: len(a.draw.yes) + len(a.draw.no))


def grouped_by_design(opened: list[OpenedFile]) -> list[list[OpenedFile]]:
    """Put together the workbooks that are copies of one audit's."""
    groups: dict[str, list[OpenedFile]] = {}
    for file in opened:
        if file.design is not None:
            copy = replace(file, chosen=True)  # it must hold a sheet
            groups.setdefault(repr(file.design), []).append(copy)
    return list(groups.values())


def read_copies(copies: list[OpenedFile]) -> tuple[Draw, Sheet, Array]:
    """Return the draw, the sheet and the answers. The first has the design."""
    first = copies[0]
    try:
        stored = _current(first.design or {})
        draw, sheet = _draw(stored), _sheet(stored)
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(
            f"In {first.name}, the hidden sheet with the audit's design was "
            "changed, or is from a later release. Use the workbook that "
            "plan.to_excel wrote, or give plan.complete the rows as a frame."
        ) from error
    filled = sheet.sheets_in(copies)
    return draw, sheet.with_cells_of(filled), sheet.answers_on(filled)


def _current(stored: dict[str, Any]) -> dict[str, Any]:
    """Convert a design of the first format, which had IDs in place of keys."""
    if stored["format"] > FORMAT:
        raise ValueError(f"The design has the format {stored['format']}.")
    if stored["format"] == FORMAT:
        return stored
    ids = stored["ids"]
    positions = [*map(int, next(iter(ids.values())))]
    return stored | {
        "departed": 0,
        "positions": positions,
        "keys": [""] * len(positions),
        "names": {n: hashing.cell_hashes(pd.Series(ids[n])) for n in ids},
        "answer": unused_name("answer", stored["cells"]),
    }


def _sheet(stored: dict[str, Any]) -> Sheet:
    names = {n: np.array(own, np.uint64) for n, own in stored["names"].items()}
    columns = {"pulib's key": stored["keys"]}
    columns[next(iter(names))] = stored["positions"]
    return Sheet(
        pd.DataFrame(columns), stored["keys"], names, stored["answer"]
    )


def _draw(stored: dict[str, Any]) -> StoredDraw:
    strata, places = np.array(stored["strata"]), np.array(stored["places"])
    stratum = np.append(strata.clip(-1), [-1] * stored["labelled"]).astype(int)
    at, ranks = np.arange(len(stratum)), np.full(len(stratum), np.nan)
    # The drawn rows keep their ranks, and the others fill in around them.
    order = np.argsort(strata, kind="stable")[np.sum(strata < 0) :]
    ranks[places] = stored["ranks"]
    free = np.setdiff1d(at[: len(order)], ranks)
    ranks[order[~np.isin(order, places)]] = free
    labelled, weight = at >= len(strata), np.ones(len(at))
    return StoredDraw(
        Places(labelled, weight, at, stored["sampling"], position=at),
        -ranks if stored["ranked"] else None,
        stratum,
        N=np.bincount(strata[order]),
        n=np.bincount(strata[places]),
        rows=places,
        yes=np.flatnonzero(strata == EARLIER_YES),
        no=np.flatnonzero(strata == EARLIER_NO),
        n_departed=stored["departed"],
        labels=stored["labels"],
        drawn_at=np.array(stored["positions"]),
    )
