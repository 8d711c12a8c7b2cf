"""Record what users can store with a release, so that later ones open it.

On the release's commit: python -m tests.record_release NAME

A record in tests/stored/ is never rewritten.
"""

import inspect
import lzma
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import pulib
from tests import record_rounds, record_workflow

TESTS = Path(__file__).parent
PRIOR = 0.4
COLUMNS = ["age", "dose", "mass"]


def draw_rows():
    """Return 120 rows to fit and 30 new ones, with both kinds of labels."""
    X, y, _ = pulib.datasets.make_gaussians(
        150, n_features=3, distance=4, random_state=0
    )
    s, _ = pulib.datasets.label_positives(X, y, 0.6, random_state=0)
    # Off-centre and uneven, so that a lost scaler shows.
    return {"X": (X * [1, 2, 0.5] + [1, -1, 0]).round(2), "s": s}


def tables(rows, form):
    """Return the training rows and the new rows, in one form of input."""
    parts = {}
    for name, part in ("train", slice(120)), ("new", slice(120, None)):
        X, s = rows["X"][part], rows["s"][part]
        if form == "sparse":
            X = sparse.csr_matrix(X)
        elif form == "frame":
            X, s = pd.DataFrame(X, columns=COLUMNS), pd.Series(s)
        elif form == "mixed":
            X = pd.DataFrame(X, columns=COLUMNS)
            X["seen"] = pd.to_datetime(400 * X.mass.round(1), unit="D")
            X["ward"] = np.where(X.age > 1, "North", "south")
            X["dose"] = X.dose.mask(X.index % 7 == 0)
        elif form == "signs":
            s = 2 * s - 1
        elif form == "booleans":
            s = s == 1
        parts[name] = X, s
    return parts


def estimators():
    """Yield a name, an unfitted estimator and the form of its input."""
    logistic = LogisticRegression()
    forest = RandomForestClassifier(3, max_depth=2)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    classifiers = {"logistic": logistic, "forest": forest}
    wrapped = classifiers | {"pipeline": pipeline}
    kernel, linear = {"n_centres": 8}, {"model": "linear"}
    mlp = {"model": "mlp", "n_hidden": 3, "max_iter": 15}
    adam = mlp | {"learning_rate": 0.1, "patience": 3}
    own = {"kernel": kernel, "linear": linear, "mlp": adam}
    apart = {"case-control": linear | {"sampling": "case-control"}}
    noisy = {"noisy_labels": True}

    def with_loss(loss):
        return {f"{k} {loss}": v | {"loss": loss} for k, v in own.items()}

    def as_model(models):
        return {name: {"model": model} for name, model in models.items()}

    # The first variant of each is also fitted to every form of input.
    variants = {
        "PUSB": {
            **own,
            **apart,
            "non-negative": kernel | {"risk": "non-negative"},
            "no search": kernel | {"sigma": 2.0, "reg": 0.01},
            "not whitened": kernel | {"whiten": False},
            "no early stop": adam | {"patience": None},
        },
        "DRSB": {
            **own,
            **apart,
            **with_loss("squared"),
            **as_model(wrapped),
            "not averaged": kernel | {"average": False},
        },
        "UPU": {"linear": linear} | own | apart | with_loss("sigmoid"),
        "NNPU": {"mlp": adam} | own | apart | with_loss("sigmoid"),
        "LDCE": {"linear": {}},
        "ElkanNoto": {"linear": linear, "kernel": {}} | as_model(wrapped),
        "LBE": {
            "linear": {},
            "mlp": mlp,
            "no prior": {"prior": None},
            "mlp, no prior": mlp | {"prior": None},
            "swap kept": {"swap": False},
            "no bias": {"propensity_features": []},
            "one feature": {"propensity_features": [1]},
            "named features": {"propensity_features": ["mass", "age"]},
            "constant noise": noisy,
            "linear noise": noisy | {"noise_model": "linear"},
            "mlp noise": noisy | mlp | {"noise_model": "mlp"},
            "noise, no prior": noisy | {"prior": None},
            **as_model(classifiers),
            "logistic, one feature": {
                "model": logistic,
                "propensity_features": [1],
            },
            "logistic, no bias": {
                "model": logistic,
                "propensity_features": [],
            },
            "logistic, noise": noisy | {"model": logistic},
        },
        "SAREM": {
            "linear": {},
            "no bias": {"propensity_features": []},
            "named features": {"propensity_features": ["dose"]},
        },
    }
    for kind, options in variants.items():
        base = getattr(pulib, kind)(random_state=0)
        if hasattr(base, "prior"):
            base.set_params(prior=PRIOR)
        for i, (variant, chosen) in enumerate(options.items()):
            name, model = f"{kind} {variant}", clone(base).set_params(**chosen)
            yield name, model, "frame" if "named" in name else "dense"
            if i == 0:
                for form in "sparse", "frame", "signs", "booleans":
                    yield f"{name}, {form}", model, form
                unscaled = clone(model).set_params(scale=False)
                yield f"{name}, unscaled", unscaled, "dense"
            elif variant in ("kernel", "logistic"):
                for form in "sparse", "frame":
                    yield f"{name}, {form}", model, form

    boosted = pulib.LBE(PRIOR, model="boosting", max_iter=40, random_state=0)
    for form in "dense", "sparse", "mixed":
        yield f"LBE boosting, {form}", boosted, form
    told = {"propensity_features": ["ward"]}
    for name, chosen in [
        ("told", told),
        ("no prior", {"prior": None}),
        ("noise", noisy),
    ]:
        model = clone(boosted).set_params(**chosen)
        yield f"LBE boosting, {name}", model, "mixed"

    ranker = pulib.DRSB(PRIOR, model="linear", random_state=0)
    lbe = pulib.LBE(PRIOR, random_state=0)
    f1 = pulib.metrics.make_scorer("f1", PRIOR)
    yield "in a Pipeline", make_pipeline(StandardScaler(), ranker), "frame"
    grid = {"reg": [0.01, 0.1]}
    yield "in a search", GridSearchCV(lbe, grid, cv=2), "dense"
    search = GridSearchCV(ranker, grid, cv=2, scoring=f1)
    yield "in a search with a scorer", search, "dense"


