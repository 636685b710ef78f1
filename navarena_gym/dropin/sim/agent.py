"""Agents, their settings and their states."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
import quaternion

from navarena_gym.dropin import rotations
from navarena_gym.dropin.magnum.quaternions import Quaternion
from navarena_gym.dropin.rotations import Rotation
from navarena_gym.dropin.sim.controls import ActuationSpec, ObjectControls
from navarena_gym.dropin.sim.errors import assert_obj_valid
from navarena_gym.dropin.sim.scene_graph import SceneNode
from navarena_gym.dropin.sim.sensor_specs import SensorSpec
from navarena_gym.dropin.sim.sensors import CameraSensor, SensorSuite
from navarena_gym.dropin.versions import followed_version

_UNIT_TOLERANCE = 1e-3  # Of the squared length.


@attrs.define(slots=False)
class ActionSpec:
    """One action of an agent.

    Args:
        name: The name of a control in the registry.
        actuation: What that control is given.
    """

    name: str
    actuation: Any = None


def _as_xyzw(rotation: Any) -> Rotation:
    if isinstance(rotation, quaternion.quaternion):
        return rotation.x, rotation.y, rotation.z, rotation.w
    x, y, z, w = rotation.xyzw if isinstance(rotation, Quaternion) else map(float, rotation)
    return x, y, z, w


@attrs.define(slots=False, eq=False, on_setattr=attrs.setters.NO_OP)
class SixDOFPose:
    """A position and a rotation in the world's frame.

    Args:
        position: Metres, with Y up.
        rotation: A `np.quaternion` of unit length, or its four numbers as x, y, z, w.

    Raises:
        ValueError: The position is not finite, or the rotation is not of unit length.
    """

    position: Any = attrs.field(factory=lambda: np.zeros(3))
    rotation: Any = attrs.field(factory=lambda: quaternion.quaternion(1, 0, 0, 0))

    def __attrs_post_init__(self) -> None:
        self.checked()

    def checked(self) -> tuple[rotations.Point, Rotation]:
        """Return the position and the rotation as plain tuples, or raise as the constructor does."""
        position, rotation = rotations.as_point(self.position), _as_xyzw(self.rotation)
        if not abs(sum(position)) < np.inf:
            raise ValueError(f"a position must be finite, not {self.position}")
        if not abs(sum(value * value for value in rotation) - 1) <= _UNIT_TOLERANCE:
            raise ValueError(f"a rotation must be a quaternion of unit length, not {self.rotation}")
        return position, rotations.normalized(rotation)

    @classmethod
    def of_node(cls, node: SceneNode) -> Any:
        """Return a node's pose. It is known to be sound, and measures ask for it many times a step."""
        position, (x, y, z, w) = node.world_pose()
        pose = cls.__new__(cls)
        pose.position, pose.rotation = np.array(position, np.float32), quaternion.quaternion(w, x, y, z)
        return pose


@attrs.define(slots=False, eq=False, on_setattr=attrs.setters.NO_OP)
class AgentState(SixDOFPose):
    """The pose of an agent's feet, and of its sensors.

    Args:
        sensor_states: Each sensor's pose in the world's frame, by uuid.
    """

    sensor_states: dict[str, SixDOFPose] = attrs.field(factory=dict)


def _default_actions() -> dict[Any, ActionSpec]:
    amounts = {"move_forward": 0.25, "turn_left": 10.0, "turn_right": 10.0}
    return {name: ActionSpec(name, ActuationSpec(amount)) for name, amount in amounts.items()}


def _default_sensors() -> list[SensorSpec]:
    return [SensorSpec()] if followed_version() == "0.1.7" else []


@attrs.define
class AgentConfiguration:
    """The settings of an agent. Those from `mass` to `coefficient_of_restitution` are 0.1.7's, which never uses them.

    Args:
        height: The body's, in metres. Like `radius`, it matters only when a navmesh is baked.
        radius: The body's, in metres.
        sensor_specifications: Its sensors.
        action_space: Its actions, under whatever keys `act` and `step` will be given.
    """

    height: float = 1.5
    radius: float = 0.1
    sensor_specifications: list[SensorSpec] = attrs.field(factory=_default_sensors)
    action_space: dict[Any, ActionSpec] = attrs.field(factory=_default_actions)
    body_type: str = "cylinder"
    mass: float = 32.0
    linear_acceleration: float = 20.0
    angular_acceleration: float = 4 * np.pi
    linear_friction: float = 0.5
    angular_friction: float = 1.0
    coefficient_of_restitution: float = 0.0


@attrs.define
class _Body:
    object: SceneNode | None


