"""Turns depth pictures and odometry into points in space."""

import math
from typing import NamedTuple

import numpy as np

from navarena_gym import Protocol
from navarena_gym.kernels.decorators import inlined, kernel


class DepthCamera(NamedTuple):
    """What turns a depth picture's readings into points.

    Attributes:
        half_tangent: The tangent of half the horizontal field of view.
        height: The camera's height above the feet, in metres.
        body_height: The height up to which something is an obstacle.
        nearest: The least depth that the sensor reports, in metres.
        farthest: The greatest.
        offset: A reading is `offset + scale * reading` metres.
        scale: See `offset`.
    """

    half_tangent: float
    height: float
    body_height: float
    nearest: float
    farthest: float
    offset: float
    scale: float

    @classmethod
    def of(cls, protocol: Protocol) -> "DepthCamera":
        """Return the depth camera of `protocol`."""
        nearest, farthest = protocol.depth_range
        units = (nearest, farthest - nearest) if protocol.normalize_depth else (0, 1)
        half_tangent = math.tan(math.radians(protocol.depth_hfov or protocol.hfov) / 2)
        return cls(*map(float, (half_tangent, protocol.camera_height, protocol.body_height, nearest, farthest, *units)))

    def metres(self, depth: np.ndarray) -> np.ndarray:
        """Return the observation `depth` in metres, without its last axis."""
        return np.float32(self.offset) + np.float32(self.scale) * depth[..., 0]


def poses_in(observations: dict[str, np.ndarray]) -> np.ndarray:
    """Return rows of forward, left and heading, from the `gps` and `compass` of `observations`."""
    return np.concatenate([observations["gps"] * (1, -1), observations["compass"]], axis=-1).astype(float)


@inlined
def on_the_map(x: float, y: float, sine: float, cosine: float, ahead: float, left: float) -> tuple[float, float]:
    """Where a point is that lies ahead and left of a body at (x, y), given the sine and cosine of its heading."""
    return x + ahead * cosine - left * sine, y + ahead * sine + left * cosine


@inlined
def pixel_in_space(
    camera: DepthCamera, depth: np.ndarray, row: int, column: int, tilt: tuple[float, float]
) -> tuple[float, float, float]:
    """Ahead, left and up from the feet. `tilt` is a sine and a cosine."""
    pixel = 2 * camera.half_tangent / depth.shape[1]
    reach = camera.offset + camera.scale * depth[row, column, 0]
    up, left = (depth.shape[0] / 2 - row - 0.5) * pixel * reach, (depth.shape[1] / 2 - column - 0.5) * pixel * reach
    return reach * tilt[1] - up * tilt[0], left, camera.height + reach * tilt[0] + up * tilt[1]


@kernel
def points_in(camera: DepthCamera, depth: np.ndarray, tilt: float) -> np.ndarray:
    """Return three pictures: how far each pixel of `depth` lies ahead of the feet, to their left and above them."""
    points, turn = np.empty((3, depth.shape[0], depth.shape[1]), np.float32), (math.sin(tilt), math.cos(tilt))
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            ahead, left, up = pixel_in_space(camera, depth, row, column, turn)
            points[0, row, column], points[1, row, column], points[2, row, column] = ahead, left, up
    return points
