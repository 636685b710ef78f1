"""Real spherical harmonics, in the order and with the signs that splat files use."""

import math
from typing import Any

import numpy as np

# A colour is 0.5 plus this times the coefficient of degree 0.
DEGREE_ZERO = math.sqrt(1 / (4 * math.pi))
MAX_COEFFICIENTS = 15  # Of degrees 1 to 3.

_LINEAR = math.sqrt(3 / (4 * math.pi))
# The normalising factors of degrees 2 and 3, by the magnitude of the order.
_SQUARE_0, _SQUARE_1, _SQUARE_2 = (math.sqrt(share / math.pi) for share in (5 / 16, 15 / 4, 15 / 16))
_CUBIC_0, _CUBIC_1, _CUBIC_2, _CUBIC_3 = (math.sqrt(share / math.pi) for share in (7 / 16, 21 / 32, 105 / 16, 35 / 32))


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


def rotate_harmonics(harmonics: np.ndarray, rotation: np.ndarray) -> np.ndarray:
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
