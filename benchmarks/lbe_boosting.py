"""Boosted LBE on the bank's calls: its AUC on new rows, and its time."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks import runner
from benchmarks.plain import encoded, plain_boosting, plain_logistic
from benchmarks.tasks import BANK_BIASES, BANK_ROWS, bank
from pulib import LBE
from pulib.extras import tables_extra

METHODS: dict[str, Callable[[LBE, list[str], int], Any]] = {
    "logistic regression": lambda *_: encoded(plain_logistic()),
    "200 trees": lambda *_: tables_extra("lightgbm").LGBMClassifier(
        n_estimators=200, n_jobs=1, verbose=-1
    ),
    "plain boosting": lambda lbe, biased, seed: plain_boosting(seed),
    "linear LBE": lambda lbe, *_: encoded(lbe),
    "boosted LBE": lambda lbe, *_: lbe.set_params(model="boosting"),
    "boosted LBE, told": lambda lbe, biased, _: lbe.set_params(
        model="boosting", propensity_features=biased
    ),
    "true labels": lambda lbe, biased, seed: plain_boosting(seed),
}


def work(folder: Path, seed: int, bias: str, method: str) -> runner.Row:
    table = bank(folder, bias, seed)
    y, s, n = table.pop("y"), table.pop("s"), BANK_ROWS
    lbe = LBE(y[:n].mean(), random_state=seed)
    model = METHODS[method](lbe, BANK_BIASES[bias], seed)
    started = time.process_time()
    with warnings.catch_warnings(record=True, action="always") as heard:
        model.fit(table[:n], (y if method == "true labels" else s)[:n])
    seconds = time.process_time() - started
    auc = roc_auc_score(y[n:], model.predict_proba(table[n:])[:, 1])
    return {"auc": float(auc), "seconds": seconds, "warned": int(bool(heard))}


def main() -> None:
    options = runner.arguments(__doc__, seeds=3, files=["real/bank.csv.gz"])
    jobs = runner.grid(
        seed=range(options.seeds), bias=BANK_BIASES, method=METHODS
    )
    path = options.out / "lbe_boosting.csv"
    runner.run(partial(work, options.data), jobs, path, options.jobs)
    table = pd.read_csv(path)
    print(table.pivot_table(["auc", "seconds"], "method", "bias").round(3))


if __name__ == "__main__":
    main()
