"""The book's figures, for your own fitted model.

Each draws on `ax`, or on a new figure, and returns the axes. A Pipeline
that ends in a pulib estimator will do as `model`. This module needs the
``plot`` extra.
"""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import AutoLocator, MaxNLocator
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from pulib import style
from pulib.core.types import Array, Column, Table
from pulib.estimators.score_models.base import first_best
from pulib.inputs.classifiers import final_step
from pulib.inputs.labels import check_aligned, check_labels

__all__ = [
    "cross_validation",
    "history",
    "propensity",
    "scores",
    "sensitivity",
]


def scores(
    model: BaseEstimator, X: Table, s: Column, *, ax: Axes | None = None
) -> Axes:
    """Draw the scores of labelled and unlabeled rows, and the threshold."""
    check_aligned(X=X, s=s)
    g = model.decision_function(X)
    labelled = check_labels(s, len(g), model.classes_)[0]
    # A few wild scores would squeeze the rest into one bar.
    low, high = np.percentile(g, [0.5, 99.5])
    g = g.clip(low, high)
    bins = np.histogram_bin_edges(g, min(40, 5 + len(g) // 12)).tolist()
    ax = _axes(ax, "score minus threshold", "density")
    for name, colour, own in [
        ("unlabeled", style.UNLABELED, g[~labelled]),
        ("labelled", style.LABELLED, g[labelled]),
    ]:
        if own.size:
            ax.hist(
                own, bins, density=True, alpha=0.6, color=colour, label=name
            )
    ax.axvline(0, color=style.TRUTH, linestyle="--", label="threshold")
    ax.legend()
    return ax


def cross_validation(model: BaseEstimator, *, ax: Axes | None = None) -> Axes:
    """Draw the held-out score of each sigma and reg; a star is the best."""
    fit = _having(model, "cv_results_", "chose nothing by cross-validation")
    results = fit.cv_results_
    # The candidates come sigma by sigma, and each has every reg.
    regs = list(dict.fromkeys(results["param_reg"]))
    sigmas = list(dict.fromkeys(results.get("param_sigma", [np.nan])))
    table = results["mean_test_score"].reshape(len(sigmas), len(regs))
    i, j = np.unravel_index(first_best(table), table.shape)
    star: dict[str, Any] = {"marker": "*", "markersize": 16, "mec": "white"}
    if len(sigmas) == 1:
        ax = _axes(ax, r"penalty $\lambda$", "held-out score")
        ax.semilogx(regs, table[0], marker="o", color=style.BLUE)
        ax.plot(regs[j], table[0, j], color=style.LABELLED, **star)
        return ax
    blanks = " (blank: skipped)" if np.isnan(table).any() else ""
    ax = _axes(ax, r"penalty $\lambda$" + blanks, r"width $\sigma$")
    image = ax.imshow(table, aspect="auto", cmap="cividis")
    ax.figure.colorbar(image, ax=ax, label="held-out score")
    ax.set_xticks(range(len(regs)), [_short(reg) for reg in regs])
    ax.xaxis.set_inverted(bool(regs[0] > regs[-1]))  # rising, as above
    ax.set_yticks(range(len(sigmas)), [f"{sigma:.3g}" for sigma in sigmas])
    ax.plot(j, i, color=style.LABELLED, **star)
    return ax


def propensity(
    model: BaseEstimator, X: Table, s: Column, *, ax: Axes | None = None
) -> Axes:
    """Draw each row's propensity against its chance of being positive."""
    check_aligned(X=X, s=s)
    fit = _having(model, "propensity", "has no propensity; LBE has")
    if isinstance(model, Pipeline) and len(model) > 1:
        X = model[:-1].transform(X)
    h, eta = fit.predict_proba(X)[:, 1], fit.propensity(X)
    labelled = check_labels(s, len(h), fit.classes_)[0]
    ax = _axes(ax, "chance of being positive, $h$", r"propensity, $\eta$")
    style.scatter_labels(ax, np.column_stack([h, eta]), labelled)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    ax.legend()
    return ax


def history(model: BaseEstimator, *, ax: Axes | None = None) -> Axes:
    """Draw EM's likelihood by iteration, or a network's risk by epoch."""
    values = _having(model, "history_", "keeps no history").history_
    if isinstance(values, dict):
        ax, values = _axes(ax, "epoch", "training risk"), values["risk"]
    else:
        ax = _axes(ax, "EM iteration", "penalised mean log-likelihood")
    ax.plot(np.arange(1, len(values) + 1), values, ".-", color=style.BLUE)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return ax


def sensitivity(sweep: dict[str, Array], *, ax: Axes | None = None) -> Axes:
    """Draw the result of :func:`~pulib.sweep_prior`."""
    ax = _axes(ax, "assumed prior", "share, or estimated metric")
    lines = {
        "recall": ("recall", style.BLUE, "o-"),
        "precision": ("precision", style.PINK, "s-"),
        "roc_auc": ("ROC AUC", style.GREEN, "^-"),
        "called": ("called positive", style.POSITIVE, ".--"),
        "changed": ("changed class", style.TRUTH, ".:"),
    }
    for key, (name, colour, look) in lines.items():
        ax.plot(sweep["prior"], sweep[key], look, color=colour, label=name)
    ax.set_ylim(-0.03, 1.03)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return ax


def _axes(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    """Return `ax`, or new axes, with these labels."""
    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    ax.set(xlabel=xlabel, ylabel=ylabel)
    # The default ticks can collide in a narrow panel.
    if isinstance(ax.xaxis.get_major_locator(), AutoLocator):
        ax.locator_params("x", nbins=6, steps=[1, 2, 5, 10])
    return ax


def _short(reg: float) -> str:
    """Return a penalty as a tick's label: as a power of ten, if it is one."""
    power = round(np.log10(reg)) if reg else 0
    exact = np.isclose(reg, 10.0**power, atol=0)
    return f"$10^{{{power}}}$" if exact else f"{reg:.2g}"


def _having(
    model: BaseEstimator, attribute: str, otherwise: str
) -> BaseEstimator:
    """Return the fitted PU estimator in a model, if it has the attribute."""
    fit = final_step(model)
    check_is_fitted(fit)
    if getattr(fit, attribute, None) is None:
        raise ValueError(f"This {type(fit).__name__} {otherwise}.")
    return fit
