"""Poses and paths, in the one frame that is used inside.

That is metres with Y up, forward along -Z at yaw 0, positive yaw to the left, and quaternions as x, y, z, w.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np


def yaw_of(rotation_xyzw: Sequence[float]) -> float:
    """Return which way `rotation_xyzw` faces, seen from above. It need not have unit length."""
    x, y, z, w = rotation_xyzw
    return math.atan2(2 * (x * z + w * y), w * w - x * x - y * y + z * z)


def tilt_of(rotation_xyzw: Sequence[float]) -> float:
    """Return how far above the horizon `rotation_xyzw` faces."""
    x, y, z, w = rotation_xyzw
    return math.atan2(2 * (w * x - y * z), math.hypot(2 * (x * z + w * y), w * w - x * x - y * y + z * z))


def is_upright(rotation_xyzw: Sequence[float]) -> bool:
    """Return whether `rotation_xyzw` is a turn about Y, to within a degree."""
    x, y, z, w = rotation_xyzw
    return math.hypot(x, z) < math.tan(math.radians(1) / 2) * math.hypot(y, w)


def rotation_of(yaw: float) -> tuple[float, float, float, float]:
    """Return the quaternion of a body that faces `yaw`."""
    return 0.0, math.sin(yaw / 2), 0.0, math.cos(yaw / 2)


def camera_rotation_of(yaw: float, tilt: float) -> tuple[float, float, float, float]:
    """Return the quaternion of a camera that faces `yaw` and looks up by `tilt`."""
    _, y, _, w = rotation_of(yaw)
    sine, cosine = math.sin(tilt / 2), math.cos(tilt / 2)
    return w * sine, y * cosine, -y * sine, w * cosine


def to_z_up(points: Any) -> np.ndarray:
    """Return `points` in NavArena's and ROS's frame, which has Z up and yaw 0 along +X."""
    return np.asarray(points, float)[..., [0, 2, 1]] * (1, -1, 1) + 0.0


def from_z_up(points: Any) -> np.ndarray:
    """Return `points` of the Z-up frame in ours."""
    return np.asarray(points, float)[..., [0, 2, 1]] * (1, 1, -1) + 0.0


def z_up_rotation_of(yaw: float) -> tuple[float, float, float, float]:
    """Return the quaternion, in the Z-up frame, of a body that faces `yaw` in ours."""
    _, z, _, w = rotation_of(math.remainder(yaw + math.pi / 2, math.tau))
    return 0.0, 0.0, z, w


def yaw_of_z_up(rotation_xyzw: Sequence[float]) -> float:
    """Return the yaw in our frame of `rotation_xyzw`, a quaternion of the Z-up frame."""
    x, y, z, w = rotation_xyzw
    return math.remainder(math.atan2(2 * (x * y + w * z), w * w + x * x - y * y - z * z) - math.pi / 2, math.tau)


def rotations_of(yaws: np.ndarray) -> np.ndarray:
    """Return an (N, 4) array of the quaternions of `yaws`."""
    rotations = np.zeros((len(yaws), 4), np.float32)
    rotations[:, 1], rotations[:, 3] = np.sin(yaws / 2), np.cos(yaws / 2)
    return rotations


def lengths_along(points: np.ndarray) -> np.ndarray:
    return np.append(0, np.sqrt(np.square(np.diff(points, axis=0)).sum(axis=1)).cumsum())


def points_at(distances: np.ndarray, along: np.ndarray, points: np.ndarray) -> np.ndarray:
    """`along` is how far along the path each of its `points` is."""
    return np.column_stack([np.interp(distances, along, axis) for axis in points.T])
