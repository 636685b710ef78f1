"""Noise for textures, from an integer hash, so that it does not depend on NumPy's random streams."""

import numpy as np
from numpy.typing import ArrayLike

SIDE = 128
# How far across and down a texture each pixel's centre is, from 0 to 1.
U, V = np.meshgrid((np.arange(SIDE) + 0.5) / SIDE, (np.arange(SIDE) + 0.5) / SIDE)


def hashed(x: ArrayLike, y: ArrayLike, seed: int) -> np.ndarray:
    """A number from 0 to 1 for each square of the unit grid."""
    state = np.floor(x).astype(np.int64) * 73_856_093 ^ np.floor(y).astype(np.int64) * 19_349_663 ^ seed * 83_492_791
    for _ in range(2):
        state = ((state ^ state >> 15) & 0x7FFFFFFF) * 0x2C1B3C6D & 0xFFFFFFFF
    return (state ^ state >> 16) / 2**32


def noise(columns: int, rows: int, seed: int) -> np.ndarray:
    """Smooth values from -0.5 to 0.5 that repeat at the texture's edges."""
    lattice = hashed(np.arange(columns), np.arange(rows)[:, None], seed) - 0.5
    for axis, count in ((0, rows), (1, columns)):
        cell, share = np.divmod(U[0] * count, 1)
        before, after = (lattice.take(cell.astype(int) + step, axis, mode="wrap") for step in (0, 1))
        lattice = before + (after - before) * np.expand_dims(share * share * (3 - 2 * share), 1 - axis)
    return lattice


def clouds(cells: int, seed: int) -> np.ndarray:
    return (
        noise(cells, cells, seed)
        + noise(2 * cells, 2 * cells, seed + 1) / 2
        + noise(4 * cells, 4 * cells, seed + 2) / 4
    )


def zigzag(phase: np.ndarray) -> np.ndarray:
    """The distance to the nearest whole number."""
    return np.abs((phase + 0.5) % 1 - 0.5)


def below(values: np.ndarray, limit: float | np.ndarray, softness: float = 1 / SIDE) -> np.ndarray:
    """1 where values are below a limit and 0 where they are above, with an edge that is not jagged."""
    return np.clip((limit - values) / softness + 0.5, 0, 1)
