"""The settings under which a score is comparable: body, cameras, actions and success rule."""

import dataclasses
import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Any, Literal, NamedTuple

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import (
    between,
    check_choice,
    check_count,
    check_number,
    check_settings,
    must_be,
    settings_of,
    up_to,
)

PICTURES = ("rgb", "depth", "semantic", "panorama", "panorama_semantic")
SENSORS = (*PICTURES, "lidar", "velocity")
CAMERA_SETTINGS = ("camera_height", "camera_tilt", "hfov", "depth_hfov")
COLOR_SETTINGS = ("brightness", "contrast", "saturation", "hue")
DRIVE_SETTINGS = (
    *("max_linear_speed", "max_angular_speed", "max_linear_accel", "max_angular_accel"),
    *("latency", "velocity_noise"),
)
RANDOMIZABLE = (
    *CAMERA_SETTINGS,
    *COLOR_SETTINGS,
    *DRIVE_SETTINGS,
    *("rgb_noise", "depth_noise", "motion_noise", "lidar_height"),
)
LARGEST_PICTURE_SIDE = 8192
MOST_PANORAMA_VIEWS = 360
MOST_PIXELS_AT_ONCE = 1 << 32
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
    """The seventh action, of protocols with `subtask_stop`. It is apart so that `len(Action)` is Habitat's six."""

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


def check_pixels(views: int, pixels_each: int) -> None:
    """Raise a `SettingError` if `views` images of `pixels_each` pixels are too many to draw together."""
    if views * pixels_each > MOST_PIXELS_AT_ONCE:
        raise SettingError(
            f"{views:,} views of {pixels_each:,} pixels are over the limit of {MOST_PIXELS_AT_ONCE:,} pixels at once: "
            "use smaller images, or fewer views or environments"
        )


def _pair(form: str) -> Any:
    return must_be(form, lambda value: isinstance(value, tuple) and len(value) == 2)


def _check_sides(name: str, size: tuple[int, int]) -> None:
    for side in size:
        check_count(f"each side of {name}", side, most=LARGEST_PICTURE_SIDE)


def _check_ends(name: str, ends: tuple[float, float]) -> None:
    check_number(f"the start of {name}", ends[0], above=-1e-9)
    check_number(f"the end of {name}", ends[1], above=ends[0])


def _check_sensors(name: str, sensors: object) -> None:
    if not isinstance(sensors, tuple):
        raise SettingError(f"{name} must be a list such as ['rgb', 'depth'], not {sensors!r}")
    for sensor in sensors:
        check_choice("sensor", sensor, SENSORS)


def _check_amount(name: str, amount: object) -> None:
    if amount != 0:
        check_number(name, amount, below=1000)


def _checked_ranges(given: Any) -> tuple[tuple[str, tuple[float, float]], ...]:
    """Return `randomize` as sorted pairs, which can be hashed and come back the same from JSON."""
    try:
        ranges = {name: (low, high) for name, (low, high) in dict(given).items()}
    except (TypeError, ValueError):
        raise SettingError(f"randomize must be like {{'camera_height': (0.3, 1.5)}}, not {given!r:.80}") from None
    for name, ends in ranges.items():
        check_choice("setting to randomize:", name, RANDOMIZABLE)
        for end, check in itertools.product(ends, settings_of(Protocol)[name].checks):
            check(f"each end of randomize's {name}", end)
        if ends[0] > ends[1]:
            raise SettingError(f"randomize's {name} must be (low, high), not {ends!r}")
    return tuple((name, (float(low), float(high))) for name, (low, high) in sorted(ranges.items()))


_Positive = Annotated[float, between(0, 1000)]
_Amount = Annotated[float, _check_amount]  # The same, or 0.
_CellSide = Annotated[float, between(0.001, 1000)]
_FieldOfView = Annotated[float, between(0, 180)]
_Size = Annotated[tuple[int, int], _pair("(height, width)"), _check_sides]
_Steps = Annotated[int, up_to(MOST_STEPS)]


