"""Why DRSB beats PUSB: one change at a time, with and without bias."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import runner
from benchmarks.protocols import PRIORS, PUSB_SETS, pusb_draw
from pulib import DRSB, PUSB
from pulib.core.thresholds import top_share

KAPPAS = {"biased": 20, "fair": 0}
STEPS: dict[str, Callable[[float], PUSB | DRSB]] = {
    "PUSB": PUSB,
    "PUSB, small prior": lambda prior: PUSB(prior / 10),
    "logistic loss": partial(DRSB, scoring="auc", average=False),
    "DRSB": DRSB,
}


def work(
    folder: Path, seed: int, data: str, prior: float, labels: str, method: str
) -> runner.Row:
    draw = pusb_draw(folder, data, prior, 800, seed, KAPPAS[labels])
    model = STEPS[method](prior)
    model.set_params(sampling=draw.sampling, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        g = model.fit(draw.X, draw.s).decision_function(draw.X_test)
    # Every method gets the same threshold rule, so only its order counts.
    wrong = top_share(g, prior) != draw.y_test
    return {"error": float(wrong.mean()), "reg": model.reg_}


def main() -> None:
    options = runner.arguments(__doc__, seeds=3, sets=PUSB_SETS)
    jobs = runner.grid(
        seed=range(options.seeds),
        data=options.sets,
        prior=PRIORS,
        labels=KAPPAS,
        method=STEPS,
    )
    path = options.out / "pusb_gap.csv"
    runner.run(partial(work, options.data), jobs, path, options.jobs)
    errors = pd.read_csv(path).pivot_table("error", "method", "labels")
    print((100 * errors).round(1))


if __name__ == "__main__":
    main()
