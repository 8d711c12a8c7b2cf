"""Warnings about a result, which are also kept as records, called doubts.

Code that sees a reason to distrust a result calls :func:`doubt`. Public
functions run inside :func:`collect_doubts`, which keeps one record of each
kind, and issues the warnings when the function ends.
"""

import inspect
import warnings
from collections.abc import Collection, Iterator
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


# A result may have several doubts of these kinds, such as one for each column.
REPEATABLE_KINDS = {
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
# The list of the innermost `collect_doubts`, if there is one.
_collected: ContextVar[list[Doubt] | None] = ContextVar("doubts", default=None)


def doubt(
    kind: str, message: str, category: type[Warning] = UnreliableFitWarning
) -> None:
    """Record a doubt, or warn at once if none are being collected."""
    collected = _collected.get()
    if collected is None:
        # The kind goes last, since a filter matches the start of the text.
        text = f"{message} [{kind}]"
        warnings.warn(text, category, stacklevel=_level_of_caller())
        return
    earlier = [record.message for record in collected if record.kind == kind]
    is_new = (
        message not in earlier if kind in REPEATABLE_KINDS else not earlier
    )
    if is_new:
        collected.append(Doubt(kind, message, category))


def _level_of_caller() -> int:
    """Return the `stacklevel` that points a warning at the user's own line."""
    frame, level = inspect.currentframe(), 0
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if not module.startswith(("pulib.", "contextlib")):
            break
        frame, level = frame.f_back, level + 1
    return level


def unconverged(what: str, remedy: str) -> None:
    """Record that an optimiser stopped before it had converged."""
    message = f"{what} did not converge. {remedy}"
    doubt("no-convergence", message, ConvergenceWarning)


@contextmanager
def collect_doubts(
    *, ignore: Collection[str] = (), quietly: bool = False
) -> Iterator[list[Doubt]]:
    """Collect the doubts of a ``with`` block, or of a decorated function.

    At its end they are passed on, to an enclosing block or as warnings,
    except for the kinds in `ignore`. With `quietly`, none is passed on.
    """
    collected: list[Doubt] = []
    token = _collected.set(collected)
    try:
        yield collected
    except BaseException:  # keep only the doubt that may explain the error
        collected[:] = [d for d in collected if d.kind == "label-coding"]
        raise
    finally:
        _collected.reset(token)
        for record in collected:
            if not quietly and record.kind not in ignore:
                doubt(*record)
