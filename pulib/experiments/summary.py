"""Means, standard errors and paired differences of a comparison."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from pulib.experiments.methods import PLAIN
from pulib.experiments.results_file import DRAW_COLUMNS
from pulib.extras import DataFrame, pd
from pulib.inputs.arguments import check_choice

if TYPE_CHECKING:
    from matplotlib.figure import Figure
else:
    Figure: TypeAlias = object  # Matplotlib is loaded only for a plot


def summarise(
    results: DataFrame,
    metric: str = "accuracy",
    *,
    by: str | Sequence[str] = (),
    reference: str = PLAIN,
) -> DataFrame:
    """Return each method's mean, and its difference from a reference method.

    The metric is first averaged over the data sets and settings of each seed.
    The mean and its standard error are then taken over the seeds. So the
    error says how much another draw from these same data sets would change the
    mean, and nothing about other data sets. It is NaN with only one seed.

    The difference is taken within each seed, where both methods had the same
    draws. Luck that they share then cancels, so judge whether two methods
    differ by `difference_se` and not by their own errors.

    If a method lacks a result on some draw, its whole seed is left out.
    Otherwise a method would gain by failing on the hard draws.

    Parameters
    ----------
    results : pandas.DataFrame
        What :func:`compare` returned, or some of its rows.
    metric : str, default="accuracy"
        A numeric column, such as ``"auc"``, ``"f1"`` or ``"seconds"``.
    by : str or list of str, optional
        Columns to keep apart, such as ``"dataset"`` or ``"labelling"``.
    reference : str, default="plain classifier"
        The method that is subtracted from each method.

    Returns
    -------
    pandas.DataFrame
        It is indexed by the columns in `by`, and then by the method. Its first
        column is the mean, under the metric's name. The others are ``se``,
        ``difference``, ``difference_se``, the number of ``seeds`` in the mean,
        and the number of draws on which a result is ``missing``.

    Examples
    --------
    >>> import pandas as pd
    >>> results = pd.DataFrame({
    ...     "seed": [0, 0, 1, 1],
    ...     "method": ["mine", "plain classifier"] * 2,
    ...     "accuracy": [0.93, 0.90, 0.81, 0.80],
    ... })
    >>> summarise(results).loc["mine"].round(2)
    accuracy         0.87
    se               0.06
    difference       0.02
    difference_se    0.01
    seeds            2.00
    missing          0.00
    Name: mine, dtype: float64
    """
    by = [by] if isinstance(by, str) else list(by)
    _check_results(results, metric, by, reference)
    if not by:
        return _summarise_group(results, metric, reference)
    groups = results.groupby(by, sort=False, dropna=False, observed=True)
    parts = {key: _summarise_group(g, metric, reference) for key, g in groups}
    return pd.concat(parts, names=by)


def _draw_columns(results: DataFrame) -> list[str]:
    return [name for name in DRAW_COLUMNS if name in results]


def _check_results(
    results: DataFrame, metric: str, by: list[str], reference: str
) -> None:
    if not {"seed", "method"} <= set(getattr(results, "columns", ())):
        raise ValueError("results must be a frame that compare returned.")
    if results.empty:
        raise ValueError("results has no rows.")
    draw_columns = _draw_columns(results)
    numeric = results.select_dtypes("number").columns
    check_choice(
        "metric", metric, [c for c in numeric if c not in draw_columns]
    )
    for name in by:
        check_choice("by", name, [c for c in draw_columns if c != "seed"])
    check_choice("reference", reference, results["method"].unique().tolist())
    if results.duplicated([*draw_columns, "method"]).any():
        raise ValueError(
            "results has two rows for one method on one draw. If they come "
            "from different comparisons, rename the methods."
        )


def _summarise_group(
    results: DataFrame, metric: str, reference: str
) -> DataFrame:
    draw = results.groupby(_draw_columns(results), dropna=False).ngroup()
    by_draw = results.assign(draw=draw).pivot(
        index=["seed", "draw"], columns="method", values=metric
    )[results["method"].unique()]
    complete = by_draw.notna().groupby("seed").all()
    by_seed = by_draw.groupby("seed").mean().where(complete)
    baseline = by_seed.get(reference, float("nan"))
    differences = by_seed.sub(baseline, axis="index")
    return pd.DataFrame(
        {
            metric: by_seed.mean(),
            "se": by_seed.sem(),
            "difference": differences.mean(),
            "difference_se": differences.sem(),
            "seeds": by_seed.count(),
            "missing": by_draw.isna().sum(),
        }
    )


def plot_summary(
    results: DataFrame,
    metric: str = "accuracy",
    *,
    by: str | Sequence[str] = (),
    reference: str = PLAIN,
) -> Figure:
    """Draw what :func:`summarise` returns for the same arguments.

    The left panel has each method's mean, and the right one its paired
    difference from the reference. A bar spans one standard error on each side.
    Each group of `by` gets a row of two panels. It needs Matplotlib.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from pulib.datasets import make_gaussians
    >>> from pulib.experiments import LBEProtocol, compare
    >>> data = make_gaussians(500, random_state=0)
    >>> protocol = LBEProtocol(share=0.5)
    >>> results = compare([], data, protocol, seeds=2, progress=False)
    >>> figure = plot_summary(results, by="labelling")
    >>> len(figure.axes)
    4
    >>> plt.close(figure)
    """
    import matplotlib.pyplot as plt

    from pulib import style

    summary = summarise(results, metric, by=by, reference=reference)
    groups = {"": summary}
    if levels := summary.index.names[:-1]:
        parts = summary.reset_index(levels).groupby(
            list(levels), sort=False, dropna=False
        )
        groups = {
            ", ".join(map("{}: {}".format, levels, key)): part
            for key, part in parts
        }
    figure, axes = plt.subplots(
        len(groups),
        2,
        sharex="col",
        sharey="row",
        squeeze=False,
        figsize=(7.2, 0.7 + 0.5 * len(groups) + 0.26 * len(summary)),
        layout="constrained",
    )
    for (left, right), (title, part) in zip(axes, groups.items(), strict=True):
        rows = range(len(part))
        for ax, mean, error in [
            (left, metric, "se"),
            (right, "difference", "difference_se"),
        ]:
            ax.errorbar(
                part[mean],
                rows,
                xerr=part[error],
                fmt="o",
                color=style.BLUE,
                markersize=4,
            )
            ax.grid(axis="y", alpha=0.3)
        right.axvline(0, color=style.TRUTH, linestyle="--", linewidth=1)
        left.set_yticks(rows, labels=part.index)
        left.set_ylim(len(part) - 0.5, -0.5)
        left.set_title(title, loc="left")
    axes[-1, 0].set_xlabel(metric)
    axes[-1, 1].set_xlabel(f"difference from\n{reference}")
    return figure
