"""Pinhole cameras and the pictures that they take."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

NEAR_PLANE = 0.01


@dataclass(frozen=True)
class Camera:
    """A pinhole with square pixels, sampled at pixel centres, and the channels that it records."""

    height: int
    width: int
    hfov: float  # Degrees.
    rgb: bool = False
    depth: bool = False
    semantic: bool = False

    @property
    def focal_length(self) -> float:
        return self.width / 2 / math.tan(math.radians(self.hfov) / 2)

    @property
    def intrinsics(self) -> dict[str, float]:
        return {
            "fx": self.focal_length,
            "fy": self.focal_length,
            "cx": self.width / 2,
            "cy": self.height / 2,
            "width": self.width,
            "height": self.height,
        }


class Frames(NamedTuple):
    """One camera's pictures of N views; None for a channel that it does not record."""

    rgb: np.ndarray | None  # (N, H, W, 3) uint8, black where nothing is hit
    depth: np.ndarray | None  # (N, H, W, 1) float32 along the view axis, 0 where nothing is hit
    semantic: np.ndarray | None  # (N, H, W, 1) int32, 0 where nothing is hit
