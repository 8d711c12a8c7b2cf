"""Gradient-boosted trees for the logit of h, grown by LightGBM."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import expit

from pulib.core.types import Array, Matrix
from pulib.estimators.score_models.base import ScoreFunction
from pulib.extras import tables_extra

# Takes the training rows' sums so far, and returns their loss's derivatives.
Derivatives = Callable[[Array], tuple[Array, Array]]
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
# LightGBM's predict inherits none of the settings above.
PREDICT_SETTINGS = {"raw_score": True, "num_threads": 1}


def newton_terms(g: Array, q: Array) -> tuple[Array, Array]:
    """Return the slope and curvature of -log P(s | x) in h's logit g.

    The curvature can be negative, so it is given a floor.
    """
    h = expit(g)
    known = h * (1 - h)
    return h - q, np.maximum(known - q * (1 - q), LEAST_CURVATURE * known)


@dataclass(frozen=True)
class TreesScore(ScoreFunction):
    """The mean of some sums of trees, each kept as LightGBM's text."""

    models: list[str]
    intercept: float

    def decision_function(self, X: Matrix) -> Array:
        sums = [
            _booster(text).predict(X, **PREDICT_SETTINGS)
            for text in self.models
        ]
        return self.intercept + np.mean(sums, axis=0)


@lru_cache(maxsize=32)
def _booster(text: str) -> Any:
    return tables_extra("lightgbm").Booster(model_str=text)


class GrowingTrees:
    """A sum of trees that grows one tree at a time.

    The first `n_categories` columns are categories. `held_out_sums` has the
    sum so far for each row of `X_held_out`.
    """

    def __init__(
        self, X: Matrix, X_held_out: Matrix, n_categories: int, seed: int
    ) -> None:
        lightgbm = tables_extra("lightgbm")
        settings = SETTINGS | {"seed": seed}
        data = lightgbm.Dataset(X, params=settings)
        data.set_categorical_feature(list(range(n_categories)))
        self.booster = lightgbm.Booster(settings, data)
        self.X_held_out = X_held_out
        self.held_out_sums = np.zeros(X_held_out.shape[0])

    def add_tree(self, derivatives: Derivatives) -> None:
        """Fit one more tree, unless no split would help."""
        n_before = self.booster.current_iteration()
        self.booster.update(fobj=lambda sums, _: derivatives(sums))
        if self.booster.current_iteration() > n_before:
            self.held_out_sums += self.booster.predict(
                self.X_held_out, start_iteration=n_before, **PREDICT_SETTINGS
            )

    def as_text(self, n_trees: int) -> str:
        """Return the first trees, in the form that `TreesScore` keeps."""
        return self.booster.model_to_string(n_trees)
