"""Covers each polygon with triangles that follow the height of the floor.

A polygon is flat, and the stairs or the ramp under it are not. So its edges get a point wherever the floor strays from
them, and that rim is triangulated. Then the sample of the inside that is farthest from the surface is added, until all
are within tolerance. After each, edges are flipped until the triangulation is Delaunay in plan, which avoids slivers.
"""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import as_index, kernel, subroutine
from navarena_gym.navmesh.baking.floor import Floor
from navarena_gym.navmesh.baking.grid import Grid
from navarena_gym.navmesh.baking.polygons import Polygons
from navarena_gym.navmesh.baking.samples import (
    MOST_EDGE_STEPS,
    Ground,
    plan_distance,
    point_at,
    sample_edge,
    sample_inside,
    set_point,
)
from navarena_gym.navmesh.layout import MAX_CORNERS
from navarena_gym.navmesh.settings import BakeSettings

# A triangulation has fewer than twice as many triangles as points, and a file holds 255 for each polygon.
MOST_POINTS = 127

_LEAST_SPACING = 0.9  # Cells. Anything less turns sampling off.
_SLACK = np.float32(1e-4)

# Flips must gain this much, so that rounding cannot make them go round in circles.
_LEAST_GAIN = 1e-9

Triangle = tuple[int, int, int]
Plan = list[float]  # x, z


class Detail(NamedTuple):
    """A row for each polygon. Its points are its corners, then those added on its edges, then those inside."""

    point_counts: np.ndarray
    points: np.ndarray  # (P, 127, 3), in metres from the grid's lower corner
    sides: np.ndarray  # (P, 127): a bit for each side of the polygon that the point lies on
    triangle_counts: np.ndarray
    triangles: np.ndarray  # (P, 254, 3)


def build_detail(polygons: Polygons, floor: Floor, regions: np.ndarray, grid: Grid, settings: BakeSettings) -> Detail:
    spacing = grid.cell_size * np.float32(settings.detail_spacing)
    ground = Ground(
        floor.first_cells,
        floor.levels,
        floor.walkable,
        regions,
        grid.stride,
        grid.depth + 2,
        grid.climb,
        grid.cell_size,
        grid.cell_height,
        spacing if settings.detail_spacing >= _LEAST_SPACING else np.float32(np.inf),
        grid.cell_height * np.float32(settings.detail_error),
    )
    count = len(polygons.corners)
    detail = Detail(
        polygons.corner_counts.copy(),
        np.empty((count, MOST_POINTS, 3), np.float32),
        np.zeros((count, MOST_POINTS), np.uint8),
        np.zeros(count, np.int64),
        np.empty((count, 2 * MOST_POINTS, 3), np.uint8),
    )
    detail.points[:, :MAX_CORNERS] = grid.offsets(polygons.vertices)[polygons.corners]
    across, along = (int(cells * grid.cell_size / ground.spacing) + 3 for cells in (grid.width, grid.depth))
    samples = np.empty((max(across * along, MOST_EDGE_STEPS + 1), 3), np.float32)
    needed, rim = np.empty(MOST_EDGE_STEPS + 1, bool), np.empty(MOST_POINTS, np.int64)

    polygon = -1
    while True:
        polygon, sample_count = _cover_from(polygon + 1, ground, polygons.regions, *detail, samples, needed, rim)
        if polygon == count:
            return detail
        _refine(detail, polygon, samples[:sample_count], ground.tolerance)


def _refine(detail: Detail, polygon: int, samples: np.ndarray, tolerance: np.float32) -> None:
    """Add the sample that lies farthest from the surface until all are within tolerance."""
    points, triangles = detail.points[polygon], detail.triangles[polygon]
    point_count, triangle_count = detail.point_counts[polygon], detail.triangle_counts[polygon]
    while point_count < MOST_POINTS:
        worst, host = _find_worst(points, triangles, triangle_count, samples, len(samples), tolerance)
        if worst < 0:
            break
        points[point_count], samples[worst] = samples[worst], np.nan
        point_count += 1
        refined = _insert_point(points[:point_count], triangles[:triangle_count], host)
        triangle_count = len(refined)
        triangles[:triangle_count] = refined
    detail.point_counts[polygon], detail.triangle_counts[polygon] = point_count, triangle_count


