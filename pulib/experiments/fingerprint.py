"""Hash an estimator, so that a stored result is reused only for the same one.

A pickle will not do for this. It holds only the name of a class, so it misses
an edit to a class in a notebook, and it cannot hold a lambda at all.
"""

import dis
import sys
from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib
import numpy as np


def fingerprint(value: Any, parents: tuple[int, ...] = ()) -> str:
    """Return a hash of a value that is the same in every Python process.

    `parents` has the ids of the values that contain this one.
    """
    if id(value) in parents:
        return "a cycle"
    of_part = partial(fingerprint, parents=(*parents, id(value)))
    if value is None or isinstance(value, str | bytes | int | float):
        text = repr(value)
    elif isinstance(value, np.ndarray):
        text = joblib.hash(value)
    elif type(value) in (set, frozenset):
        text = repr(sorted(map(of_part, value)))
    else:
        text = type(value).__name__ + repr([*map(of_part, _contents(value))])
    return sha256(text.encode()).hexdigest()[:24]


def _contents(value: Any) -> list[Any]:
    """Return the parts that determine how a value behaves."""
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, ModuleType):
        return [value.__name__, _release(value.__name__)]
    if isinstance(value, type):
        return _class_contents(value)
    if isinstance(value, FunctionType):
        return _function_contents(value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, property):
        return [value.fget]
    if hasattr(value, "__wrapped__"):  # a static, class or cached method
        return [value.__wrapped__]
    if hasattr(value, "get_params"):
        return [type(value), value.get_params(deep=False)]
    if hasattr(value, "detach"):  # a tensor, whose pickle holds its address
        return [value.detach().cpu().double().numpy()]
    try:
        recipe = value.__reduce_ex__(4)  # what a pickle would hold
    except Exception:  # each library refuses a pickle in its own way
        return [repr(value)]  # with an address, so it will seldom be reused
    return [list(p) if isinstance(p, Iterator) else p for p in recipe]


def _class_contents(cls: type) -> list[Any]:
    if release := _release(cls.__module__):
        return [cls.__module__, cls.__qualname__, release]
    members = {
        name: member
        for name, member in sorted(vars(cls).items())
        if isinstance(member, FunctionType)
        or not name.startswith(("__", "_abc_"))
    }
    return [cls.__qualname__, cls.__bases__, members]


def _function_contents(function: FunctionType) -> list[Any]:
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    if release := _release(function.__module__):
        return [function.__module__, function.__qualname__, release, closure]
    code, namespace = function.__code__, function.__globals__
    used = {name: namespace.get(name) for name in _global_names(code)}
    return [
        code,
        function.__defaults__,
        function.__kwdefaults__,
        closure,
        used,
    ]


def _global_names(code: CodeType) -> Iterator[str]:
    """Yield the global names that the code reads, in inner functions too."""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _global_names(instruction.argval)


def _release(module: str | None) -> str | None:
    """Return the version of a module's package; None for the user's own."""
    package = (module or "__main__").partition(".")[0]
    if package == "__main__":
        return None
    if package in sys.stdlib_module_names:
        return "the standard library"
    version = getattr(sys.modules.get(package), "__version__", None)
    return None if version is None else str(version)
