"""Finds the cheapest ways over the floor of a `VoxelMap`, and the heading that follows one.

The search carries the height of the floor with it from cell to cell, and takes any ledge that the body can climb. So
it goes up and down stairs of any shape, and one column may be reached on several storeys.
"""

import math

import numpy as np

from navarena_agents.scripted.voxel_map import (
    FLOOR,
    HOLE,
    NEAR,
    SOLID,
    STOREY_TOLERANCE,
    TRAIL,
    VIEWED,
    Shape,
    VoxelMap,
)
from navarena_agents.scripted.voxels import CELL, EDGE, LEVELS, SIDE, highest, stretch
from navarena_gym.kernels.decorators import borrowing, inlined, kernel
from navarena_gym.navmesh.searching import NOT_QUEUED, QUEUED, dequeue, enqueue

# A place to stand. `distance` is the cost of the way there, and `cost` that of a metre in it. `unseen` counts the cells
# since the way was last on known floor. At a `ledge` the floor falls away, to stairs or to nothing. `sibling` is
# another node of the same column, or -1.
NODE = np.dtype(
    [(name, np.int32) for name in ("row", "column", "level", "parent", "sibling", "unseen")]
    + [("distance", np.float32), ("cost", np.float32), ("ledge", np.bool_)],
    align=True,
)
Spot = tuple[int, int, int]  # A row, a column and a level.

_MOST_NODES = 1 << 18
_COST_IN_MARGIN = (6.0, 1.5)
_COST_UNSEEN, _COST_OF_LEDGE, _COST_BLOCKED = 1.15, 5.0, 40.0
_MOST_UNSEEN = 8
_DEEPEST_DROP = 36  # Levels.
_BEYOND_BOUNDS = 10  # Cells.
_LOOKAHEAD, _LOOKAHEAD_STRIDE = 28, 3  # Nodes of the path.


class Planner:
    """Searches from where the agent is.

    Attributes:
        nodes: What the last search reached, as an array of `NODE`. The first is the agent's own place.
    """

    def __init__(self) -> None:
        self._store, self._queue = np.empty(_MOST_NODES, NODE), np.empty(_MOST_NODES, QUEUED)
        # A node of each column. It is never cleared: an entry counts only if that node is in that column.
        self._index = np.zeros((SIDE, SIDE), np.int32)
        self.nodes = self._store[:0]

    def survey(self, world: VoxelMap, optimistic: bool = False) -> np.ndarray:
        """Return every node that can be reached. Unless `optimistic`, it goes only a little way into the unknown."""
        self._search(world, (-1, -1, -1), 0.0, optimistic)
        return self.nodes

    def find(self, world: VoxelMap, spot: Spot, slack: float = 0.6) -> int | None:
        """Return the number of a node at or beside `spot`, or None if there is no way. The unknown counts as free.

        Args:
            world: The map.
            spot: Where to go. Its level need only be within 0.8 m.
            slack: The search also covers each detour that is longer by no more than this.
        """
        found = self._search(world, spot, slack, True)
        return None if found < 0 else found

    def path(self, node: int) -> np.ndarray:
        """Return the nodes from the agent to the one with the number `node`."""
        return _path(self.nodes, node)

    def heading_costs(self, world: VoxelMap, path: np.ndarray, headings: np.ndarray, step: float) -> np.ndarray:
        """Return, for each of `headings`, the cost of a step that way and of the rest of `path` from there."""
        return _heading_costs(self.nodes, self._index, path, *world.place, headings, step / CELL)

    def _search(self, world: VoxelMap, goal: Spot, slack: float, optimistic: bool) -> int:
        start, (top, bottom, left, right) = (*world.cell, world.ground), world.bounds.tolist()
        rows, columns = zip((top, left), (bottom, right), start[:2], goal[:2] if goal[0] >= 0 else start[:2])
        top, left = (max(min(axis) - _BEYOND_BOUNDS, EDGE) for axis in (rows, columns))
        bottom, right = (min(max(axis) + _BEYOND_BOUNDS, SIDE - EDGE - 1) for axis in (rows, columns))
        terrain = world.layers, world.penalties, world.storeys, world.shape
        scratch = self._store, self._queue, self._index
        count, found = _search(*terrain, *scratch, start, goal, (top, left, bottom, right), slack, optimistic)
        self.nodes = self._store[:count]
        return found


