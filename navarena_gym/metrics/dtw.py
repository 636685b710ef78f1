"""Dynamic time warping between two paths, with Euclidean distance between points."""

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.kernels.decorators import kernel, subroutine

_RADIUS = 1


def exact_dtw(path: ArrayLike, reference: ArrayLike) -> float:
    """Return the cost of the best alignment of `path` with `reference`. Each has a row for each point."""
    return _dtw(_as_rows(path), _as_rows(reference), 0)


def fast_dtw(path: ArrayLike, reference: ArrayLike) -> float:
    """FastDTW (Salvador and Chan, 2007) at radius 1, as VLN-CE scores it. It is never below the exact value.

    The paths are halved until one is tiny. Each level then searches only near the level above's alignment.

    Args:
        path: The points that were visited, a row for each.
        reference: The points to align them with.
    """
    rows, columns = _as_rows(path), _as_rows(reference)
    return _dtw(rows, columns, (min(len(rows), len(columns)) // (_RADIUS + 2)).bit_length())


def _as_rows(points: ArrayLike) -> np.ndarray:
    return np.array(points, np.float64, order="C")


@kernel
def _dtw(rows: np.ndarray, columns: np.ndarray, halvings: int) -> float:
    # A coarse alignment of one row that spans every column puts no limit on the first level.
    cost, alignment = 0.0, np.empty((1, 2), np.int64)
    alignment[0, 0], alignment[0, 1] = 0, len(columns)
    for level in range(halvings, -1, -1):
        coarse_rows, coarse_columns = _halved(rows, level), _halved(columns, level)
        band = _band_around(alignment, len(coarse_rows), len(coarse_columns))
        cost, alignment = _warp(coarse_rows, coarse_columns, band)
    return cost


@subroutine
def _halved(points: np.ndarray, times: int) -> np.ndarray:
    for _ in range(times):
        means = np.empty((len(points) // 2, points.shape[1]))
        for row in range(len(means)):
            for axis in range(points.shape[1]):
                means[row, axis] = (points[2 * row, axis] + points[2 * row + 1, axis]) / 2
        points = means
    return points


@subroutine
def _band_around(coarse: np.ndarray, rows: int, columns: int) -> np.ndarray:
    band = np.empty((rows, 2), np.int64)
    for row in range(rows):
        first = coarse[min(max(row // 2 - _RADIUS, 0), len(coarse) - 1), 0] - _RADIUS
        last = coarse[min(row // 2 + _RADIUS, len(coarse) - 1), 1] + _RADIUS
        band[row, 0], band[row, 1] = max(2 * first, 0), min(2 * last + 1, columns - 1)
    return band


@subroutine
def _warp(rows: np.ndarray, columns: np.ndarray, band: np.ndarray) -> tuple[float, np.ndarray]:
    """The least cost within a band, and the alignment that has it. Both give each row's first and last column."""
    came_from = np.empty((len(rows), len(columns)), np.uint8)  # Bit 0: the row before. Bit 1: the column before.
    above, current = np.empty(len(columns) + 1), np.empty(len(columns) + 1)
    for column in range(len(above)):
        above[column] = np.inf if column else 0.0
    for row in range(len(rows)):
        for column in range(len(current)):
            current[column] = np.inf
        for column in range(band[row, 0], band[row, 1] + 1):
            gap = 0.0
            for axis in range(rows.shape[1]):
                gap += (rows[row, axis] - columns[column, axis]) ** 2
            gap = np.sqrt(gap)
            cost, move = above[column + 1] + gap, 1
            if current[column] + gap < cost:
                cost, move = current[column] + gap, 2
            if above[column] + gap < cost:
                cost, move = above[column] + gap, 3
            current[column + 1], came_from[row, column] = cost, move
        above, current = current, above

    alignment = np.empty((len(rows), 2), np.int64)
    row, column, move = len(rows) - 1, len(columns) - 1, 1
    while row >= 0 and column >= 0:
        if move & 1:
            alignment[row, 1] = column
        alignment[row, 0], move = column, came_from[row, column]
        row, column = row - (move & 1), column - (move >> 1)
    return above[-1], alignment
