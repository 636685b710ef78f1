"""Episodes running side by side. A single environment is a batch of one, so the two kinds cannot drift apart."""

from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import Episode
from navarena_gym.envs.actions.discrete import ActionSpace
from navarena_gym.envs.setup import Setup
from navarena_gym.metrics.navigation import navigation_metrics
from navarena_gym.metrics.trajectory import Trajectory
from navarena_gym.sampling.oracle import OracleAdvice
from navarena_gym.simulators.simulator import AGENT
from navarena_gym.tasks.outcome import OUTCOME, Transition, record_primitive
from navarena_gym.tasks.task import SensorContext


class EpisodeBatch:
    def __init__(self, setup: Setup, dataset: Dataset, slot_count: int) -> None:
        self.setup, self.dataset = setup, dataset
        self.simulator = setup.make_simulator(slot_count)
        self.episodes: dict[int, Episode] = {}
        self.advice: dict[int, OracleAdvice] = {}
        self.outcomes = np.zeros(slot_count, OUTCOME)
        self.idle_count = slot_count  # Slots without a live episode.
        self._states = np.zeros((slot_count, setup.protocol.max_steps + 1), AGENT)
        self._actions = np.zeros((slot_count, setup.protocol.max_steps), np.int8)
        self._success_rule = float(setup.protocol.success_distance), setup.protocol.success_on_arrival
        context = SensorContext(setup.protocol, dataset, self.simulator, setup.tokenizer)
        self._goal_sensors = [make_sensor(context) for make_sensor in setup.task.goal_sensors]
        self.goal_spaces = {key: space for sensor in self._goal_sensors for key, space in sensor.spaces.items()}

    def on_split(self, split: str | None) -> "EpisodeBatch":
        """This batch if it is on that split, otherwise a new and empty one."""
        if split is None or split == self.dataset.info.split:
            return self
        dataset = self.setup.open_dataset(split)
        now, then = self.dataset.info, dataset.info
        if (now.vocabulary, now.categories) != (then.vocabulary, then.categories):
            raise SettingError(f"Split {split!r} has other token or category ids than {now.split!r}: make another env")
        return EpisodeBatch(self.setup, dataset, len(self.outcomes))

    def begin(self, slot: int, episode: Episode) -> None:
        scene = self.dataset.scene(episode.scene_id)
        self.simulator.place(slot, scene, episode.start_position, episode.start_yaw, episode.goals)
        # The old episode is gone, so the slot must not look live if a sensor now fails.
        self.abandon(slot)
        for sensor in self._goal_sensors:
            sensor.begin(slot, episode)
        self.episodes[slot] = episode
        self._states[slot, 0] = self.simulator.agents[slot]
        most = self.setup.protocol.max_steps
        self.outcomes[slot] = (0, min(most, episode.max_steps or most), 0, False, True, False, False, False)
        self.idle_count -= 1

    def abandon(self, slot: int) -> None:
        self.idle_count += bool(self.outcomes["live"][slot])
        self.outcomes["live"][slot] = False
        self.episodes.pop(slot, None)
        self.advice.pop(slot, None)

    def step(self, action_space: ActionSpace, actions: np.ndarray) -> None:
        """Apply checked actions to the live slots, and update `outcomes`."""
        agents, reward_fn = self.simulator.agents, self.setup.reward_fn
        before = (agents["distance"].astype(float), self.outcomes["live"].copy()) if reward_fn else None
        starts_action = True
        for motions in action_space.primitives(actions, self.simulator):
            if self.idle_count:
                motions = motions.copy()
                motions["active"] &= self.outcomes["live"]
            self.simulator.move(motions)
            self.idle_count = record_primitive(
                agents, motions, self.outcomes, self._states, self._actions, *self._success_rule, starts_action
            )
            starts_action = False
            if self.idle_count == len(agents):
                break
        if before:
            self._replace_rewards(*before)

    def agent(self, slot: int) -> Any:
        """The fields of a slot's `AGENT`, as Python values."""
        return self.simulator.agents.item(slot)

    def outcome(self, slot: int) -> Any:
        """The fields of a slot's `OUTCOME`, as Python values."""
        return self.outcomes.item(slot)

    def observe_goals(self) -> dict[str, np.ndarray]:
        observations: dict[str, np.ndarray] = {}
        for sensor in self._goal_sensors:
            observations.update(sensor.observe())
        return observations

    def trajectory(self, slot: int) -> Trajectory:
        steps, episode = self.outcomes["steps"][slot], self.episodes[slot]
        states = self._states[slot, : steps + 1].copy()
        return Trajectory(
            positions=states["position"],
            headings=states["yaw"],
            tilts=states["tilt"],
            distances=states["distance"],
            actions=self._actions[slot, :steps].copy(),
            collisions=states["collided"][1:],
            goals=episode.goals,
            success_distance=self._success_rule[0],
            success_on_arrival=self._success_rule[1],
            reference_locations=episode.ground_truth.locations if episode.ground_truth else None,
        )

    def opening_info(self, slot: int) -> dict[str, Any]:
        episode = self.episodes[slot]
        return {
            "instruction": episode.instruction,
            "language": episode.language,
            "extras": episode.extras,
            "object_category": episode.object_category,
            "generated": self.dataset.info.generated,
        }

    def closing_info(self, slot: int) -> dict[str, Any]:
        return {
            "metrics": navigation_metrics(self.trajectory(slot)),
            "is_success": bool(self.outcomes["success"][slot]),
        }

    def close(self) -> None:
        for slot in list(self.episodes):
            self.abandon(slot)
        self.simulator.close()

    def _replace_rewards(self, previous_distances: np.ndarray, stepped: np.ndarray) -> None:
        assert self.setup.reward_fn
        agents = self.simulator.agents
        columns = (self.outcomes[name].copy() for name in ("collided", "terminated", "truncated", "success", "reward"))
        transition = Transition(
            previous_distances, agents["distance"].astype(float), agents["position"].copy(), *columns
        )
        result = self.setup.reward_fn(transition)
        rewards = np.asarray(result, float)
        if rewards.shape not in ((), stepped.shape) or not (np.isfinite(rewards) | ~stepped).all():
            raise SettingError(f"reward_fn must return one finite number for each environment, not {result!r:.200}")
        self.outcomes["reward"] = np.where(stepped, rewards, 0)
