"""The oracle of continuous actions: where to head for, and at what speeds."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from navarena_gym.core.protocols import Protocol
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.sampling.oracle import arrival_radius

# The shortest way grazes every corner, where the least error would be a collision.
_CLEARANCE = 0.2
_STOPPING_SHARE = 0.6  # Of the arrival radius, which leaves room for an imitator's errors.
_AT_THE_CORNER = 0.01


class Aim(NamedTuple):
    """A point to head for.

    Attributes:
        bearing: Radians to the left of the agent's heading.
        distance: The metres to it, in plan view.
        is_last: Whether it is the goal.
    """

    bearing: float
    distance: float
    is_last: bool


def aim_of(navmesh: NavMesh, protocol: Protocol, position: np.ndarray, yaw: float, goals: np.ndarray) -> Aim | None:
    """Return the next point on the way to the nearest of `goals`, or None at that goal or if there is no way."""
    path = navmesh.path(position, goals)
    points = [complex(x, z) for x, _, z in path.tolist()]
    left = sum(abs(end - start) for start, end in itertools.pairwise(points))
    if left < _STOPPING_SHARE * arrival_radius(protocol):
        return None
    here = complex(position[0], position[2])
    corner = next((index for index, point in enumerate(points) if index and abs(point - here) > _AT_THE_CORNER), -1)
    target, is_last = points[corner], corner in (-1, len(points) - 1)
    if not is_last:
        target = _clear_of(navmesh, position, path[corner], _unit(target - here) - _unit(points[corner + 1] - target))
    offset = target - here
    return Aim(math.remainder(math.atan2(-offset.real, -offset.imag) - yaw, math.tau), abs(offset), is_last)


def _clear_of(navmesh: NavMesh, position: np.ndarray, corner: np.ndarray, outward: complex) -> complex:
    """A point beside `corner` that is in sight of `position`. In a narrow gap it is about the middle."""
    push = 2 * _CLEARANCE * _unit(outward)
    beside = (corner + navmesh.step(corner, corner + (push.real, 0, push.imag))) / 2
    is_in_sight = abs(navmesh.step(position, beside, allow_sliding=False) - beside)[::2].max() < _AT_THE_CORNER
    return complex(*(beside if is_in_sight else corner)[::2])


def _unit(vector: complex) -> complex:
    return vector / (abs(vector) or 1)


def speeds_toward(aim: Aim, protocol: Protocol) -> tuple[float, float]:
    """Return the linear and angular speed that head for `aim`, and that `protocol`'s base can brake from in time."""
    lag = protocol.time_step + 2 * protocol.latency
    angle = abs(aim.bearing)
    angular = min(
        angle / lag,
        math.radians(protocol.max_angular_speed or math.inf),
        math.sqrt(math.radians(protocol.max_angular_accel) * angle) if protocol.max_angular_accel else math.inf,
    )
    room = aim.distance + _CLEARANCE * (not aim.is_last)
    linear = min(
        room / lag,
        protocol.max_linear_speed or protocol.step_size / protocol.time_step,
        math.sqrt(protocol.max_linear_accel * room) if protocol.max_linear_accel else math.inf,
    )
    linear *= max(math.cos(aim.bearing), 0) ** 4
    if angular <= 1.01 * math.radians(protocol.stop_angular_speed):  # It must not pass for a stop.
        linear = max(linear, 1.01 * protocol.stop_linear_speed)
    return linear, math.copysign(angular, aim.bearing)
