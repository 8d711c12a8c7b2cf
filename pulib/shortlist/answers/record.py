"""The record of a search's answers, and its progress on today's table.

The record holds every line that came back, and what it said. Lists, counts
and verdicts are computed from it. Flagging a row in the table, or removing
it, takes nothing away from the record.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pulib.core.types import Array, Column, Mask
from pulib.extras import DataFrame, pd
from pulib.shortlist.answers.random_draws import Ticket, checksum
from pulib.shortlist.sheets.keys import is_id_key, key_hashes
from pulib.shortlist.sheets.reading import UNSURE, raise_faults
from pulib.shortlist.storage import Stored
from pulib.shortlist.table import LabelledTable, TableRows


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
    defaults = {"source": source, **texts, "round": 0, "dated": False}
    return lines.assign(**defaults | more)


@dataclass(frozen=True)
class Record(Stored):
    """The `lines` about a table of `n_rows` rows.

    Rows that have left the table are numbered from `n_rows` on, in the order
    of their keys in `departed`.
    """

    n_rows: int
    lines: DataFrame = field(default_factory=lambda: new_lines([], [], ""))
    departed: tuple[str, ...] = ()

    def plus(self, new: DataFrame, name_row: Callable[[int], str]) -> "Record":
        """Return a longer record, or refuse a row with a yes and a no."""
        is_gone = new.row < 0
        departed = tuple(dict.fromkeys([*self.departed, *new.key[is_gone]]))
        numbers = {key: self.n_rows + i for i, key in enumerate(departed)}
        row = new.row.to_numpy(copy=True)
        row[is_gone] = [numbers[key] for key in new.key[is_gone]]
        new = new.assign(row=row)
        lines = pd.concat([self.lines, new]) if len(self.lines) else new
        lines = lines.drop_duplicates(ignore_index=True)

        yeses = lines[lines.answer == 1].drop_duplicates("row")
        noes = lines[lines.answer == 0].drop_duplicates("row")
        clashes = yeses.merge(noes, on="row", suffixes=("", "_no"))
        raise_faults(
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

    def rows_on(self, chosen_lines: Column) -> Mask:
        """Mark the rows that the chosen lines are about."""
        marked = np.zeros(len(self.answers), dtype=bool)
        marked[self.lines.row[chosen_lines]] = True
        return marked

    @property
    def next_round(self) -> int:
        return int(self.lines["round"].to_numpy().max(initial=0)) + 1

    def by_round(self) -> DataFrame:
        """Count each round's rows that were checked, found and drawn.

        A row counts in the first round that answered it.
        """
        lines = self.lines
        lines = lines[lines.answer.notna() & (lines["round"] > 0)]
        lines = lines.sort_values("round", kind="stable")
        lines = lines.drop_duplicates("row")
        counts = pd.DataFrame(
            {
                "checked": 1,
                "found": self.answers[lines.row] == 1,
                "drawn": (lines.draw != "").to_numpy(bool),
            }
        )
        return counts.groupby(lines["round"].to_numpy()).sum()


class DrawResult(NamedTuple):
    """What came of one random draw, as far as is known today.

    Attributes
    ----------
    ticket : Ticket
    pool : int
        The number of rows that it drew from, with those added since.
    n_found : int
        How many of those are known to be positive.
    n_left_out : int
        How many rows were not in the pool because they were marked unsure.
    n_noes, n_others : int
        How many drawn rows are negative, and how many are or may be positive.
    n_lost : int
        How many of its lines never came back.
    owed : array
        The positions of the drawn rows that still need an answer.
    is_started : bool
        Whether any of its rows has an answer.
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
    def rows(self) -> TableRows:
        """The table's rows, labelled as they were before the checks.

        A row with a yes was found by checking, even if it is flagged by now.
        """
        rows = self.source.rows
        is_found = self.answers[rows.position] == 1
        return replace(rows, labelled=rows.labelled & ~is_found)

    @cached_property
    def is_candidate(self) -> Mask:
        """Mark the rows that were ever there to be checked."""
        marked = np.zeros(self.record.n_rows, dtype=bool)
        marked[self.rows.unlabeled_positions] = True
        marked[list(self.source.odd_rows)] = False
        return marked

    @cached_property
    def is_unsure(self) -> Mask:
        y = self.record.answers[: self.record.n_rows]
        return self.is_candidate & (y == UNSURE)

    @cached_property
    def is_open(self) -> Mask:
        """Mark the candidates that nobody has looked at."""
        return self.is_candidate & np.isnan(self.answers) & ~self.is_unsure

    @cached_property
    def is_find(self) -> Mask:
        """Mark the yeses that count as found, those of departed rows too.

        A departed row counts if it had an ID, since without one it may still
        be in the table with a changed cell. And it must come from one of our
        sheets that has a row in this table, or it may be of another search.
        """
        record, n_rows = self.record, self.record.n_rows
        lines = record.lines
        is_of_this_table = lines.source.isin(lines.source[lines.row < n_rows])
        was_handed_out = lines.dated | (lines.audit != "")
        counts = record.rows_on(was_handed_out & is_of_this_table)
        had_id = [is_id_key(key) for key in record.departed]
        counts[n_rows:] &= np.array(had_id, dtype=bool)
        counts[:n_rows] = True
        return counts & (record.answers == 1)

    @property
    def n_departed_finds(self) -> int:
        return int(self.is_find[self.record.n_rows :].sum())

    @property
    def n_known(self) -> int:
        """The positives of the population that are labelled or found."""
        labelled = self.rows.labelled & self.rows.in_population
        return int(labelled.sum() + self.is_find.sum())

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
        tickets = {
            text: ticket
            for text in lines.draw.unique()
            if (ticket := Ticket.read(text))
        }
        # A draw that was asked for in two sizes is one draw, of the larger.
        largest = {ticket.seed: ticket for ticket in sorted(tickets.values())}
        results = []
        for seed, ticket in largest.items():
            texts = [text for text in tickets if tickets[text].seed == seed]
            results.append(self._result(ticket, lines[lines.draw.isin(texts)]))
        return results

    @property
    def owed(self) -> Array:
        """The positions of the drawn rows that still need an answer."""
        owed = [row for draw in self.draws for row in draw.owed]
        return np.array(list(dict.fromkeys(owed)), dtype=int)

    def _result(self, ticket: Ticket, lines: DataFrame) -> DrawResult:
        """Compare the lines that carry a ticket with today's table.

        The masks here cover the table's rows, and then the departed ones.
        """
        record, y, n = self.record, self.record.answers, self.record.n_rows
        table_hashes = self.source.keys.hashes
        # A ticket that was copied to another line does not count there.
        lines = lines[ticket.takes(key_hashes(lines.key))]
        lines = lines.drop_duplicates("row")
        on_sheet = np.zeros(len(y), dtype=bool)
        on_sheet[lines.row] = True

        # The pool lacked the rows that had been answered before the draw. An
        # answer without a date may be one of those.
        every = record.lines
        is_later = every.dated & (every["round"] >= ticket.round)
        answered_before = record.rows_on(every.answer.notna() & ~is_later)
        in_pool = on_sheet | ~answered_before
        in_pool[:n] &= self.is_candidate | on_sheet[:n]

        # These are drawn by the ticket, but are on no line. Either they are
        # new to the table, or their lines were deleted.
        off_sheet = np.zeros(len(y), dtype=bool)
        off_sheet[:n] = ticket.takes(table_hashes)
        off_sheet &= in_pool & ~on_sheet
        drawn = on_sheet | off_sheet
        # Only the checksum can show that they are the deleted lines' rows.
        hashes = [key_hashes(lines.key), table_hashes[off_sheet[:n]]]
        if checksum(np.concatenate(hashes)) == ticket.checksum:
            on_sheet = drawn

        n_lost = max(0, ticket.size - int(on_sheet.sum()))
        return DrawResult(
            ticket,
            pool=ticket.pool + max(0, self.population - ticket.population),
            n_found=int(np.sum(in_pool & self.is_find)),
            n_left_out=int(np.sum(self.is_unsure & ~in_pool[:n])),
            n_noes=int(np.sum(on_sheet & (y == 0))),
            n_others=int(np.sum(drawn & (y != 0))) + n_lost,
            n_lost=n_lost,
            owed=np.flatnonzero(drawn[:n] & self.is_open),
            is_started=bool(np.any(~np.isnan(y[on_sheet]))),
        )
