"""Pictures for one agent, each drawn at most once for as long as it stands still."""

from collections.abc import Callable, Hashable

import numpy as np

from navarena_gym.envs.batch import EpisodeBatch
from navarena_gym.envs.sensors.cameras import Pictures
from navarena_gym.rendering.picture_memory import empty_pictures


class FrameCache:
    """Keeps the pictures of one `slot` of a `batch`, without their noise, until its agent moves."""

    def __init__(self, batch: EpisodeBatch, slot: int) -> None:
        self._batch, self._rig, self._slot = batch, batch.rig, slot
        self._pose: tuple[object, ...] = ()
        self._drawn: dict[Hashable, np.ndarray] = {}

    def look(
        self, turns: tuple[float, ...], channels: tuple[str, ...], normalize_depth: bool | None = None
    ) -> Pictures:
        """A `Look` whose arrays are the caller's to keep or change."""
        self._draw_missing(turns, channels)
        copies, noise = {}, self._batch.noise
        for channel in channels:
            pictures = [noise.on_picture(self._drawn[turn, channel], channel, self._slot, turn) for turn in turns]
            copies[channel] = copy = empty_pictures((1, len(turns), *pictures[0].shape), pictures[0].dtype)
            for view, picture in enumerate(pictures):
                if channel == "depth":
                    self._rig.convert_depth(picture, copy[0, view], normalize_depth)
                else:
                    copy[0, view] = picture
        return copies

    def once(self, key: Hashable, draw: Callable[[], np.ndarray]) -> np.ndarray:
        """A copy of any other picture, which `key` and the pose identify."""
        self._forget_other_poses()
        if key not in self._drawn:
            self._drawn[key] = draw()
        return self._drawn[key].copy()

    def _draw_missing(self, turns: tuple[float, ...], channels: tuple[str, ...]) -> None:
        self._forget_other_poses()
        turns_by_need: dict[tuple[str, ...], list[float]] = {}
        for turn in turns:
            if missing := tuple(channel for channel in channels if (turn, channel) not in self._drawn):
                turns_by_need.setdefault(missing, []).append(turn)
        for missing, their_turns in turns_by_need.items():
            drawn = self._rig.draw(self._batch.simulator, np.array([self._slot]), their_turns, missing)
            for channel, pictures in drawn.items():
                self._drawn.update(((turn, channel), picture) for turn, picture in zip(their_turns, pictures[0]))

    def _forget_other_poses(self) -> None:
        agent = self._batch.simulator.agent(self._slot)
        pose = (self._batch.episodes[self._slot].scene_id, agent.position.tobytes(), agent.yaw, agent.tilt)
        if pose != self._pose:
            self._pose, self._drawn = pose, {}
