"""LBE beside pu-toolbox's, on two Gaussians with a biased feature.

python -m benchmarks.lbe_gaussian
"""

from time import process_time

import numpy as np
import pandas as pd
from pu_toolbox.estimators.bias_aware.lbe import LBEClassifier
from scipy import special  # a bare ufunc would not reach the workers

from benchmarks.lbe_protocol import fit_and_count_swap_warning
from benchmarks.runner import Row, arguments, run
from pulib import LBE
from pulib.datasets import make_gaussians


def work(seed: int) -> Row:
    rng = np.random.default_rng(seed)
    X, y, _ = make_gaussians(5000, n_features=20, random_state=rng)
    X_test, y_test, _ = make_gaussians(20000, n_features=20, random_state=rng)
    biased = y * (rng.random(5000) < special.expit(1.5 * X[:, 1]))
    unbiased = y * (rng.random(5000) < 0.5)
    row: Row = {}
    for name, model, s in [
        ("LBE", LBE(random_state=seed), biased),
        ("LBE, fair labels", LBE(random_state=seed), unbiased),
        ("LBE with prior", LBE(0.4, random_state=seed), biased),
        ("pu-toolbox", LBEClassifier(), biased),
    ]:
        start = process_time()
        row[f"{name}: warned"] = fit_and_count_swap_warning(model, X, s)
        row[f"{name}: seconds"] = process_time() - start
        row[name] = (model.predict(X_test) == y_test).mean()
    return row


def main() -> None:
    options = arguments(__doc__, seeds=9)
    path = options.out / "lbe_gaussian.csv"
    run(work, [{"seed": i} for i in range(options.seeds)], path, options.jobs)
    table = pd.read_csv(path, index_col="seed")
    print(table.agg(["min", "mean", "max"]).T.round(3))


if __name__ == "__main__":
    main()
