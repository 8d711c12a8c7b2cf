"""One small network: features -> tanh units -> score.

Its parameters are one flat vector, so any optimiser can train it.
"""

from dataclasses import dataclass

import numpy as np

from pulib.core.design import row_blocks
from pulib.core.types import Array, Matrix, Rng


@dataclass(frozen=True)
class Network:
    """The score tanh(x @ weights + biases) @ outputs + intercept."""

    n_features: int
    n_hidden: int

    def unpack(self, theta: Array) -> tuple[Array, Array, Array]:
        """Return the hidden units' weights, biases and output weights."""
        layers = theta[:-1].reshape(-1, self.n_hidden)
        return layers[:-2], layers[-2], layers[-1]

    def initial(self, rng: Rng) -> Array:
        """Draw parameters that keep tanh in its responsive range."""
        d, h = self.n_features, self.n_hidden
        weights = rng.normal(0, d**-0.5, d * h)
        biases = rng.normal(0, 0.5, h)
        outputs = rng.normal(0, 0.1 * h**-0.5, h)
        return np.concatenate([weights, biases, outputs, [0.0]])

    def forward(self, theta: Array, X: Matrix) -> tuple[Array, Array]:
        """Return the scores, and the hidden units for `backward`."""
        weights, biases, outputs = self.unpack(theta)
        hidden = np.tanh(X @ weights + biases)
        return hidden @ outputs + theta[-1], hidden

    def backward(
        self, theta: Array, X: Matrix, hidden: Array, dg: Array
    ) -> Array:
        """Return the gradient for theta, given `dg`, that for the scores."""
        outputs = self.unpack(theta)[2]
        d_inputs = np.outer(dg, outputs) * (1 - hidden**2)  # of each tanh
        d_weights = (X.T @ d_inputs).ravel()
        d_biases = d_inputs.sum(axis=0)
        d_outputs = hidden.T @ dg
        return np.concatenate([d_weights, d_biases, d_outputs, [dg.sum()]])

    def scores(self, theta: Array, X: Matrix) -> Array:
        """Return the scores of any number of rows, in blocks."""
        blocks = row_blocks(X.shape[0], self.n_hidden)
        return np.concatenate(
            [self.forward(theta, X[rows])[0] for rows in blocks]
        )
