"""Texture filtering as OpenGL defines it, for a row of pixels.

The work is split into short loops. One long loop would wait on each table and texel in turn,
while short ones let the processor overlap the waits of several groups of pixels.
"""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import inlined
from navarena_gym.kernels.memory import Pointer, advance, gather_fours, gather_pairs, load, scratch, store
from navarena_gym.kernels.simd import (
    LANES,
    Lanes,
    clamp,
    float_bits,
    floor,
    maximum,
    minimum,
    multiply_add,
    select,
    splat,
    to_floats,
    to_integers,
    true_lanes,
)
from navarena_gym.rendering.meshes.layout import Scene
from navarena_gym.rendering.meshes.mipmaps import (
    LAST_LEVEL,
    LEVEL_WORDS,
    LEVELS_PER_TEXTURE,
    NEAREST_LEVEL,
    NEAREST_TEXEL,
    REPEATS,
    STRIP_BITS,
    STRIP_COLUMNS,
    STRIP_PITCH,
    TEXEL_BYTES,
)
from navarena_gym.rendering.meshes.tile import TILE_SIDE
from navarena_gym.rendering.meshes.vectors import Vector, load_vector

# Weights are whole numbers that add up to this, so red and blue can share a word while they are filtered.
_WHOLE = 256
_RED_AND_BLUE, _GREEN = 0xFF00FF, 0x00FF00
_MOST_LOOKUPS = 2 * TILE_SIDE


class TexturePoints(NamedTuple):
    """Where a row's pixels lie in their textures. `u` and `v` hold a vector a pixel: value, per column, per row."""

    textures: Pointer
    u: Pointer
    v: Pointer


class _Lookups(NamedTuple):
    """Bilinear lookups, in groups of eight. A group of pixels makes one, or two if any lies between levels."""

    columns: Pointer  # Of each group's first pixel.
    levels: Pointer
    shares: Pointer  # Of the pixel's colour.
    across: Pointer
    down: Pointer


@inlined
def sample_textures(scene: Scene, points: TexturePoints, width: int, colors: Pointer) -> None:
    """Give `colors` a word for each pixel, red in its lowest byte."""
    lookups = _Lookups(
        scratch(_MOST_LOOKUPS, np.int32),
        scratch(_MOST_LOOKUPS, np.int32),
        scratch(_MOST_LOOKUPS, np.float32),
        scratch(_MOST_LOOKUPS, np.float32),
        scratch(_MOST_LOOKUPS, np.float32),
    )
    texels, greens = scratch(_MOST_LOOKUPS, np.int32), scratch(TILE_SIDE, np.int32)
    count = 0
    for column in range(0, width, LANES):
        count = _choose_levels(scene, points, column, lookups, count)
        store(colors, column, splat(_RED_AND_BLUE & 0x808080))  # Halves, to round to nearest.
        store(greens, column, splat(_GREEN & 0x808080))
    for index in range(0, count, LANES):
        store(texels, index, _find_texels(scene, lookups, index))
    for index in range(0, count, LANES):
        red_and_blue, green = _filter(scene, lookups, advance(texels, index), index)
        column = lookups.columns[index]
        store(colors, column, load(colors, column) + red_and_blue)
        store(greens, column, load(greens, column) + green)
    for column in range(0, width, LANES):
        store(colors, column, load(colors, column) >> 8 & _RED_AND_BLUE | load(greens, column) >> 8 & _GREEN)


