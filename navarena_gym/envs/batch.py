"""Episodes running side by side. A single environment is a batch of one, so the two kinds cannot drift apart."""

import contextlib
import functools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding

from navarena_gym.core.errors import InvalidActionError, ResetNeededError, SettingError
from navarena_gym.core.poses import rotation_of, rotations_of
from navarena_gym.core.protocols import Action
from navarena_gym.core.settings import check_count
from navarena_gym.datasets.dataset import Dataset, EpisodeOrder
from navarena_gym.datasets.episode import Episode
from navarena_gym.envs.actions import WAIT
from navarena_gym.envs.actions.discrete import ActionSpace, as_array
from navarena_gym.envs.actions.drive import drive_for
from navarena_gym.envs.arguments import EnvOptions
from navarena_gym.envs.cameras import CameraRig
from navarena_gym.envs.episode_source import chosen_episode, next_within, with_instruction
from navarena_gym.envs.frame_cache import BlockedViews, FrameCache
from navarena_gym.envs.noise import Noise
from navarena_gym.envs.setup import Setup, make_action_space
from navarena_gym.envs.slots import options_by_slot
from navarena_gym.envs.transition import EndingMetrics, Transition
from navarena_gym.kernels.threads import meanwhile
from navarena_gym.metrics.trajectory import Trajectory
from navarena_gym.sampling.sampled import checked_episode
from navarena_gym.tasks.context import Context
from navarena_gym.tasks.history import Progress, record_primitive
from navarena_gym.tasks.reachability import EpisodeChecker
from navarena_gym.tasks.sensors.sensor import SensorSuite
from navarena_gym.tasks.task import Outcome

Observation = dict[str, np.ndarray]
Info = dict[str, Any]

MOST_ENVIRONMENTS = 1 << 16
_METRIC_PREFIX = "metric_"