def others(rows):
    """Yield a name and an object, for all that is not an estimator."""
    from pulib import datasets
    from pulib.core import losses, network, risks, samples
    from pulib.solvers import newton

    X, s = tables(rows, "dense")["train"]
    frame = tables(rows, "frame")["train"][0]
    seed = {"random_state": 0}
    for name, table in ("ScarResult", X), ("ScarResult, frame", frame):
        yield name, pulib.scar_test(table, s, PRIOR, n_resamples=19, **seed)
    yield "Choice", pulib.choose_method(X, s, PRIOR, **seed)
    ranker = pulib.DRSB(PRIOR, model="linear", **seed).fit(X, s)
    yield "sweep", pulib.sweep_prior(ranker, X, s, [0.35, 0.45], **seed)
    problem = datasets.make_gaussians(20, **seed)
    yield "Problem", problem
    yield "Labelling", datasets.label_positives(*problem[:2], **seed)
    P, U = samples.sample_weights(s)
    yield "Sample", samples.Sample(X, P, U)
    yield "Solution", newton.minimise(X, risks.PURisk(P, U, PRIOR), 0.1)
    yield "Network", network.Network(3, 2)
    yield "PURisk", risks.PURisk(P, U, PRIOR)
    yield "SquaredRatioRisk", risks.SquaredRatioRisk(P, U)
    yield "CentroidRisk", risks.CentroidRisk(P / 4, U * (s == 0), 0.2)
    loss = losses.Loss(np.cosh, np.sinh, np.cosh)
    yield "WeightedRisk", risks.WeightedRisk(P, U, loss)
    yield "unbiased_risk", risks.unbiased_risk(P, U, PRIOR)
    yield "NonNegativeRisk", risks.NonNegativeRisk(P, U, PRIOR, loss)
    yield "Doubt", pulib.Doubt("swap", "A doubt.", pulib.SwapWarning)
    yield "Estimate", pulib.Estimate(2.0, 1.0, 4.0)
    for category in pulib.UnreliableFitWarning, pulib.SwapWarning:
        yield category.__name__, category("A doubt.")
        yield f"{category.__name__} class", category


def scorers(rows):
    make = pulib.metrics.make_scorer
    X, s = tables(rows, "dense")["train"]
    eta = pulib.LBE(PRIOR, random_state=0).fit(X, s).propensity
    for metric in "recall", "precision", "f1", "roc_auc":
        yield metric, make(metric, PRIOR)
        yield f"{metric}, propensity", make(metric, PRIOR, propensity=eta)
    yield "recall, no prior", make("recall")
    yield "f1, case-control", make("f1", PRIOR, sampling="case-control")


def ask(model, method, X, s):
    with_labels = method in ("posterior", "score")
    return getattr(model, method)(*((X, s) if with_labels else (X,)))


