"""One palette and one Matplotlib style for every figure.

``POSITIVE``, ``NEGATIVE``, ``LABELLED``, ``UNLABELED`` and ``TRUTH``
are colours with a fixed meaning; ``CYCLE`` holds colours for methods
and other series. The hues are Okabe and Ito's, which stay distinct
under the common kinds of colour blindness. The red is deeper than
theirs, which on a dark page would pass for the orange.
"""

from typing import Any

import matplotlib as mpl
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

__all__ = ["scatter_classes", "scatter_labels", "use"]

POSITIVE = "#E69F00"  # orange
NEGATIVE = "#56B4E9"  # sky blue
LABELLED = "#C1121F"  # red
UNLABELED = "#888888"  # grey
TRUTH = "#222222"
BLUE, GREEN, PINK = "#0072B2", "#009E73", "#CC79A7"
CYCLE = (BLUE, PINK, GREEN, POSITIVE, NEGATIVE, LABELLED, UNLABELED)


def use() -> None:
    """Apply the book's style to all later Matplotlib figures."""
    mpl.rc("figure", figsize=(6.4, 3.6), dpi=120)
    mpl.rc("figure.constrained_layout", use=True)
    mpl.rc("font", size=11)
    mpl.rc("axes", prop_cycle=cycler(color=CYCLE), titlesize="medium")
    mpl.rc("axes.spines", top=False, right=False)
    mpl.rc("lines", linewidth=2)
    mpl.rc("legend", fontsize=10, framealpha=0.85, edgecolor="none")
    mpl.rc("image", cmap="cividis")


def scatter_labels(ax: Axes, X: ArrayLike, s: ArrayLike) -> None:
    """Plot the first two columns of X, marking which rows are labelled."""
    labelled = np.asarray(s) > 0
    _scatter(ax, X, ~labelled, "unlabeled", c=UNLABELED, s=9, alpha=0.6)
    _scatter(ax, X, labelled, "labeled", c=LABELLED, s=24, marker="P")


def scatter_classes(ax: Axes, X: ArrayLike, y: ArrayLike) -> None:
    """Plot the first two columns of X, marking each row's true class."""
    positive = np.asarray(y) > 0
    _scatter(ax, X, ~positive, "negative", c=NEGATIVE, s=9)
    _scatter(ax, X, positive, "positive", c=POSITIVE, s=16, marker="^")


def _scatter(
    ax: Axes, X: ArrayLike, rows: np.ndarray, label: str, **marker_style: Any
) -> None:
    """Plot the rows in a mask, under one entry of the legend."""
    points = np.asarray(X)[rows]
    ax.scatter(points[:, 0], points[:, 1], label=label, lw=0, **marker_style)
