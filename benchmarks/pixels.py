"""The built-in network on images, with and without standardising."""

import warnings

import pandas as pd
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks import runner
from pulib import PUSB
from pulib.datasets import label_positives

# What each pixel, from 0 to 16, is divided by; and the argument `scale`.
INPUTS = {
    "standardised": (1, True),
    "as they are": (1, False),
    "from 0 to 1": (16, False),
}


def work(seed: int, labels: str, pixels: str) -> runner.Row:
    images, digit = load_digits(return_X_y=True)
    unit, scale = INPUTS[pixels]
    X, X_test, y, y_test = train_test_split(
        images / unit, digit % 2 == 0, random_state=seed
    )
    s, _ = label_positives(X, y, 0.3, mechanism=labels, random_state=seed)
    model = PUSB(y.mean(), model="mlp", scale=scale, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        g = model.fit(X, s).decision_function(X_test)
    return {"auc": float(roc_auc_score(y_test, g))}


def main() -> None:
    options = runner.arguments(__doc__, seeds=6)
    jobs = runner.grid(
        seed=range(options.seeds), labels=("scar", "far"), pixels=INPUTS
    )
    path = options.out / "pixels.csv"
    runner.run(work, jobs, path, options.jobs)
    print(pd.read_csv(path).pivot_table("auc", ["labels", "seed"], "pixels"))


if __name__ == "__main__":
    main()
