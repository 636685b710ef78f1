"""Plans the turns and forward steps that bring an agent to a goal.

Steering at the next corner of the shortest path gets stuck: turns are coarse, and without sliding a step that
touches a wall ends there. So this searches over what the steps really do, guided by geodesic distance.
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
from navarena_gym.navmesh.queue import NOT_QUEUED, QUEUED, dequeue, enqueue
from navarena_gym.navmesh.scratch import Scratch, new_scratch
from navarena_gym.navmesh.snapping import snap
from navarena_gym.navmesh.stepping import fell_short, step

# Costs are in forward steps. Turns are cheap, since scores count distance, but not free, or the agent would weave.
_COST_OF_A_RADIAN, _COST_OF_A_COLLISION = 0.45, 0.5
_GREED = 1.5
_MOST_STRIDES = 1 << 18
_VISITED_SLOTS = 1 << 18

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
    navmesh: NavMesh, gait: Gait, position: ArrayLike, yaw: float, goals: ArrayLike, radius: float
) -> tuple[list[int], np.ndarray]:
    """For each forward step, the left turns that come before it (negative for right); and the positions, start first.

    The plan ends within `radius` of a goal or, failing that, as near as the search came.
    """
    strides = np.empty(_MOST_STRIDES, _STRIDE)
    strides[0] = (position, -1, 0, 0, False, 0, 0)
    gait = Gait(float(gait.step_size), float(gait.turn_angle), bool(gait.allow_sliding))
    index = _search(navmesh.address, gait, float(yaw), navmesh.locate(goals), float(radius), strides)
    backward, parents = [], strides["parent"]
    while index >= 0:
        backward.append(index)
        index = parents[index]
    plan = strides[backward[::-1]]
    return np.diff(plan["heading"]).tolist(), plan["position"].copy()


@kernel
def _search(address: int, gait: Gait, yaw: float, goals: np.ndarray, radius: float, strides: np.ndarray) -> int:
    surface = open_surface(address)
    scratch = new_scratch(len(surface.polygons))
    at_start, nearest = nearest_goal(surface, scratch, goals, as_point(strides[0].position), INFINITY)
    if not radius <= at_start < INFINITY:
        return 0
    queue, visited = np.empty(len(strides), QUEUED), np.zeros(_VISITED_SLOTS, np.bool_)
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
                return index
            if _first_visit(visited, end, cell):
                _survey(surface, scratch, stride, goals[nearest])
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
    return best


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
    slot = (x * 73856093 + y * 19349663 + z * 83492791) & (_VISITED_SLOTS - 1)
    first, visited[slot] = not visited[slot], True
    return first
