"""The network: trained on minibatches, and stopped early on held-out rows."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from pulib.core.network import Network
from pulib.core.risks import NonNegativeRisk
from pulib.core.samples import Sample
from pulib.core.types import Array, Attributes, Grid, Matrix, Rng
from pulib.doubts import unconverged
from pulib.estimators.score_models.base import (
    SEARCH_ROWS,
    ScoreFunction,
    ScoreModel,
    cv_results,
    first_best,
    with_zeros,
)
from pulib.inputs.arguments import check_count, check_grid, check_memory
from pulib.inputs.features import non_empty_columns
from pulib.inputs.splitting import has_both_kinds, splits, subsample
from pulib.inputs.training_rows import Rows, check_signal
from pulib.solvers.adam import descend, steps_per_epoch

DEFAULT_REG = 1e-3
HOLD_OUT_ONE_IN = 5
REAL_GAIN = 1e-3  # a smaller rise in the held-out criterion is no progress
MOST_EPOCHS = 10**6


@dataclass(frozen=True)
class NetworkScore(ScoreFunction):
    """A trained network. `coef_` has its parameters, as one flat vector."""

    coef_: Array
    n_hidden_: int
    history_: dict[str, Array] | None = None

    def decision_function(self, X: Matrix) -> Array:
        return Network(X.shape[1], self.n_hidden_).scores(self.coef_, X)


@dataclass(kw_only=True)
class NetworkModel(ScoreModel):
    """One hidden layer. The parameters are the estimator's arguments."""

    reg: Grid
    n_hidden: int
    batch_size: int
    learning_rate: float
    patience: int | None
    max_iter: int
    n_jobs: int | None
    progress: bool

    def tune(self, rows: Rows, rng: Rng) -> Attributes:
        """Choose the penalty and the number of epochs on one held-out fold."""
        self._check_size(rows)
        given = check_grid("reg", self.reg)
        regs = np.array([DEFAULT_REG]) if given is None else given
        self.seed = int(rng.integers(2**31))
        self.stopped_early: NetworkScore | None = None
        if self.patience is None:
            if len(regs) > 1:
                raise ValueError("With patience=None, reg must be one number.")
            self.best_reg = float(regs[0])
            self.n_passes = self.max_iter * self._passes_per_epoch(rows)
            return {"reg_": self.best_reg, "n_iter_": self.max_iter}

        train, test = _hold_out(rows, rng)
        networks = Parallel(self.n_jobs)(
            delayed(self._train)(train, reg, self.max_iter, test)
            for reg in regs
        )
        criteria, aucs = np.transpose(
            [
                self.judge(network.decision_function(test.X), test)
                for network in networks
            ]
        )
        best = first_best(criteria)
        self.best_reg, self.stopped_early = float(regs[best]), networks[best]
        self.held_out_auc = float(aucs[best])
        check_signal(self.held_out_auc, test)
        by_epoch = networks[best].history_["score"]
        n_epochs = _last_best(by_epoch) + 1
        self.n_passes = n_epochs * self._passes_per_epoch(train)
        if not self._has_levelled_off(by_epoch):
            remedy = "Raise max_iter or learning_rate."
            unconverged("The network's held-out score", remedy)
        return {
            "reg_": self.best_reg,
            "cv_results_": cv_results(None, regs, criteria, aucs),
            "n_iter_": len(by_epoch),
            "history_": networks[best].history_,
        }

    def fit(self, rows: Rows) -> NetworkScore:
        """Train until each row has been drawn as often as it was in `tune`."""
        n_epochs = round(self.n_passes / self._passes_per_epoch(rows))
        return self._train(rows, self.best_reg, max(1, n_epochs))

    def _passes_per_epoch(self, rows: Rows) -> float:
        """Return how often an epoch draws each row: many times, if few."""
        n_steps = steps_per_epoch(len(rows), self.batch_size)
        return n_steps * float(self.batch_size) / len(rows)

    def final_fit(self, rows: Rows) -> NetworkScore:
        """Return the network that `tune` stopped at its best epoch, if any."""
        return self.stopped_early or self.fit(rows)

    def _train(
        self, rows: Rows, reg: float, n_epochs: int, test: Rows | None = None
    ) -> NetworkScore:
        """Return the network at its best epoch on `test`, or at its last."""
        rng = np.random.default_rng(self.seed)
        used = non_empty_columns(rows.X)
        if not used.all():
            rows = replace(rows, X=rows.X[:, used])
            if test is not None:
                test = replace(test, X=test.X[:, used])
        network = Network(int(used.sum()), int(self.n_hidden))
        monitored = subsample(rows, SEARCH_ROWS, rng)
        epochs = descend(
            network,
            Sample(rows.X, rows.P, rows.U),
            self._batch_gradient,
            reg,
            self.batch_size,
            self.learning_rate,
            rng,
        )
        risks, criteria = [], []
        for theta in tqdm(
            islice(epochs, n_epochs), "epochs", disable=not self.progress
        ):
            g = network.scores(theta, monitored.X)
            risks.append(self.make_risk(monitored).value(g))
            if test is None:
                best = theta
                continue
            criteria.append(self.judge(network.scores(theta, test.X), test)[0])
            if _last_best(criteria) == len(criteria) - 1:
                best = theta
            if self._has_levelled_off(criteria):
                break
        history = {"risk": np.array(risks), "score": np.array(criteria)}
        best = with_zeros(best, used, network.n_hidden)
        return NetworkScore(best, network.n_hidden, history)

    def _batch_gradient(self, g: Array, P: Array, U: Array) -> Array:
        risk = self.make_risk(Sample(None, P, U))
        if isinstance(risk, NonNegativeRisk):
            return risk.training_gradient(g)
        return risk.gradient(g)

    def _has_levelled_off(self, criteria: list[float]) -> bool:
        """Say whether the last `patience` epochs brought no real gain."""
        if self.patience is None or len(criteria) <= self.patience:
            return False
        return max(criteria) < max(criteria[: -self.patience]) + REAL_GAIN

    def _check_size(self, rows: Rows) -> None:
        """Refuse a network, a batch or a run that is absurdly large."""
        batch_size = float(self.batch_size)
        n_weights_and_units = (rows.X.shape[1] + batch_size) * self.n_hidden
        n_floats = 8 * n_weights_and_units + 32 * batch_size
        check_memory(n_floats, "n_hidden or batch_size")
        fewest_epochs = min(self.patience or self.max_iter, self.max_iter)
        check_count("patience or max_iter", fewest_epochs, 1, MOST_EPOCHS)


def _hold_out(rows: Rows, rng: Rng) -> tuple[Rows, Rows]:
    """Return the rows to train on, and the rows that say when to stop."""
    rows.require(2, "Early stopping")
    n_folds = min(HOLD_OUT_ONE_IN, *rows.n_groups().values())
    usable = [
        (train, held_out)
        for train, held_out in splits(rows, n_folds, rng)
        if has_both_kinds(rows.labelled[held_out])
    ]
    if not usable:
        raise ValueError("Early stopping needs a fold with both kinds.")
    train, held_out = max(usable, key=lambda split: len(split[0]))
    return rows.take(train), subsample(rows.take(held_out), SEARCH_ROWS, rng)


def _last_best(criteria: list[float]) -> int:
    """Return the last epoch that ties with the best."""
    return len(criteria) - 1 - first_best(np.array(criteria[::-1]))
