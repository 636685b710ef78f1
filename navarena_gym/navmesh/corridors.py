"""Habitat's route between two points: A* over polygons, then a string pulled through them.

A* finds the *corridor*, a chain of polygons from the start's to the goal's. Each polygon is one node, placed at the
middle of the portal through which the search first reached it. The funnel algorithm then pulls a string taut through
the corridor's portals, so that it bends only at corners of walls. Its length is the geodesic distance.

Since A* measures between the middles of portals, it may choose a corridor that does not hold the true shortest path.
The result is then a little too long. Scores depend on that, so it is kept.
"""

from typing import Any, NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import as_index, borrowing, inlined, subroutine
from navarena_gym.navmesh.geometry import (
    INFINITY,
    ONE,
    ZERO,
    Point,
    as_point,
    blend,
    distance,
    leftness,
    midpoint,
    nearest_on_segment,
    point_at,
    squared_distance,
    store_point,
)
from navarena_gym.navmesh.layout import NO_POLYGON, Surface, next_corner
from navarena_gym.navmesh.searching import NOT_QUEUED, Scratch, dequeue, enqueue, forget_polygons
from navarena_gym.navmesh.snapping import covers

_HEURISTIC_SCALE = np.float32(0.999)
_SAME_POINT, _ON_PORTAL = np.float32(1 / 16384**2), np.float32(1e-6)


class Bend(NamedTuple):
    """A corner of the pulled string."""

    point: Point
    portal: int  # The next portal to pass: the one that leaves polygon `portal` of the corridor.


@borrowing
@subroutine
def find_corridor(surface: Surface, scratch: Scratch, first: int, start: Point, last: int, end: Point) -> int:
    """Fill `scratch.corridor` with the polygons from `first` to `last`. Returns how many; 0 if there is no way."""
    nodes, queue = scratch.nodes, scratch.queue
    forget_polygons(scratch, len(surface.polygons))
    _discover(scratch, first, start, ZERO)
    nodes[first].cost, nodes[first].estimate, nodes[first].parent = ZERO, ZERO, NO_POLYGON
    size = enqueue(queue, as_index(0), first, ZERO)
    while size:
        current = dequeue(queue, size)
        size -= 1
        if current == last:
            return _trace_back(scratch, last)
        polygon, node = surface.polygons[current], nodes[current]
        for edge in range(polygon.corner_count):
            neighbour = as_index(polygon.neighbours[edge])
            if neighbour == NO_POLYGON or neighbour == node.parent:
                continue
            if not scratch.seen[neighbour]:
                a, b = point_at(polygon.corners, edge), point_at(polygon.corners, next_corner(polygon, edge))
                middle = midpoint(a, b)
                _discover(
                    scratch, neighbour, middle, distance(middle, end) * (ONE if neighbour == last else _HEURISTIC_SCALE)
                )
            reached = nodes[neighbour]
            cost = node.cost + distance(as_point(node.position), as_point(reached.position))
            if cost + reached.remaining < reached.estimate:
                reached.cost, reached.estimate, reached.parent = cost, cost + reached.remaining, current
                size = enqueue(queue, size, neighbour, reached.estimate)
    return 0


@inlined
def _discover(scratch: Scratch, polygon: Any, position: Point, remaining: Any) -> None:
    """A polygon's node stays where the search first reached it."""
    scratch.seen[polygon] = True
    store_point(scratch.nodes[polygon].position, position)
    scratch.nodes[polygon].remaining, scratch.nodes[polygon].estimate = remaining, INFINITY
    scratch.queue[polygon].place = NOT_QUEUED


@inlined
def _trace_back(scratch: Scratch, last: int) -> int:
    length, polygon = 0, last
    while polygon != NO_POLYGON and length < len(scratch.corridor):
        length, polygon = length + 1, scratch.nodes[polygon].parent
    polygon = last
    for place in range(length - 1, -1, -1):
        scratch.corridor[place], polygon = polygon, scratch.nodes[polygon].parent
    return length


@subroutine
def clamp_to_polygon(polygon: Any, point: Point) -> Point:
    """The point itself, at whatever height, if the polygon covers it; otherwise the nearest point of the outline."""
    if covers(polygon, point):
        return point
    nearest, least = point, INFINITY
    for edge in range(polygon.corner_count):
        a, b = point_at(polygon.corners, edge), point_at(polygon.corners, next_corner(polygon, edge))
        squared_gap, fraction = nearest_on_segment(point, a, b)
        if squared_gap < least:
            nearest, least = blend(a, b, fraction), squared_gap
    return nearest


@borrowing
@subroutine
def next_bend(surface: Surface, corridor: np.ndarray, length: int, apex: Bend, end: Point) -> Bend:
    """Where the string from `apex` to `end` next bends. Its portal is `length` once it has arrived.

    The funnel is the wedge of directions in which a straight line from the apex passes every portal so far. Each
    portal's left end may move the wedge's left side inward, and its right end the right side. When one side would cross
    the other, no straight line goes on, so the string bends round the corner that holds the other side.
    """
    left = right = apex
    for portal in range(apex.portal, length):
        if portal + 1 < length:
            portal_right, portal_left = _portal(surface.polygons[corridor[portal]], corridor[portal + 1])
            if portal == 0 and nearest_on_segment(apex.point, portal_right, portal_left)[0] < _ON_PORTAL:
                continue
        else:
            portal_right = portal_left = end
        if leftness(apex.point, left.point, portal_left) <= 0:
            if not (_coincide(apex.point, left.point) or leftness(apex.point, right.point, portal_left) > 0):
                return Bend(right.point, max(right.portal, apex.portal + 1))
            left = Bend(portal_left, portal + 1)
        if leftness(apex.point, right.point, portal_right) >= 0:
            if not (_coincide(apex.point, right.point) or leftness(apex.point, left.point, portal_right) < 0):
                return Bend(left.point, max(left.portal, apex.portal + 1))
            right = Bend(portal_right, portal + 1)
    return Bend(end, length)


@borrowing
@subroutine
def pull_string(surface: Surface, corridor: np.ndarray, length: int, apex: Bend, end: Point) -> Any:
    """The length of the string from `apex` to `end`."""
    total = ZERO
    while apex.portal < length:
        bend = next_bend(surface, corridor, length, apex, end)
        total, apex = total + distance(apex.point, bend.point), bend
    return total + distance(apex.point, end)


@inlined
def _portal(polygon: Any, neighbour: int) -> tuple[Point, Point]:
    edge = 0
    while polygon.neighbours[edge] != neighbour and edge + 1 < polygon.corner_count:
        edge += 1
    return point_at(polygon.corners, edge), point_at(polygon.corners, next_corner(polygon, edge))


@inlined
def _coincide(a: Point, b: Point) -> bool:
    return squared_distance(a, b) < _SAME_POINT
