"""Points and segments in kernels. "Plan" means seen from above, ignoring height.

Everything is float32, as in Habitat: rounding decides ties between routes, and so it shows in scores.
"""

from typing import Any

import numpy as np

from navarena_gym.kernels.decorators import inlined

Point = tuple[Any, Any, Any]

ZERO, HALF, ONE, INFINITY = np.float32(0), np.float32(0.5), np.float32(1), np.float32(np.inf)


@inlined
def point_at(rows: np.ndarray, index: int) -> Point:
    return rows[index, 0], rows[index, 1], rows[index, 2]


@inlined
def as_point(vector: np.ndarray) -> Point:
    return vector[0], vector[1], vector[2]


@inlined
def store_point(vector: np.ndarray, point: Point) -> None:
    vector[0], vector[1], vector[2] = point


@inlined
def blend(a: Point, b: Point, fraction: Any) -> Point:
    return a[0] + (b[0] - a[0]) * fraction, a[1] + (b[1] - a[1]) * fraction, a[2] + (b[2] - a[2]) * fraction


@inlined
def midpoint(a: Point, b: Point) -> Point:
    return (a[0] + b[0]) * HALF, (a[1] + b[1]) * HALF, (a[2] + b[2]) * HALF


@inlined
def squared_distance(a: Point, b: Point) -> Any:
    x, y, z = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    return x * x + y * y + z * z


@inlined
def distance(a: Point, b: Point) -> Any:
    return np.sqrt(squared_distance(a, b))


@inlined
def leftness(origin: Point, ahead: Point, point: Point) -> Any:
    """Twice the plan area of the triangle: positive if `point` is left of the ray from `origin` through `ahead`."""
    return (point[0] - origin[0]) * (ahead[2] - origin[2]) - (ahead[0] - origin[0]) * (point[2] - origin[2])


@inlined
def nearest_on_segment(point: Point, a: Point, b: Point) -> tuple[Any, Any]:
    """The squared plan distance to a segment, and the fraction along it of the nearest point."""
    along_x, along_z = b[0] - a[0], b[2] - a[2]
    squared_length = along_x * along_x + along_z * along_z
    fraction = along_x * (point[0] - a[0]) + along_z * (point[2] - a[2])
    fraction = min(max(fraction / squared_length, ZERO), ONE) if squared_length > 0 else ZERO
    x, z = a[0] + fraction * along_x - point[0], a[2] + fraction * along_z - point[2]
    return x * x + z * z, fraction


@inlined
def crossing_fraction(start: Point, end: Point, a: Point, b: Point) -> Any:
    """How far from `a` to `b` the two segments meet in plan; -1 if they do not."""
    step_x, step_z = end[0] - start[0], end[2] - start[2]
    edge_x, edge_z = b[0] - a[0], b[2] - a[2]
    offset_x, offset_z = start[0] - a[0], start[2] - a[2]
    skew = step_x * edge_z - step_z * edge_x
    if abs(skew) < 1e-6:
        return -ONE
    along_step = (edge_x * offset_z - edge_z * offset_x) / skew
    along_edge = (step_x * offset_z - step_z * offset_x) / skew
    return along_edge if 0 <= along_step <= 1 and 0 <= along_edge <= 1 else -ONE


@inlined
def displaced(point: Point, yaw: float, forward: float, left: float) -> Point:
    """Where a body at `point`, facing `yaw`, would be after moving on a level floor."""
    sine, cosine = np.sin(yaw), np.cos(yaw)
    return (
        point[0] + np.float32(-sine * forward - cosine * left),
        point[1],
        point[2] + np.float32(-cosine * forward + sine * left),
    )
