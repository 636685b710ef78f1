"""Plans the turns and forward steps that bring an agent to a goal.

Steering at the next corner of the shortest path gets stuck: turns are coarse, and without sliding a step that
touches a wall ends there. So this searches over what the steps really do, guided by geodesic distance.

A node of the search is a *stride*: some turns, and then one forward step. It is weighted A*, which trusts the remaining
distance more than the cost so far, and it is lazy. A stride is first queued under a guess from its heading. Only when
it comes to the front is the step really taken and the distance measured, and it is then queued again under the truth.
Strides that end in a cell which another has reached are dropped.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.kernels.decorators import as_index, inlined, kernel, subroutine
from navarena_gym.navmesh.corridors import Bend, clamp_to_polygon, find_corridor, next_bend, pull_string
from navarena_gym.navmesh.geometry import INFINITY, Point, as_point, displaced, distance, store_point
from navarena_gym.navmesh.goals import nearest_goal
from navarena_gym.navmesh.layout import NO_POLYGON, Surface, open_surface
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.navmesh.searching import NOT_QUEUED, QUEUED, Scratch, dequeue, enqueue, new_scratch
from navarena_gym.navmesh.snapping import snap
from navarena_gym.navmesh.stepping import fell_short, step

# Costs are in forward steps. Turns are cheap, since scores count distance, but not free, or the agent would weave.
_COST_OF_A_RADIAN, _COST_OF_A_COLLISION = 0.45, 0.5
_GREED = 1.5
# Both are powers of two, since they also size a hash table.
_MOST_STRIDES = 1 << 18
_STRIDES_TO_A_HORIZON = 1 << 11

_STRIDE = np.dtype(
    [
        ("position", np.float32, (3,)),
        ("parent", np.int32),
        ("heading", np.int32),  # Net left turns since the start.
        ("cost", np.float32),
        ("taken", np.bool_),  # Until then, position and priority are a guess: most strides never need more.
        ("remaining", np.float32),
        ("bearing", np.float32),  # The yaw of the shortest path from here.
    ],
    align=True,
)


class Gait(NamedTuple):
    step_size: float
    turn_angle: float  # Radians.
    allow_sliding: bool


def plan_strides(
    navmesh: NavMesh,
    gait: Gait,
    position: ArrayLike,
    yaw: float,
    goals: np.ndarray,
    radius: float,
    horizon: float = math.inf,
) -> tuple[list[int], np.ndarray]:
    """Plan a walk that ends within `radius` of a goal or, failing that, as near as the search came.

    `goals` come from `navmesh.locate`. The walk also ends once it has come `horizon` metres nearer, which saves most of
    the search. The result is the left turns before each forward step, and the positions with the start first.
    """
    gait = Gait(float(gait.step_size), float(gait.turn_angle), bool(gait.allow_sliding))
    # A small search is cheaper to set up, and is enough for a short walk unless the way is tight.
    for size in [_STRIDES_TO_A_HORIZON] * (horizon < math.inf) + [_MOST_STRIDES]:
        strides = np.empty(size, _STRIDE)
        strides[0] = (position, -1, 0, 0, False, 0, 0)
        index, is_done = _search(navmesh.address, gait, float(yaw), goals, float(radius), float(horizon), strides)
        if is_done:
            break
    backward, parents = [], strides["parent"]
    while index >= 0:
        backward.append(index)
        index = parents[index]
    plan = np.array(backward[::-1])
    headings = strides["heading"][plan]
    return (headings[1:] - headings[:-1]).tolist(), strides["position"][plan]


@kernel
def _search(
    address: int, gait: Gait, yaw: float, goals: np.ndarray, radius: float, horizon: float, strides: np.ndarray
) -> tuple[int, bool]:
    """Return the index of the walk's last stride, and whether a larger search would give the same."""
    surface = open_surface(address)
    scratch = new_scratch(len(surface.polygons))
    at_start, nearest = nearest_goal(surface, scratch, goals, as_point(strides[0].position), INFINITY)
    if not radius <= at_start < INFINITY:
        return 0, True
    queue, visited = np.empty(len(strides), QUEUED), np.zeros(len(strides), np.bool_)
    cell = min(gait.step_size / 5, radius / 3)
    most_turns = int(math.pi / gait.turn_angle + 0.5)
    _survey(surface, scratch, strides[0], goals[nearest])
    queue[0].place = NOT_QUEUED
    size, count, best = enqueue(queue, as_index(0), as_index(0), np.float32(0)), 1, 0
    while size and count + 2 * most_turns < len(strides) - 1:
        index = dequeue(queue, size)
        size -= 1
        stride = strides[index]
        if not stride.taken:
            end = _take(surface, scratch, gait, yaw, strides[stride.parent], stride)
            if _has_arrived(surface, scratch, goals, end, radius):
                return index, True
            if _first_visit(visited, end, cell):
                _survey(surface, scratch, stride, goals[nearest])
                if stride.remaining < strides[0].remaining - horizon:
                    return index, True
                size = enqueue(queue, size, index, _priority(gait, stride.cost, stride.remaining))
                best = index if stride.remaining < strides[best].remaining else best
            continue
        for turns in range(-most_turns, most_turns + 1):
            child = strides[count]
            child.parent, child.heading, child.taken = index, stride.heading + turns, False
            child.cost = stride.cost + 1 + abs(turns) * gait.turn_angle * _COST_OF_A_RADIAN
            progress = gait.step_size * math.cos(yaw + child.heading * gait.turn_angle - stride.bearing)
            queue[count].place = NOT_QUEUED
            size = enqueue(queue, size, count, _priority(gait, child.cost, stride.remaining - progress))
            count += 1
    return best, False


