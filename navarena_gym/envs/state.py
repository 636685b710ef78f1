"""Saves and restores the episodes of a batch, and teleports the agent of a single environment.

A task's attributes are those of its whole batch, and nothing says which part of them is a slot's. So they are copied
only from and to a batch of one. Otherwise the task is reset and shown the episode's steps again.
"""

import copy
import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.errors import ResetNeededError, SettingError
from navarena_gym.core.poses import rotation_of, yaw_of
from navarena_gym.core.protocols import PROTOCOL_SETTINGS, Protocol
from navarena_gym.core.settings import as_vector
from navarena_gym.datasets.episode import Episode
from navarena_gym.envs.batch import EpisodeBatch
from navarena_gym.sampling.oracle import ShortestPathOracle
from navarena_gym.tasks.context import EpisodeSeed
from navarena_gym.tasks.goal_task import GoalTask
from navarena_gym.tasks.history import Progress
from navarena_gym.tasks.reachability import FARTHEST_FROM_THE_FLOOR
from navarena_gym.tasks.task import Task

_SLOT = 0
_STATELESS_STEPS = (Task.step, GoalTask.step)


@dataclasses.dataclass(frozen=True, eq=False)
class EnvState:
    """All that the rest of an episode depends on. It can be pickled, for a process of the same release."""

    task_name: str
    protocol: Protocol
    navmesh_digest: str
    episode: Episode
    episode_seed: EpisodeSeed
    goals: np.ndarray
    goal_changes: tuple[tuple[int, np.ndarray], ...]
    progress: Progress
    states: np.ndarray
    actions: np.ndarray
    simulator: Any
    drive: np.void | None
    has_attributes: bool  # Otherwise `task` and the values of `sensors` are None.
    task: Any
    sensors: dict[str, Any]
    oracles: dict[type, ShortestPathOracle]


def save_state(batch: EpisodeBatch, slot: int) -> EnvState:
    """Return the state of the episode in `slot`."""
    if slot not in batch.episodes:
        raise ResetNeededError("There is no episode yet: call reset() first")
    progress, context = batch.history.of(slot), batch.context
    if is_alone := len(batch.every_slot) == 1:
        context.memo = context.new_memo()
        try:
            task, sensors = batch.task.get_state(), {one.key: one.get_state() for one in batch.sensors.sensors}
        finally:
            context.memo = None
    else:
        task, sensors = None, dict.fromkeys(batch.sensors.spaces)
    return EnvState(
        task_name=batch.task.name,
        protocol=batch.setup.protocol,
        navmesh_digest=batch.simulator.navmesh(slot).digest,
        episode=batch.episodes[slot],
        episode_seed=batch.rngs.episode_seeds[slot],
        goals=context.goals[slot],
        goal_changes=tuple(context.goal_changes[slot]),
        progress=progress,
        states=batch.history.states[slot, : progress.steps + 1].copy(),
        actions=batch.history.actions[slot, : progress.steps].copy(),
        simulator=batch.simulator.get_state(slot),
        drive=batch.drive.records[slot].copy() if batch.drive else None,
        has_attributes=is_alone,
        task=task,
        sensors=sensors,
        oracles=_copies(context.oracles.get(slot, {})),
    )


def restore_states(batch: EpisodeBatch, states: Mapping[int, EnvState]) -> None:
    """Put some slots into `states`."""
    for state in states.values():
        _require_same_settings(batch, state)
    context, history = batch.context, batch.history
    copies_attributes = len(batch.every_slot) == 1 and any(state.has_attributes for state in states.values())
    replays = not copies_attributes and type(batch.task).step not in _STATELESS_STEPS
    if replays and any(state.progress.teleported and state.progress.steps for state in states.values()):
        raise SettingError(f"{batch.task.name} cannot be shown a teleport again: restore this state in a single env")
    for slot, state in states.items():
        has_moved_start = not copies_attributes and (state.progress.teleported or history.of(slot).teleported)
        _begin(batch, slot, state, always=replays or has_moved_start)
        if has_moved_start:
            batch.simulator.agents[slot] = start = state.states[0]
            _start_at(batch, slot, tuple(start["position"].tolist()), float(start["yaw"]))
        history.states[slot, : len(state.states)] = state.states
        history.actions[slot, : len(state.actions)] = state.actions
    if replays:
        _show_steps_again(batch, states)
    for slot, state in states.items():
        batch.simulator.set_state(slot, state.goals, state.simulator)
        if batch.drive:
            batch.drive.records[slot] = state.drive
        context.note_goals(slot, state.goals)
        context.goal_changes[slot] = list(state.goal_changes)
        batch.idle_count += history.progress["live"].item(slot) - state.progress.live
        history.progress[slot] = state.progress
        if copies_attributes:
            _restore_attributes(batch, state)
        context.oracles[slot] = _copies(state.oracles)


