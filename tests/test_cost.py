"""No work is done for nothing, and absurd work is refused before it starts."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pulib
from pulib import DRSB, LBE, LDCE, NNPU, PUSB, SAREM, UPU, ElkanNoto, datasets

X, y, _ = datasets.make_gaussians(300, distance=5, random_state=41)
s = datasets.label_positives(X, y, 0.5, random_state=42).s
SEED = {"random_state": 0}


class Counted(LogisticRegression):
    """Notes the number of rows in each of its fits."""

    fits = []

    def fit(self, X, y, sample_weight=None):
        Counted.fits.append(len(y))
        return super().fit(X, y, sample_weight)


def rows_of_each_fit(work):
    Counted.fits.clear()
    work()
    return list(Counted.fits)


def scoring(model):
    model.random_state = 0
    return lambda X: clone(model).fit(X, s).predict(X)


USERS = {
    "PUSB": scoring(PUSB(0.4, model="linear")),
    "DRSB": scoring(DRSB(0.4, model="linear")),
    "UPU": scoring(UPU(0.4, model="mlp", n_hidden=4, patience=3)),
    "NNPU": scoring(NNPU(0.4, model="linear", reg=0.01)),
    "LDCE": scoring(LDCE(0.4)),
    "ElkanNoto": scoring(ElkanNoto(model="linear")),
    "LBE": scoring(LBE(0.4, n_starts=1)),
    "LBE mlp": scoring(LBE(0.4, model="mlp", n_hidden=2, n_starts=1)),
    "SAREM": scoring(SAREM(n_starts=1)),
    "prior": lambda X: pulib.estimate_prior(X, s, model="linear", **SEED),
    "choice": lambda X: pulib.choose_method(X, s, 0.4, **SEED).correlation,
}


@pytest.mark.filterwarnings("ignore::pulib.UnreliableFitWarning")
@pytest.mark.parametrize("user", USERS.values(), ids=USERS)
def test_empty_columns_change_no_answer(user):
    expected = user(sparse.csr_array(X))
    gap = sparse.csr_array((300, 3000))
    padded = sparse.hstack([gap, X[:, :1], gap, X[:, 1:], gap], format="csr")
    # The folds are drawn afresh, so a few answers may differ.
    assert np.mean(np.abs(user(padded) - expected)) < 0.05


@pytest.mark.parametrize("piped", [False, True])
def test_a_sweep_fits_drsb_once_and_cuts_it_at_each_prior(piped):
    def sweep(priors):
        model = DRSB(priors[0], model=Counted(), **SEED)
        model = make_pipeline(StandardScaler(), model) if piped else model
        return pulib.sweep_prior(model, X, s, priors, **SEED)["predictions"]

    priors = [0.3, 0.4, 0.5, 0.6]
    assert len(rows_of_each_fit(lambda: sweep(priors))) == 5  # its members
    for prior, called in zip(priors, sweep(priors), strict=True):
        assert_array_equal(called, sweep([prior])[0])


def test_a_sweep_fits_a_repeated_prior_once():
    model = pulib.NaiveClassifier(0.4, model=Counted(), n_members=1)
    fits = rows_of_each_fit(lambda: pulib.sweep_prior(model, X, s, [0.4] * 5))
    assert fits == [200]


def test_an_interval_reuses_the_fits_of_its_estimate():
    def interval():
        pulib.prior_interval(X, s, model=Counted(), **SEED)

    assert rows_of_each_fit(interval) == [240] * 5


def fitting(kind, **fixed):
    return lambda **absurd: kind(**fixed, **absurd).fit(X, s)


NETWORK = {"prior": 0.4, "model": "mlp"}
ABSURD = [
    (lambda **k: pulib.scar_test(X, s, 0.4, **k), "n_resamples", 10**10),
    (lambda **k: pulib.prior_interval(X, s, **k), "n_resamples", 10**10),
    (lambda **k: pulib.prior_interval(X, s, **k), "n_jobs", 10**6),
    (fitting(LBE), "n_starts", 10**9),
    (fitting(SAREM), "n_starts", 10**9),
    (fitting(LBE, **NETWORK), "n_hidden", np.int32(2**29)),
    (fitting(LBE, noisy_labels=True, noise_model="mlp"), "n_hidden", 10**8),
    (fitting(PUSB, **NETWORK), "n_hidden", np.int32(2**29)),
    (fitting(NNPU, **NETWORK), "n_hidden", 2**31),
    (fitting(DRSB, **NETWORK), "n_hidden", 10**400),
    (fitting(UPU, **NETWORK), "batch_size", np.int32(2**29)),
    (fitting(UPU, **NETWORK, patience=None), "max_iter", 10**12),
    (fitting(PUSB, **NETWORK, patience=10**9), "max_iter", 10**9),
    (fitting(LDCE, prior=0.4), "cv", 10**9),
    (fitting(ElkanNoto), "cv", 10**9),
    (datasets.make_ring, "n_rows", 10**9),
    (datasets.make_gaussians, "n_features", 10**10),
    (
        lambda **k: datasets.draw_case_control(X, y, 5, **k),
        "n_unlabeled",
        10**12,
    ),
]


@pytest.mark.parametrize(
    ("call", "name", "value"), ABSURD, ids=[case[1] for case in ABSURD]
)
def test_absurd_sizes_are_refused_before_any_work(call, name, value):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=name):
            call(**{name: value})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2**24


def test_more_centres_than_rows_are_all_the_rows():
    model = PUSB(0.4, sigma=2, reg=0.01, n_centres=10**15, scale=False, **SEED)
    assert set(model.fit(X, s).centres_[:, 0]) == set(X[:, 0])
