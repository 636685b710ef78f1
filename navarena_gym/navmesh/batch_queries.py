"""Kernels that answer one kind of query for many points of one navmesh."""

import numpy as np

from navarena_gym.kernels.decorators import as_index, kernel
from navarena_gym.navmesh.corridors import Bend, clamp_to_polygon, find_corridor, next_bend
from navarena_gym.navmesh.geometry import INFINITY, as_point, point_at, store_point
from navarena_gym.navmesh.goals import nearest_goal
from navarena_gym.navmesh.layout import NO_POLYGON, open_surface
from navarena_gym.navmesh.scratch import new_scratch
from navarena_gym.navmesh.snapping import snap
from navarena_gym.navmesh.stepping import step


@kernel
def snap_points(address: int, points: np.ndarray, snapped: np.ndarray, polygons: np.ndarray) -> None:
    surface = open_surface(address)
    for index in range(len(points)):
        polygons[index], on_surface = snap(surface, point_at(points, index))
        store_point(snapped[index], on_surface)


@kernel
def step_points(address: int, starts: np.ndarray, targets: np.ndarray, sliding: bool, ends: np.ndarray) -> None:
    surface = open_surface(address)
    scratch = new_scratch(len(surface.polygons))
    for index in range(len(starts)):
        store_point(ends[index], step(surface, scratch, point_at(starts, index), point_at(targets, index), sliding))


@kernel
def find_nearest_goals(
    address: int, starts: np.ndarray, goals: np.ndarray, distances: np.ndarray, nearest: np.ndarray
) -> None:
    surface = open_surface(address)
    scratch = new_scratch(len(surface.polygons))
    for index in range(len(starts)):
        distances[index], nearest[index] = nearest_goal(surface, scratch, goals, point_at(starts, index), INFINITY)


@kernel
def trace_path(address: int, start: np.ndarray, goal: np.void, corners: np.ndarray) -> int:
    """Fill `corners` with the path to a goal that can be reached, and return how many it has."""
    surface = open_surface(address)
    scratch = new_scratch(len(surface.polygons))
    first, snapped = snap(surface, as_point(start))
    if first == NO_POLYGON:
        return 0
    length = find_corridor(surface, scratch, first, snapped, as_index(goal["polygon"]), as_point(goal["snapped"]))
    bend = Bend(clamp_to_polygon(surface.polygons[first], as_point(start)), 0)
    count = 0
    while bend.portal < length:
        store_point(corners[count], bend.point)
        bend = next_bend(surface, scratch.corridor, length, bend, as_point(goal["point"]))
        count += 1
    store_point(corners[count], as_point(goal["point"]))
    return count + 1