class EpisodeBatch:
    """Runs `count` environments of one `setup`, each in a slot that goes through the split in an order of its own."""

    def __init__(self, setup: Setup, count: int) -> None:
        check_count("the number of environments", count, most=MOST_ENVIRONMENTS)
        self.setup, self.actions, self.every_slot = setup, make_action_space(setup.protocol), np.arange(count)
        self._is_numeric, self._reward_fn = setup.options.numeric_info, setup.options.reward_fn
        self._forces_stops = bool(setup.protocol.forced_stop_steps or setup.protocol.forced_stop_stalls)
        self.has_pictures, self._distance_range = bool(setup.protocol.pictures), setup.options.distance_range
        self._order_rngs: dict[int, np.random.Generator] = {}
        self._episode_ids, self._scene_ids = np.full((2, count), None, object)
        # Under `numeric_info`, the values that `closing_info`'s keys have until an episode ends.
        self._blank_closing_info: Info = {}
        self._open(setup.open_dataset())
        self.observation_space: Any = spaces.Dict({**self.rig.sensor_spaces, **self.sensors.spaces})

    def _open(self, dataset: Dataset) -> None:
        """Make all that belongs to a split. If the task refuses it, the batch stays as it was."""
        setup, count = self.setup, len(self.every_slot)
        simulator = setup.make_simulator(count)
        context = Context(setup.protocol, dataset, simulator, setup.options.tokenizer)
        noise = Noise(setup.options.redwood_table, context.rngs, context.settings)
        rig = CameraRig(setup.protocol, noise, count, context.settings)
        context.drive = drive_for(context)
        context.task = setup.task(context)
        self.sensors = SensorSuite(setup.sensors, context, taken=rig.sensor_spaces)
        context.step.outcome = Outcome(np.zeros(count), np.zeros(count, bool), np.zeros(count, bool))
        self.dataset, self.simulator, self.context, self.rig, self._noise = dataset, simulator, context, rig, noise
        self.task, self.history, self.rngs = context.task, context.history, context.rngs
        self.episodes, self.drive = context.episodes, context.drive
        self.frames = [FrameCache(simulator, rig, slot) for slot in range(count)]
        self.idle_count = count  # Slots without a live episode.
        self._blocked_views = BlockedViews(simulator, rig)
        self._checker = EpisodeChecker(dataset, setup.protocol.success_distance)
        self._orders: dict[int, EpisodeOrder] = {}
        self._unprepared: dict[int, None] = {}  # The slots whose next episode is yet to be made, oldest first.

    def reset(
        self, seeds: Mapping[int, int | None], options: Mapping[str, Any], rng: np.random.Generator | None = None
    ) -> None:
        """Start an episode in each slot that `seeds` has. `rng` is a single environment's own, made from its seed."""
        dataset, split = self.dataset, options.get("split")
        if split not in (None, dataset.info.split):
            if len(seeds) < len(self.every_slot):
                raise ResetNeededError("The environments share one split: reset them all to change it")
            now, dataset = dataset.info, self.setup.open_dataset(split)
            if (now.vocabulary, now.categories) != (dataset.info.vocabulary, dataset.info.categories):
                raise SettingError(
                    f"Split {split!r} has other token or category ids than {now.split!r}: make another env"
                )
        # Every episode is found before any begins, so that a bad one leaves the batch as it was.
        own = options_by_slot(options, seeds, len(self.every_slot)) if options else {}
        episodes = {slot: chosen_episode(dataset, one) for slot, one in own.items()}
        episodes |= {slot: checked_episode(one["episode"]) for slot, one in own.items() if one.get("episode")}
        if dataset is not self.dataset:
            simulator, episode_seeds = self.simulator, self.rngs.episode_seeds
            self._open(dataset)
            self.rngs.episode_seeds.update(episode_seeds)
            simulator.close()
        for slot, seed in seeds.items():
            if seed is not None or slot not in self._order_rngs:
                self._order_rngs[slot] = rng or seeding.np_random(seed)[0]
                self._orders.pop(slot, None)
                self.rngs.seed(slot, seed)
            self.begin(slot, episodes.get(slot), own.get(slot, options).get("instruction"))

    def begin(self, slot: int, episode: Episode | None = None, instruction: str | None = None) -> None:
        """Start `episode` in `slot`, or else the next one of the slot's order, with a user's own `instruction`."""
        if episode is None:
            if slot not in self._orders:
                self._orders[slot] = EpisodeOrder(
                    self.dataset, self._order_rngs[slot], self.setup.options.episodes_per_visit
                )
            order, distances = self._orders[slot], self._distance_range
            episode = next_within(order, self.dataset, self.setup.protocol, distances) if distances else next(order)
            self._unprepared[slot] = None
        if instruction is not None:
            episode = with_instruction(episode, instruction)
        scene = self.dataset.scene(episode.scene_id)
        self.simulator.place(slot, scene, episode.start_position, episode.start_yaw, episode.goals)
        # The old episode is gone, so the slot must not look live if the task or a sensor now fails.
        self.abandon(slot)
        self._checker.check(self.simulator, slot, episode)
        self.context.note_goals(slot, episode.goals)
        self.history.begin(slot, episode.max_steps)
        self.rngs.next_episode(slot)
        self.context.settings.draw(slot, self.rngs.episode_seeds[slot])
        if self.drive:
            self.drive.halt(slot)
        self.reset_task(slot, episode)
        self.episodes[slot] = episode
        self._episode_ids[slot], self._scene_ids[slot] = episode.episode_id, episode.scene_id
        self.history.progress["live"][slot] = True
        self.idle_count -= 1
        if self._is_numeric and not self._blank_closing_info:
            names = (_METRIC_PREFIX + name for name in self.metrics(slot))
            self._blank_closing_info = {"is_success": False, **dict.fromkeys(names, 0.0)}

    def set_distance_range(self, distance_range: tuple[float, float] | None) -> None:
        """Limit the episodes that the slots' orders give from now on."""
        self._distance_range = EnvOptions(distance_range=distance_range).distance_range

    def reset_task(self, slot: int, episode: Episode) -> None:
        """Tell the task and the sensors that the agent of `slot` stands at the start of `episode`."""
        self.rngs.start_call("reset")
        self.task.reset(slot, episode)
        for sensor in self.sensors.sensors:
            sensor.reset(slot, episode)
        self.history.replace_latest(slot, self.simulator.agents)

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

    def abandon(self, slot: int) -> None:
        """Forget the episode in `slot`, if there is one."""
        live = self.history.progress["live"]
        self.idle_count += bool(live[slot])
        live[slot] = False
        self.episodes.pop(slot, None)
        self.context.oracles.pop(slot, None)
        self._blocked_views.forget(slot)

    def close(self) -> None:
        """Let go of the episodes and their scenes. Another may still be begun."""
        for slot in list(self.episodes):
            self.abandon(slot)
        self.simulator.close()

    def step_all(self, actions: Any) -> None:
        """Check and apply an action for each slot. Those whose episode has ended stay as they are."""
        self._require_episodes()
        self.step(self.actions, self.actions.checked(actions, len(self.every_slot)))

    def checked(self, actions: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """Check an action for each slot. Returns them, and the mask of the slots that `WAIT` if there are any."""
        self._require_episodes()
        try:
            return self.actions.checked(actions, len(self.every_slot)), None
        except InvalidActionError:  # Only now is it looked for, so that it costs other steps nothing.
            array = as_array(actions)
            if not (isinstance(self.actions.space, spaces.Discrete) and array.dtype.kind == "i" and WAIT in array):
                raise
        waiting = array.ravel() == WAIT
        return self.actions.checked(np.where(waiting, 0, array.ravel()), len(self.every_slot)), waiting

    def step_all_but(self, waiting: np.ndarray, actions: np.ndarray) -> None:
        """Apply checked `actions`. To the task, a slot that is `waiting` looks like one that has ended."""
        live = self.history.progress["live"]
        held = waiting & live
        live[held] = False
        self.count_idle()
        try:
            self.step(self.actions, actions)
        finally:
            live[held] = True
            self.count_idle()

    def step(self, action_space: ActionSpace, actions: np.ndarray) -> None:
        """Apply `actions`, which `action_space` has checked, to the live slots."""
        progress = self.history.progress
        before = progress.copy() if self._reward_fn or self.setup.max_episode_steps else None
        starts_action = True
        drive = self.drive
        primitives = (
            drive.primitives(action_space, actions) if drive else action_space.primitives(actions, self.simulator)
        )
        for motions in primitives:
            if self.idle_count:
                motions = motions.copy()
                motions["active"] &= progress["live"]
            self._take_primitive(self._with_forced_stops(motions) if self._forces_stops else motions, starts_action)
            starts_action = False
            if self.idle_count == len(progress):
                break
        if before is not None:
            self._limit_actions(before["live"])
            self._replace_rewards(before["previous_distance"].astype(float), before["live"])

    def observe(self, slots: np.ndarray | None = None) -> Observation:
        """Return the observation of some `slots` or of all, with a row for each."""
        self._require_episodes()
        readings = self.sensors.observe()
        if slots is None:
            slots = self.every_slot
        else:
            readings = {key: column[slots] for key, column in readings.items()}
        look = functools.partial(self._blocked_views.look, slots)
        if not (self.has_pictures and self._unprepared):
            return self.rig.observe(look, self.simulator, slots) | readings
        with meanwhile(self._prepare_episodes()):
            return self.rig.observe(look, self.simulator, slots) | readings

    def _prepare_episodes(self) -> Iterator[None]:
        """Sampling an episode costs as much as drawing dozens of small pictures, and would leave other cores idle."""
        for slot in list(self._unprepared):
            del self._unprepared[slot]
            if slot in self._orders:
                self._orders[slot].prepare()
                yield

    def info(self, slot: int | None = None, more: Info | None = None, row: Progress | None = None) -> Info:
        """Return the keys that every `info` has, and any `more`: those of one `slot`, or else a column of each.

        Pass the slot's `row` of progress if that is at hand.
        """
        agents = self.simulator.agents
        episode_id: Any
        scene_id: Any
        collided: Any
        steps: Any
        if slot is None:
            episode_id, scene_id, progress = self._episode_ids.copy(), self._scene_ids.copy(), self.history.progress
            position, distance, orientation = (
                agents["position"],
                agents["distance"].astype(float),
                rotations_of(agents["yaw"]),
            )
            collided, steps = progress["collided"].copy(), progress["steps"].copy()
        else:
            agent: Any = agents.item(slot)  # One call costs less than reading three fields by name.
            (position, distance, yaw, _, _), row, episode = agent, row or self.history.of(slot), self.episodes[slot]
            episode_id, scene_id = episode.episode_id, episode.scene_id
            orientation, collided, steps = np.array(rotation_of(yaw), np.float32), row.collided, row.steps
        info = {
            "episode_id": episode_id,
            "scene_id": scene_id,
            "position": position.copy(),
            "orientation": orientation,
            "distance_to_goal": distance,
            "collided": collided,
            "step_count": steps,
        }
        if self._is_numeric:
            del info["episode_id"], info["scene_id"]
            info |= {key: np.full(np.shape(steps), blank) for key, blank in self._blank_closing_info.items()}
            return {key: _as_number_array(value) for key, value in (info | (more or {})).items()}
        return info | more if more else info

    def opening_info(self, slot: int) -> Info:
        """Return the keys that `info` gains at a reset."""
        if self._is_numeric:
            return {}
        episode = self.episodes[slot]
        return {
            "instruction": episode.instruction,
            "language": episode.language,
            "extras": episode.extras,
            "object_category": episode.object_category,
            "generated": self.dataset.info.generated,
        }

    def closing_info(self, slot: int) -> Info:
        """Return the keys that `info` gains when an episode ends."""
        trajectory = self.trajectory(slot)
        metrics, is_success = self.metrics(slot, trajectory), self.history.progress["success"].item(slot)
        if not self._is_numeric:
            details = dict(self.task.details(slot, trajectory))
            return {"metrics": metrics, "is_success": is_success} | ({"details": details} if details else {})
        flat = {key: metrics.get(key.removeprefix(_METRIC_PREFIX), 0.0) for key in self._blank_closing_info}
        return flat | {"is_success": is_success}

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
        self.rngs.start_call("metrics")
        metrics = self.task.metrics(slot, trajectory or self.trajectory(slot))
        try:
            numbers = {name: float(value) for name, value in metrics.items()}
            if all(map(math.isfinite, numbers.values())):
                return numbers
        except (AttributeError, TypeError, ValueError):
            pass
        raise SettingError(f"{self.task.name}.metrics must return finite numbers by name, not {metrics!r:.200}")

    def _with_forced_stops(self, motions: np.ndarray) -> np.ndarray:
        """NaVid's rule. A split that hides its goals has no distance, and so no stalls."""
        protocol, motions = self.setup.protocol, motions.copy()
        steps = self.history.progress["steps"]
        is_due = steps > (protocol.forced_stop_steps or math.inf)
        if stalls := protocol.forced_stop_stalls:
            for slot in np.flatnonzero(motions["active"] & (steps > stalls)).tolist():
                distances = self.history.states["distance"][slot, steps[slot] - stalls - 1 : steps[slot] + 1]
                # Habitat measures the distance again only once the agent has moved by 0.1 mm.
                is_stalled = np.isclose(distances, distances[0], rtol=0, atol=1e-4).all()
                is_due[slot] |= is_stalled and len(self.context.goals[slot]) > 0
        motions[is_due & motions["active"]] = True, Action.STOP, 0, 0, 0, 0
        return motions

    def _take_primitive(self, motions: np.ndarray, starts_action: bool) -> None:
        step, history = self.context.step, self.history
        step.motions = motions = self._noise.on_motions(motions)
        self.simulator.move(motions)
        self.rngs.start_call("step")
        outcome, (rewards, terminated, success) = self.task.step(step), step.outcome
        try:
            if outcome is not step.outcome:
                reward, is_over, has_succeeded = outcome
                rewards[:], terminated[:], success[:] = reward, _as_flags(is_over), _as_flags(has_succeeded)
        except (TypeError, ValueError):
            raise SettingError(
                f"{self.task.name}.step must return an Outcome whose fields are single values or have one row for "
                f"each of {len(motions)} environments, and none of them NaN, not {outcome!r:.200}"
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
            self.count_idle()
            raise SettingError(f"{self.task.name}.step gave a reward that is not finite: {rewards!r:.200}")

    def count_idle(self) -> None:
        """Bring `idle_count` up to date."""
        self.idle_count = int(np.count_nonzero(~self.history.progress["live"]))

    def _limit_actions(self, stepped: np.ndarray) -> None:
        """Like Gymnasium's `TimeLimit`, this also truncates an episode that has just terminated."""
        if limit := self.setup.max_episode_steps:
            progress = self.history.progress
            spent = stepped & (progress["actions"] >= limit)
            progress["truncated"] |= spent
            progress["live"] &= ~spent
            self.count_idle()

    def _replace_rewards(self, previous_distances: np.ndarray, stepped: np.ndarray) -> None:
        if not self._reward_fn:
            return
        agents, progress = self.context.agents, self.history.progress
        columns = (progress[name].copy() for name in ("collided", "terminated", "truncated", "success", "reward"))
        transition = Transition(previous_distances, agents.distance, agents.position, *columns)
        transition.metrics = EndingMetrics(len(stepped), functools.partial(self._ending_metrics, stepped))
        result = self._reward_fn(transition)
        rewards = np.array(np.nan)
        with contextlib.suppress(TypeError, ValueError):
            rewards = np.asarray(result, float)
        if rewards.shape not in ((), stepped.shape) or not (np.isfinite(rewards) | ~stepped).all():
            raise SettingError(f"reward_fn must return one finite number for each environment, not {result!r:.200}")
        progress["reward"] = np.where(stepped, rewards, 0)

    def _ending_metrics(self, stepped: np.ndarray) -> dict[int, dict[str, float]]:
        ended = np.flatnonzero(stepped & ~self.history.progress["live"]).tolist() if self.idle_count else ()
        return {slot: self.metrics(slot) for slot in ended}

    def _require_episodes(self) -> None:
        if len(self.episodes) < len(self.every_slot):
            raise ResetNeededError("Call reset() on every environment first")


def _as_flags(values: Any) -> np.ndarray:
    flags = np.asarray(values)
    if flags.dtype.kind == "f" and np.isnan(flags).any():  # It would count as True.
        raise ValueError
    return flags


def _as_number_array(value: Any) -> np.ndarray:
    """Floats get 32 bits, which every tensor library takes."""
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype == float else array