def answers(model, parts):
    methods = "predict decision_function predict_proba propensity posterior"
    return {
        (method, part): ask(model, method, *parts[part])
        for method in [*methods.split(), "score"]
        if hasattr(model, method)
        for part in parts
    }


def plain(value, X):
    """Reduce a value to arrays and built-ins, which name nothing in pulib."""
    if isinstance(value, BaseEstimator):  # its class may be private
        if not hasattr(value, "n_features_in_"):
            return type(value).__name__
        rows = X[:10, : value.n_features_in_]
        if hasattr(value, "feature_names_in_"):
            rows = pd.DataFrame(rows, columns=value.feature_names_in_)
        if hasattr(value, "decision_function"):
            return value.decision_function(rows)
        return value.predict_proba(rows)
    if hasattr(value, "decision_function"):  # the score inside ElkanNoto
        return value.decision_function(X[:10])
    if isinstance(value, dict):
        return {key: plain(item, X) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, X) for item in value]
    if sparse.issparse(value):
        return value.toarray()
    return getattr(value, "__name__", "callable") if callable(value) else value


def innermost(model):
    """Return the PU estimator in a Pipeline or a search."""
    if isinstance(model, Pipeline):
        return model[-1]
    return getattr(model, "best_estimator_", model)


def observe(value, rows):
    """Return what a user can see of one of `others`."""
    X = tables(rows, "dense")["train"][0]
    if isinstance(value, type):
        return {"name": value.__name__}
    seen = {"type": type(value).__name__}
    if isinstance(value, Warning):
        return seen | {"message": str(value)}
    if isinstance(value, tuple):
        return seen | plain(value._asdict(), X)
    if isinstance(value, dict):
        return plain(value, X)
    for name in inspect.signature(type(value)).parameters:
        seen[name] = plain(getattr(value, name), X)
    for name in "value", "gradient", "curvature", "training_gradient":
        if hasattr(value, name):
            seen[name] = getattr(value, name)(X[:, 0])
    if hasattr(value, "scores"):
        theta = np.cos(np.arange(len(value.initial(np.random.default_rng()))))
        seen["scores"] = value.scores(theta, X)
    return seen


def judge(scorer, rows):
    """Score a model that no release of pulib can change."""
    parts = tables(rows, "dense")
    model = LogisticRegression()
    # A poor fit, so that the metrics stay below their bound of 1.
    model.classes_, model.n_features_in_ = np.array([0, 1]), 3
    model.coef_, model.intercept_ = np.array([[1, 0.5, 0]]), np.array([-1])
    return {part: scorer(model, *parts[part]) for part in parts}


def objects():
    """Pickle each object alone, beside plain data on how it behaved."""
    rows = draw_rows()
    X = rows["X"]
    fitted, unfitted = {}, {}
    for name, model, form in estimators():
        parts = tables(rows, form)
        fit = clone(model).fit(*parts["train"])
        inner = innermost(fit)
        state = {k: v for k, v in vars(inner).items() if k.endswith("_")}
        fitted[name] = {
            "pickle": pickle.dumps(fit),
            "form": form,
            "parameters": plain(inner.get_params(), X),
            "attributes": plain(state, X),
            "answers": answers(fit, parts),
        }
        unfitted.setdefault(
            type(model).__name__,
            {
                "pickle": pickle.dumps(model),
                "form": form,
                "parameters": plain(model.get_params(), X),
            },
        )
    return {
        "scikit-learn": sklearn.__version__,
        "rows": rows,
        "fitted": fitted,
        "unfitted": unfitted,
        "others": {
            name: {"pickle": pickle.dumps(v), "seen": observe(v, rows)}
            for name, v in others(rows)
        },
        "scorers": {
            name: {"pickle": pickle.dumps(v), "scores": judge(v, rows)}
            for name, v in scorers(rows)
        },
    }


def record(name):
    folder = TESTS / "stored" / name
    if folder.exists():
        sys.exit(f"{folder} exists, and a record is never rewritten.")
    for category in pulib.UnreliableFitWarning, ConvergenceWarning:
        warnings.simplefilter("ignore", category)
    files = {
        "objects.pickle.xz": pickle.dumps(objects(), protocol=4),
        "workflow.pickle.xz": pickle.dumps(record_workflow.all_of_it(), 4),
        "rounds.pickle.xz": pickle.dumps(record_rounds.all_of_it(), 4),
    }
    folder.mkdir()
    for file, content in files.items():
        (folder / file).write_bytes(lzma.compress(content))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    record(sys.argv[1])
