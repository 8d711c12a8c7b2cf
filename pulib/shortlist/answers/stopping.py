"""May the checking stop? A test that rests on the random draws alone.

Suppose that too many positives are still missing. Then each row that we draw
at random has a known least chance p of being one. We bet against that: the
evidence starts at 1, a yes multiplies it by KEPT, and a no by
(1 - KEPT p) / (1 - p). If the supposition holds, each factor is at most 1 on
average. So by Ville's inequality the evidence ever reaches 1 / alpha with a
chance of at most alpha, however often we look.
"""

from typing import NamedTuple

import numpy as np

from pulib.core.types import Array
from pulib.inputs.arguments import check_number
from pulib.shortlist.answers.record import Progress

# The share of the evidence that a drawn yes leaves. Any value between 0 and 1
# gives a valid test; it only changes how soon the test can end.
KEPT = 0.3


class Stopping(NamedTuple):
    """What :meth:`Findings.stopping` found. It is true if you may stop.

    Attributes
    ----------
    stop : bool or None
        None if no row has been checked yet.
    pvalue : float
        At most the chance of so few finds among the rows drawn at random,
        were the target still unmet. To stop, it must fall to 1 - confidence.
    sentence : str
        The verdict in plain words.
    """

    stop: bool | None
    pvalue: float
    sentence: str

    def __bool__(self) -> bool:
        return bool(self.stop)

    def __repr__(self) -> str:
        return self.sentence


class Verdict(NamedTuple):
    """A decision on stopping, with its `headline` apart from its `reasons`."""

    stop: bool | None
    pvalue: float
    headline: str
    reasons: list[str]

    def as_stopping(self) -> Stopping:
        sentence = " ".join([self.headline, *self.reasons])
        return Stopping(self.stop, self.pvalue, sentence)


def fewest_too_many(n_known: int, recall: float) -> int:
    """Return the least number of missed positives that spoils the recall."""
    # The small term keeps a rounding error from losing a whole number.
    return int(n_known / recall - n_known + 1e-9) + 1


def log_factor(pool: int, positives: int, n_noes: int, n_yeses: int) -> float:
    """Return the logarithm of what one draw multiplies the evidence by.

    We suppose that the `pool` of rows held this many `positives`. The yeses
    are taken to have come first, which is the order that proves least.
    """
    rows_left = pool - n_yeses - np.arange(n_noes)
    p = max(positives - n_yeses, 0) / np.maximum(rows_left, 1)
    if np.any(p >= 1):  # only positives were left, and yet a no was drawn
        return np.inf
    for_noes = np.log((1 - KEPT * p) / (1 - p)).sum()
    return float(n_yeses * np.log(KEPT) + for_noes)


def log_evidence(progress: Progress, recall: float) -> Array:
    """Return the logarithm of the evidence after each draw.

    A drawn row without a no counts as a yes. Rows that no draw could reach,
    because they were unsure or came later, may all be positive.
    """
    missed = fewest_too_many(progress.n_known, recall) - progress.n_added
    factors = [
        log_factor(
            draw.pool,
            missed - draw.n_left_out + draw.n_found,
            draw.n_noes,
            draw.n_others,
        )
        for draw in progress.draws
    ]
    return np.cumsum(factors)


def _pvalue(progress: Progress, recall: float) -> float:
    """Test the supposition that the share found is below `recall`."""
    missed = fewest_too_many(progress.n_known, recall)
    n_open, n_unsure = progress.is_open.sum(), progress.is_unsure.sum()
    if missed > n_open + n_unsure:  # too few rows are left to hold them
        return 0.0
    if missed <= n_unsure + progress.n_added:
        return 1.0
    return float(np.exp(-log_evidence(progress, recall).max(initial=0)))


def decide(
    progress: Progress, recall: float, confidence: float, most_found: float
) -> Verdict:
    """Decide whether to stop, and say why.

    `most_found` is the highest share found that an audit allows, or else 1.
    """
    check_number("recall", recall, 0.01, 1)
    check_number("confidence", confidence, 0.01, 0.999)
    if np.isnan(progress.record.answers).all() and progress.is_open.any():
        return Verdict(
            None,
            np.nan,
            "There is no verdict on stopping, since no row has been checked.",
            ["Start with next_round or write_round."],
        )
    pvalue = _pvalue(progress, recall)
    # A p-value of 0 comes from counting the rows, which no audit can overrule.
    audit_disagrees = most_found < recall and pvalue > 0
    stop = pvalue <= 1 - confidence and not audit_disagrees
    lead = "You may stop: it is" if stop else "Go on: it is not yet"
    headline = (
        f"{lead} {100 * confidence:g}% sure that {100 * recall:g}% of the "
        "positives are found."
    )
    reasons = []
    if audit_disagrees:
        reasons.append(f"The audit puts it at {most_found:.0%} at most.")
    if not stop:
        reasons += _obstacles(progress)
    if n_departed := progress.n_departed_finds:
        reasons.append(
            f"Finds that have left the table, and still count: {n_departed:,}."
        )
    if n_unsure := progress.is_unsure.sum():
        reasons.append(
            f"Rows marked unsure: {n_unsure:,}. Until they get a yes or a no, "
            "they count as positives that were missed."
        )
    return Verdict(stop, pvalue, headline, reasons)


def _obstacles(progress: Progress) -> list[str]:
    """Say what keeps the draws from proving more."""
    sentences = []
    if not progress.draws and progress.is_open.any():
        sentences.append(
            "Only rows drawn at random can prove that. next_round and "
            "write_round draw them once the list has run dry; pass their "
            "sheets back whole."
        )
    if not progress.is_open.any():
        sentences.append("No unchecked row is left.")
    if progress.n_added:
        sentences.append(
            f"Rows added since the last draw: {progress.n_added:,}. It does "
            "not cover them."
        )
    if n_owed := len(progress.owed):
        sentences.append(f"Drawn rows that still need an answer: {n_owed:,}.")
    if n_lost := sum(draw.n_lost for draw in progress.draws):
        sentences.append(
            f"Lines missing from the random rounds' sheets: {n_lost:,}. They "
            "count as finds until those sheets are passed whole."
        )
    return sentences
