"""NavArena's camera file: several named cameras, each with its own lens and place on the robot."""

import itertools
import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.core.protocols import Mount
from navarena_gym.core.settings import check_choice
from navarena_gym.datasets.fields import rotation, vector
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.yaml_files import read_yaml

_ORDERS = {"xyzw": [0, 1, 2, 3], "wxyz": [1, 2, 3, 0]}
# The robot's forward, left and up, in each convention's axes. An unturned camera looks forward in all of them.
_AXES = {
    "robot": np.eye(3),
    "opengl": np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]]),
    "opencv": np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]),
}
_UPRIGHT = math.radians(60)


def read_camera_file(path: Path, names: Sequence[str] | None, usual_height: float) -> tuple[Mount, ...]:
    content = read_yaml(path)
    with while_reading(path, "the camera file"):
        cameras = {str(name): camera for name, camera in content["cameras"].items()}
        if not cameras:
            raise ValueError("`cameras` is empty")
        for key, choices in (("axes", _AXES), ("quaternion_order", _ORDERS)):
            if key in content:
                check_choice(key, content[key], choices)
    conventions = itertools.product(
        [content["axes"]] if "axes" in content else ["robot", "opengl"],
        [content["quaternion_order"]] if "quaternion_order" in content else _ORDERS,
    )
    readings = {pair: [_mount(path, name, camera, *pair) for name, camera in cameras.items()] for pair in conventions}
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


def _mount(path: Path, name: str, camera: Any, axes: str, order: str) -> Mount:
    with while_reading(path, f"camera {name!r}"):
        (width, height), placing = camera["image_size"], camera.get("extrinsic", {})
        lens = [float(camera["intrinsic"][key]) for key in ("fx", "fy", "cx", "cy")]
        offset = _AXES[axes] @ vector("translation", placing.get("translation", [0, 0, 0]), 3)
        turn = (
            np.array(rotation("rotation", placing["rotation"]))[_ORDERS[order]]
            if "rotation" in placing
            else [0, 0, 0, 1]
        )
        x, y, z, w = np.array([*_AXES[axes] @ turn[:3], turn[3]]) / np.linalg.norm(turn)
    yaw = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    tilt = -math.asin(np.clip(2 * (w * y - z * x), -1, 1))
    roll = math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    if abs(tilt) > math.pi / 2 - 1e-4:  # Straight up or down, where yaw and roll are one turn.
        yaw, roll = 2 * math.atan2(z, w), 0.0
    return Mount._make([name, height, width, *lens, *offset.tolist(), yaw, tilt, roll])
