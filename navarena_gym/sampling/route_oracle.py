"""The discrete actions that take an agent along its episode's reference path, which need not be the shortest way."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from navarena_gym.core.poses import lengths_along, points_at
from navarena_gym.core.protocols import Action
from navarena_gym.navmesh.batch_queries import find_nearest_goals
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.sampling.oracle import HORIZON, ShortestPathOracle, Situation, arrival_radius

# All of these are in metres.
SPACING = 0.5  # Between the points that stand for a route.
_LOOK_AHEAD = 2.0
_LEAST_DETOUR = 1.5  # A waypoint that adds this much to the way must be visited.
_MARGIN = 0.45  # How far inside an area of goals the agent should be when it stops.
_AROUND = _MARGIN * np.array([(math.cos(angle), 0, math.sin(angle)) for angle in np.arange(8) * math.tau / 8])


class _Stage(NamedTuple):
    """A part of a route that is nearly a shortest path."""

    points: np.ndarray  # Evenly spaced, from its start to its end.
    located: np.ndarray  # The same, in the form and the order that kernels take.


class RouteOracle(ShortestPathOracle):
    """Gives the next action along the `reference_path` of one episode, from wherever the agent has got to.

    The route is cut into stages at the far end of each detour, and those ends must be visited in order. Within a stage,
    the agent is sent to a point a little beyond the part of the route that is nearest to it. So an agent that strays is
    led back, and one that passes a table on its other side is not made to return.

    It takes the shortest way if the episode has no reference path, or while the task has set other goals.
    """

    _visiting_distance = 0.75  # Metres from the end of a stage within which it counts as visited.

    def __init__(self) -> None:
        super().__init__()
        self._stages: list[_Stage] = []
        self._stage = 0
        self._states_seen = 0
        self._target = 0  # An index into the present stage's points.

    def _take_goals(self, situation: Situation) -> None:
        super()._take_goals(situation)
        episode, self._stages = situation.episode, []
        self._stage = self._states_seen = self._target = 0
        if episode.reference_path is not None and np.array_equal(situation.goals, episode.goals):
            waypoints = np.vstack([episode.start_position, *episode.reference_path])
            self._stages = _stages(situation.navmesh, waypoints, self._targets)

    def _make_plan(self, situation: Situation, was_followed: bool) -> list[Action]:
        if not self._stages:
            return super()._make_plan(situation, was_followed)
        self._note_visits(situation)
        # A target that never moves back is reached in the end. It is only held while the agent is heading for it.
        self._target *= was_followed
        while self._stage < len(self._stages) - 1:
            if actions := self._along_stage(situation):
                return actions
            self._stage, self._target = self._stage + 1, 0  # Its end cannot be reached from here.
        radius = arrival_radius(situation.protocol)
        if situation.states[-1]["distance"] >= radius:
            actions = self._along_stage(situation) or situation.actions_toward(self._located_goals, radius, HORIZON)
            return actions or [Action.STOP]
        if self._is_well_inside_goal(situation, radius) or not (actions := self._along_stage(situation)):
            return [Action.STOP]
        return actions[: actions.index(Action.FORWARD) + 1]  # The next step may be far enough in.

    def _note_visits(self, situation: Situation) -> None:
        """Move on from each stage whose end the agent has come to since the last plan."""
        positions, self._states_seen = situation.states["position"][self._states_seen :], len(situation.states)
        while self._stage < len(self._stages) - 1:
            end = self._stages[self._stage].points[-1]
            near = np.flatnonzero(np.square(positions - end).sum(axis=1) < self._visiting_distance**2)
            if len(near):  # A straight line may go through a wall.
                near = near[situation.navmesh.geodesic_distance(positions[near], end) < self._visiting_distance]
            if not len(near):
                return
            self._stage, self._target, positions = self._stage + 1, 0, positions[near[0] :]

    def _along_stage(self, situation: Situation) -> list[Action]:
        """Plan the next part of the present stage. There are no actions at its end, or if there is no way to it."""
        navmesh, stage = situation.navmesh, self._stages[self._stage]
        index, last = self._nearest_on_stage(situation), len(stage.points) - 1
        self._target = min(max(self._target, index + round(_LOOK_AHEAD / SPACING)), last)
        # The end of a stage is walked up to in one plan, which then does not turn away as soon as it counts as visited.
        horizon = _LOOK_AHEAD + HORIZON if self._target == last else HORIZON
        target = navmesh.locate(stage.points[self._target])
        return situation.actions_toward(target, situation.protocol.step_size, horizon)

    def _nearest_on_stage(self, situation: Situation) -> int:
        """The index of the present stage's point that is the shortest walk from the agent."""
        stage = self._stages[self._stage]
        nearest = nearest_goals(situation.navmesh, situation.states["position"][-1:], stage.located)[1][0]
        return int(np.square(stage.points - stage.located["point"][nearest]).sum(axis=1).argmin())

    def _is_well_inside_goal(self, situation: Situation, radius: float) -> bool:
        """Whether a few steps in any direction would still leave the agent within `radius` of a goal.

        A learner that is taught to stop at the very edge of an area stops short of it half of the time.
        """
        position = situation.states["position"][-1]
        ends = situation.navmesh.step(position, position + _AROUND)
        return bool((nearest_goals(situation.navmesh, ends, self._located_goals)[0] < radius).all())


def nearest_goals(navmesh: NavMesh, positions: np.ndarray, located: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the geodesic distance from each position to the nearest of the located points, and that point's index."""
    distances, indices = np.empty(len(positions), np.float32), np.empty(len(positions), np.int64)
    find_nearest_goals(navmesh.address, positions.copy(), located, distances, indices)
    return distances, indices


def _stages(navmesh: NavMesh, waypoints: np.ndarray, goals: np.ndarray) -> list[_Stage]:
    """Join the waypoints that can be reached from the first, and then the nearest goal, into stages."""
    islands = navmesh.island(waypoints)
    waypoints = waypoints[islands == islands[0]]
    if not len(to_goal := navmesh.path(waypoints[-1], goals)):
        return []
    if math.dist(to_goal[-1], waypoints[-1]) > SPACING / 4:
        waypoints = np.vstack([waypoints, to_goal[-1]])
    stages = []
    for part in _cut_at_detours(navmesh, navmesh.snap(waypoints)):
        corners = np.vstack([part[0], *(navmesh.path(start, end) for start, end in itertools.pairwise(part))])
        along = lengths_along(corners)
        distances = np.linspace(0, along[-1], math.ceil(along[-1] / SPACING) + 1)
        points = points_at(distances, along, corners).astype(np.float32)
        stages.append(_Stage(points, navmesh.locate(points)))
    return stages


def _cut_at_detours(navmesh: NavMesh, waypoints: np.ndarray) -> list[np.ndarray]:
    """Cut at the waypoint that lies farthest out of the way between the two ends, until none lies far out."""
    if len(waypoints) < 3:
        return [waypoints]
    by_way_of = np.sum([navmesh.geodesic_distance(waypoints, end) for end in waypoints[[0, -1]]], axis=0)
    farthest = 1 + int(by_way_of[1:-1].argmax())
    if by_way_of[farthest] - by_way_of[0] < _LEAST_DETOUR:
        return [waypoints]
    return _cut_at_detours(navmesh, waypoints[: farthest + 1]) + _cut_at_detours(navmesh, waypoints[farthest:])
