"""How much do the answers depend on the prior?"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.parallel import Parallel, delayed

from pulib import metrics
from pulib.core.types import Array, Column, Seed, Table
from pulib.doubts import Doubt, collect_doubts, doubt
from pulib.estimators.base import sampling_of
from pulib.estimators.members import scores_for_threshold
from pulib.estimators.ranking import DRSB
from pulib.estimators.thresholding import threshold_at_prior
from pulib.inputs.arguments import check_argument, check_prior, check_seed
from pulib.inputs.classifiers import final_step, fit_copy, fresh_copy
from pulib.inputs.features import as_it_came
from pulib.inputs.labels import check_aligned, check_chances, check_groups
from pulib.inputs.splitting import splits
from pulib.inputs.training_rows import Labels, Rows, with_groups


@collect_doubts(
    ignore=["prior-contradicted"]
)  # a sweep tries wrong priors on purpose
def sweep_prior(
    model: BaseEstimator,
    X: Table,
    s: Column,
    priors: Iterable[float],
    *,
    propensity: Column = None,
    groups: Column = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> dict[str, Array]:
    """Fit a model at each prior, and estimate its metrics at that prior.

    Every fit uses the same two thirds of the rows. The shares that are called
    positive or change are counted on all the rows, and the metrics on the
    third that was held out. The metrics assume each prior in turn to be true,
    so they show how much it matters, and cannot choose it.

    Parameters
    ----------
    model : an estimator with a `prior`, or a Pipeline that ends in one
        It is cloned. Its own prior, or else the middle one of `priors`, is
        the reference for "changed".
    X, s, groups
        As for ``fit``.
    priors : list of float
    propensity : array, optional
        As in :mod:`pulib.metrics`; without it the metrics assume SCAR.
    n_jobs, random_state : int, optional

    Returns
    -------
    dict
        One value for each prior, in rising order: "prior"; "called", the
        share of the population that is called positive; "changed", the
        share whose class differs from the reference's; "recall",
        "precision", "f1" and "roc_auc"; and "predictions", a row of
        booleans for all of X.

    Examples
    --------
    >>> from pulib import DRSB
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(2000, prior=0.4, random_state=0)
    >>> s, _ = label_positives(X, y, 0.5, random_state=0)
    >>> model = DRSB(0.4, model="linear")
    >>> sweep = sweep_prior(model, X, s, [0.3, 0.4, 0.5], random_state=0)
    >>> sweep["changed"].round(1)
    array([0.1, 0. , 0.1])
    """
    rng = check_seed(random_state)
    check_argument("n_jobs", n_jobs)
    model = fresh_copy(model, rng)  # seeded, so that only the prior varies
    estimator = final_step(model)
    if not hasattr(estimator, "prior"):
        raise ValueError(f"{estimator} has no prior to vary.")
    priors = list(priors) if np.iterable(priors) else []
    if not priors:
        raise ValueError("priors must be a list of one or more priors.")
    priors = sorted(set(map(check_prior, priors)))
    reference = estimator.prior
    if reference is None:
        reference = priors[len(priors) // 2]
    to_fit = sorted({*priors, check_prior(reference)})

    check_aligned(X=X, s=s, groups=groups, propensity=propensity)
    X = as_it_came(X)
    labels = Labels.of(s, X.shape[0], None, sampling_of(estimator))
    if (
        getattr(estimator, "noisy_labels", False)
        and to_fit[0] < labels.labelled_share
    ):
        raise ValueError(
            "The sweep's metrics trust every label, so with noisy_labels "
            "each prior must exceed the labelled share, "
            f"{labels.labelled_share:.4g}."
        )
    check_prior(to_fit[0], labels.labelled_share)
    groups = check_groups(groups, len(labels))
    rows = with_groups(labels.with_features(X), groups)
    rows.require(5, "A sweep", count_groups=False)
    train, test = splits(rows, 3, rng)[-1]
    if propensity is not None:
        propensity = check_chances("propensity", propensity, len(rows))[test]

    train_groups = None if groups is None else groups[train]
    scores = _scores_by_prior(model, rows, train, train_groups, to_fit, n_jobs)
    called = np.array([scores[prior] > 0 for prior in priors])
    sweep = {
        "prior": np.array(priors),
        "called": called @ rows.U,
        "changed": (called != (scores[reference] > 0)) @ rows.U,
    }
    estimates = [
        _metrics(labels.take(test), scores[prior][test], prior, propensity)
        for prior in priors
    ]
    for name in estimates[0]:
        sweep[name] = np.array([estimate[name] for estimate in estimates])
    return sweep | {"predictions": called}


def _scores_by_prior(
    model: BaseEstimator,
    rows: Rows,
    train: Array,
    groups: Array | None,
    priors: list[float],
    n_jobs: int | None,
) -> dict[float, Array]:
    """Fit the rows `train` at each prior, and score all the rows."""
    training_rows = rows.take(train)

    def fit_at(prior: float) -> tuple[BaseEstimator, list[Doubt]]:
        candidate = clone(model)
        # By chance, the training rows may have a shade more labels than that.
        final_step(candidate).prior = max(prior, training_rows.labelled_share)
        # The doubts are returned, since a worker's warnings would be lost.
        with collect_doubts(quietly=True) as doubts:
            X, s = training_rows.X, training_rows.labelled
            return fit_copy(candidate, X, s, groups=groups), doubts

    # DRSB's prior sets only its threshold, so one fit serves for all.
    is_drsb = isinstance(final_step(model), DRSB)
    to_fit = priors[:1] if is_drsb else priors
    results = Parallel(n_jobs)(map(delayed(fit_at), to_fit))
    scores = {}
    for prior, (fitted, doubts) in zip(to_fit, results, strict=True):
        scores[prior] = fitted.decision_function(rows.X)
        for record in doubts:
            doubt(*record)
    if not is_drsb:
        return scores

    only_fit, _ = results[0]
    g, drsb = scores[priors[0]], final_step(only_fit)
    g_train = g[train]
    if drsb.n_members_ > 1:
        held_out = drsb.held_out_decision_function_
        g_train = scores_for_threshold(g_train, held_out, training_rows)
    return {
        prior: g - threshold_at_prior(g_train, training_rows, prior)
        for prior in priors
    }


def _metrics(
    labels: Labels, g: Array, prior: float, propensity: Array | None
) -> dict[str, float]:
    """Estimate the metrics of held-out scores g, taking the prior as true."""
    s = labels.labelled
    known: Any = {"sampling": labels.sampling, "propensity": propensity}
    return {
        "recall": metrics.recall(s, g > 0, propensity=propensity),
        "precision": metrics.precision(s, g > 0, prior, **known),
        "f1": metrics.f1(s, g > 0, prior, **known),
        "roc_auc": metrics.roc_auc(s, g, prior, **known),
    }