def _begin(batch: EpisodeBatch, slot: int, state: EnvState, always: bool) -> None:
    seeds = batch.rngs.episode_seeds
    # An edited episode equals its original, so only the very same one need not be begun again.
    if always or batch.episodes.get(slot) is not state.episode or seeds.get(slot) != state.episode_seed:
        seeds[slot] = state.episode_seed._replace(number=state.episode_seed.number - 1)
        batch.begin(slot, state.episode)
    if batch.simulator.navmesh(slot).digest != state.navmesh_digest:
        batch.abandon(slot)
        raise SettingError(f"The state was saved on another navmesh of {state.episode.scene_id}. Call reset() to go on")


def _restore_attributes(batch: EpisodeBatch, state: EnvState) -> None:
    batch.context.memo = batch.context.new_memo()
    try:
        batch.task.set_state(state.task)
        for sensor in batch.sensors.sensors:
            sensor.set_state(state.sensors[sensor.key])
    finally:
        batch.context.memo = None


def _show_steps_again(batch: EpisodeBatch, states: Mapping[int, EnvState]) -> None:
    """The other slots are not `active` meanwhile. Nothing is simulated, so every action space is shown alike."""
    step, progress, simulator = batch.context.step, batch.history.progress, batch.simulator
    for number in range(max((state.progress.steps for state in states.values()), default=0)):
        step.motions = motions = np.zeros_like(step.motions)
        for slot, state in states.items():
            if number < state.progress.steps:
                motions["active"][slot], motions["action"][slot] = True, state.actions[number]
                progress["steps"][slot], progress["previous_distance"][slot] = number, state.states["distance"][number]
                simulator.agents[slot] = state.states[number + 1]
                # The stored distance is then to the new goals, and the task saw that to the old.
                if any(changed_at == number + 1 for changed_at, _ in state.goal_changes):
                    simulator.set_goals(slot, batch.context.goals[slot])
        batch.rngs.start_call("step")
        batch.task.step(step)


def _start_at(batch: EpisodeBatch, slot: int, position: tuple[float, ...], yaw: float) -> None:
    """Reset the task and the sensors where the agent of `slot` now is."""
    batch.reset_task(
        slot, dataclasses.replace(batch.episodes[slot], start_position=position, start_rotation=rotation_of(yaw))
    )


def teleport(batch: EpisodeBatch, position: ArrayLike, orientation: ArrayLike | None) -> None:
    """Move the agent of a batch of one, whose episode is live. `NavEnv.teleport` has the arguments."""
    simulator, point = batch.simulator, as_vector("position", position, 3)
    yaw = simulator.agent(_SLOT).yaw
    if orientation is not None:
        rotation = as_vector("orientation, a quaternion x, y, z, w,", orientation, 4)
        if not any(rotation):
            raise SettingError("orientation is all zeros, which is no rotation. Facing -Z is (0, 0, 0, 1)")
        if math.hypot(*rotation[::2]) > math.hypot(*rotation[1::2]):
            raise SettingError(f"orientation {rotation} is upside down. Its order is x, y, z, w, and Y is up")
        yaw = yaw_of(rotation)
    if not math.dist(simulator.navmesh(_SLOT).snap(point), point) <= FARTHEST_FROM_THE_FLOOR:
        raise SettingError(
            f"The position {point} is more than {FARTHEST_FROM_THE_FLOOR} m from the navmesh. It is that of the "
            "agent's feet, with Y up. `navmesh.snap` gives the nearest point of the floor."
        )
    simulator.agents["position"][_SLOT], simulator.agents["yaw"][_SLOT] = point, yaw
    simulator.set_goals(_SLOT, batch.context.goals[_SLOT])  # This measures the distance from the new place.
    if not batch.history.of(_SLOT).steps:
        _start_at(batch, _SLOT, point, yaw)
    batch.history.replace_latest(_SLOT, simulator.agents)
    batch.history.progress["teleported"][_SLOT] = True
    batch.context.oracles.pop(_SLOT, None)
    if batch.drive:
        batch.drive.halt(_SLOT)


def _copies(oracles: dict[type, ShortestPathOracle]) -> dict[type, ShortestPathOracle]:
    return {kind: copy.copy(oracle) for kind, oracle in oracles.items()}


def _require_same_settings(batch: EpisodeBatch, state: object) -> None:
    if not isinstance(state, EnvState):
        raise SettingError(f"set_state takes a result of get_state, not {state!r:.80}")
    if state.task_name != batch.task.name or state.sensors.keys() != batch.sensors.spaces.keys():
        raise SettingError(f"The state is of {state.task_name} with the sensors {list(state.sensors)}, unlike this env")
    ours, theirs = batch.setup.protocol, state.protocol
    if ours is not theirs:
        # Which images are drawn changes no step, so a blind environment can search for one that sees.
        names = [
            name for name in PROTOCOL_SETTINGS if getattr(ours, name) != getattr(theirs, name) and name != "sensors"
        ]
        if names:
            raise SettingError(f"The state was saved under other settings: {', '.join(names)}")
