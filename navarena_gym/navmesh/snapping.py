"""Finds the point of the surface that stands for a point in space.

Each polygon near the point gets a score, and the least wins. A polygon that lies under or over the point scores the
square of however much the gap in height exceeds a step, so the storey that one stands on scores 0. Any other scores the
squared distance to its outline. A grid in plan lists the polygons of each cell, and a polygon's box gives a bound on
its score, so most are never scored.
"""

from typing import Any

import numpy as np

from navarena_gym.kernels.decorators import borrowing, inlined, subroutine
from navarena_gym.navmesh.geometry import INFINITY, ZERO, Point, blend, nearest_on_segment, point_at, squared_distance
from navarena_gym.navmesh.layout import NO_POLYGON, Surface

_PLAN_REACH, _HEIGHT_REACH = np.float32(2), np.float32(4)


@borrowing
@subroutine
def snap(surface: Surface, point: Point) -> tuple[int, Point]:
    """The best polygon within reach and the point on it; NO_POLYGON if there is none."""
    header = surface.header[0]
    best_polygon, best_point, best_score = NO_POLYGON, point, INFINITY
    # The point's own cell nearly always settles it. If not, its best score limits how far to look.
    for widened in (False, True):
        reach = min(np.sqrt(best_score), _PLAN_REACH) if widened else ZERO
        first_x, last_x = _cell_range(header, 0, point[0], reach)
        first_z, last_z = _cell_range(header, 1, point[2], reach)
        for cell_x in range(first_x, last_x + 1):
            row = cell_x * header.cell_counts[1]
            for entry in range(surface.cell_starts[row + first_z], surface.cell_starts[row + last_z + 1]):
                index = surface.cell_polygons[entry]
                if _may_score_within(surface.polygons[index], point, header.climb, reach, best_score):
                    score, candidate = _score(surface, surface.polygons[index], point)
                    if score < best_score or (score == best_score and index < best_polygon):
                        best_polygon, best_point, best_score = index, candidate, score
        if best_score == 0:
            break
    return best_polygon, best_point


@inlined
def _cell_range(header: Any, axis: int, coordinate: Any, reach: Any) -> tuple[int, int]:
    last = np.float32(header.cell_counts[axis] - 1)
    low = (coordinate - reach - header.origin[axis]) / header.cell_size
    high = (coordinate + reach - header.origin[axis]) / header.cell_size
    # Written so that NaN falls in cell 0.
    return int(min(low, last)) if low > 0 else 0, int(min(high, last)) if high > 0 else 0


@inlined
def _may_score_within(polygon: Any, point: Point, climb: Any, reach: Any, score: Any) -> bool:
    x = max(polygon.lower[0] - point[0], point[0] - polygon.upper[0], ZERO)
    y = max(polygon.lower[1] - point[1], point[1] - polygon.upper[1], ZERO)
    z = max(polygon.lower[2] - point[2], point[2] - polygon.upper[2], ZERO)
    beyond_climb = max(y - climb, ZERO)
    least_score = x * x + z * z + beyond_climb * beyond_climb
    return bool(x <= reach and z <= reach and y <= _HEIGHT_REACH and least_score <= score)


@inlined
def _score(surface: Surface, polygon: Any, point: Point) -> tuple[Any, Point]:
    if covers(polygon, point):
        height = height_on(surface, polygon, point)
        beyond_climb = max(abs(point[1] - height) - surface.header[0].climb, ZERO)
        return beyond_climb * beyond_climb, (point[0], height, point[2])
    nearest = _nearest_on_details(surface, polygon, point, np.bool_(True))
    return squared_distance(point, nearest), nearest


@subroutine
def covers(polygon: Any, point: Point) -> bool:
    """Whether the polygon holds the point in plan, by counting the edges that a ray along +X crosses."""
    inside = False
    previous = point_at(polygon.corners, polygon.corner_count - 1)
    for index in range(polygon.corner_count):
        corner = point_at(polygon.corners, index)
        if (corner[2] > point[2]) != (previous[2] > point[2]):
            edge_x = (previous[0] - corner[0]) * (point[2] - corner[2]) / (previous[2] - corner[2]) + corner[0]
            inside ^= point[0] < edge_x
        previous = corner
    return inside


@borrowing
@subroutine
def height_on(surface: Surface, polygon: Any, point: Point) -> Any:
    """The height of the polygon's detail triangles over a point that it covers."""
    for index in range(polygon.first_triangle, polygon.first_triangle + polygon.triangle_count):
        corners = surface.triangles[index].corners
        a, b, c = point_at(corners, 0), point_at(corners, 1), point_at(corners, 2)
        x, z = point[0] - a[0], point[2] - a[2]
        area = (c[0] - a[0]) * (b[2] - a[2]) - (c[2] - a[2]) * (b[0] - a[0])
        toward_b = (c[0] - a[0]) * z - (c[2] - a[2]) * x
        toward_c = (b[2] - a[2]) * x - (b[0] - a[0]) * z
        if area < 0:
            area, toward_b, toward_c = -area, -toward_b, -toward_c
        if area >= 1e-6 and toward_b >= 0 and toward_c >= 0 and toward_b + toward_c <= area:
            return a[1] + ((c[1] - a[1]) * toward_c + (b[1] - a[1]) * toward_b) / area
    # Rounding left the point between two triangles.
    return _nearest_on_details(surface, polygon, point, np.bool_(False))[1]


@subroutine
def _nearest_on_details(surface: Surface, polygon: Any, point: Point, outline_only: Any) -> Point:
    nearest, least = point_at(polygon.corners, 0), INFINITY
    for index in range(polygon.first_triangle, polygon.first_triangle + polygon.triangle_count):
        triangle = surface.triangles[index]
        for edge in range(3):
            if triangle.on_outline[edge] or not outline_only:
                a, b = point_at(triangle.corners, edge), point_at(triangle.corners, (edge + 1) % 3)
                squared_gap, fraction = nearest_on_segment(point, a, b)
                if squared_gap < least:
                    nearest, least = blend(a, b, fraction), squared_gap
    return nearest