@inlined
def _choose_levels(scene: Scene, points: TexturePoints, column: int, lookups: _Lookups, count: int) -> int:
    """Add the lookups of eight pixels, and return the new count."""
    textures = advance(points.textures, column)
    width, height, _, flags = gather_fours(scene.levels, textures, LEVELS_PER_TEXTURE * LEVEL_WORDS)
    u, v = load_vector(points.u, 3 * column), load_vector(points.v, 3 * column)
    detail = to_integers(_level_of_detail(u, v, to_floats(width), to_floats(height)) * _WHOLE)
    finest = load(textures, 0) * LEVELS_PER_TEXTURE + minimum(detail, 1)  # The first row is for magnifying.
    detail = select(flags & NEAREST_LEVEL != 0, (detail + _WHOLE // 2) & -_WHOLE, detail)
    finer, coarser_share = finest + (detail >> 8), to_floats(detail & 255)
    across, down = _wrap(u.x, flags & REPEATS), _wrap(v.x, flags & REPEATS)
    _store_lookups(lookups, count, column, finer, _WHOLE - coarser_share, across, down)
    _store_lookups(lookups, count + LANES, column, finer + 1, coarser_share, across, down)
    return count + (2 * LANES if true_lanes(detail & 255 != 0) else LANES)


@inlined
def _store_lookups(
    lookups: _Lookups, index: int, column: int, levels: Lanes, shares: Lanes, across: Lanes, down: Lanes
) -> None:
    lookups.columns[index] = column
    store(lookups.levels, index, levels)
    store(lookups.shares, index, shares)
    store(lookups.across, index, across)
    store(lookups.down, index, down)


@inlined
def _level_of_detail(u: Vector, v: Vector, width: Lanes, height: Lanes) -> Lanes:
    """The base-2 logarithm of how many texels the longer side of a pixel spans."""
    across = _squared_length(u.y * width, v.y * height)
    down = _squared_length(u.z * width, v.z * height)
    # A float's bits are its logarithm, but for a bow within each octave that a parabola takes out.
    octaves = multiply_add(to_floats(float_bits(maximum(across, down))), 2.0**-23, -127)
    within = octaves - floor(octaves)
    return clamp(multiply_add(within * (1 - within), 0.3466, octaves) * 0.5, 0, LAST_LEVEL)


@inlined
def _squared_length(x: Lanes, y: Lanes) -> Lanes:
    return multiply_add(x, x, y * y)


@inlined
def _wrap(coordinate: Lanes, repeats: Lanes) -> Lanes:
    return clamp(select(repeats != 0, coordinate - floor(coordinate), coordinate), 0, 1)


@inlined
def _find_texels(scene: Scene, lookups: _Lookups, index: int) -> Lanes:
    """The top left of each lookup's four texels. `across` and `down` become the position between those four."""
    width, height, first_texel, flags = gather_fours(scene.levels, advance(lookups.levels, index), LEVEL_WORDS)
    # Half a texel back to the centres, and one on for the border.
    x = multiply_add(load(lookups.across, index), to_floats(width), 0.5)
    y = multiply_add(load(lookups.down, index), to_floats(height), 0.5)
    column, row = to_integers(x), to_integers(y)
    across, down, is_nearest = x - to_floats(column), y - to_floats(row), flags & NEAREST_TEXEL != 0
    if true_lanes(is_nearest):  # All of the weight goes to one texel of the four.
        across, down = select(is_nearest, floor(across + 0.5), across), select(is_nearest, floor(down + 0.5), down)
    store(lookups.across, index, across)
    store(lookups.down, index, down)
    return first_texel + ((column >> STRIP_BITS) * (height + 2) + row) * STRIP_PITCH + (column & (STRIP_COLUMNS - 1))


@inlined
def _filter(scene: Scene, lookups: _Lookups, texels: Pointer, index: int) -> tuple[Lanes, Lanes]:
    share, across = load(lookups.shares, index), load(lookups.across, index)
    lower_share = to_integers(multiply_add(share, load(lookups.down, index), 0.5))
    upper = _weigh_pair(scene.texels, texels, to_integers(share) - lower_share, across)
    lower = _weigh_pair(advance(scene.texels, STRIP_PITCH * TEXEL_BYTES), texels, lower_share, across)
    return upper[0] + lower[0], upper[1] + lower[1]


@inlined
def _weigh_pair(pixels: Pointer, texels: Pointer, share: Lanes, across: Lanes) -> tuple[Lanes, Lanes]:
    """Red with blue, and green, of a texel and the next, which split `share` between them."""
    left, rest = gather_pairs(pixels, texels, TEXEL_BYTES)
    right = left >> 24 | rest << 8
    right_share = to_integers(multiply_add(to_floats(share), across, 0.5))
    left_share = share - right_share
    return (
        (left & _RED_AND_BLUE) * left_share + (right & _RED_AND_BLUE) * right_share,
        (left & _GREEN) * left_share + (right & _GREEN) * right_share,
    )
