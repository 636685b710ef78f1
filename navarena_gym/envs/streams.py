"""A batch whose slots each go through the split in an order of their own: what both vector interfaces are built on."""

import functools
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding

from navarena_gym.core.errors import ResetNeededError
from navarena_gym.core.poses import rotations_of
from navarena_gym.core.settings import check_count
from navarena_gym.datasets.episode import Episode
from navarena_gym.datasets.order import EpisodeOrder
from navarena_gym.envs.batch import EpisodeBatch
from navarena_gym.envs.env import Observation
from navarena_gym.envs.infos import as_number_array
from navarena_gym.envs.observing import Observing
from navarena_gym.envs.selection import chosen_episode
from navarena_gym.envs.sensors.blocked_views import BlockedViews
from navarena_gym.envs.setup import Setup, make_action_space

MOST_ENVIRONMENTS = 1 << 16


class EpisodeStreams:
    """Runs `count` environments of one `setup`."""

    def __init__(self, setup: Setup, count: int) -> None:
        check_count("the number of environments", count, most=MOST_ENVIRONMENTS)
        self.setup, self.actions = setup, make_action_space(setup.protocol)
        self.every_slot = np.arange(count)
        self._rngs: dict[int, np.random.Generator] = {}
        self._episode_ids, self._scene_ids = np.full((2, count), None, object)
        self._adopt(EpisodeBatch(setup, setup.open_dataset(), count))
        self.observation_space: Any = spaces.Dict({**self.batch.rig.sensor_spaces, **self.batch.sensors.spaces})

    def reset(self, slots: list[int], seeds: list[int | None], options: dict[str, Any]) -> None:
        """What `NavEnv.reset` does, for each of `slots`. There is a seed or None for every slot of the batch."""
        batch = self.batch.on_split(options.get("split"))
        if batch is not self.batch and len(slots) < len(self.every_slot):
            raise ResetNeededError("The environments share one split: reset them all to change it")
        episode = chosen_episode(batch.dataset, options)
        if batch is not self.batch:
            self.batch.close()
            self._adopt(batch)
        for slot in slots:
            if seeds[slot] is not None or slot not in self._rngs:
                self._rngs[slot] = seeding.np_random(seeds[slot])[0]
                self._orders.pop(slot, None)
                batch.generators.seed(slot, seeds[slot])
            self.begin(slot, episode)

    def begin(self, slot: int, episode: Episode | None = None) -> None:
        if slot not in self._orders:
            self._orders[slot] = EpisodeOrder(self.batch.dataset, self._rngs[slot], self.setup.episodes_per_visit)
        episode = episode or next(self._orders[slot])
        self._blocked_views.forget(slot)
        self.batch.begin(slot, episode)
        self._episode_ids[slot], self._scene_ids[slot] = episode.episode_id, episode.scene_id

    def step(self, actions: Any) -> None:
        """Slots whose episode has ended stay as they are."""
        self._require_episodes()
        self.batch.step(self.actions, self.actions.checked(actions, len(self.every_slot)))

    def observe(self, slots: np.ndarray | None = None) -> Observation:
        self._require_episodes()
        goals = self.batch.sensors.observe()
        if slots is None:
            slots = self.every_slot
        else:
            goals = {key: column[slots] for key, column in goals.items()}
        look = functools.partial(self._blocked_views.look, slots)
        return self.batch.rig.observe(look, self.batch.simulator, slots) | goals

    def restart(self, slots: np.ndarray, observations: Observation) -> list[Observation]:
        """Begin the slots' next episodes and put their first observations in place. Returns those replaced."""
        for slot in slots.tolist():
            self.begin(slot)
        first = self.observe(slots)
        final = [{key: column[slot] for key, column in observations.items()} for slot in slots]
        if len(slots) == len(self.every_slot):  # As when budgets run out together. Swapping spares a third batch.
            observations.update(first)
            return final
        final = [{key: row.copy() for key, row in rows.items()} for rows in final]
        for key, rows in first.items():
            observations[key][slots] = rows
        return final

    def info_columns(self) -> dict[str, np.ndarray]:
        """The keys that every `info` has, each as a fresh array with a row for each slot."""
        agents, progress = self.batch.simulator.agents, self.batch.history.progress
        numbers = {
            "position": agents["position"].copy(),
            "orientation": rotations_of(agents["yaw"]),
            "distance_to_goal": agents["distance"].astype(float),
            "collided": progress["collided"].copy(),
            "step_count": progress["steps"].copy(),
        }
        if self.setup.numeric_info:
            numbers |= {key: np.full(len(agents), blank) for key, blank in self.batch.blank_closing_info.items()}
            return {key: as_number_array(column) for key, column in numbers.items()}
        return {"episode_id": self._episode_ids.copy(), "scene_id": self._scene_ids.copy(), **numbers}

    def _adopt(self, batch: EpisodeBatch) -> None:
        self.batch, self._blocked_views = batch, BlockedViews(batch)
        self.views = [Observing(batch, slot) for slot in self.every_slot.tolist()]
        self._orders: dict[int, EpisodeOrder] = {}

    def _require_episodes(self) -> None:
        if len(self.batch.episodes) < len(self.every_slot):
            raise ResetNeededError("Call reset() on every environment first")
