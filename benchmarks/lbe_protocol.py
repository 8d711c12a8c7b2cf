"""LBE's accuracy under four labelling mechanisms, and its warnings.

python -m benchmarks.lbe_protocol DATA
"""

import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks.protocols import MECHANISMS, SMALL_SETS, lbe_draw
from benchmarks.runner import Row, arguments, grid, run
from pulib import LBE, SAREM, SwapWarning
from pulib.core.thresholds import prior_threshold
from pulib.core.types import Array


def fit_and_count_swap_warning(model: LBE, X: Array, s: Array) -> int:
    """Fit the model; return 1 if it warned of a swap, else 0."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, s)
    return int(any(w.category is SwapWarning for w in caught))


def work(
    folder: Path, seed: int, name: str, mechanism: str, share: float
) -> Row:
    """Return each method's test accuracy, and whether LBE warned.

    The other reading of a fit is the one with h and eta exchanged.
    """
    d = lbe_draw(folder, name, mechanism, share, seed)
    no_prior = LBE(random_state=seed)
    with_prior = LBE(d.prior, random_state=seed)
    row: Row = {}
    for method, model in ("LBE", no_prior), ("LBE with prior", with_prior):
        row[f"{method}: warned"] = fit_and_count_swap_warning(model, d.X, d.s)
    # Where the two readings agree, there is no other to take.
    swap = with_prior.settled_by_ != "agreement"
    with warnings.catch_warnings(action="ignore"):  # a wrong reading warns
        other = LBE(d.prior, swap=swap, random_state=seed).fit(d.X, d.s)
        sarem = SAREM(swap=False, random_state=seed).fit(d.X, d.s)
    naive = LogisticRegression(max_iter=1000).fit(d.X, d.s)
    supervised = LogisticRegression(max_iter=1000).fit(d.X, d.y)
    threshold = prior_threshold(naive.decision_function(d.X), d.prior)
    predictions = {
        "LBE": no_prior.predict(d.X_test),
        "LBE with prior": with_prior.predict(d.X_test),
        "LBE with prior: other reading": other.predict(d.X_test),
        "SAR-EM": sarem.predict(d.X_test),
        "naive classifier": naive.predict(d.X_test),
        "true classes": supervised.predict(d.X_test),
        "naive, top share": naive.decision_function(d.X_test) > threshold,
        "LBE: other reading": no_prior.propensity(d.X_test) > 0.5,
    }
    for method, predicted in predictions.items():
        row[method] = (predicted == d.y_test).mean()
    return row


def main() -> None:
    options = arguments(__doc__, seeds=5, sets=SMALL_SETS)
    jobs = grid(
        seed=range(options.seeds),
        name=options.sets,
        mechanism=MECHANISMS,
        share=(0.7, 0.3),
    )
    path = options.out / "lbe_protocol.csv"
    run(partial(work, options.data), jobs, path, options.jobs)
    table = pd.read_csv(path).drop(columns=["seed", "name"])
    for keys in ["share", "mechanism"], ["share"]:
        print(table.groupby(keys).mean(numeric_only=True).round(3).to_string())


if __name__ == "__main__":
    main()
