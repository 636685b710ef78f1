"""Finds the tops of furniture on a navmesh. A bake walks onto a bed wherever a blanket makes a ramp."""

import numpy as np

from navarena_gym.navmesh.navmesh import NavMesh

_CELL = np.array([0.25, 0.1, 0.25])  # In metres. The rest are in these cells.
_REACH = 10  # No part of a bed is farther than this from the floor beside it.
_SKIRT, _LOWEST_TOP, _HIGHEST_TOP, _STEP = 2, 4, 14, 3
_LARGEST_PIECE = 12 / (_CELL[0] * _CELL[2])
_SAMPLES_A_SQUARE_METRE, _MOST_SAMPLES, _MOST_CELLS = 100, 500_000, 20_000_000


class Furniture:
    """The parts of a navmesh that are raised above nearby floor, small, and lead no higher.

    Stairs and split levels lead to more floor, and a hillside is large, so none of those counts. A scene too large for
    a grid of this size is taken to have no furniture.

    Args:
        navmesh: The navmesh.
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
