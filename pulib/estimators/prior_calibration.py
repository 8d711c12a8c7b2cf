"""Make EM's factors agree with a known prior, and check that they do."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from pulib.core.thresholds import logit_offset as offset
from pulib.core.types import Array
from pulib.doubts import doubt, unconverged
from pulib.estimators.score_models.factors import Given
from pulib.estimators.threshold_checks import check_called
from pulib.inputs.training_rows import Rows, check_signal
from pulib.solvers.em import EM, Run, e_step, log_joint, log_likelihood

STRETCHES = 2.0 ** np.arange(0, 6.5, 0.5)
LABELS_PER_COLUMN = 5  # with fewer, a fit to noise looks like any other
NEAR, FAR = 0.1, 0.25  # errors, as shares of the count that is expected


def meet_prior(
    em: EM, run: Run, prior: float | None, may_stretch: bool, max_iter: int
) -> tuple[Run, tuple[float, float, float]]:
    """Move h to any prior, and refit the other factors.

    Also return h's stretch and offset, and the offset that eta still needs.
    """
    if prior is None:
        return run, (1.0, 0.0, 0.0)
    a, share = run.logits[0], em.w @ em.s

    def moved(a: Array) -> Array:
        return a + offset(a, prior, em.w)

    def likelihood(stretch: float) -> float:
        b = logit(min(share / prior, 0.99))
        return em.likelihood([moved(stretch * a), b])

    # The penalty that many columns need leaves h too flat to reach 1/2.
    called = em.w @ (moved(a) > 0)
    flat = may_stretch and abs(called - prior) > FAR * min(prior, 1 - prior)
    stretch = float(max(STRETCHES, key=likelihood)) if flat else 1.0
    shift = offset(stretch * a, prior, em.w)
    refit = given_h(em, run, stretch * a + shift, max_iter)
    if run.converged and not refit.converged:
        unconverged("EM", "Raise max_iter or reg.")
    a, b, *r = refit.logits
    moves = stretch, shift, 0.0 if r else _eta_offset(em, a, b, prior)
    return run._replace(thetas=refit.thetas, logits=refit.logits), moves


def given_h(em: EM, run: Run, a: Array, max_iter: int) -> Run:
    """Refit the other factors, while h keeps the logits a."""
    rest = replace(em, factors=[Given(a, 0.0), *em.factors[1:]])
    thetas, logits = [np.empty(0), *run.thetas[1:]], [a, *run.logits[1:]]
    return rest.run(thetas, logits, max_iter)


def _eta_offset(em: EM, a: Array, b: Array, prior: float) -> float:
    """Move eta until the posteriors add up to the prior, if the labels let."""

    def posteriors(b: Array) -> Array:
        return e_step(*log_joint(em.s, a, b))

    share, total = em.w @ em.s, em.w @ posteriors(b)
    off, hidden = abs(total - prior), prior - share
    if not off > NEAR * hidden > 1e-9:
        return 0.0
    c = offset(b, prior, em.w, posteriors)
    if abs(em.w @ (expit(a) * expit(b + c)) - share) < NEAR * share:
        return c
    if off > max(FAR * hidden, 2 * np.sqrt(prior * em.w @ em.w)):
        doubt(
            "prior-contradicted",
            f"The posteriors add up to {total:.1%} of the rows, "
            f"though prior is {prior:.1%}. Check it, or try another model.",
        )
    return 0.0


def check_fit(
    logits: list[Array], rows: Rows, prior: float | None, flexible: bool
) -> float:
    """Raise any doubts about h, eta and rho; return the mean of h."""
    s, w, (a, *others) = rows.labelled, rows.U, logits
    mean, q = float(w @ expit(a)), e_step(*log_joint(s, a, *others))
    chance = np.exp(log_likelihood(*log_joint(np.ones_like(s), a, *others)))
    labels, d = w @ chance, np.prod(rows.X.shape[1:])
    if s.sum() > LABELS_PER_COLUMN * d:  # d columns of noise fit this well
        check_signal(rows.auc(chance), rows, 1 + np.sqrt(d))
    if prior is None and flexible and rows.share > (1 - NEAR) * mean:
        doubt(
            "no-hidden",
            "This fit finds almost no hidden positives. That may be so, but "
            "a flexible model can also mistake s for y. Pass prior.",
        )
    # h <-> 1 - h with eta <-> rho fits as well, unless rho < eta.
    if len(others) > 1 and rows.P @ q <= w @ q:
        doubt(
            "reversed",
            "This fit labels negatives as readily as positives, so classes "
            'may be reversed. Raise warm_up, or use noise_model="constant".',
        )
    noise = 2 * np.sqrt(rows.share * w @ w)
    if abs(labels - rows.share) > max(FAR * rows.share, noise):
        doubt(
            "miscalibrated",
            f"This fit expects {labels:.1%} of the rows to be labelled, but "
            f"{rows.share:.1%} are, so its probabilities are off. Check any "
            "prior, and give a classifier no class_weight.",
        )
    check_called(a > 0, rows, np.clip(mean, 1e-9, 1 - 1e-9))
    return prior or mean
