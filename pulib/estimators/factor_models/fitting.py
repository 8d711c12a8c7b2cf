"""Run EM from several starts, and settle which factor is the classifier."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.utils.extmath import row_norms

from pulib.core.risks import WeightedRisk
from pulib.core.types import Array, Rng, Table
from pulib.doubts import SwapWarning, doubt, unconverged
from pulib.estimators.factor_models.factors import on_other_rows
from pulib.estimators.swap import CLEAR_GAP, choose_reading
from pulib.inputs.features import (
    as_codes,
    non_empty_columns,
    random_projection,
)
from pulib.inputs.splitting import subsample
from pulib.inputs.training_rows import Rows
from pulib.solvers.em import EM, Run

START_ROWS = 10_000  # of each kind, on which the starts are compared
# With more columns, EM's steps are tiny, so L-BFGS takes over sooner.
MANY_COLUMNS, HANDOVER = 1000, 100
START_BIAS = 2  # in logits, how strong a bias the later starts assume
START_NOISE = 0.1  # rho starts at this multiple of the labelled share


def count_columns(X: Table) -> int:
    """Count the columns of any table, without a sparse matrix's empty ones."""
    return int(non_empty_columns(as_codes(X)).sum())


def default_reg(rows: Rows) -> float:
    """Return d / 16n, for n rows of d standardised columns.

    It is a normal prior under which the logit's standard deviation is about 3,
    however many columns there are. If they are not standardised, the mean
    squared length of a row takes the place of d, if it is the smaller.
    """
    n_columns = count_columns(rows.X)
    squared_length = row_norms(as_codes(rows.X), squared=True).mean()
    # Rows of TF-IDF have a length of 1, which would give thousands of columns
    # so small a penalty that they overfit.
    least_d = 8 if n_columns > MANY_COLUMNS else 1e-3
    d = np.clip(squared_length, least_d, n_columns)
    return float(d / (16 * rows.effective_counts.sum()))


class FittedEM(NamedTuple):
    """EM on all the rows, the run that was kept, and what settled the swap."""

    em: EM
    run: Run
    settled_by: str


