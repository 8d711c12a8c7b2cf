"""Scores g = phi(x) @ b, for a basis phi: the search, and the final solve."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from pulib.core.types import Array, Attributes, Grid, Matrix, Rng
from pulib.doubts import unconverged
from pulib.estimators.score_models.base import (
    SEARCH_ROWS,
    RiskFactory,
    ScoreFunction,
    ScoreModel,
    cv_results,
    first_best,
)
from pulib.inputs.arguments import check_grid
from pulib.inputs.splitting import (
    CV,
    DEFAULT_FOLDS,
    has_both_kinds,
    splits,
    subsample,
)
from pulib.inputs.training_rows import Rows, check_signal
from pulib.solvers.newton import Solution, minimise

SEARCH_TOL = 5e-3  # enough to compare candidates
FINAL_TOL = 1e-10
# Scores with this interquartile range lie where the loss is a straight line,
# so a smaller penalty would only rescale them.
SATURATED = 30


class Basis(Protocol):
    """The functions phi. `sigma` is their width, if they have one."""

    size: int  # how many there are, without the constant

    def precompute(self, X: Matrix) -> Matrix:
        """Do the work on X that all widths have in common."""

    def designs(self, sigma: float, *precomputed: Matrix) -> list[Matrix]:
        """Return the design matrix Phi for each result of `precompute`."""

    def design(self, sigma: float, X: Matrix) -> Matrix:
        """Return the design matrix Phi for any number of rows."""

    def score_function(
        self, coefficients: dict[float, Array], n_iter: int
    ) -> ScoreFunction:
        """Return the sum of Phi @ b, given a vector b for each width."""


class Fold(NamedTuple):
    """One split of a search, with what its basis has precomputed."""

    train: Rows
    basis: Basis
    train_inputs: Matrix
    held_out_inputs: Matrix


@dataclass(kw_only=True)
class BasisModel(ScoreModel):
    """Chooses the width sigma and the penalty reg by cross-validation.

    The other parameters are the estimator's arguments of the same names, and:

    make_start_risk : function, optional
        Builds a convex risk. Its minimiser is where the solver starts, for a
        risk that is not convex.
    """

    default_regs: ClassVar[Array]
    reg: Grid = "auto"
    cv: CV = DEFAULT_FOLDS
    max_iter: int = 300
    n_jobs: int | None = None
    progress: bool = False
    average: bool = False
    make_start_risk: RiskFactory | None = None

    # Set by `tune`: the candidates, a mask of those that `fit` averages, and a
    # seed for its basis. If the basis has no width, `sigmas` is one NaN.
    sigmas: Array = field(init=False)
    regs: Array = field(init=False)
    chosen: Array = field(init=False)
    seed: int = field(init=False)

    def make_basis(self, rows: Rows, rng: Rng) -> Basis:
        """Return a basis that is built from these rows alone."""
        raise NotImplementedError

    def candidate_widths(self, basis: Basis) -> Array | None:
        """Return the widths to try, widest first, if the basis has any."""
        return None

    def tune(self, rows: Rows, rng: Rng) -> Attributes:
        sample = subsample(rows, SEARCH_ROWS, rng)
        basis = self.make_basis(sample, rng)
        self.n_coefficients = basis.size
        widths = self.candidate_widths(basis)
        self.sigmas = np.array([np.nan]) if widths is None else widths
        given_regs = check_grid("reg", self.reg)
        self.regs = self.default_regs if given_regs is None else given_regs

        self.chosen = np.zeros((len(self.sigmas), len(self.regs)), dtype=bool)
        best, results = 0, None
        if self.chosen.size > 1:
            criteria, aucs = self._cross_validate(sample, rng)
            results = cv_results(widths, self.regs, criteria, aucs)
            mean = results["mean_test_score"]
            best = first_best(mean)
            self.held_out_auc = float(results["mean_test_auc"][best])
            check_signal(self.held_out_auc, sample)
            # With rows to spare, one fit is as good as an average.
            was_subsampled = sample is not rows
            if self.average and not was_subsampled:
                self.chosen.flat[:] = mean > mean[best] - _margin(rows)
        self.chosen.flat[best] = True
        self.seed = int(rng.integers(2**31))

        i, j = np.unravel_index(best, self.chosen.shape)
        attributes = {"reg_": float(self.regs[j]), "cv_results_": results}
        if widths is not None:
            attributes["sigma_"] = float(widths[i])
        return attributes

    def fit(self, rows: Rows) -> ScoreFunction:
        """Solve each chosen candidate exactly, and return their mean.

        Only DRSB, with `average`, ever chooses more than one.
        """
        rng = np.random.default_rng(self.seed)
        sample = subsample(rows, SEARCH_ROWS, rng)
        basis = self.make_basis(rows, rng)
        coefficients = {}
        for sigma, chosen in zip(self.sigmas, self.chosen, strict=True):
            if chosen.any():
                solutions = self._solve_width(
                    basis, sigma, chosen, rows, sample
                )
                total = np.sum([solution.b for solution in solutions], axis=0)
                # The score adds up the widths, which makes this the mean.
                coefficients[float(sigma)] = total / self.chosen.sum()
        return basis.score_function(coefficients, len(solutions[-1].history))

    def _solve_width(
        self,
        basis: Basis,
        sigma: float,
        chosen: Array,
        rows: Rows,
        sample: Rows,
    ) -> list[Solution]:
        """Return the exact solution for each chosen penalty of one width.

        We go down the penalties on the `sample`, each fit starting from the
        last. From there, the solution on all rows is only a few steps away.
        """
        Phi = basis.design(sigma, rows.X)
        Phi_sample = Phi if sample is rows else basis.design(sigma, sample.X)
        b, solutions = None, []
        for j in range(np.flatnonzero(chosen)[-1] + 1):
            if self.make_start_risk is None:  # else `_solve` has its own start
                b = self._solve(Phi_sample, sample, self.regs[j], b).b
            if chosen[j]:
                solutions.append(
                    self._solve_exactly(Phi, rows, self.regs[j], b)
                )
        return solutions

    def _solve(
        self,
        Phi: Matrix,
        rows: Rows,
        reg: float,
        start: Array | None,
        tol: float = SEARCH_TOL,
    ) -> Solution:
        """Minimise the rows' risk plus the penalty, for g = Phi @ b.

        With a `make_start_risk`, its minimiser takes the place of `start`.
        """
        if self.make_start_risk is not None:
            convex = self.make_start_risk(rows)
            start = minimise(Phi, convex, reg, tol=SEARCH_TOL).b
            # A bounded loss has no slope at large scores, so shrink them.
            start /= max(1, np.std(Phi @ start) / 2)
        risk = self.make_risk(rows)
        return minimise(Phi, risk, reg, start, tol=tol, max_iter=self.max_iter)

    def _solve_exactly(
        self, Phi: Matrix, rows: Rows, reg: float, start: Array | None
    ) -> Solution:
        solution = self._solve(Phi, rows, reg, start, FINAL_TOL)
        if not solution.converged:
            remedy = "Raise reg or max_iter, or keep scale=True."
            unconverged(f"Newton's method at reg={reg:g}", remedy)
        return solution

    def _cross_validate(self, rows: Rows, rng: Rng) -> tuple[Array, Array]:
        """Return the held-out criteria and AUCs, by sigma, reg and split."""
        folds, held_out = [], []
        for train_index, held_out_index in splits(rows, self.cv, rng):
            train = rows.take(train_index)
            basis = self.make_basis(train, rng)
            train_inputs = basis.precompute(train.X)
            held_out_inputs = basis.precompute(rows.X[held_out_index])
            folds.append(Fold(train, basis, train_inputs, held_out_inputs))
            held_out.append(held_out_index)
        # Folds that lack a kind of row can only be judged all together.
        if not all(has_both_kinds(rows.labelled[i]) for i in held_out):
            held_out = [np.concatenate(held_out)]
        tests = [rows.take(index) for index in held_out]

        sigmas = tqdm(
            self.sigmas, "cross-validation", disable=not self.progress
        )
        results = Parallel(self.n_jobs)(
            delayed(self._try_penalties)(sigma, rows, folds, tests)
            for sigma in sigmas
        )
        criteria, aucs = np.moveaxis(np.array(results), -1, 0)
        return criteria, aucs

    def _try_penalties(
        self, sigma: float, rows: Rows, folds: list[Fold], tests: list[Rows]
    ) -> Array:
        """Return the criterion and AUC for each penalty and each test.

        `tests` has each fold's held-out rows, or else all of them as one test.
        With ``reg="auto"``, the smaller penalties are skipped, and left NaN,
        once the criterion has clearly begun to fall or the scores saturate.
        """
        constants = [np.full(len(rows), g) for g in (-1.0, 0.0, 1.0)]
        baseline = max(self.judge(g, rows)[0] for g in constants)
        clear_fall = _margin(rows) / 2
        ends = np.cumsum([len(test) for test in tests])[:-1]

        results = np.full((len(self.regs), len(tests), 2), np.nan)
        peak = -np.inf
        # These are generators, so a break below saves the remaining fits.
        paths = [self._held_out_scores(sigma, fold) for fold in folds]
        for j, fold_scores in enumerate(zip(*paths, strict=True)):
            test_scores = np.split(np.concatenate(fold_scores), ends)
            results[j] = list(map(self.judge, test_scores, tests))
            criterion = results[j, :, 0].mean()
            peak = max(peak, criterion)
            # A peak counts only if it is clearly above a constant score's.
            has_fallen = max(criterion, baseline) < peak - clear_fall
            lower, upper = np.percentile(test_scores[0], [25, 75])
            is_saturated = upper - lower > SATURATED
            if isinstance(self.reg, str) and (has_fallen or is_saturated):
                break
        return results

    def _held_out_scores(self, sigma: float, fold: Fold) -> Iterator[Array]:
        """Yield a fold's held-out scores for each penalty, largest first."""
        Phi, Phi_held_out = fold.basis.designs(
            sigma, fold.train_inputs, fold.held_out_inputs
        )
        b = None
        for reg in self.regs:  # each fit starts from the last
            b = self._solve(Phi, fold.train, reg, b).b
            yield Phi_held_out @ b


def _margin(rows: Rows) -> float:
    """Return a difference in the criterion that may be only chance.

    It is the standard error of an AUC. As a rule of thumb we use it for a risk
    and an error rate too, whose values span a similar range.
    """
    return rows.chance_spread()
