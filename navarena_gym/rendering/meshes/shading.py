"""Colours a tile once its nearest triangles are known, so that each pixel is shaded only once."""

import numpy as np

from navarena_gym.kernels.decorators import inlined, subroutine
from navarena_gym.kernels.memory import Pointer, advance, gather_fours, load, overwrite, scratch, store
from navarena_gym.kernels.simd import (
    LANES,
    Lanes,
    clamp,
    float_bits,
    lane_numbers,
    multiply_add,
    select,
    splat,
    to_floats,
    to_integers,
    true_lanes,
)
from navarena_gym.rendering.meshes.layout import COLOR_WORDS, SURFACE_WORDS, Scene
from navarena_gym.rendering.meshes.sampling import TexturePoints, sample_textures
from navarena_gym.rendering.meshes.tile import PITCH, TILE_SIDE, Projection, Tile
from navarena_gym.rendering.meshes.vectors import Vector, cross, dot, load_vector, store_vector, subtract

_WHITE = 0xFFFFFF
_ROW_OF_VECTORS = 3 * TILE_SIDE


@subroutine
def write_rgb(tile: Tile, projection: Projection, scene: Scene, picture: Pointer, width: int) -> None:
    """`picture` points to the tile's first pixel, and `width` is the picture's."""
    colors = scratch(TILE_SIDE, np.int32)  # A word a pixel, red in its lowest byte.
    for row in range(tile.height):
        for column in range(0, tile.width, LANES):
            store(colors, column, splat(_WHITE))
        if scene.has_surfaces:
            _shade_row(tile, projection, scene, row, colors)
        for column in range(0, tile.width, LANES):
            overwrite(
                colors, column, select(load(tile.inverse_depth, row * PITCH + column) > 0, load(colors, column), 0)
            )
        target = advance(picture, 3 * row * width)
        for column in range(tile.width):
            color = colors[column]
            target[3 * column], target[3 * column + 1], target[3 * column + 2] = color, color >> 8, color >> 16


@inlined
def _shade_row(tile: Tile, projection: Projection, scene: Scene, row: int, colors: Pointer) -> None:
    triangles = advance(tile.triangles, row * PITCH)
    firsts, seconds = scratch(_ROW_OF_VECTORS, np.float32), scratch(_ROW_OF_VECTORS, np.float32)
    points = TexturePoints(
        scratch(TILE_SIDE, np.int32), scratch(_ROW_OF_VECTORS, np.float32), scratch(_ROW_OF_VECTORS, np.float32)
    )
    textured = 0
    for column in range(0, tile.width, LANES):
        group = advance(triangles, column)
        x, y, z, first_x = gather_fours(scene.surfaces, group, SURFACE_WORDS)
        first_y, first_z, second_x, second_y = gather_fours(advance(scene.surfaces, 4), group, SURFACE_WORDS)
        second_z, u, v, textures = gather_fours(advance(scene.surfaces, 8), group, SURFACE_WORDS)
        store(points.u, 3 * column, u)
        store(points.v, 3 * column, v)
        store(points.textures, column, float_bits(textures))
        textured |= true_lanes(float_bits(textures) > 0)
        first_edge, second_edge = Vector(first_x, first_y, first_z), Vector(second_x, second_y, second_z)
        first, second = _barycentrics(projection, Vector(x, y, z), first_edge, second_edge, column, row)
        store_vector(firsts, 3 * column, first)
        store_vector(seconds, 3 * column, second)
    if textured:
        for column in range(0, tile.width, LANES):
            group = advance(triangles, column)
            first_u, first_v, second_u, second_v = gather_fours(advance(scene.surfaces, 12), group, SURFACE_WORDS)
            first, second = load_vector(firsts, 3 * column), load_vector(seconds, 3 * column)
            store_vector(
                points.u, 3 * column, _interpolate(load(points.u, 3 * column), first_u, second_u, first, second)
            )
            store_vector(
                points.v, 3 * column, _interpolate(load(points.v, 3 * column), first_v, second_v, first, second)
            )
        sample_textures(scene, points, tile.width, colors)
    if scene.has_colors:
        for column in range(0, tile.width, LANES):
            tint = _vertex_color(scene, advance(triangles, column), load(firsts, 3 * column), load(seconds, 3 * column))
            color = _unpack(load(colors, column))
            store(
                colors,
                column,
                _to_byte(color.x * tint.x) | _to_byte(color.y * tint.y) << 8 | _to_byte(color.z * tint.z) << 16,
            )


@inlined
def _barycentrics(
    projection: Projection, corner: Vector, first_edge: Vector, second_edge: Vector, column: int, row: int
) -> tuple[Vector, Vector]:
    """How far along each edge the pixels' rays meet their triangles, and how that changes per column and per row."""
    pixel = Vector(splat(1.0), to_floats(lane_numbers() + column), to_floats(splat(row)))
    to_eye = subtract(projection.eye, corner)
    whole = _along_rays(projection, cross(second_edge, first_edge), pixel)
    first = _along_rays(projection, cross(second_edge, to_eye), pixel)
    second = _along_rays(projection, cross(to_eye, first_edge), pixel)
    return _quotient(first, whole), _quotient(second, whole)


@inlined
def _along_rays(projection: Projection, direction: Vector, pixel: Vector) -> Vector:
    per_column, per_row = dot(direction, projection.ray_per_column), dot(direction, projection.ray_per_row)
    value = multiply_add(per_column, pixel.y, multiply_add(per_row, pixel.z, dot(direction, projection.first_ray)))
    return Vector(value, per_column, per_row)


@inlined
def _quotient(above: Vector, below: Vector) -> Vector:
    scale = 1 / below.x
    value = above.x * scale
    fall = value * -1
    return Vector(value, multiply_add(fall, below.y, above.y) * scale, multiply_add(fall, below.z, above.z) * scale)


@inlined
def _interpolate(start: Lanes, first_change: Lanes, second_change: Lanes, first: Vector, second: Vector) -> Vector:
    return Vector(
        multiply_add(first.x, first_change, multiply_add(second.x, second_change, start)),
        multiply_add(first.y, first_change, second.y * second_change),
        multiply_add(first.z, first_change, second.z * second_change),
    )


@inlined
def _vertex_color(scene: Scene, triangles: Pointer, first: Lanes, second: Lanes) -> Vector:
    """In 0..1."""
    words = gather_fours(scene.colors, triangles, COLOR_WORDS)
    a, b, c = _unpack(words[0]), _unpack(words[1]), _unpack(words[2])
    weights = Vector((1 - first - second) * (1 / 255), first * (1 / 255), second * (1 / 255))
    return Vector(
        dot(Vector(a.x, b.x, c.x), weights), dot(Vector(a.y, b.y, c.y), weights), dot(Vector(a.z, b.z, c.z), weights)
    )


@inlined
def _unpack(words: Lanes) -> Vector:
    return Vector(to_floats(words & 255), to_floats(words >> 8 & 255), to_floats(words >> 16 & 255))


@inlined
def _to_byte(channel: Lanes) -> Lanes:
    return to_integers(clamp(channel + 0.5, 0, 255))
