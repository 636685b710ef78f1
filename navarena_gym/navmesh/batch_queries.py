"""The kernels behind `NavMesh`'s queries. Each takes the address of a packed navmesh, and fills the arrays given."""

import numpy as np

from navarena_gym.kernels.decorators import as_index, kernel
from navarena_gym.navmesh.corridors import Bend, clamp_to_polygon, find_corridor, next_bend
from navarena_gym.navmesh.geometry import INFINITY, as_point, blend, nearest_on_segment, point_at, store_point
from navarena_gym.navmesh.goals import nearest_goal
from navarena_gym.navmesh.layout import NO_POLYGON, next_corner, open_surface
from navarena_gym.navmesh.searching import new_scratch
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


@kernel
def find_nearest_wall(address: int, point: np.ndarray, reach: float, found: np.ndarray) -> float:
    """Return the plan distance from where `point` snaps to the nearest wall that can be walked to, or else `reach`.

    The rows of `found` receive the snapped point and the wall's. A point that does not snap gives infinity.
    """
    surface = open_surface(address)
    first, centre = snap(surface, as_point(point))
    if first == NO_POLYGON:
        return np.inf
    store_point(found[0], centre)
    least = np.float32(reach) * np.float32(reach)
    seen, queue = np.zeros(len(surface.polygons), np.bool_), np.empty(len(surface.polygons), np.int64)
    seen[first], queue[0] = True, first
    visited, queued = 0, 1
    while visited < queued:
        polygon = surface.polygons[queue[visited]]
        visited += 1
        for edge in range(polygon.corner_count):
            a, b = point_at(polygon.corners, edge), point_at(polygon.corners, next_corner(polygon, edge))
            squared_gap, fraction = nearest_on_segment(centre, a, b)
            neighbour = polygon.neighbours[edge]
            if squared_gap > least:
                continue
            if neighbour == NO_POLYGON:
                least = squared_gap
                store_point(found[1], blend(a, b, fraction))
            elif not seen[neighbour]:
                seen[neighbour], queue[queued] = True, neighbour
                queued += 1
    return np.sqrt(least)
