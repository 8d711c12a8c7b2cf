"""Each doubt is a record, and each warning is made from one."""

import pickle
import warnings

import numpy as np
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression

import pulib
from pulib import DRSB, LBE, LDCE, NNPU, PUSB, SAREM, UPU, ElkanNoto
from pulib.datasets import label_positives, make_gaussians

X, y, _ = make_gaussians(600, n_features=3, distance=4, random_state=21)
s = label_positives(X, y, 0.5, random_state=22).s
biased = y * (np.random.default_rng(0).random(600) < expit(2 * X[:, 1]))
six = s * (s.cumsum() <= 6)
LINEAR = {"prior": 0.4, "model": "linear"}
MODELS = [
    PUSB(**LINEAR),
    DRSB(0.4, n_centres=20),
    DRSB(0.4, model=LogisticRegression()),
    UPU(**LINEAR),
    NNPU(**LINEAR, reg=[0.1, 0.01]),
    LDCE(0.4),
    ElkanNoto(model="linear"),
    LBE(0.4, swap=False, n_starts=1),
    SAREM(swap=False, n_starts=1),
]
each = pytest.mark.parametrize("model", MODELS, ids=repr)


def fit_and_listen(model, X, s):
    """Return the doubts by kind, having matched them with the warnings."""
    model = clone(model).set_params(random_state=0)
    with warnings.catch_warnings(record=True, action="always") as heard:
        model.fit(X, s)
    doubts = pickle.loads(pickle.dumps(model)).diagnostics_
    assert [
        (f"{d.message} [{d.kind}]", d.category, __file__) for d in doubts
    ] == [(str(w.message), w.category, w.filename) for w in heard]
    assert all(isinstance(doubt, pulib.Doubt) for doubt in doubts)
    assert len({doubt.kind for doubt in doubts}) == len(doubts)
    return {doubt.kind: doubt.category for doubt in doubts}


@each
def test_a_clean_table_raises_no_doubt(model):
    assert fit_and_listen(model, X, s) == {}


@each
@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("few-rows", (X, six)),
        ("no-signal", (X[:, 1:], s)),
        ("label-coding", (X, s + 1)),
    ],
)
def test_doubts_that_any_estimator_can_have(model, kind, data):
    found = fit_and_listen(model, *data)
    assert found.get(kind) is pulib.UnreliableFitWarning


@pytest.mark.parametrize(
    ("model", "kind", "category"),
    [
        (LBE(), "swap", pulib.SwapWarning),
        (SAREM(), "swap", pulib.SwapWarning),
        (SAREM(max_iter=2), "no-convergence", ConvergenceWarning),
        (LDCE(0.4, max_iter=1), "no-convergence", ConvergenceWarning),
        (UPU(**LINEAR, reg=1e3), "one-class", pulib.UnreliableFitWarning),
    ],
    ids=str,
)
def test_doubts_of_one_method(model, kind, category):
    assert fit_and_listen(model, X, biased)[kind] is category


@each
def test_records_outlive_a_filter_and_not_a_refit(model):
    model = clone(model).set_params(random_state=0)
    with warnings.catch_warnings(action="ignore"):
        first = model.fit(X, s + 1).diagnostics_
    assert model.fit(X, s).diagnostics_ == []
    assert [doubt.kind for doubt in first] == ["label-coding"]


@each
def test_a_doubt_raised_as_an_error_leaves_no_fit_behind(model):
    model = clone(model)
    with pytest.raises(pulib.UnreliableFitWarning):
        model.fit(X, s + 1)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    "tool",
    [
        lambda s: pulib.estimate_prior(X, s, model="linear", random_state=0),
        lambda s: pulib.prior_interval(X, s, model="linear", random_state=0),
        lambda s: pulib.scar_test(X, s, 0.4, n_resamples=19, random_state=0),
        lambda s: pulib.choose_method(X, s, 0.4, random_state=0),
        lambda s: pulib.sweep_prior(MODELS[0], X, s, [0.3, 0.4]),
    ],
    ids=["prior", "interval", "bias", "choice", "sweep"],
)
def test_a_tool_warns_once_at_the_callers_line(tool):
    with pytest.warns(pulib.UnreliableFitWarning) as heard:
        tool(six)
    assert {warning.filename for warning in heard} == {__file__}
    assert sum("[few-rows]" in str(w.message) for w in heard) == 1
