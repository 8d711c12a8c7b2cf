"""EM for the model P(s=1 | x) = h eta + (1 - h) rho.

The three *factors* are the classifier h = P(y=1 | x), the propensity
eta = P(s=1 | y=1, x), and the noise rho = P(s=1 | y=0, x). ``a``, ``b`` and
``r`` are their logits, one for each row. Without ``r``, rho is 0: no negative
is ever labelled.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import optimize

from pulib.core.losses import log_sigmoid
from pulib.core.risks import WeightedRisk
from pulib.core.types import Array, Mask, Rng


def log_joint(
    s: Array, a: Array, b: Array, r: Array | None = None
) -> tuple[Array, Array]:
    """Return log P(y=1, s | x) and log P(y=0, s | x)."""
    sign = 2.0 * s - 1  # 1 - sigmoid(z) is sigmoid(-z)
    log_h = log_sigmoid(a)
    log_not_h = log_h - a
    positive = log_h + log_sigmoid(sign * b)
    if r is None:  # a negative is never labelled
        return positive, np.where(s, -np.inf, log_not_h)
    return positive, log_not_h + log_sigmoid(sign * r)


def log_likelihood(positive: Array, negative: Array) -> Array:
    """Return log P(s | x), from the two results of `log_joint`."""
    # This is np.logaddexp, but several times faster.
    gap = np.abs(positive - negative)
    return np.maximum(positive, negative) - log_sigmoid(gap)


def e_step(positive: Array, negative: Array) -> Array:
    """Return q = P(y=1 | x, s), from the two results of `log_joint`."""
    return np.exp(log_sigmoid(positive - negative))


def m_step_risks(s: Array, q: Array, w: Array) -> list[WeightedRisk]:
    """Return the logistic regressions that fit h, eta and rho.

    `w` holds the rows' weights, which are 1/n in a plain sample.
    """
    yes, no = w * q, w * (1 - q)
    return [
        WeightedRisk(yes, no),  # h: predict y
        WeightedRisk(yes * s, yes * (1 - s)),  # eta: s, if y = 1
        WeightedRisk(no * s, no * (1 - s)),  # rho: s, if y = 0
    ]


class Factor(Protocol):
    """A model of h, eta or rho on the training rows, as EM sees it.

    `theta` stands for its parameters, which may be of any type. If it is
    `differentiable`, they are a vector, and the factor also has a method
    ``forward(theta)``. That returns the logits, and a function that turns a
    gradient for the logits into the penalised gradient for theta.
    """

    differentiable: bool
    tolerance: float  # the smallest gain in likelihood that it can resolve

    def initial(self, rng: Rng) -> Any:
        """Return the parameters from which the first M-step starts."""

    def logits(self, theta: Any) -> Array:
        """Return the logit for each training row."""

    def penalty(self, theta: Any) -> float:
        """Return the penalty on the parameters."""

    def refit(self, theta: Any, risk: WeightedRisk) -> Any:
        """Return parameters that minimise the risk plus the penalty."""


class Run(NamedTuple):
    """The outcome of EM from one start.

    `thetas` and `logits` have an entry for each factor, and `history` has the
    objective after each step.
    """

    thetas: list[Any]
    logits: list[Array]
    history: list[float]
    converged: bool


@dataclass
class EM:
    """Maximise the penalised log-likelihood of the labels `s`.

    `factors` are h, eta and perhaps rho, and `w` has the rows' weights.

    Plain EM converges slowly. With `accelerate`, each of its steps is followed
    by L-BFGS on the same objective, which then does most of the climbing. The
    run ends when a further step of EM gains nothing. A `handover` above 1
    gives L-BFGS still more of the work, by making its tolerance that many
    times smaller, and EM's that many times larger.
    """

    factors: Sequence[Factor]
    s: Mask
    w: Array
    accelerate: bool = False
    handover: float = 1.0

    @property
    def tol(self) -> float:
        """The smallest gain that every factor can resolve."""
        return max(factor.tolerance for factor in self.factors)

    def run(
        self, thetas: list[Any], logits: list[Array], max_iter: int
    ) -> Run:
        """Take steps until one gains less than `tol`.

        The first E-step reads `logits`, which may be any guess.
        """
        use_lbfgs = self.accelerate and all(
            factor.differentiable for factor in self.factors
        )
        history: list[float] = []
        while len(history) < max_iter:
            new_thetas = self.step(thetas, logits)
            new_logits = self.logits(new_thetas)
            value = self.likelihood(new_logits) - self.penalty(new_thetas)
            if history and value - history[-1] < self.tol * self.handover:
                return Run(thetas, logits, history, converged=True)
            thetas, logits = new_thetas, new_logits
            history.append(value)
            steps_left = max_iter - len(history)
            if use_lbfgs and steps_left > 0:
                thetas, values = self.lbfgs_steps(thetas, steps_left)
                logits = self.logits(thetas)
                history += values
        return Run(thetas, logits, history, converged=False)

    def step(self, thetas: list[Any], logits: list[Array]) -> list[Any]:
        """Take one E-step and one M-step, and return the new parameters."""
        risks = self.m_step_risks(logits)
        return [
            factor.refit(thetas[k], risks[k])
            for k, factor in enumerate(self.factors)
        ]

    def m_step_risks(self, logits: list[Array]) -> list[WeightedRisk]:
        """Take the E-step, and return the risk that each factor must fit."""
        q = e_step(*log_joint(self.s, *logits))
        return m_step_risks(self.s, q, self.w)

    def logits(self, thetas: list[Any]) -> list[Array]:
        """Return each factor's logits."""
        pairs = zip(self.factors, thetas, strict=True)
        return [factor.logits(theta) for factor, theta in pairs]

    def likelihood(self, logits: list[Array]) -> float:
        """Return the mean log-likelihood of the labels."""
        return float(self.w @ log_likelihood(*log_joint(self.s, *logits)))

    def penalty(self, thetas: list[Any]) -> float:
        """Return the sum of the factors' penalties."""
        pairs = zip(self.factors, thetas, strict=True)
        return sum(factor.penalty(theta) for factor, theta in pairs)

    def lbfgs_steps(
        self, thetas: list[Array], max_iter: int
    ) -> tuple[list[Array], list[float]]:
        """Run L-BFGS on all the factors' parameters at once.

        Return the new parameters, and the objective after each step.
        """
        ends = np.cumsum([len(theta) for theta in thetas])[:-1]

        def loss(flat: Array) -> tuple[float, Array]:
            value, gradient = self.value_and_gradient(np.split(flat, ends))
            return -value, -gradient

        tol = self.tol / self.handover
        flat, losses = lbfgs(loss, np.concatenate(thetas), tol, max_iter)
        return np.split(flat, ends), [-value for value in losses]

    def value_and_gradient(self, thetas: list[Array]) -> tuple[float, Array]:
        """Return the objective, and its gradient for all the parameters.

        Right after an E-step, the M-step's risks have the same gradient as
        the negative log-likelihood. So we can use theirs.
        """
        factors: Any = self.factors  # all of them have `forward`
        passes = [f.forward(thetas[k]) for k, f in enumerate(factors)]
        joint = log_joint(self.s, *(logits for logits, _ in passes))
        risks = m_step_risks(self.s, e_step(*joint), self.w)
        gradients = [
            backward(risks[k].gradient(logits))
            for k, (logits, backward) in enumerate(passes)
        ]
        value = float(self.w @ log_likelihood(*joint)) - self.penalty(thetas)
        return value, -np.concatenate(gradients)


def lbfgs(
    objective: Callable[[Array], tuple[float, Array]],
    start: Array,
    tol: float,
    max_iter: int,
) -> tuple[Array, list[float]]:
    """Minimise by L-BFGS. Return the minimiser, and each step's value."""
    path: list[float] = []

    def record(intermediate_result: optimize.OptimizeResult) -> None:
        path.append(intermediate_result.fun)

    result = optimize.minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        callback=record,
        options={"maxiter": max_iter, "ftol": tol, "gtol": 0},
    )
    return result.x, path
