"""Turns observations into a policy's inputs: by a recipe's wrappers, and as Stable-Baselines3's own did."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space

from navarena_agents.policies.checkpoint import Checkpoint
from navarena_agents.policies.sb3.normalization import Normalizer
from navarena_agents.policies.sb3.surroundings import Surroundings
from navarena_agents.policies.sb3.wrapper import Batch, EpisodeView, ShortestPath, Spaces, Wrapper
from navarena_gym import Protocol
from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice

Shape = tuple[int, ...]

_WRAPPERS: dict[str, type[Wrapper]] = {"surroundings": Surroundings, "route": ShortestPath}


def track_needed(names: Sequence[str]) -> str:
    """Return the track that the wrappers called `names` need, or raise SettingError for an unknown name."""
    for name in names:
        check_choice("wrapper", name, _WRAPPERS)
    return "full" if any(_WRAPPERS[name].track == "full" for name in names) else "onboard"


class WrapperChain:
    """Some wrappers, applied in turn. `space` is that of what comes out, and `sensors` are all of theirs."""

    def __init__(self, names: Sequence[str], protocol: Protocol, count: int, boxes: Spaces) -> None:
        track_needed(names)
        self._wrappers: list[Wrapper] = []
        for name in names:
            self._wrappers.append(_WRAPPERS[name](protocol, count, boxes))
            boxes = self._wrappers[-1].spaces
        self.space = spaces.Dict(dict(boxes))
        self.sensors = {key: name for wrapper in self._wrappers for key, name in wrapper.sensors.items()}
        self._episodes: list[EpisodeView] = [None] * count

    def begin(self, slot: int, episode: EpisodeView) -> None:
        """Tell every wrapper that `episode` is beginning in `slot`."""
        self._episodes[slot] = episode
        for wrapper in self._wrappers:
            wrapper.begin(slot, episode)

    def observe(self, observations: Batch, actions: np.ndarray) -> Batch:
        """Pass `observations` through the wrappers. `actions` led to them, and are STOP at the start of an episode."""
        for wrapper in self._wrappers:
            observations = wrapper.observe(observations, actions, self._episodes)
        return {key: observations[key] for key in self.space}


class PolicyInputs:
    """Each episode's observations, as `VecFrameStack`, `VecNormalize` and `VecTransposeImage` gave them.

    A zip does not name the wrappers that it was trained under, but the shapes tell. Frames were stacked if the last
    axis of every observation is the same multiple of the environment's. They were normalised before stacking if the
    statistics have the shape of one frame.

    Attributes:
        frames: How many frames are stacked.
        space: The space of the inputs.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        observations: spaces.Dict,
        actions: spaces.Space[Any],
        normalizers: Mapping[str, Normalizer],
    ) -> None:
        boxes = {key: space for key, space in observations.items() if isinstance(space, spaces.Box)}
        shapes = checkpoint.shapes
        action_text = f"Discrete({actions.n})" if isinstance(actions, spaces.Discrete) else f"Box{actions.shape}"
        self.frames = _stacked_frames(shapes, boxes)
        # `navarena train` never stacks, so larger shapes in one of its checkpoints mean other settings.
        if not self.frames or (self.frames > 1 and checkpoint.description) or checkpoint.actions != action_text:
            offered = {
                key: _channels_first(box.shape) if is_image_space(box) else box.shape for key, box in boxes.items()
            }
            raise SettingError(
                f"{checkpoint.path} does not fit this environment.\n"
                f"  The checkpoint:  {shapes or 'an observation that is no Dict'}, {checkpoint.actions}\n"
                f"  The environment: {offered}, {action_text}"
            )
        # Statistics may cover keys that a later wrapper dropped, but they must have something to do with this policy.
        if normalizers and not normalizers.keys() & shapes.keys():
            raise SettingError(
                f"The VecNormalize statistics are of {list(normalizers)}, but {checkpoint.path} takes {list(shapes)}"
            )
        self._inputs = {
            key: _Input(key, boxes[key], shape, self.frames, normalizers.get(key)) for key, shape in shapes.items()
        }
        # An extractor lays out its features in the order of the keys, so that order is the checkpoint's.
        self.space = spaces.Dict([(key, one.space) for key, one in self._inputs.items()])
        for key, dtype in checkpoint.dtypes.items():
            if is_image_space(boxes[key]) and dtype != self._inputs[key].space.dtype:
                raise SettingError(
                    f"{checkpoint.path} takes {key!r} as {dtype}, but would get {self._inputs[key].space.dtype}. "
                    "It was trained with other VecNormalize statistics, or under a wrapper that changed the picture."
                )

    def begin(self, slot: int) -> None:
        """Forget the frames of the last episode of `slot`."""
        for one in self._inputs.values():
            one.stacks.pop(slot, None)

    def observe(self, slot: int, observations: Batch) -> Batch:
        """Take in the next observation of `slot`, as a batch of one, and return the policy's inputs."""
        return {key: one.observe(slot, observations[key]) for key, one in self._inputs.items()}


