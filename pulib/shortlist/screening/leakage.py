"""Read a column, and see if it gives the label away.

Hidden positives resemble the labelled ones. So a value that labelled rows
have and unlabeled rows lack is a trace of the labelling, not of the class.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pulib.core.types import Array, Mask, Matrix
from pulib.doubts import doubt
from pulib.inputs.splitting import stratified_folds
from pulib.inputs.training_rows import FEW_ROWS, Labels, Places
from pulib.tables.cells import RawColumn
from pulib.tables.kind import Kind
from pulib.tables.kinds.identifier import Id, as_id
from pulib.tables.kinds.words import Text

AN_ID = "an ID or a row number, which says nothing of the class"
REPEATS = "if rows that share it belong together, pass it as groups"
SPOILS = "it predicts the label, and so would have spoilt the list"
A_COPY, NO_WORDS = "a copy of the label", "no two rows share a word"
ALL, SOME = 0.98, 0.1  # of the labelled rows
PURE, NEARLY_PURE = 0.99, 0.85  # the share labelled, of the rows with a value
LIFT = 10  # how many times likelier a suspect value is in a labelled row


class ColumnProfile(NamedTuple):
    """What is known of one column. `kind` is None if it is set aside."""

    name: Hashable
    kind: Kind | None
    note: str
    auc: float = np.nan
    contrast: str = ""
    asked: bool = False  # whether the user set it aside
    typed: str = ""  # how it was converted
    guess: bool = False  # whether it was set aside on a guess


def screen(
    column: RawColumn,
    kind: Kind,
    values: Array,
    sample: Places,
    today: Places,
    wish: str,
) -> ColumnProfile:
    """Judge a parsed column by a sample of its rows.

    `today` has the same rows, with any finds that have been flagged since.
    The user's `wish` is "keep", "kind" if they stated that, or "".
    """
    name, codes, s = column.name, kind.codes(values), sample.labelled
    an_id = None if wish else as_id(kind, column, values)
    if len(levels := np.unique(codes)) < 2 and not an_id:
        note = "blank" if np.isnan(levels).all() else "it has one value"
        return ColumnProfile(name, None, note)
    cells, values = column.cells.iloc[sample.position], values[sample.position]
    traits, codes = kind.traits(cells, values, s), codes[sample.position]
    auc = sample.apart().auc(rate := _held_out_rates(traits.holds, sample))
    how = kind.describe(cells, values, s, traits) if traits.names else ""
    found = ColumnProfile(name, kind, "", auc, how, typed=kind.note(column))
    predicts = auc > 0.5 + 4 * sample.apart().chance_spread()
    if wish == "keep":
        return found
    if an_id and an_id.certainty != "possible":
        why = [AN_ID, *[REPEATS] * (an_id.certainty == "repeats")]
        note = "; ".join(why + [SPOILS] * bool(predicts))
        return found._replace(kind=None, note=note, guess=an_id != Id())
    if not traits.names:
        return found._replace(kind=None, note=NO_WORDS, guess=True)
    if an_id and predicts:
        doubt(
            "possible-id",
            f"The column {name!r} has a different whole number, all of one "
            f"length, in every row, and predicts the label (AUC {auc:.2f}). "
            f"If it is an ID, pass {column.line('id')}. If it is a "
            f"measurement, pass {column.line('number')}.",
        )
    flags = [np.isnan(codes)] + (
        [codes == levels[0]] if len(levels) < 4 else []
    )
    # A filler such as -9999 may stand where another table would have blanks.
    distinct, counts = np.unique(codes, return_counts=True)
    exact = [*flags, codes == distinct[counts.argmax()]]
    # A copy of the label follows later flags too. But so does the range of any
    # number that the finds share, and that is no sign of a copy.
    if kind.has_levels:
        exact.append(_held_out_rates(traits.holds, today) > 0.5)
    if _is_a_copy(np.column_stack([*exact, *np.logical_not(exact)]), today):
        return found._replace(kind=None, note=A_COPY, guess=True)
    if not isinstance(kind, Text):
        return _judged(found, rate > 0.5, flags, sample)
    found = _judged(found, ~flags[0], flags, sample)
    words = [word.strip("“”") for word in traits.names]
    if found.kind and (
        leaks := leaky_tokens(traits.holds, today, words, name)
    ):
        kind = replace(kind, stop_words=frozenset(leaks))
        return found._replace(kind=kind, note=f"{len(leaks)} words set aside")
    return found


def _judged(
    found: ColumnProfile, marked: Mask, flags: list[Mask], rows: Labels
) -> ColumnProfile:
    """Set aside a copy of the label, and doubt what may follow from it."""
    sets = np.column_stack([marked, *flags, *(~flag for flag in flags)])
    if _is_a_copy(sets, rows):
        return found._replace(kind=None, note=A_COPY, guess=True)
    cover, others, purity = _shares(sets, rows)
    suspect = purity >= PURE
    if rows.sampling == "single-sample":  # else the purity is arbitrary
        suspect |= purity >= NEARLY_PURE
        suspect[1:] |= (purity[1:] > 0) & (cover[1:] > 0.5)
    if not suspect.any():
        return found
    j = np.argmax(suspect * cover)
    doubt(
        "after-label",
        f"The column {found.name!r} may have been changed by the label, as a "
        f"treatment is by a diagnosis: {cover[j]:.0%} of the labelled rows "
        f"have values that {others[j]:.1%} of the others have. If so, pass "
        f"ignore={[found.name]}. If not, pass keep={[found.name]}.",
    )
    return found._replace(note="may have been changed by the label")


def _is_a_copy(sets: Matrix, rows: Labels) -> bool:
    """Say if one of these sets of rows is all but the same as the labelled."""
    cover, _, purity = _shares(sets, rows)
    return bool(np.any((cover >= ALL) & (purity >= PURE)))


def leaky_tokens(
    holds: Matrix, rows: Labels, names: list[Any], text: Hashable = None
) -> list[Any]:
    """Name the 0/1 columns that many labelled rows hold, and no others.

    They are the words of a `text`, or else a sparse matrix's own columns.
    """
    cover, _, purity = _shares(holds, rows)
    at = np.flatnonzero(purity >= PURE)
    if found := [names[j] for j in at[np.argsort(-cover[at])]]:
        what = "columns" if text is None else f"words of {text!r}"
        doubt(
            "telltales",
            f"Some {what} were set aside, {len(found)} in all: {found[:8]}. "
            "Hardly any unlabeled row has them, so they mark the label, and "
            "cannot point to hidden positives. To use them, pass "
            f"keep={found if text is None else [text]}.",
        )
    return found


def _shares(holds: Matrix, rows: Labels) -> tuple[Array, Array, Array]:
    """Return, for each 0/1 column, its share of the labelled rows and of the
    others, and its purity: the share of its rows that is labelled.

    That is 0 unless many labelled rows hold it, and far more often than the
    others might, since in a table of mostly labelled rows anything is pure.
    """
    s, w = rows.labelled, rows.weight
    yes, no = holds.T @ (w * s), holds.T @ (w * ~s)
    cover, others = yes / (w @ s), no / (w @ ~s)
    many = holds.T @ (1.0 * s) >= max(min(FEW_ROWS, s.sum()), SOME * s.sum())
    telling = many & (cover >= LIFT * (others + 1 / np.sum(~s)))
    return cover, others, telling * yes / np.maximum(yes + no, 1e-9)


def _held_out_rates(holds: Matrix, rows: Labels) -> Array:
    """Return the share labelled among other rows with each row's traits."""
    s, w, rate = rows.labelled, rows.weight, np.zeros(len(rows))
    fifth = stratified_folds(s, 5, np.random.default_rng(0))
    base, n_traits = w @ s / w.sum(), holds @ np.ones(holds.shape[1])
    for k in range(5):
        seen = w * (fifth != k)
        rates = (holds.T @ (seen * s) + base) / (holds.T @ seen + 1)
        total = base + holds @ (rates - base) / n_traits.clip(min=1)
        rate[fifth == k] = total[fifth == k]
    return rate
