"""The format in which findings, plans and audits are pickled.

Pickle would name each class by its module, so that moving a class would break
users' files. The classes of this folder are pickled instead as a call of
`restore`, with the bare name of the class and a format version, followed by a
dict of their fields.

To rename such a class, or to add, remove or rename a field, raise `FORMAT`,
and have `restore` return a converter for the earlier versions. This module
and that function must themselves keep their names.
"""

from dataclasses import fields
from typing import Any

FORMAT = 1
_CLASSES: dict[str, type["Stored"]] = {}


class Stored:
    """Base class of the dataclasses that findings, plans and audits hold.

    Only the fields are pickled. A cached property is computed again.
    """

    def __init_subclass__(cls) -> None:
        _CLASSES[cls.__name__] = cls

    def __reduce__(self) -> tuple[Any, ...]:
        state = {f.name: getattr(self, f.name) for f in fields(self)}  # type: ignore[arg-type]
        return restore, (type(self).__name__, FORMAT), state


def restore(name: str, version: int) -> Stored:
    """Return an empty object, which pickle then fills with its fields.

    Pickle calls this before it reads those fields. So a later format is
    refused before any unknown class in it can give a more puzzling error.
    """
    if version > FORMAT:
        raise ValueError(
            "This file was saved by a later release of pulib, in format "
            f"{version}, and this release reads formats up to {FORMAT}. "
            "Upgrade pulib to open it."
        )
    return object.__new__(_CLASSES[name])
