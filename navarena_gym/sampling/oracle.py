"""The discrete actions that take an agent to its goal by the shortest way."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.protocols import Action, Protocol
from navarena_gym.datasets.episode import Episode
from navarena_gym.navmesh.follower import Gait, plan_strides
from navarena_gym.navmesh.navmesh import NavMesh

# The metres that are planned at a time for an agent that does not do as it is told, and so wastes longer plans.
HORIZON = 0.9


class Walk(NamedTuple):
    """Turns and forward steps.

    Attributes:
        actions: The actions, of which none is STOP.
        positions: The start, and the end of each forward step.
        final_yaw: The heading at the end, in radians.
    """

    actions: list[Action]
    positions: np.ndarray
    final_yaw: float


def walk_to(
    navmesh: NavMesh, protocol: Protocol, position: ArrayLike, yaw: float, goals: ArrayLike, radius: float
) -> Walk:
    """Turns and forward steps that end within `radius` of a goal, or as near as can be found."""
    return _walk(navmesh, protocol, position, yaw, navmesh.locate(goals), radius, math.inf)


def _walk(
    navmesh: NavMesh,
    protocol: Protocol,
    position: ArrayLike,
    yaw: float,
    located_goals: np.ndarray,
    radius: float,
    horizon: float,
) -> Walk:
    gait = Gait(protocol.step_size, math.radians(protocol.turn_angle), protocol.allow_sliding)
    all_turns, positions = plan_strides(navmesh, gait, position, yaw, located_goals, radius, horizon)
    actions = []
    for turns in all_turns:
        actions += [Action.LEFT if turns > 0 else Action.RIGHT] * abs(turns) + [Action.FORWARD]
    return Walk(actions, positions, yaw + sum(all_turns) * gait.turn_angle)


def arrival_radius(protocol: Protocol) -> float:
    return min(protocol.success_distance, protocol.step_size)


def _attainable(
    navmesh: NavMesh, protocol: Protocol, position: ArrayLike, goals: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `goals` at which an agent at `position` could succeed, or else all: as points, and located.

    Distance is measured to a goal as it is written. So one that is too far above the floor may be the nearest, and
    still be out of reach for an agent that stands right under it.
    """
    located = navmesh.locate(goals)
    heights = np.linalg.norm(located["point"] - located["snapped"], axis=1)
    with_room_to_spare = math.sqrt(protocol.success_distance**2 - (arrival_radius(protocol) / 2) ** 2)
    for limit in (with_room_to_spare, protocol.success_distance):
        if (heights < limit).all():
            break
        if math.isfinite(navmesh.geodesic_distance(position, low := located["point"][heights < limit])):
            return low, navmesh.locate(low)
    return np.asarray(goals), located


def oracle_actions(
    navmesh: NavMesh, protocol: Protocol, position: ArrayLike, yaw: float, goals: ArrayLike
) -> list[Action]:
    """The rest of an episode, ending with STOP. It goes up to the goal even where success allows stopping short."""
    located = _attainable(navmesh, protocol, position, goals)[1]
    return [*_walk(navmesh, protocol, position, yaw, located, arrival_radius(protocol), math.inf).actions, Action.STOP]


class Situation(NamedTuple):
    """An episode so far, as an oracle sees it. The arrays are views of the environment's own, so they are not kept.

    Attributes:
        navmesh: The floor.
        protocol: The settings in force.
        episode: The episode.
        goals: The `(G, 3)` points that the agent is now heading for. A change of goals makes a new array.
        states: The agent's `position`, `yaw` and `distance`, at the start and after each primitive step.
        actions: Those steps.
    """

    navmesh: NavMesh
    protocol: Protocol
    episode: Episode
    goals: np.ndarray
    states: np.ndarray
    actions: np.ndarray

    def actions_toward(self, located_goals: np.ndarray, radius: float, horizon: float) -> list[Action]:
        """Plan from the agent's present pose. `plan_strides` explains `located_goals`, `radius` and `horizon`."""
        now = self.states[-1]
        return _walk(self.navmesh, self.protocol, now["position"], now["yaw"], located_goals, radius, horizon).actions


class ShortestPathOracle:
    """Gives the next action toward the goals, in one episode.

    A plan is kept while it is followed, since planning at every step is slow and can dither. Attributes are replaced
    and never changed in place, so a shallow copy saves the oracle's state.
    """

    def __init__(self) -> None:
        self._goals: np.ndarray | None = None
        self._targets = self._located_goals = np.empty(0)
        self._plan = b""  # One byte for each action.
        self._planned_at = 0
        self._has_strayed = False

    def next_action(self, situation: Situation) -> Action:
        """Return the action to take in `situation`, which is of the same episode at every call."""
        if situation.goals is not self._goals:
            self._take_goals(situation)
        taken = situation.actions[self._planned_at :].tobytes()
        is_followed = taken[: len(self._plan)] == self._plan[: len(taken)]
        # With noise, a step does not end where it was planned to.
        if not is_followed or len(taken) >= len(self._plan) or (taken and situation.protocol.motion_noise):
            self._has_strayed |= not is_followed
            self._plan = bytes(self._make_plan(situation, is_followed))
            self._planned_at, taken = len(situation.actions), b""
        return Action(self._plan[len(taken)])

    def _take_goals(self, situation: Situation) -> None:
        navmesh, position = situation.navmesh, situation.states["position"][-1]
        self._targets, self._located_goals = _attainable(navmesh, situation.protocol, position, situation.goals)
        self._goals, self._plan = situation.goals, b""

    def _make_plan(self, situation: Situation, was_followed: bool) -> list[Action]:
        """Return at least one action. `was_followed` is whether the agent kept to the plan before."""
        radius = arrival_radius(situation.protocol)
        if self._has_strayed:
            return situation.actions_toward(self._located_goals, radius, HORIZON) or [Action.STOP]
        return [*situation.actions_toward(self._located_goals, radius, math.inf), Action.STOP]