@dataclass(kw_only=True)
class MultiStartEM:
    """The search that LBE and SAREM share.

    Most parameters are the estimators' arguments of the same names.
    `may_suggest_prior` says whether a warning may advise passing a prior, and
    `start_rows` on how many rows of each kind the starts are compared.
    """

    prior: float | None
    swap: bool | None
    n_starts: int
    max_iter: int
    accelerate: bool
    warm_up: int
    may_suggest_prior: bool
    start_rows: int = START_ROWS

    def fit(self, factors: list[Any], rows: Rows, rng: Rng) -> FittedEM:
        """Fit the factors h, eta and perhaps rho, which hold these rows."""
        rows.require(2, "EM", count_groups=False)
        n_columns = count_columns(rows.X)
        handover = HANDOVER if n_columns > MANY_COLUMNS else 1
        em = EM(factors, rows.labelled, rows.U, self.accelerate, handover)
        sample = subsample(rows, self.start_rows, rng)
        sample_em = em if sample is rows else em_on_other_rows(em, sample)

        runs = [
            self._run_from(sample_em, logits, rng)
            for logits in self._starting_logits(sample_em, sample.X, rng)
        ]
        likeliest = max(runs, key=lambda run: run.history[-1])
        run, settled_by = self._settle_swap(
            sample_em, likeliest, n_columns, rng
        )

        if sample is not rows:
            run = em.run(run.thetas, em.logits(run.thetas), self.max_iter)
        if not run.converged:
            unconverged("EM", "Raise max_iter or reg.")
        return FittedEM(em, run, settled_by)

    def _starting_logits(
        self, em: EM, X: Table, rng: Rng
    ) -> list[list[Array]]:
        """Return `n_starts` first guesses at the logits of h and of eta.

        All are built on g, a fit to the labels in which the labelled and the
        unlabeled rows have the same total weight.
        """
        h = em.factors[0]
        labelled, unlabeled = em.w * em.s, em.w * ~em.s
        balanced = WeightedRisk(
            labelled / labelled.sum() / 2, unlabeled / unlabeled.sum() / 2
        )
        g = h.logits(h.refit(h.initial(rng), balanced))
        no_bias = [g, np.zeros_like(g)]
        eta_falls_as_h_rises = [g, START_BIAS - g]
        guesses = [no_bias, eta_falls_as_h_rises]
        while len(guesses) < self.n_starts:  # a bias in a random direction
            z = random_projection(X, rng)
            bias = START_BIAS * (z - z.mean()) / (z.std() or 1)
            guesses.append([g + bias, g - bias])
        return guesses[: self.n_starts]

    def _run_from(self, em: EM, logits: list[Array], rng: Rng) -> Run:
        """Run EM from a guess at the logits of h and of eta."""
        thetas = [factor.initial(rng) for factor in em.factors]
        if len(em.factors) == 3:  # first trust every label, then bring in rho
            without_rho = replace(em, factors=em.factors[:2])
            warm = without_rho.run(thetas[:2], logits, self.warm_up)
            r = np.full(len(em.s), logit(START_NOISE * em.w @ em.s))
            thetas, logits = [*warm.thetas, thetas[2]], [*warm.logits, r]
        return em.run(thetas, logits, self.max_iter)

    def _settle_swap(
        self, em: EM, run: Run, n_columns: int, rng: Rng
    ) -> tuple[Run, str]:
        """Choose between a run and the one in which h and eta change places.

        Return the chosen run, and the value of ``settled_by_``.
        """
        a, b = run.logits[:2]
        symmetric = em.factors[0] is em.factors[1]  # same model, same columns
        if symmetric and len(em.factors) == 2:
            swapped = run._replace(thetas=run.thetas[::-1], logits=[b, a])
        else:
            swapped = self._run_from(em, [b, a], rng)
        runs = run, swapped
        # The clip keeps h above 0, since `breadth` divides by it.
        h_by_run = [expit(each.logits[0].clip(min=-300)) for each in runs]

        chosen, settled_by = self._choose(
            em, runs, h_by_run, symmetric, n_columns
        )
        # The user may confirm our choice, or reverse it.
        if self.swap is not None:
            chosen, settled_by = (1 - chosen if self.swap else chosen), "user"

        if settled_by == "rule":
            self._warn_of_swap(
                em.w @ h_by_run[chosen], em.w @ h_by_run[1 - chosen]
            )
        return runs[chosen], settled_by

    def _choose(
        self,
        em: EM,
        runs: tuple[Run, Run],
        h_by_run: list[Array],
        symmetric: bool,
        n_columns: int,
    ) -> tuple[int, str]:
        """Return which of two runs has the right reading, and the grounds."""
        # A clear lead in the total log-likelihood is the strongest evidence.
        # Useless columns give either run a small one, which grows with their
        # number. Symmetric factors always tie.
        lead = len(em.s) * (runs[0].history[-1] - runs[1].history[-1])
        clear_lead = 5 + np.sqrt(n_columns)
        if not symmetric and abs(lead) > clear_lead:
            chosen, grounds = (0 if lead > 0 else 1), "features"
        else:
            chosen, grounds = choose_reading(h_by_run, em.w, self.prior)
        # If both runs end in much the same h, the choice does not matter.
        difference = em.w @ abs(h_by_run[0] - h_by_run[1])
        if difference < CLEAR_GAP * (em.w @ np.maximum(*h_by_run)):
            grounds = "agreement"
        return chosen, grounds

    def _warn_of_swap(self, kept_prior: float, other_prior: float) -> None:
        remedies = "propensity_features"
        if self.may_suggest_prior and self.prior is None:
            remedies = "prior, propensity_features"
        doubt(
            "swap",
            "The classifier and the propensity may be swapped: two "
            "readings fit s about equally well, and disagree. The one "
            f"kept, by a rule of thumb, implies a prior of {kept_prior:.2f}; "
            f"the other implies {other_prior:.2f}. To settle it, pass "
            f"{remedies} (the only columns that labelling can depend on), "
            "swap=True to take the other reading, or swap=False to keep this "
            "one.",
            SwapWarning,
        )


def em_on_other_rows(em: EM, rows: Rows) -> EM:
    """Return the same EM for other rows, such as those of a subsample."""
    factors = on_other_rows(list(em.factors), rows.X)
    return replace(em, factors=factors, s=rows.labelled, w=rows.U)
