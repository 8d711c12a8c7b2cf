"""LBE with boosted trees, on tables as people have them."""

import datetime
import pickle
import subprocess
import sys
import warnings

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.special import expit, logit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score

from pulib import LBE, UnreliableFitWarning
from pulib.datasets import add_label_noise, label_positives, make_ring
from pulib.estimators.factor_models.trees import newton_terms


def clinic(n, seed):
    """A category, a blank and a date tell the class; age drives the labels."""
    rng = np.random.default_rng(seed)
    size, age = rng.normal(size=(2, n))
    town = rng.choice(["leeds", "york", "hull", "bath"], n)
    blank, day = rng.random(n) < 0.2, rng.integers(0, 1000, n)
    g = 3 * size * ~blank + 3 * (town == "york") + 2 * blank + day / 400 - 3.5
    y = rng.random(n) < expit(g)
    table = pd.DataFrame(
        {
            "size": np.where(blank, np.nan, size),
            "age": age,
            "town": np.where(rng.random(n) < 0.05, None, town),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"),
        }
    )
    return table, y, y & (rng.random(n) < expit(2.5 * age))


table, y, s = clinic(600, 0)
new, y_new, _ = clinic(2000, 1)


def fit(X=table, s=s, prior=0.38, given=(), **options):
    options = {"propensity_features": [1], "swap": False} | options
    model = LBE(prior, model="boosting", n_starts=1, random_state=0, **options)
    return model.fit(X, s, **dict(given))


@pytest.fixture(scope="module")
def model():
    return fit()


@pytest.mark.parametrize("rho", [0, 0.1])
def test_the_slope_and_curvature_match_finite_differences(rho):
    rng = np.random.default_rng(0)
    a, eta, s = rng.normal(0, 2, 300), rng.random(300), rng.random(300) < 0.3

    def joint(a):
        yes, no = np.where(s, eta, 1 - eta), np.where(s, rho, 1 - rho)
        return expit(a) * yes, expit(-a) * no

    up, here, down = (-np.log(sum(joint(a + d))) for d in (1e-4, 0, -1e-4))
    slope, curvature = newton_terms(a, joint(a)[0] / sum(joint(a)))
    exact, floor = (up - 2 * here + down) / 1e-8, 0.3 * expit(a) * expit(-a)
    assert 0.1 < np.mean(exact > floor) < 0.9
    np.testing.assert_allclose(slope, (up - down) / 2e-4, atol=1e-7)
    np.testing.assert_allclose(curvature, np.maximum(exact, floor), atol=1e-6)


def test_it_finds_the_bias_and_beats_plain_boosting():
    X, y, s = clinic(3000, 2)
    model = fit(X, s, y.mean(), propensity_features=["age"], swap=None)

    def coded(X):
        return X.assign(town=X.town == "york", seen=X.seen.rank(pct=True))

    plain = HistGradientBoostingClassifier(max_depth=3, max_iter=50)
    plain = plain.fit(coded(X), s).decision_function(coded(new))
    ours = roc_auc_score(y_new, model.decision_function(new))
    assert ours > roc_auc_score(y_new, plain) + 0.06 > 0.85
    slope = np.polyfit(new.age, logit(model.propensity(new)), 1)[0]
    assert slope == pytest.approx(2.5, abs=0.6)
    assert model.posterior(X, s).mean() == pytest.approx(y.mean(), abs=0.02)
    assert model.propensity_columns_.tolist() == [1]
    assert model.history_[-1] == model.history_.max()


def test_a_curved_class_is_not_taken_for_a_bias():
    X, y, _ = make_ring(3000, random_state=0)
    s, _ = label_positives(X, y, 0.5, random_state=0)
    model = fit(X[:1500], s[:1500], 0.4, propensity_features=None, swap=None)
    assert model.settled_by_ == "flatness"
    assert np.mean(model.predict(X[1500:]) == y[1500:]) > 0.87
    kept = fit(X[:1500], s[:1500], 0.4, propensity_features=None, swap=False)
    np.testing.assert_array_equal(kept.predict(X), model.predict(X))


@pytest.mark.parametrize(
    "retyped",
    [
        lambda t: t.assign(town=t.town.str.upper() + " "),
        lambda t: t.assign(town=t.town.fillna("")),
        lambda t: t.astype({"town": "category", "size": "Float64"}),
        lambda t: t.assign(seen=t.seen.dt.date),
        lambda t: t.assign(seen=t.seen.dt.tz_localize("UTC")),
        lambda t: t.assign(seen=t.seen.dt.strftime("%d/%m/%Y")),
        lambda t: t.assign(age=t.age.map(repr)),
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda t: pa.Table.from_pandas(t.astype({"town": "category"})),
    ],
)
def test_other_ways_to_hold_the_table_give_the_same_fit(model, retyped):
    expected = model.decision_function(new)
    again = fit(retyped(table)).decision_function(retyped(new))
    np.testing.assert_allclose(again, expected)
    np.testing.assert_allclose(model.decision_function(retyped(new)), expected)


