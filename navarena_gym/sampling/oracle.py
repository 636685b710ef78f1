"""The discrete actions that take an agent to its goal by the shortest way."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.protocols import Action, Protocol
from navarena_gym.metrics.trajectory import Trajectory
from navarena_gym.navmesh.follower import Gait, plan_strides
from navarena_gym.navmesh.navmesh import NavMesh


class Walk(NamedTuple):
    actions: list[Action]
    positions: np.ndarray  # The start, and the end of each forward step.
    final_yaw: float


def walk_to(
    navmesh: NavMesh, protocol: Protocol, position: ArrayLike, yaw: float, goals: ArrayLike, radius: float
) -> Walk:
    """Turns and forward steps that end within `radius` of a goal, or as near as can be found."""
    gait = Gait(protocol.step_size, math.radians(protocol.turn_angle), protocol.allow_sliding)
    all_turns, positions = plan_strides(navmesh, gait, position, yaw, goals, radius)
    actions = []
    for turns in all_turns:
        actions += [Action.LEFT if turns > 0 else Action.RIGHT] * abs(turns) + [Action.FORWARD]
    return Walk(actions, positions, yaw + sum(all_turns) * gait.turn_angle)


def arrival_radius(protocol: Protocol) -> float:
    return min(protocol.success_distance, protocol.step_size)


def oracle_actions(
    navmesh: NavMesh, protocol: Protocol, position: ArrayLike, yaw: float, goals: ArrayLike
) -> list[Action]:
    """The rest of an episode, ending with STOP. It goes up to the goal even where success allows stopping short."""
    return [*walk_to(navmesh, protocol, position, yaw, goals, arrival_radius(protocol)).actions, Action.STOP]


class OracleAdvice:
    """The next action in one episode. A plan is kept while it is followed: planning at every step can dither."""

    def __init__(self) -> None:
        self._plan: list[int] = []  # From the episode's start.
        self._goals: np.ndarray | None = None

    def next_action(self, navmesh: NavMesh, protocol: Protocol, trajectory: Trajectory) -> Action:
        """Return the action to take after `trajectory`, on `navmesh` with the steps of `protocol`."""
        taken = trajectory.actions.tolist()
        is_followed = len(taken) < len(self._plan) and taken == self._plan[: len(taken)]
        # With noise, a step does not end where it was planned to.
        if not is_followed or trajectory.goals is not self._goals or protocol.motion_noise:
            position, yaw, self._goals = trajectory.positions[-1], trajectory.headings[-1], trajectory.goals
            self._plan = taken + oracle_actions(navmesh, protocol, position, yaw, trajectory.goals)
        return Action(self._plan[len(taken)])
