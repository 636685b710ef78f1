"""Rotations as plain tuples (x, y, z, w). A step needs a few dozen of these operations, which arrays would slow."""

import math
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

Point = tuple[float, float, float]
Rotation = tuple[float, float, float, float]

ORIGIN: Point = (0.0, 0.0, 0.0)
IDENTITY: Rotation = (0.0, 0.0, 0.0, 1.0)
X_AXIS: Point = (1.0, 0.0, 0.0)
Y_AXIS: Point = (0.0, 1.0, 0.0)
Z_AXIS: Point = (0.0, 0.0, 1.0)


def as_point(values: Any) -> Point:
    """Return three numbers, from any sequence or a column, rounded to `float32` as Habitat stores them."""
    try:
        x, y, z = array("f", values.ravel().tolist() if isinstance(values, np.ndarray) else list(values))
    except (TypeError, ValueError):
        raise TypeError(f"a point or a vector must be three numbers, not {values!r}") from None
    return x, y, z


def about_axis(radians: float, axis: Iterable[float]) -> Rotation:
    """Return the counter-clockwise rotation about a unit axis."""
    x, y, z = axis
    sine = math.sin(radians / 2)
    return x * sine, y * sine, z * sine, math.cos(radians / 2)


def between(first: Any, second: Any) -> Rotation:
    """Return the least rotation that turns one direction into another."""
    start, end = (np.array(vector, float) / np.linalg.norm(vector) for vector in (first, second))
    halfway = start + end
    if not np.linalg.norm(halfway) <= 1e-4:
        x, y, z = np.cross(start, halfway).tolist()
        return normalized((x, y, z, float(start @ halfway)))
    # Any axis across opposite vectors would do. The most upright one keeps an agent on its feet.
    upright = np.array(Y_AXIS if abs(start[1]) < 0.9 else X_AXIS)
    x, y, z = (upright - (upright @ start) * start).tolist()
    return normalized((x, y, z, 0.0))


def multiply(outer: Rotation, inner: Rotation) -> Rotation:
    """Return the rotation that applies `inner` and then `outer`."""
    ax, ay, az, aw = outer
    bx, by, bz, bw = inner
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def inverse(rotation: Rotation) -> Rotation:
    """Return the opposite of a rotation of unit length."""
    x, y, z, w = rotation
    return -x, -y, -z, w


def normalized(rotation: Rotation) -> Rotation:
    """Return the rotation at unit length."""
    x, y, z, w = rotation
    length = math.sqrt(x * x + y * y + z * z + w * w) or math.nan
    return x / length, y / length, z / length, w / length


def rotate(rotation: Rotation, vector: Iterable[float]) -> Point:
    """Return a vector turned by a rotation of unit length."""
    x, y, z, w = rotation
    vx, vy, vz = vector
    tx, ty, tz = 2 * (y * vz - z * vy), 2 * (z * vx - x * vz), 2 * (x * vy - y * vx)
    return vx + w * tx + y * tz - z * ty, vy + w * ty + z * tx - x * tz, vz + w * tz + x * ty - y * tx


def as_rows(rotation: Rotation) -> np.ndarray:
    """Return the 3 by 3 matrix of a rotation."""
    return np.array([rotate(rotation, axis) for axis in (X_AXIS, Y_AXIS, Z_AXIS)]).T


def from_rows(rows: Sequence[Sequence[float]]) -> Rotation:
    """Return the rotation of an orthonormal 3 by 3 matrix."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rows
    # Each candidate is the answer times one of its own components. The one taken has a component far from zero.
    if xx + yy + zz > 0:
        return normalized((zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz))
    if xx >= max(yy, zz):
        return normalized((1 + xx - yy - zz, xy + yx, xz + zx, zy - yz))
    if yy >= zz:
        return normalized((xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx))
    return normalized((xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy))


def yaw_tilt_roll(rotation: Rotation) -> tuple[float, float, float]:
    """Return a camera's rotation as the renderers take it: a turn to the left, a tilt up, and a roll to the right."""
    right, up, back = (rotate(rotation, axis) for axis in (X_AXIS, Y_AXIS, Z_AXIS))
    level = math.hypot(back[0], back[2])
    tilt = math.atan2(-back[1], level)
    if level < 1e-6:  # Straight up or down, a roll is the same as a turn.
        return math.atan2(-right[2], right[0]), tilt, 0.0
    return math.atan2(back[0], back[2]), tilt, math.atan2(-right[1], up[1])
