"""What all estimators share: reading rows, keeping doubts, and predicting."""

from dataclasses import KW_ONLY, dataclass
from importlib import import_module
from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from pulib.core.types import (
    Array,
    Attributes,
    Column,
    Grid,
    Mask,
    Rng,
    Seed,
    Table,
)
from pulib.doubts import collect_doubts
from pulib.estimators.score_models.base import Fit, Goal, named, two_columns
from pulib.estimators.score_models.cross_fitting import guarded
from pulib.estimators.score_models.wrapped import reader_for
from pulib.inputs.arguments import check_arguments, check_seed
from pulib.inputs.labels import check_aligned
from pulib.inputs.reading import Reader, read
from pulib.inputs.splitting import CV, DEFAULT_FOLDS
from pulib.inputs.training_rows import Labels, Rows
from pulib.threads import one_blas_thread


class PUClassifier(ClassifierMixin, BaseEstimator):
    """Base of the estimators, which are dataclasses that define ``_fit``."""

    __metadata_request__fit = {"s": UNUSED, "groups": True}
    __metadata_request__score = {"s": UNUSED}

    def _fit(self, rows: Rows, rng: Rng) -> Attributes:
        """Return the fitted attributes, with the frozen fit as "_fitted"."""
        raise NotImplementedError

    def _rank(self, rows: Rows, rng: Rng) -> list[Fit]:
        """Fit only the score, and any propensity, to rank other rows by.

        That needs no threshold, and no held-out scores for these rows.
        """
        raise NotImplementedError

    def fit(
        self,
        X: Table,
        y: Column = None,
        sample_weight: Column = None,
        groups: Column = None,
        *,
        s: Column = None,
    ) -> Self:
        """Fit to the rows X. If that fails, the estimator stays as it was.

        Each doubt about the fit is a warning, and a :class:`~pulib.Doubt`
        in ``diagnostics_``.

        Parameters
        ----------
        X : array, sparse matrix, or pandas, polars or Arrow frame
            The built-in models, but for boosting, take finite numbers. A
            classifier passed as `model` gets X as it came.
        y, s : one value for each row
            Two names for the labels. The greater value means labelled.
        sample_weight : one number for each row, optional
            A whole number equals repeating the row that often.
        groups : one value for each row, optional
            Rows that are not independent, such as one patient's visits, and
            so share a fold. By default the copies of a row are a group.
        """
        s, before = labels(y, s), dict(vars(self))
        try:
            for name in before:
                if name.endswith("_") and not name.startswith("_"):
                    delattr(self, name)
            with one_blas_thread(), collect_doubts() as self.diagnostics_:
                check_arguments(self)
                rng = check_seed(self.random_state)
                rows, self._reader, self.classes_ = read(
                    *(X, s, sample_weight, groups),
                    reader=self._input(X),
                    estimator=self,
                    sampling=sampling_of(self),
                    scale=self.scale,
                    cv=getattr(self, "cv", 2),
                )
                scaling = self._reader.scaling
                self.mean_ = scaling and scaling.mean
                self.spread_ = scaling and scaling.spread
                self.tails_ = scaling and scaling.tails
                self.__dict__.update(self._fit(rows, rng))
                self.__dict__.update(self._fitted.shown())
                if held_out := self._fitted.remembered():
                    g = held_out.scores(self._read(X))
                    self.held_out_decision_function_ = self._decision(g)
                self._after(X, np.asarray(s).ravel() == self.classes_[1])
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _after(self, X: Table, labelled: Mask) -> None:
        """Set any attributes that have a value for each training row."""

    def _input(self, X: Table) -> Reader:
        return reader_for(getattr(self, "model", "linear"), self.scale)

    def _read(self, X: Table) -> Table:
        """Check new rows, and treat them as the training rows were."""
        check_is_fitted(self)
        return self._reader.finish(self._reader.check(X, self, False), X)

    def decision_function(self, X: Table) -> Array:
        """Return the score g, less any ``threshold_``: above 0 is positive.

        If the model can memorise, a training row gets the score of a fit
        that did not see it, even if its numbers have since been rounded.
        """
        X = self._read(X)
        return self._decision(self._fitted.scores(X))

    def _decision(self, g: Array) -> Array:
        return g - getattr(self, "threshold_", 0.0)

    def predict(self, X: Table) -> Array:
        """Predict the true class, in the two values of the labels."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def score(
        self,
        X: Table,
        y: Column = None,
        sample_weight: Column = None,
        *,
        s: Column = None,
    ) -> float:
        """Return this method's own criterion, which its class describes.

        It cannot choose `prior`. To compare methods, use
        ``pulib.metrics.make_scorer("pu_auc")``.
        """
        return float(self._score(X, labels(y, s), sample_weight))

    def _score(self, X: Table, s: Column, sample_weight: Column) -> float:
        g, rows = self._scored(X, s, sample_weight)
        return rows.auc(g)

    def _scored(
        self, X: Table, s: Column, weight: Column
    ) -> tuple[Array, Labels]:
        check_aligned(X=X, s=s, sample_weight=weight)
        g = self.decision_function(X)
        return g, Labels.of(s, len(g), weight, sampling_of(self))

    @property
    def search_results_(self) -> dict[str, Array]:
        """``cv_results_`` with a row for each candidate, for a DataFrame."""
        if (results := self.cv_results_) is None:
            raise AttributeError("This fit had no candidates to choose from.")
        reg, sigma = np.meshgrid(results["reg"], results["sigma"])
        cells = results | {"sigma": sigma, "reg": reg}
        return {name: values.ravel() for name, values in cells.items()}

    def __setstate__(self, state: Attributes) -> None:
        if "classes_" in state and "_reader" not in state:
            import_module("pulib._stored.estimators")._set_state(self, state)
        else:
            super().__setstate__(state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        # predict aims at y, so its accuracy against s is meant to be poor.
        tags.classifier_tags.poor_score = True
        tags.input_tags.sparse = True
        return tags


def sampling_of(estimator: BaseEstimator) -> str:
    return getattr(estimator, "sampling", "single-sample")


def labels(y: Column, s: Column) -> Column:
    if y is not None and s is not None:
        raise TypeError("y and s are two names for the labels; pass only one.")
    return s if y is None else y


def predict_proba(self: PUClassifier, X: Table) -> Array:
    """Return p(y=0 | x) and p(y=1 | x), as two columns."""
    return two_columns(expit(self.decision_function(X)))


@dataclass(repr=False, eq=False)
class RiskMinimiser(PUClassifier):
    """The arguments of a method that minimises a risk over any model."""

    prior: float | None = None
    _: KW_ONLY
    sampling: str = "single-sample"
    model: str | BaseEstimator = "kernel"
    reg: Grid = "auto"
    sigma: Grid = "auto"
    n_centres: int = 200
    whiten: bool = True
    n_hidden: int = 100
    batch_size: int = 256
    learning_rate: float = 0.003
    patience: int | None = 20
    max_iter: int = 300
    n_jobs: int | None = None
    progress: bool = False
    cv: CV = DEFAULT_FOLDS
    n_members: int | str = "auto"
    scale: bool = True
    random_state: Seed = None


def minimised(
    estimator: PUClassifier, goal: Goal, rows: Rows, rng: Rng
) -> tuple[Attributes, Array, Rows]:
    """Minimise a goal's risk over the estimator's model.

    Also return scores like those of new rows, and the rows that got one.
    """
    model = named(getattr(estimator, "model", "linear"), estimator)
    rows.require(1, "A fit", apart=False)
    plan = model.plan(rows, goal, rng)
    fit = plan.fit or plan.fit_to(rows)
    if getattr(estimator, "n_members", "auto") != 1:
        fit = guarded(fit, plan, rows, model.cv, rng)
    found = {"_fitted": fit, "model_": model.name, "cv_results_": None}
    return found | plan.report, *unseen_scores(fit, rows)


def unseen_scores(fit: Fit, rows: Rows) -> tuple[Array, Rows]:
    g = (fit.remembered() or fit).scores(rows.X)
    known = np.flatnonzero(~np.isnan(g))
    return g[known], rows if len(known) == len(rows) else rows.take(known)
