"""Checked values from the JSON of an episode file. Each raises a `ValueError` or `TypeError` that calls it `name`."""

import contextlib
import math
from typing import Any

import numpy as np

from navarena_gym.core.poses import is_upright
from navarena_gym.datasets.episode import NO_POINTS
from navarena_gym.navmesh.file_format import FARTHEST_COORDINATE


def text(name: str, value: Any) -> str:
    """Return a value that must be a string."""
    if not isinstance(value, str):
        raise TypeError(f"{name} must be text, not {value!r:.60}")
    return value


def vector(name: str, values: Any, length: int) -> tuple[float, ...]:
    """Return `length` finite numbers as a tuple. They may be no farther from the origin than a navmesh can."""
    with contextlib.suppress(TypeError, ValueError):
        numbers = tuple(map(float, values))
        if isinstance(values, list) and len(numbers) == length and math.hypot(*numbers) < FARTHEST_COORDINATE:
            return numbers
    raise ValueError(f"{name} must be {length} finite numbers, not {values!r:.80}")


def rotation(name: str, values: Any) -> tuple[float, ...]:
    """Return a quaternion as a tuple of four floats, without normalising it."""
    quaternion = vector(name, values, 4)
    if not any(quaternion):
        raise ValueError(f"{name} is all zeros, which is no rotation; facing -Z is [0, 0, 0, 1]")
    return quaternion


def start_rotation(values: Any) -> tuple[float, ...]:
    """Return an upright rotation as x, y, z, w. SemExp's files put w first, and no quaternion is upright both ways."""
    stored = rotation("start_rotation", values)
    for quaternion in (stored, (*stored[1:], stored[0])):
        if is_upright(quaternion):
            return quaternion
    raise ValueError(f"start_rotation {values!r:.80} is not upright: it must be a turn about Y, as x, y, z, w")


def points(name: str, rows: Any, dtype: type = np.float32) -> np.ndarray:
    """Return a list of positions as a read-only array of shape (N, 3)."""
    array: np.ndarray = np.array([vector(name, row, 3) for row in rows], dtype) if rows else NO_POINTS
    array.flags.writeable = False
    return array
