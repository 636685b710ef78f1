"""Cameras and the pictures that they take."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

NEAR_PLANE = 0.01


@dataclass(frozen=True)
class Camera:
    """A pinhole or orthographic camera, sampled at pixel centres, and the channels that it records.

    Args:
        height: The number of rows.
        width: The number of columns.
        hfov: The horizontal field of view, in degrees.
        rgb: Whether it records colour.
        depth: Whether it records depth.
        semantic: Whether it records semantic ids.
        aspect: The ratio fy / fx of a calibrated camera's focal lengths.
        shift: Where the view axis passes, in pixels right of and below the middle of the picture.
        roll: Radians about the view axis. A positive roll lowers the camera's right side.
        extent: If given, its rays are parallel and its picture is this many metres wide, whatever `hfov` is.
    """

    height: int
    width: int
    hfov: float
    rgb: bool = False
    depth: bool = False
    semantic: bool = False
    aspect: float = 1.0
    shift: tuple[float, float] = (0.0, 0.0)
    roll: float = 0.0
    extent: float | None = None

    @property
    def focal_length(self) -> float:
        """The horizontal focal length, in pixels. For an orthographic camera it is the pixels in a metre."""
        if self.extent is not None:
            return self.width / self.extent
        return self.width / 2 / math.tan(math.radians(self.hfov) / 2)

    @property
    def intrinsics(self) -> dict[str, float]:
        """The pinhole parameters `fx`, `fy`, `cx` and `cy`, in pixels, with `width` and `height`."""
        return {
            "fx": self.focal_length,
            "fy": self.focal_length * self.aspect,
            "cx": self.width / 2 + self.shift[0],
            "cy": self.height / 2 + self.shift[1],
            "width": self.width,
            "height": self.height,
        }

    def axes(self, eyes: np.ndarray) -> np.ndarray:
        """Return the camera's axes in the world's frame.

        Args:
            eyes: (N, 5) camera poses: x, y, z, yaw and tilt. The angles are radians, positive to the left and upward.

        Returns:
            (N, 3, 3) unit vectors that point right, down and forward.
        """
        (sin_yaw, sin_tilt), (cos_yaw, cos_tilt) = np.sin(eyes[:, 3:].T), np.cos(eyes[:, 3:].T)
        right = np.array([cos_yaw, np.zeros(len(eyes)), -sin_yaw])
        down = np.array([-sin_yaw * sin_tilt, -cos_tilt, -cos_yaw * sin_tilt])
        forward = np.array([-sin_yaw * cos_tilt, sin_tilt, -cos_yaw * cos_tilt])
        sine, cosine = math.sin(self.roll), math.cos(self.roll)
        return np.array([cosine * right + sine * down, cosine * down - sine * right, forward]).transpose(2, 0, 1)


class Frames(NamedTuple):
    """One camera's pictures of N views. A channel that the camera does not record is None.

    Attributes:
        rgb: (N, H, W, 3) `uint8` colours, black where nothing is hit.
        depth: (N, H, W, 1) `float32` metres along the view axis, 0 where nothing is hit.
        semantic: (N, H, W, 1) `int32` ids, 0 where nothing is hit.
    """

    rgb: np.ndarray | None
    depth: np.ndarray | None
    semantic: np.ndarray | None
