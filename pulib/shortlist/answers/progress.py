"""Where a search stands: its record, held against today's table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from pulib.core.types import Array, Mask
from pulib.extras import DataFrame
from pulib.inputs.training_rows import Places
from pulib.shortlist.answers.keys import key_hashes
from pulib.shortlist.answers.lottery import Ticket, checksum
from pulib.shortlist.answers.reading import UNSURE
from pulib.shortlist.answers.record import Record
from pulib.shortlist.screening.validation import LabelledTable, ScreenedTable


class DrawResult(NamedTuple):
    """What came of one random draw, as far as is known today.

    Of its `pool` of rows, `n_found` are known to be positive. `n_left_out`
    rows were not in the pool because they were marked unsure. `n_noes` of the
    drawn rows are negative, and `n_others` are positive or may be. Those at
    `owed` still need an answer, and `n_lost` lines never came back.
    """

    ticket: Ticket
    pool: int
    n_found: int
    n_left_out: int
    n_noes: int
    n_others: int
    n_lost: int
    owed: Array
    is_started: bool


@dataclass(frozen=True)
class Progress:
    """Which rows are known, which are open, and what the draws have shown."""

    source: LabelledTable
    record: Record

    @cached_property
    def answers(self) -> Array:
        """1 or 0 for each row of the table that has been checked, else NaN."""
        y = self.record.answers[: self.record.n_rows]
        return np.where(y == UNSURE, np.nan, y)

    @cached_property
    def rows(self) -> Places:
        """The table's rows, labelled as they were before the checks.

        A row with a yes was found by checking, even if it is flagged by now.
        """
        rows = self.source.rows
        found = self.answers[rows.position] == 1
        return replace(rows, labelled=rows.labelled & ~found)

    @cached_property
    def unlabeled(self) -> Mask:
        """Mark the rows that were ever there to be checked."""
        marked = np.zeros(self.record.n_rows, dtype=bool)
        marked[self.rows.position[~self.rows.labelled]] = True
        marked[list(self.source.odd)] = False
        return marked

    @cached_property
    def unsure(self) -> Mask:
        y = self.record.answers[: self.record.n_rows]
        return self.unlabeled & (y == UNSURE)

    @cached_property
    def is_open(self) -> Mask:
        """Mark the unlabeled rows that nobody has looked at."""
        return self.unlabeled & np.isnan(self.answers) & ~self.unsure

    @cached_property
    def finds(self) -> Mask:
        """Mark the yeses that count as found, those of departed rows too.

        A departed row counts if it had an ID, since without one it may still
        be in the table with a changed cell. And it must come from one of our
        sheets that has a row in this table, or it may be of another search.
        """
        record, n = self.record, self.record.n_rows
        lines = record.lines
        of_this_table = lines.source.isin(lines.source[lines.row < n])
        handed_out = lines.dated | (lines.audit != "")
        counts = record.rows_on(handed_out & of_this_table)
        had_id = [key.startswith("id") for key in record.departed]
        counts[n:] &= np.array(had_id, dtype=bool)
        counts[:n] = True
        return counts & (record.answers == 1)

    @property
    def n_known(self) -> int:
        """The positives of the population that are labelled or found."""
        labelled = self.rows.labelled & self.rows.in_population
        return int(labelled.sum() + self.finds.sum())

    @property
    def population(self) -> int:
        """The number of rows in the search, with those that have left."""
        return len(self.rows) + len(self.record.departed)

    @property
    def n_added(self) -> int:
        """How much the table has grown since the last draw with answers."""
        started = [draw for draw in self.draws if draw.is_started]
        if not started:
            return 0
        return max(0, self.population - started[-1].ticket.population)

    @cached_property
    def draws(self) -> list[DrawResult]:
        """The results of the random draws, in their order."""
        lines = self.record.lines
        lines = lines[lines.draw != ""]
        tickets = {text: Ticket.read(text) for text in lines.draw.unique()}
        # A draw that was asked for in two sizes is one draw, of the larger.
        largest = {t.seed: t for t in sorted(filter(None, tickets.values()))}
        results = []
        for seed, ticket in largest.items():
            texts = [k for k, t in tickets.items() if t and t.seed == seed]
            results.append(self._result(ticket, lines[lines.draw.isin(texts)]))
        return results

    @property
    def owed(self) -> Array:
        """The positions of the drawn rows that still need an answer."""
        owed = [row for draw in self.draws for row in draw.owed]
        return np.array([*dict.fromkeys(owed)], dtype=int)

    def _result(self, ticket: Ticket, lines: DataFrame) -> DrawResult:
        record, y, n = self.record, self.record.answers, self.record.n_rows
        on_sheet = np.zeros(len(y), dtype=bool)
        lines = lines[ticket.takes(key_hashes([*lines.key]))]
        lines = lines.drop_duplicates("row")
        on_sheet[lines.row] = True
        # An answer without a date may be older than the draw.
        every = record.lines
        since = every.dated & (every["round"] >= ticket.round)
        in_pool = on_sheet | ~record.rows_on(every.answer.notna() & ~since)
        in_pool[:n] &= self.unlabeled | on_sheet[:n]
        # These are new to the table, or their lines were deleted.
        off_sheet = np.zeros(len(y), dtype=bool)
        off_sheet[:n] = ticket.takes(self.source.keys.hashes)
        off_sheet &= in_pool & ~on_sheet
        drawn = on_sheet | off_sheet
        # Only the checksum can show that those are the deleted lines' rows.
        hashes = (
            key_hashes([*lines.key]),
            self.source.keys.hashes[off_sheet[:n]],
        )
        if checksum(np.concatenate(hashes)) == ticket.checksum:
            on_sheet = drawn
        n_lost = max(0, ticket.size - int(on_sheet.sum()))
        return DrawResult(
            ticket,
            pool=ticket.pool + max(0, self.population - ticket.population),
            n_found=int(np.sum(in_pool & self.finds)),
            n_left_out=int(np.sum(self.unsure & ~in_pool[:n])),
            n_noes=int(np.sum(on_sheet & (y == 0))),
            n_others=int(np.sum(drawn & (y != 0))) + n_lost,
            n_lost=n_lost,
            owed=np.flatnonzero(drawn[:n] & self.is_open),
            is_started=bool(np.any(y[on_sheet] >= 0)),
        )


@runtime_checkable
class Ranking(Protocol):
    """All that an audit needs of findings: a score for each row of a table."""

    scores: Array
    source: ScreenedTable
    progress: Progress
