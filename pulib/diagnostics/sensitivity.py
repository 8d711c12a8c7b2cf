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
from pulib.estimators.ranking import DRSB
from pulib.estimators.threshold_checks import cut_at_prior
from pulib.inputs.arguments import check_argument, check_prior, check_seed
from pulib.inputs.classifiers import final_step, fit_copy, fresh_copy
from pulib.inputs.features import as_it_came
from pulib.inputs.labels import check_aligned, check_chances, check_groups
from pulib.inputs.splitting import splits
from pulib.inputs.training_rows import Labels, grouped


@collect_doubts("prior-contradicted")  # a sweep tries wrong priors on purpose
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

    Every fit uses the same two thirds of the rows, and the metrics come
    from the other third. They assume each prior in turn to be true, so
    they show how much it matters, and cannot choose it.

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
    if not hasattr(last := final_step(model), "prior"):
        raise ValueError(f"{last} has no prior to vary.")
    if not (np.iterable(priors) and (priors := list(priors))):
        raise ValueError("priors must be a list of one or more priors.")
    check_aligned(X=X, s=s, groups=groups, propensity=propensity)
    X, sampling = as_it_came(X), sampling_of(last)
    rows = Labels.of(s, X.shape[0], None, sampling)
    grid = sorted(set(map(check_prior, priors)))
    reference = grid[len(grid) // 2] if last.prior is None else last.prior
    wanted = sorted({*grid, check_prior(reference)})
    if getattr(last, "noisy_labels", False) and wanted[0] < rows.share:
        raise ValueError(
            "The sweep's metrics trust every label, so with noisy_labels "
            f"each prior must exceed the labelled share, {rows.share:.4g}."
        )
    check_prior(wanted[0], rows.share)
    groups = check_groups(groups, len(rows))
    rows = grouped(rows.with_features(X), groups)[0]
    rows.require(5, "A sweep", apart=False)
    seen, unseen = splits(rows, 3, rng)[-1]
    train, groups = rows.take(seen), None if groups is None else groups[seen]
    if propensity is not None:
        chances = check_chances("propensity", propensity, len(rows))
        propensity = chances[unseen]

    def scores_at(prior: float) -> tuple[Array, list[Doubt]]:
        # Rounding can leave the training rows a shade over the prior.
        final_step(candidate := clone(model)).prior = max(prior, train.share)
        # A worker's warnings would be lost.
        with collect_doubts(quietly=True) as doubts:
            fit = fit_copy(candidate, train.X, train.labelled, groups=groups)
        return fit.decision_function(X), doubts

    once = isinstance(last, DRSB)  # its prior sets only the threshold
    fitted = wanted[:1] if once else wanted
    fits = Parallel(n_jobs)(map(delayed(scores_at), fitted))
    at = {prior: g for prior, (g, _) in zip(fitted, fits, strict=True)}
    for record in (record for _, doubts in fits for record in doubts):
        doubt(*record)
    if once:
        g = at[wanted[0]]
        at = {p: g - cut_at_prior(g[seen], train, p) for p in wanted}
    s, table = rows.labelled[unseen], []
    known: dict[str, Any] = {"sampling": sampling, "propensity": propensity}
    for prior in grid:
        g = at[prior][unseen]
        recall = metrics.recall(s, g > 0, propensity=propensity)
        precision = metrics.precision(s, g > 0, prior, **known)
        f1 = metrics.f1(s, g > 0, prior, **known)
        auc = metrics.roc_auc(s, g, prior, **known)
        table.append([recall, precision, f1, auc])
    called = np.array([at[prior] > 0 for prior in grid])
    sweep = {"prior": np.array(grid), "called": called @ rows.U}
    sweep["changed"] = (called != (at[reference] > 0)) @ rows.U
    names = ("recall", "precision", "f1", "roc_auc")
    sweep |= zip(names, np.transpose(table), strict=True)
    return sweep | {"predictions": called}
