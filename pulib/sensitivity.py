"""How much do the answers depend on the prior?"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.utils import _safe_indexing, indexable

from pulib import _checks, metrics
from pulib._types import Array, Column, Seed, Table
from pulib._wrapped import final_step, fresh_copy
from pulib.cross_validation import stratified_folds
from pulib.samples import sample_weights


def sweep_prior(
    model: Any,
    X: Table,
    s: Column,
    priors: Iterable[float],
    *,
    propensity: Column = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> dict[str, Array]:
    """Refit a model at each prior, and estimate its metrics at that prior.

    Every fit uses the same two thirds of the rows, and the metrics come
    from the other third. They assume each prior in turn to be true, so
    they show how much it matters, and cannot choose it.

    Parameters
    ----------
    model : an estimator with a `prior`, or a Pipeline that ends in one
        It is cloned. Its own prior, or else the middle one of `priors`, is
        the reference for "changed".
    X, s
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
    rng = _checks.check_seed(random_state)
    model = fresh_copy(model, rng)  # seeded, so that only the prior varies
    if not hasattr(final_step(model), "prior"):
        raise ValueError(f"{final_step(model)} has no prior to vary.")
    sampling = getattr(final_step(model), "sampling", "single-sample")
    _checks.check_aligned(X, s)
    labelled = _checks.check_labels(s, np.shape(X)[0])[0]
    _checks.check_enough(labelled, 5, "A sweep")
    if not (np.iterable(priors) and (priors := list(priors))):
        raise ValueError("priors must be a list of one or more priors.")
    grid = sorted({_checks.check_prior(p, labelled, sampling) for p in priors})
    reference = final_step(model).prior
    reference = grid[len(grid) // 2] if reference is None else reference
    held_out = stratified_folds(labelled, 3, rng) == 2
    train = _safe_indexing(indexable(X)[0], ~held_out)
    if propensity is not None:
        chances = _checks.check_chances(
            "propensity", propensity, len(labelled)
        )
        propensity = chances[held_out]

    def scores_at(prior: float) -> Array:
        fit = clone(model)
        # Rounding can leave the training rows a shade over the prior.
        floor = labelled[~held_out].mean() * (sampling == "single-sample")
        final_step(fit).prior = max(prior, floor)
        return fit.fit(train, labelled[~held_out]).decision_function(X)

    _checks.check_prior(reference, labelled, sampling)
    wanted = sorted({*grid, reference})
    fits = Parallel(n_jobs)(map(delayed(scores_at), wanted))
    scores = dict(zip(wanted, fits, strict=True))
    called = np.array([scores[p] > 0 for p in grid])
    U = sample_weights(labelled, sampling)[1]
    sweep = {
        "prior": np.array(grid),
        "called": called @ U,
        "changed": (called != (scores[reference] > 0)) @ U,
    }
    for name, metric in metrics.METRICS.items():
        values = []
        for prior in grid:
            g = scores[prior][held_out]
            known = {"prior": prior, "sampling": sampling}
            values.append(
                metric(
                    labelled[held_out],
                    g if name == "roc_auc" else g > 0,
                    propensity=propensity,
                    **({} if name == "recall" else known),
                )
            )
        sweep[name] = np.array(values)
    return sweep | {"predictions": called}
