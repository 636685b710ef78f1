"""Random choices that are the same on every platform, Python and NumPy, for content that is never stored."""

import hashlib
import math
import random
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

Option = TypeVar("Option")


def stable_seed(*parts: object) -> int:
    """A 63-bit number that depends only on the text of `parts`: the same in every process, unlike `hash`."""
    digest = hashlib.sha256("\0".join(map(str, parts)).encode()).digest()
    return int.from_bytes(digest[:8], "little") >> 1


class Dice:
    """Built on `random.random` alone: it is the one stream that neither Python nor NumPy reserves a right to change."""

    def __init__(self, *seed_parts: object) -> None:
        self._next = random.Random(stable_seed(*seed_parts)).random

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * self._next()

    def integer(self, low: int, high: int) -> int:
        """From `low` to `high`, both included."""
        return low + int((high - low + 1) * self._next())

    def chance(self, probability: float) -> bool:
        return self._next() < probability

    def choice(self, options: Sequence[Option]) -> Option:
        return options[int(len(options) * self._next())]

    def shuffled(self, options: Iterable[Option]) -> list[Option]:
        return sorted(options, key=lambda _: self._next())

    def random(self, shape: tuple[int, ...]) -> np.ndarray:
        """As NumPy's `Generator.random`."""
        return np.array([self._next() for _ in range(math.prod(shape))]).reshape(shape)
