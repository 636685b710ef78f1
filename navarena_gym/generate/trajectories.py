"""Reference trajectories: a shortest path with its corners rounded, driven within the robot's limits."""

import functools
import math
from typing import Any

import numpy as np

from navarena_gym.core.poses import lengths_along, points_at
from navarena_gym.generate.config import Limits
from navarena_gym.navmesh.navmesh import NavMesh

_TOLERANCE = 0.005  # How far off the navmesh a point may stay.
_SPACING = 0.04
_WIDTHS = (0.35, 0.2, 0.1, 0.04)  # Of the blur, in metres. A tight spot needs a narrow one.
_ROUNDS = 5
_REACH = 3

ACTION_NAMES = ("stop", "forward", "turn", "start")  # In the order of `action_id`.
_STOP, _FORWARD, _TURN, _START = range(4)
# The greatest speed and acceleration of a minimum-jerk move over a unit distance in unit time.
_PEAK_SPEED, _PEAK_ACCELERATION = 1.875, 5.7736
_HEADROOM = 0.8


def smooth_path(corners: np.ndarray, navmesh: NavMesh | None) -> np.ndarray:
    """Round a path's corners, giving points a few centimetres apart with the same ends.

    A blur cuts corners, and a shortest path's corners are those of obstacles. So what strays is pushed back, by a push
    that is itself blurred, and the path swings wide. Without a navmesh, the corners are barely rounded.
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


def drive_along(points: np.ndarray, start_yaw: float | None, goal_yaw: float | None, limits: Limits) -> dict[str, Any]:
    """Return the columns of `trajectories.parquet` for a drive along smooth `points`, which have Z up.

    The robot turns on the spot from `start_yaw`, follows the path from rest to rest, and turns on the spot to
    `goal_yaw`.
    """
    along = lengths_along(points[:, :2])
    tangents = np.gradient(points[:, :2], axis=0)
    headings = np.unwrap(np.arctan2(tangents[:, 1], tangents[:, 0]))
    travelled = _timed(along, headings, limits) if along[-1] > 1e-6 else np.zeros(1)
    before = _turn_on_the_spot(headings[0], start_yaw, limits)[::-1]
    after = _turn_on_the_spot(headings[-1], goal_yaw, limits)
    yaws = np.concatenate([before, _heading_at(travelled, along, headings), after])
    travelled = np.concatenate([np.zeros(len(before)), travelled, np.full(len(after), along[-1])])
    actions = np.full(len(yaws), _TURN, np.int8)
    actions[len(before) : len(yaws) - len(after)] = _FORWARD
    actions[[0, -1]] = _START, _STOP
    speeds, turn_rates = _rate(travelled, limits.dt), _rate(yaws, limits.dt)
    return pose_steps(points_at(travelled, along, points), yaws) | {
        "timestamp": np.arange(len(yaws)) * limits.dt,
        "action": np.array(ACTION_NAMES, object)[actions],
        "action_id": actions,
        "linear_velocity": speeds,
        "angular_velocity": turn_rates,
        "linear_velocity_x": speeds * np.cos(yaws),
        "linear_velocity_y": speeds * np.sin(yaws),
        "linear_acceleration": _rate(speeds, limits.dt),
        "angular_acceleration": _rate(turn_rates, limits.dt),
        "curvature": np.divide(turn_rates, speeds, out=np.zeros(len(yaws)), where=speeds > 1e-6),
    }


def pose_steps(positions: np.ndarray, yaws: np.ndarray) -> dict[str, Any]:
    """Return the pose columns of `trajectories.parquet`, for `(N, 3)` `positions` with Z up and their `yaws`."""
    zeros = np.zeros(len(yaws))
    rotations = {
        "rotation_qx": zeros,
        "rotation_qy": zeros,
        "rotation_qz": np.sin(yaws / 2),
        "rotation_qw": np.cos(yaws / 2),
    }
    return dict(zip(("position_x", "position_y", "position_z"), positions.T)) | rotations


def _heading_at(travelled: np.ndarray, along: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """By a Catmull-Rom spline, so that the rate of turning has no steps."""
    places = np.interp(travelled, along, np.arange(len(along)))
    index = places.astype(int).clip(max=len(along) - 2)
    padded = np.concatenate([headings[:1], headings, headings[-1:]])
    t, a, b, c, d = places - index, padded[index], padded[index + 1], padded[index + 2], padded[index + 3]
    return b + t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))) / 2


def _rate(values: np.ndarray, dt: float) -> np.ndarray:
    return np.append(0, values[1:] - values[:-1]) / dt


def _turn_on_the_spot(heading: float, yaw: float | None, limits: Limits) -> np.ndarray:
    """From the heading to the yaw. Both ends are held for a step, so that the robot is seen to be at rest."""
    angle = 0.0 if yaw is None else math.remainder(yaw - heading, math.tau)
    seconds = max(
        _PEAK_SPEED * abs(angle) / limits.max_angular_velocity,
        math.sqrt(_PEAK_ACCELERATION * abs(angle) / limits.max_angular_accel),
    )
    time = np.linspace(0, 1, 1 + math.ceil(seconds / limits.dt))
    return heading + angle * np.append(time**3 * (10 - 15 * time + 6 * time**2), 1)


def _timed(along: np.ndarray, headings: np.ndarray, limits: Limits) -> np.ndarray:
    """The distance covered at each step. Wherever a limit is passed, the drive is slowed there and timed again."""
    gaps = np.maximum(np.diff(along), 1e-9)
    curvatures = np.diff(headings) / gaps
    abs_curvatures, curvature_rates = np.abs(curvatures) + 1e-9, np.abs(np.gradient(curvatures)) / gaps + 1e-9
    caps = np.minimum(limits.max_angular_velocity / abs_curvatures, np.sqrt(limits.max_lateral_accel / abs_curvatures))
    caps = np.minimum(
        np.minimum(caps, np.sqrt(limits.max_angular_accel / curvature_rates)) * _HEADROOM, limits.max_linear_velocity
    )
    # Widened, since the averaging that limits jerk would fill a narrow dip.
    caps = np.minimum.reduce(
        [np.concatenate([caps[:2], caps, caps[-2:]])[first : first + len(caps) + 1] for first in range(4)]
    )
    caps[[0, -1]] = 0
    speed_factor = 1.0
    while True:
        travelled = _fastest(along, caps * speed_factor, limits)
        excess = _excess(travelled, _heading_at(travelled, along, headings), limits)
        if excess.max() <= 1:
            return travelled
        places = np.searchsorted(along, travelled[excess > 1]).clip(max=len(along) - 1)
        slowing = np.ones(len(along))
        for offset in (-2, -1, 0, 1):
            np.minimum.at(slowing, (places + offset).clip(0, len(along) - 1), _HEADROOM / excess[excess > 1])
        speeds = np.interp(along, travelled, _rate(travelled, limits.dt))
        caps, speed_factor = np.where(slowing < 1, np.minimum(caps, speeds + 1e-3) * slowing, caps), speed_factor * 0.99


def _fastest(along: np.ndarray, caps: np.ndarray, limits: Limits) -> np.ndarray:
    reach = 2 * limits.max_linear_accel * along
    squares = np.minimum(
        np.minimum.accumulate(caps**2 - reach) + reach, np.minimum.accumulate((caps**2 + reach)[::-1])[::-1] - reach
    )
    speeds = np.sqrt(squares.clip(0))
    times = np.append(0, (2 * np.diff(along) / (speeds[1:] + speeds[:-1] + 1e-12)).cumsum())
    # The moving average of a drive whose acceleration is within its limit has a jerk within its own.
    window = math.ceil(2 * limits.max_linear_accel / limits.max_jerk / limits.dt)
    ticks = np.linspace(0, times[-1], 2 + math.ceil(times[-1] / limits.dt))
    strides = np.convolve(np.interp(ticks, times, speeds), np.ones(window))
    return np.append(strides.cumsum() / strides.sum(), 1) * along[-1]


def _excess(travelled: np.ndarray, yaws: np.ndarray, limits: Limits) -> np.ndarray:
    """How many times too fast each step is."""
    speeds, turn_rates = _rate(travelled, limits.dt), _rate(yaws, limits.dt)
    accelerations = _rate(speeds, limits.dt)
    return np.maximum.reduce(
        [
            speeds / limits.max_linear_velocity,
            np.abs(turn_rates) / limits.max_angular_velocity,
            np.sqrt(np.abs(accelerations) / limits.max_linear_accel),
            np.sqrt(np.abs(_rate(turn_rates, limits.dt)) / limits.max_angular_accel),
            np.sqrt(np.abs(speeds * turn_rates) / limits.max_lateral_accel),
            np.cbrt(np.abs(_rate(accelerations, limits.dt)) / limits.max_jerk),
        ]
    )
