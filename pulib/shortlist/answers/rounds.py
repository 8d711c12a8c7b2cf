"""Choose the rows of the next round, and lay them out as a sheet."""

from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pulib.core.types import Array, Column
from pulib.extras import DataFrame
from pulib.shortlist.answers import files, lottery, stopping
from pulib.shortlist.answers.progress import Progress
from pulib.shortlist.answers.record import Record
from pulib.shortlist.screening.validation import LabelledTable

# What a sheet's column "chosen" says of each row.
RANKED, RANDOM, OWED = "top of the list", "at random", "by an earlier draw"
LOSING = -1  # the logarithm of the evidence at which we go back to the list


class Round(NamedTuple):
    """The `rows` of a round, how each was `chosen`, and any draw's ticket."""

    number: int
    rows: Array
    chosen: list[str]
    tickets: list[str]

    @classmethod
    def of_list(cls, number: int, rows: Array) -> "Round":
        return cls(number, rows, [RANKED] * len(rows), [""] * len(rows))


def list_has_run_dry(progress: Progress, recall: float) -> bool:
    """Say if the latest lists found positives too seldom to go on with them.

    If just too many positives were missing, random rows would hold one in
    every `gap`. A list that finds fewer suggests that a draw can prove that
    they are not missing. We judge it on its last `gap` rows at least.
    """
    missed = stopping.fewest_too_many(progress.n_known, recall)
    gap = progress.is_open.sum() / missed
    rounds = progress.record.by_round()
    latest = rounds[rounds.drawn == 0][::-1].cumsum()
    enough = latest[latest.checked >= gap]
    if enough.empty:
        return False
    return bool(enough.found.iloc[0] * gap < enough.checked.iloc[0])


def should_draw(progress: Progress, recall: float) -> bool:
    """Draw once the list has run dry, and for as long as the draws gain.

    This choice decides only how much is read. The verdict is valid whatever
    it is.
    """
    rounds = progress.record.by_round()
    if len(rounds) and rounds.drawn.iloc[-1]:
        return bool(stopping.log_evidence(progress, recall)[-1] > LOSING)
    return list_has_run_dry(progress, recall)


def next_round(
    progress: Progress,
    ranking: Array,
    n: int,
    recall: float,
    number: int,
    seed: int,
) -> Round:
    """Choose n of the open rows, which `ranking` has in the list's order.

    Rows that an earlier draw still needs come first.
    """
    owed = progress.owed[:n]
    size, ticket = n - len(owed), ""
    if size and len(ranking) > len(owed) and should_draw(progress, recall):
        hashes = progress.source.keys.hashes[ranking]
        places, drawn = lottery.draw(
            hashes, size, number, progress.population, seed
        )
        rows, how, ticket = ranking[places], RANDOM, str(drawn)
        owed = owed[~np.isin(owed, rows)]
    else:
        rows, how = ranking[~np.isin(ranking, owed)][:size], RANKED
    return Round(
        number,
        np.append(owed, rows),
        [OWED] * len(owed) + [how] * len(rows),
        [""] * len(owed) + [ticket] * len(rows),
    )


def as_sheet(
    listed: DataFrame, round: Round, source: LabelledTable
) -> DataFrame:
    """Add what a checker needs, between a list's own columns and the cells."""
    added: dict[str, Column] = {"round": round.number, "chosen": round.chosen}
    added |= {"answer": None, "key": source.keys.at(round.rows)}
    if any(round.tickets):
        added["draw"] = round.tickets
    n_cells = 0 if source.index is None else source.table.shape[1]
    sheet, first = listed.copy(), listed.shape[1] - n_cells
    for place, (name, values) in enumerate(added.items(), first):
        sheet.insert(place, source.heading(name), values)
    return sheet


def unfinished_file(progress: Progress, folder: Path) -> Path | None:
    """Return a file in the folder whose round, the latest, has open rows."""
    lines = progress.record.lines
    lines = lines[lines.dated & (lines.path != "")]
    if lines.empty:
        return None
    latest = lines[lines["round"] == lines["round"].max()]
    latest = latest[latest.row < progress.record.n_rows]
    for path in map(Path, latest.path[progress.is_open[latest.row]].unique()):
        if path.parent == folder.resolve() and path.exists():
            return folder / path.name
    return None


def next_file(record: Record, folder: Path) -> tuple[int, Path]:
    """Return the next round's number, and a name that no sheet has."""
    read_from = set(record.lines.path)
    for number in count(record.next_round):
        path = folder / f"round-{number}.xlsx"
        # We may replace a round of our own that has no rows.
        if not path.exists() or (
            str(path.resolve()) not in read_from
            and files.is_untouched(path.read_bytes())
        ):
            break
    return number, path
