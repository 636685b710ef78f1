"""Finds the nearest edge of the surface."""

import numpy as np

from navarena_gym.kernels.decorators import kernel
from navarena_gym.navmesh.geometry import as_point, blend, nearest_on_segment, point_at, store_point
from navarena_gym.navmesh.layout import NO_POLYGON, next_corner, open_surface
from navarena_gym.navmesh.snapping import snap


@kernel
def find_nearest_wall(address: int, point: np.ndarray, reach: float, found: np.ndarray) -> float:
    """Measure, in plan, from the place where a point snaps to the nearest wall that can be walked to.

    Args:
        address: The navmesh's.
        point: Three `float32`.
        reach: How far to look.
        found: Two rows of three `float32`. The first receives the snapped point, and the second the point of the wall
            if there is one within reach.

    Returns:
        The distance; `reach` if there is no nearer wall, and infinity if the point is nowhere near the surface.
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
