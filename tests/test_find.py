"""find_positives: its scores, its inputs and what it claims."""

import io
import pickle
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from pulib import plan_audit
from pulib.datasets import label_positives, make_gaussians, make_ring
from pulib.inputs.training_rows import Labels
from pulib.shortlist.ranking.rankers import RANKERS, Ranker
from tests.tables import customers, find, hidden_auc, report, warns

TABLE, S, Y = customers()
NUMBERS = TABLE[["spend", "age"]]


def saved(title="", **how):
    text = NUMBERS.assign(known=S).to_csv(index=False, **how)
    return pd.read_csv(io.StringIO(title + text))


@pytest.fixture(scope="module")
def found():
    return find(TABLE, S)


def test_it_finds_hidden_positives_and_uses_every_kind_of_column(found):
    spend_alone = hidden_auc(TABLE.spend.to_numpy(), S, Y)
    assert hidden_auc(found.scores, S, Y) > spend_alone
    assert found.columns["read as"].to_dict() == {
        "spend": "numbers",
        "age": "numbers",
        "plan": "categories",
        "joined": "dates",
        "note": "text",
    }
    assert found.columns.index[0] == "spend"
    assert found.diagnostics_ == []


def test_blanks_among_noes_are_unlabeled_and_doubted(found):
    marks = np.where(S == 1, "Yes", np.resize(["no", None], len(S)))
    with warns("label-coding", "'known'"):
        again = find(TABLE.assign(known=marks), "known")
    assert np.array_equal(again.scores, found.scores)


def test_it_follows_a_curve_that_a_line_cannot():
    X, y, _ = make_ring(1000, random_state=0)
    s, _ = label_positives(X, y, 0.4, random_state=0)
    found = find(X, s)
    assert hidden_auc(found.rankers["line"].to_numpy(), s, y) < 0.6
    assert hidden_auc(found.scores, s, y) > 0.9
    assert found.scores == pytest.approx(found.rankers @ found.weights)


def test_naming_the_bias_gains_on_a_plain_classifier():
    X, y, _ = make_gaussians(3000, distance=2, random_state=0)
    noticed = np.random.default_rng(1).logistic(size=3000) < 3 * X[:, 1]
    s = y * noticed
    line = LogisticRegression()
    plain = cross_val_predict(line, X, s, method="decision_function")
    told = find(X, s, prior=0.4, propensity_features=[1])
    assert hidden_auc(told.scores, s, y) > hidden_auc(plain, s, y) + 0.05


def test_the_shortlist_is_the_best_unlabeled_rows_as_they_came():
    table = TABLE.set_index(pd.Index(range(9000, 8400, -1), name="account"))
    table["score"] = "mine"
    found = find(table, S)
    top = found.shortlist(30)
    best = pd.Series(found.scores, table.index)[S == 0].nlargest(30)
    assert list(top.columns[:3]) == ["rank", "pulib score", "reasons"]
    assert list(top["pulib score"]) == list(best)
    pd.testing.assert_frame_equal(top.iloc[:, 3:], table.loc[best.index])
    assert len(found.shortlist(10**6)) == np.sum(S == 0)


def test_reasons_are_true_of_the_row_and_name_what_matters(found):
    top = found.shortlist(30)
    assert top.reasons.str.contains("spend = ").mean() > 0.8
    assert top.reasons.str.contains("age = |joined = ").mean() < 0.5
    cited = top[top.reasons.str.contains("note has “refund”")]
    assert len(cited) and cited.note.str.contains("refund").all()
    assert set(top[top.reasons.str.contains("plan = gold")].plan) == {"gold"}


def test_no_count_without_a_prior_or_an_audit(found):
    assert found.hidden is None and found.probabilities is None
    assert "plan_audit" in repr(found)
    with pytest.raises(ValueError, match="plan_audit"):
        found.hits(50)
    assert find(NUMBERS, S, prior=0.35).hidden == 210 - S.sum()
    apart = find(NUMBERS, S, prior=0.25, sampling="case-control")
    assert apart.hidden == round(0.25 * np.sum(S == 0))


def test_noise_is_called_noise_and_gives_a_looser_list(found):
    noise = np.random.default_rng(0).normal(size=(600, 8))
    with warns("no-signal"):
        blind = find(noise, S)
    assert [doubt.kind for doubt in blind.diagnostics_] == ["no-signal"]
    assert abs(roc_auc_score(S, blind.scores) - 0.5) < 0.12
    assert blind.stability(40) < found.stability(40) <= 1


