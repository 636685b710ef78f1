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

SENSORS = ("rgb", "depth", "semantic", "panorama")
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


class Body(NamedTuple):
    height: float = 1.5
    radius: float = 0.1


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
    """Lengths are metres, angles are degrees and sizes are (height, width). The defaults are R2R-CE's."""

    name: str = "official"
    body_height: float = 1.5
    body_radius: float = 0.1
    actions: str = "discrete"
    step_size: float = 0.25
    turn_angle: float = 15.0
    tilt_angle: float | None = None
    time_step: float = 0.25  # Seconds, for velocity actions.
    allow_sliding: bool = True
    sensors: tuple[str, ...] = ("rgb", "depth")
    rgb_size: tuple[int, int] = (224, 224)
    depth_size: tuple[int, int] = (256, 256)
    goal_size: tuple[int, int] | None = None  # Of a goal picture; None for `rgb_size`.
    panorama_views: int = 12
    hfov: float = 90.0
    depth_hfov: float | None = None  # None for `hfov`.
    camera_height: float = 1.25
    depth_range: tuple[float, float] = (0.0, 10.0)
    normalize_depth: bool = True
    instruction_length: int = 200
    success_distance: float = 3.0
    max_steps: int = 500
    success_on_arrival: bool = False  # Otherwise success needs a stop.
    cameras: tuple[Mount, ...] = ()  # In place of the one that looks ahead.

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
        for name in ("allow_sliding", "normalize_depth", "success_on_arrival"):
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
    def body(self) -> Body:
        return Body(self.body_height, self.body_radius)

    @property
    def action_count(self) -> int:
        return 4 if self.tilt_angle is None else 6

    def override(self, changes: Mapping[str, Any]) -> "Protocol":
        """A copy with some settings changed. None leaves a setting as it is."""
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
