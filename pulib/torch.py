"""The nnPU and LBE losses for your own PyTorch networks.

Nothing else in pulib imports torch. Both losses take raw scores
(logits), one for each row of the batch.
"""

import torch
from torch.nn.functional import logsigmoid, softplus

from pulib.inputs.arguments import check_choice, check_prior

__all__ = ["lbe_loss", "nnpu_loss"]


def nnpu_loss(
    scores: torch.Tensor,
    s: torch.Tensor,
    prior: float,
    *,
    sampling: str = "single-sample",
    loss: str = "logistic",
) -> torch.Tensor:
    """Return the non-negative PU risk of a batch.

    The value is the clipped risk, to report. Its ``backward`` gives
    nnPU's training step: when the negative part is below zero, that part
    alone is pushed back up. For nnPUSB, cut the trained scores at
    :func:`pulib.core.thresholds.prior_threshold`.

    Parameters
    ----------
    scores : tensor of shape (n,) or (n, 1)
    s : tensor of the same size
        1 or True where labelled, else 0, -1 or False. A batch that lacks
        one kind of row is charged for the other kind alone.
    prior : float
    sampling : {"single-sample", "case-control"}
    loss : {"logistic", "sigmoid"}
    """
    check_prior(prior, sampling=sampling)
    check_choice("loss", loss, ("logistic", "sigmoid"))
    labelled = _labelled(s)
    g = _one_per_row(scores, labelled)
    g_P = g[labelled]
    g_U = g if sampling == "single-sample" else g[~labelled]
    as_negative = softplus if loss == "logistic" else torch.sigmoid
    weight = prior / max(1, len(g_P))
    positive = weight * as_negative(-g_P).sum()
    if len(g_U) == 0:
        return positive
    negative = as_negative(g_U).mean() - weight * as_negative(g_P).sum()
    if negative >= 0:
        return positive + negative
    return positive.detach() + (negative.detach() - negative)


def lbe_loss(
    h_logits: torch.Tensor, eta_logits: torch.Tensor, s: torch.Tensor
) -> torch.Tensor:
    """Return LBE's mean negative log-likelihood, for p(s=1 | x) = h eta.

    Its gradient is that of the M-step right after an E-step, so a step
    on it is a step of generalised EM. It cannot tell h from eta: restrict
    the propensity network, or check the result against a known prior.

    Parameters
    ----------
    h_logits, eta_logits : tensors of shape (n,) or (n, 1)
        The logits of p(y=1 | x) and of p(s=1 | y=1, x).
    s : tensor of the same size
        As in :func:`nnpu_loss`, from a single sample.
    """
    labelled = _labelled(s)
    h, eta = (_one_per_row(z, labelled) for z in (h_logits, eta_logits))
    log_labelled = logsigmoid(h) + logsigmoid(eta)
    # 1 - h eta = (1 - h) + h (1 - eta), which loses no digits near 1.
    log_unlabeled = torch.logaddexp(
        logsigmoid(-h), logsigmoid(h) + logsigmoid(-eta)
    )
    return -torch.where(labelled, log_labelled, log_unlabeled).mean()


def _labelled(s: torch.Tensor) -> torch.Tensor:
    # A batch may lack one value, so "the greater" cannot define labelled.
    values = set(s.unique().tolist())
    if not (values <= {0, 1} or values <= {-1, 1}):
        raise ValueError("s must be 1 where labelled, and else 0 or else -1.")
    return s.reshape(-1) > 0


def _one_per_row(scores: torch.Tensor, labelled: torch.Tensor) -> torch.Tensor:
    if scores.numel() != len(labelled):
        raise ValueError(
            f"Expected one score for each of {len(labelled)} rows; got the "
            f"shape {tuple(scores.shape)}."
        )
    return scores.reshape(-1)
