"""What PUSB and DRSB share: a score that only ranks, cut at the prior."""

from dataclasses import dataclass
from typing import ClassVar

from pulib import _checks
from pulib._risk_classifier import RiskClassifier
from pulib._types import Array
from pulib.criteria import pu_auc
from pulib.samples import Sample
from pulib.thresholds import prior_threshold


@dataclass(repr=False, eq=False, kw_only=True)
class Ranker(RiskClassifier):
    """Calls positive the share `prior` of the population that ranks top."""

    scoring: str = "auc"

    _choosing: ClassVar[tuple[str, ...]] = ("scoring",)

    def _check_own_arguments(self) -> None:
        _checks.check_choice("scoring", self.scoring, ("auc", "risk"))

    def _criterion(self, g: Array, P: Array, U: Array) -> float:
        if self.scoring == "auc":
            return pu_auc(g, P, U)
        return super()._criterion(g, P, U)

    def _threshold(self, data: Sample) -> float:
        return self._cut(self._scores(data.X)[data.U > 0])

    def _cut(self, g: Array) -> float:
        """Return the threshold for the population's scores."""
        threshold = prior_threshold(g, self.prior_)
        called = (g > threshold).mean()
        if abs(called - self.prior_) > max(0.1, 1 / len(g)):
            _checks.warn(
                f"So many rows share one score that {called:.0%} are called "
                f"positive, not {self.prior_:.0%}. The features may take too "
                "few values, or sigma may be too small for their units."
            )
        return threshold

    @property
    def predict_proba(self) -> None:
        """Not available, since the score only ranks rows."""
        raise AttributeError(
            f"{type(self).__name__} has no predict_proba: under biased "
            "labelling its score keeps the order of p(y=1 | x), but not its "
            "values. Rank with decision_function, or use pulib.LBE."
        )
