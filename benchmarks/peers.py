"""pu-toolbox 1.11.0 and pulearn 0.2.0, tuned without the true classes.

Each gets what pulib's estimators get: standardised features, the prior, and
a choice of settings by a held-out PU criterion. Their risk methods expect
case-control data, so a single sample's labelled rows are also passed among
the unlabeled ones.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pulearn
from pu_toolbox.estimators.bias_aware.lbe import LBEClassifier
from pu_toolbox.estimators.bias_aware.pusb_kernel import PUSBKernelClassifier
from pu_toolbox.estimators.classic.elkan_noto import ElkanNotoClassifier
from pu_toolbox.estimators.risk.ldce import LDCEClassifier
from pu_toolbox.estimators.risk.nnpu import NonNegativePUClassifier
from pu_toolbox.estimators.risk.upu import UPUClassifier
from scipy.spatial.distance import pdist
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from benchmarks.methods import Answer, Method
from benchmarks.protocols import Draw
from pulib.core.criteria import pu_mistakes
from pulib.core.design import with_constant
from pulib.core.samples import sample_weights
from pulib.core.types import Array

Fit = Callable[[Array, Array], Any]


def peer(
    candidates: Callable[[Draw, int], Sequence[Fit]],
    *,
    two_samples: bool,
    non_negative: bool = False,
) -> Method:
    """Make a method that keeps the best of a peer's candidate settings.

    As in UPU and NNPU, the best has the lowest estimated error on a held-out
    third of the rows. It is then refitted on all of them. With `two_samples`,
    the rows are passed in case-control form.
    """

    def method(draw: Draw, seed: int) -> Answer:
        P, U = sample_weights(draw.s, draw.sampling)
        scaler = StandardScaler().fit(draw.X[U > 0])
        X, X_test = scaler.transform(draw.X), scaler.transform(draw.X_test)

        def fitted(fit: Fit, rows: Array) -> Any:
            if not two_samples:
                return fit(X[rows], draw.s[rows])
            in_P, in_U = rows[P[rows] > 0], rows[U[rows] > 0]
            s = np.repeat([1, 0], [len(in_P), len(in_U)])
            return fit(X[np.concatenate([in_P, in_U])], s)

        rows = np.arange(len(X))
        train, held_out = train_test_split(
            rows, test_size=1 / 3, stratify=draw.s, random_state=seed
        )
        weights = sample_weights(draw.s[held_out], draw.sampling)

        def error(fit: Fit) -> float:
            positive = fitted(fit, train).predict(X[held_out]) > 0
            missed, false_alarms = pu_mistakes(positive, *weights, draw.prior)
            if non_negative:
                false_alarms = abs(false_alarms)
            return missed + false_alarms

        fits = candidates(draw._replace(X=X), seed)
        best = fits[0] if len(fits) == 1 else min(fits, key=error)
        model = fitted(best, rows)
        if hasattr(model, "decision_function"):
            g = model.decision_function(X_test)
        else:
            g = model.predict_proba(X_test)[:, 1]
        return g, model.predict(X_test) > 0

    return method


def median_width(draw: Draw) -> float:
    """Return the median distance between rows, from about 300 of them."""
    return float(np.median(pdist(draw.X[:: 1 + len(draw.X) // 300])))


def toolbox_pusb(draw: Draw, seed: int) -> list[Fit]:
    # It searches by itself. Its own grid takes some fifty times as long as
    # pulib, so it gets widths that suit the data, and fewer of them.
    model = PUSBKernelClassifier(
        n_basis=200,
        cv=3,
        sigma_grid=median_width(draw) * np.array([0.5, 1, 2, 4]),
        reg_grid=(0.001, 0.01, 0.1),
        random_state=seed,
    )
    return [partial(model.fit, class_prior=draw.prior)]


def toolbox_upu(draw: Draw, seed: int) -> list[Fit]:
    shapes: list[dict[str, Any]] = [{"basis": "linear"}]
    shapes += [
        {"basis": "rbf", "kernel_width": w * median_width(draw)}
        for w in (0.7, 2)
    ]
    return [
        UPUClassifier(
            draw.prior, loss=loss, reg_lambda=reg, random_state=seed, **shape
        ).fit
        for loss in ("squared", "logistic")
        for shape in shapes
        for reg in (1e-1, 1e-3, 1e-5)
    ]


def toolbox_nnpu(draw: Draw, seed: int) -> list[Fit]:
    import torch  # slow to import, and needed here alone

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    nn, d = torch.nn, draw.X.shape[1]
    network = nn.Sequential(nn.Linear(d, 100), nn.ReLU(), nn.Linear(100, 1))
    return [
        NonNegativePUClassifier(
            network,
            class_prior=draw.prior,
            max_epochs=epochs,
            random_state=seed,
            device="cpu",
        ).fit
        for epochs in (15, 60)
    ]


def pulearn_nnpu(draw: Draw, seed: int) -> list[Fit]:
    return [
        pulearn.NNPUClassifier(
            draw.prior, learning_rate=rate, random_state=seed
        ).fit
        for rate in (0.01, 0.1, 1.0)
    ]


def toolbox_ldce(draw: Draw, seed: int) -> list[Fit]:
    hidden = 1 - draw.s.mean() / draw.prior
    # Its default radius, 0.1, is far too large for standardised features.
    model = partial(LDCEClassifier, hidden, max_iter=30, random_state=seed)
    with_intercept = FunctionTransformer(with_constant)
    return [
        make_pipeline(
            with_intercept, model(reg_strength=reg, centroid_radius=radius)
        ).fit
        for reg in (1.0, 0.03)
        for radius in (1e-3, 1e-6)
    ]


def toolbox_elkan_noto(draw: Draw, seed: int) -> list[Fit]:
    model = partial(ElkanNotoClassifier, random_state=seed)
    return [
        model().fit,
        model(mode="probability_correction").fit,
        model(SVC(), mode="probability_correction").fit,
    ]


def pulearn_elkan_noto(draw: Draw, seed: int) -> list[Fit]:
    svm = CalibratedClassifierCV(SVC(), cv=3, ensemble=False)
    return [pulearn.ElkanotoPuClassifier(svm, 0.2, random_state=seed).fit]


def toolbox_lbe(draw: Draw, seed: int) -> list[Fit]:
    return [LBEClassifier(C=C).fit for C in (0.1, 1.0)]


PEERS: dict[str, Method] = {
    "pu-toolbox PUSB": peer(toolbox_pusb, two_samples=True),
    "pu-toolbox uPU": peer(toolbox_upu, two_samples=True),
    "pu-toolbox nnPU": peer(toolbox_nnpu, two_samples=True, non_negative=True),
    "pulearn nnPU": peer(pulearn_nnpu, two_samples=True, non_negative=True),
    "pu-toolbox LDCE": peer(toolbox_ldce, two_samples=False),
    "pu-toolbox Elkan-Noto": peer(toolbox_elkan_noto, two_samples=False),
    "pulearn Elkan-Noto": peer(pulearn_elkan_noto, two_samples=False),
    "pu-toolbox LBE": peer(toolbox_lbe, two_samples=False),
}
