"""Where to stop for an object: within a metre of it, in plain sight of it, and in its own room."""

import math

import numpy as np

from navarena_agents.scripted.voxel_map import SOLID, VoxelMap
from navarena_agents.scripted.voxels import CELL, inside, stretch
from navarena_gym.kernels.decorators import inlined, kernel

# ObjectNav's view points are up to 1 m from an object. The nearer the agent, the less can come between the two.
_CLOSE, _CLOSE_TO_SMALL, _FAR, _FARTHEST = 0.68, 0.45, 0.88, 1.1
_COST_BEYOND_CLOSE, _COST_BEYOND_FAR = 4.0, 30.0  # Metres of walking for each metre.
_COST_OF_DOORWAY, _COST_OF_SHADOW = 0.3, 0.5
_WIDEST_DOORWAY = 14  # Cells.
_WALL_LEVEL, _WALL_LEVELS = 21, 8  # Above the floor. Little but a wall reaches these.
_HIGHEST_GOAL = 44  # Levels above the floor.


def best_stop(world: VoxelMap, nodes: np.ndarray, points: np.ndarray, small: bool) -> tuple[int, float, float]:
    """Choose the place to stop at.

    Args:
        world: The map.
        nodes: The places that can be reached, as the planner gives them.
        points: Rows, columns and levels on the object's surface.
        small: Whether furniture can hide the object.

    Returns:
        The best node's number, the cost of walking there and stopping, and the cost of stopping where the agent is.
        A cost is infinite where stopping would fail.
    """
    return _best_stop(world.layers, nodes, points, *world.place, small)


@kernel
def _best_stop(
    layers: np.ndarray, nodes: np.ndarray, points: np.ndarray, row: float, column: float, small: bool
) -> tuple[int, float, float]:
    reach = _FARTHEST / CELL + 1
    top, bottom = points[:, 0].min() - reach, points[:, 0].max() + reach
    left, right = points[:, 1].min() - reach, points[:, 1].max() + reach
    here = _stop_cost(layers, points, row, column, nodes[0].level, small, np.inf)
    best, least = 0, here
    for number in range(1, len(nodes)):
        node = nodes[number]
        if node.distance < least and top < node.row < bottom and left < node.column < right and not node.ledge:
            spare = least - node.distance
            cost = _stop_cost(layers, points, node.row + 0.5, node.column + 0.5, node.level, small, spare)
            if cost < spare:
                best, least = number, node.distance + cost
    return best, least, here


@inlined
def _stop_cost(
    layers: np.ndarray, points: np.ndarray, row: float, column: float, ground: int, small: bool, limit: float
) -> float:
    """The risk of stopping at a place, in metres of walking. It gives up once that passes `limit`."""
    nearest, least = -1, (_FARTHEST / CELL) ** 2
    for point in range(len(points)):
        square = (points[point, 0] - row) ** 2 + (points[point, 1] - column) ** 2
        if square < least and 0 <= points[point, 2] - ground < _HIGHEST_GOAL:
            nearest, least = point, square
    distance = math.sqrt(least) * CELL
    cost = _COST_BEYOND_CLOSE * max(distance - (_CLOSE_TO_SMALL if small else _CLOSE), 0)
    cost += _COST_BEYOND_FAR * max(distance - _FAR, 0)
    if nearest < 0 or cost >= limit:
        return np.inf
    goal = points[nearest, 0], points[nearest, 1]
    if _blocked(layers, row, column, goal, ground + _WALL_LEVEL, _WALL_LEVELS, 1.6):
        return np.inf
    down, across = (goal[0] - row) * CELL / distance, (goal[1] - column) * CELL / distance
    if small:
        level = int(points[nearest, 2])
        for point in range(len(points)):
            if math.hypot(points[point, 0] - goal[0], points[point, 1] - goal[1]) < 2:
                level = min(level, max(int(points[point, 2]), level - 4))
        for aside in (-3.0, -1.3, 0.0, 1.3, 3.0):
            if _blocked(layers, row - aside * across, column + aside * down, goal, level + 2, 6, 2.2):
                cost += _COST_OF_SHADOW * (4 if aside == 0 else 1)
    for step in range(-1, int(distance / CELL) - 2):
        cost += _COST_OF_DOORWAY * _in_doorway(layers, row + step * down, column + step * across, ground)
    return cost


@inlined
def _blocked(
    layers: np.ndarray, row: float, column: float, goal: tuple[float, float], lowest: int, count: int, own: float
) -> bool:
    """Whether anything in some levels stands between a place and the goal, but for the last `own` cells."""
    length = math.hypot(goal[0] - row, goal[1] - column)
    for step in range(1, int(2 * (length - own)) + 1):
        share = step / 2 / length
        cell = int(row + share * (goal[0] - row)), int(column + share * (goal[1] - column))
        if stretch(layers, SOLID, cell[0], cell[1], lowest, count):
            return True
    return False


@inlined
def _in_doorway(layers: np.ndarray, row: float, column: float, ground: int) -> bool:
    """Whether a place is on a short line that has a wall at each end."""
    for direction in range(12):
        down, across, width = math.cos(direction * math.pi / 12), math.sin(direction * math.pi / 12), 0.0
        for side in (-1, 1):
            reach = 0.7
            while width + reach < _WIDEST_DOORWAY:
                cell = int(row + side * reach * down), int(column + side * reach * across)
                if not inside(*cell) or stretch(layers, SOLID, cell[0], cell[1], ground + _WALL_LEVEL, _WALL_LEVELS):
                    break
                reach += 0.7
            width += reach
        if width < _WIDEST_DOORWAY:
            return True
    return False
