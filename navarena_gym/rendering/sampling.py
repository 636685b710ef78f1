"""Trilinear texture filtering as OpenGL defines it, for eight pixels at once."""

from navarena_gym.core.kernels import inlined
from navarena_gym.core.simd import (
    Lanes,
    clamp,
    float_bits,
    floor,
    maximum,
    minimum,
    multiply_add,
    select,
    to_floats,
    to_integers,
    true_lanes,
)
from navarena_gym.rendering.layout import Scene
from navarena_gym.rendering.memory import Pointer, advance, gather_fours, gather_pairs
from navarena_gym.rendering.mipmaps import (
    LEVEL_WORDS,
    LEVELS_PER_TEXTURE,
    STRIP_BITS,
    STRIP_COLUMNS,
    STRIP_PITCH,
    TEXEL_BYTES,
)
from navarena_gym.rendering.vectors import Vector


@inlined
def sample_textures(scene: Scene, textures: Lanes, u: Vector, v: Vector) -> Vector:
    """Red, green and blue in 0..255. `u` and `v` each hold the coordinate, then its change per column and per row."""
    first_levels = textures * LEVELS_PER_TEXTURE
    width, height, _, repeats = gather_fours(scene.levels, first_levels, LEVEL_WORDS)
    detail = _level_of_detail(u, v, to_floats(width), to_floats(height))
    across, down = _wrap(u.x, repeats), _wrap(v.x, repeats)
    finer = to_integers(detail)
    color = _sample_level(scene, first_levels + finer, across, down)
    if not true_lanes(detail > 0):
        return color
    coarser = minimum(finer + 1, LEVELS_PER_TEXTURE - 1)
    return mix(color, _sample_level(scene, first_levels + coarser, across, down), detail - to_floats(finer))


@inlined
def _level_of_detail(u: Vector, v: Vector, width: Lanes, height: Lanes) -> Lanes:
    """The base-2 logarithm of how many texels the longer side of a pixel spans."""
    across = _squared_length(u.y * width, v.y * height)
    down = _squared_length(u.z * width, v.z * height)
    # A float's bits are its logarithm, but for a bow within each octave that a parabola takes out.
    octaves = multiply_add(to_floats(float_bits(maximum(across, down))), 2.0**-23, -127)
    within = octaves - floor(octaves)
    return clamp(multiply_add(within * (1 - within), 0.3466, octaves) * 0.5, 0, LEVELS_PER_TEXTURE - 1)


@inlined
def _squared_length(x: Lanes, y: Lanes) -> Lanes:
    return multiply_add(x, x, y * y)


@inlined
def _wrap(coordinate: Lanes, repeats: Lanes) -> Lanes:
    return clamp(select(repeats != 0, coordinate - floor(coordinate), coordinate), 0, 1)


@inlined
def _sample_level(scene: Scene, levels: Lanes, across: Lanes, down: Lanes) -> Vector:
    width, height, first_texel, _ = gather_fours(scene.levels, levels, LEVEL_WORDS)
    # Half a texel back to the centres, and one on for the border.
    x, y = multiply_add(across, to_floats(width), 0.5), multiply_add(down, to_floats(height), 0.5)
    column, row = to_integers(x), to_integers(y)
    texel = first_texel + ((column >> STRIP_BITS) * (height + 2) + row) * STRIP_PITCH + (column & (STRIP_COLUMNS - 1))
    rightward = x - to_floats(column)
    upper = _mix_with_next(scene.texels, texel, rightward)
    lower = _mix_with_next(advance(scene.texels, STRIP_PITCH * TEXEL_BYTES), texel, rightward)
    return mix(upper, lower, y - to_floats(row))


@inlined
def _mix_with_next(texels: Pointer, texel: Lanes, weight: Lanes) -> Vector:
    first_word, second_word = gather_pairs(texels, texel, TEXEL_BYTES)
    following = Vector(to_floats(first_word >> 24), to_floats(second_word & 255), to_floats(second_word >> 8 & 255))
    return mix(unpack_color(first_word), following, weight)


@inlined
def unpack_color(words: Lanes) -> Vector:
    return Vector(to_floats(words & 255), to_floats(words >> 8 & 255), to_floats(words >> 16 & 255))


@inlined
def mix(a: Vector, b: Vector, weight: Lanes) -> Vector:
    return Vector(
        multiply_add(b.x - a.x, weight, a.x), multiply_add(b.y - a.y, weight, a.y), multiply_add(b.z - a.z, weight, a.z)
    )
