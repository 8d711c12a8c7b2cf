"""Do the positives that an audit found look like the labelled ones?

If labelling is fair, a positive's odds of being found rather than labelled
are in proportion to its chance of being drawn, whatever its columns hold.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from pulib.core.types import Array, Table
from pulib.diagnostics.scar import ScarResult
from pulib.doubts import collect_doubts
from pulib.inputs.features import take
from pulib.shortlist.answers.progress import Ranking
from pulib.shortlist.audits.draw import Draw
from pulib.shortlist.audits.strata import adding_up
from pulib.shortlist.screening.schema import Schema, Wishes
from pulib.tables.cells import quoted, tidy
from pulib.tables.frames import as_table
from pulib.tables.vectorizer import Encoder

MOST_LABELLED, MOST_COLUMNS, N_RESAMPLES = 3000, 300, 999
SCORE = "the score"


def test(
    draw: Draw, found: Array, X: Table, rng: np.random.Generator
) -> ScarResult:
    if not len(found):
        return ScarResult(0.0, 1.0, {}, np.zeros(N_RESAMPLES))
    pool = np.append(found, rng.permutation(draw.labelled)[:MOST_LABELLED])
    is_found, scores = np.arange(len(pool)) < len(found), draw.ranked_by[pool]
    if np.isnan(scores).any():
        raise ValueError("The test needs the labelled rows' scores too.")
    Z = np.empty((len(pool), 0))
    names: list[Hashable] = []
    if X is not None:
        Z, names = _columns(draw, pool, X, rng)
    elif draw.scores is None:
        raise ValueError("The plan has no scores to compare, so pass X.")
    Z, names = np.column_stack([Z, rankdata(scores)]), [*names, SCORE]
    Z = (Z - Z.mean(axis=0)) / (Z.std(axis=0) + 1e-9)
    chance = _chance_at(draw, scores)
    p = adding_up(np.log(chance), len(found))

    # Pareto sampling: pretend that other rows were found, with these odds.
    luck = rng.logistic(size=(N_RESAMPLES, len(pool))) - np.log(chance)
    cut = np.partition(luck, len(found) - 1)[:, [len(found) - 1]]
    fair, seen = (luck <= cut) @ Z, is_found @ Z
    centre = fair.mean(axis=0)
    # Without the second term, one rare word could outshout every column.
    spread = np.sqrt(fair.var(axis=0) + (Z**2).max(axis=0) / 4 + 1e-9)
    group = draw.known.group[np.searchsorted(draw.known.position, pool)]
    residuals = (is_found - p)[:, None] * (Z - centre / len(found))
    z = abs(seen - centre) / spread / np.sqrt(_design_effect(residuals, group))
    null = np.max(abs(fair - centre) / spread, axis=1)
    pvalue = (1 + np.sum(null >= z.max() - 1e-9)) / (1 + N_RESAMPLES)

    shift = (centre - seen) / (p @ (1 - p))
    features: dict[Any, float] = {}
    for j in np.argsort(-z, kind="stable"):
        if len(features) < 10 and z[j] > 1e-6:
            features.setdefault(names[j], float(shift[j]))
    return ScarResult(float(z.max()), float(pvalue), features, null)


def _columns(
    draw: Draw, pool: Array, X: Table, rng: np.random.Generator
) -> tuple[Array, list[Hashable]]:
    """Encode these rows, without IDs or copies of the label."""
    with collect_doubts(quietly=True):
        if isinstance(X, Ranking):
            table, schema = X.source.table, X.source.schema
        else:
            schema = Schema.of(table := as_table(X), draw.known, Wishes(), rng)
        cells = schema.read(table := take(table, pool))
    encoder = Encoder.of(cells)
    Z, kept = encoder(cells), np.arange(len(encoder.source))
    if sparse.issparse(Z):
        kept = np.argsort(-Z.count_nonzero(axis=0), kind="stable")[
            :MOST_COLUMNS
        ]
        Z = Z[:, kept].toarray()
    names, words = schema.names, encoder.words()[kept]
    for j, k in enumerate(encoder.source[kept]):
        if (
            cells.kinds and cells.kinds[k].has_levels
        ):  # a shift needs its level
            own = table[names[k]][Z[:, j] == Z[:, j].max()]
            words[j] = (
                "rare values"
                if len({*map(tidy, own)}) > 1
                else quoted(own.iloc[0])
            )
    pairs = zip(encoder.source[kept], words, strict=True)
    return Z, [
        f"{names[k]}: {word}" if word else names[k] for k, word in pairs
    ]


def _chance_at(draw: Draw, scores: Array) -> Array:
    """Return the chance of being drawn that an unlabeled row so scored had."""
    others = draw.stratum >= 0
    values, at = np.unique(draw.ranked_by[others], return_inverse=True)
    means = np.bincount(at, draw.chances[others]) / np.bincount(at)
    return means[np.searchsorted(values, scores).clip(max=len(values) - 1)]


def _design_effect(residuals: Array, group: Array) -> Array:
    """Return how much alike rows in a group add to each column's variance."""
    totals = np.zeros((len(group), residuals.shape[1]))
    np.add.at(totals, np.unique(group, return_inverse=True)[1], residuals)
    apart = np.sum(residuals**2, axis=0) + 1e-9
    return np.maximum(np.sum(totals**2, axis=0) / apart, 1)
