"""One estimator behind PUSB, DRSB, UPU and NNPU.

Each of them is a choice of risk, model and threshold.
"""

from dataclasses import dataclass

import numpy as np

from pulib import _checks
from pulib._basis_fit import BasisFit
from pulib._network_fit import NetworkFit
from pulib._types import Array, Column, Mask, Matrix, Table
from pulib.features import kernel_scores
from pulib.network import Network
from pulib.samples import Sample, sample_weights

REGS = {
    "kernel": 10.0 ** -np.arange(1, 8),
    "linear": 10.0 ** -np.arange(-1, 7),
    "mlp": np.array([1e-3]),
}
KERNEL_ARGUMENTS = ("sigma", "n_centres", "whiten")
NETWORK_ARGUMENTS = ("n_hidden", "batch_size", "learning_rate", "patience")
UNUSED = {
    "kernel": NETWORK_ARGUMENTS,
    "linear": NETWORK_ARGUMENTS + KERNEL_ARGUMENTS,
    "mlp": (*KERNEL_ARGUMENTS, "cv"),
}


@dataclass(repr=False, eq=False)
class RiskClassifier(NetworkFit, BasisFit):
    """Minimise a risk over a model's scores g, then cut them."""

    def _check_own_arguments(self) -> None:
        """Check the arguments that a subclass adds."""

    def _check_prior(self, labelled: Mask) -> None:
        self.prior_ = _checks.check_prior(self.prior, labelled, self.sampling)

    def _threshold(self, data: Sample) -> float:
        return 0.0

    def _fit(self, X: Table, s: Column) -> None:
        self._check_own_arguments()
        X, labelled = self._prepare(X, s, self.sampling)
        self._check_prior(labelled)
        self.cv_results_ = None
        data = Sample(X, *sample_weights(labelled, self.sampling))
        self._fit_model(data, _checks.check_seed(self.random_state))

    def _fit_model(self, data: Sample, rng: np.random.Generator) -> None:
        _checks.check_choice("model", self.model, REGS)
        _checks.check_count("max_iter", self.max_iter)
        when = f'with model="{self.model}"'
        _checks.refuse_unused(self, UNUSED[self.model], when)
        regs = _checks.check_grid("reg", self.reg)
        self.model_ = self.model
        fit = self._fit_network if self.model == "mlp" else self._fit_basis
        fit(data, REGS[self.model] if regs is None else regs, rng)
        self.threshold_ = self._threshold(data)

    def _scores(self, X: Matrix) -> Array:
        """Return g for rows that are already checked and scaled."""
        if self.model_ == "mlp":
            return Network(X.shape[1], self.n_hidden_).scores(self.coef_, X)
        if self.model_ == "linear":
            return X @ self.coef_[0] + self.intercept_
        bumps = kernel_scores(X, self.centres_, self.widths_, self.coef_)
        return bumps + self.intercept_

    def decision_function(self, X: Table) -> Array:
        """Return g(x) minus ``threshold_``: above 0 means positive."""
        return self._scores(self._prepare_new(X)) - self.threshold_
