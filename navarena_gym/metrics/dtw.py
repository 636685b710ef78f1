"""Dynamic time warping between two paths, with Euclidean distance between points."""

import numpy as np

from navarena_gym.core.kernels import kernel

_RADIUS = 1


def exact_dtw(path: np.ndarray, reference: np.ndarray) -> float:
    return _warp(_as_rows(path), _as_rows(reference), _whole_band(len(path), len(reference)))[0]


def fast_dtw(path: np.ndarray, reference: np.ndarray) -> float:
    """FastDTW (Salvador and Chan, 2007) at radius 1, as VLN-CE scores it. It is never below the exact value.

    The paths are halved until one is tiny. Each level then searches only near the level above's alignment.
    """
    levels = [(_as_rows(path), _as_rows(reference))]
    while min(map(len, levels[-1])) >= _RADIUS + 2:
        levels.append((_halved(levels[-1][0]), _halved(levels[-1][1])))
    rows, columns = levels.pop()
    cost, alignment = _warp(rows, columns, _whole_band(len(rows), len(columns)))
    for rows, columns in reversed(levels):
        cost, alignment = _warp(rows, columns, _band_around(alignment, len(rows), len(columns)))
    return cost


def _as_rows(points: np.ndarray) -> np.ndarray:
    return np.array(points, np.float64, order="C")


def _halved(points: np.ndarray) -> np.ndarray:
    return (points[:-1:2] + points[1::2]) / 2


def _whole_band(rows: int, columns: int) -> np.ndarray:
    return np.full((rows, 2), (0, columns - 1), np.int64)


@kernel
def _band_around(coarse: np.ndarray, rows: int, columns: int) -> np.ndarray:
    band = np.empty((rows, 2), np.int64)
    for row in range(rows):
        first = coarse[max(row // 2 - _RADIUS, 0), 0] - _RADIUS
        last = coarse[min(row // 2 + _RADIUS, len(coarse) - 1), 1] + _RADIUS
        band[row, 0], band[row, 1] = max(2 * first, 0), min(2 * last + 1, columns - 1)
    return band


@kernel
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
