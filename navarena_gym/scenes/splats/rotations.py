"""Rotations as matrices and as quaternions (x, y, z, w), many at a time."""

import numpy as np
from numpy.typing import ArrayLike


def check_rotation(rotation: ArrayLike) -> np.ndarray:
    matrix = np.asarray(rotation, np.float64)
    if matrix.shape != (3, 3) or not np.allclose(matrix @ matrix.T, np.eye(3), atol=1e-3) or np.linalg.det(matrix) < 0:
        raise ValueError(f"a rotation must be a 3 by 3 matrix that neither scales nor mirrors, not {matrix.tolist()}")
    return matrix


def quaternions_of(matrices: np.ndarray) -> np.ndarray:
    """(N, 4) float64 for (N, 3, 3)."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = matrices.astype(np.float64).transpose(1, 2, 0)
    # Each row is the quaternion times four times one of its components. The largest loses the least to rounding.
    products = np.array(
        [
            [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
            [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
        ]
    )
    best = products[products.diagonal().argmax(axis=1), :, np.arange(len(matrices))]
    return best / np.linalg.norm(best, axis=1, keepdims=True)


def turn_quaternions(quaternions: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """Each rotation followed by `turn`."""
    x, y, z, w = turn
    return quaternions @ np.array([[w, z, -y, -x], [-z, w, x, -y], [y, -x, w, -z], [x, y, z, w]], np.float32)


def unit_quaternions(quaternions: np.ndarray) -> np.ndarray:
    """As float32. One of length zero turns nothing, as in the trainers that write it."""
    lengths = np.sqrt(np.einsum("ij,ij->i", quaternions, quaternions, dtype=np.float64))[:, None]
    units = np.tile(np.array([0, 0, 0, 1], np.float32), (len(quaternions), 1))
    return np.divide(quaternions, lengths, out=units, where=lengths > 0)
