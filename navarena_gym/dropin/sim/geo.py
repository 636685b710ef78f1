"""`habitat_sim.geo`: the directions of Habitat's frame."""

import itertools
from typing import Any

import attrs
import numpy as np

from navarena_gym.dropin.magnum.ranges import Range3D
from navarena_gym.dropin.magnum.vectors import Vector3
from navarena_gym.dropin.sim.points import PointArray

__all__ = ["BACK", "FRONT", "GRAVITY", "LEFT", "RIGHT", "UP", "Ray", "get_transformed_bb"]

# These are made while habitat-lab is still importing, before its version is known.
RIGHT, UP, BACK = (axis.view(PointArray) for axis in np.eye(3, dtype=np.float32))
LEFT, GRAVITY, FRONT = -RIGHT, -UP, -BACK


@attrs.define
class Ray:
    """A half line."""

    origin: Vector3 = attrs.field(factory=Vector3, converter=Vector3)
    direction: Vector3 = attrs.field(factory=Vector3, converter=Vector3)


def get_transformed_bb(box: Range3D, transformation: Any) -> Range3D:
    """Return the least box along the axes that holds a box after a `Matrix4` has moved it."""
    corners = [transformation.transform_point(corner) for corner in itertools.product(*zip(box.min, box.max))]
    return Range3D(np.min(corners, axis=0), np.max(corners, axis=0))
