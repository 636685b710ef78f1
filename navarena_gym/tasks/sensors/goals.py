"""Goals that are given as text or as an image.

Text becomes token ids, since Gymnasium's `Text` space is silently wrong in asynchronous vector environments.
"""

import contextlib
import dataclasses
import math
import warnings
from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike
from PIL import Image

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import LARGEST_PICTURE_SIDE, Protocol, check_pixels
from navarena_gym.core.seeds import stable_seed
from navarena_gym.datasets.episode import Episode, GoalView
from navarena_gym.datasets.tokens import WordTokenizer, padded
from navarena_gym.rendering.camera import Camera
from navarena_gym.storage.file_errors import while_reading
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


class ImageGoal(EpisodeSensor):
    """The episode's stored image, or else one drawn from its `goal_view`."""

    key = "imagegoal"
    needs_mesh = True

    def __init__(self, context: Context) -> None:
        self._size = context.protocol.goal_size or context.protocol.rgb_size
        check_pixels(len(context.simulator.agents), math.prod(self._size))
        self.space = Box(0, 255, (*self._size, 3), np.uint8)
        super().__init__(context)

    def read(self, slot: int, episode: Episode) -> np.ndarray:
        if episode.goal_picture and episode.goal_picture.is_file():
            with (
                while_reading(episode.goal_picture),
                Image.open(episode.goal_picture, formats=["JPEG", "PNG"]) as image,
            ):
                if max(image.size) > LARGEST_PICTURE_SIDE:
                    raise ValueError(f"a goal image may be {LARGEST_PICTURE_SIDE:,} pixels a side")
                return np.asarray(image.convert("RGB").resize(self._size[::-1], Image.Resampling.BILINEAR))
        view = goal_view(episode, self.protocol)
        eyes, camera = np.array([[*view.position, view.yaw, view.tilt]]), Camera(*self._size, view.hfov, rgb=True)
        images = self._context.simulator.draw(np.array([slot]), eyes, [camera])[0].rgb
        assert images is not None
        return images[0]


class ImageGoalFieldOfView(EpisodeSensor):
    """The goal image's field of view in degrees. Each image of an object was taken with a lens of its own."""

    key = "imagegoal_hfov"

    def __init__(self, context: Context) -> None:
        self.space = Box(0, 180, (1,))
        super().__init__(context)

    def read(self, slot: int, episode: Episode) -> float:
        return goal_view(episode, self.protocol).hfov


def goal_view(episode: Episode, protocol: Protocol) -> GoalView:
    """Return the camera that takes an episode's goal image.

    That is the episode's own if it has one. Otherwise it is the agent's camera under `protocol`, at the goal, facing
    the goal's stored heading or one that the episode's key decides.
    """
    if episode.goal_view:
        return episode.goal_view
    x, y, z = episode.first_goal.tolist()
    yaw = math.tau * stable_seed("imagegoal", *episode.key) / 2**63 if episode.goal_yaw is None else episode.goal_yaw
    return GoalView((x, y + protocol.camera_height, z), yaw, math.radians(protocol.camera_tilt), protocol.hfov)
