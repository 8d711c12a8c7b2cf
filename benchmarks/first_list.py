"""The first list from ten known papers, with and without embeddings."""

import warnings
from functools import cache, partial
from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks import runner
from benchmarks.find import our_scores
from benchmarks.rounds import features
from benchmarks.tasks import REVIEW_FILES, REVIEWS, task
from pulib.core.types import Array

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
METHODS = ("logistic regression", "find_positives", "with embeddings")


@cache
def embeddings(texts: tuple[str, ...]) -> dict[str, Array]:
    from sentence_transformers import SentenceTransformer

    vectors = SentenceTransformer(MODEL).encode(list(texts))
    return dict(zip(texts, vectors, strict=True))


def work(folder: Path, name: str, seed: int, method: str) -> runner.Row:
    t = task(folder, name, seed)
    if method == "with embeddings":
        texts = t.table.title + " " + t.table.abstract
        known = embeddings(tuple(sorted(texts)))
        t = t._replace(table=t.table.assign(meaning=[known[k] for k in texts]))
    if method == "logistic regression":  # fitted to all rows, with no folds
        model, X = LogisticRegression(class_weight="balanced"), features(t)
        g = model.fit(X, t.s).decision_function(X)
    else:
        with warnings.catch_warnings(action="ignore"):
            g = our_scores(t, seed)
    return {"auc": float(roc_auc_score(t.y[t.s == 0], g[t.s == 0]))}


def main() -> None:
    options = runner.arguments(__doc__, seeds=3, files=REVIEW_FILES)
    runner.require("sentence_transformers")
    jobs = runner.grid(name=REVIEWS, seed=range(options.seeds), method=METHODS)
    path = options.out / "first_list.csv"
    runner.run(partial(work, options.data), jobs, path, options.jobs)
    table = pd.read_csv(path).pivot_table(
        "auc", "name", "method", margins=True
    )
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
