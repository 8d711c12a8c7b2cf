"""The record of a search: every line that came back, and what it said.

Lists, counts and verdicts are computed from this record. Flagging a row in
the table, or removing it, takes nothing away from it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pulib.core.types import Array, Column, Mask
from pulib.extras import DataFrame, pd
from pulib.shortlist.answers.reading import UNSURE, refuse


def new_lines(
    row: Column, answer: Column, source: str, **more: Column
) -> DataFrame:
    """Return lines for a record, with these columns.

    row
        The position in the table, or a negative number if it is not there.
    answer
        1, 0, UNSURE, or NaN for a line that was left blank.
    source, path
        Where the line came from, in words; and its file, if it has one.
    key, name
        The row's key, if it is known; and for a row that is not in the table,
        what to call it.
    round, dated
        The round's number, or 0; and whether we wrote that number on the
        sheet, so that it says when the row was handed out.
    draw
        The ticket of the random draw that chose the row, if one did.
    audit
        The name of the audit that chose the row, if one did.
    """
    lines = pd.DataFrame(
        {"row": np.asarray(row, int), "answer": np.asarray(answer, float)}
    )
    texts = dict.fromkeys(["path", "key", "name", "draw", "audit"], "")
    rest = {"source": source, **texts, "round": 0, "dated": False} | more
    return lines.assign(**rest)


@dataclass(frozen=True)
class Record:
    """The `lines` about a table of `n_rows` rows.

    Rows that have left the table are numbered from `n_rows` on, in the order
    of their keys in `departed`.
    """

    n_rows: int
    lines: DataFrame = field(default_factory=lambda: new_lines([], [], ""))
    departed: tuple[str, ...] = ()

    def plus(self, new: DataFrame, name_row: Callable[[int], str]) -> "Record":
        """Return a longer record, or refuse a row with a yes and a no."""
        gone = new.row < 0
        departed = tuple(dict.fromkeys([*self.departed, *new.key[gone]]))
        numbers = {key: self.n_rows + i for i, key in enumerate(departed)}
        row = new.row.to_numpy(copy=True)
        row[gone] = [numbers[key] for key in new.key[gone]]
        new = new.assign(row=row)
        lines = pd.concat([self.lines, new]) if len(self.lines) else new
        lines = lines.drop_duplicates(ignore_index=True)
        yeses, noes = (
            lines[lines.answer == k].drop_duplicates("row") for k in (1, 0)
        )
        clashes = yeses.merge(noes, on="row", suffixes=("", "_no"))
        refuse(
            [
                f"There is a yes for {line.name or name_row(line.row)} in "
                f"{line.source}, and a no in {line.source_no}. Correct the "
                "wrong one, and pass all the answers to find_positives again."
                for line in clashes.itertuples()
            ]
        )
        return Record(self.n_rows, lines, departed)

    @cached_property
    def answers(self) -> Array:
        """Each row's answer, and then each departed row's."""
        return self.answers_on(self.lines)

    def answers_on(self, lines: DataFrame) -> Array:
        """Merge some of the lines. A yes or a no settles an unsure row."""
        y = np.full(self.n_rows + len(self.departed), np.nan)
        for answer in UNSURE, 0, 1:
            y[lines.row[lines.answer == answer]] = answer
        return y

    def rows_on(self, chosen: Column) -> Mask:
        """Mark the rows that the chosen lines are about."""
        marked = np.zeros(len(self.answers), dtype=bool)
        marked[self.lines.row[chosen]] = True
        return marked

    @property
    def next_round(self) -> int:
        return int(self.lines["round"].to_numpy().max(initial=0)) + 1

    def by_round(self) -> DataFrame:
        """Count each round's checks and finds, and say if it was random.

        A row counts in the first round that answered it.
        """
        lines = self.lines
        lines = lines[lines.answer.notna() & (lines["round"] > 0)]
        lines = lines.sort_values("round", kind="stable").drop_duplicates(
            "row"
        )
        counts = pd.DataFrame(
            {
                "checked": 1,
                "found": self.answers[lines.row] == 1,
                "drawn": (lines.draw != "").to_numpy(bool),
            }
        )
        return counts.groupby(lines["round"].to_numpy()).sum()
