"""Whatever is interpolated across a triangle, as a linear function of the position in the world.

A pixel's depth already says where it lies, so shading needs neither the triangle's corners nor barycentric coordinates.
"""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import inlined, kernel
from navarena_gym.kernels.memory import Pointer
from navarena_gym.kernels.simd import WIDE_LANES, Lanes, multiply_add, select, splat
from navarena_gym.rendering.meshes.layout import GRADIENT_WORDS, NORMAL_COLUMN
from navarena_gym.rendering.meshes.tile import Projection, Tile
from navarena_gym.rendering.meshes.vectors import Vector, dot

Gradient = tuple[Lanes, Lanes, Lanes, Lanes]


class Ramp(NamedTuple):
    """A linear function along the rays of a strip's columns. It is `at_eye + depth * (at_top + row * per_row)`.

    Along parallel rays it is `at_eye + row * per_row + depth * at_top`.
    """

    at_eye: Lanes
    at_top: Lanes
    per_column: Lanes
    per_row: Lanes


@inlined
def blank_gradient() -> Gradient:
    zeros = splat(0.0, WIDE_LANES)
    return zeros, zeros, zeros, zeros


@inlined
def replace_gradient(gradient: Gradient, lanes: Lanes, words: Pointer) -> Gradient:
    """Give some of the `lanes` the gradient that is stored at `words`."""
    x, y, z, at_origin = gradient
    return (
        select(lanes, words[0], x),
        select(lanes, words[1], y),
        select(lanes, words[2], z),
        select(lanes, words[3], at_origin),
    )


@inlined
def ramp_of(tile: Tile, gradient: Gradient, projection: Projection, columns: Lanes) -> Ramp:
    slope = Vector(gradient[0], gradient[1], gradient[2])
    per_column = dot(slope, projection.ray_per_column)
    at_eye, at_top = dot(slope, projection.eye) + gradient[3], dot(slope, projection.first_ray)
    if tile.orthographic is None:
        at_top = multiply_add(per_column, columns, at_top)
    else:
        at_eye = multiply_add(per_column, columns, at_eye)
    return Ramp(at_eye, at_top, per_column, dot(slope, projection.ray_per_row))


@inlined
def per_depth(tile: Tile, ramp: Ramp, row: Lanes) -> Lanes:
    return multiply_add(ramp.per_row, row, ramp.at_top) if tile.orthographic is None else ramp.at_top


@inlined
def at_depth(tile: Tile, ramp: Ramp, row: Lanes, depth: Lanes) -> Lanes:
    at_start = ramp.at_eye if tile.orthographic is None else multiply_add(ramp.per_row, row, ramp.at_eye)
    return multiply_add(depth, per_depth(tile, ramp, row), at_start)


@kernel
def fit_gradients(corners: np.ndarray, vertex_ids: np.ndarray, values: np.ndarray, table: np.ndarray) -> None:
    """Write a gradient for each column of the vertices' `values` into each triangle's row of `table`.

    Two columns leave room for the triangle's normal, which is written after them.
    """
    for triangle in range(len(corners)):
        origin, first, second = (
            _corner(corners, triangle, 0),
            _corner(corners, triangle, 1),
            _corner(corners, triangle, 2),
        )
        first, second = _combine(first, 1.0, origin, -1.0), _combine(second, 1.0, origin, -1.0)
        normal = _cross(first, second)
        scale = 1 / _dot(normal, normal)
        towards_first, towards_second = _cross(second, normal), _cross(normal, first)
        for column in range(values.shape[1]):
            start = np.float64(values[vertex_ids[triangle, 0], column])
            first_rise = (values[vertex_ids[triangle, 1], column] - start) * scale
            second_rise = (values[vertex_ids[triangle, 2], column] - start) * scale
            slope = _combine(towards_first, first_rise, towards_second, second_rise)
            word = column * GRADIENT_WORDS
            for axis in range(3):
                table[triangle, word + axis] = slope[axis]
                start -= table[triangle, word + axis] * origin[axis]  # As rounded, so that the corner keeps its value.
            table[triangle, word + 3] = start
        if values.shape[1] == 2:
            for axis in range(3):
                table[triangle, NORMAL_COLUMN + axis] = normal[axis] * scale**0.5


@inlined
def _corner(corners: np.ndarray, triangle: int, corner: int) -> Vector:
    return Vector(
        np.float64(corners[triangle, corner, 0]),
        np.float64(corners[triangle, corner, 1]),
        np.float64(corners[triangle, corner, 2]),
    )


@inlined
def _combine(a: Vector, of_a: float, b: Vector, of_b: float) -> Vector:
    return Vector(a.x * of_a + b.x * of_b, a.y * of_a + b.y * of_b, a.z * of_a + b.z * of_b)


@inlined
def _cross(a: Vector, b: Vector) -> Vector:
    return Vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@inlined
def _dot(a: Vector, b: Vector) -> float:
    return a.x * b.x + a.y * b.y + a.z * b.z
