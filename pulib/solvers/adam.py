"""Minibatch descent for the network."""

from collections.abc import Callable, Iterator

import numpy as np

from pulib.core.network import Network
from pulib.core.objective import ridge_gradient
from pulib.core.samples import Sample
from pulib.core.types import Array, Rng

# Takes a batch's g, P and U, and returns the gradient with respect to g.
Direction = Callable[[Array, Array, Array], Array]
MIN_STEPS = 10  # in an epoch, so that small tables train as long
BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8  # Adam's usual constants


def steps_per_epoch(n_rows: int, batch_size: int) -> int:
    """Return how many batches make an epoch."""
    return max(MIN_STEPS, n_rows // batch_size)


def descend(
    network: Network,
    data: Sample,
    direction: Direction,
    reg: float,
    batch_size: int,
    learning_rate: float,
    rng: Rng,
) -> Iterator[Array]:
    """Take Adam steps without end, and yield theta after each epoch.

    For each batch, ``direction(g, P, U)`` gets the scores and the two
    samples' weights, and returns the gradient with respect to the scores.
    """
    theta = network.initial(rng)
    # Adam's running means of the gradient and of its square, after t steps.
    mean, square, t = np.zeros_like(theta), np.zeros_like(theta), 0
    # Half of each batch comes from P, and half from U.
    half = batch_size // 2
    P = np.repeat([1 / half, 0], half)
    U = np.repeat([0, 1 / half], half)
    n_rows = len(data.P)
    n_batches = steps_per_epoch(n_rows, batch_size)
    while True:
        from_P = rng.choice(n_rows, (n_batches, half), p=data.P)
        from_U = rng.choice(n_rows, (n_batches, half), p=data.U)
        for rows in np.hstack([from_P, from_U]):
            X = data.X[rows]
            g, hidden = network.forward(theta, X)
            dg = direction(g, P, U)
            grad = network.backward(theta, X, hidden, dg)
            grad += ridge_gradient(theta, reg)
            t += 1
            mean += (1 - BETA_1) * (grad - mean)
            square += (1 - BETA_2) * (grad**2 - square)
            spread = np.sqrt(square / (1 - BETA_2**t)) + EPSILON
            step = mean / (1 - BETA_1**t) / spread
            theta = theta - learning_rate * step
        yield theta
