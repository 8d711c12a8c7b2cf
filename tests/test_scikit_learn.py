"""Estimators, scorers and tools among scikit-learn's own machinery."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pandas as pd
import pytest
import sklearn
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    TunedThresholdClassifierCV,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import ThreadpoolController

import pulib
from pulib import DRSB, LBE, LDCE, NNPU, PUSB, SAREM, UPU, ElkanNoto, metrics
from pulib.datasets import draw_case_control, label_positives, make_gaussians

X, y, _ = make_gaussians(400, n_features=3, distance=5, random_state=31)
s = label_positives(X, y, 0.6, random_state=32).s
WEIGHT, GROUPS = 1 + np.arange(400) % 3, np.arange(400) // 4
SEED = {"random_state": 0}
LINEAR = {"prior": 0.4, "model": "linear", "reg": [0.1, 0.01], **SEED}
EM = {"propensity_features": [], "n_starts": 1, **SEED}
MODELS = {
    "PUSB": PUSB(**LINEAR),
    "DRSB": DRSB(0.4, n_centres=10, sigma=2, **SEED),
    "DRSB pipeline": DRSB(
        0.4,
        model=make_pipeline(StandardScaler(), LogisticRegression()),
        **SEED,
    ),
    "UPU": UPU(**LINEAR),
    "NNPU": NNPU(**LINEAR),
    "LDCE": LDCE(0.4, reg=[0.1, 0.01], **SEED),
    "ElkanNoto": ElkanNoto(model="linear", **SEED),
    "LBE": LBE(0.4, **EM),
    "SAREM": SAREM(**EM),
}


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


def auc_against_all(s, g):
    return roc_auc_score(np.r_[s[s == 1], 0 * s], np.r_[g[s == 1], g])


def test_missing_labels_are_named(model):
    for method in model.fit(X, s).fit, model.score:
        with pytest.raises(ValueError, match="s is missing"):
            method(X)


def test_routing_carries_weights_and_groups_to_each_fold(model):
    folds = list(GroupKFold(2).split(X, s, GROUPS))
    expected = [
        clone(model)
        .fit(X[i], s[i], WEIGHT[i], GROUPS[i])
        .score(X[j], s[j], WEIGHT[j])
        for i, j in folds
    ]
    with config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True, groups=True)
        model.set_score_request(sample_weight=True)
        pipeline = make_pipeline(FunctionTransformer(), model)
        if sklearn.__version__.startswith("1.6."):
            pipeline = model  # it routes no weights to any Pipeline's score
        params = {"sample_weight": WEIGHT, "groups": GROUPS}
        found = cross_validate(pipeline, X, s, cv=GroupKFold(2), params=params)
    assert_allclose(found["test_score"], expected)


@pytest.mark.parametrize(
    "config",
    [{"enable_metadata_routing": True}, {"transform_output": "pandas"}],
)
def test_global_settings_change_no_fit(model, config):
    pipeline = make_pipeline(StandardScaler(), model)
    expected = clone(pipeline).fit(X, s).score(X, s)
    with config_context(**config):
        assert pipeline.fit(X, s).score(X, s) == pytest.approx(expected)


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_global_settings_change_no_tool(output):
    def results():
        pipeline = make_pipeline(StandardScaler(), MODELS["UPU"])
        bias = pulib.scar_test(X, s, 0.4, n_resamples=19, **SEED)
        return [
            pulib.estimate_prior(X, s, model=LogisticRegression(), **SEED),
            *bias.features.values(),
            *pulib.sweep_prior(pipeline, X, s, [0.4], **SEED)["f1"],
            *label_positives(X, y, mechanism="near", **SEED).s,
            *draw_case_control(X, y, 9, 9, mechanism="feature", **SEED)[0],
        ]

    expected = results()
    with config_context(transform_output=output, enable_metadata_routing=True):
        assert_allclose(results(), expected)


def test_a_subclass_may_have_arguments_of_its_own(model):
    parent, arguments = type(model), model.get_params(deep=False)

    class Preset(parent):
        def __init__(self, owner="nobody"):
            super().__init__(**arguments)
            self.owner = owner

    child = clone(Preset("ann")).fit(X, s)
    assert child.get_params() == {"owner": "ann"}
    expected = model.fit(X, s).decision_function(X)
    assert_array_equal(child.decision_function(X), expected)


def test_one_scorer_compares_all_methods(model):
    scorer = pickle.loads(pickle.dumps(metrics.make_scorer("pu_auc")))
    g = model.fit(X[:250], s[:250]).decision_function(X[250:])
    expected = auc_against_all(s[250:], g)
    assert scorer(model, X[250:], s[250:]) == pytest.approx(expected)
    apart = metrics.make_scorer("pu_auc", sampling="case-control")
    expected = roc_auc_score(s[250:], g)
    assert apart(model, X[250:], s[250:]) == pytest.approx(expected)


def test_a_scorer_can_ask_for_the_weights():
    model, (i, j) = MODELS["PUSB"], np.split(np.arange(400), 2)
    g = clone(model).fit(X[i], s[i]).decision_function(X[j])
    expected = auc_against_all(*(np.repeat(v, WEIGHT[j]) for v in (s[j], g)))
    with config_context(enable_metadata_routing=True):
        scorer = metrics.make_scorer("pu_auc")
        found = cross_validate(
            clone(model).set_fit_request(sample_weight=False),
            *(X, s),
            cv=[(i, j)],
            scoring={"auc": scorer.set_score_request(sample_weight=True)},
            params={"sample_weight": WEIGHT},
        )
    assert_allclose(found["test_auc"], expected)


@pytest.mark.parametrize("name", ["PUSB", "ElkanNoto", "LBE"])
@pytest.mark.parametrize("values", [[0, 1], [-1, 1], [False, True]])
def test_a_scorer_tunes_a_threshold(name, values):
    scorer, values = metrics.make_scorer("f1", 0.4), np.array(values)
    tuner = TunedThresholdClassifierCV(
        MODELS[name], scoring=scorer, cv=2, thresholds=15
    )
    assert np.mean(tuner.fit(X, values[s]).predict(X) == values[y]) > 0.9


@pytest.mark.parametrize("kind", [PUSB, DRSB, UPU])
def test_a_grid_over_models_scores_each_as_if_alone(kind):
    model = kind(0.4, n_centres=20, n_hidden=4, patience=3, reg=0.01, **SEED)
    i, j = np.split(np.arange(400), 2)
    grid = {"model": ["kernel", "linear", "mlp"]}
    search = GridSearchCV(model, grid, cv=[(i, j)], refit=False).fit(X, s)
    scores = search.cv_results_["mean_test_score"]
    alone = kind(0.4, model="linear", reg=0.01, **SEED).fit(X[i], s[i])
    assert scores[1] == alone.score(X[j], s[j])
    assert scores.min() > 0.7


def test_cv_results_are_those_of_a_grid_search_on_the_same_folds():
    folds, regs = list(GroupKFold(3).split(X, s, GROUPS)), [9, 0.1]
    model = PUSB(0.4, model="linear", scale=False, cv=folds, reg=regs, **SEED)
    ours = model.fit(X, s).cv_results_
    alone = PUSB(0.4, model="linear", scale=False)
    theirs = GridSearchCV(alone, {"reg": regs}, cv=folds).fit(X, s).cv_results_
    assert ours["params"] == theirs["params"]
    for key in set(theirs) - {"params"}:
        if "time" not in key:
            assert_allclose(
                ours[key], np.array(theirs[key], float), atol=0.002
            )
    assert len(pd.DataFrame(ours)) == 2


@pytest.mark.parametrize("cv", [2, 5])
@pytest.mark.parametrize("name", ["PUSB", "DRSB", "LDCE", "ElkanNoto"])
def test_a_search_has_as_many_folds_as_asked(name, cv):
    results = clone(MODELS[name]).set_params(cv=cv).fit(X, s).cv_results_
    assert sum(key.startswith("split") for key in results) == cv


@pytest.mark.parametrize("name", ["PUSB", "UPU", "NNPU", "LDCE"])
def test_linear_weights_select_features(name):
    selectors = SelectFromModel(MODELS[name]), RFE(MODELS[name])
    for selector in selectors:
        assert list(selector.fit(X, s).get_support()) == [True, False, False]


class Hooked(LogisticRegression):
    hook = None

    def fit(self, X, y, sample_weight=None):
        Hooked.hook()
        return super().fit(X, y, sample_weight)


def test_workers_have_the_callers_settings(monkeypatch):
    seen = []

    def hook():
        seen.append(get_config()["working_memory"])

    monkeypatch.setattr(Hooked, "hook", hook)
    model = DRSB(0.4, model=Hooked(), **SEED)
    with config_context(working_memory=77), parallel_config("threading"):
        pulib.sweep_prior(model, X, s, [0.4], n_jobs=2)
        model.set_params(n_jobs=2).fit(X, s)
    assert seen == [77] * 10


def test_doubts_come_back_from_other_processes():
    def heard(n_jobs):
        model = UPU(model="linear", reg=1e3)
        with warnings.catch_warnings(record=True, action="always") as caught:
            pulib.sweep_prior(model, X, s, [0.3, 0.4], n_jobs=n_jobs, **SEED)
        return [(str(w.message), w.filename) for w in caught]

    assert heard(2) == heard(None) != []


@pytest.mark.parametrize("second", ["fit", "tool"])
def test_overlapping_fits_leave_blas_as_it_was(second, monkeypatch):
    # The first to start is the first to end, which no nesting can undo.
    started, both, ended = Event(), Event(), Event()
    blas = ThreadpoolController().select(user_api="blas")

    def hook():
        if not started.is_set():
            started.set()
            assert both.wait(60)
        elif not both.is_set():
            both.set()
            assert ended.wait(60)

    monkeypatch.setattr(Hooked, "hook", hook)
    fit = ElkanNoto(model=Hooked(), **SEED).fit
    other = {
        "fit": DRSB(0.4, model=Hooked(), **SEED).fit,
        "tool": lambda *a: pulib.estimate_prior(*a, model=Hooked(), **SEED),
    }[second]
    with blas.limit(limits=2), ThreadPoolExecutor(2) as pool:
        before = blas.info()
        early = pool.submit(fit, X, s)
        early.add_done_callback(lambda _: ended.set())
        assert started.wait(60)
        pool.submit(other, X, s).result()
        early.result()
        with pytest.raises(ValueError, match="one class"):
            fit(X, 0 * s)
        assert blas.info() == before
