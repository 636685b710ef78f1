"""`habitat_sim.geo`: the directions of Habitat's frame, and boxes."""

import itertools
import math
from typing import Any

import attrs
import numpy as np

from navarena_gym.dropin import rotations
from navarena_gym.dropin.magnum.ranges import Range3D
from navarena_gym.dropin.magnum.vectors import Vector3
from navarena_gym.dropin.sim.points import PointArray, habitat_point
from navarena_gym.scenes.annotations import OrientedBox

__all__ = ["BACK", "FRONT", "GRAVITY", "LEFT", "OBB", "RIGHT", "UP", "BBox", "Ray", "get_transformed_bb"]

# These are made while habitat-lab is still importing, before its version is known.
RIGHT, UP, BACK = (axis.view(PointArray) for axis in np.eye(3, dtype=np.float32))
LEFT, GRAVITY, FRONT = -RIGHT, -UP, -BACK


@attrs.define
class Ray:
    """A half line."""

    origin: Vector3 = attrs.field(factory=Vector3, converter=Vector3)
    direction: Vector3 = attrs.field(factory=Vector3, converter=Vector3)


@attrs.define(eq=False)
class BBox:
    """A box along the world's axes, as releases before 0.3 give it."""

    center: Any
    sizes: Any


class OBB:
    """An annotated object's box, with its `center`, `sizes` and `half_extents`, and its `rotation` as x, y, z, w."""

    def __init__(self, box: OrientedBox) -> None:
        self._box = box
        self.center, self.sizes, self.half_extents = map(habitat_point, (box.center, box.sizes, box.sizes / 2))
        self.rotation = np.array(rotations.from_rows(box.axes.tolist()), np.float32)

    def closest_point(self, point: Any) -> Any:
        """Return the point of the solid box that is nearest to a point."""
        center, sizes, axes = self._box
        local = (np.array(rotations.as_point(point)) - center) @ axes
        return habitat_point(center + axes @ np.clip(local, -sizes / 2, sizes / 2))

    def distance(self, point: Any) -> float:
        """Return the distance from a point to the solid box."""
        return math.dist(self.closest_point(point), rotations.as_point(point))


def get_transformed_bb(box: Range3D, transformation: Any) -> Range3D:
    """Return the least box along the axes that holds a box after a `Matrix4` has moved it."""
    corners = [transformation.transform_point(corner) for corner in itertools.product(*zip(box.min, box.max))]
    return Range3D(np.min(corners, axis=0), np.max(corners, axis=0))
