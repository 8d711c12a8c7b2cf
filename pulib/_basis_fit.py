"""Fit the linear or the kernel model: search, then solve exactly."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pulib import _checks
from pulib._risk_fit import SEARCH_ROWS, RiskFit, check_signal
from pulib._types import Array, Mask, Matrix
from pulib.clipped import minimise_clipped
from pulib.cross_validation import best_candidate, cross_validate
from pulib.features import Features, KernelFeatures, LinearFeatures
from pulib.kernels import median_distance
from pulib.newton import Solution, minimise
from pulib.risks import NonNegativeRisk
from pulib.samples import Sample, for_splitting, subsample

WIDTHS = 2.0 ** np.arange(2, -3, -1)  # times the median distance
SEARCH_TOL = 5e-3  # enough to compare candidates
FINAL_TOL = 1e-10


@dataclass(repr=False, eq=False, kw_only=True)
class BasisFit(RiskFit):
    """The part of an estimator that fits g = phi(x) @ b."""

    sigma: Any = "auto"
    n_centres: int = 200
    whiten: bool = True
    cv: int = 3

    def _averaged(self, scores: Array, data: Sample) -> Mask:
        """Mark the candidates to average with the best one."""
        return np.zeros(scores.shape, dtype=bool)

    def _fit_basis(
        self, data: Sample, regs: Array, rng: np.random.Generator
    ) -> None:
        _checks.check_count("cv", self.cv, 2)
        _checks.check_count("n_centres", self.n_centres)
        _checks.check_choice("whiten", self.whiten, (True, False))
        sigmas = _checks.check_grid("sigma", self.sigma)
        few = subsample(data, SEARCH_ROWS, rng)
        thinned = len(few.P) < len(data.P)
        if self.model == "kernel":
            m = min(self.n_centres, len(few.P))
            needed = m * (2 * self.cv + 3) * (len(few.P) + m)
            _checks.check_memory(needed, "n_centres or cv")
        few = for_splitting(few, self.cv)
        features = self._draw_features(few.X, rng)
        if isinstance(features, LinearFeatures):
            sigmas = np.array([np.nan])
        elif sigmas is None:
            sigmas = WIDTHS * median_distance(features.between_centres)

        scores = self._search(data, few, sigmas, regs, rng)
        best = best_candidate(scores)
        # With plenty of rows, one fit is as good as an average.
        kept = self._averaged(scores, few) & (not thinned)
        kept[best] = True
        used = np.flatnonzero(kept.any(axis=1))
        whole = data if thinned else few
        sum_of_fits = np.array(
            [
                self._refit(features, sigmas[i], regs, kept[i], few, whole)
                for i in used
            ]
        )
        b = sum_of_fits / kept.sum()
        self.coef_, self.intercept_ = b[:, :-1], float(b[:, -1].sum())
        self.reg_ = float(regs[best[1]])
        if isinstance(features, KernelFeatures):
            self.sigma_ = float(sigmas[best[0]])
            self.centres_, self.widths_ = features.centres, sigmas[used]

    def _draw_features(self, X: Matrix, rng: np.random.Generator) -> Features:
        if self.model == "linear":
            return LinearFeatures()
        rows = rng.permutation(X.shape[0])[: self.n_centres]
        return KernelFeatures(X[rows], self.whiten)

    def _search(
        self,
        data: Sample,
        few: Sample,
        sigmas: Array,
        regs: Array,
        rng: np.random.Generator,
    ) -> Array:
        """Return each candidate's held-out score."""
        if len(sigmas) * len(regs) == 1:
            when = "when sigma and reg leave nothing to choose"
            _checks.refuse_unused(self, ("cv", *self._choosing), when)
            _checks.check_enough(data.P > 0, 1, "A fit")
            return np.zeros((1, 1))
        purpose = f"Cross-validation with cv={self.cv}"
        _checks.check_enough(data.P > 0, self.cv, purpose)
        table = cross_validate(
            few,
            lambda X: self._draw_features(X, rng),
            sigmas,
            regs,
            lambda *problem: self._solve(*problem).b,
            self._judge,
            n_folds=self.cv,
            early_exit=isinstance(self.reg, str),
            rng=rng,
            n_jobs=self.n_jobs,
            progress=self.progress,
        )
        self._record_search(sigmas, regs, table)
        check_signal(table[best_candidate(table[..., 0])][1], few)
        return table[..., 0]

    def _refit(
        self,
        features: Features,
        sigma: float,
        regs: Array,
        wanted: Mask,
        few: Sample,
        whole: Sample,
    ) -> Array:
        """Walk down `regs` on few rows; sum the wanted fits to all rows."""
        Phi_few = features.whole_design(sigma, few.X)
        Phi = (
            Phi_few if whole is few else features.whole_design(sigma, whole.X)
        )
        start, total = None, np.zeros(Phi.shape[1])
        for k in range(np.flatnonzero(wanted)[-1] + 1):
            start = self._solve(Phi_few, few, regs[k], start).b
            if wanted[k]:
                solution = self._solve(Phi, whole, regs[k], start, FINAL_TOL)
                total += solution.b
                self.n_iter_ = len(solution.history)
                if not solution.converged:
                    _checks.warn_unconverged(
                        f"Newton's method at reg={regs[k]:g}",
                        "Raise reg or max_iter, or keep scale=True.",
                    )
        return features.coefficients(sigma, total)

    def _solve(
        self,
        Phi: Matrix,
        data: Sample,
        reg: float,
        start: Array | None,
        tol: float = SEARCH_TOL,
    ) -> Solution:
        risk = self._risk(data.P, data.U)
        clipped = isinstance(risk, NonNegativeRisk)
        solver: Any = minimise_clipped if clipped else minimise
        return solver(Phi, risk, reg, start, tol=tol, max_iter=self.max_iter)
