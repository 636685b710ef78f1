"""A tile is the part of a picture that one thread draws at a time, small enough to stay in its cache.

Tile space has the eye at its origin and depth along z. It is scaled and sheared so that
the centre of the tile's pixel (column, row) sees the points with x / z = column and y / z = row.
For an orthographic camera the eye is where the ray of the tile's first pixel starts, and x = column and y = row.
"""

import math
from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import inlined
from navarena_gym.kernels.memory import CACHE_LINE_WORDS, Pointer, store
from navarena_gym.kernels.simd import WIDE_LANES, Lanes, ceil, clamp, floor, splat, to_integers
from navarena_gym.rendering.meshes.vectors import Vector, dot, subtract

TILE_SIDE = 128
# Leaves room for eight lanes from any column, and keeps a column's pixels from competing for a few cache sets.
PITCH = TILE_SIDE + CACHE_LINE_WORDS

# In pixels. Bounds grow by this, so that rounding never costs a triangle a pixel centre.
_MARGIN = 1 / 128


class Tile(NamedTuple):
    width: int
    height: int
    # 1 / depth, which is linear across a triangle's picture. Zero where nothing is drawn.
    inverse_depth: Pointer
    # The nearest triangle's number; zero where nothing is drawn. Depth alone does not need it.
    triangles: Pointer
    keeps_triangles: bool
    # None for a pinhole. That is known from its type, so each kind of camera gets machine code without the other's.
    orthographic: bool | None


class Projection(NamedTuple):
    """From the world to tile space, and back from pixels to the rays that they see.

    An orthographic camera's rays all run along `first_ray`. It is their start that changes per column and per row.
    """

    eye: Vector
    to_x: Vector
    to_y: Vector
    to_z: Vector
    first_ray: Vector
    ray_per_column: Vector
    ray_per_row: Vector


class Bounds(NamedTuple):
    """The first and last columns and rows of a rectangle of pixels, or of eight rectangles."""

    left: Lanes
    right: Lanes
    top: Lanes
    bottom: Lanes


@inlined
def tile_projection(
    tile: Tile, eye: Pointer, lens: tuple[float, float, float], centre_column: float, centre_row: float
) -> Projection:
    """For an eye (x, y, z, yaw, tilt) and a lens (fx, fy, roll) whose axis passes through that point of the tile."""
    sin_yaw, cos_yaw, sin_tilt, cos_tilt = math.sin(eye[3]), math.cos(eye[3]), math.sin(eye[4]), math.cos(eye[4])
    right = Vector(cos_yaw, 0.0, -sin_yaw)
    down = Vector(-sin_yaw * sin_tilt, -cos_tilt, -cos_yaw * sin_tilt)
    forward = Vector(-sin_yaw * cos_tilt, sin_tilt, -cos_yaw * cos_tilt)
    fx, fy, roll = lens
    axes, sine, cosine = (right, down, forward), math.sin(roll), math.cos(roll)
    across, below = -centre_column / fx, -centre_row / fy
    start = Vector(np.float32(eye[0]), np.float32(eye[1]), np.float32(eye[2]))
    if tile.orthographic is not None:
        start = subtract(start, _combine(axes, below * sine - across * cosine, -across * sine - below * cosine, 0.0))
        centre_column = centre_row = across = below = 0.0
    return Projection(
        start,
        _combine(axes, fx * cosine, fx * sine, centre_column),
        _combine(axes, -fy * sine, fy * cosine, centre_row),
        _combine(axes, 0.0, 0.0, 1.0),
        _combine(axes, across * cosine - below * sine, across * sine + below * cosine, 1.0),
        _combine(axes, cosine / fx, sine / fx, 0.0),
        _combine(axes, -sine / fy, cosine / fy, 0.0),
    )


@inlined
def _combine(axes: tuple[Vector, Vector, Vector], right: float, down: float, forward: float) -> Vector:
    return Vector(
        np.float32(axes[0].x * right + axes[1].x * down + axes[2].x * forward),
        np.float32(axes[0].y * right + axes[1].y * down + axes[2].y * forward),
        np.float32(axes[0].z * right + axes[1].z * down + axes[2].z * forward),
    )


@inlined
def to_tile_space(projection: Projection, points: Vector) -> Vector:
    offsets = subtract(points, projection.eye)
    return Vector(dot(offsets, projection.to_x), dot(offsets, projection.to_y), dot(offsets, projection.to_z))


@inlined
def pixel_span(low: Lanes, high: Lanes, size: int) -> tuple[Lanes, Lanes]:
    """The first and last of `size` pixel centres between two coordinates. The first is greater if there is none."""
    return to_integers(ceil(clamp(low - _MARGIN, 0, size))), to_integers(floor(clamp(high + _MARGIN, -1, size - 1)))


@inlined
def clear(tile: Tile) -> None:
    for row in range(tile.height):
        for pixel in range(row * PITCH, row * PITCH + tile.width, WIDE_LANES):
            store(tile.inverse_depth, pixel, splat(0.0, WIDE_LANES))
            if tile.keeps_triangles:
                store(tile.triangles, pixel, splat(0, WIDE_LANES))
