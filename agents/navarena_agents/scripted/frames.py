"""One observation, with its depths placed in space."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from navarena_agents.depth import DepthCamera, points_in, poses_in
from navarena_gym.envs.setup import shrunk_size

LONGEST_SIDE = 128  # Pixels. A map of 0.1 m cells gains nothing from more.


class Frame(NamedTuple):
    """What the agent sees at one step. Its own pictures are the depth camera's, shrunk to at most 128 pixels a side.

    Attributes:
        observation: The environment's observation, as it came.
        depth: (rows, columns), in metres.
        points: (3, rows, columns): how far each pixel lies ahead of the feet, to their left, and above them.
        measured: (rows, columns): whether the depth is a surface's, and not an end of the sensor's range.
        pose: Metres forward and left of the start, and the turn to the left since then, in radians.
        tilt: How far above the horizon the camera looks, in radians.
        focal_length: That of these pictures, in pixels.
    """

    observation: dict[str, np.ndarray]
    depth: np.ndarray
    points: np.ndarray
    measured: np.ndarray
    pose: tuple[float, float, float]
    tilt: float
    focal_length: float

    @classmethod
    def of(cls, observation: dict[str, np.ndarray], camera: DepthCamera, tilt: float) -> "Frame":
        """Return the frame of an `observation` that has `depth`, `gps` and `compass`."""
        readings = resized(observation["depth"], shrunk_size(observation["depth"].shape[:2], LONGEST_SIDE))
        depth, pose = camera.metres(readings), poses_in(observation).tolist()
        measured = (depth > camera.nearest + 1e-3) & (depth < camera.farthest - 1e-3)
        focal_length = depth.shape[1] / 2 / camera.half_tangent
        return cls(observation, depth, points_in(camera, readings, tilt), measured, tuple(pose), tilt, focal_length)


def resized(picture: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Return `picture` with the rows and columns of `shape`, by nearest pixels. Halving it keeps the even ones."""
    for axis, (old, new) in enumerate(zip(picture.shape[:2], shape)):
        if old != new:
            picture = picture.take((np.arange(1, 2 * new, 2) * old - 1) // (2 * new), axis)
    return picture