def test_whole_number_categories_are_not_amounts():
    def numbered(t, codes):
        towns = pd.Series(list(codes), ["leeds", "york", "hull", "bath"])
        return t.assign(town=t.town.map(towns).astype("category"))

    model = fit(numbered(table, [1, 2, 3, 4]))
    as_text = numbered(new, "1234")
    full = numbered(new.dropna(subset="town"), [1, 2, 3, 4])  # not floats
    expected = model.decision_function(as_text)[full.index]
    np.testing.assert_array_equal(model.decision_function(full), expected)


def test_an_unseen_category_is_a_blank(model):
    unseen, blank = new.assign(town="Wells"), new.assign(town=None)
    g = model.decision_function(unseen)
    np.testing.assert_array_equal(g, model.decision_function(blank))
    assert (model.decision_function(new.assign(town="york")) - g).mean() > 0.5


def test_a_weight_equals_repeating_the_row():
    weight = np.random.default_rng(0).integers(0, 3, len(s))
    rows = np.arange(len(s)).repeat(weight)[::-1]
    weighted = fit(given={"sample_weight": weight}).predict_proba(new)
    repeated = fit(table.iloc[rows], s[rows]).predict_proba(new)
    np.testing.assert_allclose(weighted, repeated)


def test_no_row_is_scored_by_trees_that_saw_its_group():
    rng = np.random.default_rng(0)
    group = np.arange(100).repeat(8)
    X = rng.normal(size=(100, 4))[group] + rng.normal(0, 0.01, (800, 4))
    s = (rng.random(100) < 0.3)[group]
    with warnings.catch_warnings(action="ignore"):
        apart = fit(X, s, 0.5, {"groups": group}, propensity_features=[])
        mixed = fit(X, s, 0.5, propensity_features=[])
    assert roc_auc_score(s, mixed.held_out_decision_function_) > 0.95
    assert roc_auc_score(s, apart.held_out_decision_function_) < 0.7


def test_a_pickle_scores_alike_and_the_table_is_left_alone(model):
    copy = pickle.loads(pickle.dumps(model))
    for X in table, new[:1], new:
        np.testing.assert_array_equal(copy.predict(X), model.predict(X))
    pd.testing.assert_frame_equal(table, clinic(600, 0)[0])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_arrays_and_sparse_matrices(form):
    def numbers(t):
        return form(np.c_[t["size"].fillna(1), t.age, t.town == "york"])

    g = fit(numbers(table)).decision_function(numbers(new))
    assert roc_auc_score(y_new, g) > 0.85


def test_false_labels_get_less_confidence():
    X, y, s = clinic(1500, 3)
    s = add_label_noise(s, y, 0.15, random_state=0)
    trust = fit(X, s, noisy_labels=True).confidence_
    assert roc_auc_score(y[s == 1], trust) > 0.8


def test_columns_that_hold_nothing_do_no_harm():
    def padded(t):
        return t.assign(a=np.nan, b=None, c=pd.NaT, d="same", e=1)

    g = fit(padded(table)).decision_function(padded(new).assign(b="filled"))
    assert roc_auc_score(y_new, g) > 0.85
    with pytest.warns(UnreliableFitWarning) as heard:
        fit(np.ones((600, 2)))
    assert any("[one-class]" in str(warning.message) for warning in heard)


def test_a_column_that_is_no_category_is_named():
    with pytest.warns(UnreliableFitWarning, match=r"'odd'.*\[many-levels\]"):
        fit(table.assign(odd=[f"id{i}" for i in range(600)]))


@pytest.mark.parametrize(
    ("spoilt", "cause"),
    [
        (new.assign(age="old"), "'age' held numbers in fit"),
        (new.assign(age=datetime.date(2020, 1, 1)), "now holds dates"),
        (new.assign(age=np.inf), "'age' holds infinity"),
        (new.drop(columns="town"), "town"),
        (new.age, "must be a table"),
        (sparse.eye(4), "not sparse"),
    ],
)
def test_new_rows_of_another_kind_are_refused(model, spoilt, cause):
    with pytest.raises(ValueError, match=cause):
        model.predict(spoilt)


def test_a_column_of_lists_is_refused_by_name():
    with pytest.raises(TypeError, match="'tags' holds lists"):
        fit(table.assign(tags=[["new"]] * 600))


def test_every_call_to_lightgbm_asks_for_one_thread(monkeypatch):
    predict, asked = lightgbm.Booster.predict, set()

    def watched(self, *args, **kwargs):
        asked.add(kwargs.get("num_threads"))  # it inherits none
        return predict(self, *args, **kwargs)

    monkeypatch.setattr(lightgbm.Booster, "predict", watched)
    model = fit()
    model.predict(new)
    assert asked == {1}
    assert all("[num_threads: 1]" in text for text in model.parameters_[0])


def test_too_few_trees_warn():
    with pytest.warns() as heard:
        fit(max_iter=15)
    assert ConvergenceWarning in [warning.category for warning in heard]


def test_without_the_extra_the_rest_works_and_the_error_says_what_to_do():
    program = """
import sys
sys.modules["lightgbm"] = None
import pulib
X, y, _ = pulib.datasets.make_gaussians(300, random_state=0)
pulib.DRSB(0.5, model="linear").fit(X, y)
try:
    pulib.LBE(0.5, model="boosting").fit(X, y)
except ImportError as error:
    print(error)
"""
    said = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert 'pip install ".[tables]"' in said
