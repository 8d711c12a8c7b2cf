"""Choose the width sigma and the penalty reg on held-out rows."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from pulib._types import Array, Mask, Matrix
from pulib.criteria import chance_spread
from pulib.features import Features
from pulib.samples import Sample

__all__ = ["stratified_folds"]

# solve(Phi, sample, reg, start) -> b, and criterion(g, P, U) -> scores
Solver = Callable[[Matrix, Sample, float, Array | None], Array]
Criterion = Callable[[Array, Array, Array], Array]
# Scores this spread out lie where the loss is straight, so a smaller reg
# only rescales the fit.
SATURATED = 30


def stratified_folds(
    labelled: Mask, n_folds: int, rng: np.random.Generator
) -> Array:
    """Give each row a fold, dealing both kinds out like cards."""
    shuffled = rng.permutation(len(labelled))
    order = shuffled[np.argsort(labelled[shuffled], kind="stable")]
    fold = np.empty(len(labelled), dtype=int)
    fold[order] = np.arange(len(labelled)) % n_folds
    return fold


def splits(
    data: Sample, n_folds: int, rng: np.random.Generator
) -> Iterator[tuple[Sample, Sample]]:
    """Yield the training and the held-out rows of each fold."""
    fold = stratified_folds(data.P > 0, n_folds, rng)
    for k in range(n_folds):
        yield data.take(fold != k), data.take(fold == k)


class Fold(NamedTuple):
    """One split, with features drawn from its training rows alone."""

    train: Sample
    held_out: Sample
    features: Features
    prepared: tuple[Matrix, Matrix]


def held_out_path(
    fold: Fold, sigma: float, regs: Array, solve: Solver
) -> Iterator[Array]:
    """Yield the held-out rows' g at each reg."""
    Phi, Phi_held_out = fold.features.designs(sigma, *fold.prepared)
    b = None
    for reg in regs:  # largest first; each fit starts from the last
        b = solve(Phi, fold.train, reg, b)
        yield Phi_held_out @ b


def cross_validate(
    data: Sample,
    draw_features: Callable[[Matrix], Features],
    sigmas: Array,
    regs: Array,
    solve: Solver,
    score: Criterion,
    *,
    n_folds: int,
    early_exit: bool,
    rng: np.random.Generator,
    n_jobs: int | None,
    progress: bool,
) -> Array:
    """Return the mean held-out scores, indexed by sigma, reg and kind.

    The first kind of score decides, and greater is better. With
    `early_exit`, a width's smaller penalties are skipped, and left NaN,
    once that score has clearly begun to fall, or g has saturated.
    """
    folds = []
    for train, held_out in splits(data, n_folds, rng):
        features = draw_features(train.X)
        prepared = features.prepare(train.X), features.prepare(held_out.X)
        folds.append(Fold(train, held_out, features, prepared))
    fall = chance_spread(data.P, data.U) / 2
    # A peak counts only if it beats giving every row the same score.
    constants = np.outer([-1, 0, 1], np.ones(len(data.P)))
    blind = max(score(g, data.P, data.U)[0] for g in constants)

    def one_width(sigma: float) -> Array:
        means = np.full((len(regs), 2), np.nan)
        paths = [held_out_path(f, sigma, regs, solve) for f in folds]
        for j, gs in enumerate(zip(*paths, strict=True)):
            scores = [
                score(g, f.held_out.P, f.held_out.U)
                for g, f in zip(gs, folds, strict=True)
            ]
            means[j] = np.mean(scores, axis=0)
            peak = np.nanmax(means[:, 0])
            fallen = max(means[j, 0], blind) < peak - fall
            saturated = np.ptp(np.percentile(gs[0], [25, 75])) > SATURATED
            if early_exit and (fallen or saturated):
                break
        return means

    widths = tqdm(sigmas, desc="cross-validation", disable=not progress)
    return np.array(Parallel(n_jobs)(map(delayed(one_width), widths)))


def best_candidate(scores: Array) -> tuple[int, int]:
    """Return the best cell; of equals, the widest and most penalised."""
    first = np.argmax(scores >= np.nanmax(scores) - 1e-9)
    return divmod(int(first), scores.shape[1])
