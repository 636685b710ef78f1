"""Turns an instruction's words into the ids of a dataset's vocabulary."""

import re
from collections.abc import Sequence

import numpy as np

_WORD = re.compile(r"\w+|[^\w\s]")


class WordTokenizer:
    """A callable that gives each word or punctuation mark of a text its id.

    Args:
        vocabulary: The words, in the order of their ids. Any other word gets the id of `<unk>`, or else 0.
    """

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._ids = {word: index for index, word in enumerate(vocabulary)}

    def __call__(self, text: str) -> list[int]:
        unknown = self._ids.get("<unk>", 0)
        return [self._ids.get(word, unknown) for word in split_words(text)]


def padded(tokens: np.ndarray | list[int], length: int) -> np.ndarray:
    """Return tokens as an int32 array of a fixed length.

    Args:
        tokens: The ids of an instruction.
        length: Longer ones are cut to this, and shorter ones are filled up with zeros.
    """
    row = np.zeros(length, np.int32)
    row[: len(tokens)] = tokens[:length]
    return row


def split_words(text: str) -> list[str]:
    """Return the words and punctuation marks of a text, in lower case.

    Args:
        text: An instruction.
    """
    return _WORD.findall(text.lower())
