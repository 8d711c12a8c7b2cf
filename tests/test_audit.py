"""The audit's counts against known truths, and what its answers teach."""

import pickle
from itertools import combinations, product

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from pulib import DRSB, plan_audit
from pulib.datasets import label_positives, make_gaussians
from pulib.shortlist.audits.calibration import probabilities
from pulib.shortlist.audits.strata import margin
from tests.tables import find, hidden_auc, report, warns

X, Y, _ = make_gaussians(2000, prior=0.3, distance=2.5, random_state=0)
S, _ = label_positives(X, Y, 0.4, mechanism="far", random_state=0)
G, HIDDEN = X[:, 0], np.sum(Y - S)
RANKING = np.flatnonzero(S == 0)[np.argsort(-G[S == 0])]


def audit(seed=0, n=100, s=S, y=Y, scores=G, **options):
    plan = plan_audit(s, n, scores=scores, random_state=seed, **options)
    return plan.complete(y[plan.rows])


def coverage(estimates, truth):
    return np.mean([low <= truth <= high for *_, low, high in estimates])


def test_over_all_possible_draws_the_count_and_its_variance_are_right():
    strata = [[1, 1, 1, 0, 0], [1, 0, 0, 0, 0, 0, 1]]
    N, n, z = np.array([5, 7]), np.array([3, 2]), 1e-4
    counts, variances = [], []
    for drawn in product(*map(combinations, strata, n)):
        p = np.array([*map(np.mean, drawn)])
        # At so low a level, the interval is z standard errors each way.
        down = margin(N, n, p, z * np.sqrt(2 / np.pi)) - (12 / 5 - 1) / 2
        counts.append(N @ p)
        variances.append((down / z) ** 2)
    assert np.mean(counts) == pytest.approx(5)
    assert np.mean(variances) == pytest.approx(np.var(counts), rel=1e-3)


def test_a_uniform_draw_gives_wilsons_interval_and_half_a_draw():
    N, n = np.array([10**6]), np.array([200])
    for k in 0, 3, 40, 197:
        p = np.array([k / 200])
        ours = [margin(N, n, share, 0.9) / 1e6 for share in (p, 1 - p)]
        wilson = binomtest(k, 200).proportion_ci(0.9, "wilson")
        assert ours == pytest.approx(abs(wilson - p) + 0.5 / 200, abs=2e-4)


def test_the_end_of_an_interval_is_where_the_score_test_rejects():
    N, n, p = np.array([40, 900]), np.array([20, 25]), np.array([0.6, 0.12])
    fall, u = margin(N, n, p, 0.9) - (940 / 45 - 1) / 2, (N - n) / (n - 1)
    # By brute force: the likeliest shares that have that lower count.
    first = np.linspace(0.3, 0.9, 60_001)
    a = np.column_stack([first, (N @ p - fall - 40 * first) / 900])
    a = a[np.argmax((p * np.log(a) + (1 - p) * np.log(1 - a)) @ (N / u))]
    spread = np.sqrt((N * u) @ (a * (1 - a)))
    assert fall / spread == pytest.approx(1.645, abs=1e-3)


