"""choose_method for a class of 5%: the AUC of what it picks, on new rows."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from benchmarks import runner
from benchmarks.data import load
from benchmarks.plain import plain_logistic
from benchmarks.protocols import MECHANISMS
from pulib import DRSB, LBE, choose_method
from pulib.datasets import label_positives

SETS = ("page-blocks", "phishing", "shuttle", "spambase", "waveform")
PRIOR, N_ROWS = 0.05, 2000


def work(folder: Path, seed: int, data: str, mechanism: str) -> runner.Row:
    X, y = load(folder, data)
    y = 1 - y if y.mean() > 0.6 else y  # thin the class that is rarer
    rng = np.random.default_rng([seed, N_ROWS])
    positives = rng.permutation(np.flatnonzero(y == 1))
    negatives = rng.permutation(np.flatnonzero(y == 0))
    n_positive = round(PRIOR * N_ROWS)
    n_negative = N_ROWS - n_positive
    train = np.append(positives[:n_positive], negatives[:n_negative])
    test = np.append(
        positives[n_positive:][:500], negatives[n_negative:][:500]
    )
    X = StandardScaler().fit(X[train]).transform(X)
    s, _ = label_positives(
        X[train], y[train], 0.4, mechanism=mechanism, random_state=rng
    )
    with warnings.catch_warnings(action="ignore"):
        choice = choose_method(X[train], s, PRIOR, random_state=seed)
        models = {
            "choose_method": choice.model,
            "DRSB": DRSB(PRIOR, random_state=seed),
            "LBE with prior": LBE(PRIOR, random_state=seed),
            "logistic regression": plain_logistic(),
        }
        scores = {
            name: model.fit(X[train], s).decision_function(X[test])
            for name, model in models.items()
        }
    row = {k: float(roc_auc_score(y[test], g)) for k, g in scores.items()}
    return row | {"correlation": choice.correlation}


def main() -> None:
    options = runner.arguments(__doc__, seeds=3, sets=SETS)
    jobs = runner.grid(
        seed=range(options.seeds), data=options.sets, mechanism=MECHANISMS
    )
    path = options.out / "choice_rare.csv"
    runner.run(partial(work, options.data), jobs, path, options.jobs)
    table = pd.read_csv(path).drop(columns="seed")
    print(table.groupby("mechanism").mean(numeric_only=True).round(3))


if __name__ == "__main__":
    main()
