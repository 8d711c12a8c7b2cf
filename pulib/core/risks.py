"""Risks: functions of the scores g, one score for each row.

``P`` and ``U`` are weights over the rows, each summing to 1, so that
``P @ f`` is the mean of f over the labelled positives and ``U @ f`` its
mean over the population; see :func:`pulib.core.samples.sample_weights`.

A risk is any object with the methods ``value``, ``gradient`` and
``curvature``. The last two give its first and second derivatives with respect
to each row's score. :class:`NonNegativeRisk` has a corner and so lacks them,
but :func:`pulib.solvers.newton.minimise` takes it too.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import expit

from pulib.core.losses import HINGE, LOGISTIC, Loss, logistic_loss
from pulib.core.types import Array

__all__ = [
    "CentroidRisk",
    "NonNegativeRisk",
    "PURisk",
    "SquaredRatioRisk",
    "WeightedRisk",
    "unbiased_risk",
]


class Risk(Protocol):
    """What Newton's method needs of a risk."""

    def value(self, g: Array) -> float: ...
    def gradient(self, g: Array) -> Array: ...
    def curvature(self, g: Array) -> Array: ...


@dataclass
class PURisk:
    """The logistic PU risk, -prior E_P[g] + E_U[log(1 + e^g)]."""

    P: Array
    U: Array
    prior: float

    def value(self, g: Array) -> float:
        positive_term = -self.prior * (self.P @ g)
        unlabeled_term = self.U @ logistic_loss(-g)
        return float(positive_term + unlabeled_term)

    def gradient(self, g: Array) -> Array:
        return -self.prior * self.P + self.U * expit(g)

    def curvature(self, g: Array) -> Array:
        return self.U * LOGISTIC.curvature(g)


@dataclass
class WeightedRisk:
    """Each row counts as a positive and as a negative, by weights.

    With the logistic loss this is weighted logistic regression.
    """

    positive: Array
    negative: Array
    loss: Loss = LOGISTIC

    def value(self, g: Array) -> float:
        f = self.loss.value
        return float(self.positive @ f(g) + self.negative @ f(-g))

    def gradient(self, g: Array) -> Array:
        f = self.loss.slope
        return self.positive * f(g) - self.negative * f(-g)

    def curvature(self, g: Array) -> Array:
        f = self.loss.curvature
        return self.positive * f(g) + self.negative * f(-g)


def unbiased_risk(
    P: Array, U: Array, prior: float, loss: Loss = LOGISTIC
) -> WeightedRisk:
    """Return uPU's risk; with the logistic loss, it is PURisk."""
    return WeightedRisk(prior * P, U - prior * P, loss)


@dataclass
class NonNegativeRisk:
    """nnPU's risk: the part owed to negatives is clipped at 0."""

    P: Array
    U: Array
    prior: float
    loss: Loss = LOGISTIC

    def positive_part(self, g: Array) -> float:
        """Return the loss on the positives."""
        return float(self.prior * self.P @ self.loss.value(g))

    def negative_part(self, g: Array) -> float:
        """Estimate the loss on the negatives, which may come out below 0."""
        negatives = self.U - self.prior * self.P
        return float(negatives @ self.loss.value(-g))

    def value(self, g: Array) -> float:
        """Return the risk that is reported."""
        clipped = max(0.0, self.negative_part(g))
        return self.positive_part(g) + clipped

    def training_gradient(self, g: Array) -> Array:
        """Return the gradient that nnPU's training step descends.

        Once the negative part is below zero, this is not the gradient of
        `value`: the step pushes that part back up instead.
        """
        negatives = self.U - self.prior * self.P
        of_negative_part = -negatives * self.loss.slope(-g)
        if self.negative_part(g) < 0:
            return -of_negative_part  # climb back towards zero
        of_positive_part = self.prior * self.P * self.loss.slope(g)
        return of_positive_part + of_negative_part


@dataclass
class SquaredRatioRisk:
    """uLSIF's risk, E_U[g^2] / 2 - E_P[g]: its minimiser is the ratio r."""

    P: Array
    U: Array

    def value(self, g: Array) -> float:
        return float(self.U @ g**2 / 2 - self.P @ g)

    def gradient(self, g: Array) -> Array:
        return self.U * g - self.P

    def curvature(self, g: Array) -> Array:
        return np.broadcast_to(self.U, g.shape)


@dataclass
class CentroidRisk:
    """LDCE's bound on the hinge risk, in one sample.

    `labelled` and `unlabeled` give their rows the weight 1/n, and
    `hidden` is the share of all rows that are hidden positives.
    """

    labelled: Array
    unlabeled: Array
    hidden: float

    def signed(self) -> Array:
        """Return weights that estimate (1/n) sum_U y g."""
        P = self.labelled / self.labelled.sum()
        return 2 * self.hidden * P - self.unlabeled

    def hinges(self) -> WeightedRisk:
        """Return the labelled rows' loss and the even part."""
        even = self.unlabeled / 2
        return WeightedRisk(self.labelled + even, even, HINGE)

    def value(self, g: Array) -> float:
        return self.hinges().value(g) - float(self.signed() @ g) / 2

    def gradient(self, g: Array) -> Array:
        return self.hinges().gradient(g) - self.signed() / 2

    def curvature(self, g: Array) -> Array:
        return self.hinges().curvature(g)
