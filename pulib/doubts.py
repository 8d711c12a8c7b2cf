"""Doubts about a result: records first, and warnings made from them."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from sklearn.exceptions import ConvergenceWarning


class UnreliableFitWarning(UserWarning):
    """The fit finished, but the data do not support trusting it."""


class SwapWarning(UnreliableFitWarning):
    """The classifier and the propensity may have changed places."""


class Doubt(NamedTuple):
    """One entry of a fitted estimator's ``diagnostics_``.

    `kind` is a short name to test for, such as ``"no-signal"``. `message`
    gives the cause and the remedy, and `category` is the warning's class.
    The warning's text is the message, then the kind in square brackets.
    """

    kind: str
    message: str
    category: type[Warning] = UnreliableFitWarning


# These kinds are kept once for each column, or each finding.
ABOUT_A_COLUMN = {
    "after-label",
    "ambiguous-cells",
    "cut-cells",
    "drift",
    "no-data",
    "odd-rows",
    "possible-id",
    "telltales",
    "unread-cells",
    "unread-file",
}
_found: ContextVar[list[Doubt] | None] = ContextVar("doubts", default=None)


def doubt(
    kind: str, message: str, category: type[Warning] = UnreliableFitWarning
) -> None:
    """Keep the first doubt of each kind; if none are being kept, warn."""
    if (found := _found.get()) is not None:
        earlier = [d.message for d in found if d.kind == kind]
        if not earlier or kind in ABOUT_A_COLUMN and message not in earlier:
            found.append(Doubt(kind, message, category))
        return
    # Point at the caller's own line, however deep the cause lies.
    frame, level = inspect.currentframe(), 1
    inside = ("pulib.", "contextlib")
    while frame and frame.f_globals.get("__name__", "").startswith(inside):
        frame, level = frame.f_back, level + 1
    # The code goes last, since a filter matches the start of the text.
    warnings.warn(f"{message} [{kind}]", category, stacklevel=level)


def unconverged(what: str, remedy: str) -> None:
    message = f"{what} did not converge. {remedy}"
    doubt("no-convergence", message, ConvergenceWarning)


@contextmanager
def collect_doubts(
    *ignored: str, quietly: bool = False
) -> Iterator[list[Doubt]]:
    """Keep a block's doubts; at its end, pass on the kinds not `ignored`."""
    found: list[Doubt] = []
    token = _found.set(found)
    try:
        yield found
    except BaseException:  # keep only the doubt that may explain the error
        found[:] = [d for d in found if d.kind == "label-coding"]
        raise
    finally:
        _found.reset(token)
        for record in found:
            if not quietly and record.kind not in ignored:
                doubt(*record)
