"""An instruction as token ids. Gymnasium's `Text` space is silently wrong in asynchronous vector environments."""

import contextlib
import dataclasses
import warnings
from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from navarena_gym.core.errors import SettingError
from navarena_gym.datasets.episode import Episode
from navarena_gym.datasets.tokens import WordTokenizer, padded
from navarena_gym.tasks.context import Context
from navarena_gym.tasks.sensors.sensor import EpisodeSensor

_LARGEST_ID = np.iinfo(np.int32).max - 1


class InstructionTokens(EpisodeSensor):
    """From the user's tokenizer, else the dataset's vocabulary, else UTF-8 bytes. Padded with zeros."""

    key = "instruction"

    def __init__(self, context: Context) -> None:
        vocabulary = context.dataset.info.vocabulary
        self._words = WordTokenizer(vocabulary) if vocabulary else None
        self._largest = _LARGEST_ID if context.tokenizer else len(vocabulary) - 1 if vocabulary else 255
        self._length = context.protocol.instruction_length
        self.space = Box(0, self._largest, (self._length,), np.int32)
        super().__init__(context)

    def read(self, slot: int, episode: Episode) -> np.ndarray:
        tokens = np.asarray(self._tokens(episode))
        if len(tokens) > self._length and tokens[self._length :].any():
            warnings.warn(
                f"Instructions of more than {self._length} tokens are cut short in the observation. "
                'Raise instruction_length, or read the whole text in info["instruction"].',
                stacklevel=1,
            )
        return padded(tokens, self._length)

    def _tokens(self, episode: Episode) -> ArrayLike:
        text = episode.instruction or ""
        if self._context.tokenizer:
            return self._checked(self._context.tokenizer(text))
        if episode.instruction is None and episode.instruction_tokens is not None:
            return episode.instruction_tokens
        if self._words:
            return self._words.tokens_for(text, episode.instruction_tokens)
        return np.frombuffer(text.encode(errors="replace"), np.uint8)

    def _checked(self, result: Sequence[int]) -> np.ndarray:
        tokens = np.array(None)
        with contextlib.suppress(TypeError, ValueError):  # Ragged lists, or a tensor on a GPU.
            tokens = np.asarray(result)
        whole_numbers = tokens.ndim == 1 and (tokens.dtype.kind in "iu" or not tokens.size)
        if not whole_numbers or ((tokens < 0) | (tokens > self._largest)).any():
            raise SettingError(f"The tokenizer must return a flat list of ids, as `encode` does, not {result!r:.80}")
        return tokens


class CategoryText(InstructionTokens):
    """The name of the episode's `object_category`, in the form of an instruction."""

    def read(self, slot: int, episode: Episode) -> np.ndarray:
        return super().read(slot, dataclasses.replace(episode, instruction=episode.object_category))
