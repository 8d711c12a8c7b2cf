"""The network: minibatches, stopped early on held-out rows."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from pulib.core.network import Network
from pulib.core.risks import NonNegativeRisk
from pulib.core.samples import Sample
from pulib.core.types import Array, Attributes, Matrix, Rng
from pulib.doubts import unconverged
from pulib.estimators.score_models import base
from pulib.estimators.score_models.base import Fit, Goal, Model, Plan
from pulib.inputs.arguments import check_count, check_memory
from pulib.inputs.splitting import has_both_kinds, splits, subsample
from pulib.inputs.training_rows import Rows, check_signal
from pulib.solvers.adam import descend

HOLD_OUT_ONE_IN = 5
REAL_GAIN = 1e-3  # in the held-out score
MOST_EPOCHS = 10**6


@dataclass(frozen=True)
class NetworkFit(Fit):
    coef_: Array
    n_hidden_: int
    history_: dict[str, Array] | None = None

    def scores(self, X: Matrix) -> Array:
        return Network(X.shape[1], self.n_hidden_).scores(self.coef_, X)

    def like(self, folds: list["NetworkFit"]) -> Fit:
        """Return their mean, which has all their hidden units."""
        thetas, h = [fit.coef_ for fit in folds], self.n_hidden_
        layers = np.hstack([t[:-1].reshape(-1, h) for t in thetas])
        layers[-1] /= len(folds)
        theta = np.append(layers, np.mean([t[-1] for t in thetas]))
        return NetworkFit(theta, layers.shape[1], self.history_)


@dataclass
class MLP(Model):
    name = "mlp"
    default_regs = np.array([1e-3])
    n_hidden: int = 100
    batch_size: int = 256
    learning_rate: float = 0.003
    patience: int | None = 20

    def plan(self, rows: Rows, goal: Goal, rng: Rng) -> Plan:
        d, batch = rows.X.shape[1], float(self.batch_size)
        size = (d + batch) * self.n_hidden
        check_memory(8 * size + 32 * batch, "n_hidden or batch_size")
        regs, seed = self.regs(), int(rng.integers(2**31))
        train = partial(self.train, goal, seed)
        least = min(self.patience or self.max_iter, self.max_iter)
        check_count("patience or max_iter", least, 1, MOST_EPOCHS)
        if self.patience is None:
            if len(regs) > 1:
                raise ValueError("With patience=None, reg must be one number.")
            report: Attributes = {
                "reg_": float(regs[0]),
                "n_iter_": self.max_iter,
            }
            return Plan(partial(train, regs[0]), report=report)

        rows.require(2, "Early stopping")
        n_folds = min(HOLD_OUT_ONE_IN, *rows.n_groups().values())
        seen, unseen = max(
            splits(rows, n_folds, rng),
            key=lambda s: (has_both_kinds(rows.labelled[s[1]]), len(s[0])),
        )
        if not has_both_kinds(rows.labelled[unseen]):
            raise ValueError("Early stopping needs a fold with both kinds.")
        test = subsample(rows.take(unseen), base.SEARCH_ROWS, rng)
        fits = Parallel(self.n_jobs)(
            delayed(train)(reg, rows.take(seen), test) for reg in regs
        )
        table = np.array([[goal.judge(f.scores(test.X), test) for f in fits]])
        best = base.best_candidate(table[..., 0])[1]
        check_signal(table[0, best, 1], test)
        scores = fits[best].history_["score"]
        if not self.levelled_off(scores):
            remedy = "Raise max_iter or learning_rate."
            unconverged("The network's held-out score", remedy)
        results = base.search_results(np.array([np.nan]), regs, table)
        report = {"reg_": float(regs[best]), "cv_results_": results}
        report["n_iter_"] = len(scores)
        again = replace(self, max_iter=_last_best(scores) + 1, progress=False)
        fit_to = partial(again.train, goal, seed, regs[best])
        return Plan(fit_to, np.inf, report, table[0, best, 1], fits[best])

    def train(
        self,
        goal: Goal,
        seed: int,
        reg: float,
        rows: Rows,
        test: Rows | None = None,
    ) -> NetworkFit:
        """Return the best epoch on `test`, or else the last."""

        def direction(g: Array, P: Array, U: Array) -> Array:
            risk = goal.risk(Sample(None, P, U))
            clipped = isinstance(risk, NonNegativeRisk)
            return risk.training_gradient(g) if clipped else risk.gradient(g)

        rng, used = np.random.default_rng(seed), base.used_columns(rows.X)
        X = rows.X if used.all() else rows.X[:, used]
        network = Network(int(used.sum()), int(self.n_hidden))
        watched = subsample(replace(rows, X=X), base.SEARCH_ROWS, rng)
        X_test = None if test is None else test.X[:, used]
        steps = self.batch_size, self.learning_rate
        data = Sample(X, rows.P, rows.U)
        endless = descend(network, data, direction, reg, *steps, rng)
        epochs = islice(endless, self.max_iter)
        risks, scores = [], []
        for theta in tqdm(epochs, "epochs", disable=not self.progress):
            g = partial(network.scores, theta)
            risks.append(goal.risk(watched).value(g(watched.X)))
            if test is not None:
                scores.append(goal.judge(g(X_test), test)[0])
            if test is None or _last_best(scores) == len(scores) - 1:
                best = theta
            if test is not None and self.levelled_off(scores):
                break
        history = {"risk": np.array(risks), "score": np.array(scores)}
        best = base.widened(best, used, network.n_hidden)
        return NetworkFit(best, network.n_hidden, history)

    def levelled_off(self, scores: list[float]) -> bool:
        """Say whether the last `patience` epochs brought no real gain."""
        earlier = scores[: -(self.patience or 0)]
        return len(earlier) > 0 and max(scores) < max(earlier) + REAL_GAIN


def _last_best(scores: list[float]) -> int:
    return int(np.flatnonzero(np.array(scores) >= max(scores) - base.TIE)[-1])
