"""Episodes running side by side. A single environment is a batch of one, so the two kinds cannot drift apart."""

import math
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import Episode
from navarena_gym.envs.actions.discrete import ActionSpace
from navarena_gym.envs.arguments import Transition
from navarena_gym.envs.episode_checks import EpisodeChecker
from navarena_gym.envs.noise import Noise
from navarena_gym.envs.sensors.cameras import CameraRig
from navarena_gym.envs.sensors.suite import SensorSuite
from navarena_gym.envs.setup import Setup
from navarena_gym.metrics.trajectory import Trajectory
from navarena_gym.tasks.agents import Step
from navarena_gym.tasks.context import Context
from navarena_gym.tasks.history import record_primitive
from navarena_gym.tasks.task import Outcome

_METRIC_PREFIX = "metric_"


class EpisodeBatch:
    """Runs a task's episodes on a simulator, one in each slot.

    Args:
        setup: The environment's resolved arguments.
        dataset: The split that the episodes come from.
        slot_count: The number of environments.
    """

    def __init__(self, setup: Setup, dataset: Dataset, slot_count: int) -> None:
        self.setup, self.dataset = setup, dataset
        self.simulator = setup.make_simulator(slot_count)
        self.context = Context(setup.protocol, dataset, self.simulator, setup.tokenizer)
        self.history, self.generators = self.context.history, self.context.generators
        self.task = self.context.task = setup.task(self.context)
        self.noise = Noise(setup.noise, self.generators)
        self.rig = CameraRig(setup.protocol, self.noise)
        self.sensors = SensorSuite(setup.sensors, self.context, taken=self.rig.sensor_spaces)
        self.episodes = self.context.episodes
        self.idle_count = slot_count  # Slots without a live episode.
        # Under `numeric_info`, the values that `closing_info`'s keys have until an episode ends.
        self.blank_closing_info: dict[str, Any] = {}
        self._checker = EpisodeChecker(dataset, setup.protocol.success_distance)
        self._step = Step(self.simulator.agents, self.history)
        self._step.outcome = Outcome(np.zeros(slot_count), np.zeros(slot_count, bool), np.zeros(slot_count, bool))

    def on_split(self, split: str | None) -> "EpisodeBatch":
        """Return this batch if it is on `split`, and otherwise a new and empty one that is."""
        if split is None or split == self.dataset.info.split:
            return self
        dataset = self.setup.open_dataset(split)
        now, then = self.dataset.info, dataset.info
        if (now.vocabulary, now.categories) != (then.vocabulary, then.categories):
            raise SettingError(f"Split {split!r} has other token or category ids than {now.split!r}: make another env")
        batch = EpisodeBatch(self.setup, dataset, len(self.simulator.agents))
        batch.generators.episode_seeds.update(self.generators.episode_seeds)
        batch.blank_closing_info = self.blank_closing_info
        return batch

    def begin(self, slot: int, episode: Episode) -> None:
        """Start `episode` in `slot`."""
        scene = self.dataset.scene(episode.scene_id)
        self.simulator.place(slot, scene, episode.start_position, episode.start_yaw, episode.goals)
        # The old episode is gone, so the slot must not look live if the task or a sensor now fails.
        self.abandon(slot)
        self._checker.check(self.simulator, slot, episode)
        self.context.note_goals(slot, episode.goals)
        self.history.begin(slot, episode.max_steps)
        self.generators.next_episode(slot)
        self.generators.start_call("reset")
        self.task.reset(slot, episode)
        self.sensors.reset(slot, episode)
        self.history.replace_latest(slot, self.simulator.agents)
        self.episodes[slot] = episode
        self.history.progress["live"][slot] = True
        self.idle_count -= 1
        if self.setup.numeric_info and not self.blank_closing_info:
            names = (_METRIC_PREFIX + name for name in self.metrics(slot))
            self.blank_closing_info = {"is_success": False, **dict.fromkeys(names, 0.0)}

    def abandon(self, slot: int) -> None:
        """Forget the episode in `slot`, if there is one."""
        live = self.history.progress["live"]
        self.idle_count += bool(live[slot])
        live[slot] = False
        self.episodes.pop(slot, None)
        self.context.oracles.pop(slot, None)

    def step(self, action_space: ActionSpace, actions: np.ndarray) -> None:
        """Apply `actions`, which `action_space` has checked, to the live slots."""
        setup, progress = self.setup, self.history.progress
        before = progress.copy() if setup.reward_fn or setup.max_episode_steps else None
        starts_action = True
        for motions in action_space.primitives(actions, self.simulator):
            if self.idle_count:
                motions = motions.copy()
                motions["active"] &= progress["live"]
            self._take_primitive(motions, starts_action)
            starts_action = False
            if self.idle_count == len(progress):
                break
        if before is not None:
            self._limit_actions(before["live"])
            self._replace_rewards(before["previous_distance"].astype(float), before["live"])

    def trajectory(self, slot: int) -> Trajectory:
        """Return a copy of what has happened in the episode of `slot`."""
        progress, episode, protocol = self.history.of(slot), self.episodes[slot], self.setup.protocol
        states = self.history.states[slot, : progress.steps + 1].copy()
        return Trajectory(
            positions=states["position"],
            headings=states["yaw"],
            tilts=states["tilt"],
            distances=states["distance"],
            actions=self.history.actions[slot, : progress.steps].copy(),
            collisions=states["collided"][1:],
            goals=self.context.goals[slot],
            success_distance=float(protocol.success_distance),
            success_on_arrival=protocol.success_on_arrival,
            reference_locations=episode.ground_truth.locations if episode.ground_truth else None,
            success=progress.success,
            teleported=progress.teleported,
        )

    def metrics(self, slot: int, trajectory: Trajectory | None = None) -> dict[str, float]:
        """Return the task's metrics for the episode of `slot` so far. Pass its `trajectory` if that is at hand."""
        self.generators.start_call("metrics")
        metrics = self.task.metrics(slot, trajectory or self.trajectory(slot))
        try:
            numbers = {name: float(value) for name, value in metrics.items()}
            if all(map(math.isfinite, numbers.values())):
                return numbers
        except (AttributeError, TypeError, ValueError):
            pass
        raise SettingError(f"{self.task.name}.metrics must return finite numbers by name, not {metrics!r:.200}")

    def opening_info(self, slot: int) -> dict[str, Any]:
        """Return the keys that `info` gains at a reset."""
        if self.setup.numeric_info:
            return {}
        episode = self.episodes[slot]
        return {
            "instruction": episode.instruction,
            "language": episode.language,
            "extras": episode.extras,
            "object_category": episode.object_category,
            "generated": self.dataset.info.generated,
        }

    def closing_info(self, slot: int) -> dict[str, Any]:
        """Return the keys that `info` gains when an episode ends."""
        trajectory = self.trajectory(slot)
        metrics, is_success = self.metrics(slot, trajectory), self.history.progress["success"].item(slot)
        if not self.setup.numeric_info:
            details = dict(self.task.details(slot, trajectory))
            return {"metrics": metrics, "is_success": is_success} | ({"details": details} if details else {})
        flat = {key: metrics.get(key.removeprefix(_METRIC_PREFIX), 0.0) for key in self.blank_closing_info}
        return flat | {"is_success": is_success}

    def close(self) -> None:
        """Let go of the episodes and their scenes. Another may still be begun."""
        for slot in list(self.episodes):
            self.abandon(slot)
        self.simulator.close()

    def _take_primitive(self, motions: np.ndarray, starts_action: bool) -> None:
        step, history = self._step, self.history
        step.motions = motions = self.noise.on_motions(motions)
        self.simulator.move(motions)
        self.generators.start_call("step")
        outcome, (rewards, terminated, success) = self.task.step(step), step.outcome
        try:
            if outcome is not step.outcome:
                rewards[:], terminated[:], success[:] = outcome
        except (TypeError, ValueError):
            raise SettingError(
                f"{self.task.name}.step must return an Outcome whose fields are single values or have one row for "
                f"each of {len(motions)} environments, not {outcome!r:.200}"
            ) from None
        self.idle_count = record_primitive(
            step.records,
            motions,
            rewards,
            terminated,
            success,
            history.progress,
            history.states,
            history.actions,
            starts_action,
        )
        if self.idle_count < 0:
            self._count_idle()
            raise SettingError(f"{self.task.name}.step gave a reward that is not finite: {outcome.reward!r:.200}")

    def _count_idle(self) -> None:
        self.idle_count = int(np.count_nonzero(~self.history.progress["live"]))

    def _limit_actions(self, stepped: np.ndarray) -> None:
        """Like Gymnasium's `TimeLimit`, this also truncates an episode that has just terminated."""
        if limit := self.setup.max_episode_steps:
            progress = self.history.progress
            spent = stepped & (progress["actions"] >= limit)
            progress["truncated"] |= spent
            progress["live"] &= ~spent
            self._count_idle()

    def _replace_rewards(self, previous_distances: np.ndarray, stepped: np.ndarray) -> None:
        if not self.setup.reward_fn:
            return
        agents, progress = self.context.agents, self.history.progress
        columns = (progress[name].copy() for name in ("collided", "terminated", "truncated", "success", "reward"))
        result = self.setup.reward_fn(Transition(previous_distances, agents.distance, agents.position, *columns))
        rewards = np.asarray(result, float)
        if rewards.shape not in ((), stepped.shape) or not (np.isfinite(rewards) | ~stepped).all():
            raise SettingError(f"reward_fn must return one finite number for each environment, not {result!r:.200}")
        progress["reward"] = np.where(stepped, rewards, 0)
