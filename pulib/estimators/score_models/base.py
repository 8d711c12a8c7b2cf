"""What a model is: given rows and a goal, a way to a frozen fit."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from importlib import import_module
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator

from pulib.core.risks import NonNegativeRisk
from pulib.core.types import Array, Attributes, Grid, Matrix, Rng, Table
from pulib.doubts import unconverged
from pulib.estimators import score_models as models
from pulib.inputs.arguments import check_choice, check_grid
from pulib.inputs.splitting import CV, DEFAULT_FOLDS
from pulib.inputs.training_rows import Rows
from pulib.solvers.clipped import minimise_clipped
from pulib.solvers.newton import Solution, minimise

SEARCH_ROWS = 4000  # of each kind; a larger table is thinned for a search
SEARCH_TOL, FINAL_TOL = 5e-3, 1e-10  # the first only compares candidates
TIE = 1e-9  # scores this close are equal, whatever their last bits


class Goal(NamedTuple):
    """What a method asks of a model.

    `risk` builds the risk from some rows. `criterion` marks held-out
    scores, greater being better; by default it is minus the risk.
    """

    risk: Callable[[Any], Any]
    criterion: Callable[[Array, Rows], float] | None = None
    average: bool = False  # blend the candidates that tie with the best
    start: Callable[[Any], Any] | None = None  # a convex risk to start from

    def judge(self, g: Array, rows: Rows) -> Array:
        """Return the criterion and the AUC."""
        if self.criterion is None:
            return np.array([-self.risk(rows).value(g), rows.auc(g)])
        return np.array([self.criterion(g, rows), rows.auc(g)])


@dataclass(frozen=True)
class Fit:
    """Plain data that scores rows. Estimators show the fields ending in _."""

    def scores(self, X: Table) -> Array:
        raise NotImplementedError

    def decision_function(self, X: Table) -> Array:
        return self.scores(X)

    def predict_proba(self, X: Table) -> Array:
        return two_columns(expit(self.scores(X)))

    def remembered(self) -> "Fit | None":
        """Return any fit that scores only training rows, as if unseen."""
        return None

    def like(self, folds: list[Self]) -> "Fit":
        """Return what scores new rows on the scale of these folds' fits."""
        return self

    def shown(self) -> Attributes:
        return {k: v for k, v in vars(self).items() if k.endswith("_")}


@dataclass(frozen=True)
class Rescaled(Fit):
    """Another fit's scores, stretched and shifted."""

    fit: Fit
    slope: float
    intercept: float

    def scores(self, X: Table) -> Array:
        return self.slope * self.fit.scores(X) + self.intercept

    def remembered(self) -> Fit | None:
        return (inner := self.fit.remembered()) and replace(self, fit=inner)


class Plan(NamedTuple):
    """A model's choices: `fit_to` fits any rows with them."""

    fit_to: Callable[[Rows], Fit]
    n_parameters: float = np.inf
    report: Attributes = {}  # attributes for the estimator
    auc: float | None = None  # on held-out rows, if there were any
    fit: Fit | None = None  # the final fit, if choosing made it


@dataclass
class Model:
    """Subclass this in a file of this folder, and ``model=name`` works.

    Each field is filled from the estimator's argument of the same name.
    """

    name: ClassVar[str]
    default_regs: ClassVar[Array]
    reg: Grid = "auto"
    cv: CV = DEFAULT_FOLDS
    max_iter: int = 300
    n_jobs: int | None = None
    progress: bool = False

    def plan(self, rows: Rows, goal: Goal, rng: Rng) -> Plan:
        raise NotImplementedError

    def regs(self) -> Array:
        given = check_grid("reg", self.reg)
        return self.default_regs if given is None else given

    def solve(
        self,
        goal: Goal,
        Phi: Matrix,
        rows: Rows,
        reg: float,
        start: Array | None = None,
        exact: bool = False,
    ) -> Solution:
        """Minimise the risk of g = Phi @ b; if `exact`, warn of a failure."""
        if goal.start is not None:
            start = minimise(Phi, goal.start(rows), reg, tol=SEARCH_TOL).b
            start /= max(1, np.std(Phi @ start) / 2)
        risk, tol = goal.risk(rows), FINAL_TOL if exact else SEARCH_TOL
        clipped = isinstance(risk, NonNegativeRisk)
        solver: Any = minimise_clipped if clipped else minimise
        found = solver(Phi, risk, reg, start, tol=tol, max_iter=self.max_iter)
        if exact and not found.converged:
            remedy = "Raise reg or max_iter, or keep scale=True."
            unconverged(f"Newton's method at reg={reg:g}", remedy)
        return found


def named(name: str, estimator: BaseEstimator | None = None) -> Model:
    """Return the model of that name, set up from an estimator."""
    kinds = {
        kind.name: kind
        for module in pkgutil.iter_modules(
            models.__path__, "pulib.estimators.score_models."
        )
        for kind in vars(import_module(module.name)).values()
        if isinstance(kind, type) and issubclass(kind, Model)
        if hasattr(kind, "name")
    }
    check_choice("model", name, kinds)
    return filled(kinds[name], estimator)


def filled(kind: Any, estimator: BaseEstimator) -> Any:
    """Make a dataclass from the estimator's arguments of the same names."""
    names = [f.name for f in fields(kind) if hasattr(estimator, f.name)]
    return kind(**{name: getattr(estimator, name) for name in names})


def best_candidate(scores: Array) -> tuple[int, int]:
    """Return the best cell; of equals, the widest and most penalised."""
    first = np.argmax(scores >= np.nanmax(scores) - TIE)
    return divmod(int(first), scores.shape[1])


def search_results(
    sigmas: Array, regs: Array, table: Array
) -> dict[str, Array]:
    score, auc = np.moveaxis(table, -1, 0)
    return {"sigma": sigmas, "reg": regs, "score": score, "auc": auc}


def used_columns(X: Matrix) -> Array:
    """Mark the columns that hold anything; all of them, if X is dense."""
    if not hasattr(X, "tocsr") or not X.nnz:
        return np.ones(X.shape[1], dtype=bool)
    return np.bincount(X.indices, minlength=X.shape[1]) > 0


def widened(theta: Array, used: Array, n_units: int = 1) -> Array:
    """Give the unused columns weights of 0; theta starts with the others'."""
    W, n = np.zeros((len(used), n_units)), used.sum() * n_units
    W[used] = theta[:n].reshape(-1, n_units)
    return np.append(W, theta[n:])


def two_columns(p: Array) -> Array:
    """Return p(y=1 | x) in the shape of ``predict_proba``."""
    return np.column_stack([1 - p, p])
