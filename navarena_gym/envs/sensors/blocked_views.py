"""Spares a batch from drawing again what an agent saw before a wall stopped it."""

import numpy as np

from navarena_gym.envs.batch import EpisodeBatch
from navarena_gym.envs.sensors.cameras import Pictures


class BlockedViews:
    """Keeps the pictures of each agent of a `batch` that has just collided, since its next step often goes nowhere.

    Keeping those of every agent would cost more in copies than it saves, and so would keeping depth alone.
    """

    def __init__(self, batch: EpisodeBatch) -> None:
        self._batch = batch
        # For each kind of look: the pose at which a slot's pictures were kept, and those pictures without their noise.
        self._kept: dict[object, tuple[np.ndarray, Pictures]] = {}

    def forget(self, slot: int) -> None:
        """Drop the pictures of a `slot` whose scene may have changed."""
        for poses, _ in self._kept.values():
            poses[slot] = np.nan

    def look(self, slots: np.ndarray, turns: tuple[float, ...], channels: tuple[str, ...]) -> Pictures:
        """A `Look` at some `slots`."""
        simulator, rig = self._batch.simulator, self._batch.rig
        is_worth_it = "rgb" in channels and simulator.skips_blind_views
        if not (is_worth_it and len(rows := np.flatnonzero(simulator.agents["collided"][slots]))):
            return rig.finish(rig.draw(simulator, slots, turns, channels), slots, turns)
        if (turns, channels) not in self._kept:
            self._kept[turns, channels] = np.full((len(simulator.agents), 5), np.nan), {}
        kept_poses, kept = self._kept[turns, channels]
        agents = simulator.agents[slots[rows]]
        poses = np.column_stack([agents["position"], agents["yaw"], agents["tilt"]])
        is_still = (poses == kept_poses[slots[rows]]).all(axis=1)
        pictures = rig.draw(simulator, slots, turns, channels, blind_rows=rows[is_still])
        for channel, drawn in pictures.items():
            if channel not in kept:
                kept[channel] = np.empty((len(kept_poses), *drawn.shape[1:]), drawn.dtype)
            for row, slot, still in zip(rows.tolist(), slots[rows].tolist(), is_still.tolist()):
                if still:
                    drawn[row] = kept[channel][slot]
                else:
                    kept[channel][slot] = drawn[row]
        kept_poses[slots[rows]] = poses
        return rig.finish(pictures, slots, turns)