@dataclass(frozen=True)
class Protocol:
    """The settings under which scores are comparable. The defaults are R2R-CE's.

    Lengths are metres, angles are degrees and sizes are (height, width). Every field but `name` is also an argument of
    each environment.

    Raises:
        SettingError: A value is of the wrong type or out of range.

    Examples:
        >>> robot = Protocol("robot", sensors=["depth"], turn_angle=30, tilt_angle=30)
        >>> robot.action_count, robot.override({"tilt_angle": None}).action_count
        (6, 4)
    """

    # Stored runs lack a setting that is newer than they are, so its default must leave results as they were.
    name: str = "official"
    """What `protocol=` and the results call it."""
    body_height: _Positive = 1.5
    """The height of the agent's cylinder."""
    body_radius: _Positive = 0.1
    """The radius of the agent's cylinder."""
    actions: Literal["discrete", "hightolow", "pose", "relative", "velocity", "waypoint"] = "discrete"
    """The action space."""
    step_size: _Positive = 0.25
    """The length of a forward step."""
    turn_angle: Annotated[float, between(0.1, 360)] = 15.0
    """The size of a discrete turn."""
    tilt_angle: Annotated[float, between(0, 360)] | None = None
    """The size of a look up or down. With None there are no such actions."""
    time_step: _Positive = 0.25
    """The seconds that a `velocity` action lasts."""
    allow_sliding: bool = True
    """Whether a step into a wall slides along it."""
    sensors: Annotated[tuple[str, ...], _check_sensors] = ("rgb", "depth")
    """What each observation has besides the task's own keys: any of `rgb`, `depth`, `semantic`, `panorama` (which
    brings `panorama_depth`), `panorama_semantic`, `lidar` and `velocity`. An environment's argument may also hold
    subclasses of `Sensor`, or their names as `file.py:Class`. With `[]` no mesh is opened, except for a goal image or
    a bake."""
    rgb_size: _Size = (224, 224)
    """The size of `rgb` and `semantic`."""
    depth_size: _Size = (256, 256)
    """The size of `depth`."""
    goal_size: _Size | None = None
    """The size of a goal image. With None it is `rgb_size`."""
    panorama_views: Annotated[int, up_to(MOST_PANORAMA_VIEWS)] = 12
    """The number of views in `panorama`."""
    hfov: _FieldOfView = 90.0
    """The horizontal field of view."""
    depth_hfov: _FieldOfView | None = None
    """The depth camera's field of view. With None it is `hfov`."""
    camera_height: _Positive = 1.25
    """How far the camera is above the agent's feet."""
    depth_range: Annotated[tuple[float, float], _pair("(nearest, farthest)"), _check_ends] = (0.0, 10.0)
    """Depth is clipped to this (nearest, farthest)."""
    normalize_depth: bool = True
    """Whether clipped depth is then scaled to 0..1."""
    instruction_length: Annotated[int, up_to(1 << 20)] = 200
    """The number of tokens that an instruction is padded or cut to."""
    success_distance: _Positive = 3.0
    """The geodesic distance from a goal within which the agent has arrived."""
    max_steps: _Steps = 500
    """The budget of primitive steps."""
    success_on_arrival: bool = False
    """Whether arriving is a success at once. Otherwise success needs a stop."""
    cameras: tuple[Mount, ...] = ()
    """Named cameras, in place of the one that looks ahead. `camera_config` reads them from a file."""
    max_climb: _Amount = Body().max_climb
    """The highest ledge that a baked navmesh crosses."""
    max_slope: Annotated[float, between(0, 90)] = Body().max_slope
    """The steepest ramp that a baked navmesh covers."""
    cell_size: _CellSide = Body().cell_size
    """The width of the cells that a navmesh is baked from."""
    cell_height: _CellSide = Body().cell_height
    """The height of those cells. The navmesh lies up to this far above the floor."""
    max_moves: _Steps | None = None
    """A second budget, which looking up and down does not spend. With None there is none."""
    camera_tilt: Annotated[float, between(-90, 90)] = 0.0
    """How far above the horizon the camera is mounted to look."""
    gps_compass: bool | None = None
    """True adds `gps` and `compass` to the observation, and False takes them away. With None the task decides."""
    rgb_noise: _Amount = 0.0
    """The intensity of Gaussian noise on colours. With 0 there is none."""
    depth_noise: _Amount = 0.0
    """The multiplier of Redwood's noise on depth, which needs `redwood_table`. With 0 there is none."""
    legacy_redwood: bool = False
    """Whether Redwood's table is read as habitat-sim read it up to 0.2.1."""
    motion_noise: _Amount = 0.0
    """The multiplier of PyRobot's noise on steps and turns. With 0 there is none."""
    motion_noise_robot: Literal["LoCoBot", "LoCoBot-Lite"] = "LoCoBot"
    """The robot whose errors `motion_noise` has."""
    motion_noise_controller: Literal["ILQR", "Proportional", "Movebase"] = "ILQR"
    """That robot's controller."""
    subtask_stop: bool = False
    """Whether there is a seventh discrete action, which ends the present subtask and brings the next goal."""
    forced_stop_steps: _Steps | None = None
    """After more steps than this, a stop takes the place of the agent's action. With None it never does."""
    forced_stop_stalls: _Steps | None = None
    """The same, after more steps in a row than this have left the distance to the goal unchanged."""
    language: Literal["en", "hi", "te"] | None = None
    """The only language of RxR-CE whose episodes run, or None for all. A split's suffix overrides it."""
    stop_linear_speed: _Amount = 0.025
    """A `velocity` action is a stop if it asks for fewer metres a second than this, and turns slowly too."""
    stop_angular_speed: _Amount = 1.0
    """The degrees a second below which it turns slowly."""
    max_linear_speed: _Positive | None = None
    """The most metres a second that the base drives at, whatever a `velocity` action asks for."""
    max_angular_speed: _Positive | None = None
    """The most degrees a second that it turns at."""
    max_linear_accel: _Positive | None = None
    """The most by which its speed changes in a second. With None it changes at once."""
    max_angular_accel: Annotated[float, between(0, 100_000)] | None = None
    """The same for its turning, in degrees."""
    latency: _Amount = 0.0
    """The seconds that a `velocity` action takes to reach the wheels."""
    velocity_noise: _Amount = 0.0
    """The standard deviation of the wheels' slip under `velocity` actions, as a share of the speed."""
    lidar_beams: Annotated[int, up_to(1 << 16)] = 360
    """The number of beams of `lidar`. The first points ahead, and the rest go round to the left at equal angles."""
    lidar_range: _Positive = 10.0
    """What a beam reads if it hits nothing nearer."""
    lidar_height: _Positive = 0.3
    """How far the lidar is above the agent's feet."""
    brightness: _Amount = 1.0
    """The factor on the colours that the cameras record."""
    contrast: _Amount = 1.0
    """The factor on their difference from middle grey."""
    saturation: _Amount = 1.0
    """The factor on their difference from the grey of the same luminance."""
    hue: Annotated[float, between(-360, 360)] = 0.0
    """The angle by which they are turned about the grey axis, from red toward green."""
    randomize: Any = ()
    """A (low, high) for each setting that is to be drawn anew for each episode, as in `{"camera_height": (0.3, 1.5)}`.
    The protocol keeps them as pairs."""

    def __post_init__(self) -> None:
        check_settings(self, Protocol)
        try:
            object.__setattr__(self, "cameras", tuple(map(Mount._make, self.cameras)))
        except TypeError:
            raise SettingError("Give cameras in a file, as camera_config") from None
        for camera in self.cameras:
            camera.check()
        object.__setattr__(self, "randomize", _checked_ranges(self.randomize))

    @property
    def pictures(self) -> tuple[str, ...]:
        """Those of `sensors` that are images."""
        return tuple(sensor for sensor in self.sensors if sensor in PICTURES)

    def uses(self, names: tuple[str, ...]) -> list[str]:
        """Return those of the settings `names` that are randomized, or are not at their defaults."""
        return [
            name for name in names if name in dict(self.randomize) or getattr(self, name) != getattr(Protocol, name)
        ]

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
            changes: New values by the names of their fields. None is a value where a field's type has it, as
                `tilt_angle`'s does. It leaves any other as it is.

        Raises:
            SettingError: A name is unknown, or a value is not allowed.
        """
        for name in changes:
            check_choice("argument", name, PROTOCOL_SETTINGS)
        settings = settings_of(Protocol)
        values = {name: value for name, value in changes.items() if value is not None or settings[name].takes_none}
        return dataclasses.replace(self, **values)


PROTOCOL_SETTINGS = tuple(name for name in settings_of(Protocol) if name != "name")
