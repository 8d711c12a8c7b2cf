"""What the fits of all models know: the risk and how to judge it."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from pulib import _checks
from pulib._base import PUClassifier
from pulib._types import Array, Seed
from pulib.criteria import chance_spread, pu_auc
from pulib.samples import Sample

SEARCH_ROWS = 4000  # of each kind; a larger table is thinned for the search


@dataclass(repr=False, eq=False)
class RiskFit(PUClassifier):
    """The arguments of every model, and the choices left to a method."""

    prior: float | None = None
    _: KW_ONLY
    sampling: str = "single-sample"
    model: Any = "kernel"
    reg: Any = "auto"
    max_iter: int = 300
    scale: bool = True
    n_jobs: int | None = None
    progress: bool = False
    random_state: Seed = None

    # Arguments that matter only when there are candidates to choose from.
    _choosing: ClassVar[tuple[str, ...]] = ()

    def _risk(self, P: Array, U: Array) -> Any:
        raise NotImplementedError

    def _criterion(self, g: Array, P: Array, U: Array) -> float:
        """Score held-out rows; greater is better."""
        return -self._risk(P, U).value(g)

    def _judge(self, g: Array, P: Array, U: Array) -> Array:
        return np.array([self._criterion(g, P, U), pu_auc(g, P, U)])

    def _record_search(self, sigmas: Array, regs: Array, table: Array) -> None:
        self.cv_results_: dict[str, Array] | None = {
            "sigma": sigmas,
            "reg": regs,
            "score": table[..., 0],
            "auc": table[..., 1],
        }


def check_signal(auc: float, held_out: Sample) -> None:
    """Warn if a held-out AUC could be that of random scores."""
    if auc < 0.5 + 2 * chance_spread(held_out.P, held_out.U):
        _checks.warn(
            "On held-out rows, this fit tells labelled rows from the "
            f"population no better than chance might (AUC {auc:.2f}). Try "
            "more labelled rows, other features or another model."
        )