@kernel
def _cover_from(
    first: int,
    ground: Ground,
    regions: np.ndarray,
    point_counts: np.ndarray,
    all_points: np.ndarray,
    all_sides: np.ndarray,
    triangle_counts: np.ndarray,
    all_triangles: np.ndarray,
    samples: np.ndarray,
    needed: np.ndarray,
    rim: np.ndarray,
) -> tuple[int, int]:
    """Triangulate outlines, stopping at a polygon that needs points inside. Returns it and its number of samples."""
    for polygon in range(first, len(regions)):
        points, triangles, corner_count = all_points[polygon], all_triangles[polygon], point_counts[polygon]
        count = _trace_rim(ground, regions[polygon], points, corner_count, all_sides[polygon], rim, samples, needed)
        _zip_rim(points, corner_count, rim, count, triangles)
        point_counts[polygon], triangle_counts[polygon] = count, count - 2
        sample_count = sample_inside(ground, regions[polygon], points, corner_count, samples)
        if _find_worst(points, triangles, count - 2, samples, sample_count, ground.tolerance)[0] >= 0:
            return polygon, sample_count
    return len(regions), 0


@subroutine
def _trace_rim(
    ground: Ground,
    region: int,
    points: np.ndarray,
    corner_count: int,
    sides: np.ndarray,
    rim: np.ndarray,
    samples: np.ndarray,
    needed: np.ndarray,
) -> int:
    """Add points where an edge strays from the floor, and list all in order round the polygon. Returns how many."""
    count, listed, start = corner_count, as_index(0), corner_count - 1
    for end in range(corner_count):
        sides[start] |= 1 << end
        sides[end] |= 1 << end
        rim[listed] = start
        listed += 1
        # The polygons on both sides sample an edge in the same direction, so that their surfaces meet.
        tail, head = point_at(points, start), point_at(points, end)
        backward = tail[0] > head[0] or (tail[0] == head[0] and tail[2] > head[2])
        if backward:
            tail, head = head, tail
        steps = sample_edge(ground, region, tail, head, samples, needed)
        for nth in range(1, steps):
            step = steps - nth if backward else nth
            if needed[step] and count < MOST_POINTS:
                set_point(points, count, point_at(samples, step))
                sides[count], rim[listed] = 1 << end, count
                count, listed = count + 1, listed + 1
        start = end
    return count


@subroutine
def _zip_rim(points: np.ndarray, corner_count: int, rim: np.ndarray, count: int, triangles: np.ndarray) -> None:
    """Start at the corner with the smallest ear, and close the rim up by the shorter of two triangles each time."""
    tip, least = as_index(0), np.float32(np.inf)
    for place in range(count):
        before, after = point_at(points, rim[(place - 1) % count]), point_at(points, rim[(place + 1) % count])
        corner = point_at(points, rim[place])
        perimeter = plan_distance(before, corner) + plan_distance(corner, after) + plan_distance(after, before)
        if rim[place] < corner_count and perimeter < least:
            tip, least = place, perimeter
    ahead, behind = tip + 1, tip - 1
    triangles[0, 0], triangles[0, 1], triangles[0, 2] = rim[tip], rim[ahead % count], rim[behind % count]
    for triangle in range(1, count - 2):
        front, back = rim[ahead % count], rim[behind % count]
        next_front, next_back = rim[(ahead + 1) % count], rim[(behind - 1) % count]
        if _detour(points, front, next_front, back) < _detour(points, front, next_back, back):
            middle, ahead = next_front, ahead + 1
        else:
            middle, behind = next_back, behind - 1
        triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2] = front, middle, back


