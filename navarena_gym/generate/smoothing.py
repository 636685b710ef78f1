"""Rounds the corners of a shortest path, and keeps it on the navmesh."""

import functools

import numpy as np

from navarena_gym.core.polylines import lengths_along, points_at
from navarena_gym.navmesh.navmesh import NavMesh

_TOLERANCE = 0.005  # How far off the navmesh a point may stay.
_SPACING = 0.04
_WIDTHS = (0.35, 0.2, 0.1, 0.04)  # Of the blur, in metres. A tight spot needs a narrow one.
_ROUNDS = 5
_REACH = 3


def smooth_path(corners: np.ndarray, navmesh: NavMesh | None) -> np.ndarray:
    """Round a path's corners.

    A blur cuts corners, and a shortest path's corners are those of obstacles. So what strays is pushed back, by a
    push that is itself blurred, and the path swings wide.

    Args:
        corners: The path, as an `(N, 3)` array.
        navmesh: The floor to stay on, for a path with Y up. Without one, the corners are barely rounded.

    Returns:
        Points a few centimetres apart, with the same ends.
    """
    along = lengths_along(corners)
    stops = np.linspace(0, along[-1], max(3, 1 + round(along[-1] / _SPACING)))
    unsmoothed = points_at(stops, along, corners)
    if navmesh is None:
        return _blurred(unsmoothed, _WIDTHS[-1])
    for first, width in enumerate(_WIDTHS):
        points = _pushed_back(_blurred(unsmoothed, width), navmesh, _WIDTHS[first:])
        if points is not None:
            return points
    return unsmoothed


def _pushed_back(points: np.ndarray, navmesh: NavMesh, widths: tuple[float, ...]) -> np.ndarray | None:
    for width in np.repeat(widths, _ROUNDS).tolist():
        snapped = navmesh.snap(points)
        strays = snapped - points
        strays[:, 1] = 0
        gaps = np.hypot(strays[:, 0], strays[:, 2])
        if gaps.max() < _TOLERANCE:
            points[:, 1] = snapped[:, 1]
            return points
        if not np.isfinite(gaps).all():
            break
        # Each stray stretch is pushed by its worst point, and a little further.
        is_worst = (gaps > _TOLERANCE / 2) & (gaps >= np.roll(gaps, 1)) & (gaps > np.roll(gaps, -1))
        share = np.square(gaps)[:, None] / np.maximum(
            _blurred((np.square(gaps) * is_worst)[:, None], width, odd=False), 1e-12
        )
        points = points + 1.2 * _blurred(strays * is_worst[:, None] * share, width)
    return None


def _blurred(values: np.ndarray, width: float, odd: bool = True) -> np.ndarray:
    """Beyond each end the values are mirrored through it, which holds the ends in place."""
    weights = _bell_weights(min(round(_REACH * width / _SPACING), len(values) - 1))
    reach = len(weights) // 2
    before, after = values[reach:0:-1], values[-2 : -reach - 2 : -1]
    padded = np.concatenate(
        [2 * values[0] - before, values, 2 * values[-1] - after] if odd else [before, values, after]
    )
    return np.column_stack([np.convolve(axis, weights, "valid") for axis in padded.T])


@functools.cache
def _bell_weights(reach: int) -> np.ndarray:
    """Unlike a Gaussian that is cut off, it ends without a step, which would put a kink in the path."""
    weights = np.cos(np.linspace(-1, 1, 2 * reach + 3)[1:-1] * np.pi / 2) ** 4
    return weights / weights.sum()
