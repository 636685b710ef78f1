"""The 4 by 4 transforms that Habitat's files describe."""

from typing import Any

import numpy as np

from navarena_gym.scenes.meshes.gltf_nodes import compose_transforms

Vector = tuple[float, ...]

UP, FRONT = (0.0, 1.0, 0.0), (0.0, 0.0, -1.0)
SCAN_UP, SCAN_FRONT = (0.0, 0.0, 1.0), (0.0, 1.0, 0.0)
ORIGIN, NO_TURN, UNSCALED = (0.0, 0.0, 0.0), (1.0, 0.0, 0.0, 0.0), (1.0, 1.0, 1.0)


def numbers(name: str, values: Any, count: int = 3) -> Vector:
    """Return `values` as `count` finite floats, or raise a ValueError that calls them `name`."""
    fits = isinstance(values, list | tuple) and len(values) == count
    if not (fits and all(type(value) in (int, float) and abs(value) < 1e30 for value in values)):
        raise ValueError(f"{name} must be {count} finite numbers, not {values!r:.80}")
    return tuple(map(float, values))


def upright(up: Vector, front: Vector) -> np.ndarray:
    """Return the rotation that takes a file's `up` to +Y and its `front` to -Z."""
    right = np.cross(front, up)
    if abs(np.dot(up, front)) > 1e-6 or not right.any():
        raise ValueError(f"up {list(up)} and front {list(front)} must be at right angles")
    rows = np.array([right, up, np.negative(front)])
    transform = np.eye(4)
    transform[:3, :3] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return transform


def transform_of(translation: Vector = ORIGIN, rotation_wxyz: Vector = NO_TURN, scale: Vector = UNSCALED) -> np.ndarray:
    """Return the transform that applies `scale`, then `rotation_wxyz`, then `translation`."""
    w, x, y, z = rotation_wxyz
    return compose_transforms(np.array([translation], float), np.array([[x, y, z, w]], float), np.array([scale]))[0]


def transformed(points: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """Return the (..., 3) `points` after `transform`."""
    return points @ transform[:3, :3].T + transform[:3, 3]


FROM_SCAN = upright(SCAN_UP, SCAN_FRONT)