@subroutine
def _detour(points: np.ndarray, start: int, via: int, end: int) -> np.float32:
    middle = point_at(points, via)
    return plan_distance(point_at(points, start), middle) + plan_distance(middle, point_at(points, end))


@kernel
def _find_worst(
    points: np.ndarray,
    triangles: np.ndarray,
    triangle_count: int,
    samples: np.ndarray,
    sample_count: int,
    tolerance: np.float32,
) -> tuple[int, int]:
    """The sample farthest above or below the surface, and the triangle there; -1 if all are within tolerance."""
    worst, host, worst_error = as_index(-1), as_index(-1), tolerance
    for sample in range(sample_count):
        x, y, z = point_at(samples, sample)
        for triangle in range(triangle_count):
            a = point_at(points, as_index(triangles[triangle, 0]))
            b = point_at(points, as_index(triangles[triangle, 1]))
            c = point_at(points, as_index(triangles[triangle, 2]))
            area = (c[0] - a[0]) * (b[2] - a[2]) - (b[0] - a[0]) * (c[2] - a[2])
            toward_b = ((c[0] - a[0]) * (z - a[2]) - (x - a[0]) * (c[2] - a[2])) / area
            toward_c = ((x - a[0]) * (b[2] - a[2]) - (b[0] - a[0]) * (z - a[2])) / area
            if (toward_b >= -_SLACK) & (toward_c >= -_SLACK) & (toward_b + toward_c <= 1 + _SLACK):
                error = abs(a[1] + (c[1] - a[1]) * toward_c + (b[1] - a[1]) * toward_b - y)
                if error > worst_error:
                    worst, host, worst_error = sample, triangle, error
                break
    return worst, host


def _insert_point(points: np.ndarray, triangles: np.ndarray, host: int) -> list[Triangle]:
    """The last of `points` lies in the triangle `host`. Triangles run counter-clockwise, seen from above."""
    plan, added = points[:, ::2].tolist(), len(points) - 1
    apexes: dict[tuple[int, int], int] = {}  # The third corner of the triangle on the left of each edge.

    def add(a: int, b: int, c: int) -> None:
        apexes[a, b], apexes[b, c], apexes[c, a] = c, a, b

    for a, b, c in triangles.tolist():
        add(a, b, c)
    a, b, c = triangles[host].tolist()
    for tail, head in ((a, b), (b, c), (c, a)):
        add(tail, head, added)

    suspects = [(tail, head) for tail, head in apexes if tail < head]
    flips_left = len(plan) ** 2
    while suspects and flips_left:
        tail, head = suspects.pop()
        left, right = apexes.get((tail, head)), apexes.get((head, tail))
        if left is None or right is None or (left, right) in apexes or (right, left) in apexes:
            continue
        if _is_better_flipped(plan[tail], plan[head], plan[left], plan[right]):
            del apexes[tail, head], apexes[head, tail]
            add(tail, right, left)
            add(head, left, right)
            suspects += [(tail, right), (right, head), (head, left), (left, tail)]
            flips_left -= 1
    return [(a, b, c) for (a, b), c in apexes.items() if a < b and a < c]


def _is_better_flipped(tail: Plan, head: Plan, left: Plan, right: Plan) -> bool:
    """Whether the angles that face the edge add up to more than a half turn, in a quadrilateral that is convex."""
    left_sine, left_cosine = _products(left, tail, head)
    right_sine, right_cosine = _products(right, head, tail)
    if left_sine * right_cosine + left_cosine * right_sine > -_LEAST_GAIN:
        return False
    return min(_products(tail, right, left)[0], _products(head, left, right)[0]) > 0


def _products(origin: Plan, a: Plan, b: Plan) -> tuple[float, float]:
    """The cross and the dot product of the lines from the origin to two points."""
    ax, az, bx, bz = a[0] - origin[0], a[1] - origin[1], b[0] - origin[0], b[1] - origin[1]
    return bx * az - ax * bz, ax * bx + az * bz
