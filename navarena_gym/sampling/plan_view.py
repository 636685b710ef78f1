"""Geometry as seen from above. A footprint is `(min_x, min_z, max_x, max_z)`, and a direction is `(x, z)`."""

import math
from collections.abc import Sequence

import numpy as np

from navarena_gym.core.errors import SettingError

Direction = tuple[float, float]
_MOST_GRID_POINTS = 5_000_000


def grid_between(
    lower: Sequence[float] | np.ndarray, upper: Sequence[float] | np.ndarray, spacing: float
) -> np.ndarray:
    """Return the `(N, 2)` points from `lower` up to `upper` whose coordinates are whole multiples of `spacing`.

    The second coordinate changes fastest.
    """
    if (upper[0] - lower[0]) * (upper[1] - lower[1]) / spacing**2 > _MOST_GRID_POINTS:
        raise SettingError(f"A grid {spacing:g} m apart would have more than {_MOST_GRID_POINTS:,} points here")
    axes = (np.arange(math.ceil(low / spacing), high / spacing) * spacing for low, high in zip(lower, upper))
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)


def distances_to(footprint: Sequence[float] | np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the distance of each of the `(N, 3)` `points` from `footprint`. It is 0 for a point above or below it."""
    plan = points[:, ::2].astype(float)
    return np.sqrt(np.square(plan - plan.clip(footprint[:2], footprint[2:])).sum(axis=1))


def direction_of(yaw: float) -> Direction:
    """Return the direction in which an agent faces at `yaw` radians."""
    return -math.sin(yaw), -math.cos(yaw)


def offset_between(start: Sequence[float], end: Sequence[float]) -> Direction:
    """Return the direction from the point `start` to the point `end`, both `(x, z)`. Its length is their distance."""
    return end[0] - start[0], end[1] - start[1]


def turn_angle(before: Direction, after: Direction) -> float:
    """Return the turn from the direction `before` to `after`, in radians. It is positive to the left."""
    return math.atan2(before[1] * after[0] - before[0] * after[1], before[0] * after[0] + before[1] * after[1])