class _Input:
    """One key of the observation. All work is done with the channels last, and they are moved at the end."""

    def __init__(self, key: str, box: spaces.Box, shape: Shape, frames: int, normalizer: Normalizer | None) -> None:
        stacked = _stacked(box.shape, frames)
        self._frames = frames
        self._transposes = is_image_space(box) and shape == _channels_first(stacked)
        self._before_stacking: Normalizer | None = None
        self._after_stacking: Normalizer | None = None
        self.stacks: dict[int, np.ndarray] = {}
        if normalizer:
            given = normalizer.mean.shape
            if self._transposes and given in (_channels_first(box.shape), shape):
                mean, deviation = (np.moveaxis(values, 0, -1) for values in (normalizer.mean, normalizer.deviation))
                normalizer = dataclasses.replace(normalizer, mean=mean, deviation=deviation)
            if normalizer.mean.shape == box.shape:
                self._before_stacking = normalizer
            elif normalizer.mean.shape == stacked:
                self._after_stacking = normalizer
            else:
                raise SettingError(
                    f"The VecNormalize statistics of {key!r} have the shape {given}, but the checkpoint takes {shape}"
                )
        if normalizer and is_image_space(box):
            self.space: Any = spaces.Box(-normalizer.clip, normalizer.clip, shape, np.float32)
        else:
            low, high = (self._laid_out(np.tile(bound, frames)) for bound in (box.low, box.high))
            self.space = spaces.Box(low, high, dtype=box.dtype)

    def observe(self, slot: int, frame: np.ndarray) -> np.ndarray:
        if self._before_stacking:
            frame = self._before_stacking(frame)
        if self._frames > 1:
            if (stack := self.stacks.get(slot)) is None:
                stack = np.zeros(_stacked(frame.shape, self._frames), self.space.dtype)
            # As in `VecFrameStack`, the stack has the type of the space, even where that rounds a normalised integer.
            frame = self.stacks[slot] = np.concatenate(
                [stack[..., frame.shape[-1] :], frame], axis=-1, dtype=stack.dtype, casting="unsafe"
            )
        return self._laid_out(self._after_stacking(frame) if self._after_stacking else frame)

    def _laid_out(self, values: np.ndarray) -> np.ndarray:
        return np.moveaxis(values, -1, -3) if self._transposes else values


def _stacked_frames(shapes: Mapping[str, Shape], boxes: Mapping[str, spaces.Box]) -> int:
    """Return how many of the environment's frames give the checkpoint's shapes, or 0 if no number does."""
    if not shapes or not shapes.keys() <= boxes.keys():
        return 0
    first = next(iter(shapes))
    frames = int(np.prod(shapes[first]) // np.prod(boxes[first].shape))
    for key, shape in shapes.items():
        stacked = _stacked(boxes[key].shape, frames)
        if shape != stacked and not (is_image_space(boxes[key]) and shape == _channels_first(stacked)):
            return 0
    return frames


def _stacked(shape: Shape, frames: int) -> Shape:
    return (*shape[:-1], shape[-1] * frames) if shape else shape


def _channels_first(shape: Shape) -> Shape:
    return (shape[-1], *shape[:-1])
