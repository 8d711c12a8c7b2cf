"""compare and its summary, seen through estimators that record their input."""

import os
import subprocess
import sys
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pulib import LBE, PUSB
from pulib.datasets import make_gaussians
from pulib.doubts import doubt
from pulib.experiments import (
    LBEProtocol,
    PUBenchProtocol,
    PUSBProtocol,
    compare,
    plot_summary,
    summarise,
)

X, y, _ = make_gaussians(600, random_state=0)
FAIR = LBEProtocol(labelling="scar", share=0.5, scale=False)
CASE_CONTROL = PUSBProtocol(prior=0.2, n_unlabeled=100, scale=False)


class Spy(BaseEstimator):
    """Calls a row positive if its feature 0 is above a threshold."""

    def __init__(self, threshold=0, prior=None, sampling=None, random_state=9):
        self.threshold = threshold
        self.prior = prior
        self.sampling = sampling
        self.random_state = random_state

    def fit(self, X, s):
        self.report(self, X.copy(), s.copy())
        self.fitted_ = True
        return self

    def decision_function(self, X):
        return X.reshape(len(X), -1)[:, 0] - self.threshold

    def predict(self, X):
        return np.where(self.decision_function(X) > 0, 1, -1)


@pytest.fixture
def fits(monkeypatch):
    """Return a list that gets the estimator, X and s of each Spy's fit."""
    seen = []
    # A class of a package with a version is known by its name alone, so what
    # the spy records does not count as a change to it.
    monkeypatch.setattr(Spy, "__module__", "pulib")
    report = staticmethod(lambda *fit: seen.append(fit))
    monkeypatch.setattr(Spy, "report", report, raising=False)
    return seen


def run(methods, datasets=(X, y), protocol=FAIR, seeds=1, **options):
    options = {"ceiling": LogisticRegression(), "progress": False} | options
    return compare(methods, datasets, protocol, seeds, **options)


def classes_of(rows):
    return y[pd.Index(X[:, 0]).get_indexer(rows[:, 0])]


def test_methods_share_a_draw_and_are_graded_on_the_other_rows(fits):
    class Vandal(Spy):
        def fit(self, X, s):
            X[:], s[:] = 0, 0

    results = run({"vandal": Vandal(), "a": Spy(), "b": Spy(1)}, ceiling=Spy())
    (a, X_a, s_a), (_, X_b, s_b), (_, X_ceiling, target) = fits
    assert np.array_equal(X_a, X_b) and np.array_equal(s_a, s_b)
    truth = classes_of(X_a)
    assert (s_a <= truth).all() and s_a.sum() == round(truth.sum() / 2)
    assert np.array_equal(X_a, X_ceiling) and np.array_equal(target, truth)
    assert (a.prior, a.sampling) == (truth.mean(), "single-sample")

    test = ~np.isin(X[:, 0], X_a[:, 0])
    g, positive = X[test, 0], y[test] == 1
    row = results.set_index("method").loc["b"]
    assert test.sum() == 120
    assert row.accuracy == np.mean((g > 1) == positive)
    assert row.auc == pytest.approx(np.mean(g[positive, None] > g[~positive]))
    hits = np.sum((g > 1) & positive)
    assert row.f1 == pytest.approx(2 * hits / (np.sum(g > 1) + positive.sum()))


def test_the_two_added_rows_come_close_to_the_best_possible():
    data = make_gaussians(3000, random_state=0)
    results = run([], data, ceiling=None)
    assert results.method.tolist() == ["plain classifier", "true classes"]
    assert results.accuracy.tolist() == pytest.approx([0.935] * 2, abs=0.025)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda spy: spy,
        lambda spy: make_pipeline(StandardScaler(), spy),
        lambda spy: GridSearchCV(spy, {}, cv=2, scoring=lambda *_: 0),
    ],
)
def test_a_copy_gets_the_prior_the_sampling_and_the_seed(fits, wrap):
    spy = Spy(prior=0.9)
    run([wrap(spy)], protocol=CASE_CONTROL, seeds=[7])
    given = fits[-1][0]
    assert (given.prior, given.sampling) == (0.2, "case-control")
    assert given.random_state == 7
    assert vars(spy) == vars(Spy(prior=0.9))