def spot_of(node: np.void) -> Spot:
    """Return the row, column and level of a node."""
    return int(node["row"]), int(node["column"]), int(node["level"])


@borrowing
@inlined
def _footing(
    layers: np.ndarray, storeys: np.ndarray, shape: Shape, row: int, column: int, level: int, unseen: int
) -> tuple[int, float, bool, bool]:
    """On coming to a column from `level`: the level there, its cost, and whether it has floor or is a ledge."""
    # From above, each tread hides a part of the next, so the longer the gap the deeper the step that may follow.
    down = shape.climb + min(unseen, 4) * (storeys[level] > STOREY_TOLERANCE)
    lowest, count = level - down, down + shape.climb + 1
    # The top of a riser will do for a step up, since a tread above the camera cannot be seen.
    risers = stretch(layers, SOLID, row, column, level + 2, shape.climb - 1) << (down + 2)
    trail = stretch(layers, TRAIL, row, column, lowest, count)
    floors = stretch(layers, FLOOR, row, column, lowest, count) | risers or trail
    if floors:
        rises, level = lowest + highest(floors) > level, lowest + highest(floors)
        if rises and not trail and stretch(layers, SOLID, row, column, level + 2, shape.top - 1):
            return level, np.inf, True, False  # That was the foot of something taller.
    cost = 1.0
    for ring in range(2, -1, -1):
        # On stairs, the steps further up are not in the way.
        clear = shape.climb + 1 + (3 * ring + 3) * (storeys[level] > STOREY_TOLERANCE)
        if not stretch(layers, NEAR + ring, row, column, level + clear, max(shape.top - clear + 1, 1)):
            break
        cost = _COST_IN_MARGIN[max(ring - 1, 0)] if ring or trail else np.inf
    if floors:
        return level, cost, True, False
    below = stretch(layers, FLOOR, row, column, lowest - _DEEPEST_DROP, _DEEPEST_DROP)
    return level, cost, False, (below | stretch(layers, HOLE, row, column, level - 2, 5)) != 0


@borrowing
@inlined
def _first_in(nodes: np.ndarray, count: int, index: np.ndarray, row: int, column: int) -> int:
    number = index[row, column]
    return number if number < count and nodes[number].row == row and nodes[number].column == column else -1


@borrowing
@inlined
def _near_level(nodes: np.ndarray, number: int, level: int, tolerance: int) -> int:
    """A node or a sibling of it that is within `tolerance` of `level`, or -1."""
    while number >= 0 and abs(nodes[number].level - level) > tolerance:
        number = nodes[number].sibling
    return number


