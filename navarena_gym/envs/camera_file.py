"""NavArena's camera file: several named cameras, each with its own lens and place on the robot."""

import itertools
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.core.protocols import Mount
from navarena_gym.core.settings import check_choice
from navarena_gym.storage.settings_files import Count, Number, Positive, Range, Settings, Text, read_settings

_ORDERS = {"xyzw": [0, 1, 2, 3], "wxyz": [1, 2, 3, 0]}
# The robot's forward, left and up, in each convention's axes. An unturned camera looks forward in all of them.
_AXES = {
    "robot": np.eye(3),
    "opengl": np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]]),
    "opencv": np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]),
}
_UPRIGHT = math.radians(60)


@dataclass(frozen=True)
class _Intrinsic(Settings):
    fx: Positive
    fy: Positive
    cx: Number
    cy: Number


@dataclass(frozen=True)
class _Extrinsic(Settings):
    translation: Annotated[list[Number], Range(min_length=3, max_length=3)] = field(default_factory=lambda: [0, 0, 0])
    rotation: Annotated[list[Number], Range(min_length=4, max_length=4)] | None = None

    def __post_init__(self) -> None:
        if self.rotation and not any(self.rotation):
            raise SettingError("rotation is all zeros, which is no rotation")


@dataclass(frozen=True)
class _Camera(Settings):
    intrinsic: _Intrinsic
    image_size: Annotated[list[Count], Range(min_length=2, max_length=2)]  # Width and height.
    extrinsic: _Extrinsic = field(default_factory=_Extrinsic)


@dataclass(frozen=True)
class _CameraFile(Settings):
    cameras: Annotated[dict[Text, _Camera], Range(min_length=1)]
    axes: Literal["robot", "opengl", "opencv"] | None = None
    quaternion_order: Literal["xyzw", "wxyz"] | None = None


def read_camera_file(path: Path, names: Sequence[str] | None, usual_height: float) -> tuple[Mount, ...]:
    """Return the cameras of `names`, or all. If none is above 0, their heights are measured from `usual_height`."""
    content = read_settings(path, _CameraFile)
    cameras = content.cameras
    conventions = itertools.product(
        [content.axes] if content.axes else ["robot", "opengl"],
        [content.quaternion_order] if content.quaternion_order else _ORDERS,
    )
    readings = {pair: [_mount(name, camera, *pair) for name, camera in cameras.items()] for pair in conventions}
    mounts = _upright_reading(path, readings)
    if not any(mount.up > 0 for mount in mounts):  # Then they are placed about the usual camera, not on the floor.
        mounts = [mount._replace(up=mount.up + usual_height) for mount in mounts]
    if isinstance(names, str) or (names is not None and not names):
        raise SettingError(f"camera_names must be a list such as ['face', 'left'], not {names!r}")
    for name in names or ():
        check_choice(f"camera in {path}:", name, cameras)
    return tuple(mount for mount in mounts if names is None or mount.name in names)


def _upright_reading(path: Path, readings: dict[tuple[str, str], list[Mount]]) -> list[Mount]:
    """NavArena's own example leaves its conventions unsaid, and only one reading of it has no camera on its head."""
    usual, *others = readings
    for convention, mounts in readings.items():
        if not others or all(max(abs(mount.tilt), abs(mount.roll)) < _UPRIGHT for mount in mounts):
            if convention != usual:
                advice = "axes: {} and quaternion_order: {}".format(*convention)
                warnings.warn(
                    f"{path} is read with {advice}, which keep its cameras upright. Add those keys.", stacklevel=1
                )
            return mounts
    raise FileFormatError(
        path, "a camera lies on its side or points far up or down: give `axes` and `quaternion_order`"
    )


def _mount(name: str, camera: _Camera, axes: str, order: str) -> Mount:
    (width, height), lens, rotation = camera.image_size, camera.intrinsic, camera.extrinsic.rotation
    offset = _AXES[axes] @ np.array(camera.extrinsic.translation, float)
    turn = np.array(rotation)[_ORDERS[order]] if rotation else np.array([0, 0, 0, 1])
    x, y, z, w = np.array([*_AXES[axes] @ turn[:3], turn[3]]) / np.linalg.norm(turn)
    yaw = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    tilt = -math.asin(np.clip(2 * (w * y - z * x), -1, 1))
    roll = math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    if abs(tilt) > math.pi / 2 - 1e-4:  # Straight up or down, where yaw and roll are one turn.
        yaw, roll = 2 * math.atan2(z, w), 0.0
    return Mount._make([name, height, width, lens.fx, lens.fy, lens.cx, lens.cy, *offset.tolist(), yaw, tilt, roll])