@pytest.mark.parametrize("copies", [True, False])
def test_no_row_is_scored_by_a_model_that_saw_its_group(copies):
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(150), 5)
    X, s = rng.normal(size=(150, 6))[person], (rng.random(150) < 0.3)[person]
    if not copies:
        X = X + rng.normal(0, 0.01, X.shape)
        assert roc_auc_score(s, find(X, s).scores) > 0.9  # the leak
    with warns("no-signal"):
        found = find(X, s, groups=None if copies else person)
    assert roc_auc_score(s, found.scores) < 0.65


def test_the_input_is_not_changed_nor_read_again(found):
    table, s = TABLE.copy(), S.copy()
    again = find(table, s, n_jobs=2)
    pd.testing.assert_frame_equal(table, TABLE)
    assert np.array_equal(s, S)
    table.loc[:, "spend"] = 0.0
    pd.testing.assert_frame_equal(again.shortlist(), found.shortlist())


@pytest.mark.parametrize("n_words", [190, 215, 240])
def test_every_fold_has_the_same_rankers_near_the_limit_of_width(n_words):
    """Each word is in so few rows that folds know different numbers."""
    rng = np.random.default_rng(0)
    words = [f"k{chr(97 + i % 26)}{chr(97 + i // 26)}" for i in range(n_words)]
    notes = [" ".join(rng.choice(words, 2)) for _ in S]
    found = find(NUMBERS.assign(notes=notes), S)
    assert hidden_auc(found.scores, S, Y) > 0.85
    assert ("two-step" in found.rankers) == (n_words > 200)


def test_a_fold_may_have_none_of_the_words():
    words = [f"k{chr(97 + i % 26)}{chr(97 + i // 26)}" for i in range(300)]
    notes = [" ".join(words[i : i + 20]) for i in range(0, 300, 3)]
    notes += [""] * (len(S) - 100)
    group = np.maximum(np.arange(len(S)), 99)  # all the texts share a fold
    found = find(NUMBERS.assign(notes=notes), S, groups=group)
    assert "two-step" in found.rankers
    assert hidden_auc(found.scores, S, Y) > 0.85


@pytest.mark.filterwarnings("ignore:.*unread-cells")  # pandas 2
@pytest.mark.parametrize("typed", [True, False])
def test_a_databases_no_end_is_one_cell(typed):
    end = TABLE.joined.to_numpy("M8[s]").copy()
    end[::7] = np.datetime64("9999-12-31")
    column = np.datetime_as_string(end, "D") if typed else end
    found = find(NUMBERS.assign(end=column), S)
    assert hidden_auc(found.scores, S, Y) > 0.85
    assert "9999-12-31" in found._repr_html_()


def test_a_polars_frame_gives_the_same_scores(found):
    assert np.array_equal(find(pl.from_pandas(TABLE), S).scores, found.scores)


@pytest.mark.parametrize(
    "marks", [(1, 0), (True, False), (" Yes", "NO"), ("y", None)]
)
def test_s_may_be_a_column(marks):
    table = NUMBERS.assign(known=[marks[1 - k] for k in S])
    found = find(table, "known")
    assert np.array_equal(found.scores, find(NUMBERS, S).scores)
    assert "known" in found.shortlist()


def test_a_table_as_people_save_it_gives_the_same_scores(found):
    typed = TABLE.assign(
        spend=TABLE.spend.map("${:,.2f}".format),
        plan=[p.upper() + " " if i % 2 else p for i, p in TABLE.plan.items()],
        joined=TABLE.joined.dt.strftime("%d/%m/%Y"),
        known=S,
    )
    saved = typed.to_csv(index=False) + ",,,,,\n" * 3
    again = find(pd.read_csv(io.StringIO(saved)), "known")
    assert again.scores[:600] == pytest.approx(found.scores, abs=1e-6)
    assert np.isnan(again.scores[600:]).all()
    assert "Read 'spend': numbers typed as text" in repr(again)
    assert "the day first" in repr(again)