@kernel
def _search(
    layers: np.ndarray,
    penalties: np.ndarray,
    storeys: np.ndarray,
    shape: Shape,
    nodes: np.ndarray,
    queue: np.ndarray,
    index: np.ndarray,
    start: Spot,
    goal: Spot,
    window: tuple[int, int, int, int],
    slack: float,
    optimistic: bool,
) -> tuple[int, int]:
    """A*, or Dijkstra's search if the goal's row is negative. Returns the number of nodes, and the goal's."""
    first = nodes[0]
    first.row, first.column, first.level = start
    first.parent, first.sibling, first.unseen, first.distance, first.cost, first.ledge = 0, -1, 0, 0, 1, False
    index[start[0], start[1]], queue[0].place = 0, NOT_QUEUED
    size, count, found, limit = enqueue(queue, 0, 0, np.float32(0)), 1, -1, np.inf
    while size and queue[0].priority <= limit and count + 8 < len(nodes):
        number, size = dequeue(queue, size), size - 1
        node = nodes[number]
        at_goal = abs(node.row - goal[0]) <= 1 and abs(node.column - goal[1]) <= 1  # Its own cell may be in a margin.
        if at_goal and found < 0 and abs(node.level - goal[2]) < 16:
            found, limit = number, node.distance + slack
        if node.ledge or node.unseen > _MOST_UNSEEN or not 64 < node.level < LEVELS - 64:
            continue
        for row in range(max(node.row - 1, window[0]), min(node.row + 1, window[2]) + 1):
            for column in range(max(node.column - 1, window[1]), min(node.column + 1, window[3]) + 1):
                head = _first_in(nodes, count, index, row, column)
                other = _near_level(nodes, head, node.level, 0)
                if other < 0:
                    level, cost, known, ledge = _footing(layers, storeys, shape, row, column, node.level, node.unseen)
                    if cost == np.inf:
                        continue
                    other = _near_level(nodes, head, level, 2)
                    if other < 0:
                        other, count, new = count, count + 1, nodes[count]
                        index[row, column], new.sibling, queue[other].place = other, head, NOT_QUEUED
                        viewed = stretch(layers, VIEWED, row, column, level, 1) != 0
                        assumed = (viewed or optimistic) and storeys[level] <= STOREY_TOLERANCE
                        new.row, new.column, new.level, new.distance, new.ledge = row, column, level, np.inf, ledge
                        new.unseen = 0 if known or assumed else node.unseen + 1
                        new.cost = (cost + penalties[row, column]) * (1.0 if known or viewed else _COST_UNSEEN)
                length = CELL * (1.0 if row == node.row or column == node.column else math.sqrt(2))
                distance = node.distance + length * (node.cost + nodes[other].cost) / 2
                if distance < nodes[other].distance - 1e-4:
                    nodes[other].distance, nodes[other].parent = distance, number
                    size = enqueue(queue, size, other, np.float32(distance + _least_to(goal, row, column)))
    return count, found


@inlined
def _least_to(goal: Spot, row: int, column: int) -> float:
    down, across = abs(row - goal[0]), abs(column - goal[1])
    return CELL * (max(down, across) + 0.414 * min(down, across)) if goal[0] >= 0 else 0.0


@kernel
def _path(nodes: np.ndarray, last: int) -> np.ndarray:
    length, number = 1, last
    while number:
        length, number = length + 1, nodes[number].parent
    path = np.empty(length, NODE)
    for place in range(length - 1, -1, -1):
        path[place], last = nodes[last], nodes[last].parent
    return path


@kernel
def _heading_costs(
    nodes: np.ndarray, index: np.ndarray, path: np.ndarray, row: float, column: float, headings: np.ndarray, step: float
) -> np.ndarray:
    """After the step, the path is rejoined in a straight line, wherever that is cheapest."""
    costs, near = np.full(len(headings), np.inf), path[min(2, len(path) - 1)].level
    for choice in range(len(headings)):
        end = row + step * math.cos(headings[choice]), column + step * math.sin(headings[choice])
        for place in range(_LOOKAHEAD_STRIDE, _LOOKAHEAD, _LOOKAHEAD_STRIDE):
            node = path[min(place, len(path) - 1)]
            rejoining = _line_cost(nodes, index, end, (node.row + 0.5, node.column + 0.5), near, node.level)
            costs[choice] = min(costs[choice], rejoining + path[-1].distance - node.distance)
        costs[choice] += _line_cost(nodes, index, (row, column), end, path[0].level, near)
    return costs


@inlined
def _line_cost(
    nodes: np.ndarray, index: np.ndarray, start: tuple[float, float], end: tuple[float, float], low: int, high: int
) -> float:
    length = math.hypot(end[0] - start[0], end[1] - start[1])
    samples, total = int(length / 0.8) + 1, 0.0
    for sample in range(1, samples + 1):
        share = sample / samples
        row = min(max(int(start[0] + share * (end[0] - start[0])), 0), SIDE - 1)
        column = min(max(int(start[1] + share * (end[1] - start[1])), 0), SIDE - 1)
        head = _first_in(nodes, len(nodes), index, row, column)
        number = _near_level(nodes, head, int(low + share * (high - low)), 7)
        total += _COST_BLOCKED if number < 0 else nodes[number].cost + _COST_OF_LEDGE * nodes[number].ledge
    return total / samples * length * CELL
