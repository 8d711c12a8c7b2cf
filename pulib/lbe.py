"""LBE: learn the classifier and the labelling bias together."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.utils.validation import has_fit_parameter

from pulib import _checks
from pulib._propensity_fit import PropensityClassifier
from pulib._types import Array, Column, Mask, Matrix, Seed, Table
from pulib.em import EM, Run, e_step, log_joint
from pulib.factors import Classifier, Factor, Neural
from pulib.network import Network


@dataclass(repr=False, eq=False)
class LBE(PropensityClassifier):
    """Labelling bias estimation (Gong et al., 2022), for one sample.

    EM fits P(s=1 | x) = h(x) eta(x), where h is P(y=1 | x) and eta is
    the propensity. The product cannot tell the two apart. So a nearly
    flat factor is taken for eta; otherwise `propensity_features` or
    `prior` decides. Failing those, h is the factor of smaller
    :func:`~pulib.swap.breadth`, and ``SwapWarning`` is issued.

    Unlike the paper's gradient steps from one start, each M-step is a
    full, penalised fit; ``n_starts=1, accelerate=False`` comes nearest.

    Parameters
    ----------
    prior : float, optional
        p(y=1), labelled rows included. It chooses the reading. Then h's
        intercept moves until h has this mean, and eta is refitted.
    model : "linear", "mlp" or a scikit-learn classifier
        The model for h and for eta. A classifier needs ``predict_proba``
        and ``sample_weight``. Flexible models can divide the product in
        many ways, so give them `prior`. With a classifier, EM stops as
        soon as the likelihood stops rising. Thousands of columns make even
        the linear model flexible.
    propensity_features : list of column names or indices, optional
        The only columns that eta may use. ``[]`` means no bias (SCAR).
    noisy_labels : bool
        Let negatives be labelled too, with a chance rho(x).
    noise_model : {"constant", "linear", "mlp"}
        The model for rho.
    warm_up : int
        How many iterations trust every label, before rho is fitted.
    reg : "auto" or float
        The ridge penalty on each factor. ``"auto"`` is d / 16n for n
        rows of d standardised columns, and twice that with `noisy_labels`.
    n_hidden : int
        The width of each network.
    swap : bool, optional
        True takes the other reading, and False keeps the chosen one.
        Either silences the warning.
    n_starts : int
        How many runs to compare by likelihood.
    max_iter : int
        The most iterations in a run.
    accelerate : bool
        Take quasi-Newton steps between the steps of EM.
    scale : bool
        Standardise dense features.
    random_state : int, optional

    Attributes
    ----------
    prior_ : float
        The mean of h over the training rows.
    settled_by_ : str
        What chose the reading: ``"agreement"`` (the two are alike),
        ``"features"``, ``"flatness"``, ``"prior"``, ``"user"`` or, with
        the warning, ``"rule"``.
    history_ : array
        The penalised mean log-likelihood after each iteration of the
        run that was kept, before `prior` moves the intercept.
    confidence_ : array
        With `noisy_labels`, P(y=1 | x, s=1) for each labelled row. It
        errs on the high side, so use it to rank labels, not to count them.
    parameters_ : list
        For h, eta and any rho: the coefficients on scaled features with
        the intercept last, the network's weights, or the classifier.
    reg_ : float
        The penalty that was used.
    offset_ : float
        What `prior` added to h's logit.

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(2000, random_state=0)
    >>> s, _ = label_positives(X, y, 0.7, mechanism="near", random_state=0)
    >>> model = LBE(prior=0.4, random_state=0).fit(X, s)
    >>> bool((model.predict(X) == y).mean() > 0.9)
    True
    """

    prior: float | None = None
    _: KW_ONLY
    model: Any = "linear"
    propensity_features: Any = None
    noisy_labels: bool = False
    noise_model: str = "constant"
    warm_up: int = 10
    reg: float | str = "auto"
    n_hidden: int = 16
    swap: bool | None = None
    n_starts: int = 3
    max_iter: int = 2000
    accelerate: bool = True
    scale: bool = True
    random_state: Seed = None

    def _fit(self, X: Table, s: Column) -> None:
        self._check_arguments()
        X, s = self._prepare(X, s)
        prior = self.prior
        if prior is not None:
            prior = _checks.check_prior(
                prior, None if self.noisy_labels else s
            )
        em, run = self._fit_factors(X, s, prior)
        flexible = self.model != "linear" or X.shape[1] >= s.sum()
        if prior is not None:
            self._meet_prior(em, run, prior)
        elif flexible and s.mean() > 0.9 * self.prior_:
            _checks.warn(
                "This fit finds almost no hidden positives. That may be so, "
                "but a flexible model can also mistake s for y. Pass prior."
            )
        if self.noisy_labels:
            q = e_step(*log_joint(s, *self._logits(X)))
            self.confidence_ = q[s]
            # h <-> 1 - h with eta <-> rho fits as well, unless rho < eta.
            if q[s].mean() <= q[~s].mean():
                _checks.warn(
                    "This fit labels negatives as readily as positives, so "
                    "the classes may be reversed. Raise warm_up, or use "
                    'noise_model="constant".'
                )

    def _meet_prior(self, em: EM, run: Run, prior: float) -> None:
        """Move h's intercept, then refit the other factors to suit."""
        a, *others = run.logits
        reach = np.abs(a).max() + abs(logit(prior)) + 1
        self.offset_ = brentq(
            lambda c: expit(a + c).mean() - prior, -reach, reach
        )
        a = a + self.offset_
        fixed = replace(em, factors=[Factor(a), *em.factors[1:]])
        thetas = [np.empty(0), *run.thetas[1:]]
        refit = fixed.run(thetas, [a, *others], self.max_iter)
        if run.converged and not refit.converged:
            _checks.warn_unconverged("EM", "Raise max_iter or reg.")
        self.parameters_ = [run.thetas[0], *refit.thetas[1:]]
        self.prior_ = prior

    def _factor(self, model: Any, X: Matrix, reg: float) -> Factor:
        if X.shape[1] == 0 or isinstance(model, str) and model == "linear":
            return super()._factor(model, X, reg)
        if not isinstance(model, str):
            return Classifier(X, model)
        # Hidden units for every row, and L-BFGS's memory of the weights.
        size = 4 * X.shape[0] + 60 * X.shape[1]
        _checks.check_memory(size * self.n_hidden, "n_hidden")
        network = Network(X.shape[1], self.n_hidden)
        return Neural(X, reg, network)

    def _em(self, X: Matrix, s: Mask, w: Array) -> EM:
        em = super()._em(X, s, w)
        if not self.noisy_labels:
            return em
        Z = X[:, :0] if self.noise_model == "constant" else X
        rho = self._factor(self.noise_model, Z, self.reg_)
        if isinstance(rho, Neural):
            em = replace(em, tol=max(em.tol, 1e-6), leap_tol=1e-6)
        return replace(em, factors=[*em.factors, rho])

    def _climb(
        self, em: EM, guess: list[Array], rng: np.random.Generator
    ) -> Run:
        if not self.noisy_labels:
            return super()._climb(em, guess, rng)
        *thetas, rho = (factor.initial(rng) for factor in em.factors)
        trusting = replace(em, factors=em.factors[:2])
        warm = trusting.run(thetas, guess[:2], self.warm_up)
        r = np.full(len(em.s), logit(0.1 * em.w @ em.s))
        return em.run([*warm.thetas, rho], [*warm.logits, r], self.max_iter)

    def _check_arguments(self) -> None:
        for name in "noisy_labels", "accelerate":
            _checks.check_choice(name, getattr(self, name), (True, False))
        _checks.check_choice(
            "noise_model", self.noise_model, ("constant", "linear", "mlp")
        )
        _checks.check_count("warm_up", self.warm_up, 0)
        _checks.check_count("n_hidden", self.n_hidden)
        if not self.noisy_labels:
            unused = ["noise_model", "warm_up"]
            _checks.refuse_unused(self, unused, "without noisy_labels=True")
        if "mlp" not in (self.model, self.noise_model):
            _checks.refuse_unused(self, ["n_hidden"], "without a network")
        if isinstance(self.model, str):
            _checks.check_choice("model", self.model, ("linear", "mlp"))
            return
        usable = hasattr(self.model, "predict_proba")
        if not (usable and has_fit_parameter(self.model, "sample_weight")):
            raise ValueError(
                'model must be "linear", "mlp" or a classifier that has '
                "predict_proba and whose fit takes sample_weight; got "
                f"{self.model!r}."
            )
        unused = ["accelerate"] + ["reg"] * (self.noise_model == "constant")
        _checks.refuse_unused(self, unused, "when model is a classifier")
