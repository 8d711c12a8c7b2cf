"""Checks of what users give for each row: labels, weights and groups."""

from numbers import Real

import numpy as np
from sklearn.utils.validation import check_array, column_or_1d

from pulib.core.types import Array, Column, Mask, Table
from pulib.doubts import doubt


def unmasked(values: Table) -> Table:
    """Turn masked cells into NaN, since ``np.asarray`` drops a mask."""
    if isinstance(values, list) and any(map(np.ma.isMaskedArray, values)):
        values = np.ma.array(values)
    masked = np.ma.isMaskedArray(values) and np.ma.is_masked(values)
    return values.astype(float).filled(np.nan) if masked else values


def check_aligned(*, strictly: bool = False, **given: Column) -> None:
    """Refuse pandas objects that have the same rows in different orders.

    Rows are matched by position, so such objects would be matched wrongly.
    With `strictly`, any two different indexes of one length are refused.
    """
    indexes = {k: v.index for k, v in given.items() if hasattr(v, "iloc")}
    if not indexes:
        return
    first, first_index = next(iter(indexes.items()))
    for name, index in indexes.items():
        if len(index) != len(first_index) or index.equals(first_index):
            continue
        if first_index.isin(index).all():
            fault = "have the same index in different orders"
        elif strictly:
            fault = "are not aligned"
        else:
            continue
        raise ValueError(
            f"{first} and {name} {fault}, and rows are matched by position. "
            f"Pass {name}.loc[{first}.index], or {name}.to_numpy() if the "
            "positions are right."
        )


def check_labels(
    s: Column, n_rows: int, classes: Array | None = None, name: str = "s"
) -> tuple[Mask, Array]:
    """Return which rows are labelled, and the two values of s.

    Given a fitted estimator's `classes`, s may hold only one of them.
    """
    if s is None:
        raise ValueError(
            "s is missing (fit requires y to be passed, but the target y is "
            "None). Pass 1 for labelled rows and 0 for the others."
        )
    if not n_rows:
        raise ValueError("There are no rows, or only empty ones.")
    s = one_for_each_row(name, s, n_rows)
    if s.dtype.kind in "USO" and any(isinstance(v, str | bytes) for v in s):
        raise ValueError(
            f"{name} holds strings, whose order cannot say which is positive. "
            f'Convert it first, for example {name} = ({name} == "positive").'
        )
    if s.dtype == object:
        numbers = Real | np.bool_
        s = np.array([v if isinstance(v, numbers) else np.nan for v in s])
    if s.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be numbers or booleans, not {s.dtype}.")
    if not np.isfinite(s).all():
        raise ValueError(
            f"{name} has blanks (NaN) or infinities. If a blank means "
            f"unlabeled, convert it first: {name} = {name}.fillna(0)."
        )
    values = np.unique(s)
    if classes is not None:
        if not np.isin(values, classes).all():
            raise ValueError(f"s holds {values}, but fit saw {classes}.")
        return s == classes[1], classes
    if len(values) > 2:
        fractions = s.dtype.kind == "f" and (values % 1).any()
        note = " (Unknown label type: continuous)" if fractions else ""
        raise ValueError(
            f"Only binary classification is supported. {name} must hold two "
            f"values, but it holds {len(values)}{note}. Known negatives "
            f"count as unlabeled: use, say, {name} = ({name} == 1)."
        )
    if len(values) == 1:
        missing = "unlabeled" if values[0] > 0 else "labelled"
        raise ValueError(
            f"{name} holds only one class, {values[0]}, so there is no "
            f"{missing} row. Pass rows of both kinds, as 1 and 0."
        )
    if values[0] == 1:
        doubt(
            "label-coding",
            f"{name} is coded 1 and {values[1]:g}, and the greater is read as "
            f"positive. If 1 marks the positives, pass {name} == 1; if not, "
            f"pass {name} == {values[1]:g}.",
        )
    return s == values[1], values


def check_column(name: str, values: Column, n_rows: int) -> Array:
    """Return one finite number for each row."""
    values = one_for_each_row(name, values, n_rows)
    return check_array(values, ensure_2d=False, dtype=float, input_name=name)


def check_chances(name: str, values: Column, n_rows: int) -> Array:
    """Return one probability for each row."""
    chances = check_column(name, values, n_rows)
    if chances.min() < 0 or chances.max() > 1:
        raise ValueError(f"{name} must hold numbers from 0 to 1.")
    return chances


def check_weights(
    sample_weight: Column, n_rows: int, labelled: Mask | None = None
) -> Array:
    """Return each row's weight, which is 1 if none is given.

    If `labelled` is given, both kinds of row must keep some weight.
    """
    if sample_weight is None:
        return np.ones(n_rows)
    weight = check_column("sample_weight", sample_weight, n_rows)
    if weight.min() < 0:
        raise ValueError("sample_weight must not be negative.")
    kinds = (
        [weight] if labelled is None else [weight[labelled], weight[~labelled]]
    )
    if not all(of_one_kind.any() for of_one_kind in kinds):
        raise ValueError(
            "sample_weight is zero for every labelled row, or for every "
            "unlabeled row, which leaves only one class or none."
        )
    return weight


def check_groups(groups: Column, n_rows: int) -> Array | None:
    """Return each row's group as a whole number, or None without groups."""
    if groups is None:
        return None
    groups = one_for_each_row("groups", groups, n_rows)
    if groups.dtype == object:  # blanks and mixed types cannot be sorted
        groups = np.array([repr(v) for v in groups])
        blank = np.isin(groups, ["None", "nan", "<NA>", "NaT"])
    else:
        blank = groups != groups  # true of NaN and NaT
    if blank.any():
        raise ValueError("groups has blanks. Give every row a group.")
    return np.unique(groups, return_inverse=True)[1]


def one_for_each_row(name: str, values: Column, n_rows: int) -> Array:
    """Return the values as a flat array of the right length."""
    values = np.asarray(unmasked(values))
    if values.ndim == 0 or values.size != len(values):
        raise ValueError(
            f"{name} must hold one value for each row: it should be a 1d "
            f"array, but has the shape {values.shape}."
        )
    if len(values) != n_rows:
        raise ValueError(
            f"There are {n_rows} rows, but {name} has {len(values)}."
        )
    return column_or_1d(values, warn=True) if name == "s" else values.ravel()
