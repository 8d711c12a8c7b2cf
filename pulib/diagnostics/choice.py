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

OPPOSED = -0.75  # below this correlation, the order assumption has failed
RARE = 0.1  # with a smaller prior, LBE ranks badly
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
    negative correlation then gives a linear DRSB with a strong penalty, if
    that finds any signal. Case-control sampling always gives DRSB, and a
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
    rows = read(X, s, groups=groups, sampling=sampling).rows
    ranker = DRSB(prior, sampling=sampling, random_state=random_state)
    most_columns = MOST_SPARSE if sparse.issparse(rows.X) else MOST_DENSE
    is_wide = rows.X.shape[1] > most_columns
    if is_wide:
        ranker.set_params(model="linear")
    if sampling == "case-control":
        return Choice(ranker, np.nan)
    # A swap is no worry here: the correlation is the same both ways.
    lbe = LBE(prior, swap=False, random_state=random_state)
    # Only its logits are used, so it does not matter what it would predict.
    with collect_doubts(ignore=["called-share", "one-class"]):
        lbe.fit(X, s, groups=groups)
    correlation = _correlation_of_logits(lbe, X)
    if prior >= RARE and correlation < OPPOSED:
        return Choice(LBE(prior, random_state=random_state), correlation)
    if prior < RARE and correlation < 0 and not is_wide:
        # LBE's own penalty, but counting only the labelled rows as evidence.
        # It is rounded to two digits, since the user will see it.
        reg = float(f"{lbe.reg_ * len(rows) / rows.labelled.sum():.2g}")
        linear = clone(ranker).set_params(model="linear", reg=reg)
        with collect_doubts(quietly=True) as doubts:
            clone(linear).fit(X, s, groups=groups)
        if all(record.kind != "no-signal" for record in doubts):
            return Choice(linear, correlation)
    return Choice(ranker, correlation)


def _correlation_of_logits(lbe: LBE, X: Table) -> float:
    """Return the correlation of h's logit with eta's; 0 if one is constant."""
    h = lbe.decision_function(X)
    eta = logit(lbe.propensity(X).clip(1e-12, 1 - 1e-12))
    if h.std() == 0 or eta.std() == 0:
        return 0.0
    return float(np.corrcoef(h, eta)[0, 1])
