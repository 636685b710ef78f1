"""Turns an instruction's words into the ids of a dataset's vocabulary."""

import re
from collections.abc import Sequence

import numpy as np

_WORD = re.compile(r"\w+|[^\w\s]")


class WordTokenizer:
    """Gives each word or mark of a text its index in `vocabulary`, or that of `<unk>`."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._ids = {word: index for index, word in enumerate(vocabulary)}

    def __call__(self, text: str) -> list[int]:
        unknown = self._ids.get("<unk>", 0)
        return [self._ids.get(word, unknown) for word in split_words(text)]


def padded(tokens: np.ndarray | list[int], length: int) -> np.ndarray:
    """Return `tokens` cut to `length`, or filled up to it with zeros."""
    row = np.zeros(length, np.int32)
    row[: len(tokens)] = tokens[:length]
    return row


def split_words(text: str) -> list[str]:
    """Return the words and punctuation marks of `text`, in lower case."""
    return _WORD.findall(text.lower())
