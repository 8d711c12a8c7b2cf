"""Do the positives that an audit found look like the labelled ones?

This is a permutation test of SCAR. We pool the audit's finds with labelled
rows, all of which are positive. If labelling is fair, a positive's odds of
being a find rather than labelled are in proportion to its chance of being
drawn, whatever its columns hold. So we deal out the role of find again by
those odds, many times, and see if the real finds stand out in any column.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from pulib.core.types import Array, Mask, Rng, Table
from pulib.diagnostics.scar import ScarResult
from pulib.doubts import collect_doubts
from pulib.inputs.features import take
from pulib.shortlist.audits.draw import Draw
from pulib.shortlist.audits.placing import RankedTable
from pulib.shortlist.audits.strata import chances_with_total
from pulib.shortlist.screening.schema import ColumnOptions, screen_columns
from pulib.tables.cells import abbreviate, normalise
from pulib.tables.encoding import fit_encoder
from pulib.tables.frames import as_table

# More labelled rows, or rarer words, would cost time and add little power.
MOST_LABELLED, MOST_SPARSE_COLUMNS = 3000, 300
N_RESAMPLES = 999
MOST_FEATURES = 10  # that the result names


def scar_test(draw: Draw, finds: Array, X: Table, rng: Rng) -> ScarResult:
    """Compare the rows at `finds` with labelled ones, in the score and X."""
    if not len(finds):
        return ScarResult(0.0, 1.0, {}, np.zeros(N_RESAMPLES))
    labelled = rng.permutation(draw.labelled_positions)[:MOST_LABELLED]
    pool = np.append(finds, labelled)
    is_find = np.arange(len(pool)) < len(finds)
    scores = draw.scores_or_zeros[pool]
    if np.isnan(scores).any():
        raise ValueError("The test needs the labelled rows' scores too.")
    if X is None and draw.scores is None:
        raise ValueError("The plan has no scores to compare, so pass X.")
    Z = rankdata(scores)[:, None]
    names: list[Hashable] = ["the score"]
    if X is not None:
        features, feature_names = _features(draw, pool, X, rng)
        Z, names = np.hstack([features, Z]), feature_names + names
    Z = (Z - Z.mean(axis=0)) / (Z.std(axis=0) + 1e-9)

    # Each column's statistic is its sum over the finds.
    log_odds = np.log(_chance_of_being_drawn(draw, scores))
    observed = is_find @ Z
    resampled = _resample(log_odds, len(finds), rng) @ Z
    expected = resampled.mean(axis=0)
    # Without the second term, one rare word could outshout every column.
    spread = np.sqrt(resampled.var(axis=0) + (Z**2).max(axis=0) / 4 + 1e-9)

    p_find = chances_with_total(log_odds, len(finds))
    residuals = (is_find - p_find)[:, None] * (Z - expected / len(finds))
    rows = draw.table_rows
    group = rows.group[np.searchsorted(rows.position, pool)]
    inflation = np.sqrt(_design_effect(residuals, group))
    z = abs(observed - expected) / spread / inflation
    # We test the largest z, which allows for the number of columns.
    null = np.max(abs(resampled - expected) / spread, axis=1)
    pvalue = (1 + np.sum(null >= z.max() - 1e-9)) / (1 + N_RESAMPLES)

    # How far the labelled rows lie above the finds, in standard deviations.
    shift = (expected - observed) / (p_find @ (1 - p_find))
    shifts: dict[Any, float] = {}
    for j in np.argsort(-z, kind="stable"):
        if len(shifts) < MOST_FEATURES and z[j] > 1e-6:
            shifts.setdefault(names[j], float(shift[j]))
    return ScarResult(float(z.max()), float(pvalue), shifts, null)


def _resample(log_odds: Array, size: int, rng: Rng) -> Mask:
    """Choose `size` rows by their odds, many times, with Pareto sampling."""
    keys = rng.logistic(size=(N_RESAMPLES, len(log_odds))) - log_odds
    cutoff = np.partition(keys, size - 1)[:, [size - 1]]
    return keys <= cutoff


def _features(
    draw: Draw, pool: Array, X: Table, rng: Rng
) -> tuple[Array, list[Hashable]]:
    """Encode these rows without IDs or copies of the label, and name them."""
    with collect_doubts(quietly=True):
        if isinstance(X, RankedTable):
            table, schema = X.source.table, X.schema
        else:
            table, options = as_table(X), ColumnOptions()
            schema = screen_columns(table, draw.table_rows, options, rng)
        table = take(table, pool)
        parsed = schema.read(table)
    encoder = fit_encoder(parsed)
    Z, kept = encoder(parsed), np.arange(len(encoder.source))
    if sparse.issparse(Z):
        fullest = np.argsort(-Z.count_nonzero(axis=0), kind="stable")
        kept = fullest[:MOST_SPARSE_COLUMNS]
        Z = Z[:, kept].toarray()

    names: list[Hashable] = []
    columns = schema.names
    sources, words = encoder.source[kept], encoder.words()[kept]
    for values, source, detail in zip(Z.T, sources, words, strict=True):
        column = columns[source]
        if not parsed.is_sparse and parsed.kinds[source].is_categorical:
            cells = table[column][values == values.max()]
            is_one_level = len({normalise(cell) for cell in cells}) == 1
            detail = "rare values"
            if is_one_level:
                detail = abbreviate(cells.iloc[0])
        names.append(f"{column}: {detail}" if detail else column)
    return Z, names


def _chance_of_being_drawn(draw: Draw, scores: Array) -> Array:
    """Return the chance that an unlabeled row with each of the scores had."""
    could_be_drawn = draw.stratum >= 0
    levels, level_of = np.unique(
        draw.scores_or_zeros[could_be_drawn], return_inverse=True
    )
    chances = draw.chances[could_be_drawn]
    means = np.bincount(level_of, chances) / np.bincount(level_of)
    return means[np.searchsorted(levels, scores).clip(max=len(levels) - 1)]


def _design_effect(residuals: Array, group: Array) -> Array:
    """Return the factor by which groups raise each column's variance."""
    _, group = np.unique(group, return_inverse=True)
    totals = np.zeros((group.max() + 1, residuals.shape[1]))
    np.add.at(totals, group, residuals)
    if_independent = np.sum(residuals**2, axis=0) + 1e-9
    return np.maximum(np.sum(totals**2, axis=0) / if_independent, 1)
