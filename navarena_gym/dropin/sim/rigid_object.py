"""An object that stays where it is put."""

import copy
import enum
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_count
from navarena_gym.dropin import rotations
from navarena_gym.dropin.magnum.ranges import Range3D
from navarena_gym.dropin.magnum.vectors import Vector3
from navarena_gym.dropin.sim.errors import refuse, stand_in
from navarena_gym.dropin.sim.kinematics import RigidState, VelocityControl
from navarena_gym.dropin.sim.scene_graph import SceneNode
from navarena_gym.dropin.sim.templates import ObjectAttributes
from navarena_gym.scenes.habitat.composition import Placement
from navarena_gym.scenes.habitat.frames import transform_of

_NEEDING_PHYSICS = "apply_force apply_impulse apply_impulse_torque apply_torque contact_test override_collision_group"


class MotionType(enum.IntEnum):
    """A `KINEMATIC` object can be moved. A `STATIC` one cannot, and can be baked into a navmesh."""

    UNDEFINED = -1
    STATIC = 0
    KINEMATIC = 1
    DYNAMIC = 2


def _of_the_node(name: str) -> Any:
    def move(self: "ManagedRigidObject", value: Any) -> None:
        if self.motion_type != MotionType.STATIC:
            setattr(self.root_scene_node, name, value)

    return property(lambda self: getattr(self.root_scene_node, name), move)


def _on_the_node(name: str) -> Callable[..., None]:
    def move(self: "ManagedRigidObject", *arguments: Any, **keywords: Any) -> None:
        if self.motion_type != MotionType.STATIC:
            getattr(self.root_scene_node, name)(*arguments, *keywords.values())

    return move


def _velocity(name: str) -> Any:
    def push(self: "ManagedRigidObject", value: Any) -> None:
        if any(value):
            refuse(f"An object's {name}", "physics")

    return property(lambda self: Vector3(), push)


class ManagedRigidObject:
    """A rigid object, whose `translation` is that of its centre of mass. As in Habitat, a `STATIC` one ignores moves.

    Attributes:
        object_id: Its number, which another may get once it is removed.
        handle: Its name.
        is_alive: Whether it is still in the scene.
        root_scene_node: The node that carries it.
        velocity_control: Moves it as the simulator steps, if it is set to.
    """

    is_articulated, collidable, awake = False, True, True

    def __init__(
        self,
        template: ObjectAttributes,
        at_origin: Placement,
        bounds: np.ndarray,
        node: SceneNode,
        light_key: str,
    ) -> None:
        self._template, self._at_origin, self._bounds, self._light_key = template, at_origin, bounds, light_key
        self.object_id, self.handle, self.is_alive, self.mass = -1, "", True, template.mass
        self.root_scene_node, self.velocity_control = node, VelocityControl()
        self._semantic_id = at_origin.semantic_id
        self._motion_type: MotionType | None = None  # Until one is set.
        node.cumulative_bb = self.aabb  # type: ignore[attr-defined]
        node.compute_cumulative_bb = lambda: self.aabb  # type: ignore[attr-defined]
        self._start = rotations.ORIGIN, rotations.IDENTITY, MotionType.UNDEFINED  # What a reset gives it.

    translation, rotation, transformation = map(_of_the_node, ("translation", "rotation", "transformation"))
    translate, rotate, rotate_local = map(_on_the_node, ("translate", "rotate", "rotate_local"))
    rotate_x, rotate_y, rotate_z = (_on_the_node(f"rotate_{axis}") for axis in "xyz")
    rotate_x_local, rotate_y_local, rotate_z_local = (_on_the_node(f"rotate_{axis}_local") for axis in "xyz")
    linear_velocity, angular_velocity = map(_velocity, ("linear_velocity", "angular_velocity"))

    @property
    def rigid_state(self) -> RigidState:
        return RigidState(self.rotation, self.translation)

    @rigid_state.setter
    def rigid_state(self, state: RigidState) -> None:
        self.translation, self.rotation = state.translation, state.rotation

    @property
    def motion_type(self) -> MotionType:
        return MotionType.KINEMATIC if self._motion_type is None else self._motion_type

    @motion_type.setter
    def motion_type(self, kind: MotionType) -> None:
        if kind == MotionType.DYNAMIC:
            refuse("MotionType.DYNAMIC", "physics")
        self._motion_type = MotionType(kind)

    @property
    def semantic_id(self) -> int:
        """The value of its pixels in a semantic picture."""
        return self._semantic_id

    @semantic_id.setter
    def semantic_id(self, value: int) -> None:
        check_count("semantic_id", value, least=0, most=2**31 - 1)
        self._semantic_id = int(value)

    @property
    def creation_attributes(self) -> ObjectAttributes:
        """A copy of the template that it was made from."""
        return copy.deepcopy(self._template)

    @property
    def scale(self) -> Vector3:
        return Vector3(self._template.scale)

    @property
    def aabb(self) -> Range3D:
        """The box round it, in its own frame."""
        return Range3D(*self._bounds)

    collision_shape_aabb = aabb

    @property
    def visual_scene_nodes(self) -> list[SceneNode]:
        return [self.root_scene_node]

    def set_light_setup(self, light_setup_key: str) -> None:
        """Light it with the lights under another key."""
        self._light_key = light_setup_key

    def _looks(self) -> tuple[Any, ...]:
        """All that can change in its picture, but for the lights themselves."""
        return self.root_scene_node.world_pose(), self._semantic_id, self._light_key

    def _placement(self) -> Placement:
        position, (x, y, z, w) = self.root_scene_node.world_pose()
        if not np.isfinite([*position, x, y, z, w]).all():
            raise SettingError(
                f"The object {self.handle} is at {position}, turned by {(x, y, z, w)}: that is not finite"
            )
        return replace(self._at_origin, pose=transform_of(position, (w, x, y, z)), semantic_id=self._semantic_id)

    def _reset(self) -> None:
        position, rotation, kind = self._start
        if self._motion_type != MotionType.STATIC:
            self.root_scene_node.xyz, self.root_scene_node.xyzw = position, rotation
        if kind != MotionType.UNDEFINED:
            self._motion_type = kind


for _name in _NEEDING_PHYSICS.split():
    setattr(ManagedRigidObject, _name, stand_in(f"ManagedRigidObject.{_name}", "physics"))
