"""The quaternion helpers of `habitat_sim.utils.common`. A quaternion here is an `np.quaternion` unless noted."""

import math
from typing import Any

import numpy as np
import quaternion

from navarena_gym.dropin import rotations
from navarena_gym.dropin.magnum.quaternions import Quaternion
from navarena_gym.dropin.magnum.transformations import Matrix4

__all__ = [
    "angle_between_quats",
    "orthonormalize_rotation_shear",
    "quat_from_angle_axis",
    "quat_from_coeffs",
    "quat_from_magnum",
    "quat_from_two_vectors",
    "quat_rotate_vector",
    "quat_to_angle_axis",
    "quat_to_coeffs",
    "quat_to_magnum",
    "random_quaternion",
]


def quat_from_coeffs(coeffs: Any) -> Any:
    """Return the quaternion of four numbers in the order x, y, z, w."""
    x, y, z, w = coeffs
    return quaternion.quaternion(w, x, y, z)


def quat_to_coeffs(quat: Any) -> np.ndarray:
    """Return a quaternion's four numbers in the order x, y, z, w."""
    return np.array([quat.x, quat.y, quat.z, quat.w])


def quat_to_magnum(quat: Any) -> Quaternion:
    """Return the same rotation as a `magnum.Quaternion`."""
    return Quaternion.from_xyzw(quat_to_coeffs(quat))


def quat_from_magnum(quat: Quaternion) -> Any:
    """Return the same rotation as an `np.quaternion`."""
    return quat_from_coeffs(quat.xyzw)


def quat_from_angle_axis(theta: float, axis: Any) -> Any:
    """Return the rotation by `theta` radians about an axis of any length."""
    direction = np.array(axis, float)
    return quaternion.from_rotation_vector(direction * (theta / np.linalg.norm(direction)))


def quat_to_angle_axis(quat: Any) -> tuple[float, np.ndarray]:
    """Return a rotation's angle in radians and its unit axis. For no rotation, the axis is X."""
    vector = quaternion.as_rotation_vector(quat)
    angle = float(np.linalg.norm(vector))
    return (angle, vector / angle) if angle >= 1e-5 else (0.0, np.array(rotations.X_AXIS))


def quat_from_two_vectors(v0: Any, v1: Any) -> Any:
    """Return the least rotation that turns the direction of `v0` into that of `v1`."""
    return quat_from_coeffs(rotations.between(v0, v1))


def angle_between_quats(q1: Any, q2: Any) -> float:
    """Return the radians of the least rotation from one to the other. Either may be a `magnum.Quaternion`."""
    first, second = (quat_from_magnum(one) if isinstance(one, Quaternion) else one for one in (q1, q2))
    between = first.inverse() * second
    return 2 * math.atan2(np.linalg.norm(between.imag), abs(between.real))


def quat_rotate_vector(q: Any, v: Any) -> np.ndarray:
    """Return a vector turned by a quaternion of any length."""
    return np.array(rotations.rotate(rotations.normalized((q.x, q.y, q.z, q.w)), map(float, v)))


def random_quaternion() -> Quaternion:
    """Return a `magnum.Quaternion` drawn evenly from all rotations, by NumPy's global generator."""
    return Quaternion.from_xyzw(rotations.normalized(np.random.normal(size=4).tolist()))


def orthonormalize_rotation_shear(transform: Matrix4) -> Matrix4:
    """Return the transformation without the scale and shear that rounding has added to it."""
    rotation = rotations.from_rows(np.asarray(transform.rotation_shear()).tolist())
    return Matrix4.from_(rotations.as_rows(rotation), transform.translation)
