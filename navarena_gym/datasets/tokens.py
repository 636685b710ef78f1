"""Turns an instruction into the ids of a dataset's vocabulary, by the rules that the dataset was tokenized with."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

_WORD = re.compile(r"\w+|[^\w\s]")
_HABITAT_WORD = re.compile(r"[\w-]+|[^\w-]+")
_BERT_WORD = re.compile(r"[^\W_\u4e00-\u9fff]+|\S")
_MARKER = re.compile(r"<(pad|/?s|bos|eos)>|\[(PAD|CLS|SEP)\]", re.IGNORECASE)
_WORD_START = re.compile("[▁Ġ]")  # As SentencePiece and GPT-2 write it.
_PUBLISHED_CUTS = (80, 200)  # The lengths at which R2R-CE's BERT tokens and its own tokens are cut.
_MOST_REMEMBERED = 1 << 18


class WordTokenizer:
    """A callable that gives the ids of a text. A word that the vocabulary lacks gets that of `<unk>`, or else 0.

    BERT's vocabulary is used as BERT uses it. One with a comma has an id for each word and punctuation mark. One
    without, such as R2R-CE's, follows habitat-lab.
    """

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._vocabulary = vocabulary
        self._ids = {word: index for index, word in enumerate(vocabulary)}
        self._is_bert = "[CLS]" in self._ids
        self._unknown = self._ids.get("[UNK]" if self._is_bert else "<unk>", 0)
        self._matching: set[int] = set()  # Checking an instruction again would add a quarter to each reset.

    def __call__(self, text: str) -> list[int]:
        if self._is_bert:
            words = ["[CLS]", *self._word_pieces(text), "[SEP]"]
        else:
            words = split_words(text) if "," in self._ids else _split_as_habitat(text)
        return [self._ids.get(word, self._unknown) for word in words]

    def tokens_for(self, text: str, stored: np.ndarray | None) -> np.ndarray | list[int]:
        """Return the `stored` tokens if they are those of `text`, and new ones if the text has been edited since."""
        if stored is None:
            return self(text)
        ids = np.asarray(stored)
        if (pair := hash((text, ids.tobytes()))) not in self._matching:
            fresh = self(text)
            if not self._matches(ids.tolist(), fresh, text):
                return fresh
            if len(self._matching) >= _MOST_REMEMBERED:
                self._matching.clear()
            self._matching.add(pair)
        return stored

    def _matches(self, ids: list[int], fresh: list[int], text: str) -> bool:
        if len(ids) in _PUBLISHED_CUTS and len(fresh) > len(ids) and ids[:-1] == fresh[: len(ids) - 1]:
            return True
        return (ids[: len(fresh)] == fresh and not any(ids[len(fresh) :])) or self._spells(ids, text)

    def _spells(self, ids: list[int], text: str) -> bool:
        """Whether `ids` are the words of `text`, as some other tokenizer has split them."""
        if not all(0 <= number < len(self._vocabulary) for number in ids):
            return False
        pieces = [piece for number in ids if not _MARKER.fullmatch(piece := self._vocabulary[number])]
        joined = "".join(pieces)
        spelled = _WORD_START.sub(" ", joined) if _WORD_START.search(joined) else " ".join(pieces).replace(" ##", "")
        return split_words(spelled) == [word for word in split_words(text) if word.isalnum() or word in self._ids]

    def _word_pieces(self, text: str) -> Iterator[str]:
        """WordPiece: each word is the longest piece that it starts with, followed by the pieces of the rest."""
        if "The" not in self._ids:  # An uncased vocabulary has no accents either.
            letters = unicodedata.normalize("NFD", text.lower())
            text = "".join(letter for letter in letters if unicodedata.category(letter) != "Mn")
        for word in _BERT_WORD.findall(text):
            pieces: list[str] = []
            while word:
                prefix = "##" if pieces else ""
                end = next((end for end in range(min(len(word), 100), 0, -1) if prefix + word[:end] in self._ids), 0)
                pieces, word = ([*pieces, prefix + word[:end]], word[end:]) if end else (["[UNK]"], "")
            yield from pieces


def padded(tokens: np.ndarray | list[int], length: int) -> np.ndarray:
    """Return `tokens` as an int32 array, cut to `length` or filled up to it with zeros."""
    row = np.zeros(length, np.int32)
    row[: len(tokens)] = tokens[:length]
    return row


def split_words(text: str) -> list[str]:
    """Return the words and punctuation marks of `text`, in lower case."""
    return _WORD.findall(text.lower())


def _split_as_habitat(text: str) -> list[str]:
    """habitat-lab drops commas and question marks, keeps hyphens inside words, and takes a run of marks for one."""
    text = re.sub("[,?]", "", text.lower().replace("'s", " 's"))
    return [word for part in _HABITAT_WORD.findall(text) if (word := part.strip())]
