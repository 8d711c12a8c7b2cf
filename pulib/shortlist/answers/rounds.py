"""Choose the rows of the next round, and the file that it is written to."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pulib.core.types import Array, Column
from pulib.extras import DataFrame
from pulib.shortlist.answers import stopping
from pulib.shortlist.answers.random_draws import draw_at_random
from pulib.shortlist.answers.record import Progress, Record
from pulib.shortlist.sheets import files
from pulib.shortlist.table import LabelledTable

# What a sheet's column "chosen" says of each row.
RANKED, RANDOM, OWED = "top of the list", "at random", "by an earlier draw"
# Below this, the draws are finding positives, so we go back to the list.
LEAST_LOG_EVIDENCE = -1


class Round(NamedTuple):
    """A round's rows, how each was chosen, and its ticket or else ""."""

    number: int
    rows: Array
    chosen: list[str]
    tickets: list[str]

    @classmethod
    def of_list(cls, number: int, rows: Array) -> "Round":
        """Return a round whose rows all come from the top of the list."""
        return cls(number, rows, [RANKED] * len(rows), [""] * len(rows))


def choose_round(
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
    size = n - len(owed)
    if size and len(ranking) > len(owed) and _should_draw(progress, recall):
        hashes = progress.source.keys.hashes[ranking]
        drawn, ticket = draw_at_random(
            hashes, size, number, progress.population, seed
        )
        rows, how, ticket_text = ranking[drawn], RANDOM, str(ticket)
        owed = owed[~np.isin(owed, rows)]
    else:
        rows = ranking[~np.isin(ranking, owed)][:size]
        how, ticket_text = RANKED, ""
    return Round(
        number,
        np.append(owed, rows),
        [OWED] * len(owed) + [how] * len(rows),
        [""] * len(owed) + [ticket_text] * len(rows),
    )


def _should_draw(progress: Progress, recall: float) -> bool:
    """Draw once the list has run dry, and for as long as the draws gain.

    This choice decides only how much is read. The verdict is valid whatever
    it is.
    """
    rounds = progress.record.by_round()
    if len(rounds) and rounds.drawn.iloc[-1] > 0:
        log_evidence = stopping.log_evidence(progress, recall)[-1]
        return bool(log_evidence > LEAST_LOG_EVIDENCE)
    return _list_has_run_dry(progress, recall)


def _list_has_run_dry(progress: Progress, recall: float) -> bool:
    """Say if the latest lists found positives too seldom to go on with them.

    If just too many positives were missing, random rows would hold one in
    every `gap`. A list that finds fewer suggests that a draw can prove that
    they are not missing. We judge it on its last `gap` rows at least.
    """
    n_missed = stopping.fewest_too_many(progress.n_known, recall)
    gap = progress.is_open.sum() / n_missed
    rounds = progress.record.by_round()
    totals_from_the_end = rounds[rounds.drawn == 0][::-1].cumsum()
    enough = totals_from_the_end[totals_from_the_end.checked >= gap]
    if enough.empty:
        return False
    return bool(enough.found.iloc[0] * gap < enough.checked.iloc[0])


def as_sheet(
    listed: DataFrame, round: Round, source: LabelledTable
) -> DataFrame:
    """Add what a checker needs, between a list's own columns and the cells."""
    added: dict[str, Column] = {
        "round": round.number,
        "chosen": round.chosen,
        "answer": None,
        "key": source.keys.at(round.rows),
    }
    if any(round.tickets):
        added["draw"] = round.tickets
    n_cells = source.table.shape[1] if source.is_frame else 0
    sheet, first = listed.copy(), listed.shape[1] - n_cells
    for place, (name, values) in enumerate(added.items(), first):
        sheet.insert(place, source.heading(name), values)
    return sheet


def unfinished_file(progress: Progress, folder: Path) -> Path | None:
    """Return a file of the latest round in the folder, if it has open rows."""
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
    paths_with_lines = set(record.lines.path)
    number = record.next_round
    while True:
        path = folder / f"round-{number}.xlsx"
        if not path.exists():
            return number, path
        # We may replace a round of our own that has no rows.
        is_empty = str(path.resolve()) not in paths_with_lines
        if is_empty and files.is_untouched(path.read_bytes()):
            return number, path
        number += 1