def test_a_function_keeps_the_prior_that_it_chose(fits):
    run([lambda prior: Spy(prior=prior / 2)], protocol=CASE_CONTROL)
    [(given, _, _)] = fits
    assert (given.prior, given.sampling) == (0.1, "case-control")


def test_the_case_control_draw(fits):
    results = run([Spy()], protocol=CASE_CONTROL, ceiling=Spy())
    (_, rows, s), (_, ceiling_rows, _) = fits
    assert classes_of(rows[s == 1]).tolist() == [1] * 400
    assert classes_of(rows[s == 0]).sum() == 20 and len(s) == 500
    assert rows[s == 1, 0].mean() > X[y == 1, 0].mean() + 1
    assert np.array_equal(ceiling_rows, rows[s == 0])
    assert results.class_ran_out.all()


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        (LBEProtocol(labelling="near", share=0.3), [-1.316263, 18.752443]),
        (PUSBProtocol(prior=0.4, n_unlabeled=800), [167.103624, 249.75716]),
    ],
)
def test_the_draws_are_those_of_the_stored_results(fits, protocol, expected):
    run([Spy()], protocol=protocol, seeds=[3])
    [(_, rows, s)] = fits
    assert [rows.sum(), rows[s == 1].sum()] == pytest.approx(expected)


def test_pu_bench_has_seven_settings_and_poisonous_positives(fits, tmp_path):
    cells = np.random.default_rng(0).integers(2, size=(8124, 113))
    cells[:, 0] = cells[:, -1] = np.arange(8124) < 4208  # edible
    table = pd.DataFrame(cells).rename(columns={112: "y"})
    table.to_csv(tmp_path / "mushrooms.csv", index=False)
    protocol = PUBenchProtocol(max_rows=500)
    results = run([Spy()], "mushrooms", protocol, folder=tmp_path)
    shares = results.share[results.method == "Spy"].tolist()
    assert shares == [0.1, 0.05, 0.5, 0.05, 0.5, 0.05, 0.5]
    for (_, rows, s), share in zip(fits, shares, strict=True):
        poisonous = rows[:, 0] == 0  # and so not standardised
        assert len(s) == 400 and poisonous[s == 1].all()
        assert s.sum() == round(share * poisonous.sum())
    run([Spy()], "mushrooms", FAIR, folder=tmp_path)
    _, rows, s = fits[-1]
    assert rows[s == 1, 0].all()


@pytest.mark.parametrize("kind", [LBEProtocol, PUBenchProtocol, PUSBProtocol])
def test_images_and_a_labelling_of_ones_own(fits, kind):
    def upper_half(images, y, rng):
        return images[:, 0, 1] > 0

    size = {"share": 0.2}
    if kind is PUSBProtocol:
        size = {"prior": 0.4, "n_unlabeled": 100}
    protocol = kind(labelling=upper_half, scale=False, **size)
    data = X.reshape(-1, 1, 2), y
    results = run([Spy()], data, protocol, ceiling=None)
    [(_, images, s)] = fits
    assert images[s == 1, 0, 1].min() > 0 > images[s == 0, 0, 1].min()
    assert {*results.labelling} == {"upper_half"}
    assert results.accuracy.notna().all()


def test_a_method_for_one_sample_is_not_misused_in_silence(fits):
    for method in (
        LBE(),
        make_pipeline(StandardScaler(), LBE()),
        lambda p: LBE(),
    ):
        with pytest.raises(ValueError, match="LBE needs a single sample"):
            run([Spy(), method], protocol=CASE_CONTROL)
    assert fits == []
    with pytest.warns(UserWarning, match="unknown-sampling"):
        run([LogisticRegression()], protocol=CASE_CONTROL)


