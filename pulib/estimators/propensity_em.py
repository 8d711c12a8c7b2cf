"""Fit P(s=1 | x) = h eta + (1 - h) rho: several starts, then a reading."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit
from sklearn.base import BaseEstimator
from sklearn.utils.extmath import row_norms

from pulib.core.risks import WeightedRisk
from pulib.core.types import Array, Attributes, Rng, Table
from pulib.doubts import SwapWarning, doubt, unconverged
from pulib.estimators.prior_calibration import check_fit, meet_prior
from pulib.estimators.score_models.base import Fit, Rescaled, used_columns
from pulib.estimators.score_models.factors import Part
from pulib.estimators.swap import CLEAR, choose_reading
from pulib.inputs.features import projection, stand_in
from pulib.inputs.splitting import subsample
from pulib.inputs.training_rows import Rows
from pulib.solvers.em import EM, Run

START_ROWS = 10_000  # of each kind, for comparing starts and readings
MANY_COLUMNS = 1000  # with more, EM crawls and the leaps must do the work
LEAN = 100  # for such tables; see EM
TILT = 2  # in logits, how strong a bias the starts guess
FIRST_NOISE = 0.1  # the share of labels that the first rho doubts


@dataclass
class Product:
    """The search that LBE and SAREM share; the fields are their arguments."""

    propensity_features: ArrayLike | None
    reg: float | str
    swap: bool | None
    n_starts: int
    max_iter: int
    model: str | BaseEstimator = "linear"
    noisy_labels: bool = False
    noise_model: str = "constant"
    warm_up: int = 0
    n_hidden: int = 1
    accelerate: bool = True
    feature_names_in_: Iterable[object] = ()
    start_rows: int = START_ROWS

    def fit(
        self, rows: Rows, prior: float | None, remedies: list[str], rng: Rng
    ) -> tuple[EM, Run, Attributes]:
        """Return EM on all rows, the run that was kept, and what to show."""
        rows.require(2, "EM", apart=False)
        report = self.choose_parts(rows.X, rows.cases.sum())
        few = subsample(rows, self.start_rows, rng)
        em = self.em(few)
        runs = [self.climb(em, g, rng) for g in self.starts(em, few.X, rng)]
        run = max(runs, key=lambda run: run.history[-1])
        run, other, grounds = self.read(em, run, prior, rng)
        if grounds == "rule":
            kept, left = (em.w @ expit(r.logits[0]) for r in (run, other))
            ways = ", ".join([*remedies, "propensity_features"])
            doubt(
                "swap",
                "The classifier and the propensity may be swapped: two "
                "readings fit s about equally well, and disagree. The one "
                f"kept, by a rule of thumb, implies a prior of {kept:.2f}; "
                f"the other implies {left:.2f}. To settle it, pass {ways} "
                "(the only columns that labelling can depend on), swap=True "
                "to take the other reading, or swap=False to keep this one.",
                SwapWarning,
            )
        if few is not rows:
            em = self.em(rows)
            run = em.run(run.thetas, em.logits(run.thetas), self.max_iter)
        if not run.converged:
            unconverged("EM", "Raise max_iter or reg.")
        report |= {"history_": np.array(run.history), "settled_by_": grounds}
        return em, run, report | {"n_iter_": len(run.history)}

    def finish(
        self, em: EM, run: Run, h: Fit, rows: Rows, prior: float | None
    ) -> Attributes:
        """Meet any prior, check the factors, and freeze them.

        The run holds the parameters of h to show, and its logits to check.
        """
        flexible = self.model != "linear" or self.d >= rows.labelled.sum()
        may_stretch = flexible and self.model != "boosting"
        met, moves = meet_prior(em, run, prior, may_stretch, self.max_iter)
        (a, b, *r), (stretch, offset, shift) = met.logits, moves
        eta, *rho = map(Part.freeze, self.parts[1:], met.thetas[1:])
        return {
            "_fitted": Rescaled(h, stretch, offset),
            "_others": [Rescaled(eta, 1, shift), *rho],
            "parameters_": [
                run.thetas[0],
                *(f.parameters for f in (eta, *rho)),
            ],
            "prior_": check_fit([a, b + shift, *r], rows, prior, flexible),
            "stretch_": stretch,
            "offset_": offset,
            "eta_offset_": shift,
        }

    def choose_parts(self, X: Table, n: float) -> Attributes:
        if np.ndim(self.reg):
            raise ValueError("reg takes one value; try more in GridSearchCV.")
        numbers = stand_in(X)
        self.d = int(used_columns(numbers).sum())
        reg = self.reg  # one for all factors, to favour no reading
        if isinstance(reg, str):
            # As if the logit's deviation were about 3, however wide X is.
            least = 8 if self.d > MANY_COLUMNS else 1e-3  # short texts overfit
            squares = row_norms(numbers, squared=True).mean()
            reg = float(np.clip(squares, least, self.d) / (16 * n))
            if self.noisy_labels:  # held tighter, h leaves false labels to rho
                reg *= 2
        columns = self.propensity_columns(numbers.shape[1])
        h = eta = Part(self.model, X, None, reg, self.n_hidden)
        if len(columns) < numbers.shape[1]:
            eta = Part(self.model, X, columns, reg, self.n_hidden)
        self.parts = [h, eta]
        if self.noisy_labels:
            seen = () if self.noise_model == "constant" else None
            self.parts += [Part(self.noise_model, X, seen, reg, self.n_hidden)]
        return {"reg_": reg, "propensity_columns_": columns}

    def propensity_columns(self, d: int) -> Array:
        if self.propensity_features is None:
            return np.arange(d)
        index = {name: j for j, name in enumerate(self.feature_names_in_)}
        index |= {j: j % d for j in range(-d, d)}
        wanted = np.array(self.propensity_features, object, ndmin=1).ravel()
        if unknown := [c for c in wanted if c not in index or c is bool(c)]:
            raise ValueError(
                f"propensity_features holds {unknown}. It takes a list of "
                f"column indices below {d}, or a DataFrame's column names."
            )
        return np.unique(np.array([index[c] for c in wanted], dtype=int))

    def em(self, rows: Rows) -> EM:
        made = {part: part.factor(rows.X) for part in set(self.parts)}
        factors = [made[part] for part in self.parts]
        lean = LEAN if self.d > MANY_COLUMNS else 1
        return EM(factors, rows.labelled, rows.U, self.accelerate, lean)

    def starts(self, em: EM, X: Table, rng: Rng) -> list[list[Array]]:
        """Guess the logits of h and eta, from a class-balanced fit to s."""
        h, yes, no = em.factors[0], em.w * em.s, em.w * ~em.s
        balanced = WeightedRisk(yes / yes.sum() / 2, no / no.sum() / 2)
        g = h.logits(h.refit(h.initial(rng), balanced))
        guesses = [[g, 0 * g], [g, TILT - g]]  # no bias; against the order
        while len(guesses) < self.n_starts:  # bias in a random direction
            tilt = projection(X, rng)
            tilt = TILT * (tilt - tilt.mean()) / (tilt.std() or 1)
            guesses.append([g + tilt, g - tilt])
        return guesses[: self.n_starts]

    def climb(self, em: EM, guess: list[Array], rng: Rng) -> Run:
        thetas = [factor.initial(rng) for factor in em.factors]
        if self.noisy_labels:
            trusting = replace(em, factors=em.factors[:2])
            warm = trusting.run(thetas[:2], guess[:2], self.warm_up)
            r = np.full(len(em.s), logit(FIRST_NOISE * em.w @ em.s))
            thetas, guess = [*warm.thetas, thetas[2]], [*warm.logits, r]
        return em.run(thetas, guess, self.max_iter)

    def read(
        self, em: EM, run: Run, prior: float | None, rng: Rng
    ) -> tuple[Run, Run, str]:
        """Return this fit and its swapped twin, the better first, and why.

        What is clear first decides: agreement, likelihood, or their shapes.
        """
        (a, b, *r), alike = run.logits, self.parts[0] is self.parts[1]
        if alike and not r:
            twin = run._replace(thetas=run.thetas[::-1], logits=[b, a])
        else:
            twin = self.climb(em, [b, a, *r], rng)
        h, other = (expit(fit.logits[0].clip(-300)) for fit in (run, twin))
        best, grounds = choose_reading([h, other], em.w, prior)
        # Columns of pure noise can give either a small lead.
        lead = len(a) * (run.history[-1] - twin.history[-1])
        if not alike and abs(lead) > 5 + np.sqrt(self.d):
            best, grounds = int(lead < 0), "features"
        if em.w @ abs(h - other) < CLEAR * em.w @ np.maximum(h, other):
            grounds = "agreement"
        if self.swap is not None:
            best, grounds = 1 - best if self.swap else best, "user"
        return (twin, run, grounds) if best else (run, twin, grounds)
