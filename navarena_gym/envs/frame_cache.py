"""Two caches that spare drawing again what an agent that has not moved has already seen."""

from collections.abc import Callable, Hashable

import numpy as np

from navarena_gym.envs.cameras import CameraRig, Images
from navarena_gym.rendering.picture_memory import empty_pictures
from navarena_gym.simulators.simulator import Simulator


class FrameCache:
    """Keeps the images of one `slot`, without their noise, until its agent moves."""

    def __init__(self, simulator: Simulator, rig: CameraRig, slot: int) -> None:
        self._simulator, self._rig, self._slot = simulator, rig, slot
        self._pose: tuple[object, ...] = ()
        self._drawn: dict[Hashable, np.ndarray] = {}

    def look(self, turns: tuple[float, ...], channels: tuple[str, ...], normalize_depth: bool | None = None) -> Images:
        """A `Look` whose arrays are the caller's to keep or change."""
        self._draw_missing(turns, channels)
        copies, noise = {}, self._rig.noise
        assert noise
        for channel in channels:
            images = [noise.on_image(self._drawn[turn, channel], channel, self._slot, turn) for turn in turns]
            copies[channel] = copy = empty_pictures((1, len(turns), *images[0].shape), images[0].dtype)
            for view, image in enumerate(images):
                if channel == "depth":
                    self._rig.convert_depth(image, copy[0, view], normalize_depth)
                else:
                    copy[0, view] = image
        return copies

    def once(self, key: Hashable, draw: Callable[[], np.ndarray]) -> np.ndarray:
        """A copy of any other image, which `key` and the pose identify."""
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
            drawn = self._rig.draw(self._simulator, np.array([self._slot]), their_turns, missing)
            for channel, images in drawn.items():
                self._drawn.update(((turn, channel), image) for turn, image in zip(their_turns, images[0]))

    def _forget_other_poses(self) -> None:
        agent = self._simulator.agent(self._slot)
        pose: tuple[object, ...] = (self._simulator.scene(self._slot), agent.position.tobytes(), agent.yaw, agent.tilt)
        pose += self._rig.drawn_settings(self._slot)
        if pose != self._pose:
            self._pose, self._drawn = pose, {}


class BlockedViews:
    """Keeps the images of each agent that has just collided, since its next step often goes nowhere.

    Keeping those of every agent would cost more in copies than it saves, and so would keeping depth alone.
    """

    def __init__(self, simulator: Simulator, rig: CameraRig) -> None:
        self._simulator, self._rig = simulator, rig
        # For each kind of look: the pose at which a slot's images were kept, and those images without their noise.
        self._kept: dict[object, tuple[np.ndarray, Images]] = {}

    def forget(self, slot: int) -> None:
        """Drop the images of a `slot` whose scene may have changed."""
        for poses, _ in self._kept.values():
            poses[slot] = np.nan

    def look(self, slots: np.ndarray, turns: tuple[float, ...], channels: tuple[str, ...]) -> Images:
        """A `Look` at some `slots`."""
        simulator, rig = self._simulator, self._rig
        is_worth_it = "rgb" in channels and simulator.skips_blind_views
        if not (is_worth_it and len(rows := np.flatnonzero(simulator.agents["collided"][slots]))):
            return rig.finish(rig.draw(simulator, slots, turns, channels), slots, turns)
        if (turns, channels) not in self._kept:
            self._kept[turns, channels] = np.full((len(simulator.agents), 5), np.nan), {}
        kept_poses, kept = self._kept[turns, channels]
        agents = simulator.agents[slots[rows]]
        poses = np.column_stack([agents["position"], agents["yaw"], agents["tilt"]])
        is_still = (poses == kept_poses[slots[rows]]).all(axis=1)
        images = rig.draw(simulator, slots, turns, channels, blind_rows=rows[is_still])
        for channel, drawn in images.items():
            if channel not in kept:
                kept[channel] = np.empty((len(kept_poses), *drawn.shape[1:]), drawn.dtype)
            for row, slot, still in zip(rows.tolist(), slots[rows].tolist(), is_still.tolist()):
                if still:
                    drawn[row] = kept[channel][slot]
                else:
                    kept[channel][slot] = drawn[row]
        kept_poses[slots[rows]] = poses
        return rig.finish(images, slots, turns)
