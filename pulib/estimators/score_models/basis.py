"""Models g = phi(x) @ b: choose sigma and reg on held-out rows, then solve."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from pulib.core.types import Array, Mask, Rng
from pulib.estimators.score_models import base
from pulib.estimators.score_models.base import Fit, Goal, Model, Plan
from pulib.inputs.splitting import has_both_kinds, splits, subsample
from pulib.inputs.training_rows import Rows, check_signal

# Scores this spread out lie where the loss is straight, so a smaller reg
# only rescales the fit.
SATURATED = 30


@dataclass
class Basis(Model):
    """Subclasses draw the ``features``.

    These ``prepare`` what all widths share, build the ``designs`` for one
    width, and ``freeze`` the solutions into a fit.
    """

    def features(self, rows: Rows, rng: Rng) -> Any:
        raise NotImplementedError

    def plan(self, rows: Rows, goal: Goal, rng: Rng) -> Plan:
        few = subsample(rows, base.SEARCH_ROWS, rng)
        features = self.features(few, rng)
        sigmas, regs = features.sigmas, self.regs()
        scores, results, auc = np.zeros((1, 1)), None, None
        if len(sigmas) * len(regs) > 1:
            table = self.cross_validate(few, goal, sigmas, regs, rng)
            results = base.search_results(sigmas, regs, table)
            scores = results["score"]
            auc = results["auc"][base.best_candidate(scores)]
            check_signal(auc, few)
        best = base.best_candidate(scores)
        kept = scores > scores[best] - few.chance_spread()
        # With plenty of rows, one fit is as good as an average.
        kept &= goal.average and few is rows
        kept[best] = True
        report = {"reg_": float(regs[best[1]]), "cv_results_": results}
        if np.isfinite(sigmas).all():
            report["sigma_"] = float(sigmas[best[0]])
        seed = int(rng.integers(2**31))
        fit_to = partial(self.fit, goal, sigmas, kept, seed)
        return Plan(fit_to, features.size, report, auc)

    def cross_validate(
        self, rows: Rows, goal: Goal, sigmas: Array, regs: Array, rng: Rng
    ) -> Array:
        """Return the mean held-out criterion and AUC, by sigma and reg.

        With ``reg="auto"``, a width's smaller penalties are left NaN once
        the criterion has clearly begun to fall, or g has saturated.
        """
        folds, tests, parts = [], [], splits(rows, self.cv, rng)
        for split in parts:
            train, test = map(rows.take, split)
            features = self.features(train, rng)  # from training rows alone
            prepared = features.prepare(train.X), features.prepare(test.X)
            folds.append((train, features, prepared))
            tests.append(test)
        # Folds that lack a kind of row can only be judged together.
        pooled = not all(has_both_kinds(test.labelled) for test in tests)
        if pooled:
            tests = [rows.take(np.concatenate([i for _, i in parts]))]
        # A peak counts only if it beats giving every row the same score.
        constants = np.outer([-1, 0, 1], np.ones(len(rows)))
        blind = max(goal.judge(g, rows)[0] for g in constants)
        fall = rows.chance_spread() / 2

        def path(
            sigma: float, train: Rows, features: Any, both: Any
        ) -> Iterator[Array]:
            (Phi, Phi_held_out), b = features.designs(sigma, *both), None
            for reg in regs:  # largest first; each fit starts from the last
                b = self.solve(goal, Phi, train, reg, b).b
                yield Phi_held_out @ b

        def one_width(sigma: float) -> Array:
            means = np.full((len(regs), 2), np.nan)
            paths = [path(sigma, *fold) for fold in folds]
            for j, gs in enumerate(zip(*paths, strict=True)):
                gs = (np.concatenate(gs),) if pooled else gs
                means[j] = np.mean(list(map(goal.judge, gs, tests)), axis=0)
                peak = np.nanmax(means[:, 0])
                fallen = max(means[j, 0], blind) < peak - fall
                saturated = np.ptp(np.percentile(gs[0], [25, 75])) > SATURATED
                if isinstance(self.reg, str) and (fallen or saturated):
                    break
            return means

        widths = tqdm(sigmas, "cross-validation", disable=not self.progress)
        return np.array(Parallel(self.n_jobs)(map(delayed(one_width), widths)))

    def fit(
        self, goal: Goal, sigmas: Array, kept: Mask, seed: int, rows: Rows
    ) -> Fit:
        """Average the kept candidates, each solved exactly on all rows."""
        rng, regs = np.random.default_rng(seed), self.regs()
        few = subsample(rows, base.SEARCH_ROWS, rng)
        features = self.features(few, rng).covering(rows.X)
        sums = {}
        for i in np.flatnonzero(kept.any(axis=1)):
            sigma = float(sigmas[i])
            Phi = Phi_few = features.whole_design(sigma, few.X)
            if few is not rows:
                Phi = features.whole_design(sigma, rows.X)
            b, sums[sigma] = None, np.zeros(Phi.shape[1])
            for j in range(np.flatnonzero(kept[i])[-1] + 1):
                b = self.solve(goal, Phi_few, few, regs[j], b).b
                if kept[i, j]:
                    fit = self.solve(goal, Phi, rows, regs[j], b, exact=True)
                    sums[sigma] += fit.b / kept.sum()
        return replace(features.freeze(sums), n_iter_=len(fit.history))
