"""Rows that are not independent stay together, whoever splits them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection as splitters
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import pulib
from pulib import DRSB, LBE, LDCE, NNPU, PUSB, SAREM, UPU, ElkanNoto
from pulib.datasets import label_positives, make_gaussians
from pulib.inputs.splitting import stratified_folds

quietly = pytest.mark.filterwarnings("ignore::pulib.UnreliableFitWarning")
TRAINED = []  # the subjects that each fit saw


class Spy(ClassifierMixin, BaseEstimator):
    """Scores by the first column, but gives a subject that it has seen, by the
    last column, a probability that no other row gets.
    """

    def fit(self, X, y, sample_weight=None):
        self.classes_, self.seen_ = np.unique(y), X[:, -1]
        TRAINED.append(set(self.seen_))
        return self

    def predict_proba(self, X):
        p = 0.5 / (1 + np.exp(-3 * X[:, 0].clip(-1, 1)))
        p[np.isin(X[:, -1], self.seen_)] = 0.999
        return np.column_stack([1 - p, p])


def share_recognised(model):
    """Return the share of DRSB's held-out rows whose subject the Spy knew."""
    g = model.held_out_decision_function_ + model.threshold_
    return np.mean(g[~np.isnan(g)] > 0)


def visits(n, k, seed=0, d=3, jitter=0.05, distance=4):
    """Return k near copies of each of n subjects, in random order."""
    rng = np.random.default_rng(seed)
    X, y, _ = make_gaussians(
        n, n_features=d, distance=distance, random_state=rng
    )
    s = label_positives(X, y, 0.5, random_state=rng).s
    who = rng.permutation(np.repeat(np.arange(n), k))
    return X[who] + rng.normal(0, jitter, (len(who), d)), s[who], who


def subjects_trained_on(user, X, s, who, **given):
    """Return the set of subjects in each of the user's fits."""
    TRAINED.clear()
    user(np.c_[X, who], s, **given)
    return list(TRAINED)


SEEDED = {"model": Spy(), "random_state": 0}
# Each of these holds every row out of exactly one fit in five.
FIVE_FOLDS = {
    "ElkanNoto": ElkanNoto(**SEEDED, cv=5, n_members=1).fit,
    "estimate": lambda *a, **k: pulib.estimate_prior(*a, **k, **SEEDED),
    "interval": lambda *a, **k: pulib.prior_interval(*a, **k, **SEEDED),
}


def times_held_out(user, X, s, who, **given):
    fits = subjects_trained_on(user, X, s, who, **given)
    return {sum(one not in seen for seen in fits) for one in set(who)}


def test_folds_are_stratified():
    labelled = np.arange(103) % 6 == 0
    fold = stratified_folds(labelled, 5, np.random.default_rng(0))
    assert np.ptp(np.bincount(fold[labelled])) <= 1
    assert np.ptp(np.bincount(fold)) <= 1


@quietly
@pytest.mark.parametrize("user", FIVE_FOLDS.values(), ids=FIVE_FOLDS)
@pytest.mark.parametrize("size", [2, 7])
def test_each_group_is_held_out_whole(user, size):
    X, s, who = visits(90, size)
    s[::4] = 0  # so that a group holds rows of both kinds
    names = np.char.add("ward ", who.astype(str))
    assert times_held_out(user, X, s, who, groups=names) == {1}
    assert 0 in times_held_out(user, X, s, who)


@quietly
@pytest.mark.parametrize("size", [2, 7])
def test_no_member_gives_a_held_out_score_to_a_group_that_it_saw(size):
    X, s, who = visits(90, size)
    s[::4] = 0
    model, table = DRSB(0.4, **SEEDED), np.c_[X, who]
    assert share_recognised(model.fit(table, s, groups=who)) == 0
    assert share_recognised(model.fit(table, s)) > 0.05


@quietly
@pytest.mark.parametrize("user", FIVE_FOLDS.values(), ids=FIVE_FOLDS)
def test_copies_are_a_group_unasked(user):
    assert times_held_out(user, *visits(90, 3, jitter=0)) == {1}


@quietly
def test_thinning_keeps_or_drops_whole_groups_and_stays_fair(monkeypatch):
    X, s, who = visits(1200, 4, distance=6)
    monkeypatch.setitem(pulib.diagnostics.prior.MAX_ROWS, "bbe", 600)
    estimate = FIVE_FOLDS["estimate"]
    fits = subjects_trained_on(estimate, X, s, who, groups=who)
    assert 250 < len(set.union(*fits)) <= 300  # 1,200 rows, four of each
    prior = estimate(np.c_[X, who], s, groups=who)
    assert prior == pytest.approx(0.4, abs=0.07)


