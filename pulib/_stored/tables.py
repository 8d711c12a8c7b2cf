"""How 0.3.0 read and encoded tables, for the pickles that name these classes.

Each name here is today's class, or a class that turns into today's as it is
unpickled. The kinds of column have kept their modules and their fields.
"""

from collections.abc import Hashable
from typing import Any, ClassVar

from pulib.estimators.table_reader import Blank, TableReader
from pulib.shortlist.screening import leakage, schema
from pulib.tables import encoding
from pulib.tables.kinds.base import Kind
from pulib.tables.kinds.number import Number
from pulib.tables.kinds.times import Date, Duration
from pulib.tables.kinds.words import Category
from pulib.tables.reader import ParsedTable

State = dict[str, Any]

Cells = ParsedTable
Encoding = encoding.Preprocessor
Schema = schema.Schema


def become(old: object, new: object) -> None:
    """Change an object in place, since a pickle already refers to it."""
    object.__setattr__(old, "__class__", type(new))
    vars(old).update(vars(new))


class Coding:
    """Boosted LBE's reader, which went by the dtype of each column."""

    category: ClassVar[Kind] = Category()

    def __setstate__(self, state: State) -> None:
        kinds = {
            "numbers": Number(),
            "dates": Date(),
            "durations": Duration(),
            "blanks": Blank(),
            "text": self.category,
            "lists": self.category,
        }
        own = tuple(kinds[name] for name in state["kinds"])
        become(self, TableReader(kinds=own))


class Encoder:
    def __setstate__(self, state: State) -> None:
        state["preprocessor"] = state.pop("lines")
        become(self, encoding.Encoder(**state))


class SparseEncoder:
    def __setstate__(self, state: State) -> None:
        source, typical = state["source"], state["typical"]
        new = encoding.SparseEncoder(
            source, typical, None, {}, state["factor"]
        )
        become(self, new)


class ColumnProfile:
    """It was a named tuple, so pickle builds it with a call of ``__new__``."""

    def __new__(cls, *values: Any) -> Any:
        return as_profile(*values)


def as_profile(
    name: Hashable,
    kind: Kind | None,
    note: str,
    auc: float,
    contrast: str,
    by_user: bool,
    conversion: str = "",
    is_guess: bool = False,
) -> leakage.ColumnProfile:
    """Make a profile. The old ones recorded a role only in their note."""
    role: Any = "unused"
    if kind is not None:
        role = "feature"
    elif "an ID or a row number" in note:
        role = "id"
    elif note == "a copy of the label":
        role = "label copy"
    return leakage.ColumnProfile(
        name, kind, role, note, auc, contrast, conversion, by_user, is_guess
    )
