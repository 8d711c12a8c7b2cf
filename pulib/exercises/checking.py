"""Run a student's function beside the textbook's, and say how they differ."""

import copy
import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pulib.exercises import lbe, pusb
from pulib.exercises.exercise import Example, Exercise

EXERCISES = pusb.EXERCISES + lbe.EXERCISES
_NOT_WRITTEN = "is not written yet. Fill in its body, and run the cell again."


@dataclass(frozen=True)
class Result:
    """What :func:`check` found. It is true if the function is right.

    Attributes
    ----------
    passed : bool
        Whether the function agreed with the textbook's on every example.
    message : str
        The verdict in words, which `check` has also printed.
    """

    passed: bool
    message: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.message

    def _ipython_display_(self) -> None:
        """Show nothing, or a notebook would repeat the printed message."""


def check(function: Callable[..., Any]) -> Result:
    """Compare your function with the textbook's function of the same name.

    Both are called on a few small examples. If yours differs in one of the
    classic ways, such as a flipped sign or a missing factor 2, the message
    says which. An empty stub, or an error in your function, is reported too,
    so that Run All can go on.

    Examples
    --------
    >>> import numpy as np
    >>> def loss(g):
    ...     return np.log1p(np.exp(-g))
    >>> result = check(loss)
    loss is right.
    """
    exercise = _exercise_for(function)
    passed, verdict = _judge(function, exercise)
    result = Result(passed, f"{exercise.name} {verdict}")
    print(result.message)
    return result


def _exercise_for(function: Callable[..., Any]) -> Exercise:
    """Return the exercise that has the function's name."""
    name = getattr(function, "__name__", None)
    named = [exercise for exercise in EXERCISES if exercise.name == name]
    if not callable(function) or not named:
        names = ", ".join(sorted({exercise.name for exercise in EXERCISES}))
        raise ValueError(
            "check takes the function itself, as in check(loss), and its name "
            f"must be that of an exercise: {names}."
        )
    # Both methods have a function "fit", but only PUSB's takes the prior. So
    # the number of required arguments tells the two exercises apart.
    parameters = inspect.signature(function).parameters.values()
    n_required = sum(p.default is p.empty for p in parameters)
    for exercise in named:
        first_example = exercise.examples()[0]
        if len(first_example) == n_required:
            return exercise
    return named[0]


def _judge(
    function: Callable[..., Any], exercise: Exercise
) -> tuple[bool, str]:
    """Return whether the function is right, and a verdict in words.

    The verdict completes a sentence that starts with the function's name.
    """
    examples = exercise.examples()
    try:
        results = [_call(function, example) for example in examples]
        if any(result is None or result is ... for result in results):
            return False, f"{_NOT_WRITTEN} It must return its result."
        yours = _summaries(results, examples, exercise)
    except NotImplementedError:
        return False, _NOT_WRITTEN
    except Exception as error:
        return False, f"raised an error. {type(error).__name__}: {error}"

    def difference_from(other: Callable[..., Any]) -> str | None:
        results = [_call(other, example) for example in examples]
        theirs = _summaries(results, examples, exercise)
        return _first_difference(yours, theirs, exercise)

    difference = difference_from(exercise.solution)
    if difference is None:
        return True, "is right."
    for mistake in exercise.mistakes:
        if difference_from(mistake) is None:
            explanation = " ".join((mistake.__doc__ or "").split())
            return False, f"is not right yet. {explanation}"
    return False, f"is not right yet. {difference} {exercise.hint}".rstrip()


def _call(function: Callable[..., Any], example: Example) -> Any:
    """Call a function on copies of the arguments, in case it changes them."""
    with warnings.catch_warnings(action="ignore"):
        return function(*copy.deepcopy(example))


def _summaries(
    results: list[Any], examples: list[Example], exercise: Exercise
) -> list[np.ndarray]:
    """Return the numbers to compare, for the result of each example."""
    return [
        exercise.summarise(result, example)
        for result, example in zip(results, examples, strict=True)
    ]


def _first_difference(
    yours: list[np.ndarray], expected: list[np.ndarray], exercise: Exercise
) -> str | None:
    """Describe the first pair of summaries that differ; None if none does."""
    for summary, wanted in zip(yours, expected, strict=True):
        if not exercise.agree(summary, wanted):
            return _describe_difference(summary, wanted, exercise.summary_name)
    return None


def _describe_difference(
    yours: np.ndarray, expected: np.ndarray, name: str
) -> str:
    """Name the two shapes if they differ, or else the worst entry."""
    if yours.shape != expected.shape:
        return (
            f"The shape of {name} is {yours.shape}, and should be "
            f"{expected.shape}."
        )
    # Equal infinities have no gap, and a NaN is the worst gap of all.
    with np.errstate(invalid="ignore"):
        gaps = np.where(yours == expected, 0, abs(yours - expected))
    worst = np.nan_to_num(gaps, nan=np.inf).argmax()
    return (
        f"On one example, {name} has {yours.flat[worst]:.4g} where "
        f"the textbook's has {expected.flat[worst]:.4g}."
    )
