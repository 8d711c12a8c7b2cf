"""LBE and SAR-EM: learn the classifier and the labelling bias together."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from pulib.core.risks import WeightedRisk
from pulib.core.types import Array, Attributes, Column, Mask, Rng, Seed, Table
from pulib.doubts import collect_doubts, doubt, unconverged
from pulib.estimators.base import PUClassifier, predict_proba
from pulib.estimators.boosted import fit_boosted
from pulib.estimators.docstrings import documented
from pulib.estimators.propensity_em import Product
from pulib.estimators.score_models.base import Fit, Plan, filled
from pulib.estimators.score_models.cross_fitting import guarded
from pulib.estimators.score_models.factors import FactorFit, Part
from pulib.estimators.table_reader import TableReader
from pulib.inputs.arguments import check_choice, check_prior
from pulib.inputs.labels import check_aligned, check_labels, check_weights
from pulib.inputs.reading import Reader
from pulib.inputs.splitting import DEFAULT_FOLDS
from pulib.inputs.training_rows import Rows
from pulib.solvers.em import Run, e_step, log_joint, log_likelihood
from pulib.solvers.newton import minimise

__all__ = ["propensity_weighted_risk"]

MODELS = ("linear", "mlp")


def propensity_weighted_risk(
    s: Array, eta: Array, w: Array | None = None
) -> WeightedRisk:
    """Let each labelled row stand for 1 / eta positives."""
    w = np.full(len(s), 1 / len(s)) if w is None else w
    positives = np.divide(s, eta, out=np.zeros(len(s)), where=s > 0)
    return WeightedRisk(w * positives, w * (1 - positives))


@dataclass(repr=False, eq=False, kw_only=True)
class PropensityLearner(PUClassifier):
    """The arguments and methods of the estimators that run EM."""

    propensity_features: ArrayLike | None = None
    reg: float | str = "auto"
    swap: bool | None = None
    n_starts: int = 3
    n_members: int | str = "auto"
    max_iter: int = 2000
    scale: bool = True
    random_state: Seed = None

    predict_proba = predict_proba

    def propensity(self, X: Table) -> Array:
        """Return eta(x), the chance that a positive at x is labelled."""
        X = self._read(X)
        return expit(self._others[0].scores(X))

    def posterior(self, X: Table, s: Column) -> Array:
        """Return P(y=1 | x, s), the chance that each row is positive.

        Rank the unlabeled rows by it to find hidden positives.
        """
        return e_step(*self._joint(X, s))

    def _score(self, X: Table, s: Column, sample_weight: Column) -> float:
        check_aligned(X=X, sample_weight=sample_weight)
        each = log_likelihood(*self._joint(X, s))
        w = check_weights(sample_weight, np.ones(len(each), bool))
        return each @ w / w.sum()

    def _joint(self, X: Table, s: Column) -> tuple[Array, Array]:
        check_aligned(X=X, s=s)
        X = self._read(X)
        labelled = check_labels(s, X.shape[0], self.classes_)[0]
        logits = (fit.scores(X) for fit in (self._fitted, *self._others))
        return log_joint(labelled, *logits)


# h alone need not predict s; `check_fit` tests h eta.
@collect_doubts("no-signal")
def _guarded(
    run: Run, whole: FactorFit, plan: Plan, rows: Rows, rng: Rng
) -> tuple[Run, Fit]:
    """Return h, with held-out scores if need be, and the run with that h."""
    h = guarded(whole, plan, rows, DEFAULT_FOLDS, rng)
    thetas = [whole.parameters, *run.thetas[1:]]
    logits = [h.scores(rows.X), *run.logits[1:]]
    return run._replace(thetas=thetas, logits=logits), h


@documented
@dataclass(repr=False, eq=False)
class LBE(PropensityLearner):
    """Labelling bias estimation (Gong et al., 2022), for one sample.

    EM fits P(s=1 | x) = h(x) eta(x), where h is P(y=1 | x) and eta is
    the propensity. The product cannot tell the two apart. So a nearly
    flat factor is taken for eta; otherwise `propensity_features` or
    `prior` decides. Failing those, h is the factor of smaller
    :func:`~pulib.estimators.swap.breadth`, and ``SwapWarning`` is issued.
    ``score`` is the mean log-likelihood of s, and is blind to a swap.

    Unlike the paper's gradient steps from one start, each M-step is a
    full, penalised fit; ``n_starts=1, accelerate=False`` comes nearest.

    Parameters
    ----------
    prior : float, default=None
        p(y=1), labelled rows included. It chooses the reading. Then h's
        intercept moves until h has this mean, and eta is refitted.
    model : "linear", "mlp", "boosting" or a classifier, default="linear"
        The model for h and for eta. But "boosting" is trees for h and a
        logistic eta; it takes categories, dates and blanks, and needs the
        extra ``[tables]``. A scikit-learn classifier or Pipeline
        needs ``predict_proba`` and ``sample_weight``. Flexible models, and
        thousands of columns, can divide the product in many ways, so give
        them `prior`.
    noisy_labels : bool, default=False
        Let negatives be labelled too, with a chance rho(x).
    noise_model : {"constant", "linear", "mlp"}, default="constant"
        With `noisy_labels`, the model for rho.
    warm_up : int, default=10
        With `noisy_labels`, how many iterations first trust every label.
    n_hidden : int, default=16
        The width of any network.
    accelerate : bool, default=True
        Take quasi-Newton steps between EM's, unless `model` is a classifier.
    reg : "auto" or float, default="auto"
        Each factor's ridge penalty, but not the trees'. "auto" is d / 16n for
        n rows of d standardised columns, and twice that with noisy labels.
    $em_settings
    $scale_and_seed

    Attributes
    ----------
    prior_, reg_ : float
        The mean of h over the training rows, and the penalty that was used.
    settled_by_ : str
        What chose the reading: "agreement" (the two are alike), "features",
        "flatness", "prior", "user" or, with the warning, "rule".
    history_ : array
        The penalised mean log-likelihood after each step of the run kept.
        For boosting, the held-out one after each tree.
    parameters_ : list
        For each factor: its weights, the intercept last, or its classifier.
        Trees are a list of LightGBM's model texts, one for each fold.
    confidence_ : array
        With `noisy_labels`, P(y=1 | x, s=1) for each labelled row. It
        errs on the high side, so use it to rank labels, not to count them.
    stretch_, offset_, eta_offset_ : float
        What `prior` did to the logits: h's were multiplied by `stretch_`
        (1, unless a flexible h was too flat) and moved by `offset_`. Eta's
        were moved if the posteriors did not add up to the prior.
    $held_out

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(2000, random_state=0)
    >>> s, _ = label_positives(X, y, 0.7, mechanism="near", random_state=0)
    >>> model = LBE(prior=0.4, random_state=0).fit(X, s)
    >>> bool((model.predict(X) == y).mean() > 0.9)
    True
    """

    prior: float | None = None
    _: KW_ONLY
    model: str | BaseEstimator = "linear"
    noisy_labels: bool = False
    noise_model: str = "constant"
    warm_up: int = 10
    n_hidden: int = 16
    accelerate: bool = True

    def _input(self, X: Table) -> Reader:
        if self.model == "boosting" and not sparse.issparse(X):
            return TableReader.of(X)
        own_noise = self.noisy_labels and self.noise_model != "constant"
        return Reader() if own_noise else super()._input(X)

    def _fit(self, rows: Rows, rng: Rng) -> Attributes:
        check_choice("noise_model", self.noise_model, ("constant", *MODELS))
        if isinstance(self.model, str):
            check_choice("model", self.model, (*MODELS, "boosting"))
        prior = self.prior
        if prior is not None:  # false labels can outnumber the positives
            prior = check_prior(prior, 0 if self.noisy_labels else rows.share)
        product = filled(Product, self)
        if self.model == "boosting":
            levels = getattr(self._reader, "categories", [])
            return fit_boosted(product, rows, levels, prior, self.scale, rng)
        remedies = [] if prior else ["prior"]
        em, run, found = product.fit(rows, prior, remedies, rng)

        def h_from(some: Rows) -> Fit:
            em = product.em(some)
            thetas = em.step(run.thetas, em.logits(run.thetas))
            return product.parts[0].freeze(thetas[0])

        size = product.d if self.model == "linear" else np.inf
        size = 0 if self.n_members == 1 else size
        whole = product.parts[0].freeze(run.thetas[0])
        kept, h = _guarded(run, whole, Plan(h_from, size), rows, rng)
        return found | product.finish(em, kept, h, rows, prior)

    def _rank(self, rows: Rows, rng: Rng, width: int = 0) -> list[Fit]:
        product, prior = filled(Product, self), self.prior
        if self.model == "boosting":
            fit = fit_boosted(product, rows, [], prior, self.scale, rng, width)
            return [fit["_fitted"], fit["_others"][0]]
        run = product.fit(rows, prior, [], rng)[1]
        return [*map(Part.freeze, product.parts, run.thetas)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.model == "boosting"
        return tags

    def _after(self, X: Table, labelled: Mask) -> None:
        if self.noisy_labels:  # in the user's order, which the rows have lost
            s = self.classes_[labelled.astype(int)]
            self.confidence_ = self.posterior(X, s)[labelled]


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class SAREM(PropensityLearner):
    """SAR-EM (Bekker, Robberechts and Davis, 2019).

    It is also called PWE, the propensity-weighted estimator.
    It runs :class:`~pulib.LBE`'s EM with logistic models, then refits h by
    :func:`~pulib.estimators.propensity.propensity_weighted_risk`. The authors
    use one start and no floor; ``n_starts=1, floor=0`` comes nearest.
    ``score`` is the mean log-likelihood of s.

    Parameters
    ----------
    floor : float, default=0.1
        In the refit, no propensity counts as less than this share of
        the positives' mean propensity. Small ones make the refit wild.
    reg : "auto" or float, default="auto"
        Each factor's ridge penalty. "auto" is d / 16n for n rows of d
        standardised columns.
    $em_settings
    $scale_and_seed

    Attributes
    ----------
    prior_, reg_ : float
        The mean of h over the training rows, and the penalty that was used.
    settled_by_ : str
        What chose the reading: "agreement" (the two are alike), "features",
        "flatness", "user" or, with the warning, "rule".
    history_ : array
        The penalised mean log-likelihood after each step of the run kept.
    parameters_ : list
        The weights of h and of eta, each with its intercept last.
    $held_out

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(2000, random_state=0)
    >>> s, _ = label_positives(
    ...     X, y, mechanism="feature", feature=1, random_state=0
    ... )
    >>> model = SAREM(propensity_features=[1], random_state=0).fit(X, s)
    >>> bool((model.predict(X) == y).mean() > 0.9)
    True
    """

    floor: float = 0.1

    def _fit(self, rows: Rows, rng: Rng) -> Attributes:
        product = filled(Product, self)
        em, run, found = product.fit(rows, None, [], rng)
        part, eta = product.parts[0], product.parts[1].freeze(run.thetas[1])
        least = self.floor * rows.share / (rows.U @ expit(run.logits[0]))

        def h_from(some: Rows) -> FactorFit:
            chance = np.maximum(expit(eta.scores(some.X)), least)
            risk = propensity_weighted_risk(some.labelled, chance, some.U)
            if not risk.positive.sum() < 1:  # the risk then has no minimum
                doubt(
                    "no-refit",
                    "The propensities imply more positives than rows, so "
                    "EM's classifier was not refitted. Raise floor or reg.",
                )
                return part.freeze(run.thetas[0])
            Phi = part.factor(some.X).X
            refit = minimise(Phi, risk, part.reg, run.thetas[0])
            if not refit.converged:
                unconverged("The refit", "Raise floor or reg.")
            return part.freeze(refit.b)

        plan = Plan(h_from, product.d)
        kept, h = _guarded(run, h_from(rows), plan, rows, rng)
        return found | product.finish(em, kept, h, rows, None)
