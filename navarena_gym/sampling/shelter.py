"""Tells indoors from outdoors, by looking around and up from points of a navmesh."""

import math
from typing import NamedTuple

import numpy as np

from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.meshes import cpu
from navarena_gym.scenes.scene import Scene
from navarena_gym.simulators.drawables import drawable_of

_EYE_HEIGHT = 1.0
_QUARTER, _OVERHEAD = Camera(1, 4, 90, depth=True), Camera(3, 3, 40, depth=True)
# From just outside a building, its walls fill at most half of the view.
_WALLED_IN, _WALLED_IN_UNDER_A_ROOF = 0.7, 0.55
_WORTH_WITHOUT_A_ROOF, _WORTH_IN_THE_OPEN = 0.25, 0.001


class Shelter(NamedTuple):
    """What is over and around some points.

    Attributes:
        walls: For each point, the share of the horizontal directions in which a surface faces it.
        roofed: Whether there is a ceiling over it.
    """

    walls: np.ndarray
    roofed: np.ndarray

    @property
    def indoors(self) -> np.ndarray:
        """Whether each point is inside a building, with or without its roof."""
        return self.walls >= np.where(self.roofed, _WALLED_IN_UNDER_A_ROOF, _WALLED_IN)

    @property
    def worth(self) -> np.ndarray:
        """How much a square metre at each point counts toward being the floor that is meant. In a room that is 1."""
        return self.walls**4 * np.where(self.roofed, 1, _WORTH_WITHOUT_A_ROOF) + _WORTH_IN_THE_OPEN


def shelter_at(scene: Scene, points: np.ndarray) -> Shelter:
    """Return what is over and around the (N, 3) `points` on the floor of the mesh `scene`."""
    drawable = drawable_of(scene, colored=False)

    def share_hit(camera: Camera, yaw: float, tilt: float) -> np.ndarray:
        eyes = np.column_stack([points + np.array([0, _EYE_HEIGHT, 0]), np.tile((yaw, tilt), (len(points), 1))])
        depth = cpu.draw(np.full(len(points), drawable.address), eyes, [camera])[0].depth
        assert depth is not None
        return (depth > 0).mean(axis=(1, 2, 3))

    walls = np.mean([share_hit(_QUARTER, quarter * math.pi / 2, 0) for quarter in range(4)], axis=0)
    return Shelter(walls, share_hit(_OVERHEAD, 0, math.pi / 2) > 0.5)
