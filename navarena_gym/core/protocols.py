"""The settings under which a score is comparable: body, cameras, actions and success rule."""

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice, check_count, check_number

SENSORS = ("rgb", "depth", "semantic", "panorama", "panorama_semantic")
LARGEST_PICTURE_SIDE = 8192
MOST_PANORAMA_VIEWS = 360
MOST_STEPS = 1_000_000


class Action(IntEnum):
    """The discrete actions. Only protocols with a `tilt_angle` have the last two."""

    STOP = 0
    FORWARD = 1
    LEFT = 2
    RIGHT = 3
    LOOK_UP = 4
    LOOK_DOWN = 5


class SubtaskAction(IntEnum):
    """The seventh action, of protocols with `subtask_stop`. Programs count on `Action` having six, so it is apart."""

    SUBTASK_STOP = 6


SUBTASK_STOP = SubtaskAction.SUBTASK_STOP
DiscreteAction = Action | SubtaskAction
DISCRETE_ACTIONS: tuple[DiscreteAction, ...] = (*Action, SUBTASK_STOP)


class BodySize(NamedTuple):
    """The size of an upright cylinder, in metres."""

    height: float
    radius: float


class Body(NamedTuple):
    """An upright cylinder, and how finely a navmesh is baked for it. The defaults are Habitat's.

    Attributes:
        height: In metres.
        radius: In metres.
        max_climb: The highest ledge that it steps onto, in metres.
        max_slope: The steepest ramp that it walks on, in degrees.
        cell_size: The width of the bake's cells, in metres.
        cell_height: The height of the bake's cells. The navmesh lies up to this far above the floor.
    """

    height: float = 1.5
    radius: float = 0.1
    max_climb: float = 0.2
    max_slope: float = 45.0
    cell_size: float = 0.05
    cell_height: float = 0.2

    @property
    def has_default_bake(self) -> bool:
        """Whether it differs from Habitat's default body in size at most."""
        return self == Body(self.height, self.radius)


NAVARENA_ROBOT = Body(height=0.8, radius=0.4)  # The default of NavArena's generator and evaluator.


class Mount(NamedTuple):
    """A named camera: its lens in pixels, its place on the robot in metres, and its turns in radians."""

    name: str
    height: int
    width: int
    fx: float
    fy: float
    cx: float
    cy: float
    forward: float
    left: float
    up: float
    yaw: float
    tilt: float
    roll: float

    def check(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"[\w-]+", self.name):
            raise SettingError(f"A camera's name has only letters, digits, _ and -, unlike {self.name!r}")
        for field, value in list(self._asdict().items())[1:]:
            what = f"{field} of camera {self.name}"
            if field in ("height", "width"):
                check_count(what, value, most=LARGEST_PICTURE_SIDE)
            else:
                check_number(what, value, above=0.01 if field in ("fx", "fy") else -1e6, below=1e6)


