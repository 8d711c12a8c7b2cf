"""The accuracy of choose_method, beside that of each single method."""

from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import runner
from benchmarks.methods import OURS, grade
from benchmarks.protocols import MECHANISMS, SMALL_SETS, lbe_draw
from pulib import LBE, choose_method

METHODS = ("DRSB", "DRSB forest", "PUSB", "LBE with prior", "nnPU network")


def work(
    folder: Path, seed: int, data: str, mechanism: str, share: float
) -> runner.Row:
    draw = lbe_draw(folder, data, mechanism, share, seed)
    row = {m: 1 - grade(OURS[m], draw, seed)["error"] for m in METHODS}
    choice = choose_method(draw.X, draw.s, draw.prior, random_state=seed)
    # The suggested models are the two defaults, which are graded above.
    if isinstance(choice.model, LBE):
        chosen = with_forest = row["LBE with prior"]
    else:
        chosen, with_forest = row["DRSB"], row["DRSB forest"]
    return row | {
        "choose_method": chosen,
        "choose_method with forest": with_forest,
        "correlation": choice.correlation,
    }


def main() -> None:
    options = runner.arguments(__doc__, seeds=3, sets=SMALL_SETS)
    jobs = runner.grid(
        seed=range(options.seeds),
        data=options.sets,
        mechanism=MECHANISMS,
        share=(0.3, 0.7),
    )
    path = options.out / "choice.csv"
    runner.run(partial(work, options.data), jobs, path, options.jobs)
    columns = [*METHODS, "choose_method", "choose_method with forest"]
    print(pd.read_csv(path).groupby("share")[columns].mean().T.round(3))


if __name__ == "__main__":
    main()
