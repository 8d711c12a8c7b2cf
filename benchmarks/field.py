"""Every method, and the peers, on both papers' protocols in full."""

from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import runner
from benchmarks.methods import OURS, grade
from benchmarks.protocols import (
    MECHANISMS,
    PRIORS,
    PUSB_SETS,
    lbe_draw,
    pusb_draw,
)

LBE_SETS = (
    "australian",
    "madelon",
    "phishing",
    "vote",
    "banknote",
    "breast",
    "usps",
    "hockey",
)
# A method with one of these in its name cannot use case-control data.
SINGLE_SAMPLE = ("LDCE", "Elkan-Noto", "SAR-EM", "LBE")


def work(
    folder: Path, seed: int, data: str, method: str, **cell: float | str
) -> runner.Row:
    """Grade one method on one draw. `cell` holds the protocol's settings."""
    from benchmarks.peers import PEERS

    protocol = lbe_draw if "share" in cell else pusb_draw
    draw = protocol(folder, data, seed=seed, **cell)  # type: ignore[arg-type]
    return grade((OURS | PEERS)[method], draw, seed)


def pusb_jobs(
    seed: int, sets: list[str], methods: list[str]
) -> list[runner.Row]:
    jobs = runner.grid(
        seed=[seed],
        data=[name for name in PUSB_SETS if name in sets],
        prior=PRIORS,
        n_unlabeled=(800, 1600, 3200),
        method=[m for m in methods if not any(k in m for k in SINGLE_SAMPLE)],
    )
    # The slowest, which are the peers and the original's 360 fits, run on
    # the smallest size alone.
    quick = set(OURS) - {"PUSB original"}
    return [j for j in jobs if j["n_unlabeled"] == 800 or j["method"] in quick]


def lbe_jobs(
    seed: int, sets: list[str], methods: list[str]
) -> list[runner.Row]:
    jobs = runner.grid(
        seed=[seed],
        data=[name for name in LBE_SETS if name in sets],
        mechanism=MECHANISMS,
        share=(0.3, 0.5, 0.7),
        method=[m for m in methods if m != "PUSB original"],
    )
    return [job for job in jobs if _wanted(job["method"], job["mechanism"])]


def _wanted(method: str, mechanism: str) -> bool:
    """Beyond the paper's two strategies, leave out the slowest methods."""
    if method == "LBE network":
        return mechanism in ("far", "near")
    return method in OURS or mechanism != "feature"


def main() -> None:
    sets = list(dict.fromkeys(PUSB_SETS + LBE_SETS))
    options = runner.arguments(__doc__, seeds=2, sets=sets)
    runner.require("pu_toolbox", "pulearn", "torch")
    from benchmarks.peers import PEERS

    methods = [m for m in OURS | PEERS if m != "PUSB tuned by risk"]
    paths = {
        pusb_jobs: options.out / "field_pusb.csv",
        lbe_jobs: options.out / "field_lbe.csv",
    }
    for seed in range(options.seeds):  # a stop leaves whole seeds behind
        for make_jobs, path in paths.items():
            jobs = make_jobs(seed, options.sets, methods)
            runner.run(partial(work, options.data), jobs, path, options.jobs)
    for path in filter(Path.exists, paths.values()):
        by_seed = pd.read_csv(path).groupby(["method", "seed"]).error.mean()
        print((100 * by_seed).groupby("method").agg(["mean", "sem"]).round(2))


if __name__ == "__main__":
    main()
