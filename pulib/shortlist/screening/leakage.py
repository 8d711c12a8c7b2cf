"""Judge a column: is it an ID, or does it give the label away?

Hidden positives resemble the labelled ones. So a value that labelled rows
have and unlabeled rows lack is a trace of the labelling, not of the class.
We look for such values with three figures for a set of rows, such as the rows
in which a cell is blank. They are defined in `SetStatistics`.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from pulib.core.types import Array, Mask, Matrix
from pulib.doubts import doubt
from pulib.inputs.splitting import stratified_folds
from pulib.inputs.training_rows import Labels
from pulib.shortlist.storage import Stored
from pulib.shortlist.table import TableRows
from pulib.tables.cells import RawColumn
from pulib.tables.kinds.base import Kind
from pulib.tables.kinds.identifier import Certainty, id_certainty
from pulib.tables.kinds.words import Text

ID_NOTE = "an ID or a row number, which says nothing of the class"
# The cover and purity of a copy of the label. They allow for a few slips.
FULL_COVER, PURE = 0.98, 0.99
NEARLY_PURE = 0.85  # earns a warning, but leaves the decision to the user
# To count at all, a set needs this many of the labelled rows, and this share.
FEWEST_LABELLED, LEAST_COVER = 10, 0.1
LEAST_LIFT = 10  # times likelier for a labelled row to be in it than another
N_FOLDS = 5


@dataclass(frozen=True)
class ColumnProfile(Stored):
    """What screening has learnt of one column.

    Attributes
    ----------
    name : hashable
        The column's name in the table.
    kind : Kind or None
        How the models read it, or None if it is set aside.
    role : {"feature", "id", "label copy", "unused"}
        What it was taken for. Only a feature has a kind.
    auc : float
        How well it alone tells the labelled rows from the others.
    by_user : bool
        Whether the user set it aside.
    is_guess : bool
        Whether it was set aside on a guess, of which the user is warned.
    note, contrast, conversion : str
        Texts for the report: why it was set aside or doubted, how labelled
        rows differ in it, and how its cells were converted.
    """

    name: Hashable
    kind: Kind | None
    role: Literal["feature", "id", "label copy", "unused"]
    note: str = ""
    auc: float = np.nan
    contrast: str = ""
    conversion: str = ""
    by_user: bool = False
    is_guess: bool = False


class SetStatistics(NamedTuple):
    """How some sets of rows relate to the labels. Each array has one per set.

    Attributes
    ----------
    cover : array
        The share of the labelled rows that are in the set.
    others : array
        The share of the unlabeled rows that are in it.
    purity : array
        The share of the set that is labelled. But it is 0 unless the set has
        many labelled rows, and a far greater share of them than of the others.
        For in a table of mostly labelled rows, any set would be pure.
    """

    cover: Array
    others: Array
    purity: Array

    @classmethod
    def of(cls, sets: Matrix, rows: Labels) -> "SetStatistics":
        """Measure the sets, which are the 0/1 columns of a matrix."""
        s, weight = rows.labelled, rows.weight
        labelled = sets.T @ (weight * s)
        unlabeled = sets.T @ (weight * ~s)
        cover, others = labelled / (weight @ s), unlabeled / (weight @ ~s)
        needed = max(min(FEWEST_LABELLED, s.sum()), LEAST_COVER * s.sum())
        has_many = sets.T @ s.astype(float) >= needed
        has_lift = cover >= LEAST_LIFT * (others + 1 / np.sum(~s))
        purity = labelled / np.maximum(labelled + unlabeled, 1e-9)
        return cls(cover, others, np.where(has_many & has_lift, purity, 0))

    @property
    def has_label_copy(self) -> bool:
        """Whether one of the sets is all but the same as the labelled rows."""
        return bool(np.any((self.cover >= FULL_COVER) & (self.purity >= PURE)))


def screen(
    column: RawColumn,
    kind: Kind,
    values: Array,
    sample: TableRows,
    with_finds: TableRows,
    *,
    is_kept: bool,
    is_stated: bool,
) -> ColumnProfile:
    """Judge a column by a sample of the table's rows.

    Parameters
    ----------
    column, kind, values
        The whole column, its kind, and the values that the kind has parsed.
    sample : TableRows
        The rows to judge by, labelled as they were before any checks.
    with_finds : TableRows
        The same rows, with the finds that the user has flagged since.
    is_kept : bool
        Whether the user wants the column used, whatever it looks like.
    is_stated : bool
        Whether the user gave its kind, so that it cannot be an ID.
    """
    certainty = None
    if not (is_kept or is_stated):
        certainty = id_certainty(column, kind, values)
    codes = kind.codes(values)
    levels = np.unique(codes)
    if len(levels) < 2 and certainty is None:
        note = "blank" if np.isnan(levels).all() else "it has one value"
        return ColumnProfile(column.name, None, "unused", note)

    cells = column.cells.iloc[sample.position]
    values, codes = values[sample.position], codes[sample.position]
    indicators = kind.indicators(cells, values, sample.labelled)
    rates = _held_out_label_rates(indicators.matrix, sample)
    auc = sample.as_case_control().auc(rates)
    contrast = ""
    if indicators.names:
        contrast = kind.describe(cells, values, sample.labelled, indicators)
    conversion = kind.conversion_note(column)
    profile = ColumnProfile(
        column.name, kind, "feature", "", auc, contrast, conversion
    )
    if is_kept:
        return profile

    # Four deviations, since a table may have many columns.
    predicts_label = auc > 0.5 + 4 * sample.as_case_control().chance_spread()
    if certainty is not None and certainty != "possible":
        return _as_id(profile, certainty, predicts_label)
    if not indicators.names:
        note = "no two rows share a word"
        return replace(
            profile, kind=None, role="unused", note=note, is_guess=True
        )
    if certainty == "possible" and predicts_label:
        _doubt_possible_id(column, auc)

    # The blank cells, and in a column of a few values the lowest of them.
    flags = [np.isnan(codes)]
    if len(levels) < 4:
        flags.append(codes == levels[0])
    if _follows_flagged_finds(
        kind, codes, flags, indicators.matrix, with_finds
    ):
        return _as_label_copy(profile)

    # In a text, single words are dealt with below, so we ask only if the cell
    # is filled. Elsewhere we take the values that are mostly labelled.
    likely_labelled = ~flags[0] if isinstance(kind, Text) else rates > 0.5
    sets = np.column_stack([likely_labelled, *_with_complements(flags)])
    statistics = SetStatistics.of(sets, sample)
    if statistics.has_label_copy:
        return _as_label_copy(profile)
    if _doubt_after_label(column.name, statistics, sample.sampling):
        profile = replace(profile, note="may have been changed by the label")
    if isinstance(kind, Text):
        leaks = leaky_columns(
            indicators.matrix, with_finds, indicators.names, column.name
        )
        if leaks:
            kind = replace(kind, stop_words=frozenset(leaks))
            note = f"{len(leaks)} words set aside"
            profile = replace(profile, kind=kind, note=note)
    return profile


def leaky_columns(
    matrix: Matrix, rows: Labels, names: Sequence[Any], text: Hashable = None
) -> list[Any]:
    """Name the 0/1 columns that many labelled rows have, and hardly another.

    They are the words of the column `text`, or else a sparse matrix's own.
    """
    cover, _, purity = SetStatistics.of(matrix, rows)
    pure = np.flatnonzero(purity >= PURE)
    leaks = [names[j] for j in pure[np.argsort(-cover[pure])]]
    if leaks:
        what = "columns" if text is None else f"words of {text!r}"
        doubt(
            "telltales",
            f"Some {what} were set aside, {len(leaks)} in all: {leaks[:8]}. "
            "Hardly any unlabeled row has them, so they mark the label, and "
            "cannot point to hidden positives. To use them, pass "
            f"keep={leaks if text is None else [text]}.",
        )
    return leaks


def _as_id(
    profile: ColumnProfile, certainty: Certainty, predicts_label: bool
) -> ColumnProfile:
    note = ID_NOTE
    if certainty == "repeats":
        note += "; if rows that share it belong together, pass it as groups"
    if predicts_label:
        note += "; it predicts the label, and so would have spoilt the list"
    is_guess = certainty != "sure"
    return replace(profile, kind=None, role="id", note=note, is_guess=is_guess)


def _as_label_copy(profile: ColumnProfile) -> ColumnProfile:
    note = "a copy of the label"
    return replace(
        profile, kind=None, role="label copy", note=note, is_guess=True
    )


def _follows_flagged_finds(
    kind: Kind,
    codes: Array,
    flags: list[Mask],
    indicators: Matrix,
    with_finds: Labels,
) -> bool:
    """Say if the column is a copy of the labels as they are in today's table.

    Only exact values are tried. The finds were chosen for their high scores,
    so they may well share a range of some honest number.
    """
    # A filler such as -9999 may stand where another table would have blanks.
    levels, counts = np.unique(codes, return_counts=True)
    sets = [*flags, codes == levels[counts.argmax()]]
    if kind.is_categorical:
        sets.append(_held_out_label_rates(indicators, with_finds) > 0.5)
    matrix = np.column_stack(_with_complements(sets))
    return SetStatistics.of(matrix, with_finds).has_label_copy


def _with_complements(sets: list[Mask]) -> list[Mask]:
    return sets + [~members for members in sets]


def _doubt_possible_id(column: RawColumn, auc: float) -> None:
    doubt(
        "possible-id",
        f"The column {column.name!r} has a different whole number, all of one "
        f"length, in every row, and predicts the label (AUC {auc:.2f}). "
        f"If it is an ID, pass {column.kinds_argument('id')}. If it is a "
        f"measurement, pass {column.kinds_argument('number')}.",
    )


def _doubt_after_label(
    name: Hashable, statistics: SetStatistics, sampling: str
) -> bool:
    """Warn of a column that the label may have changed, and say if we did.

    The first set of rows was chosen by the labels, and the others are flags.
    """
    cover, others, purity = statistics
    suspect = purity >= PURE
    # With case-control sampling, the purity depends on the samples' sizes.
    if sampling == "single-sample":
        suspect |= purity >= NEARLY_PURE
        # So is a flag that most labelled rows have, and few of the others.
        suspect[1:] |= (purity[1:] > 0) & (cover[1:] > 0.5)
    if not suspect.any():
        return False
    worst = np.argmax(np.where(suspect, cover, 0))
    doubt(
        "after-label",
        f"The column {name!r} may have been changed by the label, as a "
        f"treatment is by a diagnosis: {cover[worst]:.0%} of the labelled "
        f"rows have values that {others[worst]:.1%} of the others have. If "
        f"so, pass ignore={[name]}. If not, pass keep={[name]}.",
    )
    return True


def _held_out_label_rates(indicators: Matrix, rows: Labels) -> Array:
    """Return, for each row, the share labelled among rows with its values.

    This is target encoding. Each share comes from the other folds, and is
    shrunk by one row towards the overall share. A row with several indicators,
    as a text has, gets the mean of their shares.
    """
    s, weight = rows.labelled, rows.weight
    fold = stratified_folds(s, N_FOLDS, np.random.default_rng(0))
    overall = weight @ s / weight.sum()
    n_indicators = (indicators @ np.ones(indicators.shape[1])).clip(min=1)
    rates = np.zeros(len(rows))
    for k in range(N_FOLDS):
        training = np.where(fold == k, 0, weight)
        n_labelled = indicators.T @ (training * s)
        shares = (n_labelled + overall) / (indicators.T @ training + 1)
        means = overall + indicators @ (shares - overall) / n_indicators
        rates[fold == k] = means[fold == k]
    return rates
