"""Random choices that are the same on every platform, Python and NumPy, for content that is never stored."""

import hashlib
import math
import random
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

Option = TypeVar("Option")


def stable_seed(*parts: object) -> int:
    """Derive a seed that is the same in every process, unlike one from `hash`.

    Args:
        *parts: Any values. Only their text, as `str` gives it, matters.

    Returns:
        A non-negative number of 63 bits.
    """
    digest = hashlib.sha256("\0".join(map(str, parts)).encode()).digest()
    return int.from_bytes(digest[:8], "little") >> 1


class PortableRandom:
    """A random number generator that gives the same values on every platform and version of Python and NumPy.

    Generated houses and episodes are never stored, so they must come out the same everywhere. Every method is built on
    `random.random`, the one stream that neither Python nor NumPy reserves the right to change.

    Args:
        *seed_parts: Any values that identify the stream, such as a split's name and an episode's number.
    """

    def __init__(self, *seed_parts: object) -> None:
        self._next = random.Random(stable_seed(*seed_parts)).random

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        """Draw a number uniformly from an interval.

        Args:
            low: The least value.
            high: The upper end of the interval, which is excluded.
        """
        return low + (high - low) * self._next()

    def integer(self, low: int, high: int) -> int:
        """Draw a whole number uniformly from a range that includes both ends, as `random.randint` does.

        Args:
            low: The least value.
            high: The greatest value.
        """
        return low + int((high - low + 1) * self._next())

    def chance(self, probability: float) -> bool:
        """Return True with a given probability.

        Args:
            probability: A number from 0 (never) to 1 (always).
        """
        return self._next() < probability

    def choice(self, options: Sequence[Option]) -> Option:
        """Draw one element of a sequence, each with the same probability.

        Args:
            options: The elements to choose from. There must be at least one.
        """
        return options[int(len(options) * self._next())]

    def shuffled(self, options: Iterable[Option]) -> list[Option]:
        """Return a new list of the same elements in a random order.

        Args:
            options: The elements. Sort a set first, since its own order differs between processes.
        """
        return sorted(options, key=lambda _: self._next())

    def random(self, shape: tuple[int, ...]) -> np.ndarray:
        """Draw an array of numbers uniformly from [0, 1), as NumPy's `Generator.random` does.

        Args:
            shape: The shape of the array.
        """
        return np.array([self._next() for _ in range(math.prod(shape))]).reshape(shape)
