"""Fit the network: minibatches, stopped early on held-out PU rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from pulib import _checks
from pulib._risk_fit import SEARCH_ROWS, RiskFit, check_signal
from pulib._types import Array
from pulib.cross_validation import best_candidate, splits
from pulib.descent import descend, levelled_off
from pulib.network import Network
from pulib.risks import NonNegativeRisk
from pulib.samples import Sample, for_splitting, subsample

N_FOLDS = 5  # one of which is held out


@dataclass(repr=False, eq=False, kw_only=True)
class NetworkFit(RiskFit):
    """The part of an estimator that fits ``model="mlp"``."""

    n_hidden: int = 100
    batch_size: int = 256
    learning_rate: float = 0.003
    patience: int | None = 20

    def _fit_network(
        self, data: Sample, regs: Array, rng: np.random.Generator
    ) -> None:
        _checks.check_count("n_hidden", self.n_hidden)
        _checks.check_count("batch_size", self.batch_size, 2)
        _checks.check_range("learning_rate", self.learning_rate, 1e-12, 1)
        d, batch = data.X.shape[1], self.batch_size
        needed = 8 * self.n_hidden * (d + batch) + 32 * batch
        _checks.check_memory(needed, "n_hidden or batch_size")
        self.n_hidden_ = self.n_hidden
        seed = int(rng.integers(2**31))
        if self.patience is None:
            when = "with patience=None, which holds out no rows"
            _checks.refuse_unused(self, self._choosing, when)
            if len(regs) > 1:
                raise ValueError(f"reg must be one number {when}.")
            _checks.check_enough(data.P > 0, 1, "A fit")
            self.reg_ = float(regs[0])
            self.coef_, self.history_ = self._train(data, None, regs[0], seed)
            self.n_iter_ = self.max_iter
            return

        _checks.check_count("patience", self.patience)
        _checks.check_enough(data.P > 0, 2, "Early stopping")
        if len(data.P) <= 2 * SEARCH_ROWS:
            data = for_splitting(data, N_FOLDS)
        n_folds = min(N_FOLDS, *np.bincount(data.P > 0))
        train, held_out = next(splits(data, n_folds, rng))
        held_out = subsample(held_out, SEARCH_ROWS, rng)
        runs = Parallel(self.n_jobs)(
            delayed(self._train)(train, held_out, reg, seed) for reg in regs
        )
        network = Network(d, self.n_hidden)
        scores = [network.scores(theta, held_out.X) for theta, _ in runs]
        table = np.array([[self._judge(g, *held_out[1:]) for g in scores]])
        self._record_search(np.array([np.nan]), regs, table)
        best = best_candidate(table[..., 0])[1]
        self.reg_, (self.coef_, self.history_) = float(regs[best]), runs[best]
        self.n_iter_ = len(self.history_["risk"])
        check_signal(table[0, best, 1], held_out)
        if not levelled_off(self.history_["score"], self.patience):
            _checks.warn_unconverged(
                "The network's held-out score",
                "Raise max_iter or learning_rate.",
            )

    def _train(
        self, train: Sample, held_out: Sample | None, reg: float, seed: int
    ) -> tuple[Array, dict[str, Array]]:
        """Return the best epoch's parameters, and the run's history."""
        rng = np.random.default_rng(seed)
        network = Network(train.X.shape[1], self.n_hidden)
        watched = subsample(train, SEARCH_ROWS, rng)
        risk = self._risk(watched.P, watched.U)
        risks, scores = [], []
        for theta in self._epochs(network, train, reg, rng):
            risks.append(risk.value(network.scores(theta, watched.X)))
            if held_out is None or self.patience is None:
                best = theta
                continue
            g = network.scores(theta, held_out.X)
            scores.append(self._criterion(g, held_out.P, held_out.U))
            if scores[-1] >= max(scores) - 1e-9:  # a tie, whatever its bits
                best = theta
            if levelled_off(np.array(scores), self.patience):
                break
        return best, {"risk": np.array(risks), "score": np.array(scores)}

    def _epochs(
        self,
        network: Network,
        train: Sample,
        reg: float,
        rng: np.random.Generator,
    ) -> Iterator[Array]:
        def direction(g: Array, P: Array, U: Array) -> Array:
            risk = self._risk(P, U)
            clipped = isinstance(risk, NonNegativeRisk)
            return risk.training_gradient(g) if clipped else risk.gradient(g)

        steps = self.batch_size, self.learning_rate
        endless = descend(network, train, direction, reg, *steps, rng)
        epochs = islice(endless, self.max_iter)
        return iter(tqdm(epochs, "epochs", disable=not self.progress))