@quietly
def test_a_sweep_holds_out_whole_groups_and_passes_them_on():
    X, s, who = visits(150, 4)

    def sweep(X, s, groups):
        model = DRSB(0.4, model=Spy())
        pulib.sweep_prior(model, X, s, [0.4], groups=groups, random_state=0)

    members = subjects_trained_on(sweep, X, s, who, groups=who)
    trained = set.union(*members)
    assert len(trained) == pytest.approx(100, abs=5)
    # A labelled subject trains four members, and any other only one.
    for subject in trained:
        expected = 4 if subject in who[s == 1] else 1
        assert sum(subject in seen for seen in members) == expected


@quietly
@pytest.mark.parametrize("jitter", [0, 0.01])
def test_more_rows_of_the_same_subjects_do_not_narrow_the_interval(jitter):
    def width(k):
        X, s, who = visits(500, k, jitter=jitter, distance=6)
        given = {"model": "linear", "groups": who if jitter else None}
        return np.ptp(pulib.prior_interval(X, s, random_state=0, **given))

    assert width(9) == pytest.approx(width(1), rel=0.3)


@pytest.mark.parametrize("jitter", [0, 0.05])
def test_the_bias_test_counts_a_subject_once(jitter):
    pvalues = []
    for seed in range(10):
        X, s, who = visits(200, 5, seed, d=6, jitter=jitter, distance=6)
        given = {"groups": who if jitter else None, "n_resamples": 39}
        result = pulib.scar_test(X, s, 0.4, random_state=0, **given)
        pvalues.append(result.pvalue)
    assert np.sum(np.array(pvalues) <= 0.05) <= 2


SEARCHING = [
    PUSB(0.4, n_centres=100, sigma=[2, 8]),
    PUSB(0.4, model="mlp", n_hidden=20, patience=3, learning_rate=0.03),
    DRSB(0.4, model="linear"),
    DRSB(0.4, model=KNeighborsClassifier()),
    UPU(0.4, model="linear"),
    NNPU(0.4, model="linear", reg=[1, 0.01]),
    LDCE(0.4),
    ElkanNoto(model="linear"),
]


@quietly
@pytest.mark.parametrize("model", SEARCHING, ids=repr)
def test_with_groups_remembering_a_subject_is_not_taken_for_signal(model):
    X, s, who = visits(100, 6, seed=2, d=40, distance=0)
    model = clone(model).set_params(random_state=0)
    assert "no-signal" not in {d.kind for d in model.fit(X, s).diagnostics_}
    model.fit(X, s, groups=who)
    assert "no-signal" in {d.kind for d in model.diagnostics_}


@quietly
@pytest.mark.parametrize("model", [LBE(0.4), SAREM()], ids=repr)
def test_em_learns_as_much_from_near_copies_as_from_their_subjects(model):
    X, s, who = visits(150, 8, d=25, distance=3)
    new = make_gaussians(2000, n_features=25, random_state=1)
    model = clone(model).set_params(random_state=0, n_starts=1, swap=False)
    first = np.unique(who, return_index=True)[1]
    one = model.fit(X[first], s[first]).decision_function(new.X)
    many = model.fit(X, s, groups=who).decision_function(new.X)
    assert roc_auc_score(new.y, many) > roc_auc_score(new.y, one) - 0.02


SPLITTERS = [
    splitters.KFold(4),
    splitters.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
    splitters.ShuffleSplit(2, test_size=0.3, random_state=0),
    splitters.TimeSeriesSplit(3),
    splitters.PredefinedSplit(np.arange(200) % 3 - 1),
    splitters.GroupKFold(3),
    splitters.LeaveOneGroupOut(),
    splitters.StratifiedGroupKFold(2),
]


@quietly
@pytest.mark.parametrize("cv", SPLITTERS, ids=lambda cv: type(cv).__name__)
def test_a_splitter_gives_exactly_its_splits(cv):
    X, s, _ = visits(200, 1)
    who = np.arange(200)
    groups = who % 5 if "Group" in repr(cv) else None
    expected = [set(train) for train, _ in cv.split(X, s, groups)]
    model = ElkanNoto(**SEEDED, cv=cv, n_members=1)
    fits = subjects_trained_on(model.fit, X, s, who, groups=groups)
    assert fits == [set(who), *expected]


