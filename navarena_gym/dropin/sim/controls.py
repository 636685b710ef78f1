"""What actions do to an agent's body or to its sensors."""

import abc
import math
from collections.abc import Callable
from typing import Any, ClassVar

import attrs

from navarena_gym.dropin import rotations
from navarena_gym.dropin.rotations import X_AXIS, Y_AXIS, Z_AXIS, Point
from navarena_gym.dropin.sim.noise import global_generator
from navarena_gym.dropin.sim.registry import registry
from navarena_gym.dropin.sim.scene_graph import SceneNode
from navarena_gym.navmesh.stepping import COLLISION_SLACK
from navarena_gym.simulators.noise import PyRobotMotionNoise


@attrs.define(slots=False)
class ActuationSpec:
    """The size of an action.

    Args:
        amount: Metres for a move, and degrees for a turn.
        constraint: For a control that looks around, the most degrees that a sensor may point away from straight ahead.
    """

    amount: float
    constraint: float | None = None


@attrs.define(slots=False)
class PyRobotNoisyActuationSpec(ActuationSpec):
    """The size of a `pyrobot_noisy_*` action, and its noise.

    Args:
        robot: `"LoCoBot"` or `"LoCoBot-Lite"`.
        controller: `"ILQR"`, `"Proportional"` or `"Movebase"`.
        noise_multiplier: Scales every error.
    """

    robot: str = "LoCoBot"
    controller: str = "ILQR"
    noise_multiplier: float = 1.0

    def __attrs_post_init__(self) -> None:
        self.noise()

    def noise(self) -> PyRobotMotionNoise:
        """Return the model that these settings describe."""
        return PyRobotMotionNoise(self.robot, self.controller, self.noise_multiplier)


@attrs.define(slots=False)
class SceneNodeControl(abc.ABC):
    """The base of the controls. Subclass it, and give the subclass to `registry.register_move_fn`.

    Args:
        body_action: Whether it is called with the agent's own node, or else with each sensor's.
    """

    body_action: bool = False

    @abc.abstractmethod
    def __call__(self, scene_node: SceneNode, actuation_spec: Any) -> None:
        """Move or turn the node, with no regard for walls."""


def _move(node: SceneNode, right: float, up: float, back: float) -> None:
    node.translate(rotations.rotate(node.xyzw, (right, up, back)))


class _Move(SceneNodeControl):
    direction: ClassVar[Point]

    def __call__(self, scene_node: SceneNode, actuation_spec: ActuationSpec) -> None:
        _move(scene_node, *(actuation_spec.amount * component for component in self.direction))


class _Turn(SceneNodeControl):
    axis: ClassVar[Point]
    sign: ClassVar[int]

    def __call__(self, scene_node: SceneNode, actuation_spec: ActuationSpec) -> None:
        angle = math.radians(self.sign * actuation_spec.amount)
        if actuation_spec.constraint is not None and self.axis != Z_AXIS:
            x, y, z = rotations.rotate(scene_node.xyzw, Z_AXIS)
            present = math.atan2(-y if self.axis == X_AXIS else x, z)
            limit = math.radians(actuation_spec.constraint)
            angle = min(max(present + angle, -limit), limit) - present
        scene_node.turn_local(angle, self.axis)


class _NoisyMotion(SceneNodeControl):
    forward: ClassVar[int] = 0
    turn: ClassVar[int] = 0

    def __call__(self, scene_node: SceneNode, actuation_spec: PyRobotNoisyActuationSpec) -> None:
        amount = actuation_spec.amount
        motion = actuation_spec.noise().apply(
            self.forward * amount, self.turn * math.radians(amount), global_generator()
        )
        _move(scene_node, -motion.left, 0, -motion.forward)
        scene_node.turn_local(motion.turn, Y_AXIS)


def _register(name: str, kind: type, *, body_action: bool, **settings: Any) -> type:
    control = type(name.title().replace("_", ""), (kind,), {"__module__": __name__, **settings})
    return registry.register_move_fn(control, name=name, body_action=body_action)


MoveForward = _register("move_forward", _Move, body_action=True, direction=(0, 0, -1))
MoveBackward = _register("move_backward", _Move, body_action=True, direction=(0, 0, 1))
MoveLeft = _register("move_left", _Move, body_action=True, direction=(-1, 0, 0))
MoveRight = _register("move_right", _Move, body_action=True, direction=(1, 0, 0))
MoveUp = _register("move_up", _Move, body_action=False, direction=(0, 1, 0))
MoveDown = _register("move_down", _Move, body_action=False, direction=(0, -1, 0))
LookLeft = _register("look_left", _Turn, body_action=False, axis=Y_AXIS, sign=1)
LookRight = _register("look_right", _Turn, body_action=False, axis=Y_AXIS, sign=-1)
LookUp = _register("look_up", _Turn, body_action=False, axis=X_AXIS, sign=1)
LookDown = _register("look_down", _Turn, body_action=False, axis=X_AXIS, sign=-1)
RotateSensorClockwise = _register("rotate_sensor_clockwise", _Turn, body_action=False, axis=Z_AXIS, sign=1)
RotateSensorAntiClockwise = _register("rotate_sensor_anti_clockwise", _Turn, body_action=False, axis=Z_AXIS, sign=-1)
registry.register_move_fn(LookLeft, name="turn_left", body_action=True)
registry.register_move_fn(LookRight, name="turn_right", body_action=True)
PyrobotNoisyMoveForward = _register("pyrobot_noisy_move_forward", _NoisyMotion, body_action=True, forward=1)
PyrobotNoisyMoveBackward = _register("pyrobot_noisy_move_backward", _NoisyMotion, body_action=True, forward=-1)
PyrobotNoisyTurnLeft = _register("pyrobot_noisy_turn_left", _NoisyMotion, body_action=True, turn=1)
PyrobotNoisyTurnRight = _register("pyrobot_noisy_turn_right", _NoisyMotion, body_action=True, turn=-1)


def _pass_through_walls(start: Any, end: Any) -> Any:
    return end


def _find_control(name: str) -> SceneNodeControl:
    if (control := registry.get_move_fn(name)) is None:
        raise AssertionError(f"No control named {name!r} is registered")  # Habitat's callers catch this type.
    return control


@attrs.define(slots=False)
class ObjectControls:
    """Applies controls to nodes.

    Args:
        move_filter_fn: Takes where a node was and where a control put it, and returns where it may be. A simulator
            sets its `step_filter` here.
    """

    move_filter_fn: Callable[[Any, Any], Any] = _pass_through_walls

    @staticmethod
    def is_body_action(action_name: str) -> bool:
        """Return whether the control of this name moves the body, and not only the sensors."""
        return _find_control(action_name).body_action

    def action(self, obj: SceneNode, action_name: str, actuation_spec: Any, apply_filter: bool = True) -> bool:
        """Apply a control to a node, and return whether `move_filter_fn` cut the move short, which is a collision."""
        start = obj.absolute_translation
        _find_control(action_name)(obj, actuation_spec)
        if not apply_filter:
            return False
        target = obj.absolute_translation
        end = rotations.as_point(self.move_filter_fn(start, target))
        obj.place_in_world(end)
        return math.dist(start, end) ** 2 + float(COLLISION_SLACK) < math.dist(start, target) ** 2

    __call__ = action
