"""Turn scores into probabilities, by an audit's answers and its count."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm, truncnorm

from pulib.core.design import with_constant
from pulib.core.risks import WeightedRisk
from pulib.core.types import Array
from pulib.shortlist.audits.audit import Audit
from pulib.shortlist.audits.strata import Estimate, chances_with_total
from pulib.solvers.newton import minimise

KNOT = 0.9  # the quantile of the scores at which the logit's slope may change
BEND_SCALE = 0.3  # below 1, so that the penalty resists a bend the more
PENALTY = 0.05  # draws the slopes towards 1, since an audit has few answers


@dataclass(frozen=True)
class _RiskWithOffset:
    """A risk of the scores plus an `offset`, which is not fitted."""

    risk: WeightedRisk
    offset: Array

    def value(self, g: Array) -> float:
        return self.risk.value(self.offset + g)

    def gradient(self, g: Array) -> Array:
        return self.risk.gradient(self.offset + g)

    def curvature(self, g: Array) -> Array:
        return self.risk.curvature(self.offset + g)


def probabilities(scores: Array, audit: Audit, answers: Array) -> Array:
    """Return each row's chance of being positive.

    `answers` has 1, 0 or NaN for each row, and is taken as it is. The other
    unlabeled rows share the positives that the audit leaves to be found.
    """
    chances = answers.copy()
    unchecked = np.flatnonzero((audit.draw.chances > 0) & np.isnan(answers))
    if unchecked.size:
        n_left = _expected_left(audit, int(np.nansum(answers)))
        n_left = np.clip(n_left, 1e-3, len(unchecked) - 1e-3)
        logits = _logits(scores, audit)[unchecked]
        chances[unchecked] = chances_with_total(logits, n_left)
    chances[audit.draw.labelled_positions] = 1
    return chances


def count_in_list(
    top: Array, scores: Array, chances: Array, audit: Audit, n_found: int
) -> Estimate:
    """Count the positives in a list of the best unchecked rows.

    The estimate is the sum of their `chances`. The interval rests on the
    audit's draw alone. `n_found` is how many hidden positives are known.
    """
    # The list has no audited row. So we count it together with the audited
    # rows that rank as high, and then take their yeses off again.
    chosen = np.zeros(len(scores), dtype=bool)
    chosen[top] = True
    chosen[audit.rows] = scores[audit.rows] >= scores[top[-1]]
    _, low, high = audit.draw.count(audit.answers, chosen, audit.level)
    n_yeses = np.sum(chosen[audit.rows] & (audit.answers == 1))
    most_left = audit.hidden_interval[1] - n_found
    low, high = low - n_yeses, min(high - n_yeses, len(top), most_left)
    estimate = float(chances[top].sum())
    return Estimate(
        estimate, float(min(low, estimate)), float(max(high, estimate))
    )


def _expected_left(audit: Audit, n_found: int) -> float:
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
    passed_by = np.clip((n_found - own.hidden) / spread, 0, 30)
    excess = spread * (truncnorm.mean(passed_by, np.inf) - passed_by)
    return max(own.hidden - n_found, float(excess))


def _logits(scores: Array, audit: Audit) -> Array:
    """Fit a logistic regression of the answers on the scores, with one bend.

    Near the top the chances often level off, and a straight logit would
    promise too much. The draw went by the scores, so a regression on them
    needs no weights. The intercept is left out, since the count sets it.
    """
    checked, y = audit.draw.answered(audit.answers)
    knot = np.quantile(scores[audit.draw.chances > 0], KNOT)
    below, above = scores.clip(max=knot), (scores - knot).clip(min=0)
    lower_slope = upper_slope = 1.0
    if 0 < y.sum() < len(y):
        # We fit corrections to a slope of 1, which the penalty shrinks.
        terms = np.column_stack([scores, BEND_SCALE * above])[checked]
        risk = _RiskWithOffset(WeightedRisk(y, 1 - y), scores[checked])
        correction, bend, _ = minimise(with_constant(terms), risk, PENALTY).b
        lower_slope = 1 + correction
        upper_slope = lower_slope + BEND_SCALE * bend
    # A higher score never gets a lower chance.
    return max(lower_slope, 0) * below + max(upper_slope, 0) * above