def test_failures_and_warnings_are_recorded(fits, tmp_path):
    class Moody(Spy):
        def fit(self, X, s):
            doubt("no-signal", "It is noise.")
            warnings.warn("It is old.", FutureWarning, stacklevel=1)
            if self.random_state == 1:
                raise RuntimeError("not today")

    methods, file = [Moody(), LinearRegression(), Spy()], tmp_path / "runs.csv"
    with pytest.warns(UserWarning, match="method-failed"):
        results = run(methods, seeds=2, results_file=file)
    moody, regression, spy = (results[i::5] for i in range(3))
    assert moody.failure.tolist() == ["", "RuntimeError: not today"]
    assert moody.accuracy.isna().tolist() == [False, True]
    assert {*moody.warnings} == {"FutureWarning no-signal"}
    assert regression.failure.str.contains("one class for each row").all()
    assert spy.accuracy.min() > 0.8 and {*spy.warnings} == {""}
    assert len(pd.read_csv(file)) == 7  # so the three failures are tried again


def test_it_resumes_after_an_interruption(fits, tmp_path, monkeypatch):
    def interrupt(spy, *_):
        if spy.random_state == 2:
            raise KeyboardInterrupt

    file = tmp_path / "new" / "runs.csv"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Spy, "report", staticmethod(interrupt))
        run([Spy()], seeds=3, results_file=file)
    file.write_bytes(file.read_bytes() + b"half a li")
    resumed = run([Spy()], seeds=3, results_file=file)
    assert [spy.random_state for spy, _, _ in fits] == [2]
    again = run([Spy()], seeds=3, results_file=file)
    assert len(fits) == 1
    pd.testing.assert_frame_equal(again, resumed, check_exact=True)
    assert resumed.accuracy.equals(run([Spy()], seeds=3).accuracy)


@pytest.mark.parametrize(
    "change",
    [
        {"methods": [Spy(threshold=1)]},
        {"datasets": (X + [0, 1e-9], y)},
        {"datasets": (X, 1 - y)},
        {"protocol": LBEProtocol(labelling="scar", share=0.5)},
        {"protocol": LBEProtocol(labelling="far", share=0.5, scale=False)},
    ],
)
def test_a_stored_run_is_not_reused_for_another(fits, tmp_path, change):
    same = {"methods": [Spy()], "results_file": tmp_path / "runs.csv"}
    run(**same)
    run(**same | change)
    run(**same)
    assert len(fits) == 2


NOTEBOOK = """
from sklearn.linear_model import LogisticRegression
from pulib.datasets import make_gaussians
from pulib.experiments import LBEProtocol, compare

class Mine(LogisticRegression):
    def fit(self, X, s):
        print("fitted")
        return super().fit(X, s, sample_weight=weights(s))

def weights(s):
    return 1 + {} * s

data = make_gaussians(200, random_state=0)
protocol = LBEProtocol(labelling=lambda X, y, rng: y, share=0.5)
ceiling = LogisticRegression()
compare([Mine()], data, protocol, 1, results_file={!r}, ceiling=ceiling)
"""


def test_a_new_process_reuses_a_run_until_its_code_is_edited(tmp_path):
    printed = []
    for weight in 2, 2, 3:
        code = NOTEBOOK.format(weight, str(tmp_path / "runs.csv"))
        output = subprocess.check_output([sys.executable, "-c", code])
        printed.append(output.strip())
    assert printed == [b"fitted", b"", b"fitted"]


@pytest.mark.parametrize("content", [b"a,b\n1,2\n3,", b"notes", b"\xff\n"])
def test_someone_elses_file_is_left_alone(tmp_path, content):
    file = tmp_path / "mine.csv"
    file.write_bytes(content)
    with pytest.raises(FileExistsError, match="not a results file"):
        run([], results_file=file)
    assert file.read_bytes() == content


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_give_the_same_results(backend):
    methods = {"PUSB": lambda prior: PUSB(prior, model="linear")}
    with joblib.parallel_config(backend=backend):
        parallel = run(methods, seeds=2, n_jobs=2).drop(columns="seconds")
    alone = run(methods, seeds=2).drop(columns="seconds")
    pd.testing.assert_frame_equal(parallel, alone)


