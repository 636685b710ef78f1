"""Moves a point along the surface until a wall stops or deflects it.

A search spreads from the start's polygon through portals near the move. If it finds a polygon that covers the target,
the move is free. If not, the move ends on the wall point nearest to the target.

Sliding decides what counts as near. With it, that is any portal in the circle whose diameter is the move, and any point
of a wall, so the body glides along walls and round corners. Without it, only edges that the straight line crosses
count, so the body stops where it hits.
"""

from typing import Any

import numpy as np

from navarena_gym.kernels.decorators import borrowing, inlined, subroutine
from navarena_gym.navmesh.geometry import (
    HALF,
    INFINITY,
    ZERO,
    Point,
    blend,
    crossing_fraction,
    distance,
    nearest_on_segment,
    point_at,
    squared_distance,
)
from navarena_gym.navmesh.layout import NO_POLYGON, Surface, next_corner
from navarena_gym.navmesh.searching import Scratch, forget_polygons
from navarena_gym.navmesh.snapping import covers, height_on, snap

_SEARCH_MARGIN, _NUDGE, COLLISION_SLACK = np.float32(1e-3), np.float32(1e-4), np.float32(1e-5)


@borrowing
@subroutine
def step(surface: Surface, scratch: Scratch, start: Point, target: Point, sliding: bool) -> Point:
    """Where a body at `start` ends up when it tries to reach `target`."""
    first, snapped_start = snap(surface, start)
    if first == NO_POLYGON:
        return start
    island = surface.polygons[first].island
    if not _snaps_to_island(surface, target, island):
        return start
    last, end = _walk(surface, scratch, first, snapped_start, target, sliding)
    if last == NO_POLYGON:
        return start
    polygon = surface.polygons[last]
    if covers(polygon, end):
        end = (end[0], height_on(surface, polygon, end), end[2])
    if not _snaps_to_island(surface, end, island):
        # On a wall of no thickness the point belongs to both sides. Keep it on this one.
        centre = _centre(polygon)
        end = blend(end, centre, _NUDGE / distance(end, centre))
    return end


@inlined
def fell_short(start: Point, target: Point, end: Point) -> bool:
    return squared_distance(start, end) + COLLISION_SLACK < squared_distance(start, target)


@inlined
def _snaps_to_island(surface: Surface, point: Point, island: int) -> bool:
    polygon = snap(surface, point)[0]
    return polygon != NO_POLYGON and surface.polygons[polygon].island == island


@subroutine
def _walk(
    surface: Surface, scratch: Scratch, first: int, start: Point, target: Point, sliding: bool
) -> tuple[int, Point]:
    """Search breadth first for the polygon under the target, or else for the wall point nearest to it."""
    middle = blend(start, target, HALF)
    reach = distance(start, target) * HALF + _SEARCH_MARGIN
    best_polygon, best_point, least_gap = NO_POLYGON, start, INFINITY
    forget_polygons(scratch, len(surface.polygons))
    scratch.seen[first], scratch.corridor[0] = True, first
    visited, queued = 0, 1
    while visited < queued:
        current = scratch.corridor[visited]
        visited += 1
        polygon = surface.polygons[current]
        if covers(polygon, target):
            return current, target
        edge = polygon.corner_count - 1
        for _ in range(polygon.corner_count):
            following = next_corner(polygon, edge)
            a, b = point_at(polygon.corners, edge), point_at(polygon.corners, following)
            neighbour = polygon.neighbours[edge]
            edge = following
            if sliding:
                fraction = nearest_on_segment(target, a, b)[1]
                within_reach = nearest_on_segment(middle, a, b)[0] <= reach * reach
            else:
                fraction = crossing_fraction(start, target, a, b)
                within_reach = fraction >= 0
            if neighbour == NO_POLYGON:
                on_wall = blend(a, b, fraction)
                gap = squared_distance((on_wall[0], target[1], on_wall[2]), target)
                if fraction >= 0 and gap < least_gap:
                    best_polygon, best_point, least_gap = current, on_wall, gap
            elif within_reach and not scratch.seen[neighbour]:
                scratch.seen[neighbour], scratch.corridor[queued] = True, neighbour
                queued += 1
    return best_polygon, best_point


@inlined
def _centre(polygon: Any) -> Point:
    x = y = z = ZERO
    for index in range(polygon.corner_count):
        corner = point_at(polygon.corners, index)
        x, y, z = x + corner[0], y + corner[1], z + corner[2]
    count = np.float32(polygon.corner_count)
    return x / count, y / count, z / count
