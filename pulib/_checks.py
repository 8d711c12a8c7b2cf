"""Every check of users' input, for all estimators and tools."""

import inspect
import numbers
import warnings
from collections.abc import Collection, Iterable
from datetime import date, timedelta
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import (
    check_array,
    column_or_1d,
    validate_data,
)

from pulib._types import Array, Column, Mask, Matrix, Seed, Table

SAMPLINGS = ("single-sample", "case-control")
FEW_ROWS = 10


class UnreliableFitWarning(UserWarning):
    """The fit finished, but the data do not support trusting it."""


def warn(message: str, category: type[Warning] = UnreliableFitWarning) -> None:
    """Warn at the caller's own line, however deep the cause lies."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == "pulib":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_unconverged(what: str, remedy: str) -> None:
    warn(f"{what} did not converge. {remedy}", ConvergenceWarning)


def check_features(
    X: Table, estimator: Any = None, *, reset: bool = True
) -> Matrix:
    """Return X as finite floats, dense or CSR.

    With an estimator, record (`reset`) or compare its columns.
    """
    if hasattr(X, "iloc") and X.ndim == 2:
        text = [
            name
            for name, column in X.items()
            if column.dtype.kind not in "biuf"
            and any(isinstance(v, str | date | timedelta) for v in column)
        ]
        if text:
            raise ValueError(
                f"X must hold numbers, but the columns {text} do not. Drop "
                "them, or encode them, for example with pandas.get_dummies."
            )
    rules: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64}
    if estimator is None:
        return check_array(X, input_name="X", **rules)
    return validate_data(estimator, X, reset=reset, **rules)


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
    s = column_or_1d(np.asarray(s), warn=True)
    if len(s) != n_rows:
        raise ValueError(f"There are {n_rows} rows, but {name} has {len(s)}.")
    if s.dtype.kind in "US" or (
        s.dtype == object and any(isinstance(v, str) for v in s)
    ):
        raise ValueError(
            f"{name} holds strings, whose order cannot say which is positive. "
            f'Convert it first, for example {name} = ({name} == "positive").'
        )
    if s.dtype == object:
        s = np.array([v if _is_real(v, bools=True) else np.nan for v in s])
    if s.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must hold numbers or booleans, not {s.dtype}."
        )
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
        continuous = " (Unknown label type: continuous)" * bool(
            s.dtype.kind == "f" and (values % 1).any()
        )
        raise ValueError(
            f"Only binary classification is supported. {name} must hold two "
            f"values, but it holds {len(values)}{continuous}. Known "
            f"negatives count as unlabeled: use, say, {name} = ({name} == 1)."
        )
    if len(values) == 1:
        missing = "unlabeled" if values[0] > 0 else "labelled"
        raise ValueError(
            f"{name} holds only one class, {values[0]}, so there is no "
            f"{missing} row. Pass rows of both kinds, as 1 and 0."
        )
    return s == values[1], values


def check_aligned(X: Table, s: Column) -> None:
    """Refuse pandas objects that hold the same rows in another order."""
    if hasattr(X, "iloc") and hasattr(s, "iloc"):
        rows, others = X.index, s.index
        if (
            not rows.equals(others)
            and len(rows) == len(others)
            and rows.isin(others).all()
        ):
            raise ValueError(
                "X and s have the same index in different orders, and rows "
                "are matched by position. Pass s.loc[X.index], or "
                "s.to_numpy() if the positions are right."
            )


def check_enough(labelled: Mask, needed: int, purpose: str) -> None:
    """Refuse too few rows of either kind, and warn of very few."""
    counts = {"labelled": labelled.sum(), "unlabeled": (~labelled).sum()}
    kind = min(counts, key=lambda name: counts[name])
    if counts[kind] < needed:
        raise ValueError(
            f"{purpose} needs at least {needed} {kind} rows, but s has "
            f"{counts[kind]}."
        )
    if counts[kind] < FEW_ROWS:
        warn(
            f"There are only {counts[kind]} {kind} rows. With fewer than "
            f"{FEW_ROWS}, the result is mostly chance."
        )


def check_prior(
    prior: Any,
    labelled: Mask | None = None,
    sampling: str = "single-sample",
    *,
    held_out: bool = False,
) -> float:
    """Return the prior, if it is possible for these labels.

    A small `held_out` sample may exceed it by chance.
    """
    check_choice("sampling", sampling, SAMPLINGS)
    if not (_is_real(prior) and 0 < prior < 1):
        raise ValueError(
            "prior is the share of positives in the population, p(y=1), and "
            f"must lie strictly between 0 and 1; got {prior!r}. For 40%, "
            "pass prior=0.4. If you do not know it, see pulib.estimate_prior."
        )
    share = 0.0 if labelled is None else labelled.mean()
    slack = 1e-9
    if held_out and labelled is not None:
        slack = 3 * np.sqrt(prior * (1 - prior) / len(labelled))
    if sampling == "single-sample" and prior < share - slack:
        raise ValueError(
            f"prior={prior:.4g} is below the share of labelled rows, "
            f'{share:.4g}. With sampling="single-sample", all rows are one '
            "sample of the population, and prior counts the labelled rows "
            "too. If the positives were collected apart from the unlabeled "
            'rows, that is sampling="case-control".'
        )
    return float(prior)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not any(np.isscalar(value) and value == c for c in choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}; got {value!r}.")


def check_count(name: str, value: Any, least: int = 1) -> None:
    whole = _is_real(value) and isinstance(value, numbers.Integral)
    if not (whole and value >= least):
        raise ValueError(
            f"{name} must be a whole number, {least} or more; got {value!r}."
        )


def check_jobs(n_jobs: Any) -> None:
    if not isinstance(n_jobs, numbers.Integral | None) or n_jobs == 0:
        raise ValueError(
            f"n_jobs must be None, -1 or a count; got {n_jobs!r}."
        )


def check_range(name: str, value: Any, low: float, high: float) -> None:
    if not (_is_real(value) and low <= value <= high):
        raise ValueError(
            f"{name} must be a number from {low} to {high}; got {value!r}."
        )


def check_column(name: str, values: Column) -> Array:
    """Return one finite number for each row."""
    column = check_array(values, ensure_2d=False, dtype=float, input_name=name)
    if column.ndim != 1:
        raise ValueError(
            f"{name} must hold one number for each row, but has the shape "
            f"{column.shape}."
        )
    return column


def check_chances(name: str, values: Column, n_rows: int) -> Array:
    chances = np.asarray(values, dtype=float)
    if chances.shape != (n_rows,) or not np.all(abs(chances - 0.5) <= 0.5):
        raise ValueError(
            f"{name} must hold one number from 0 to 1 for each of the "
            f"{n_rows} rows."
        )
    return chances


def check_grid(name: str, value: Any) -> Array | None:
    """Return the candidates, largest first, or None for "auto"."""
    if isinstance(value, str) and value == "auto":
        return None
    values = list(value) if np.iterable(value) else [value]
    if not values or not all(_is_real(v) and 0 < v < np.inf for v in values):
        raise ValueError(
            f'{name} must be "auto", a positive number or a list of positive '
            f"numbers; got {value!r}."
        )
    return np.unique(np.array(values, dtype=float))[::-1]


def check_seed(random_state: Seed) -> np.random.Generator:
    """Return a generator for any of the usual kinds of seed."""
    if isinstance(random_state, np.random.RandomState):
        random_state = int(random_state.randint(2**31))
    if not isinstance(random_state, np.random.Generator | None):
        check_count("random_state", random_state, 0)
    return np.random.default_rng(random_state)


def refuse_unused(estimator: Any, names: Iterable[str], when: str) -> None:
    """Refuse arguments that were set, but could have no effect."""
    defaults = inspect.signature(type(estimator)).parameters
    for name in names:
        value, default = getattr(estimator, name), defaults[name].default
        if np.ndim(value) or value != default:
            raise ValueError(f"{name} has no effect {when}; leave it out.")


def check_memory(n_floats: float, argument: str) -> None:
    """Refuse a setting beyond scikit-learn's ``working_memory``."""
    needed, limit = n_floats * 8 / 2**20, get_config()["working_memory"]
    if needed > limit:
        raise ValueError(
            f"This fit needs about {needed:,.0f} MiB of working memory, and "
            f"the limit is {limit:,} MiB. Lower {argument}, or raise the "
            "limit with sklearn.set_config(working_memory=...)."
        )


def _is_real(value: Any, *, bools: bool = False) -> bool:
    if isinstance(value, bool | np.bool_):
        return bools
    return isinstance(value, numbers.Real)
