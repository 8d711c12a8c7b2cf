"""What is known of one exercise: its answer, and its classic mistakes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Example = tuple[Any, ...]  # the arguments of one call


def as_numbers(result: Any, example: Example) -> np.ndarray:
    """Compare a result as it is. Most exercises have only one right result."""
    return np.asarray(result, dtype=float)


@dataclass(frozen=True, kw_only=True)
class Exercise:
    """A function that a student is asked to write, and how to check it.

    Attributes
    ----------
    solution : callable
        The right function. The student's must have the same name.
    examples : callable
        Returns a list of examples, each the arguments of one call.
    mistakes : list of callables
        Wrong versions of the solution. If the student's function agrees with
        one of them, the student is shown that function's docstring.
    summarise : callable
        Takes a result and its example, and returns the numbers to compare.
        Give one where right functions may return different results, such as
        random folds.
    summary_name : str
        What those numbers are, for the message that says how they differ.
    tolerance : float
        The absolute difference that is allowed between those numbers.
    hint : str
        Advice for a wrong function that matches none of the mistakes.
    """

    solution: Callable[..., Any]
    examples: Callable[[], list[Example]]
    mistakes: Sequence[Callable[..., Any]] = ()
    summarise: Callable[[Any, Example], np.ndarray] = as_numbers
    summary_name: str = "your result"
    tolerance: float = 1e-6
    hint: str = ""

    @property
    def name(self) -> str:
        return self.solution.__name__

    def agree(self, first: np.ndarray, second: np.ndarray) -> bool:
        """Return whether two summaries are equal, within the tolerance."""
        if first.shape != second.shape:
            return False
        return np.allclose(first, second, rtol=1e-6, atol=self.tolerance)
