"""A fit that first encodes its rows."""

from collections.abc import Callable
from dataclasses import dataclass

from pulib.core.types import Array, Matrix
from pulib.estimators.score_models.base import Fit


@dataclass(frozen=True)
class Encoded(Fit):
    encoding: Callable[[Matrix], Matrix]
    fit: Fit

    def scores(self, X: Matrix) -> Array:
        return self.fit.scores(self.encoding(X))
