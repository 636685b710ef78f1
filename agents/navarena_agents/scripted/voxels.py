"""Layers of voxels, one bit each, so that a whole stretch of a column is tested at once.

An array of them is indexed by (word of the column, row, column, layer). Rows run forward from the episode's start,
columns to its left, and levels up.
"""

import math

import numpy as np

from navarena_gym.kernels.decorators import borrowing, inlined, kernel

CELL, LEVEL = 0.1, 0.05  # A voxel's width and height, in metres.
SIDE, LEVELS = 768, 512
START_LEVEL = 280  # That of the feet at the start, which puts the first storey within one word.
EDGE = 12  # Nothing is centred this near to the map's edge, so that no neighbourhood needs a bounds check.


def empty_layers(count: int) -> np.ndarray:
    """Return `count` layers. The system gives memory only to the parts that are written."""
    return np.zeros((LEVELS // 64 + 1, SIDE, SIDE, count), np.uint64)


def place_of(forward: float, left: float) -> tuple[float, float]:
    """Return where a point lies, in rows and columns. One beyond the map is moved to its edge."""
    row, column = (min(max(metres / CELL + SIDE / 2, EDGE), SIDE - EDGE - 1) for metres in (forward, left))
    return float(row), float(column)


def levels_in(metres: float) -> int:
    """Return the number of levels that is nearest to a height."""
    return round(metres / LEVEL)


@inlined
def inside(row: int, column: int) -> bool:
    return EDGE <= row < SIDE - EDGE and EDGE <= column < SIDE - EDGE


@borrowing
@inlined
def stretch(layers: np.ndarray, layer: int, row: int, column: int, lowest: int, count: int) -> int:
    """The bits of fewer than 64 levels of a column, with `lowest` as the last digit."""
    word, shift = lowest >> 6, lowest & 63
    bits = layers[word, row, column, layer] >> np.uint64(shift)
    if shift + count > 64:
        bits |= layers[word + 1, row, column, layer] << np.uint64(64 - shift)
    return int(np.int64(bits) & ((1 << count) - 1))


@borrowing
@inlined
def fill(layers: np.ndarray, layer: int, row: int, column: int, lowest: int, count: int) -> None:
    """Set fewer than 64 levels of a column."""
    word, shift, bits = lowest >> 6, lowest & 63, np.uint64((1 << count) - 1)
    layers[word, row, column, layer] |= bits << np.uint64(shift)
    if shift + count > 64:
        layers[word + 1, row, column, layer] |= bits >> np.uint64(64 - shift)


@inlined
def highest(bits: int) -> int:
    """The place of the highest bit that is set."""
    place = -1
    while bits:
        bits, place = bits >> 1, place + 1
    return place


@kernel
def read(layers: np.ndarray, layer: int, row: int, column: int, lowest: int, count: int) -> int:
    """Return `stretch`, for Python."""
    return stretch(layers, layer, row, column, lowest, count)


@kernel
def fill_disc(layers: np.ndarray, layer: int, row: int, column: int, radius: float, lowest: int, count: int) -> None:
    """Set some levels of every column within `radius` metres of a cell."""
    reach = int(radius / CELL)
    for down in range(-reach, reach + 1):
        for across in range(-reach, reach + 1):
            if math.hypot(down, across) * CELL <= radius and inside(row + down, column + across):
                fill(layers, layer, row + down, column + across, lowest, count)
