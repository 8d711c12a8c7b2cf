"""The classes that 0.2.0 and 0.3.0 pickled in findings, plans and audits.

Most classes here receive an old object's state, and turn the object into one
of today's. The others only hold the state, until the object around them takes
it. Scores, answers and counts are carried over as they were.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pulib._stored.estimators import Bumps
from pulib._stored.first_tables import FoldEncoders
from pulib._stored.tables import State, become
from pulib.core.types import Array, Matrix
from pulib.extras import pd
from pulib.shortlist import findings
from pulib.shortlist.answers.record import Record, new_lines
from pulib.shortlist.audits import audit, draw, plan
from pulib.shortlist.audits.design import WorkbookDraw
from pulib.shortlist.audits.sheet import AuditSheet
from pulib.shortlist.find import ARGUMENT_NOTES
from pulib.shortlist.intake import JoinedAudit
from pulib.shortlist.ranking import blend, scorers
from pulib.shortlist.screening.schema import Schema
from pulib.shortlist.sheets.keys import cell_hashes
from pulib.shortlist.table import LabelledTable, TableRows
from pulib.tables.encoding import Encoder
from pulib.tables.frames import unused_name

__all__ = ["Bumps"]  # where 0.3.0 pickled the findings of 0.2.0 again

Pooled = scorers.WordPooling
Projection = scorers.Projection


class Places:
    """The labels and positions of a table's rows."""

    position_field = "position"

    def __setstate__(self, state: State) -> None:
        rows = TableRows(
            state["labelled"],
            state["weight"],
            state["group"],
            state["sampling"],
            position=state[self.position_field],
        )
        become(self, rows)


class Rows(Places):
    """The same in 0.2.0, which kept the positions as its features."""

    position_field = "X"


# Plans and audits.


class FirstDraw(draw.Draw):
    """A draw of 0.2.0, whose audits keep the counts that they have given."""

    hits = draw.Draw.count  # type: ignore[assignment]
    # Pickled by its module, which has to be loaded before it can be restored.
    __reduce__ = object.__reduce__  # type: ignore[assignment]

    def top_weight(self, size: int) -> float:
        return 1.0


def _draw_fields(state: State) -> State:
    """Return the fields of today's draw. 0.2.0 lacked the last three."""
    none = np.empty(0, dtype=int)
    return {
        "table_rows": state["known"],
        **{name: state[name] for name in ("scores", "stratum", "N", "n")},
        "rows": state["rows"],
        "index": draw.HashedIndex.of(state.get("index")),
        "earlier_yeses": state.get("yes", none),
        "earlier_noes": state.get("no", none),
    }


class Draw:
    def __setstate__(self, state: State) -> None:
        new_class = draw.Draw if "yes" in state else FirstDraw
        become(self, new_class(**_draw_fields(state)))


class ReleasedDraw:
    """A draw of 0.2.0 that 0.3.0 pickled again."""

    def __setstate__(self, state: State) -> None:
        become(self, FirstDraw(**_draw_fields(state)))


class StoredDraw:
    """The draw of an audit that was read from its workbook alone."""

    def __setstate__(self, state: State) -> None:
        sheet = state["sheet"]
        positions = np.array(next(iter(sheet.ids.values())), dtype=int)
        new = WorkbookDraw(
            **_draw_fields(state),
            table_fingerprint=state["labels"],
            table_positions=positions,
        )
        become(self, new)
        vars(self)["sheet"] = sheet  # for its audit to take


class Sheet:
    """The drawn rows' cells and IDs, and the whole table's index."""

    ids: dict[Any, list[object]]
    cells: Any
    index: Any
    texts: Any = ()

    def converted(self, with_cells: bool) -> AuditSheet:
        position = next(iter(self.ids))
        answer = unused_name("answer", getattr(self.cells, "columns", []))
        frame = pd.DataFrame(self.ids | {answer: None})
        if with_cells and self.cells is not None:
            order = list(dict.fromkeys([*frame, *self.cells]))
            frame = frame[[position, answer]].join(self.cells)[order]
        identifiers = {name: cell_hashes(frame[name]) for name in self.ids}
        no_keys = [""] * len(frame)
        return AuditSheet(frame, no_keys, identifiers, answer, self.texts)


class AuditPlan:
    def __setstate__(self, state: State) -> None:
        index = draw.HashedIndex.of(state["_sheet"].index)
        drawn = replace(state["_draw"], index=index)
        sheet = state["_sheet"].converted(with_cells=True)
        new = plan.AuditPlan(drawn.positions, state["chances"], drawn, sheet)
        become(self, new)


class Audit:
    def __setstate__(self, state: State) -> None:
        is_first_format = "_draw" in state
        if is_first_format:
            index = draw.HashedIndex.of(state.pop("_index"))
            state["draw"] = replace(state.pop("_draw"), index=index)
            state |= {"diagnostics_": [], "found_share": None}
        state["sheet"] = None
        if sheet := vars(state["draw"]).get("sheet"):
            # A workbook's design held its cells cut short, so they are no use.
            state["sheet"] = sheet.converted(with_cells=False)
            state["draw"] = replace(state["draw"])  # a copy without the sheet
        y = state["answers"]
        with_pooled = np.append(y, state.pop("_earlier", ()))
        state["n_checked"] = int(np.sum(~np.isnan(with_pooled)))
        state["n_yeses"] = int(np.sum(with_pooled == 1))
        state["_trained"] = state.pop("_tuned")
        if not np.any(y == 0):  # blanks among only yeses would not have passed
            state["_unsure"] = tuple(np.flatnonzero(np.isnan(y)).tolist())
        new = audit.Audit(**state)
        if is_first_format:
            new.found_share = new.pooled().found_share
        become(self, new)


