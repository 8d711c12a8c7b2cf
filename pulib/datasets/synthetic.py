"""Generators of problems whose true p(y=1 | x) is known."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from pulib.core.types import Array, Rng, Seed
from pulib.inputs.arguments import (
    check_count,
    check_number,
    check_prior,
    check_seed,
)

# Larger requests are refused, since they would exhaust the memory.
MOST_ROWS, MOST_CELLS = 10**8, 10**9


class Problem(NamedTuple):
    """Rows `X`, their true classes `y`, and the true p(y=1 | x)."""

    X: Array
    y: Array
    probability: Array


def make_gaussians(
    n_rows: int = 1000,
    *,
    n_features: int = 2,
    prior: float = 0.4,
    distance: float = 3.0,
    random_state: Seed = None,
) -> Problem:
    """Draw two unit Gaussians, `distance` apart along feature 0.

    Examples
    --------
    >>> X, y, probability = make_gaussians(500, random_state=0)
    >>> X.shape
    (500, 2)
    """
    rng = check_seed(random_state)
    check_number("distance", distance, 0, np.inf)
    check_count("n_rows", n_rows, 1, MOST_ROWS)
    check_count("n_features", n_features, 1, MOST_CELLS // n_rows)
    y = _draw_classes(n_rows, prior, rng)
    X = rng.normal(size=(n_rows, n_features))
    X[:, 0] += distance * (y - 0.5)
    log_density_ratio = distance * X[:, 0]
    return Problem(X, y, expit(log_density_ratio + logit(prior)))


def make_ring(
    n_rows: int = 1000,
    *,
    prior: float = 0.4,
    noise: float = 0.35,
    random_state: Seed = None,
) -> Problem:
    """Draw a ring of positives inside a ring of negatives.

    No line separates them. The log of a row's radius is normal, with
    mean 0 for positives, 1 for negatives, and standard deviation `noise`.
    """
    rng = check_seed(random_state)
    check_number("noise", noise, 1e-6, 10)
    y = _draw_classes(n_rows, prior, rng)
    log_radius = rng.normal(loc=1 - y, scale=noise)
    angle = rng.uniform(0, 2 * np.pi, n_rows)
    radius = np.exp(log_radius)
    X = np.array([radius * np.cos(angle), radius * np.sin(angle)]).T
    log_density_ratio = (0.5 - log_radius) / noise**2
    return Problem(X, y, expit(log_density_ratio + logit(prior)))


def _draw_classes(n_rows: int, prior: float, rng: Rng) -> Array:
    """Draw y for each row, which is 1 with the chance `prior`."""
    check_count("n_rows", n_rows, 1, MOST_ROWS)
    return (rng.random(n_rows) < check_prior(prior)).astype(int)
