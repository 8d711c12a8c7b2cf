"""The book's programs, each whole in one file that runs alone."""

from importlib import import_module
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    """Import a program when it is first asked for."""
    if name in ("lbe", "original", "pusb"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