# Findings.


@dataclass(frozen=True)
class Fold:
    """A fold's rankers and their weights, with an encoder of its own."""

    encoder: Encoder
    rankers: dict[str, scorers.Scorer]
    weights: Array


@dataclass(frozen=True)
class ScreenedTable:
    """A labelled table with its schema."""

    table: Any
    rows: TableRows
    named: dict[str, Any]
    indexed: bool
    schema: Schema
    odd: Any = ()

    def converted(self) -> tuple[LabelledTable, Schema]:
        """Recover what the user had declared, from the notes on columns."""
        notes = {
            column: ARGUMENT_NOTES[argument]
            for argument, column in self.named.items()
        }
        profiles = [
            replace(profile, note=notes.get(profile.name, profile.note))
            for profile in self.schema.profiles
        ]
        named = dict(self.named)
        for profile in profiles:
            if profile.note == "it gives the answers":
                named["answers"] = profile.name
        by_user = [profile for profile in profiles if profile.by_user]
        source = LabelledTable(
            self.table,
            self.rows,
            named,
            self.indexed,
            declared_ids=[p.name for p in by_user if p.role == "id"],
            ignored=[p.name for p in by_user],
            odd_rows=self.odd,
        )
        return source, replace(self.schema, profiles=profiles)


class Answers:
    """The checked rows of 0.3.0: their positions, answers and rounds."""

    position: Array
    y: Array
    round: Array


class Reliance:
    """A cache, which today's findings compute again."""


class Findings:
    def __setstate__(self, state: State) -> None:
        if "_schema" in state:
            _from_first_format(state)
        become(self, _as_findings(state))


def _as_findings(state: State) -> findings.Findings:
    """Make today's findings from the state of 0.3.0."""
    source, schema = state["source"].converted()
    audits = tuple(JoinedAudit(a, a.rows) for a in state.get("_audits", ()))
    origin = state.get("_origin")
    if origin is not None:  # it was the whole findings of the first table
        origin, schema = origin._as_origin(), schema.without_unused_cells()
    return findings.Findings(
        scores=state["scores"],
        labelled=state["labelled"],
        hidden=state["hidden"],
        probabilities=state["probabilities"],
        diagnostics_=state["diagnostics_"],
        source=source,
        schema=schema,
        _ranking=_ranking(state["_folds"], state["_fold_of"], state["_each"]),
        _record=_record(source, state.get("_answers"), audits),
        audit=state.get("audit"),
        _audits=audits,
        _first=state.get("_first"),
        _origin=origin,
    )


def _ranking(
    folds: list[Fold], fold_of: Array, ranker_scores: Matrix
) -> blend.Ranking:
    """Give the folds one encoder. Those of 0.3.0 shared one already."""
    encoder = folds[0].encoder
    new = [blend.Fold(fold.rankers, fold.weights) for fold in folds]
    if any(fold.encoder is not encoder for fold in folds):
        encoder = FoldEncoders.of([fold.encoder for fold in folds])
        for k, fold in enumerate(folds):
            rankers: dict[str, scorers.Scorer] = {
                name: scorers.Transformed([encoder.selector(k)], ranker)
                for name, ranker in fold.rankers.items()
            }
            new[k] = blend.Fold(rankers, fold.weights)
    return blend.Ranking(encoder, new, fold_of, ranker_scores)


def _record(
    source: LabelledTable,
    answers: Answers | None,
    audits: tuple[JoinedAudit, ...],
) -> Record:
    """Return the record of the answers, each under its round or its audit."""
    record, name = Record(source.n_rows), "the stored findings"
    for joined in audits:
        own = joined.audit
        lines = new_lines(joined.rows, own.answers, name, audit=own.name)
        record = record.plus(lines[lines.answer.notna()], source.name_row)
    if answers is not None and len(answers.position):
        rounds = answers.round.astype(int)
        lines = new_lines(answers.position, answers.y, name, round=rounds)
        from_audits = lines.row.isin(record.lines.row) & (rounds == 0)
        record = record.plus(lines[~from_audits], source.name_row)
    return record


def _from_first_format(state: State) -> None:
    """Rearrange the state of 0.2.0, which knew at most one audit."""
    schema = state["_schema"].converted()
    state["source"] = ScreenedTable(
        state["_table"], state["_rows"], {}, state["_indexed"], schema
    )
    if state["_audit"] is None:
        return
    # The first findings were not kept: take these without the audit's ranker.
    folds = [
        Fold(f.encoder, dict(list(f.rankers.items())[:-1]), f.weights[:-1])
        for f in state["_folds"]
    ]
    without_audit = {
        "hidden": None,
        "probabilities": None,
        "_folds": folds,
        "_each": state["_each"][:, :-1],
    }
    first = _as_findings(state | without_audit)
    first.scores = first._ranking.scores()
    state["_first"] = first
    state["audit"], state["_audits"] = state["_audit"], (state["_audit"],)
