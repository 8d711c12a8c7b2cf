"""Turn scores into probabilities, by an audit's answers and its count."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm, truncnorm

from pulib.core.design import with_constant
from pulib.core.risks import WeightedRisk
from pulib.core.types import Array
from pulib.shortlist.audits.audit import Audit
from pulib.shortlist.audits.strata import adding_up
from pulib.solvers.newton import minimise

KNOT, BEND = 0.9, 0.3  # where the calibration may bend, and how freely


@dataclass(frozen=True)
class _Offset:
    """A risk whose scores start from `start`, not from 0."""

    risk: WeightedRisk
    start: Array

    def value(self, g: Array) -> float:
        return self.risk.value(self.start + g)

    def gradient(self, g: Array) -> Array:
        return self.risk.gradient(self.start + g)

    def curvature(self, g: Array) -> Array:
        return self.risk.curvature(self.start + g)


def probabilities(scores: Array, audit: Audit, known: Array) -> Array:
    """Return each row's chance of being positive.

    The `known` answers are taken as they are. The other unlabeled rows share
    the positives that the audit leaves to be found.
    """
    chances, unlabeled = known.copy(), np.flatnonzero(audit.draw.chances)
    others = unlabeled[np.isnan(chances[unlabeled])]
    if others.size:
        left = expected_left(audit, int(np.nansum(known)))
        left = np.clip(left, 1e-3, len(others) - 1e-3)
        chances[others] = adding_up(_logits(scores, audit)[others], left)
    chances[audit.draw.labelled] = 1
    return chances


def expected_left(audit: Audit, n_found: int) -> float:
    """Return how many hidden positives we expect beyond those found.

    That is the audit's count minus the finds, until the finds draw near it.
    Finds that pass the estimate show that it was too low, and not that none
    is left. So we take the count's error to be normal, and never expect fewer
    than the mean excess of a count that is known to lie above its estimate
    and above the finds.
    """
    own = audit.pooled()  # its count before any later finds raised it
    z = norm.ppf((1 + audit.level) / 2)
    spread = max((own.hidden_interval[1] - own.hidden) / z, 1e-9)
    passed = np.clip((n_found - own.hidden) / spread, 0, 30)
    excess = spread * (truncnorm.mean(passed, np.inf) - passed)
    return max(own.hidden - n_found, float(excess))


def _logits(scores: Array, audit: Audit) -> Array:
    """Fit a rising line to the audit's answers. It may bend near the top.

    There chances often level off, and a straight line would promise too much.
    The draw went by the scores, so a regression on them needs no weights.
    """
    checked, y = audit.draw.answered(audit.answers)
    knot = np.quantile(scores[audit.draw.chances > 0], KNOT)
    above, slopes = (scores - knot).clip(min=0), np.ones(2)
    if 0 < y.sum() < len(y):
        terms = np.column_stack([scores, BEND * above])[checked]
        risk = _Offset(WeightedRisk(y, 1 - y), scores[checked])
        b = minimise(with_constant(terms), risk, 0.05).b
        slopes = (1 + np.cumsum([b[0], BEND * b[1]])).clip(min=0)
    return slopes[0] * scores.clip(max=knot) + slopes[1] * above
