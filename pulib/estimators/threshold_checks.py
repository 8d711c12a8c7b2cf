"""Compare what a fit calls positive with the prior."""

import numpy as np

from pulib.core.thresholds import prior_threshold
from pulib.core.types import Array, Mask
from pulib.doubts import doubt
from pulib.inputs.training_rows import Labels

# Overlap makes a good classifier call the rarer class less often than it
# occurs, and never much more often.
TOO_MANY, TOO_FEW = 1.5, 0.25
STANDARD_ERRORS = 3


def cut_at_prior(g: Array, rows: Labels, prior: float) -> float:
    """Return the score that a share `prior` of the population exceeds."""
    population = rows.U > 0
    threshold = prior_threshold(g[population], prior, rows.U[population])
    called = rows.U @ (g > threshold)
    allowed = min(0.1, prior / 3, (1 - prior) / 3)
    if abs(called - prior) > max(allowed, np.median(rows.U[population])):
        doubt(
            "tied-scores",
            f"So many rows share one score that {called:.1%} are called "
            f"positive, not {prior:.1%}. The features may take too few "
            "values, or sigma may be too small for their units.",
        )
    return threshold


def check_called(
    positive: Mask, rows: Labels, prior: float, too_few: float = TOO_FEW
) -> None:
    """Doubt a cut at 0 that calls a share far from the prior."""
    called = rows.U @ positive
    remedy = "Check prior, or try another reg or model."
    rare, found = (prior, called) if prior < 0.5 else (1 - prior, 1 - called)
    noise = 2 * np.sqrt(rare * rows.U @ rows.U)
    if positive.all() or not positive.any():
        doubt("one-class", f"This fit puts every row in one class. {remedy}")
    elif abs(found - rare) > noise and not too_few < found / rare < TOO_MANY:
        doubt(
            "called-share",
            f"This fit calls {called:.1%} of the rows positive, though the "
            f"prior is {prior:.1%}. Its ranking may be sound all the same. "
            + remedy,
        )


def check_cut(g: Array, rows: Labels, prior: float) -> None:
    """Under SCAR, also doubt a cut at 0 that the prior's cut clearly beats."""
    check_called(g > 0, rows, prior)
    if (g > 0).all() or (g <= 0).all():  # one class: that was said
        return
    top = g > prior_threshold(g[rows.U > 0], prior, rows.U[rows.U > 0])
    gains = (rows.U - 2 * prior * rows.P) * (1.0 * (g > 0) - top)
    noise = 2 * np.linalg.norm(np.bincount(rows.group, gains))
    if gains.sum() > max(noise, TOO_FEW * min(prior, 1 - prior)):
        doubt(
            "called-share",
            f"This fit calls {rows.U @ (g > 0):.1%} of the rows positive, "
            f"though the prior is {prior:.1%}, and its labels favour a cut "
            "at that share. Try PUSB or DRSB, which cut there.",
        )


def check_region(inside: Mask, rows: Labels, prior: float) -> None:
    """Doubt a prior that puts more positives in a region than it has rows."""
    P, U = rows.P @ inside, rows.U @ inside
    influence = prior * rows.P * (inside - P) - rows.U * (inside - U)
    noise = np.linalg.norm(influence) + prior * rows.P.max()
    if prior * P - U > STANDARD_ERRORS * noise:
        doubt(
            "prior-contradicted",
            f"These rows contradict prior={prior:.4g}: the top-ranked ones "
            "hold too many labels. The prior is too high, or the labels are "
            "biased, and this score flatters. No score can choose the prior.",
        )
