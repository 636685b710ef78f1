"""Repeating surfaces in shades of grey from 0 to 1, which vertex colours tint.

Their noise comes from an integer hash, so that it does not depend on NumPy's random streams.
"""

import numpy as np
from numpy.typing import ArrayLike

SIDE = 128
# How far across and down a texture each pixel's centre is, from 0 to 1.
U, V = np.meshgrid((np.arange(SIDE) + 0.5) / SIDE, (np.arange(SIDE) + 0.5) / SIDE)


def _lines(phase: np.ndarray, count: int, pixels: float = 1.0) -> np.ndarray:
    """`count` lines across a texture, where the phase is whole."""
    return below(zigzag(phase - 0.5 * count / SIDE) / count, pixels / SIDE / 2)


def plaster() -> np.ndarray:
    return 0.975 + 0.016 * clouds(6, 1) + 0.018 * noise(64, 64, 4)


def stripes() -> np.ndarray:
    return plaster() - 0.07 * below(zigzag(4 * U), 0.22, 0.04)


def sprigs() -> np.ndarray:
    diamonds = zigzag(4 * U) + 0.7 * zigzag(4 * V)
    return plaster() - 0.05 + 0.07 * (below(diamonds, 0.15, 0.04) + below(-diamonds, -0.72, 0.04))


def panels() -> np.ndarray:
    return 0.98 - 0.17 * _lines(8 * U, 8, 1.5)


def planks() -> np.ndarray:
    along = U + np.floor(8 * V) * 3 / 8
    boards = 0.13 * (hashed(along % 1, 8 * V, 5) - 0.5) + 0.09 * noise(4, 96, 6) + 0.04 * noise(12, 64, 7)
    return 0.9 + boards - 0.2 * np.maximum(_lines(8 * V, 8), _lines(along, 1))


def parquet() -> np.ndarray:
    turned = (np.floor(2 * U) + np.floor(2 * V)) % 2 > 0
    across, along, figure = np.where(turned, U, V), np.where(turned, V, U), noise(6, 96, 8)
    blocks = 0.14 * (hashed(8 * across, 2 * along, 9) - 0.5) + 0.08 * np.where(turned, figure.T, figure)
    return 0.9 + blocks - 0.17 * np.maximum(_lines(8 * across, 8), _lines(2 * along, 2))


def _tiles(columns: int, rows: int, stagger: float = 0.0) -> np.ndarray:
    across = columns * U + stagger * np.floor(rows * V)
    glaze = 0.965 + 0.05 * (hashed(across % columns, rows * V, 10) - 0.5)
    return glaze - 0.2 * np.maximum(_lines(across, columns, 1.3), _lines(rows * V, rows, 1.3))


def floor_tiles() -> np.ndarray:
    return _tiles(2, 2) + 0.05 * clouds(8, 11) - 0.02


def square_tiles() -> np.ndarray:
    return _tiles(4, 4)


def brick_tiles() -> np.ndarray:
    return _tiles(2, 4, 0.5)


def chequer() -> np.ndarray:
    return floor_tiles() - 0.3 * ((np.floor(2 * U) + np.floor(2 * V)) % 2)


def carpet() -> np.ndarray:
    return 0.92 + 0.12 * noise(64, 64, 14) + 0.03 * clouds(6, 15)


def grain() -> np.ndarray:
    return 0.94 + 0.08 * noise(3, 40, 18) + 0.05 * noise(8, 96, 19)


def weave() -> np.ndarray:
    return 0.95 + 0.06 * noise(64, 16, 20) + 0.06 * noise(16, 64, 21)


def ticking() -> np.ndarray:
    return weave() - 0.3 * below(zigzag(3 * U), 0.14, 0.04)


def wicker() -> np.ndarray:
    return 0.62 + 0.76 * zigzag(8 * V + np.floor(6 * U) / 2)


def marble() -> np.ndarray:
    return 0.98 - 0.13 * below(np.abs(clouds(3, 22)), 0.015, 0.07) + 0.03 * clouds(8, 25)


def sheen() -> np.ndarray:
    return 0.86 + 0.14 * below(zigzag(U + V + 0.2), 0.14, 0.2)


def _rug(field: np.ndarray) -> np.ndarray:
    edge = np.minimum(zigzag(U), 0.75 * zigzag(V))
    border = 0.66 + 0.34 * below(np.abs(edge - 0.045), 0.01)
    return np.where(edge < 0.08, border, field) * (0.96 + 0.08 * noise(64, 64, 28))


def lattice_rug() -> np.ndarray:
    return _rug(0.8 + 0.2 * below(np.abs(zigzag(6 * U) + zigzag(4 * V) - 0.5), 0.07, 0.06))


def medallion_rug() -> np.ndarray:
    return _rug(0.76 + 0.22 * below(zigzag(7 * (np.abs(U - 0.5) + np.abs(V - 0.5))), 0.2, 0.08))


def striped_rug() -> np.ndarray:
    return (0.68 + 0.32 * hashed(22 * np.abs(U - 0.5), 0, 29)) * weave()


def piano_keys() -> np.ndarray:
    sharps = (zigzag(28 * U) < 0.3) & (V < 0.66) & ~np.isin(np.floor(28 * U + 0.5) % 7, (0, 3))
    return np.where(sharps, 0.08, 1 - 0.35 * _lines(28 * U, 28))


def keyboard() -> np.ndarray:
    return 0.14 + 0.4 * np.maximum(_lines(12 * U, 12, 2), _lines(5 * V, 5, 4))


def dial() -> np.ndarray:
    x, y = U - 0.5, V - 0.5
    hours = below(np.abs(np.hypot(x, y) - 0.41), 0.045) * below(zigzag(np.arctan2(y, x) * 6 / np.pi), 0.09, 0.04)
    hands = below(np.abs(x), 0.022) * (np.abs(y + 0.15) < 0.19) + below(np.abs(y - 0.5 * x), 0.03) * (
        np.abs(x - 0.1) < 0.13
    )
    return 1 - 0.9 * np.minimum(hours + hands, 1)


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
