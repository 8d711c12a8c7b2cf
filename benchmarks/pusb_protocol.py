"""PUSB and DRSB on the PUSB paper's protocol, with 800 unlabeled rows."""

from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import runner
from benchmarks.methods import OURS, grade
from benchmarks.protocols import PRIORS, PUSB_SETS, pusb_draw

METHODS = (
    "PUSB",
    "PUSB tuned by risk",
    "DRSB",
    "naive classifier",
    "true classes",
)


def work(
    folder: Path, seed: int, data: str, prior: float, method: str
) -> runner.Row:
    return grade(OURS[method], pusb_draw(folder, data, prior, 800, seed), seed)


def main() -> None:
    options = runner.arguments(__doc__, seeds=10, sets=PUSB_SETS)
    jobs = runner.grid(
        seed=range(options.seeds),
        data=options.sets,
        prior=PRIORS,
        method=METHODS,
    )
    path = options.out / "pusb_protocol.csv"
    runner.run(partial(work, options.data), jobs, path, options.jobs)
    errors = ["error_top_share", "error"]
    by_seed = pd.read_csv(path).groupby(["method", "seed"])[errors].mean()
    print((100 * by_seed).groupby("method").agg(["mean", "sem"]).round(2))


if __name__ == "__main__":
    main()