class Agent:
    """A body that carries sensors and takes actions. A simulator makes its own; `get_agent` returns them.

    Args:
        scene_node: The node that it moves.
        agent_config: Its settings.
        controls: What applies its actions. By default nothing stops it at a wall.
    """

    def __init__(
        self,
        scene_node: SceneNode,
        agent_config: AgentConfiguration | None = None,
        _sensors: SensorSuite | None = None,
        controls: ObjectControls | None = None,
    ) -> None:
        self.body = _Body(scene_node)
        self.controls = controls or ObjectControls()
        self.initial_state: AgentState | None = None
        self._sensors = _sensors or SensorSuite()
        self._on_new_sensors: Callable[[], None] = lambda: None
        self.reconfigure(agent_config or AgentConfiguration())

    @property
    def scene_node(self) -> SceneNode:
        """The node that it moves."""
        assert_obj_valid(self.body)
        return self.body.object  # type: ignore[return-value]

    def reconfigure(self, agent_config: AgentConfiguration, reconfigure_sensors: bool = True) -> None:
        """Take new settings, and unless told otherwise the cameras that they list. The body stays where it is."""
        assert_obj_valid(self.body)
        before = dict(self._sensors)
        if reconfigure_sensors:
            try:
                self._replace_sensors({})
                for spec in agent_config.sensor_specifications:
                    self._add_sensor(spec, modify_agent_config=False)
                self._on_new_sensors()
            except Exception:
                self._replace_sensors(before)
                raise
        self.agent_config = agent_config

    def _replace_sensors(self, sensors: dict[str, CameraSensor]) -> None:
        for holder in (self._sensors, self.scene_node.node_sensors):
            holder.clear()
            holder.update(sensors)

    def _add_sensor(self, spec: SensorSpec, modify_agent_config: bool = True) -> None:
        if spec.uuid in self._sensors:
            raise AssertionError(f"The agent already has a sensor whose uuid is {spec.uuid!r}")
        sensor = self.scene_node.node_sensors[spec.uuid] = CameraSensor(self.scene_node.create_child(), spec)
        self._sensors.add(sensor)
        if modify_agent_config:
            self.agent_config.sensor_specifications.append(spec)

    def act(self, action_id: Any) -> bool:
        """Take an action, without drawing anything."""
        actions = self.agent_config.action_space
        if action_id not in actions:
            raise AssertionError(f"The agent has no action {action_id!r}. It has: {list(actions)}")
        action = actions[action_id]
        if self.controls.is_body_action(action.name):
            return self.controls.action(self.scene_node, action.name, action.actuation, apply_filter=True)
        for sensor in self._sensors.values():
            self.controls.action(sensor.node, action.name, action.actuation, apply_filter=False)
        return False

    def get_state(self) -> AgentState:
        """Return a copy of the poses of the body and the sensors."""
        state = AgentState.of_node(self.scene_node)
        state.sensor_states = {uuid: SixDOFPose.of_node(sensor.node) for uuid, sensor in self._sensors.items()}
        return state

    def set_state(
        self, state: AgentState, reset_sensors: bool = True, infer_sensor_states: bool = True, is_initial: bool = False
    ) -> None:
        """Put the agent somewhere, exactly as given: the position is not snapped to the navmesh.

        Args:
            state: Where to.
            reset_sensors: Whether the sensors first return to the poses in their settings.
            infer_sensor_states: Whether the sensors simply follow the body. If not, those that `state.sensor_states`
                names take the poses there.
            is_initial: Whether a reset of the simulator comes back here.

        Raises:
            ValueError: A pose is not sound, or is for a sensor that the agent lacks. Nothing has moved.
        """
        pose = SixDOFPose.checked(state)
        sensor_poses = {} if infer_sensor_states else {uuid: one.checked() for uuid, one in state.sensor_states.items()}
        if unknown := sensor_poses.keys() - self._sensors.keys():
            raise ValueError(f"The agent has no sensor {min(unknown)!r}. It has: {list(self._sensors)}")
        self.scene_node.xyz, self.scene_node.xyzw = pose
        if reset_sensors:
            for sensor in self._sensors.values():
                sensor.set_transformation_from_spec()
        for uuid, sensor_pose in sensor_poses.items():
            self._sensors[uuid].node.place_in_world(*sensor_pose)
        if is_initial:
            self.initial_state = state

    @property
    def state(self) -> AgentState:
        """The same as `get_state`, and as `set_state` with its defaults."""
        return self.get_state()

    @state.setter
    def state(self, new_state: AgentState) -> None:
        self.set_state(new_state)

    def close(self) -> None:
        """Detach the agent. Any later use raises `InvalidAttachedObject`."""
        self._sensors.clear()
        self.body.object = None