@inlined
def _priority(gait: Gait, cost: Any, remaining: Any) -> Any:
    return np.float32(cost + _GREED * remaining / gait.step_size)


@inlined
def _take(surface: Surface, scratch: Scratch, gait: Gait, yaw: float, parent: Any, stride: Any) -> Point:
    start = as_point(parent.position)
    target = displaced(start, yaw + stride.heading * gait.turn_angle, gait.step_size, 0.0)
    end = step(surface, scratch, start, target, gait.allow_sliding)
    store_point(stride.position, end)
    stride.cost += _COST_OF_A_COLLISION * fell_short(start, target, end)
    return end


@subroutine
def _survey(surface: Surface, scratch: Scratch, stride: Any, goal: Any) -> None:
    """Note how far the goal is from a stride's end, and which way."""
    position, end = as_point(stride.position), as_point(goal.point)
    stride.taken, stride.remaining, stride.bearing = True, INFINITY, 0
    first, snapped = snap(surface, position)
    if first == NO_POLYGON:
        return
    length = find_corridor(surface, scratch, first, snapped, as_index(goal.polygon), as_point(goal.snapped))
    if length:
        start = Bend(clamp_to_polygon(surface.polygons[first], position), 0)
        bend = next_bend(surface, scratch.corridor, length, start, end)
        stride.remaining = distance(start.point, bend.point) + pull_string(surface, scratch.corridor, length, bend, end)
        stride.bearing = math.atan2(position[0] - bend.point[0], position[2] - bend.point[2])


@inlined
def _has_arrived(surface: Surface, scratch: Scratch, goals: np.ndarray, position: Point, radius: float) -> bool:
    for goal in goals:
        if distance(position, as_point(goal.point)) < radius:
            return nearest_goal(surface, scratch, goals, position, INFINITY)[0] < radius
    return False


@inlined
def _first_visit(visited: np.ndarray, position: Point, cell: float) -> bool:
    x, y, z = int(np.floor(position[0] / cell)), int(np.floor(position[1])), int(np.floor(position[2] / cell))
    slot = (x * 73856093 + y * 19349663 + z * 83492791) & (len(visited) - 1)
    first, visited[slot] = not visited[slot], True
    return first
