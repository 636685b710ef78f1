"""Colours a tile once its nearest triangles are known, so that each pixel is shaded only once."""

from navarena_gym.core.kernels import inlined, subroutine
from navarena_gym.core.simd import (
    LANES,
    Lanes,
    clamp,
    lane_numbers,
    maximum,
    multiply_add,
    select,
    splat,
    to_floats,
    to_integers,
    true_lanes,
)
from navarena_gym.rendering.layout import COLOR_WORDS, SURFACE_WORDS, Scene
from navarena_gym.rendering.memory import Pointer, advance, gather_fours, load, store
from navarena_gym.rendering.sampling import sample_textures, unpack_color
from navarena_gym.rendering.tile import NOTHING, PITCH, Projection, Tile
from navarena_gym.rendering.vectors import Vector, cross, dot, subtract

_WHITE = 0xFFFFFF


@subroutine
def shade(tile: Tile, projection: Projection, scene: Scene, colors: Pointer) -> None:
    """Fill `colors` with a word for each pixel, red in its lowest byte."""
    for column in range(0, tile.width, LANES):
        for row in range(tile.height):
            triangles = load(tile.triangles, row * PITCH + column)
            hit, color = triangles != NOTHING, splat(_WHITE)
            if scene.has_surfaces and true_lanes(hit):
                color = _shade_pixels(projection, scene, maximum(triangles, 0), column, row)
            store(colors, row * PITCH + column, select(hit, color, 0))


@inlined
def _shade_pixels(projection: Projection, scene: Scene, triangles: Lanes, column: int, row: int) -> Lanes:
    x, y, z, first_x = gather_fours(scene.surfaces, triangles, SURFACE_WORDS)
    first_y, first_z, second_x, second_y = gather_fours(advance(scene.surfaces, 4), triangles, SURFACE_WORDS)
    second_z, u, v, first_u = gather_fours(advance(scene.surfaces, 8), triangles, SURFACE_WORDS)
    first_v, second_u, second_v, textures = gather_fours(advance(scene.surfaces, 12), triangles, SURFACE_WORDS)
    first_edge, second_edge = Vector(first_x, first_y, first_z), Vector(second_x, second_y, second_z)
    first, second = _barycentrics(projection, Vector(x, y, z), first_edge, second_edge, column, row)

    color = Vector(splat(255.0), splat(255.0), splat(255.0))
    if true_lanes(textures > 0):
        us, vs = _interpolate(u, first_u, second_u, first, second), _interpolate(v, first_v, second_v, first, second)
        color = sample_textures(scene, to_integers(textures), us, vs)
    if scene.has_colors:
        tint = _vertex_color(scene, triangles, first.x, second.x)
        color = Vector(color.x * tint.x, color.y * tint.y, color.z * tint.z)
    return _to_byte(color.x) | _to_byte(color.y) << 8 | _to_byte(color.z) << 16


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
    return Vector(dot(Vector(dot(direction, projection.first_ray), per_column, per_row), pixel), per_column, per_row)


@inlined
def _quotient(above: Vector, below: Vector) -> Vector:
    scale = 1 / below.x
    value = above.x * scale
    return Vector(value, (above.y - value * below.y) * scale, (above.z - value * below.z) * scale)


@inlined
def _interpolate(start: Lanes, first_change: Lanes, second_change: Lanes, first: Vector, second: Vector) -> Vector:
    return Vector(
        multiply_add(first.x, first_change, multiply_add(second.x, second_change, start)),
        multiply_add(first.y, first_change, second.y * second_change),
        multiply_add(first.z, first_change, second.z * second_change),
    )


@inlined
def _vertex_color(scene: Scene, triangles: Lanes, first: Lanes, second: Lanes) -> Vector:
    """In 0..1."""
    words = gather_fours(scene.colors, triangles, COLOR_WORDS)
    a, b, c = unpack_color(words[0]), unpack_color(words[1]), unpack_color(words[2])
    weights = Vector((1 - first - second) * (1 / 255), first * (1 / 255), second * (1 / 255))
    return Vector(
        dot(Vector(a.x, b.x, c.x), weights), dot(Vector(a.y, b.y, c.y), weights), dot(Vector(a.z, b.z, c.z), weights)
    )


@inlined
def _to_byte(channel: Lanes) -> Lanes:
    return to_integers(clamp(channel + 0.5, 0, 255))
