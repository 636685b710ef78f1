"""What a scan's navmesh lies on and under: the tops of furniture, and indoors or out.

A bake walks onto a bed wherever a blanket makes a ramp, and out through any open door.
"""

import math
from typing import NamedTuple

import numpy as np

from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.meshes import cpu
from navarena_gym.scenes.scene import Scene
from navarena_gym.simulators.drawables import drawable_of

_CELL = np.array([0.25, 0.1, 0.25])  # In metres. The rest are in these cells.
_REACH = 10  # No part of a bed is farther than this from the floor beside it.
_SKIRT, _LOWEST_TOP, _HIGHEST_TOP, _STEP = 2, 4, 14, 3
_LARGEST_PIECE = 12 / (_CELL[0] * _CELL[2])
_SAMPLES_A_SQUARE_METRE, _MOST_SAMPLES, _MOST_CELLS = 100, 500_000, 20_000_000
_EYE_HEIGHT = 1.0
_QUARTER, _OVERHEAD = Camera(1, 4, 90, depth=True), Camera(3, 3, 40, depth=True)
# From just outside a building, its walls fill at most half of the view.
_WALLED_IN, _WALLED_IN_UNDER_A_ROOF = 0.7, 0.55
_WORTH_WITHOUT_A_ROOF, _WORTH_IN_THE_OPEN = 0.25, 0.001


class Furniture:
    """The parts of a navmesh that are raised above nearby floor, small, and lead no higher.

    Stairs and split levels lead to more floor, and a hillside is large, so none of those counts. A scene too large for
    a grid of this size is taken to have no furniture.
    """

    def __init__(self, navmesh: NavMesh) -> None:
        self._origin = navmesh.bounds[0] - _CELL
        shape = self._cells(navmesh.bounds[1]) + 2
        count = int(navmesh.area * _SAMPLES_A_SQUARE_METRE) + 1
        self._covered = np.zeros((1, 1, 1), bool)
        if count <= _MOST_SAMPLES and np.prod(shape) <= _MOST_CELLS:
            walkable, rng = np.zeros(shape, bool), np.random.RandomState(0)  # NumPy never changes this stream.
            walkable[tuple(self._cells(navmesh.random_points(count, rng)).T)] = True
            self._covered = _furniture_among(walkable)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Return whether each of the (N, 3) `points` of the navmesh lies on furniture."""
        return self._covered[tuple(self._cells(points).clip(0, np.array(self._covered.shape) - 1).T)]

    def _cells(self, points: np.ndarray) -> np.ndarray:
        return np.rint((points - self._origin) / _CELL).astype(int)


def _furniture_among(walkable: np.ndarray) -> np.ndarray:
    nearby = _count_around(walkable, _REACH) > 0
    tops = walkable & _any_along_y(nearby, -_HIGHEST_TOP, -_LOWEST_TOP)
    is_wide = _count_around(_any_along_y(tops, -_HIGHEST_TOP, _HIGHEST_TOP), _REACH) > _LARGEST_PIECE
    tops &= ~is_wide
    front = walkable & ~tops
    while front.any():  # Whatever can be walked down to from a floor is floor too.
        front = tops & _beside(_any_along_y(front, 0, _STEP))
        tops &= ~front
    skirts = _any_along_y(nearby, -_HIGHEST_TOP, -_SKIRT) & _beside(_any_along_y(tops, -1, _STEP))
    return tops | skirts


def _any_along_y(cells: np.ndarray, first: int, last: int) -> np.ndarray:
    """Whether each cell has a true one from `first` to `last` cells above it."""
    found, height = np.zeros_like(cells), cells.shape[1]
    for shift in range(max(first, 1 - height), min(last, height - 1) + 1):
        found[:, max(-shift, 0) : height - max(shift, 0)] |= cells[:, max(shift, 0) : height - max(-shift, 0)]
    return found


def _beside(cells: np.ndarray) -> np.ndarray:
    """The grid has an empty border, so rolling brings nothing round from the other side."""
    across = cells | np.roll(cells, 1, 0) | np.roll(cells, -1, 0)
    return across | np.roll(across, 1, 2) | np.roll(across, -1, 2)


def _count_around(cells: np.ndarray, reach: int) -> np.ndarray:
    """The true cells at the same height, in the square around each cell."""
    counts = cells.astype(np.int32)
    for axis in (0, 2):
        sums = np.pad(counts.swapaxes(0, axis), ((reach + 1, reach), (0, 0), (0, 0))).cumsum(axis=0, dtype=np.int32)
        counts = (sums[2 * reach + 1 :] - sums[: -2 * reach - 1]).swapaxes(0, axis)
    return counts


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
