"""Checks of settings, such as `prior`, for all estimators and tools."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import fields
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from pulib.core.types import Array, Rng, Seed

SAMPLINGS = ("single-sample", "case-control")
FLAGS = (
    "accelerate",
    "average",
    "noisy_labels",
    "progress",
    "scale",
    "swap",
    "whiten",
)
MOST_MEMBERS = 100
MAY_BE_NONE = ("n_jobs", "patience", "swap")
# The least and the greatest value of each number, and its type.
LIMITS: dict[str, tuple[float, float, type]] = {
    "batch_size": (2, 10**9, Integral),
    "floor": (0, 1, Real),
    "learning_rate": (1e-12, 1, Real),
    "max_iter": (1, np.inf, Integral),
    "n_centres": (1, np.inf, Integral),
    "n_hidden": (1, 10**9, Integral),
    "n_jobs": (-1024, 1024, Integral),
    "n_starts": (1, 1000, Integral),
    "patience": (1, np.inf, Integral),
    "warm_up": (0, np.inf, Integral),
}


def check_arguments(estimator: BaseEstimator) -> None:
    """Refuse a value that is wrong for any model, used here or not."""
    for field in fields(estimator):
        check_argument(field.name, getattr(estimator, field.name))


def check_argument(name: str, value: object) -> None:
    """Check an argument whose name means the same in every estimator."""
    if value is None and name in MAY_BE_NONE:
        return
    if name in FLAGS:
        check_choice(name, value, (True, False))
    elif name in LIMITS:
        check_number(name, value, *LIMITS[name])
    elif name in ("reg", "sigma"):
        check_grid(name, value)
    elif name == "n_members":
        _check_n_members(value)
    if name == "n_jobs" and value == 0:
        raise ValueError("n_jobs must be None, -1 or a count; got 0.")


def _check_n_members(value: object) -> None:
    # The median of two members could not outvote either of them.
    counts = (1, *range(3, MOST_MEMBERS + 1))
    is_count = isinstance(value, Integral) and _is_real(value)
    is_auto = isinstance(value, str) and value == "auto"
    if not (is_auto or (is_count and value in counts)):
        raise ValueError(
            f'n_members must be "auto", 1, or from 3 to {MOST_MEMBERS}; got '
            f"{value!r}."
        )


def check_choice(
    name: str, value: object, choices: Collection[object]
) -> None:
    """Refuse a value that is not one of the choices."""
    if not any(np.isscalar(value) and value == c for c in choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}; got {value!r}.")


def check_number(
    name: str,
    value: object,
    low: float,
    high: float = np.inf,
    kind: type = Real,
) -> None:
    """Refuse anything but a number from `low` to `high`, ends included."""
    with suppress(TypeError, ValueError):
        check_scalar(value, name, kind, min_val=low, max_val=high)
        if _is_real(value):  # check_scalar lets NaN and booleans pass
            return
    what = "a whole number" if kind is Integral else "a number"
    span = f", {low} or more" if high == np.inf else f" from {low} to {high:,}"
    raise ValueError(f"{name} must be {what}{span}; got {value!r}.")


def check_count(
    name: str, value: object, least: int = 1, most: float = np.inf
) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    check_number(name, value, least, most, Integral)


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


def check_prior(
    prior: Any, share: float = 0.0, sampling: str = "single-sample"
) -> float:
    """Return the prior, if it is possible with this share labelled."""
    check_choice("sampling", sampling, SAMPLINGS)
    if not (_is_real(prior) and 0 < prior < 1):
        raise ValueError(
            "prior is the share of positives in the population, p(y=1), and "
            f"must lie strictly between 0 and 1; got {prior!r}. For 40%, "
            "pass prior=0.4. If you do not know it, see pulib.estimate_prior."
        )
    if sampling == "single-sample" and prior < share - 1e-9:
        raise ValueError(
            f"prior={prior:.4g} is below the share of labelled rows, "
            f'{share:.4g}. With sampling="single-sample", all rows are one '
            "sample of the population, and prior counts the labelled rows "
            "too. If the positives were collected apart from the unlabeled "
            'rows, that is sampling="case-control".'
        )
    return float(prior)


def check_seed(random_state: Seed) -> Rng:
    """Return a generator for any of the usual kinds of seed."""
    if isinstance(random_state, np.random.RandomState):
        random_state = int(random_state.randint(2**31))
    if not isinstance(random_state, np.random.Generator | None):
        check_count("random_state", random_state, 0)
    return np.random.default_rng(random_state)


def check_memory(n_floats: float, argument: str) -> None:
    """Refuse a setting beyond scikit-learn's ``working_memory``."""
    needed, limit = n_floats * 8 / 2**20, get_config()["working_memory"]
    if needed > limit:
        raise ValueError(
            f"This fit needs about {needed:,.0f} MiB of working memory, and "
            f"the limit is {limit:,} MiB. Lower {argument}, or raise the "
            "limit with sklearn.set_config(working_memory=...)."
        )


def _is_real(value: object) -> bool:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and value == value  # NaN is not equal to itself