@dataclass(frozen=True)
class Protocol:
    """The settings under which scores are comparable. The defaults are R2R-CE's.

    Lengths are metres, angles are degrees and sizes are (height, width). Every field but `name` is also an argument of
    each environment. A field that is added later gets a default that leaves earlier results as they were.

    Args:
        name: What `protocol=` and the results call it.
        body_height: The height of the agent's cylinder.
        body_radius: Its radius.
        actions: The action space: `discrete`, `hightolow`, `pose`, `relative`, `velocity` or `waypoint`.
        step_size: The length of a forward step.
        turn_angle: The size of a discrete turn.
        tilt_angle: The size of a look up or down. With None there are no such actions.
        time_step: The seconds that a `velocity` action lasts.
        allow_sliding: Whether a step into a wall slides along it.
        sensors: The pictures in each observation: any of `rgb`, `depth`, `semantic`, `panorama` (which brings
            `panorama_depth`) and `panorama_semantic`.
        rgb_size: The size of `rgb` and `semantic`.
        depth_size: The size of `depth`.
        goal_size: The size of a goal picture, or None for `rgb_size`.
        panorama_views: The number of views in `panorama`.
        hfov: The horizontal field of view.
        depth_hfov: That of the depth camera, or None for `hfov`.
        camera_height: How far the camera is above the agent's position.
        depth_range: Depth is clipped to this (nearest, farthest).
        normalize_depth: Whether clipped depth is then scaled to 0..1.
        instruction_length: The number of tokens that an instruction is padded to.
        success_distance: The geodesic distance from a goal within which the agent has arrived.
        max_steps: The budget of primitive steps.
        success_on_arrival: Whether arriving ends the episode. Otherwise success needs a stop.
        cameras: Named cameras, in place of the one that looks ahead. `camera_config` reads them from a file.
        max_climb: The highest ledge that a baked navmesh crosses.
        max_slope: The steepest ramp that a baked navmesh covers.
        cell_size: The width of the cells that a navmesh is baked from.
        cell_height: Their height.
        max_moves: A second budget, which looking up and down does not spend. With None there is none.
        camera_tilt: How far above the horizon the camera is mounted to look.
        gps_compass: Whether the agent is told where it is. With None, the task decides.
        rgb_noise: The intensity of Gaussian noise on colours. With 0 there is none.
        depth_noise: The multiplier of Redwood's noise on depth. With 0 the model is not applied at all.
        legacy_redwood: Whether Redwood's table is read as habitat-sim read it up to 0.2.1.
        motion_noise: The multiplier of PyRobot's noise on steps and turns. With 0 there is none.
        motion_noise_robot: Whose errors those are: `LoCoBot` or `LoCoBot-Lite`.
        motion_noise_controller: Under which controller: `ILQR`, `Proportional` or `Movebase`.
        subtask_stop: Whether there is a seventh discrete action, which gives up the present goal for the next.

    Raises:
        SettingError: A value is of the wrong type or out of range.
    """

    name: str = "official"
    body_height: float = 1.5
    body_radius: float = 0.1
    actions: str = "discrete"
    step_size: float = 0.25
    turn_angle: float = 15.0
    tilt_angle: float | None = None
    time_step: float = 0.25
    allow_sliding: bool = True
    sensors: tuple[str, ...] = ("rgb", "depth")
    rgb_size: tuple[int, int] = (224, 224)
    depth_size: tuple[int, int] = (256, 256)
    goal_size: tuple[int, int] | None = None
    panorama_views: int = 12
    hfov: float = 90.0
    depth_hfov: float | None = None
    camera_height: float = 1.25
    depth_range: tuple[float, float] = (0.0, 10.0)
    normalize_depth: bool = True
    instruction_length: int = 200
    success_distance: float = 3.0
    max_steps: int = 500
    success_on_arrival: bool = False
    cameras: tuple[Mount, ...] = ()
    max_climb: float = Body().max_climb
    max_slope: float = Body().max_slope
    cell_size: float = Body().cell_size
    cell_height: float = Body().cell_height
    max_moves: int | None = None
    camera_tilt: float = 0.0
    gps_compass: bool | None = None
    rgb_noise: float = 0.0
    depth_noise: float = 0.0
    legacy_redwood: bool = False
    motion_noise: float = 0.0
    motion_noise_robot: str = "LoCoBot"
    motion_noise_controller: str = "ILQR"
    subtask_stop: bool = False

    def __post_init__(self) -> None:
        for name in ("body_height", "body_radius", "step_size", "time_step", "camera_height", "success_distance"):
            check_number(name, getattr(self, name), below=1000)
        check_number("hfov", self.hfov, below=180)
        if self.depth_hfov is not None:
            check_number("depth_hfov", self.depth_hfov, below=180)
        check_count("panorama_views", self.panorama_views, most=MOST_PANORAMA_VIEWS)
        check_number("turn_angle", self.turn_angle, above=0.1, below=360)
        if self.tilt_angle is not None:
            check_number("tilt_angle", self.tilt_angle, below=360)
        check_count("max_steps", self.max_steps, most=MOST_STEPS)
        check_count("instruction_length", self.instruction_length, most=1 << 20)
        if self.max_moves is not None:
            check_count("max_moves", self.max_moves, most=MOST_STEPS)
        for name in ("cell_size", "cell_height"):
            check_number(name, getattr(self, name), above=0.001, below=1000)
        for name in ("max_climb", "rgb_noise", "depth_noise", "motion_noise"):
            if getattr(self, name) != 0:
                check_number(name, getattr(self, name), below=1000)
        check_number("max_slope", self.max_slope, below=90)
        check_number("camera_tilt", self.camera_tilt, above=-90, below=90)
        switches = ("allow_sliding", "normalize_depth", "success_on_arrival", "legacy_redwood", "subtask_stop")
        for name in (*switches, *["gps_compass"] * (self.gps_compass is not None)):
            if not isinstance(getattr(self, name), bool):
                raise SettingError(f"{name} must be True or False, not {getattr(self, name)!r}")
        for name in ("rgb_size", "depth_size", *["goal_size"] * (self.goal_size is not None)):
            for side in self._pair(name, "(height, width)"):
                check_count(f"each side of {name}", side, most=LARGEST_PICTURE_SIDE)
        nearest, farthest = self._pair("depth_range", "(nearest, farthest)")
        check_number("the start of depth_range", nearest, above=-1e-9)
        check_number("the end of depth_range", farthest, above=nearest)
        if not isinstance(self.sensors, tuple):
            raise SettingError(f"sensors must be a list such as ['rgb', 'depth'], not {self.sensors!r}")
        for sensor in self.sensors:
            check_choice("sensor", sensor, SENSORS)
        try:
            object.__setattr__(self, "cameras", tuple(map(Mount._make, self.cameras)))
        except TypeError:
            raise SettingError("Give cameras in a file, as camera_config") from None
        for camera in self.cameras:
            camera.check()

    def _pair(self, name: str, form: str) -> tuple[Any, Any]:
        value = getattr(self, name)
        if not isinstance(value, tuple) or len(value) != 2:
            raise SettingError(f"{name} must be {form}, not {value!r}")
        return value

    @property
    def body(self) -> BodySize:
        """The body's `height` and `radius`."""
        return BodySize(self.body_height, self.body_radius)

    @property
    def navmesh_body(self) -> Body:
        """The body's size together with the settings that its navmesh is baked with."""
        return Body(
            self.body_height, self.body_radius, self.max_climb, self.max_slope, self.cell_size, self.cell_height
        )

    @property
    def action_count(self) -> int:
        """The number of discrete actions."""
        return 7 if self.subtask_stop else 4 if self.tilt_angle is None else 6

    def override(self, changes: Mapping[str, Any]) -> "Protocol":
        """Return a copy with some settings changed.

        Args:
            changes: New values by the names of their fields. None leaves a setting as it is.

        Raises:
            SettingError: A name is unknown, or a value is not allowed.
        """
        for name in changes:
            check_choice("argument", name, PROTOCOL_SETTINGS)
        plain = {name: _plain(value) for name, value in changes.items() if value is not None}
        return dataclasses.replace(self, **plain)


def _plain(value: Any) -> Any:
    """Tuples and Python's own numbers, so that a protocol can be hashed and written as JSON."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) else value


PROTOCOL_SETTINGS = tuple(field.name for field in dataclasses.fields(Protocol) if field.name != "name")
