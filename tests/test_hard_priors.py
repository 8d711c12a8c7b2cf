"""The prior and the bias test where classes are rare, wide or overlapping."""

import warnings

import numpy as np
import pytest
from scipy.special import expit

import pulib
from pulib.datasets import label_positives, make_gaussians

LINEAR = {"model": "linear", "random_state": 0}


def table(n, seed, share=0.4, **options):
    rng = np.random.default_rng(seed)
    X, y, _ = make_gaussians(n, random_state=rng, **options)
    return X, y, label_positives(X, y, share, random_state=rng).s


def listen(tool, *args, **kwargs):
    """Return the answer, and the kinds of any doubts about it."""
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always", pulib.UnreliableFitWarning)
        answer = tool(*args, **kwargs)
    return answer, {str(w.message).split("[")[-1].rstrip("]") for w in heard}


@pytest.mark.parametrize(("n", "prior"), [(8000, 0.02), (50_000, 0.004)])
def test_a_rare_class_is_counted(n, prior):
    ratios = []
    for seed in range(3):
        X, y, s = table(n, seed, prior=prior, distance=4.5)
        ratios.append(pulib.estimate_prior(X, s, **LINEAR) / y.mean())
    assert np.median(ratios) == pytest.approx(1, abs=0.25)


def test_km2_says_that_it_cannot_count_a_rare_class():
    X, _, s = table(6000, 0, prior=0.01, distance=7)
    _, kinds = listen(pulib.estimate_prior, X, s, method="km2", **LINEAR)
    assert kinds == {"too-rare"}


@pytest.mark.parametrize("seed", range(3))
def test_overlap_makes_the_estimate_too_high_and_is_named(seed):
    X, y, s = table(4000, seed, prior=0.25, distance=1.3)
    prior, kinds = listen(pulib.estimate_prior, X, s, **LINEAR)
    assert y.mean() < prior < 1.5 * y.mean()
    assert kinds == {"overlap"}


@pytest.mark.parametrize(
    ("method", "d"), [("bbe", 600), ("km2", 150), ("km2", 600)]
)
@pytest.mark.parametrize("seed", range(2))
def test_noisy_columns_make_the_estimate_too_high_and_are_named(
    method, d, seed
):
    X, y, s = table(1000, seed, n_features=d, distance=5)
    prior, kinds = listen(pulib.estimate_prior, X, s, method=method, **LINEAR)
    assert prior > y.mean() + 0.1
    assert kinds == {"overlap"}


def test_many_columns_that_tell_the_classes_apart_are_not_doubted():
    X, y, s = table(600, 0, n_features=400)
    prior = pulib.estimate_prior(X + y[:, None], s, **LINEAR)
    assert prior == pytest.approx(y.mean(), abs=0.08)


def test_separate_classes_are_not_doubted():
    for seed in range(10):
        X, y, s = table(1000, seed, n_features=5, distance=5)
        prior = pulib.estimate_prior(X, s, **LINEAR)
        assert prior == pytest.approx(y.mean(), abs=0.08)


@pytest.mark.parametrize("n_labels", [3, 5])
@pytest.mark.parametrize("sampling", ["single-sample", "case-control"])
def test_a_few_labels_in_a_thinned_table_prove_nothing(
    n_labels, sampling, monkeypatch
):
    monkeypatch.setattr("pulib.diagnostics.scar.MAX_ROWS", 120)
    pvalues = []
    for seed in range(8):
        X, y, _ = table(200, seed, distance=6)
        s = y * (y.cumsum() <= n_labels)
        options = {"n_resamples": 39, "random_state": 0, "sampling": sampling}
        result, kinds = listen(pulib.scar_test, X, s, 0.4, **options)
        assert np.isfinite([result.statistic, *result.null]).all()
        assert "few-rows" in kinds
        pvalues.append(result.pvalue)
    assert np.sum(np.array(pvalues) <= 0.05) <= 2


def test_constant_features_give_no_evidence_of_bias():
    X, s = np.ones((200, 2)), np.arange(200) < 40
    result, _ = listen(pulib.scar_test, X, s, 0.4, random_state=0)
    assert np.isfinite(result.statistic)
    assert result.pvalue > 0.05


@pytest.mark.parametrize("slope", [0, 6])
def test_thinning_keeps_the_rare_positives(slope, monkeypatch):
    # A plain sample of 1,000 rows would hold about six hidden positives.
    monkeypatch.setattr("pulib.diagnostics.scar.MAX_ROWS", 1000)
    alarms = 0
    for seed in range(3):
        X, y, _ = table(20_000, seed, prior=0.01, distance=7)
        coin = np.random.default_rng(seed + 9).random(len(y))
        s = y * (coin < expit(slope * X[:, 1] - 0.5))
        result = pulib.scar_test(X, s, 0.01, n_resamples=99, random_state=0)
        alarms += result.pvalue <= 0.05
    assert alarms == 3 if slope else alarms <= 1


def test_a_sweep_says_why_noisy_labels_limit_its_priors():
    X, y, s = table(600, 0, share=0.9, prior=0.3, distance=5)
    s[np.flatnonzero(y == 0)[:60]] = 1
    model = pulib.LBE(noisy_labels=True, swap=False, n_starts=1)
    with pytest.raises(ValueError, match="noisy_labels.*labelled share"):
        pulib.sweep_prior(model, X, s, [0.3, 0.45])
