"""LBE with trees for h: a linear fit finds eta, and then boosting finds h."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import entr, expit, logit

from pulib.core.types import Array, Attributes, Rng
from pulib.doubts import collect_doubts, doubt, unconverged
from pulib.estimators.prior_calibration import given_h, meet_prior
from pulib.estimators.propensity_em import Product
from pulib.estimators.score_models.base import Fit
from pulib.estimators.score_models.cross_fitting import CrossFitted
from pulib.estimators.score_models.encoded import Encoded
from pulib.estimators.score_models.memory import Memory
from pulib.estimators.score_models.trees import Trees, TreesFit, newton_terms
from pulib.inputs.scaling import fit_scaling
from pulib.inputs.splitting import DEFAULT_FOLDS, splits
from pulib.inputs.training_rows import Rows
from pulib.solvers.em import EM, Run, e_step, log_joint
from pulib.tables.encoding import linear_preprocessor, tree_preprocessor

PATIENCE = 20  # trees without a held-out gain, after which boosting stops
# Refitted sooner, eta would explain what the trees have yet to learn.
FIRST_REFIT, REFIT_EVERY = 30, 10
LINE_ROWS = 2000  # of each kind: the linear fit is only a start
ADEQUATE = 0.8  # of the trees' gain in likelihood, for lines to be believed


def fit_boosted(
    product: Product,
    rows: Rows,
    categories: list[int],
    prior: float | None,
    scale: bool,
    rng: Rng,
    width: int = 0,
) -> Attributes:
    """Return LBE's fitted attributes, from rows that `TableReader` has read.

    With a `width`, h takes only that many columns, and only ranks new rows.
    """
    columns = product.propensity_columns(rows.X.shape[1])
    lines = linear_preprocessor(rows.X, categories)
    if scale and not sparse.issparse(rows.X):
        lines = replace(lines, scaling=fit_scaling(lines(rows.X), rows.U))
    linear = replace(
        product,
        model="linear",
        propensity_features=np.flatnonzero(np.isin(lines.source, columns)),
        start_rows=LINE_ROWS,
    )
    folds, seed = splits(rows, DEFAULT_FOLDS, rng), int(rng.integers(2**31))
    X = rows.X[:, :width] if width else rows.X
    numbered, steps = tree_preprocessor(X, categories), product.max_iter
    Z = numbered(X)

    def boosted(start: Run) -> tuple[TreesFit, Run]:
        sums = [Trees(Z, fold, len(categories), seed) for fold in folds]
        return boost(em, start, sums, steps)

    with collect_doubts(quietly=True) as about_lines:
        encoded = replace(rows, X=lines(rows.X))
        remedies = [] if prior else ["prior"]
        em, first, found = linear.fit(encoded, prior, remedies, rng)
        start = meet_prior(em, first, prior, False, steps)[0]
    h, run = boosted(start)
    # Lines that cannot follow the class spend eta on it, and mislead.
    if product.swap is None and not _adequate(em, first, run):
        h, run = boosted(_unbiased(em, start))
        found["settled_by_"], about_lines = "flatness", []
    for record in about_lines:
        if record.kind != "prior-contradicted":  # the trees are checked anew
            doubt(*record)
    if not run.converged:
        unconverged("Boosting", "Raise max_iter.")

    fit: Fit = Encoded(numbered, h)
    if not width:
        fit = CrossFitted(fit, Memory.of(rows, run.logits[0], categories))
    linear.model = "boosting"  # the trees take the place of its h
    run = run._replace(thetas=[h.models, *run.thetas[1:]])
    found |= linear.finish(em, run, fit, rows, prior)
    found["_others"] = [Encoded(lines, other) for other in found["_others"]]
    found |= {"history_": np.array(run.history), "n_iter_": len(run.history)}
    return found | {"propensity_columns_": columns}


def boost(
    em: EM, start: Run, folds: list[Trees], max_iter: int
) -> tuple[TreesFit, Run]:
    """Add a tree to each fold's sum, for as long as held-out rows gain.

    The run has each row's logit of h from the trees that did not see it.
    """
    s, weight = em.s, em.w * len(em.s)
    level = float(logit(np.clip(em.w @ expit(start.logits[0]), 1e-6, 0.999)))
    best = now = start._replace(history=[])
    history: list[float] = []

    def terms(i: Array, sums: Array) -> tuple[Array, Array]:
        a = level + sums
        q = e_step(*log_joint(s[i], a, *(b[i] for b in now.logits[1:])))
        slope, curvature = newton_terms(a, q)
        return weight[i] * slope, weight[i] * curvature

    while len(history) < min(max_iter, len(best.history) + PATIENCE):
        a = np.empty(len(s))
        for trees in folds:
            a[trees.held_out] = level + trees.add(terms)
        logits = [a, *now.logits[1:]]
        history.append(em.likelihood(logits))
        if history[-1] > max(best.history, default=-np.inf):
            best = Run(now.thetas, logits, history.copy(), True)
        if len(history) >= FIRST_REFIT and len(history) % REFIT_EVERY == 0:
            now = given_h(em, now, a, 1)
    n_trees = len(best.history)
    fit = TreesFit([t.booster.model_to_string(n_trees) for t in folds], level)
    return fit, best._replace(converged=len(history) == n_trees + PATIENCE)


def _adequate(em: EM, linear: Run, boosted: Run) -> bool:
    """Say whether the linear fit explains most of what the trees do."""
    share = em.w @ em.s
    blind = -entr(share) - entr(1 - share)
    lines = em.likelihood(linear.logits)
    return lines - blind > ADEQUATE * (boosted.history[-1] - blind)


def _unbiased(em: EM, run: Run) -> Run:
    """Make eta a constant, with the same mean over the positives."""
    (a, _, *r), theta = run.logits, np.zeros_like(run.thetas[1])
    theta[-1] = logit(min(em.w @ em.s / (em.w @ expit(a)), 0.99))
    return run._replace(
        thetas=[run.thetas[0], theta, *run.thetas[2:]],
        logits=[a, np.full(len(a), theta[-1]), *r],
    )
