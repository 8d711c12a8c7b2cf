"""PUSB: the PU risk, then the threshold that the prior sets."""

from dataclasses import dataclass

from pulib import _checks
from pulib._ranker import Ranker
from pulib._types import Array
from pulib.risks import NonNegativeRisk, PURisk


@dataclass(repr=False, eq=False, kw_only=True)
class PUSB(Ranker):
    """PU learning with a selection bias (Kato et al., 2019).

    Minimises the logistic PU risk, then calls positive the share `prior`
    of the population that scores highest. It needs the order assumption:
    a likelier positive is at least as likely to be labelled.

    The defaults depart from the original code in the grid, the criterion
    and the penalty. These arguments restore its choices::

        PUSB(prior, sampling="case-control", scale=False, whiten=False,
             n_centres=300, cv=5, scoring="risk",
             sigma=[0.01, 0.05, 0.1, 0.5, 1, 2, 5, 10, 20],
             reg=[0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5])

    An argument that the chosen `model` cannot use is refused.

    Parameters
    ----------
    prior : float
        p(y=1) in the population, between 0 and 1. Required.
    sampling : {"single-sample", "case-control"}
        Whether all rows stand for the population, or only the unlabeled
        ones, because the positives were collected apart.
    model : {"kernel", "linear", "mlp"}
        Gaussian bumps, a line, or a network (with which this is nnPUSB).
    sigma : "auto", float or list
        The bumps' width, in standardised units. A list is
        cross-validated; "auto" is 1/4 to 4 times the median distance.
    reg : "auto", float or list
        The weight of the squared penalty. A list is cross-validated in
        full. "auto" goes down the powers of ten until the held-out score
        falls or the scores saturate (kernel: 0.1 to 1e-7; linear: 10 to
        1e-6), and is 0.001 for the network. Choices are made on at most
        4,000 labelled and 4,000 unlabeled rows; the last fit uses all.
    scoring : {"auc", "risk"}
        The held-out criterion: the AUC of labelled rows against the
        population, or the risk without its penalty.
    risk : {"auto", "unbiased", "non-negative"}
        "auto" is non-negative for the network, otherwise unbiased.
    n_centres : int
        How many training rows carry a bump.
    whiten : bool
        Penalise the kernel norm of the score, not the bumps' heights.
    cv : int
        The number of stratified folds. Equal rows share a fold.
    n_hidden, batch_size, learning_rate : int, int, float
        The network's tanh units, and its Adam steps.
    patience : int or None
        Stop the network after this many epochs without a gain on a
        held-out fifth of the rows. None trains on all rows to the end.
    max_iter : int
        The most Newton steps in a fit, or the most epochs.
    scale : bool
        Standardise dense features. Sparse input is left as it is.
    n_jobs : int, optional
        Run the widths, or a network's penalties, in parallel by joblib.
    progress : bool
        Show a progress bar.
    random_state : int, optional
        Seeds the centres, the folds and the network.

    Attributes
    ----------
    threshold_ : float
        The score that a share `prior` of the training population
        exceeds. The raw score g is ``decision_function + threshold_``.
    sigma_, reg_ : float
        The chosen width (kernel model) and penalty.
    cv_results_ : dict or None
        The candidates "sigma" and "reg", largest first, and two tables
        of mean held-out results with a row for each sigma: "score" (the
        criterion; a risk is negated, so that greater is better) and
        "auc". Skipped cells are NaN.
    coef_, intercept_
        Linear model: one row of weights on the standardised features.
        Kernel model: the heights of the bumps at ``centres_``, a row for
        each of ``widths_``. Network: all its parameters, in ``coef_``.
    history_ : dict
        The network's training "risk" and held-out "score", by epoch.

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(1000, prior=0.4, random_state=0)
    >>> s, _ = label_positives(X, y, 0.3, mechanism="far", random_state=0)
    >>> model = PUSB(prior=0.4, random_state=0).fit(X, s)
    >>> bool((model.predict(X) == y).mean() > 0.9)
    True
    """

    risk: str = "auto"

    def _check_own_arguments(self) -> None:
        super()._check_own_arguments()
        choices = ("auto", "unbiased", "non-negative")
        _checks.check_choice("risk", self.risk, choices)

    def _risk(self, P: Array, U: Array) -> PURisk | NonNegativeRisk:
        by_default = self.risk == "auto" and self.model == "mlp"
        if self.risk == "non-negative" or by_default:
            return NonNegativeRisk(P, U, self.prior_)
        return PURisk(P, U, self.prior_)
