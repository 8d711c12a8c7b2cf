"""Choose between ranking and LBE, without true labels."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.base import clone

from pulib.core.types import Column, Seed, Table
from pulib.doubts import collect_doubts
from pulib.estimators.propensity import LBE
from pulib.estimators.ranking import DRSB
from pulib.inputs.arguments import check_prior
from pulib.inputs.reading import read

__all__ = ["Choice"]

OPPOSED = -0.75
RARE = 0.1
# The most columns for a kernel. Past these, distances say little.
MOST_DENSE, MOST_SPARSE = 1000, 200


class Choice(NamedTuple):
    """An unfitted `model`, and the `correlation` that chose it."""

    model: DRSB | LBE
    correlation: float


@collect_doubts()
def choose_method(
    X: Table,
    s: Column,
    prior: float,
    *,
    sampling: str = "single-sample",
    groups: Column = None,
    random_state: Seed = None,
) -> Choice:
    """Suggest :class:`DRSB` or :class:`LBE`, with its arguments.

    Ranking is the safer choice unless the order assumption fails, that is,
    unless the propensity falls as a positive becomes more certain. So this
    fits LBE, and suggests it only if its two logits correlate below -0.75.
    It is a rule of thumb, and sees only what a linear LBE can see.

    DRSB is linear for over 1,000 columns, or 200 sparse ones. With a prior
    below 0.1 LBE is never suggested, as it ranks a rare class badly. Any
    negative correlation then gives a linear DRSB with a firm penalty, if a
    line finds any signal. Case-control sampling always gives DRSB, and a
    correlation of NaN.

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(2000, prior=0.4, random_state=0)
    >>> s, _ = label_positives(X, y, 0.7, mechanism="near", random_state=0)
    >>> choose_method(X, s, 0.4).model
    LBE(prior=0.4)
    """
    prior = check_prior(prior, sampling=sampling)
    rows = read(X, s, groups=groups, sampling=sampling)[0]
    ranker = DRSB(prior, sampling=sampling, random_state=random_state)
    width = rows.X.shape[1]
    if wide := width > (
        MOST_SPARSE if sparse.issparse(rows.X) else MOST_DENSE
    ):
        ranker.set_params(model="linear")
    if sampling == "case-control":
        return Choice(ranker, np.nan)
    # A swap is no worry here: the correlation is the same both ways.
    fit = LBE(prior, swap=False, random_state=random_state)
    with collect_doubts("called-share", "one-class"):  # its cut is not used
        fit.fit(X, s, groups=groups)
    h = fit.decision_function(X)
    eta = logit(fit.propensity(X).clip(1e-12, 1 - 1e-12))
    varies = h.std() * eta.std() > 0
    correlation = float(np.corrcoef(h, eta)[0, 1]) if varies else 0.0
    if prior >= RARE and correlation < OPPOSED:
        return Choice(LBE(prior, random_state=random_state), correlation)
    if prior < RARE and correlation < 0 and not wide:
        # LBE's own penalty, but counting only the labelled rows as evidence.
        reg = float(f"{fit.reg_ * len(rows) / rows.labelled.sum():.2g}")
        line = clone(ranker).set_params(model="linear", reg=reg)
        with collect_doubts(quietly=True) as doubts:
            clone(line).fit(X, s, groups=groups)
        if all(record.kind != "no-signal" for record in doubts):
            return Choice(line, correlation)
    return Choice(ranker, correlation)
