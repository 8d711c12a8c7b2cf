"""Draw rows at random, in a way that can be checked on a later table.

Each row gets a random number, which is a hash of its key and the draw's seed.
The rows with the lowest numbers are drawn, which is a uniform sample. The
sheet carries a *ticket*, with the seed and the highest number that was drawn.
So on a later day we can tell which rows a sheet should have, and which new
rows would have been drawn had they been there.
"""

import re
from typing import NamedTuple

import numpy as np

from pulib.core.types import Array, Mask
from pulib.shortlist.sheets.keys import scramble, text_hash

TICKET = re.compile(r"draw(-\d+){4}(-[\da-f]+){3}")


class Ticket(NamedTuple):
    """The facts of one draw. Its text is on each of the drawn lines.

    Attributes
    ----------
    round : int
        The number of the round.
    size, pool : int
        How many rows were drawn, and from how many unchecked ones.
    population : int
        How many rows the search then had in all.
    seed, cutoff : int
        The seed of the rows' random numbers, and the highest that was drawn.
    checksum : int
        That of the drawn rows' keys.
    """

    round: int
    size: int
    pool: int
    population: int
    seed: int
    cutoff: int
    checksum: int

    @classmethod
    def read(cls, cell: object) -> "Ticket | None":
        """Return the ticket that a cell holds, if it holds one."""
        text = cell.strip().lower() if isinstance(cell, str) else ""
        if not TICKET.fullmatch(text):
            return None
        _, *parts = text.split("-")
        decimal = [int(part) for part in parts[:4]]
        hexadecimal = [int(part, 16) for part in parts[4:]]
        return cls(*decimal, *hexadecimal)

    def __str__(self) -> str:
        return "draw-{}-{}-{}-{}-{:x}-{:x}-{:x}".format(*self)

    def takes(self, key_hashes: Array) -> Mask:
        """Mark the rows whose random numbers are low enough to be drawn."""
        return _random_numbers(key_hashes, self.seed) <= self.cutoff


def draw_at_random(
    key_hashes: Array, size: int, round: int, population: int, seed: int
) -> tuple[Array, Ticket]:
    """Draw from the rows with these keys. Return their indices, and a ticket.

    Asking again gives the same rows, until the search has moved on.
    """
    pool = len(key_hashes)
    seed = text_hash(f"{seed} {round} {pool} {population}") % 2**32
    numbers = _random_numbers(key_hashes, seed)
    drawn = np.argsort(numbers)[:size]
    return drawn, Ticket(
        round,
        len(drawn),
        pool,
        population,
        seed,
        cutoff=int(numbers[drawn[-1]]),
        checksum=checksum(key_hashes[drawn]),
    )


def checksum(key_hashes: Array) -> int:
    """Return a number that depends on a set of keys, and not on its order."""
    return sum(key_hashes.tolist()) % 2**32


def _random_numbers(key_hashes: Array, seed: int) -> Array:
    return scramble(key_hashes ^ scramble(np.array([seed])))
