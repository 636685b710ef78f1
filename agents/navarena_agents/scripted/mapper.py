"""The classical PointNav baseline: build a map from depth, plan on it, take one step, and do it again."""

import math

import numpy as np

from navarena_agents.depth import DepthCamera, poses_in
from navarena_agents.scripted.blind import GoStraightAgent
from navarena_agents.scripted.floor_map import CELL, OBSTACLE, SIDE, add_bumps, add_depth
from navarena_gym import Action
from navarena_gym.benchmark import EpisodeBrief
from navarena_gym.kernels.decorators import inlined, kernel
from navarena_gym.navmesh.searching import NOT_QUEUED, QUEUED, dequeue, enqueue

# An obstacle is dear but not forbidden, so that a wrongly marked doorway does not leave the agent with no plan.
_COST_AT_DISTANCE = (300.0, 12.0, 2.5, 1.3)
_LOOKAHEAD_CELLS = 4
_GOAL_IN_REACH = 0.45
_SHORT_STEP = 0.3


class MapperAgent(GoStraightAgent):
    """For PointNav: maps obstacles from depth and collisions, and follows the cheapest path on that map.

    It takes what it has not seen to be free. Its map has one layer, so it does not use stairs.
    """

    sensors = ("depth",)

    def reset(self, episode: EpisodeBrief) -> None:
        """Start `episode` with an empty map."""
        super().reset(episode)
        self._camera, self._maps = DepthCamera.of(episode.protocol), np.zeros((1, SIDE, SIDE), np.uint8)
        self._place, self._action = np.zeros(2), Action.STOP
        self._bearing_chosen: float | None = None

    def act(self, observation: dict[str, np.ndarray]) -> Action:
        """Add `observation` to the map, and return the first action of the cheapest path to the goal."""
        poses, protocol = poses_in(observation)[None], self._protocol
        place, heading = poses[0, :2], poses[0, 2]
        if self._action == Action.FORWARD:
            self._bearing_chosen = None
        bumped = self._action == Action.FORWARD and math.dist(place, self._place) < _SHORT_STEP * protocol.step_size
        add_depth(self._maps, self._camera, observation["depth"][None], poses, np.radians([protocol.camera_tilt]))
        add_bumps(self._maps, poses, np.array([bumped]), float(protocol.body_radius))

        distance, bearing = observation["pointgoal_with_gps_compass"].tolist()
        if distance > _GOAL_IN_REACH or bumped:
            # A turn is finished before planning again, or each new view could reverse it.
            if self._bearing_chosen is None:
                goal = place + min(distance, CELL * SIDE * 0.8) * np.array(
                    [math.cos(heading + bearing), math.sin(heading + bearing)]
                )
                self._bearing_chosen = self._plan(place, goal)
            bearing = math.remainder(self._bearing_chosen - heading, math.tau)
        self._place, self._action = place, self._toward(distance, bearing)
        return self._action

    def _plan(self, place: np.ndarray, goal: np.ndarray) -> float:
        """The direction of the cheapest way, found in a window of the map that is centred between the two."""
        corner = np.floor((place + goal) / 2 / CELL).astype(int) - SIDE // 2
        start, end = (np.floor(point / CELL).astype(int) - corner for point in (place, goal))
        window = np.roll(self._maps[0], -corner, (0, 1)) == OBSTACLE
        costs = np.ones(window.shape, np.float32)
        for cost in _COST_AT_DISTANCE:
            costs[window & (costs == 1)] = cost
            window = (
                window | np.roll(window, 1, 0) | np.roll(window, -1, 0) | np.roll(window, 1, 1) | np.roll(window, -1, 1)
            )
        ahead = _cell_ahead(costs.ravel(), int(start[0] * SIDE + start[1]), int(end[0] * SIDE + end[1]))
        forward, left = (np.add(divmod(ahead, SIDE), corner) + 0.5) * CELL - place
        return math.atan2(left, forward)


@kernel
def _cell_ahead(costs: np.ndarray, start: int, goal: int) -> int:
    """A* from the goal back to the start, so that following each cell's parent leads forward."""
    queue, parents = np.empty(len(costs), QUEUED), np.full(len(costs), goal)
    spent = np.full(len(costs), np.inf)
    spent[goal], queue[goal].place = 0, NOT_QUEUED
    size = enqueue(queue, 0, goal, np.float32(0))
    while size:
        cell, size = dequeue(queue, size), size - 1
        if cell == start:
            break
        for row in range(max(cell // SIDE - 1, 0), min(cell // SIDE + 2, SIDE)):
            for column in range(max(cell % SIDE - 1, 0), min(cell % SIDE + 2, SIDE)):
                neighbour = row * SIDE + column
                cost = spent[cell] + costs[neighbour] * _cells_between(cell, neighbour)
                if cost < spent[neighbour]:
                    if spent[neighbour] == np.inf:
                        queue[neighbour].place = NOT_QUEUED
                    spent[neighbour], parents[neighbour] = cost, cell
                    size = enqueue(queue, size, neighbour, np.float32(cost + _cells_between(neighbour, start)))
    for _ in range(_LOOKAHEAD_CELLS):
        start = parents[start]
    return start


@inlined
def _cells_between(first: int, second: int) -> float:
    return math.sqrt((first // SIDE - second // SIDE) ** 2 + (first % SIDE - second % SIDE) ** 2)
