"""A cloud of 3D Gaussians, and the mathematics of their rotations and colours.

Quaternions are x, y, z, w. Spherical harmonics are real, in the order and with the signs that splat files use.
"""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

MAX_SPLATS = 250_000_000

# NavArena's files have Z up and the world has Y up: a file's (x, y, z) is the world's (x, z, -y).
Z_UP_TO_Y_UP = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])
Z_UP_TO_Y_UP.flags.writeable = False
Y_UP_TO_Z_UP = Z_UP_TO_Y_UP.T

# A colour is 0.5 plus this times the coefficient of degree 0.
DEGREE_ZERO = math.sqrt(1 / (4 * math.pi))
MAX_COEFFICIENTS = 15  # Of degrees 1 to 3.

_LINEAR = math.sqrt(3 / (4 * math.pi))
# The normalising factors of degrees 2 and 3, by the magnitude of the order.
_SQUARE_0, _SQUARE_1, _SQUARE_2 = (math.sqrt(share / math.pi) for share in (5 / 16, 15 / 4, 15 / 16))
_CUBIC_0, _CUBIC_1, _CUBIC_2, _CUBIC_3 = (math.sqrt(share / math.pi) for share in (7 / 16, 21 / 32, 105 / 16, 35 / 32))


@dataclass(frozen=True)
class Splats:
    """A cloud of 3D Gaussians, in metres. A scene gives them with Y up, and a file in its own frame.

    Args:
        positions: (N, 3) `float32` centres.
        scales: (N, 3) `float32` standard deviations along each splat's own axes.
        rotations: (N, 4) `float32` unit quaternions, as x, y, z, w.
        opacities: (N,) `float32` values from 0 to 1.
        colors: (N, 3) `float32` colours from 0 to 1. They are the part that is the same from every side.
        harmonics: (N, K, 3) `float32` spherical harmonics of degrees 1 and up, where K is 3, 8 or 15.
        semantic_ids: (N,) `int32` labels, or 0 for a splat that has none.
    """

    positions: np.ndarray
    scales: np.ndarray
    rotations: np.ndarray
    opacities: np.ndarray
    colors: np.ndarray
    harmonics: np.ndarray | None = None
    semantic_ids: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, chosen: np.ndarray | slice | list[int]) -> "Splats":
        """Return some of the splats.

        Args:
            chosen: Their indices, a slice or a boolean mask.
        """
        return replace(self, **{name: array[chosen] for name, array in self._arrays().items()})

    def transformed(self, rotation: ArrayLike, translation: ArrayLike = (0.0, 0.0, 0.0)) -> "Splats":
        """Return the splats moved to `rotation @ position + translation`.

        Their harmonics turn too, so a camera that is moved in the same way sees the same picture.

        Args:
            rotation: A (3, 3) rotation matrix.
            translation: The shift along x, y and z, in metres.
        """
        matrix = _check_rotation(rotation)
        return replace(
            self,
            positions=(self.positions @ matrix.T + np.reshape(translation, 3)).astype(np.float32),
            rotations=_turn_quaternions(self.rotations, quaternions_of(matrix[None])[0]),
            harmonics=None if self.harmonics is None else _rotate_harmonics(self.harmonics, matrix),
        )

    def to_y_up(self) -> "Splats":
        """Return the splats moved from the Z-up frame of NavArena's files to the world's."""
        return self.transformed(Z_UP_TO_Y_UP)

    def to_z_up(self) -> "Splats":
        """Return the splats moved from the world's frame to the Z-up frame of NavArena's files."""
        return self.transformed(Y_UP_TO_Z_UP)

    def check_shapes(self) -> None:
        """Raise ValueError unless the arrays fit together."""
        count = len(self)
        allowed: dict[str, list[tuple[int, ...]]] = {
            "rotations": [(count, 4)],
            "opacities": [(count,)],
            "harmonics": [(count, 3, 3), (count, 8, 3), (count, 15, 3)],
            "semantic_ids": [(count,)],
        }
        for name, array in self._arrays().items():
            shapes, kind = allowed.get(name, [(count, 3)]), np.integer if name == "semantic_ids" else np.floating
            if array.shape not in shapes or not np.issubdtype(array.dtype, kind):
                expected = f"{kind.__name__} of shape {' or '.join(map(str, shapes))}"
                raise ValueError(f"the splats' {name} must be {expected}, not {array.dtype} of {array.shape}")

    def _arrays(self) -> dict[str, np.ndarray]:
        return {field.name: array for field in fields(self) if (array := getattr(self, field.name)) is not None}


def check_splat_count(count: int) -> None:
    if count > MAX_SPLATS:
        raise ValueError(f"it has {count:,} splats and the limit is {MAX_SPLATS:,}: crop it or thin it out")


def _check_rotation(rotation: ArrayLike) -> np.ndarray:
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


def _turn_quaternions(quaternions: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """Each rotation followed by `turn`."""
    x, y, z, w = turn
    return quaternions @ np.array([[w, z, -y, -x], [-z, w, x, -y], [y, -x, w, -z], [x, y, z, w]], np.float32)


def unit_quaternions(quaternions: np.ndarray) -> np.ndarray:
    """As float32. One of length zero turns nothing, as in the trainers that write it."""
    lengths = np.sqrt(np.einsum("ij,ij->i", quaternions, quaternions, dtype=np.float64))[:, None]
    units = np.tile(np.array([0, 0, 0, 1], np.float32), (len(quaternions), 1))
    return np.divide(quaternions, lengths, out=units, where=lengths > 0)


def harmonic_basis(x: Any, y: Any, z: Any) -> tuple[Any, ...]:
    """The functions of degrees 1 to 3 at unit directions from the eye to a splat. Kernels compile this too."""
    xx, yy, zz = x * x, y * y, z * z
    return (
        -_LINEAR * y,
        _LINEAR * z,
        -_LINEAR * x,
        2 * _SQUARE_2 * x * y,
        -_SQUARE_1 * y * z,
        _SQUARE_0 * (3.0 * zz - 1.0),
        -_SQUARE_1 * x * z,
        _SQUARE_2 * (xx - yy),
        -_CUBIC_3 * y * (3.0 * xx - yy),
        2 * _CUBIC_2 * x * y * z,
        -_CUBIC_1 * y * (5.0 * zz - 1.0),
        _CUBIC_0 * z * (5.0 * zz - 3.0),
        -_CUBIC_1 * x * (5.0 * zz - 1.0),
        _CUBIC_2 * z * (xx - yy),
        -_CUBIC_3 * x * (xx - 3.0 * yy),
    )


def _rotate_harmonics(harmonics: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """Coefficients (N, K, 3) that show along `rotation @ direction` what these show along `direction`."""
    # A rotation mixes each degree's functions linearly, so a fit at enough directions is exact.
    heights, angles = np.linspace(-0.95, 0.95, 64), 2.4 * np.arange(64)
    radii = np.sqrt(1 - heights**2)
    directions = np.array([radii * np.cos(angles), radii * np.sin(angles), heights])
    count = harmonics.shape[1]
    before, after = (np.array(harmonic_basis(*along))[:count].T for along in (directions, rotation @ directions))
    mixing = np.linalg.lstsq(after, before, rcond=None)[0]
    of_all_channels = np.kron(mixing.T, np.eye(3)).astype(np.float32)
    return (harmonics.reshape(-1, 3 * count) @ of_all_channels).reshape(harmonics.shape)
