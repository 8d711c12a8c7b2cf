"""Read X: as finite numbers, or as it came."""

from decimal import Decimal
from hashlib import blake2b
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_array, validate_data

from pulib.core.design import row_blocks
from pulib.core.types import Array, Column, Matrix, Rng, Table
from pulib.inputs.labels import unmasked

# How the types of categories begin, in pandas, polars and Arrow.
CATEGORIES = ("category", "Categorical", "Enum", "dictionary")
NUMBER = Real | Decimal | np.bool_
BLANK = -np.pi * 1e-9  # a number that no table is likely to hold
MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, with well-spread bits


def named_columns(X: Table) -> list[tuple[Any, Any]]:
    """Return a pandas, polars or Arrow frame's columns; else none."""
    if not hasattr(X, "columns"):
        return []
    if hasattr(X, "iloc"):
        return list(X.items())
    return [(name, X[name]) for name in getattr(X, "column_names", X.columns)]


def take(X: Table, index: Array, axis: int = 0) -> Table:
    """Return some rows or columns, in a table of the same kind."""
    if hasattr(X, "column_names") and not hasattr(X, "iloc"):  # Arrow
        return X.select(index.tolist()) if axis else X.take(index)
    if type(X) is np.ndarray and X.ndim == 2 and X.flags.c_contiguous:
        # Much faster than X[index], but it would misread a mask.
        return X.take(np.arange(X.shape[axis])[index], axis)
    return _safe_indexing(X, index, axis=axis)


def as_numbers(
    X: Table, estimator: BaseEstimator | None = None, reset: bool = True
) -> Matrix:
    """Return X as finite floats, dense or CSR.

    With an estimator, record (`reset`) or compare its columns.
    """
    columns = named_columns(X)
    if others := [name for name, c in columns if not holds_numbers(c)]:
        raise ValueError(
            f"X must hold numbers, but the columns {others} hold text, "
            "categories, dates or blanks. Drop them, encode them (for example "
            "with pandas.get_dummies), or pass as model a classifier that "
            "can read them. find_positives takes such a table as it is."
        )
    if isinstance(X, np.ndarray) and X.dtype.kind in "mM":
        raise ValueError("X holds dates or durations. Turn them into numbers.")
    rules: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64}
    rules |= {"X": unmasked(X), "ensure_all_finite": False}
    if estimator is None or _polars_names(X, estimator, reset):
        X = check_array(rules.pop("X"), input_name="X", **rules)
    else:
        X = validate_data(estimator, reset=reset, **rules)
    if sparse.issparse(X):
        bad = np.unique(X.indices[~np.isfinite(X.data)])
    else:
        bad = np.flatnonzero(~np.isfinite(X).all(axis=0))
    if bad.size:
        names = [columns[j][0] if columns else int(j) for j in bad[:10]]
        raise ValueError(
            f"X has blanks (NaN or masked cells) or infinity in the columns "
            f"{names}. Fill them, for example with SimpleImputer, or pass as "
            "model a classifier that takes blanks."
        )
    return X


def as_it_came(
    X: Table, estimator: BaseEstimator | None = None, reset: bool = True
) -> Table:
    """Return X unchanged, in a form from which rows can be taken."""
    if sparse.issparse(X):
        X = X.tocsr()
    elif not (hasattr(X, "columns") or hasattr(X, "iloc")):
        texts = isinstance(X, list) and any(isinstance(v, str) for v in X)
        X = np.asarray(unmasked(X), dtype=object if texts else None)
    if estimator is not None and not _polars_names(X, estimator, reset):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    return X


def _polars_names(X: Table, estimator: BaseEstimator, reset: bool) -> bool:
    """Record or compare these, which scikit-learn 1.6 cannot read."""
    if not type(X).__module__.startswith("polars.dataframe"):
        return False
    if reset:
        estimator.feature_names_in_ = np.array(X.columns, dtype=object)
        estimator.n_features_in_ = X.width
    known = list(getattr(estimator, "feature_names_in_", []))
    if known and known != X.columns:
        raise ValueError(
            f"X has the columns {X.columns}, but fit saw {known}. They must "
            "be the same, and in the same order."
        )
    return bool(known)


def stand_in(X: Table, text_as_blank: bool = False) -> Matrix:
    """Return floats that are equal where the cells of any table are."""
    if sparse.issparse(X):
        return X.astype(float, copy=False)
    if columns := named_columns(X):
        arrays = (np.asarray(column) for _, column in columns)
        return np.hstack([stand_in(a, text_as_blank) for a in arrays])
    X = np.asarray(X).reshape(len(X), -1)
    if X.dtype.kind not in "biuf":
        code = _number_or_blank if text_as_blank else number_for
        X = np.vectorize(code, otypes=[float])(X)
    X = X.astype(float, copy=False)
    return X if np.isfinite(X).all() else np.where(np.isfinite(X), X, BLANK)


def row_keys(X: Table, blur: int = 0) -> Array:
    """Hash each row to 64 bits, ignoring its numbers' last `blur` bits."""

    def mixed(values: Array) -> Array:
        bits = ((values + 0.0).view(np.uint64) + 2**blur // 2) >> blur
        bits = (bits ^ (bits >> 32)) * MIXER
        return bits ^ (bits >> 29)

    X = stand_in(X)
    salt = np.random.PCG64(0).random_raw(X.shape[1]) | 1
    if sparse.issparse(X):
        return type(X)((mixed(X.data), X.indices, X.indptr), X.shape) @ salt
    return np.concatenate([mixed(X[i]) @ salt for i in row_blocks(*X.shape)])


def distinct(keys: Array) -> tuple[Array, Array]:
    """Return a row for each distinct key, in order, and each row's number."""
    # Asking for the first such row would take a stable sort, which is slow.
    values, number = np.unique_inverse(keys)
    row = np.empty(len(values), dtype=int)
    row[number] = np.arange(len(keys))
    return row, number


def spans(X: Matrix) -> Array:
    """Return each column's range, to divide by: infinite if it is constant."""
    span = X.max(axis=0) - X.min(axis=0)
    span = span.toarray().ravel() if sparse.issparse(X) else span
    return np.where(span > 0, span, np.inf)


def projection(X: Table, rng: Rng) -> Array:
    """Project the rows on a random direction that ignores units."""
    X = stand_in(X)
    return X @ (rng.normal(size=X.shape[1]) / spans(X))


def holds_numbers(column: Column) -> bool:
    kind = column.dtype if hasattr(column, "dtype") else column.type
    values = np.asarray(column)
    if values.dtype == object and "bool" not in str(kind).lower():
        numbers = all(isinstance(value, NUMBER | None) for value in values)
    else:
        numbers = values.dtype.kind in "biufO"
    return numbers and not str(kind).startswith(CATEGORIES)


def number_for(value: object) -> float:
    if isinstance(value, NUMBER):
        return float(value)
    text = str(value).encode(errors="backslashreplace")
    return int.from_bytes(blake2b(text, digest_size=6).digest())


def _number_or_blank(value: object) -> float:
    return float(value) if isinstance(value, NUMBER) else np.nan
