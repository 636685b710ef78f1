"""Saves, restores and teleports the agent of a single environment."""

import copy
import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import rotation_of, yaw_of
from navarena_gym.core.protocols import PROTOCOL_SETTINGS, Protocol
from navarena_gym.core.settings import as_vector
from navarena_gym.datasets.episode import Episode
from navarena_gym.envs.batch import EpisodeBatch
from navarena_gym.sampling.oracle import ShortestPathOracle
from navarena_gym.tasks.context import EpisodeSeed
from navarena_gym.tasks.history import Progress
from navarena_gym.tasks.reachability import FARTHEST_FROM_THE_FLOOR

_SLOT = 0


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
    task: Any
    sensors: dict[str, Any]
    oracles: dict[type, ShortestPathOracle]


def save_state(batch: EpisodeBatch) -> EnvState:
    """Return the state of a batch of one, which has an episode."""
    progress = batch.history.of(_SLOT)
    batch.context.memo = batch.context.new_memo()
    try:
        task, sensors = batch.task.get_state(), {sensor.key: sensor.get_state() for sensor in batch.sensors.sensors}
    finally:
        batch.context.memo = None
    return EnvState(
        task_name=batch.task.name,
        protocol=batch.setup.protocol,
        navmesh_digest=batch.simulator.navmesh(_SLOT).digest,
        episode=batch.episodes[_SLOT],
        episode_seed=batch.rngs.episode_seeds[_SLOT],
        goals=batch.context.goals[_SLOT],
        goal_changes=tuple(batch.context.goal_changes[_SLOT]),
        progress=progress,
        states=batch.history.states[_SLOT, : progress.steps + 1].copy(),
        actions=batch.history.actions[_SLOT, : progress.steps].copy(),
        simulator=batch.simulator.get_state(_SLOT),
        task=task,
        sensors=sensors,
        oracles=_copies(batch.context.oracles.get(_SLOT, {})),
    )


def restore_state(batch: EpisodeBatch, state: EnvState) -> None:
    """Put a batch of one into `state`."""
    _require_same_settings(batch, state)
    seeds = batch.rngs.episode_seeds
    # An edited episode equals its original, so only the very same one need not be begun again.
    if batch.episodes.get(_SLOT) is not state.episode or seeds.get(_SLOT) != state.episode_seed:
        seeds[_SLOT] = state.episode_seed._replace(number=state.episode_seed.number - 1)
        batch.begin(_SLOT, state.episode)
    if batch.simulator.navmesh(_SLOT).digest != state.navmesh_digest:
        batch.abandon(_SLOT)
        raise SettingError(f"The state was saved on another navmesh of {state.episode.scene_id}. Call reset() to go on")
    batch.simulator.set_state(_SLOT, state.goals, state.simulator)
    batch.context.note_goals(_SLOT, state.goals)
    batch.context.goal_changes[_SLOT] = list(state.goal_changes)
    history = batch.history
    history.progress[_SLOT], batch.idle_count = state.progress, int(not state.progress.live)
    history.states[_SLOT, : len(state.states)] = state.states
    history.actions[_SLOT, : len(state.actions)] = state.actions
    batch.context.memo = batch.context.new_memo()
    try:
        batch.task.set_state(state.task)
        for sensor in batch.sensors.sensors:
            sensor.set_state(state.sensors[sensor.key])
    finally:
        batch.context.memo = None
    batch.context.oracles[_SLOT] = _copies(state.oracles)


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
        episode = dataclasses.replace(batch.episodes[_SLOT], start_position=point, start_rotation=rotation_of(yaw))
        batch.reset_task(_SLOT, episode)
    batch.history.replace_latest(_SLOT, simulator.agents)
    batch.history.progress["teleported"][_SLOT] = True
    batch.context.oracles.pop(_SLOT, None)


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
