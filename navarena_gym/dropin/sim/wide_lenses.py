"""Equirectangular and fisheye pictures, which are looked up in the six faces of a cube round the camera."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.dropin import rotations
from navarena_gym.dropin.sim.sensor_specs import EquirectangularSensorSpec, FisheyeSensorDoubleSphereSpec
from navarena_gym.dropin.sim.sensors import CameraSensor

CUBE_FACES = (
    *(rotations.about_axis(quarters * math.pi / 2, rotations.Y_AXIS) for quarters in range(4)),
    *(rotations.about_axis(quarters * math.pi / 2, rotations.X_AXIS) for quarters in (1, -1)),
)


class CubeLookup(NamedTuple):
    """For each pixel of a wide picture, the four pixels of a face that surround its ray.

    Attributes:
        side: The side of a face.
        corners: `(4, height, width)` indices into the pixels of all six faces.
        weights: `(4, height, width, 1)` bilinear weights, which are all 0 where the lens sees nothing.
    """

    side: int
    corners: np.ndarray
    weights: np.ndarray

    def sample(self, faces: list[np.ndarray]) -> np.ndarray:
        """Return the wide picture. Colours are blended, while depths and ids are those of the nearest pixel."""
        pixels = np.concatenate(faces).reshape(6 * self.side**2, -1)
        if pixels.dtype == np.uint8:
            return np.rint((pixels[self.corners] * self.weights).sum(axis=0)).astype(np.uint8)
        nearest = np.take_along_axis(self.corners, self.weights[..., 0].argmax(axis=0)[None], axis=0)[0]
        return pixels[nearest] * self.weights.any(axis=0)


def cube_lookup(sensor: CameraSensor) -> CubeLookup | None:
    """Return the table for a wide camera, or None for a pinhole."""
    spec, size = sensor.specification(), (sensor.height, sensor.width)
    if isinstance(spec, EquirectangularSensorSpec):
        return _make_lookup(spec.cubemap_size or min(size), _equirectangular_rays, *size)
    if isinstance(spec, FisheyeSensorDoubleSphereSpec):
        centre = (sensor.width / 2, sensor.height / 2)
        centre = centre if spec.principal_point_offset is None else tuple(spec.principal_point_offset)
        lens = tuple(spec.focal_length), centre, spec.alpha, spec.xi
        return _make_lookup(spec.cubemap_size or min(size), _double_sphere_rays, *size, *lens)
    return None


@functools.lru_cache(maxsize=8)
def _make_lookup(side: int, find_rays: Any, *lens: Any) -> CubeLookup:
    rays = find_rays(*lens)
    is_seen = np.isfinite(rays).all(axis=-1)
    rays[~is_seen] = (0, 0, -1)
    in_faces = np.stack([rays @ rotations.as_rows(face) for face in CUBE_FACES])
    faces = in_faces[..., 2].argmin(axis=0)
    x, y, z = np.moveaxis(np.take_along_axis(in_faces, faces[None, ..., None], axis=0)[0], -1, 0)
    places = (np.array([y / z, -x / z]) + 1) * side / 2 - 0.5
    (top, left), (down, across) = np.floor(places).astype(int), places % 1
    corners, weights = [], []
    for row, row_weight in ((top, 1 - down), (top + 1, down)):
        for column, column_weight in ((left, 1 - across), (left + 1, across)):
            corners.append((faces * side + row.clip(0, side - 1)) * side + column.clip(0, side - 1))
            weights.append(row_weight * column_weight * is_seen)
    return CubeLookup(side, np.array(corners), np.array(weights, np.float32)[..., None])


def _equirectangular_rays(height: int, width: int) -> np.ndarray:
    rows, columns = np.indices((height, width)) + 0.5
    latitude, longitude = (0.5 - rows / height) * math.pi, (columns / width - 0.5) * math.tau
    return np.stack([np.sin(longitude) * np.cos(latitude), np.sin(latitude), -np.cos(longitude) * np.cos(latitude)], -1)


def _double_sphere_rays(height: int, width: int, focal: Any, centre: Any, alpha: float, xi: float) -> np.ndarray:
    """Unproject each pixel by the model's closed form. Those outside the picture's circle come out as NaN."""
    if min(focal) <= 0:
        raise SettingError(f"A fisheye sensor's focal_length must be two positive numbers, not {focal}")
    rows, columns = np.indices((height, width)) + 0.5
    x, y = (columns - centre[0]) / focal[0], (height - rows - centre[1]) / focal[1]
    squared_radius = x * x + y * y
    with np.errstate(invalid="ignore", divide="ignore"):
        z = (1 - alpha**2 * squared_radius) / (alpha * np.sqrt(1 - (2 * alpha - 1) * squared_radius) + 1 - alpha)
        scale = (z * xi + np.sqrt(z * z + (1 - xi * xi) * squared_radius)) / (z * z + squared_radius)
    return np.stack([scale * x, scale * y, xi - scale * z], -1)
