"""Constant velocities, which habitat-lab's continuous actions integrate. They are in `physics`, but need none."""

import math

import attrs

from navarena_gym.dropin import rotations
from navarena_gym.dropin.magnum.quaternions import Quaternion
from navarena_gym.dropin.magnum.vectors import Vector3


@attrs.define
class RigidState:
    """A rotation and a translation."""

    rotation: Quaternion = attrs.field(factory=Quaternion, converter=Quaternion)
    translation: Vector3 = attrs.field(factory=Vector3, converter=Vector3)


@attrs.define
class VelocityControl:
    """A linear velocity in metres a second and an angular one in radians a second.

    Each counts only if its `controlling_` flag is set, and is in the body's own frame if its `_is_local` flag is.
    """

    linear_velocity: Vector3 = attrs.field(factory=Vector3, converter=Vector3)
    angular_velocity: Vector3 = attrs.field(factory=Vector3, converter=Vector3)
    controlling_lin_vel: bool = False
    controlling_ang_vel: bool = False
    lin_vel_is_local: bool = False
    ang_vel_is_local: bool = False

    def integrate_transform(self, dt: float, rigid_state: RigidState) -> RigidState:
        """Return the state `dt` seconds later. The body moves along the heading that it had, and then turns."""
        position, rotation = rigid_state.translation, rigid_state.rotation

        def in_world(velocity: Vector3, is_local: bool) -> Vector3:
            return rigid_state.rotation.transform_vector(velocity) if is_local else velocity

        if self.controlling_lin_vel:
            position = position + in_world(self.linear_velocity, self.lin_vel_is_local) * dt
        spin = in_world(self.angular_velocity, self.ang_vel_is_local)
        if self.controlling_ang_vel and (speed := math.hypot(*spin)):
            rotation = (Quaternion.from_xyzw(rotations.about_axis(speed * dt, spin / speed)) * rotation).normalized()
        return RigidState(rotation, position)