@quietly
def test_a_splitter_that_would_starve_members_is_not_used_for_them():
    X, s, _ = visits(200, 1)
    first = np.argsort(-s, kind="stable")[:100]  # a fold with only labels
    model = DRSB(0.6, cv=splitters.KFold(3), **SEEDED)
    assert s[first][:34].all()
    assert model.fit(np.c_[X, np.arange(200)][first], s[first]).n_members_ == 5


@quietly
def test_the_members_hold_out_the_folds_of_a_splitter():
    X, s, _ = visits(200, 1)
    who, model = np.arange(200), DRSB(0.4, **SEEDED, cv=splitters.KFold(4))
    members = subjects_trained_on(model.fit, X, s, who)
    folds = np.split(who, 4)
    for seen, fold in zip(members, folds, strict=True):
        assert set(who[s == 1]) - seen == set(fold[s[fold] == 1])


@quietly
@pytest.mark.parametrize("kind", [PUSB, DRSB, UPU, NNPU, LDCE])
def test_a_search_reports_the_scores_of_the_splits_given(kind):
    X, s, _ = visits(300, 1, distance=2)
    folds = list(splitters.TimeSeriesSplit(2).split(X))
    model = kind(0.4, reg=[0.3, 0.03], cv=folds, scale=False, random_state=0)
    if kind is not LDCE:
        model.model = "linear"
    results = model.fit(X, s).cv_results_
    for reg, auc in zip(
        results["param_reg"], results["mean_test_auc"], strict=True
    ):
        fit, aucs = clone(model).set_params(reg=reg, cv=2).fit, []
        for i, j in folds:
            g = fit(X[i], s[i]).decision_function(X[j])
            apart = np.r_[s[j][s[j] == 1], 0 * j], np.r_[g[s[j] == 1], g]
            aucs.append(roc_auc_score(*apart))
        assert auc == pytest.approx(np.mean(aucs), abs=0.005)


@quietly
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_splitter_that_knows_no_groups_still_keeps_them_whole():
    X, s, who = visits(90, 4)
    cv = splitters.StratifiedShuffleSplit(3, test_size=0.4, random_state=0)
    model = DRSB(0.4, cv=cv, **SEEDED)
    assert share_recognised(model.fit(np.c_[X, who], s, groups=who)) == 0


def test_groups_of_any_type_give_one_fit():
    X, s, who = visits(90, 3)
    model = DRSB(0.4, model="linear", random_state=0)
    expected = model.fit(X, s, groups=who).cv_results_["mean_test_score"]
    days = pd.Timestamp("2024") + pd.to_timedelta(who, "D")
    padded = [f"{k:03}" for k in who]
    for groups in who - 0.5, days, padded, pd.Series(padded, dtype="category"):
        found = model.fit(X, s, groups=groups).cv_results_["mean_test_score"]
        assert_allclose(found, expected)


@quietly
def test_splits_that_cannot_work_are_refused():
    X, s, who = visits(90, 3)
    by_kind = [(np.flatnonzero(s), np.flatnonzero(1 - s))]
    for cv, groups, cause in [
        (3, s, "at least 3 labelled rows, but s has 1. A group"),
        (3, np.where(who == 0, np.nan, who), "groups has blanks"),
        (3, [None, *who[1:]], "groups has blanks"),
        (3, who[1:], "270 rows, but groups has 269"),
        (by_kind, None, "cv must train on, and hold out, both"),
        (splitters.GroupKFold(), None, "groups"),
    ]:
        with pytest.raises(ValueError, match=cause):
            DRSB(0.4, model="linear", cv=cv).fit(X, s, groups=groups)


@pytest.mark.parametrize(
    "model",
    [
        PUSB(model="linear"),
        DRSB(n_centres=20),
        DRSB(model=KNeighborsClassifier(60)),
        UPU(model="linear"),
        NNPU(model="linear", reg=[1, 0.01]),
        LDCE(),
        ElkanNoto(model="linear"),
        LBE(swap=False, n_starts=1),
    ],
    ids=repr,
)
def test_equal_answers_to_a_survey_are_not_copies(model):
    # Each of 30 trades is all positive or all negative, and says nothing
    # about the others. Holding out whole trades would find no signal.
    rng = np.random.default_rng(0)
    trade = rng.integers(30, size=2400)
    y = trade < 9
    s = y & (rng.random(2400) < 0.5)
    model = clone(model).set_params(random_state=0)
    if hasattr(model, "prior"):
        model.prior = y.mean()
    model.fit(np.eye(30)[trade], s)
    assert_array_equal(model.predict(np.eye(30)), np.arange(30) < 9)
