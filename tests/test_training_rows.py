"""A flexible model finds the hidden positives among its own training rows,
although a prediction depends on nothing but the row and the model.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from pulib import DRSB, LBE, LDCE, NNPU, PUSB, UPU, ElkanNoto, NaiveClassifier
from pulib.datasets import label_positives, make_gaussians

pytestmark = pytest.mark.filterwarnings("ignore::pulib.UnreliableFitWarning")

X, y, _ = make_gaussians(400, n_features=100, distance=6, random_state=0)
s = label_positives(X, y, 0.5, random_state=1).s
new = make_gaussians(1000, n_features=100, distance=6, random_state=2)
FOREST = ExtraTreesClassifier(30)
EM = {"propensity_features": [], "n_starts": 1}
MODELS = {
    "PUSB": PUSB(0.4, model="linear", reg=1e-3),
    "UPU": UPU(0.4, model="linear", reg=1e-2),
    "NNPU": NNPU(0.4, model="linear", reg=1e-3),
    "LDCE": LDCE(0.4, reg=1e-2),
    "DRSB forest": DRSB(0.4, model=FOREST),
    "naive forest": NaiveClassifier(0.4, model=FOREST),
    "ElkanNoto": ElkanNoto(model=LogisticRegression()),
    "LBE": LBE(0.4, reg=1e-3, **EM),
    "LBE boosting": LBE(0.4, model="boosting", **EM),
}


def fit(model, X=X, s=s, **given):
    return clone(model).set_params(random_state=0).fit(X, s, **given)


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return fit(MODELS[request.param])


def test_hidden_positives_are_found_as_new_positives_are(model):
    assert model.n_members_ == 5
    on_new_rows = model.predict(new.X)[new.y == 1].mean()
    assert model.predict(X)[y > s].mean() > on_new_rows - 0.15 > 0.45


def test_a_training_row_scores_as_its_near_neighbours_do(model):
    nudge = np.random.default_rng(0).normal(0, 0.02, X.shape)
    assert np.mean(model.predict(X + nudge) != model.predict(X)) < 0.03


@pytest.mark.parametrize("name", ["naive forest", "DRSB forest"])
def test_a_single_fit_hides_them(name):
    single = fit(clone(MODELS[name]).set_params(n_members=1))
    ensemble = fit(MODELS[name])
    assert single.n_members_ == 1
    recall = [each.predict(X)[y > s].mean() for each in (single, ensemble)]
    assert recall[0] < recall[1] - 0.15


def test_the_score_is_the_median_of_the_members():
    model = fit(
        DRSB(0.4, model=LogisticRegression(), scale=False, n_members=7)
    )
    each = [member.decision_function(X) for member in model.estimators_]
    assert len(each) == 7
    g = model.decision_function(X) + model.threshold_
    assert_allclose(g, np.median(each, axis=0))


def test_a_linear_models_coefficients_give_its_answers():
    for n_members, least in (1, 1), (5, 0.93):
        model = fit(
            PUSB(0.4, model="linear", scale=False, n_members=n_members)
        )
        g = new.X @ model.coef_[0] + model.intercept_ - model.threshold_
        assert np.mean((g > 0) == model.predict(new.X)) >= least


@pytest.mark.parametrize("name", ["UPU", "NNPU"])
def test_an_ensemble_still_gives_probabilities(name):
    p = fit(MODELS[name]).predict_proba(new.X)[:, 1]
    assert log_loss(new.y, p) < log_loss(new.y, np.full(1000, 0.4)) - 0.15


class Recorder(ClassifierMixin, BaseEstimator):
    """Keeps the row numbers in the last column, and scores 1 for those."""

    def fit(self, X, y, sample_weight=None):
        self.classes_, self.seen_ = np.unique(y), X[:, -1].astype(int)
        return self

    def decision_function(self, X):
        return np.isin(X[:, -1], self.seen_) + 1e-3 * X[:, -1] / 400


NUMBERED = np.column_stack([X[:, 0], np.arange(400)])


def test_each_unlabeled_row_trains_one_member_and_each_label_four():
    model = fit(DRSB(0.4, model=Recorder()), NUMBERED)
    seen = [np.isin(np.arange(400), m.seen_) for m in model.estimators_]
    assert_array_equal(np.sum(seen, axis=0), np.where(s, 4, 1))


def test_held_out_scores_are_unseen_and_in_the_users_order():
    model = fit(DRSB(0.4, model=Recorder()), NUMBERED)
    g = model.held_out_decision_function_ + model.threshold_
    assert_allclose(g, 1e-3 * np.arange(400) / 400, atol=1e-12)


def test_held_out_scores_of_a_single_fit_are_scikit_learns():
    cv, narrow = KFold(4, shuffle=True, random_state=0), X[:, :3]
    model = fit(ElkanNoto(model=GaussianNB(), cv=cv, n_members=1), narrow)
    p = cross_val_predict(
        GaussianNB(), narrow, s, cv=cv, method="predict_proba"
    )
    g = model.held_out_decision_function_
    # It clips and recalibrates the chances, which keeps their order.
    assert np.diff(g[np.argsort(p[:, 1])]).min() >= 0
    assert len(set(g)) > 100


def test_a_row_that_was_never_held_out_has_no_held_out_score():
    weight = np.arange(400) != 200
    model = ElkanNoto(model=GaussianNB(), cv=TimeSeriesSplit(3), n_members=1)
    g = fit(model, sample_weight=weight).held_out_decision_function_
    assert_array_equal(np.flatnonzero(np.isnan(g)), [*range(100), 200])


def test_a_fit_that_cannot_memorise_stays_single():
    model = fit(MODELS["NNPU"]).fit(X[:, :1], s)
    assert model.n_members_ == 1 and model.threshold_ == 0
    assert not hasattr(model, "held_out_decision_function_")


@pytest.mark.parametrize("n_members", [0, 2, 5.0, True, "five", 10**9])
def test_a_bad_number_of_members_is_refused(n_members):
    with pytest.raises(ValueError, match="n_members"):
        fit(PUSB(0.4, n_members=n_members))
