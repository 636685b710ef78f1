"""The tree of nodes that carries agents and their sensors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from navarena_gym.dropin import rotations
from navarena_gym.dropin.magnum.angles import radians_of
from navarena_gym.dropin.magnum.quaternions import Quaternion
from navarena_gym.dropin.magnum.ranges import Range3D
from navarena_gym.dropin.magnum.transformations import Matrix4
from navarena_gym.dropin.magnum.vectors import Vector3
from navarena_gym.dropin.rotations import Point, Rotation, as_point


class SceneNode:
    """A rigid pose within a parent's frame.

    Methods that end in `_local` work in the node's own frame, and the others in its parent's.

    Attributes:
        xyz: The translation, as a plain tuple.
        xyzw: The rotation, as a plain tuple.
        node_sensors: The sensors that ride on this node's children, by uuid.
    """

    def __init__(self, parent: "SceneNode | None" = None) -> None:
        self.parent = parent
        self.xyz: Point = rotations.ORIGIN
        self.xyzw: Rotation = rotations.IDENTITY
        self.node_sensors: dict[str, Any] = {}

    def create_child(self) -> "SceneNode":
        """Return a new node whose parent is this one."""
        return SceneNode(self)

    @property
    def subtree_sensors(self) -> dict[str, Any]:
        """The same as `node_sensors`, since only an agent's own node has any."""
        return self.node_sensors

    @property
    def translation(self) -> Vector3:
        return Vector3(self.xyz)

    @translation.setter
    def translation(self, value: Any) -> None:
        self.xyz = as_point(value)

    @property
    def rotation(self) -> Quaternion:
        return Quaternion.from_xyzw(self.xyzw)

    @rotation.setter
    def rotation(self, value: Quaternion) -> None:
        self.xyzw = rotations.normalized(value.xyzw)

    @property
    def transformation(self) -> Matrix4:
        return Matrix4.from_(rotations.as_rows(self.xyzw), self.xyz)

    @transformation.setter
    def transformation(self, value: Any) -> None:
        rows = np.asarray(value, float)
        self.xyz, self.xyzw = as_point(rows[:3, 3]), rotations.from_rows(rows[:3, :3].tolist())

    def transformation_matrix(self) -> Matrix4:
        return self.transformation

    def world_pose(self) -> tuple[Point, Rotation]:
        """Return the position and the rotation in the world's frame."""
        (x, y, z), rotation, ancestor = self.xyz, self.xyzw, self.parent
        while ancestor is not None:
            if ancestor.parent is None and (ancestor.xyz, ancestor.xyzw) == (rotations.ORIGIN, rotations.IDENTITY):
                break  # The root seldom moves, and measures ask for poses many times a step.
            x, y, z = rotations.rotate(ancestor.xyzw, (x, y, z))
            x, y, z = x + ancestor.xyz[0], y + ancestor.xyz[1], z + ancestor.xyz[2]
            rotation, ancestor = rotations.multiply(ancestor.xyzw, rotation), ancestor.parent
        return (x, y, z), rotation

    def place_in_world(self, position: Point, rotation: Rotation | None = None) -> None:
        """Set the position, and the rotation if one is given, in the world's frame."""
        origin, parent_rotation = self.parent.world_pose() if self.parent else (rotations.ORIGIN, rotations.IDENTITY)
        to_parent = rotations.inverse(parent_rotation)
        self.xyz = as_point(rotations.rotate(to_parent, (a - b for a, b in zip(position, origin))))
        if rotation is not None:
            self.xyzw = rotations.normalized(rotations.multiply(to_parent, rotation))

    @property
    def absolute_translation(self) -> Vector3:
        return Vector3(self.world_pose()[0])

    def absolute_transformation(self) -> Matrix4:
        position, rotation = self.world_pose()
        return Matrix4.from_(rotations.as_rows(rotation), position)

    absolute_transformation_matrix = absolute_transformation

    def reset_transformation(self) -> None:
        self.xyz, self.xyzw = rotations.ORIGIN, rotations.IDENTITY

    def translate(self, offset: Any) -> None:
        x, y, z = as_point(offset)
        self.xyz = as_point((self.xyz[0] + x, self.xyz[1] + y, self.xyz[2] + z))

    # In Habitat this too takes an offset in the parent's frame. Controls rely on it: they turn the offset themselves.
    translate_local = translate

    def turn_local(self, radians: float, axis: Point) -> None:
        """Rotate about an axis of the node's own frame, by a plain number of radians."""
        self.xyzw = rotations.normalized(rotations.multiply(self.xyzw, rotations.about_axis(radians, axis)))

    def rotate_local(self, angle: Any, normalized_axis: Any) -> None:
        self.turn_local(radians_of(angle), as_point(normalized_axis))

    def rotate(self, angle: Any, normalized_axis: Any) -> None:
        turn = rotations.about_axis(radians_of(angle), normalized_axis)
        self.xyzw = rotations.normalized(rotations.multiply(turn, self.xyzw))

    def rotate_x(self, angle: Any) -> None:
        self.rotate(angle, rotations.X_AXIS)

    def rotate_y(self, angle: Any) -> None:
        self.rotate(angle, rotations.Y_AXIS)

    def rotate_z(self, angle: Any) -> None:
        self.rotate(angle, rotations.Z_AXIS)

    def rotate_x_local(self, angle: Any) -> None:
        self.rotate_local(angle, rotations.X_AXIS)

    def rotate_y_local(self, angle: Any) -> None:
        self.rotate_local(angle, rotations.Y_AXIS)

    def rotate_z_local(self, angle: Any) -> None:
        self.rotate_local(angle, rotations.Z_AXIS)


class _RootNode(SceneNode):
    def __init__(self, measure_scene: Callable[[], Range3D]) -> None:
        super().__init__()
        self.compute_cumulative_bb = measure_scene

    @property
    def cumulative_bb(self) -> Range3D:
        """The box round the scene."""
        return self.compute_cumulative_bb()


class SceneGraph:
    """Holds a root node, under which an agent can be made without a simulator."""

    def __init__(self, measure_scene: Callable[[], Range3D] = Range3D) -> None:
        self._root = _RootNode(measure_scene)

    def get_root_node(self) -> SceneNode:
        return self._root
