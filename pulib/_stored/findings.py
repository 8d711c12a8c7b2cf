"""The classes that 0.2.0 and 0.3.0 pickled in findings, plans and audits.

Each class here receives an old object's state, and turns the object into one
of today's. Scores, answers and counts are carried over as they were.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from pulib.core.types import Array
from pulib.extras import pd
from pulib.inputs.training_rows import Places, Rows
from pulib.shortlist import find, findings
from pulib.shortlist.answers.hashing import cell_hashes
from pulib.shortlist.answers.record import Record, new_lines
from pulib.shortlist.audits import audit, design, draw, plan, sheet
from pulib.shortlist.audits.joining import JoinedAudit
from pulib.shortlist.ranking.blend import Fold, blended
from pulib.shortlist.screening import validation
from pulib.shortlist.screening.leakage import AN_ID
from pulib.tables.frames import unused_name

State = dict[str, Any]


def _become(old: object, new: object) -> None:
    """Change an object in place, since a pickle already refers to it."""
    object.__setattr__(old, "__class__", type(new))
    vars(old).update(vars(new))


class FirstDraw(draw.Draw):
    """A draw of 0.2.0, whose audits keep the counts that they have given."""

    hits = draw.Draw.count  # type: ignore[assignment]

    def tilt(self, size: int) -> float:
        return 1.0


def _places(rows: Rows) -> Places:
    """Convert the rows of 0.2.0, whose X held the positions."""
    return Places(
        rows.labelled, rows.weight, rows.group, rows.sampling, position=rows.X
    )


def _with_hashed_index(state: State) -> State:
    return state | {"index": draw.HashedIndex.of(state.get("index"))}


class Draw:
    def __setstate__(self, state: State) -> None:
        kind = draw.Draw
        if isinstance(state["known"], Rows):
            kind, state = FirstDraw, state | {"known": _places(state["known"])}
        _become(self, kind(**_with_hashed_index(state)))


class ReleasedDraw:
    """A draw of 0.2.0 that 0.3.0 pickled again."""

    def __setstate__(self, state: State) -> None:
        _become(self, FirstDraw(**_with_hashed_index(state)))


class StoredDraw:
    """The draw of an audit that was read from its workbook alone."""

    sheet: "Sheet"

    def __setstate__(self, state: State) -> None:
        own = state.pop("sheet")
        drawn_at = np.array(next(iter(own.ids.values())), dtype=int)
        _become(self, design.StoredDraw(**state, drawn_at=drawn_at))
        vars(self)["sheet"] = own  # until its audit takes it


class Sheet:
    """The drawn rows' cells and IDs, and the whole table's index."""

    ids: dict[Any, list[object]]
    cells: Any
    index: Any
    texts: Any = ()

    def converted(self, with_cells: bool) -> sheet.Sheet:
        position = next(iter(self.ids))
        answer = unused_name("answer", getattr(self.cells, "columns", []))
        frame = pd.DataFrame(self.ids | {answer: None})
        if with_cells and self.cells is not None:
            order = [*dict.fromkeys([*frame, *self.cells])]
            frame = frame[[position, answer]].join(self.cells)[order]
        names = {name: cell_hashes(frame[name]) for name in self.ids}
        return sheet.Sheet(frame, [""] * len(frame), names, answer, self.texts)


class AuditPlan:
    def __setstate__(self, state: State) -> None:
        old_sheet = state["_sheet"]
        index = draw.HashedIndex.of(old_sheet.index)
        drawn = replace(state["_draw"], index=index)
        converted = old_sheet.converted(with_cells=True)
        new = plan.AuditPlan(
            drawn.positions, state["chances"], drawn, converted
        )
        _become(self, new)


class Audit:
    def __setstate__(self, state: State) -> None:
        is_first_format = "_draw" in state
        if is_first_format:
            index = draw.HashedIndex.of(state.pop("_index"))
            state["draw"] = replace(state.pop("_draw"), index=index)
            state |= {"diagnostics_": [], "found_share": None}
        if own := vars(state["draw"]).get("sheet"):
            # A workbook's design held its cells cut short, so they are no use.
            state["sheet"] = own.converted(with_cells=False)
            state["draw"] = replace(state["draw"])
        y = state["answers"]
        every = np.append(y, state.pop("_earlier", ()))
        state["_tally"] = int(np.sum(every >= 0)), int(np.sum(every == 1))
        if not np.any(y == 0):  # blanks among only yeses would not have passed
            state["_unsure"] = tuple(np.flatnonzero(np.isnan(y)).tolist())
        new = audit.Audit(**state)
        if is_first_format:
            new.found_share = new.pooled().found_share
        _become(self, new)


class ScreenedTable:
    def __setstate__(self, state: State) -> None:
        _become(self, _source(**state))


def _source(**fields: Any) -> validation.ScreenedTable:
    """Find the IDs that the user declared, and reword the notes on roles."""
    schema, named = fields["schema"], fields["named"]
    notes = {name: find.ROLES[role] for role, name in named.items()}
    profiles = [
        p._replace(note=notes.get(p.name, p.note)) for p in schema.profiles
    ]
    for profile in profiles:
        if profile.note == "it gives the answers":
            fields["named"] = named | {"answers": profile.name}
    ids = [p.name for p in profiles if p.asked and p.note == AN_ID]
    fields["schema"] = replace(schema, profiles=profiles)
    ignored = [p.name for p in profiles if p.asked]
    return validation.ScreenedTable(
        **fields, declared_ids=ids, ignored=ignored
    )


class Answers:
    """The checked rows of 0.3.0: their positions, answers and rounds."""

    position: Array
    y: Array
    round: Array


class Findings:
    def __setstate__(self, state: State) -> None:
        state.pop("_reliance", None)
        if "_schema" in state:
            _from_first_format(state)
        audits = state.get("_audits", ())
        state["_audits"] = tuple(JoinedAudit(a, a.rows) for a in audits)
        state["_record"] = _record(state.pop("_answers", None), state)
        if origin := state.get("_origin"):
            state["_origin"] = origin._as_origin()
            source = state["source"]
            schema = source.schema.of_used_columns()
            state["source"] = replace(source, schema=schema)
        _become(self, findings.Findings(**state))


def _record(answers: Answers | None, state: State) -> Record:
    """Return the record of the answers, each under its round or its audit."""
    record, source = Record(len(state["scores"])), state["source"]
    name = "the stored findings"
    for own, at in state["_audits"]:
        lines = new_lines(at, own.answers, name, audit=own.name)
        record = record.plus(lines[lines.answer.notna()], source.name_row)
    if answers is not None and len(answers.position):
        rounds = answers.round.astype(int)
        lines = new_lines(answers.position, answers.y, name, round=rounds)
        from_audits = lines.row.isin(record.lines.row) & (rounds == 0)
        record = record.plus(lines[~from_audits], source.name_row)
    return record


def _from_first_format(state: State) -> None:
    """Rearrange the state of 0.2.0, which knew at most one audit."""
    state["source"] = _source(
        table=state.pop("_table"),
        rows=_places(state.pop("_rows")),
        named={},
        indexed=state.pop("_indexed"),
        schema=state.pop("_schema").migrated(),
    )
    if (own := state.pop("_audit")) is None:
        return
    # The first findings were not kept: take these without the audit's ranker.
    folds = [
        Fold(f.encoder, dict([*f.rankers.items()][:-1]), f.weights[:-1])
        for f in state["_folds"]
    ]
    each = state["_each"][:, :-1]
    first: State = state | {"hidden": None, "probabilities": None}
    first |= {"_folds": folds, "_each": each, "_record": Record(len(each))}
    first["scores"] = blended(folds, state["_fold_of"], each)
    state |= {"_first": findings.Findings(**first)}
    state |= {"audit": own, "_audits": (own,)}
