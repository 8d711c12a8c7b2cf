"""Look for signs that the finished fit of LBE or SAREM is wrong."""

import numpy as np
from scipy.special import expit

from pulib.core.types import Array
from pulib.doubts import doubt
from pulib.estimators.factor_models.prior import LARGE_ERROR, SMALL_ERROR
from pulib.estimators.thresholding import check_called_share
from pulib.inputs.training_rows import Rows, check_signal
from pulib.solvers.em import e_step, log_joint, log_likelihood

LABELS_PER_COLUMN = 5  # with fewer, a fit to noise looks like any other


def check_factors(
    logits: list[Array], rows: Rows, *, may_take_s_for_y: bool
) -> None:
    """Raise any doubts about the logits of h, eta and perhaps rho.

    `may_take_s_for_y` is true of a flexible h that was given no prior.
    """
    s, w = rows.labelled, rows.U
    mean_h = float(w @ expit(logits[0]))
    p_label = np.exp(log_likelihood(*log_joint(np.ones_like(s), *logits)))

    # These are training rows, which d columns of pure noise would also fit, by
    # about sqrt(d) standard deviations.
    d = np.prod(rows.X.shape[1:])
    if s.sum() > LABELS_PER_COLUMN * d:
        check_signal(rows.auc(p_label), rows, deviations=1 + np.sqrt(d))

    if may_take_s_for_y and rows.labelled_share > (1 - SMALL_ERROR) * mean_h:
        doubt(
            "no-hidden",
            "This fit finds almost no hidden positives. That may be so, but "
            "a flexible model can also mistake s for y. Pass prior.",
        )

    # With noise, exchanging h with 1 - h and eta with rho fits just as well.
    # In the right reading, labelled rows are the likelier to be positive.
    if len(logits) == 3:
        q = e_step(*log_joint(s, *logits))
        if rows.P @ q <= w @ q:
            doubt(
                "reversed",
                "This fit labels negatives as readily as positives, so "
                "classes may be reversed. Raise warm_up, or use "
                'noise_model="constant".',
            )

    expected_share = w @ p_label
    by_chance = 2 * np.sqrt(rows.labelled_share * (w @ w))
    if abs(expected_share - rows.labelled_share) > max(
        LARGE_ERROR * rows.labelled_share, by_chance
    ):
        doubt(
            "miscalibrated",
            f"This fit expects {expected_share:.1%} of the rows to be "
            f"labelled, but {rows.labelled_share:.1%} are, so its "
            "probabilities are off. Check any prior, and give a classifier no "
            "class_weight.",
        )
    check_called_share(logits[0] > 0, rows, np.clip(mean_h, 1e-9, 1 - 1e-9))
