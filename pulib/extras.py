"""Import the packages of the extra [tables] only when they are used."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, NewType


def tables_extra(name: str) -> ModuleType:
    """Import a package of the extra, or say how to install it."""
    try:
        return import_module(name)
    except (ImportError, OSError) as error:
        raise ImportError(
            f"This needs {name}, from pulib's extra for tables. In a clone "
            'of pulib, run: pip install ".[tables]". On macOS, LightGBM also '
            "needs: brew install libomp."
        ) from error


@dataclass
class _Lazy:
    """Stands for a module, which is imported when it is first used."""

    module: str

    def __getattr__(self, name: str) -> object:
        return getattr(tables_extra(self.module), name)


if TYPE_CHECKING:
    import pandas as pd
    from pandas import DataFrame, Series
else:
    pd = _Lazy("pandas")
    DataFrame, Series = NewType("DataFrame", object), NewType("Series", object)