@pytest.mark.parametrize("groups", [None, np.arange(60) // 7])
def test_rows_are_drawn_with_the_chances_stated(groups):
    s, scores, times = np.arange(60) % 3 == 0, np.arange(60.0), np.zeros(60)
    for seed in range(1500):
        plan = plan_audit(
            s, 12, scores=scores, groups=groups, random_state=seed
        )
        assert len(set(plan.rows)) == 12
        times[plan.rows] += 1
    assert times / 1500 == pytest.approx(plan.chances, abs=0.05)
    assert np.array_equal(plan.chances > 0, ~s)
    assert plan.chances[-1] > 2 * plan.chances[1]


def test_the_count_is_horvitz_and_thompsons():
    plan = plan_audit(S, 100, scores=G, random_state=0)
    found = plan.complete(Y[plan.rows])
    weighted = np.sum(Y[plan.rows] / plan.chances[plan.rows])
    assert found.hidden == pytest.approx(weighted)
    assert found.hits(10**6) == (found.hidden, *found.hidden_interval)
    assert found.prior == pytest.approx((S.sum() + weighted) / 2000)
    apart = audit(sampling="case-control")
    assert apart.prior == pytest.approx(weighted / np.sum(S == 0))


def test_any_ranking_covers_and_a_good_one_errs_least():
    errors = {}
    rankings = {"good": G, "none": None, "random": X[:, 1], "reversed": -G}
    for name, scores in rankings.items():
        audits = [audit(seed, scores=scores) for seed in range(200)]
        assert coverage([a.hidden_interval for a in audits], HIDDEN) > 0.85
        counts = np.array([a.hidden for a in audits])
        assert abs(counts.mean() - HIDDEN) < 4 * counts.std() / np.sqrt(200)
        errors[name] = counts.std()
    assert errors["good"] < 0.85 * errors["none"] < errors["reversed"]


def test_lists_and_classifiers_are_graded_with_honest_intervals():
    audits, called = [audit(seed) for seed in range(200)], X.sum(axis=1) > 1
    hidden = (Y == 1) & (S == 0)
    for grade, truth in [
        (lambda a: a.hits(300), Y[RANKING[:300]].sum()),
        (lambda a: a.precision(called), Y[called].mean()),
        (lambda a: a.recall(called), called[Y == 1].mean()),
        (lambda a: a.recall(called, hidden=True), called[hidden].mean()),
    ]:
        estimates = np.array([*map(grade, audits)])
        assert coverage(estimates, truth) > 0.85
        assert estimates[:, 0].mean() == pytest.approx(truth, rel=0.05)
        assert np.mean(estimates[:, 2] - estimates[:, 1]) < 0.75 * truth
    assert coverage([a.hits(10) for a in audits], Y[RANKING[:10]].sum()) > 0.85


def test_the_width_is_foreseen():
    plan = plan_audit(S, 100, scores=G, random_state=0)
    for n in 50, 400:
        widths = [np.ptp(audit(k, n).prior_interval) for k in range(20)]
        assert 0.6 < plan.width(n, 0.3) / np.mean(widths) < 1 / 0.6


@pytest.mark.parametrize("scores", [G, None])
def test_none_found_all_found_and_every_row_checked(scores):
    others = np.sum(S == 0)
    none, every = (audit(y=0 * Y + k, scores=scores) for k in (0, 1))
    assert none.hidden == none.hidden_interval[0] == 0
    assert 0.02 < none.hidden_interval[1] / others < 0.1
    assert every.prior == every.prior_interval[1] == pytest.approx(1)
    assert 0.9 < every.prior_interval[0] < 0.99
    census = audit(n=others, scores=scores)
    assert census.hidden_interval == pytest.approx((HIDDEN, HIDDEN))
    assert census.precision(G > 1) == pytest.approx([Y[G > 1].mean()] * 3)


def test_a_census_fills_its_blanks_from_their_neighbours():
    plan = plan_audit(S, len(RANKING), scores=G, random_state=0)
    answers = np.where(plan.rows % 2, Y[plan.rows], np.nan)
    with warns("unanswered"):
        hits = plan.complete(answers).hits(100)
    assert hits.estimate == pytest.approx(Y[RANKING[:100]].sum(), abs=10)


def test_the_test_of_scar_names_a_categorys_level():
    pd = pytest.importorskip("pandas")
    town = np.where(X[:, 1] > 0, "North", "South")
    s = Y * (town == "North") * (np.arange(2000) % 2)
    table = pd.DataFrame({"town": town, "x": G})
    shifts = audit(n=200, s=s).scar_test(table, random_state=0).features
    name, shift = next(iter(shifts.items()))
    assert (name, shift > 0) in [("town: North", True), ("town: South", False)]


@pytest.mark.parametrize("seed", range(5))
def test_the_plot_rises_to_the_count_and_its_interval(seed):
    pytest.importorskip("matplotlib")
    from matplotlib.figure import Figure

    found = audit(seed)
    ax = found.plot(ax=Figure().subplots())
    k, finds = ax.lines[0].get_data()
    lengths, band = ax.collections[0].get_paths()[0].vertices.T
    at_the_end = band[lengths == len(RANKING)]
    assert (at_the_end.min(), at_the_end.max()) == found.hidden_interval
    assert (k[-1], finds[-1]) == (len(RANKING), found.hidden)
    assert finds[0] == 0 and (np.diff(finds) >= 0).all()


def test_the_test_of_scar_is_quiet_on_fair_labels_and_names_a_bias():
    def tests(mechanism, **how):
        for seed in range(40):
            s, _ = label_positives(
                X, Y, 0.4, mechanism=mechanism, random_state=seed, **how
            )
            yield audit(seed, s=s).scar_test(X, random_state=0)

    assert sum(test.pvalue <= 0.05 for test in tests("scar")) <= 5
    biased = list(tests("feature", feature=1))
    assert np.mean([test.pvalue <= 0.05 for test in biased]) > 0.9
    assert [next(iter(test.features)) for test in biased].count(1) > 35


@pytest.mark.parametrize("sampling", ["single-sample", "case-control"])
def test_a_fit_learns_the_populations_chances(sampling):
    population = (S == 0) | (sampling == "single-sample")
    s, y, table = S, Y, X
    if sampling == "case-control":  # a fair sample of positives, apart
        more, truth, _ = make_gaussians(2000, distance=2.5, random_state=1)
        table = np.vstack([X, more[truth == 1]])
        s = 1 * (np.arange(len(table)) >= 2000)
        y, population = np.append(Y, s[2000:]), s == 0
    model = LogisticRegression()
    shares = [
        audit(k, 200, s, y, table[:, 0], sampling=sampling)
        .fit(model, table)
        .predict_proba(table[population])[:, 1]
        .mean()
        for k in range(20)
    ]
    assert np.mean(shares) == pytest.approx(Y.mean(), abs=0.015)
    assert not hasattr(model, "coef_")


def test_answers_may_not_vouch_for_the_model_that_they_trained():
    found, trees = audit(), ExtraTreesClassifier(20, random_state=0)
    flattered = found.fit(trees, X).predict(X)
    with warns("tuned-on-audit", "cross_predict"):
        assert found.precision(flattered).estimate == 1
    called = found.cross_predict(trees, X)
    assert coverage([found.precision(called)], Y[called == 1].mean())


@pytest.fixture(scope="module")
def misled():
    """Labels that follow the second column, which says nothing of y."""
    s = Y * (np.random.default_rng(1).random(2000) < expit(4 * X[:, 1] - 2))
    found = find(X, s)
    return s, found, plan_audit(s, 200, scores=found, random_state=0)


def test_answers_mend_a_ranking_and_calibrate_it(misled):
    s, found, plan = misled
    answered = plan.complete(Y[plan.rows])
    better = pickle.loads(pickle.dumps(found.with_audit(answered)))
    gain = hidden_auc(better.scores, s, Y) - hidden_auc(found.scores, s, Y)
    assert gain > 0.05
    chances = better.probabilities
    assert chances[s == 0].sum() == pytest.approx(answered.hidden)
    assert np.array_equal(chances[plan.rows], Y[plan.rows])
    top = better.shortlist(200)
    assert not set(top.index) & set(plan.rows)
    assert top.probability.mean() == pytest.approx(Y[top.index].mean(), 0.15)
    assert found.hidden is None


def test_the_hits_of_a_tuned_list_cover(misled):
    s, found, _ = misled
    covered = []
    for seed in range(20):
        plan = plan_audit(s, 200, scores=found, random_state=seed)
        better = found.with_audit(plan.complete(Y[plan.rows]))
        truth = Y[better.shortlist(200).index].sum()
        covered.append(coverage([better.hits(200)], truth))
    assert np.mean(covered) > 0.8


def test_a_small_audits_lists_probabilities_and_total_agree(misled):
    s, found, _ = misled
    lengths = 5, 20, 50, 100, 500, 1500, 2000
    for seed in range(8):
        plan = plan_audit(s, 40, scores=found, random_state=seed)
        small = plan.complete(Y[plan.rows])
        better = found.with_audit(small)
        for result, seen in (small, 0), (better, small.answers.sum()):
            hits, low, high = np.transpose([*map(result.hits, lengths)])
            assert np.all(np.diff(hits) >= -1e-9)
            assert np.all((low <= hits) & (hits <= high))
            assert hits[-1] + seen == pytest.approx(small.hidden)
        listed = better.shortlist(50).probability.sum()
        assert better.hits(50).estimate == pytest.approx(listed)


def test_findings_inherit_an_audits_doubts(misled):
    _, found, plan = misled
    with warns("unanswered"):
        partial = plan.complete([None] * 9 + [*Y[plan.rows[9:]]])
    better = found.with_audit(partial)
    assert [doubt.kind for doubt in better.diagnostics_] == ["unanswered"]
    assert "9 of the 200" in report(better)


def test_probabilities_level_off_where_the_truth_does():
    rng = np.random.default_rng(0)
    g = rng.exponential(size=6000)
    h = 0.5 * expit(4 * g - 6)
    s = np.arange(6000) < 200
    y, top = s | (rng.random(6000) < h), np.argsort(-g)[:100]
    audits = [audit(seed, 400, s, y, g) for seed in range(10)]
    unchecked = [np.setdiff1d(top, a.rows) for a in audits]
    chances = [
        probabilities(g, a, np.full(6000, np.nan))[rows].mean()
        for a, rows in zip(audits, unchecked, strict=True)
    ]
    assert np.mean(chances) == pytest.approx(0.5, abs=0.1)


def test_no_answer_moves_its_own_rows_score(misled):
    _, found, plan = misled
    answers = Y[plan.rows].copy()
    before = found.with_audit(plan.complete(answers)).scores
    answers[0] = 1 - answers[0]
    after = found.with_audit(plan.complete(answers)).scores
    assert after[plan.rows[0]] == before[plan.rows[0]]
    assert np.mean(after != before) > 0.7


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda: plan_audit(S, 5000), "number of unlabeled rows"),
        (lambda: plan_audit(S[:0], 1), "no rows"),
        (lambda: plan_audit(S, 0), "number of unlabeled rows"),
        (lambda: plan_audit(S, 50, scores=G[1:]), "1999"),
        (lambda: plan_audit(S, 50, scores=G * np.nan), "blank"),
        (lambda: plan_audit("known", 50), "pass the table"),
        (lambda: audit(scores=None).hits(5), "no ranking"),
        (lambda: audit().precision(expit(G)), "called"),
        (lambda: audit().fit(LogisticRegression(), X[1:]), "whole table"),
        (lambda: audit().fit(LogisticRegression(), find(X, S)), "itself"),
        (lambda: audit().fit(DRSB(0.3), X), "ordinary classifier"),
        (lambda: audit().fit(KNeighborsClassifier(), X), "sample_weight"),
        (lambda: find(X[::-1], S[::-1]).with_audit(audit()), "same order"),
    ],
)
def test_bad_input_names_its_cause(action, cause):
    with pytest.raises(ValueError, match=cause):
        action()