def test_a_methods_own_jobs_do_not_go_to_the_cluster(fits, monkeypatch):
    def report(*_):
        fits.append(joblib.Parallel(2)([joblib.delayed(os.getpid)()]))

    monkeypatch.setattr(Spy, "report", staticmethod(report))
    with joblib.parallel_config(backend="loky"):
        run([Spy()], n_jobs=1)
    assert fits == [[os.getpid()]]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"methods": [Spy(), PUSB]}, "must be an instance"),
        ({"methods": [Spy(), "PUSB"]}, "must be an instance"),
        ({"methods": [Spy(), lambda: PUSB()]}, "must take the prior"),
        ({"methods": [Spy(), Spy(1)]}, "Two methods are called 'Spy'"),
        ({"methods": {"true classes": Spy()}}, "Two methods are called"),
        ({"methods": [Spy(), PUSB(reg=-1)]}, "reg must be"),
        ({"datasets": X}, "datasets must be"),
        ({"datasets": ["spam", "eggs"]}, "(?s)'spam'.*'eggs'"),
        ({"datasets": {"a": (X, y), "b": (X, y[1:])}}, "'b'.*y has 599"),
        ({"datasets": (sparse.csr_array(X), y)}, "toarray"),
        ({"datasets": (X * np.nan, y)}, "blanks"),
        ({"datasets": (X, np.arange(600) == 0)}, "only one class"),
        ({"protocol": "PUSB"}, "protocol must be"),
        ({"protocol": LBEProtocol(share=[0.5, 1e-4])}, "no row at all"),
        ({"protocol": PUSBProtocol(labelling="pu-bench-top")}, "no weights"),
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": [1, 1]}, "seeds has 1 twice"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_input_is_named_before_any_fit(fits, bad, cause):
    with pytest.raises(ValueError, match=cause):
        run(**{"methods": [Spy()]} | bad)
    assert fits == []


@pytest.mark.parametrize(
    ("kind", "bad"),
    [
        (LBEProtocol, {"labelling": "random"}),
        (LBEProtocol, {"labelling": [lambda *_: 1, lambda *_: 2]}),
        (LBEProtocol, {"share": 30}),
        (PUBenchProtocol, {"share": []}),
        (PUBenchProtocol, {"max_rows": 0}),
        (PUSBProtocol, {"prior": [0.2, 1]}),
        (PUSBProtocol, {"n_unlabeled": 0.5}),
    ],
)
def test_a_protocol_names_its_bad_setting(kind, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        kind(**bad)


SCORES = np.random.default_rng(0).random((2, 5, 2))
RESULTS = pd.DataFrame(
    {"accuracy": SCORES.ravel()},
    pd.MultiIndex.from_product(
        [["b", "a"], range(5), ["zed", "plain classifier"]],
        names=["dataset", "seed", "method"],
    ),
).reset_index()


def test_the_summary_agrees_with_a_paired_t_test():
    overall = summarise(RESULTS).loc["zed"]
    of_a = summarise(RESULTS, by="dataset").loc["a", "zed"]
    for row, scores in (overall, SCORES.mean(axis=0)), (of_a, SCORES[1]):
        mine, plain = scores.T
        assert row.accuracy == pytest.approx(mine.mean())
        assert row.se == pytest.approx(stats.sem(mine))
        t = stats.ttest_rel(mine, plain).statistic
        assert row.difference / row.difference_se == pytest.approx(t)


def test_a_seed_with_a_missing_result_is_left_out():
    row = summarise(RESULTS.drop(index=0)).loc["zed"]
    mine, plain = SCORES[:, 1:].mean(axis=(0, 1))
    assert [row.accuracy, row.difference] == pytest.approx(
        [mine, mine - plain]
    )
    assert (row.seeds, row.missing) == (4, 1)


def test_the_summary_names_bad_input():
    for bad in {"metric": "auc"}, {"by": "method"}, {"reference": "PUSB"}:
        with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
            summarise(RESULTS, **bad)
    with pytest.raises(ValueError, match="two rows for one method"):
        summarise(pd.concat([RESULTS, RESULTS]))


def test_the_plot_shows_the_means_and_the_differences():
    plt = pytest.importorskip("matplotlib.pyplot")
    figure = plot_summary(RESULTS, by="dataset")
    plt.close(figure)
    left, right = figure.axes[2:]
    means = SCORES[1].mean(axis=0)
    assert left.get_title("left") == "dataset: a"
    assert left.get_yticklabels()[0].get_text() == "zed"
    assert list(left.lines[0].get_xdata()) == pytest.approx(means)
    assert list(right.lines[0].get_xdata()) == pytest.approx(means - means[1])
