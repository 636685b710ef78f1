"""Random choices that are the same on every platform, Python and NumPy, for content that is never stored."""

import hashlib
import math
import random
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

Option = TypeVar("Option")


def stable_seed(*parts: object) -> int:
    """Derive 63 bits from the text of `parts`. Unlike those of `hash`, they are the same in every process."""
    digest = hashlib.sha256("\0".join(map(str, parts)).encode()).digest()
    return int.from_bytes(digest[:8], "little") >> 1


class PortableRandom:
    """A random number generator that gives the same values on every platform and version of Python and NumPy.

    Generated houses and episodes are never stored, so they must come out the same everywhere. Every method is built on
    `random.random`, the one stream that neither Python nor NumPy reserves the right to change.

    Args:
        *seed_parts: Any values that identify the stream, such as a split's name and an episode's number.

    Examples:
        >>> PortableRandom("train", 7).shuffled("abc") == PortableRandom("train", 7).shuffled("abc")
        True
    """

    def __init__(self, *seed_parts: object) -> None:
        self._next = random.Random(stable_seed(*seed_parts)).random

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        """Draw a number uniformly from `low` up to, and without, `high`."""
        return low + (high - low) * self._next()

    def integer(self, low: int, high: int) -> int:
        """Draw a whole number uniformly from `low` to `high`, both included, as `random.randint` does."""
        return low + int((high - low + 1) * self._next())

    def chance(self, probability: float) -> bool:
        """Return True with a given probability."""
        return self._next() < probability

    def choice(self, options: Sequence[Option]) -> Option:
        """Draw one of `options`, each with the same probability."""
        return options[int(len(options) * self._next())]

    def shuffled(self, options: Iterable[Option]) -> list[Option]:
        """List `options` in a random order. Sort a set first, since its own order differs between processes."""
        return sorted(options, key=lambda _: self._next())

    def random(self, shape: tuple[int, ...]) -> np.ndarray:
        """Draw an array of this `shape` uniformly from [0, 1), as NumPy's `Generator.random` does."""
        return np.array([self._next() for _ in range(math.prod(shape))]).reshape(shape)
