"""Estimators that a release pickled must open, and predict as they did.

A file in stored/ is never rewritten. When fitted state changes, add a new one:
python -m tests.test_stored NAME
"""

import gzip
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from pulib import LBE, ElkanNoto
from tests.test_contract import MODELS, X, X_new, s

STORED = Path(__file__).parent / "stored"
METHODS = ("decision_function", "predict", "predict_proba", "propensity")


def answers(model, X):
    return {m: getattr(model, m)(X) for m in METHODS if hasattr(model, m)}


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*.gz")), ids=lambda p: p.name
)
@pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning"
)
def test_stored_estimators_answer_as_before(path):
    rows, stored = pickle.loads(gzip.decompress(path.read_bytes()))
    assert stored
    for model, before in stored:
        now = answers(model, rows)
        for method, expected in before.items():
            np.testing.assert_allclose(now[method], expected, 1e-6, 1e-8)
        clone(model)


if __name__ == "__main__":
    options = {"swap": False, "random_state": 0}
    models = [
        *MODELS.values(),
        ElkanNoto(random_state=0),
        LBE(0.4, model="mlp", n_hidden=3, **options),
        LBE(0.4, noisy_labels=True, propensity_features=[1], **options),
    ]
    fits = [clone(model).fit(X, s) for model in models]
    content = X_new[:20], [(fit, answers(fit, X_new[:20])) for fit in fits]
    with (STORED / f"{sys.argv[1]}.pickle.gz").open("xb") as file:
        file.write(gzip.compress(pickle.dumps(content)))
