"""Geodesic distance to the nearest of a set of points.

ObjectNav has a thousand view points an episode. Those on one polygon share a search, and a polygon is searched for
again only once the agent has moved far enough that it could be the nearest.

That works by a lower bound on each polygon's distance, kept from step to step: a walk of d metres brings no goal more
than d nearer. The polygon with the least bound is searched first, and any whose bound is above the best distance so far
is skipped. The goals of one polygon also share the string as far as its last common bend.
"""

from typing import Any

import numpy as np

from navarena_gym.kernels.decorators import as_index, borrowing, inlined, kernel, subroutine
from navarena_gym.navmesh.corridors import Bend, clamp_to_polygon, find_corridor, next_bend, pull_string
from navarena_gym.navmesh.geometry import (
    INFINITY,
    ZERO,
    Point,
    as_point,
    distance,
    point_at,
    squared_distance,
    store_point,
)
from navarena_gym.navmesh.layout import NO_POLYGON, Surface, open_surface
from navarena_gym.navmesh.searching import Scratch
from navarena_gym.navmesh.snapping import snap

GOAL = np.dtype(
    [
        ("point", np.float32, (3,)),  # As given, but moved to its polygon's outline if outside it.
        ("snapped", np.float32, (3,)),
        ("polygon", np.int32),
        # The goals of one polygon are adjacent. The first holds these two for the group:
        ("group_end", np.int32),
        ("at_least", np.float32),  # A lower bound on the distance from where the agent now is.
    ],
    align=True,
)
# Comparisons with NaN are false, so a string pulled to this point bends only where every goal's string does.
_ANY_GOAL = (np.float32(np.nan),) * 3


@kernel
def locate_goals(address: int, points: np.ndarray, goals: np.ndarray) -> int:
    """Fill `goals` with those of `points` that are near the surface, and return how many there are."""
    surface = open_surface(address)
    polygons = np.empty(len(points), np.int64)
    snapped = np.empty((len(points), 3), np.float32)
    for index in range(len(points)):
        polygons[index], on_surface = snap(surface, point_at(points, index))
        store_point(snapped[index], on_surface)
    count = 0
    for leader in range(len(points)):
        polygon, group = polygons[leader], count
        if polygon == NO_POLYGON:
            continue
        for index in range(leader, len(points)):
            if polygons[index] == polygon:
                store_point(goals[count].point, clamp_to_polygon(surface.polygons[polygon], point_at(points, index)))
                store_point(goals[count].snapped, point_at(snapped, index))
                goals[count].polygon, polygons[index] = polygon, NO_POLYGON
                count += 1
        goals[group].group_end, goals[group].at_least = count, ZERO
    return count


@borrowing
@subroutine
def nearest_goal(surface: Surface, scratch: Scratch, goals: np.ndarray, position: Point, moved: Any) -> tuple[Any, int]:
    """The distance to the nearest goal and its index; infinity if none can be reached.

    `moved` is how far the agent has walked since the last call with these goals; infinity if that is not known.
    """
    least, nearest = INFINITY, 0
    first, snapped = snap(surface, position)
    if first == NO_POLYGON or not len(goals):
        return least, nearest
    start = clamp_to_polygon(surface.polygons[first], position)
    group = likeliest = _loosen_bounds(goals, moved)
    while True:
        leader = goals[group]
        if surface.polygons[leader.polygon].island != surface.polygons[first].island:
            leader.at_least = INFINITY
        elif not leader.at_least >= least:
            closest = _closest_in_a_straight_line(goals, group, start)
            leader.at_least = distance(start, as_point(goals[closest].point))
            if leader.at_least < least:
                length = find_corridor(
                    surface, scratch, first, snapped, as_index(leader.polygon), as_point(goals[closest].snapped)
                )
                leader.at_least, index = _nearest_of_group(surface, scratch.corridor, length, goals, group, start)
                if leader.at_least < least:
                    least, nearest = leader.at_least, index
        group = leader.group_end if leader.group_end < len(goals) else 0
        if group == likeliest:
            return least, nearest


@inlined
def _loosen_bounds(goals: np.ndarray, moved: Any) -> int:
    """Returns the group whose bound is least: searching for it first rules out the most others."""
    group = likeliest = 0
    while group < len(goals):
        goals[group].at_least -= moved
        if goals[group].at_least < goals[likeliest].at_least:
            likeliest = group
        group = goals[group].group_end
    return likeliest


@inlined
def _closest_in_a_straight_line(goals: np.ndarray, group: int, start: Point) -> int:
    closest, least = group, INFINITY
    for index in range(group, goals[group].group_end):
        squared = squared_distance(start, as_point(goals[index].point))
        if squared < least:
            closest, least = index, squared
    return closest


@inlined
def _nearest_of_group(
    surface: Surface, corridor: np.ndarray, length: int, goals: np.ndarray, group: int, start: Point
) -> tuple[Any, int]:
    least, nearest = INFINITY, group
    if not length:
        return least, nearest
    apex, shared = Bend(start, 0), ZERO
    while goals[group].group_end > group + 1:
        bend = next_bend(surface, corridor, length, apex, _ANY_GOAL)
        if bend.portal >= length:
            break
        apex, shared = bend, shared + distance(apex.point, bend.point)
    for index in range(group, goals[group].group_end):
        end = as_point(goals[index].point)
        if shared + distance(apex.point, end) < least:
            total = shared + pull_string(surface, corridor, length, apex, end)
            if total < least:
                least, nearest = total, index
    return least, nearest
