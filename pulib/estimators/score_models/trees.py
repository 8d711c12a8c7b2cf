"""Gradient-boosted trees for the logit of h, grown by LightGBM."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import expit

from pulib.core.types import Array, Matrix
from pulib.estimators.score_models.base import Fit
from pulib.extras import tables_extra
from pulib.inputs.splitting import Split

__all__ = ["newton_terms"]

# From some rows and their sums so far, to their slopes and curvatures.
Terms = Callable[[Array, Array], tuple[Array, Array]]
LEAST_CURVATURE = 0.3  # as a share of what it would be with y known
SETTINGS = {
    "learning_rate": 0.1,
    "num_leaves": 8,
    "min_data_in_leaf": 20,
    "min_data_per_group": 20,
    "lambda_l2": 5,
    "feature_fraction_bynode": 0.6,
    "objective": "none",
    "num_threads": 1,
    "force_col_wise": True,  # else it times both ways, and results may vary
    "feature_pre_filter": False,  # else a table with no usable column fails
    "verbose": -1,
}
SUMS = {"raw_score": True, "num_threads": 1}  # predict inherits no settings


def newton_terms(g: Array, q: Array) -> tuple[Array, Array]:
    """Return two derivatives of -log P(s | x) by h's logit g.

    The second, the curvature, can be negative, so it is given a floor.
    """
    h = expit(g)
    known = h * (1 - h)
    return h - q, np.maximum(known - q * (1 - q), LEAST_CURVATURE * known)


@dataclass(frozen=True)
class TreesFit(Fit):
    """The mean of some sums of trees, each kept as LightGBM's text."""

    models: list[str]
    intercept: float

    def scores(self, X: Matrix) -> Array:
        sums = [_parsed(text).predict(X, **SUMS) for text in self.models]
        return self.intercept + np.mean(sums, axis=0)


@lru_cache(maxsize=32)
def _parsed(text: str) -> Any:
    return tables_extra("lightgbm").Booster(model_str=text)


class Trees:
    """A growing sum of trees. The first columns of X are categories."""

    def __init__(
        self, X: Matrix, split: Split, n_categories: int, seed: int
    ) -> None:
        self.train, self.held_out = split
        lightgbm = tables_extra("lightgbm")
        settings = SETTINGS | {"seed": seed}
        data = lightgbm.Dataset(X[self.train], params=settings)
        data.set_categorical_feature(list(range(n_categories)))
        self.booster = lightgbm.Booster(settings, data)
        self.unseen, self.sums = X[self.held_out], np.zeros(len(split[1]))

    def add(self, terms: Terms) -> Array:
        """Fit one more tree, and return the held-out rows' sums."""
        before = self.booster.current_iteration()
        self.booster.update(fobj=lambda sums, _: terms(self.train, sums))
        if self.booster.current_iteration() > before:  # it found a split
            self.sums += self.booster.predict(self.unseen, before, **SUMS)
        return self.sums
