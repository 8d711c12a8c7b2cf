"""Every method that the benchmarks compare, as a function of a draw.

A method returns its scores and its predictions on the test rows. Only
`true_classes` reads the true classes of the training rows.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import pulib
from benchmarks.protocols import Draw
from benchmarks.runner import Row
from pulib.core.thresholds import top_share
from pulib.core.types import Array
from pulib.textbook.original import PU

Answer = tuple[Array, Array]  # scores, and predictions
Method = Callable[[Draw, int], Answer]


def grade(method: Method, draw: Draw, seed: int) -> Row:
    """Run a method on a draw, and grade it against the true test classes.

    `error` is at the method's own threshold. `error_top_share` is the error
    when the top share `prior` of the test rows is called positive.
    """
    started = time.process_time()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        g, positive = method(draw, seed)
    seconds = time.process_time() - started
    by_top_share = top_share(g, draw.prior)
    return {
        "error": float((positive != draw.y_test).mean()),
        "error_top_share": float((by_top_share != draw.y_test).mean()),
        "auc": float(roc_auc_score(draw.y_test, g)),
        "seconds": seconds,
        "warned": int(bool(caught)),
        "class_ran_out": int(draw.class_ran_out),
    }


def ours(kind: type, *, given_prior: bool = True, **options: Any) -> Method:
    """Make a method of an estimator class and its arguments.

    The estimator gets the sampling, if it takes one, and by default the prior.
    """

    def method(draw: Draw, seed: int) -> Answer:
        model = kind(random_state=seed, **options)
        prior = draw.prior if given_prior else None
        known = {"sampling": draw.sampling, "prior": prior}
        takes = model.get_params()
        model.set_params(**{k: v for k, v in known.items() if k in takes})
        return answer(model.fit(draw.X, draw.s), draw.X_test)

    return method


def answer(model: Any, X: Array) -> Answer:
    g = model.decision_function(X)
    return g, g > 0


def original(draw: Draw, seed: int) -> Answer:
    """The original PUSB program, which thresholds the test rows' scores."""
    program = PU(draw.prior, seed)
    b, features = program.optimize(draw.X, draw.s, draw.X_test)
    g = features @ b
    return g, top_share(g, draw.prior)


def naive(draw: Draw, seed: int) -> Answer:
    """Logistic regression that takes unlabeled for negative."""
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
    return answer(model.fit(draw.X, draw.s), draw.X_test)


def true_classes(draw: Draw, seed: int) -> Answer:
    """The best of a logistic regression and two SVMs, fitted to y."""
    rows = draw.s == 0 if draw.sampling == "case-control" else slice(None)
    logistic = LogisticRegression(max_iter=2000)
    pipeline = make_pipeline(StandardScaler(), logistic)
    candidates = {"logisticregression": [logistic, SVC(C=1), SVC(C=10)]}
    search = GridSearchCV(pipeline, candidates, cv=3)
    return answer(search.fit(draw.X[rows], draw.y[rows]), draw.X_test)


forest = partial(ExtraTreesClassifier, 50, min_samples_leaf=5)
OURS: dict[str, Method] = {
    "true classes": true_classes,
    "naive classifier": naive,
    "PUSB": ours(pulib.PUSB),
    "PUSB original": original,
    "PUSB tuned by risk": ours(pulib.PUSB, scoring="risk"),
    "PUSB linear": ours(pulib.PUSB, model="linear"),
    "nnPUSB": ours(pulib.PUSB, model="mlp"),
    "DRSB": ours(pulib.DRSB),
    "DRSB uLSIF": ours(
        pulib.DRSB, loss="squared", whiten=False, average=False
    ),
    "DRSB forest": ours(pulib.DRSB, model=forest()),
    "uPU": ours(pulib.UPU),
    "nnPU kernel": ours(pulib.NNPU),
    "nnPU network": ours(pulib.NNPU, model="mlp", loss="sigmoid"),
    "nnPU linear": ours(pulib.NNPU, model="linear", loss="sigmoid"),
    "LDCE": ours(pulib.LDCE),
    "Elkan-Noto": ours(pulib.ElkanNoto),
    "SAR-EM": ours(pulib.SAREM),
    "LBE": ours(pulib.LBE, given_prior=False),
    "LBE with prior": ours(pulib.LBE),
    "LBE network": ours(pulib.LBE, model="mlp"),
}
