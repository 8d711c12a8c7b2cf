"""A classifier passed as ``model``: what it gets, and what comes back."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    StandardScaler,
)
from sklearn.svm import LinearSVC

import pulib
from pulib import DRSB, LBE, ElkanNoto
from pulib.datasets import label_positives, make_gaussians

quietly = pytest.mark.filterwarnings("ignore::pulib.UnreliableFitWarning")

X, y, _ = make_gaussians(500, distance=5, random_state=7)
s = label_positives(X, y, 0.6, random_state=8).s
FRAME = pd.DataFrame(
    {
        "row": np.arange(500),
        "depth": 40 + 9 * X[:, 0],
        "flow": np.where(X[:, 1] > 1, np.nan, X[:, 1]),
        "rock": pd.Categorical(np.arange(500) % 3 * 10),
        "note": np.where(X[:, 1] > 0, "wet", "dry"),
        "day": pd.date_range("2021", periods=500),
    }
)
FORMS = {
    "pandas": FRAME.set_axis(np.arange(500)[::-1] // 2),
    "polars": pl.from_pandas(FRAME.astype({"rock": str})),
    "arrow": pa.table(FRAME),
}
WRAPPERS = {
    "DRSB": lambda model: DRSB(0.4, model=model, random_state=0),
    "ElkanNoto": lambda model: ElkanNoto(model=model, random_state=0),
    "LBE": lambda model: LBE(
        0.4, model=model, propensity_features=[], n_starts=1, random_state=0
    ),
}
each = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
TABLES, WEIGHTS = [], []


class Reader(ClassifierMixin, BaseEstimator):
    """Keeps every table that it meets, and scores by the depth."""

    def fit(self, X, y, sample_weight=None):
        TABLES.append(X)
        WEIGHTS.append((np.asarray(X["row"]), y, sample_weight))
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        TABLES.append(X)
        p = 0.6 / (1 + np.exp(40 - np.asarray(X["depth"])))
        return np.column_stack([1 - p, p])


@pytest.fixture(autouse=True)
def forget():
    TABLES.clear()
    WEIGHTS.clear()


@quietly
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("user", [*WRAPPERS, "prior", "sweep"])
def test_the_classifier_gets_rows_of_the_frame_as_it_came(user, form):
    table = FORMS[form]
    if user == "prior":
        prior = pulib.estimate_prior(table, s, model=Reader(), random_state=0)
        assert prior == pytest.approx(0.4, abs=0.05)
    elif user == "sweep":
        sweep = pulib.sweep_prior(WRAPPERS["DRSB"](Reader()), table, s, [0.4])
        assert np.mean(sweep["predictions"] == y) > 0.9
    else:
        called = WRAPPERS[user](Reader()).fit(table, s).predict(table)
        assert np.mean(called == y) > 0.9
    assert TABLES
    for seen in TABLES:
        rows = np.asarray(seen["row"])
        assert seen.equals(
            table[rows] if form == "polars" else table.take(rows)
        )


@quietly
@each
@pytest.mark.parametrize("depth", [0, 1, 2])
def test_the_last_step_of_a_pipeline_gets_the_weights(wrap, depth):
    model, counts = Reader(), 1 + np.arange(500) % 4
    for _ in range(depth):
        model = make_pipeline(FunctionTransformer(), model)
    wrapper = wrap(model).fit(FRAME, s, sample_weight=counts)
    assert WEIGHTS
    # LBE's first fit is a class-balanced start.
    for rows, target, weight in WEIGHTS[isinstance(wrapper, LBE) :]:
        if isinstance(wrapper, DRSB):  # the population weighs as the labels do
            assert weight @ target == pytest.approx(weight.sum() / 2)
            rows, weight = rows[target == 0], weight[target == 0]
        per_count = np.bincount(rows, weight)[rows] / counts[rows]
        # A member's unlabeled rows also stand for those that it lacks.
        for of_one_kind in per_count[s[rows] == 0], per_count[s[rows] == 1]:
            assert_allclose(of_one_kind, of_one_kind[0])


@quietly
@each
def test_rows_come_in_no_order_that_would_spoil_its_own_folds(wrap):
    wrap(Reader()).fit(FRAME[["row", "depth"]], s)
    for rows, target, _ in WEIGHTS:
        for column in rows, X[rows, 0], target:
            assert abs(np.corrcoef(np.arange(len(rows)), column)[0, 1]) < 0.25


@each
def test_a_pipeline_encodes_and_fills_by_name(wrap):
    encode = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["depth", "flow"]),
        (OneHotEncoder(), ["rock", "note"]),
    )
    model = wrap(make_pipeline(encode, LogisticRegression())).fit(FRAME, s)
    assert np.mean(model.predict(FRAME) == y) > 0.93
    with pytest.raises(ValueError, match="depth"):
        model.predict(FRAME.drop(columns="depth"))


@each
def test_boosted_trees_learn_from_blanks_and_categories(wrap):
    # A positive is a row that is blank, or has the middle code.
    blank = (y == 1) & (X[:, 1] > 0)
    code = np.where((y == 1) & ~blank, 5, np.arange(500) % 2 * 9)
    table = pd.DataFrame(
        {"gauge": np.where(blank, np.nan, 1.0), "code": pd.Categorical(code)}
    )
    trees = HistGradientBoostingClassifier(max_iter=6, learning_rate=0.7)
    assert np.mean(wrap(trees).fit(table, s).predict(table) == y) > 0.99


@each
@pytest.mark.parametrize("text", [False, True])
def test_naive_bayes_gets_counts_or_its_pipeline_gets_text(wrap, text):
    rng = np.random.default_rng(0)
    table = rng.poisson(np.where(y[:, None] == np.arange(6) % 2, 5, 1))
    model = MultinomialNB()
    if text:
        words = ["ash ", "elm ", "fir ", "oak ", "yew ", "box "]
        table = ["".join(np.repeat(words, counts)) for counts in table]
        model = make_pipeline(CountVectorizer(), model)
    assert np.mean(wrap(model).fit(table, s).predict(table) == y) > 0.93


def test_a_blank_and_an_infinity_are_different_cells():
    table = np.where(y == 1, np.inf, np.nan)[:, None]
    trees = HistGradientBoostingClassifier(max_iter=6, learning_rate=0.7)
    ranker = DRSB(y.mean(), model=trees, random_state=0).fit(table, s)
    assert np.mean(ranker.predict(table) == y) == 1


def test_a_method_says_what_it_needs_of_the_classifier():
    ranked = WRAPPERS["DRSB"](LinearSVC()).fit(X, s)
    assert np.mean(ranked.predict(X) == y) > 0.93
    for name in "ElkanNoto", "LBE":
        with pytest.raises(ValueError, match="needs predict_proba"):
            WRAPPERS[name](make_pipeline(LinearSVC())).fit(X, s)
    for wrap in WRAPPERS.values():
        with pytest.raises(ValueError, match="instance of a scikit-learn"):
            wrap(LinearRegression()).fit(X, s)


@each
def test_a_classifier_that_finds_no_signal_is_doubted(wrap):
    with pytest.warns(pulib.UnreliableFitWarning):
        model = wrap(LogisticRegression()).fit(X[:, 1:], s)
    assert "no-signal" in [doubt.kind for doubt in model.diagnostics_]


@pytest.mark.parametrize("tool", [pulib.estimate_prior, pulib.prior_interval])
def test_the_tools_doubt_it_too(tool):
    with pytest.warns(pulib.UnreliableFitWarning) as heard:
        tool(X[:, 1:], s, model=LogisticRegression(), random_state=0)
    assert "[no-signal]" in str(heard[0].message)