def test_a_sparse_matrix_stays_sparse():
    rng = np.random.default_rng(0)
    topic = np.where(Y[:, None], rng.integers(20, size=(600, 3)), 20)
    words = np.hstack([topic, rng.integers(400, size=(600, 20))]) * 2000
    rows = np.repeat(np.arange(600), 23)
    X = sparse.csr_array((np.ones(len(rows)), (rows, words.ravel())))
    tracemalloc.start()
    found = find(X, S, sampling="case-control")
    top, scores = found.shortlist(20), found.score(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < np.prod(X.shape) * 8 / 10
    assert hidden_auc(scores, S, Y) > 0.85
    assert Y[top.index].mean() > 0.8
    assert top.reasons.str.startswith("column ").all()


def test_the_second_step_fits_as_if_the_negatives_were_known():
    X, y, _ = make_gaussians(600, distance=12, random_state=0)
    s, _ = label_positives(X, y, 0.5, random_state=0)
    rows = Labels.of(s, 600, None, "single-sample").with_features(X)

    def scores(name, rows):
        train = RANKERS[name].train
        g = train(rows, None, np.random.default_rng(0)).decision_function(X)
        return g - g.mean()

    clean = scores("line", rows.take(np.flatnonzero(s == y)))
    assert scores("line", rows).std() < 0.8 * clean.std()
    assert scores("two-step", rows) == pytest.approx(clean, abs=1e-6)


def test_any_scikit_learn_classifier_can_be_a_ranker(monkeypatch):
    def train(rows, task, rng):
        return LinearDiscriminantAnalysis().fit(rows.X, rows.labelled)

    ranker = Ranker("discriminant analysis", train, "reduced")
    monkeypatch.setitem(RANKERS, "LDA", ranker)
    found = find(NUMBERS, S)
    assert hidden_auc(found.rankers["LDA"].to_numpy(), S, Y) > 0.85
    assert found.weights["LDA"] > 0.1
    assert "discriminant analysis" in report(found)


def test_the_estimators_own_doubts_stay_out_of_the_findings():
    """Two values tie half the scores, and eight labels are few."""
    x = np.arange(200) < 20
    s = np.arange(200) < 8
    with warns("few-rows", "8 labelled") as heard:
        found = find(pd.DataFrame({"x": x}), s, keep=["x"], prior=0.1)
    assert len(heard) == len(found.diagnostics_) == 1


def test_a_prior_may_be_just_the_share_that_is_labelled():
    """Some folds then have a greater share of labels than the prior."""
    found = find(NUMBERS, S, prior=S.mean())
    assert found.hidden == 0 and hidden_auc(found.scores, S, Y) > 0.85


def test_new_rows_are_scored_by_name_also_after_pickling(found):
    new, _, y = customers(seed=1)
    scores = found.score(new)
    assert roc_auc_score(y, scores) > 0.92
    loaded = pickle.loads(pickle.dumps(found))
    moved = new[new.columns[::-1]].assign(extra=1)
    assert np.array_equal(loaded.score(moved), scores)
    assert loaded.score(new[:1]) == pytest.approx(scores[:1])
    assert loaded.score(new[:0]).shape == (0,)
    shouted = found.score(new.rename(columns=lambda name: f" {name.upper()}"))
    assert np.array_equal(shouted, scores)
    with pytest.raises(ValueError, match=r"lacks the columns \['age'\]"):
        found.score(new.drop(columns="age"))


@pytest.mark.parametrize(
    ("table", "s", "options", "cause"),
    [
        (TABLE, 0 * S, {}, "label"),
        (TABLE, np.arange(600) < 3, {}, "3"),
        (TABLE, S[:-1], {}, "599"),
        (TABLE[::-1], pd.Series(S), {}, "in different orders"),
        (TABLE, "known", {}, "no such column"),
        (TABLE[["age", "age"]], S, {}, "duplicate column names"),
        (TABLE.assign(known=S)[:0], "known", {}, "no rows"),
        (TABLE[:0], S[:0], {}, "no rows"),
        (TABLE[[]].assign(empty=np.nan), S, {}, "No column is left"),
        (TABLE, S, {"ignore": ["aged"]}, "no such column"),
        (TABLE.assign(AGE=1), S, {"ignore": "Age"}, "fits .'age', 'AGE'"),
        (TABLE, S, {"kinds": {"age": "float"}}, "kind of 'age'.*'number'"),
        (TABLE, S, {"kinds": {"age": ("number", ";")}}, "decimal mark"),
        (TABLE, S, {"kinds": {"plan": "date"}}, "No cell of .*'plan'"),
        (TABLE, S, {"kinds": ["age"]}, "must be a dict"),
        (TABLE.assign(k=[*S[1:], "x"]), "k", {}, "'k'.* row 601 has 'x'"),
        (TABLE.assign(k=[2, *S[1:]]), "k", {}, "'k'.* row 2 has '2'"),
        (TABLE.assign(g=[""] + ["a"] * 599), S, {"groups": "g"}, "blanks"),
        (saved(sep=";"), "known", {}, "one column.*sep=';'"),
        (saved("Report\n"), "known", {}, "title row.*header=1"),
        (saved("Report,,\n\n2024,,\n"), "known", {}, "title row.*header=2"),
        (np.empty((0, 100_001)), S, {}, "limit of 100,000 columns"),
        (TABLE.assign(v=[np.ones(10**6)] * 600), S, {}, "'v'.*limit"),
        (
            TABLE.assign(v=["a" * (10**7 + 1)] + [""] * 599),
            S,
            {},
            "'v'.*limit",
        ),
        (TABLE, S, {"ignore": "age", "keep": "age"}, "Choose one"),
        (TABLE, S, {"prior": 0.05}, "prior"),
        (TABLE, S, {"groups": S}, "A group"),
        (
            TABLE,
            S,
            {"propensity_features": ["age"], "sampling": "case-control"},
            "single sample",
        ),
        ("customers.csv", S, {}, "read_csv"),
    ],
)
def test_bad_input_names_its_cause(table, s, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        find(table, s, **options)


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_scores_do_not_depend_on_joblibs_back_end(found, backend):
    with joblib.parallel_config(backend=backend):
        scores = find(TABLE, S, n_jobs=2).scores
    assert scores == pytest.approx(found.scores, abs=1e-9)


def test_nor_on_dask(found):
    distributed = pytest.importorskip("distributed")
    local = {"processes": False, "dashboard_address": None, "n_workers": 2}
    with distributed.Client(**local), joblib.parallel_config(backend="dask"):
        scores = find(TABLE, S, n_jobs=2).scores
    assert scores == pytest.approx(found.scores, abs=1e-9)


def test_scikit_learn_may_return_sparse_arrays(found):
    if "sparse_interface" not in get_config():
        pytest.skip("this scikit-learn returns only sparse matrices")
    with config_context(sparse_interface="sparray"):
        again = find(TABLE, S)
        pd.testing.assert_frame_equal(again.shortlist(9), found.shortlist(9))
        plan = plan_audit(S, 60, scores=again, random_state=0)
        assert plan.complete(Y[plan.rows]).scar_test(again).features


@pytest.mark.parametrize(
    ("name", "change", "how"),
    [
        ("spend", lambda t: np.nan, "100% of its cells are blank"),
        ("spend", lambda t: t.spend / 1000, "shifted"),
        ("plan", lambda t: t.plan.replace("gold", "G"), "new values"),
        ("note", lambda t: t.note.str.replace("refund", "back"), "shifted"),
    ],
)
def test_new_rows_that_have_drifted_are_doubted(found, name, change, how):
    new = customers(seed=1)[0]
    with warns("drift", repr(name), how) as heard:
        found.score(new.assign(**{name: change}))
    assert len(heard) == 1


def test_a_column_that_does_not_help_may_drift(found):
    new, _, y = customers(seed=2)
    assert roc_auc_score(y, found.score(new.assign(age=np.nan))) > 0.9


def test_names_are_never_reasons():
    rng = np.random.default_rng(7)
    parts = [a + b + "n" for a in "bdklmnr" for b in "aeiou"]
    names = [" ".join(rng.choice(parts, 2)) for _ in S]
    phones = rng.integers(7 * 10**9, 8 * 10**9, len(S))
    top = find(NUMBERS.assign(name=names, phone=phones), S).shortlist(200)
    assert not top.reasons.str.contains("name|phone").any()


def test_a_long_cell_costs_memory_in_proportion():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice([*"abcdefgh"], 7)) for _ in range(13_000)]
    notes = [" ".join(rng.choice(words, 90)) for _ in S]
    notes[np.argmin(S)] = " ".join(words)  # 100 kB
    found = find(pd.DataFrame({"notes": TABLE.note + " " + notes}), S)
    tracemalloc.start()
    assert found.shortlist(600).notes.str.len().max() > 100_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 2**20
