"""The textbook files on both protocols, and what each estimator adds.

From "textbook" on, each method is the one before it and one thing more.
"""

from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.preprocessing import StandardScaler

from benchmarks import runner
from benchmarks.methods import Answer, Method, answer, grade, naive, ours
from benchmarks.protocols import (
    MECHANISMS,
    PRIORS,
    PUSB_SETS,
    SMALL_SETS,
    Draw,
    lbe_draw,
    pusb_draw,
)
from pulib import LBE, PUSB
from pulib.core.types import Array
from pulib.estimators.swap import choose_reading
from pulib.textbook import lbe, pusb


def standardised(draw: Draw) -> Draw:
    """Standardise by the unlabeled rows, as the textbook's PUSB expects."""
    scale = StandardScaler().fit(draw.X[draw.s == 0]).transform
    return draw._replace(X=scale(draw.X), X_test=scale(draw.X_test))


def textbook_pusb(draw: Draw, seed: int) -> Answer:
    draw = standardised(draw)
    return answer(pusb.fit(draw.X, draw.s, draw.prior, seed), draw.X_test)


def not_whitened(draw: Draw, seed: int) -> Answer:
    def basis(X: Array, Z: Array, sigma: float) -> Array:
        return lbe.design(pusb.kernel(X, Z, sigma))

    with patch.object(pusb, "basis", basis):
        return textbook_pusb(draw, seed)


def tuned_by_risk(draw: Draw, seed: int) -> Answer:
    """Choose sigma and lambda by the held-out risk, in place of the AUC."""
    with patch.object(pusb, "auc", lambda P, U: -pusb.risk(P, U, draw.prior)):
        return textbook_pusb(draw, seed)


def unscaled_pusb(
    draw: Draw, seed: int, copies_apart: bool = False, **options: Any
) -> Answer:
    """Fit the estimator PUSB on the textbook's standardised features.

    With `copies_apart`, copies of a row may fall into different folds.
    """
    draw = standardised(draw)
    model = PUSB(draw.prior, sampling=draw.sampling, scale=False, **options)
    groups = np.arange(len(draw.s)) if copies_apart else None
    model.set_params(random_state=seed).fit(draw.X, draw.s, groups=groups)
    return answer(model, draw.X_test)


def textbook_lbe(draw: Draw, seed: int) -> Answer:
    return answer(lbe.fit(draw.X, draw.s), draw.X_test)


def settles_the_swap(draw: Draw, seed: int) -> Answer:
    """Fit the textbook's LBE, and let the estimator's rule say which is h."""
    fit = lbe.fit(draw.X, draw.s)
    n = len(draw.s)
    factors = [fit.h, fit.eta]
    readings = [factor(draw.X) for factor in factors]
    best, _ = choose_reading(readings, np.full(n, 1 / n), None)
    g = logit(factors[best](draw.X_test).clip(1e-12, 1 - 1e-12))
    return g, g > 0


textbook_grid = partial(unscaled_pusb, n_centres=100, reg=pusb.LAMBDAS)
PUSB_STEPS: dict[str, Method] = {
    "naive classifier": naive,
    "not whitened": not_whitened,
    "tuned by risk": tuned_by_risk,
    "textbook": textbook_pusb,
    "median of members": partial(textbook_grid, copies_apart=True),
    "copies share a fold": textbook_grid,
    "path of penalties": partial(unscaled_pusb, n_centres=100),
    "200 centres": unscaled_pusb,
    "heavy tails": ours(PUSB),
}
LBE_STEPS: dict[str, Method] = {
    "naive classifier": naive,
    "textbook": textbook_lbe,
    "settles the swap": settles_the_swap,
    "balanced start": ours(LBE, given_prior=False, n_starts=1),
    "three starts": ours(LBE, given_prior=False),
    "given the prior": ours(LBE),
}


def work(
    folder: Path, seed: int, data: str, method: str, **cell: Any
) -> runner.Row:
    if "share" in cell:
        draw = lbe_draw(folder, data, seed=seed, **cell)
        return grade(LBE_STEPS[method], draw, seed)
    draw = pusb_draw(folder, data, n_unlabeled=800, seed=seed, **cell)
    return grade(PUSB_STEPS[method], draw, seed)


def main() -> None:
    sets = list(dict.fromkeys(PUSB_SETS + SMALL_SETS))
    options = runner.arguments(__doc__, seeds=5, sets=sets)
    of_pusb = {"prior": PRIORS, "method": PUSB_STEPS}
    of_lbe = {"mechanism": MECHANISMS, "share": (0.7, 0.3)}
    plans: list[tuple[str, tuple[str, ...], dict[str, Any], str]] = [
        ("pusb", PUSB_SETS, of_pusb, "prior"),
        ("lbe", SMALL_SETS, of_lbe | {"method": LBE_STEPS}, "share"),
    ]
    for name, own, cells, by in plans:
        data = [each for each in own if each in options.sets]
        jobs = runner.grid(seed=range(options.seeds), data=data, **cells)
        path = options.out / f"textbook_{name}.csv"
        if runner.run(partial(work, options.data), jobs, path, options.jobs):
            runs = pd.read_csv(path)
            means = runs.pivot_table("error", "method", by, margins=True)
            print(means.loc[list(cells["method"])].round(3))


if __name__ == "__main__":
    main()
