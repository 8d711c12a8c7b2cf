"""The fit behind LBE and SAREM: several starts, then a reading."""

from typing import Any

import numpy as np
from numpy.linalg import norm
from scipy import sparse
from scipy.special import expit

from pulib import _checks
from pulib._base import PUClassifier, two_columns
from pulib._types import Array, Column, Mask, Matrix, Seed, Table
from pulib.design import with_constant
from pulib.em import EM, Run, e_step, log_joint, log_likelihood
from pulib.factors import Classifier, Factor, Linear, Neural, logits_of
from pulib.risks import WeightedRisk
from pulib.samples import draw_by_label
from pulib.swap import SwapWarning, choose_reading, disagreement

SEARCH_ROWS = 10_000  # of each kind, for comparing starts and readings
WIDE = 1000  # columns


class PropensityClassifier(PUClassifier):
    """What LBE and SAREM share: EM from several starts, and the swap."""

    propensity_features: Any
    reg: float | str
    swap: bool | None
    n_starts: int
    max_iter: int
    random_state: Seed

    def decision_function(self, X: Table) -> Array:
        """Return the logit of h(x) = P(y=1 | x)."""
        X = self._prepare_new(X)
        return logits_of(self.parameters_[0], X) + self.offset_

    def predict_proba(self, X: Table) -> Array:
        """Return 1 - h(x) and h(x), as two columns."""
        return two_columns(expit(self.decision_function(X)))

    def propensity(self, X: Table) -> Array:
        """Return eta(x), the chance that a positive at x is labelled."""
        return expit(self._logits(self._prepare_new(X))[1])

    def posterior(self, X: Table, s: Column) -> Array:
        """Return P(y=1 | x, s), the chance that each row is positive.

        Rank the unlabeled rows by it to find hidden positives.
        """
        return e_step(*self._log_joint(X, s))

    def score(self, X: Table, s: Column) -> float:
        """Return the mean log-likelihood of s. It is blind to a swap."""
        return float(log_likelihood(*self._log_joint(X, s)).mean())

    def _log_joint(self, X: Table, s: Column) -> tuple[Array, Array]:
        X = self._prepare_new(X)
        labelled = _checks.check_labels(s, X.shape[0], self.classes_)[0]
        return log_joint(labelled, *self._logits(X))

    def _logits(self, X: Matrix) -> list[Array]:
        h, eta, *rho = self.parameters_
        return [
            logits_of(h, X) + self.offset_,
            logits_of(eta, self._seen_by_eta(X)),
            # A constant rho is a linear model of no columns.
            *(logits_of(r, X if len(r) > 1 else X[:, :0]) for r in rho),
        ]

    def _seen_by_eta(self, X: Matrix) -> Matrix:
        columns = self.propensity_columns_
        return X if len(columns) == X.shape[1] else X[:, columns]

    def _propensity_columns(self) -> Array:
        wanted, d = self.propensity_features, self.n_features_in_
        if wanted is None:
            return np.arange(d)
        names = getattr(self, "feature_names_in_", [])
        index = {name: j for j, name in enumerate(names)}
        index |= {j: j % d for j in range(-d, d)}
        wanted = np.array(wanted, dtype=object, ndmin=1).ravel()
        unknown = [c for c in wanted if c not in index or c is bool(c)]
        if unknown:
            raise ValueError(
                f"propensity_features holds {unknown}. It takes a list of "
                f"column indices below {d}, or a DataFrame's column names."
            )
        return np.unique(np.array([index[c] for c in wanted], dtype=int))

    def _factor(self, model: Any, X: Matrix, reg: float) -> Factor:
        return Linear(with_constant(X), reg)

    def _penalty(self, X: Matrix) -> float:
        if not isinstance(self.reg, str):
            return self.reg
        # As if the logit's deviation were about 3, however wide X is.
        squares = X.multiply(X).sum() if sparse.issparse(X) else norm(X) ** 2
        n, d = X.shape
        least = 8 if d > WIDE else 1e-3  # short rows of text still overfit
        reg = float(np.clip(squares / n, least, d) / (16 * n))
        # Held tighter, h leaves the false labels for rho to explain.
        return 2 * reg if getattr(self, "noisy_labels", False) else reg

    def _em(self, X: Matrix, s: Mask, w: Array) -> EM:
        model, Z = getattr(self, "model", "linear"), self._seen_by_eta(X)
        h = self._factor(model, X, self.reg_)
        eta = h if Z is X else self._factor(model, Z, self.reg_)
        tol = {Linear: 1e-8, Neural: 1e-6, Classifier: 1e-5}[type(h)]
        # With very many columns EM crawls, so the leaps must do the work.
        gap = 100 if X.shape[1] > WIDE else 1
        accelerate = getattr(self, "accelerate", True)
        return EM([h, eta], s, w, tol * gap, accelerate, tol / gap)

    def _climb(
        self, em: EM, guess: list[Array], rng: np.random.Generator
    ) -> Run:
        thetas = [factor.initial(rng) for factor in em.factors]
        return em.run(thetas, guess, self.max_iter)

    def _fit_factors(
        self, X: Matrix, s: Mask, prior: float | None
    ) -> tuple[EM, Run]:
        """Run EM from each start, choose a reading, and record it."""
        _checks.check_enough(s, 2, type(self).__name__)
        _checks.check_count("n_starts", self.n_starts)
        _checks.check_count("max_iter", self.max_iter)
        if self.swap is not None:
            _checks.check_choice("swap", self.swap, (True, False))
        if np.ndim(self.reg):
            raise ValueError("reg takes one value; try more in GridSearchCV.")
        _checks.check_grid("reg", self.reg)
        self.propensity_columns_ = self._propensity_columns()
        self.reg_ = self._penalty(X)  # one for all, to favour no reading
        rng, n = _checks.check_seed(self.random_state), len(s)
        rows, stands_for = draw_by_label(s, SEARCH_ROWS, rng)
        few = X[rows] if len(rows) < n else X
        em = self._em(few, s[rows], stands_for / n)
        runs = [
            self._climb(em, guess, rng)
            for guess in starts(em, few, self.n_starts, rng)
        ]
        run = self._read(
            em, max(runs, key=lambda r: r.history[-1]), prior, rng
        )
        if few is not X:
            em = self._em(X, s, np.full(n, 1 / n))
            run = em.run(run.thetas, em.logits(run.thetas), self.max_iter)
        if not run.converged:
            _checks.warn_unconverged("EM", "Raise max_iter or reg.")
        self.parameters_, self.offset_ = run.thetas, 0.0
        self.history_, self.n_iter_ = np.array(run.history), len(run.history)
        self.prior_ = float(expit(run.logits[0]).mean())
        return em, run

    def _read(
        self, em: EM, run: Run, prior: float | None, rng: np.random.Generator
    ) -> Run:
        """Return this fit or its swapped twin; warn if it is a guess."""
        (a, b, *r), lead = run.logits, 0.0
        if em.factors[0] is em.factors[1] and not r:
            twin = run._replace(thetas=run.thetas[::-1], logits=[b, a])
        else:
            twin = self._climb(em, [b, a, *r], rng)
        if em.factors[0] is not em.factors[1]:
            lead = len(a) * (run.history[-1] - twin.history[-1])
        readings = [expit(fit.logits[0].clip(-300)) for fit in (run, twin)]
        best, grounds = choose_reading(readings, em.w, prior)
        # Columns of pure noise alone can give either fit a small lead.
        if abs(lead) > 5 + np.sqrt(self.n_features_in_):
            best, grounds = int(lead < 0), "features"
        if disagreement(readings, em.w) < 0.1:
            grounds = "agreement"
        if self.swap is not None:
            if self.swap and grounds == "agreement":
                raise ValueError("swap has no effect: the readings agree.")
            best, grounds = best ^ bool(self.swap), "user"
        self.settled_by_ = grounds
        if grounds == "rule":
            kept, other = (em.w @ readings[i] for i in (best, 1 - best))
            known = "prior, " * (prior is None and hasattr(self, "prior"))
            _checks.warn(
                "The classifier and the propensity may be swapped: two "
                "readings fit s about equally well, and disagree. The one "
                f"kept, by a rule of thumb, implies a prior of {kept:.2f}; "
                f"the other implies {other:.2f}. To settle it, pass {known}"
                "propensity_features (the only columns that labelling can "
                "depend on), swap=True to take the other reading, or "
                "swap=False to keep this one.",
                SwapWarning,
            )
        return (run, twin)[best]


def starts(
    em: EM, X: Matrix, n_starts: int, rng: np.random.Generator
) -> list[list[Array]]:
    """Guess the logits of h and eta, from a class-balanced fit to s."""
    h = em.factors[0]
    labelled, unlabeled = em.w * em.s, em.w * ~em.s
    balanced = WeightedRisk(
        labelled / labelled.sum() / 2, unlabeled / unlabeled.sum() / 2
    )
    g = h.logits(h.refit(h.initial(rng), balanced))
    guesses = [[g, 0 * g], [g, 2 - g]]  # no bias; bias against the order
    while len(guesses) < n_starts:  # bias in a random direction
        tilt = X @ rng.normal(size=X.shape[1])
        tilt = 2 * (tilt - tilt.mean()) / (tilt.std() or 1)
        guesses.append([g + tilt, g - tilt])
    return guesses[:n_starts]
