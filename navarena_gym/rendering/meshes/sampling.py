"""Texture filtering as OpenGL defines it, for a strip of pixels.

The work is split into short loops. One long loop would wait on each table and texel in turn,
while short ones let the processor overlap the waits of several groups of pixels.
"""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import as_index, inlined
from navarena_gym.kernels.memory import Pointer, advance, gather_fours, load_wide, scratch, store
from navarena_gym.kernels.pixels import WHOLE_WEIGHT, add_texels, to_colors
from navarena_gym.kernels.simd import (
    WIDE_LANES,
    Lanes,
    clamp,
    float_bits,
    floor,
    minimum,
    multiply_add,
    select,
    splat,
    to_floats,
    to_integers,
    true_lanes,
)
from navarena_gym.rendering.meshes.blocks import BLOCK_BITS, add_block_texels
from navarena_gym.rendering.meshes.layout import Scene
from navarena_gym.rendering.meshes.mipmaps import (
    IN_BLOCKS,
    LAST_LEVEL,
    LEVEL_WORDS,
    NEAREST_LEVEL,
    NEAREST_TEXEL,
    STRIP_BITS,
    STRIP_COLUMNS,
    STRIP_PITCH,
    TEXEL_BYTES,
)
from navarena_gym.rendering.meshes.tile import TILE_SIDE

STRIP_WORDS = TILE_SIDE * WIDE_LANES
EVERY_LANE = (1 << WIDE_LANES) - 1

# Positions within a level, and between two levels, have eight bits after the point.
_FRACTION_BITS = 8
_ONE = 1 << _FRACTION_BITS
_ALMOST_ONE = 1 - 2.0**-20  # Keeps the nearest texel inside its level, at any size.
_LAST_IN_BLOCK = (1 << BLOCK_BITS) - 1
_LOOKUP_WORDS = 5 * STRIP_WORDS
_LOWER_ROW = STRIP_PITCH * TEXEL_BYTES


class TexturePoints(NamedTuple):
    """Where a strip's pixels lie in their textures."""

    levels: Pointer  # The texture's first row in the table of levels.
    u: Pointer
    v: Pointer
    squared_spans: Pointer  # The square of how many texels the longer side of a pixel spans.


class _Lookups(NamedTuple):
    """A bilinear lookup for each of a strip's pixels."""

    texels: Pointer  # The top left of the four.
    weights: Pointer  # A byte for each of the four.
    # These are only for a scene that has blocks.
    places: Pointer  # The top left texel's bit in its block, or -1 in a level of texels.
    upper_blocks: Pointer  # Those of the two left texels, or 0 in a level of texels.
    lower_blocks: Pointer


class _Level(NamedTuple):
    """What takes u and v to the texels of eight pixels' levels."""

    width: Lanes
    height: Lanes
    offset: Lanes
    kept_bits: Lanes
    first_texel: Lanes
    strip_step: Lanes
    block_bits: Lanes  # 0 in a level of texels.


@inlined
def wrap(coordinate: Lanes, repeats: Lanes) -> Lanes:
    return clamp(select(repeats, coordinate - floor(coordinate), coordinate), 0, _ALMOST_ONE)


@inlined
def sample_textures(scene: Scene, points: TexturePoints, count: int, colors: Pointer) -> None:
    """Give `colors` a word for each of `count` pixels, red in its lowest byte."""
    finer, coarser = _lookups_in(scratch(_LOOKUP_WORDS, np.int32)), _lookups_in(scratch(_LOOKUP_WORDS, np.int32))
    coarser_shares = scratch(STRIP_WORDS, np.int32)
    for index in range(0, count, WIDE_LANES):
        detail = _level_of_detail(load_wide(points.squared_spans, index))
        # A texture's first row is for magnifying.
        store(
            points.levels,
            index,
            load_wide(points.levels, index) + minimum(detail, 1) + (detail >> _FRACTION_BITS),
        )
        store(coarser_shares, index, detail & (_ONE - 1))
    # Each branch is compiled for its own case, so that a scene without blocks does not pay for them.
    if scene.has_blocks:
        _filter(scene, points, coarser_shares, count, finer, coarser, colors, np.bool_(True))
    else:
        _filter(scene, points, coarser_shares, count, finer, coarser, colors, np.bool_(False))


@inlined
def _lookups_in(words: Pointer) -> _Lookups:
    third = advance(words, 2 * STRIP_WORDS)
    return _Lookups(
        words, advance(words, STRIP_WORDS), third, advance(third, STRIP_WORDS), advance(third, 2 * STRIP_WORDS)
    )


@inlined
def _filter(
    scene: Scene,
    points: TexturePoints,
    coarser_shares: Pointer,
    count: int,
    finer: _Lookups,
    coarser: _Lookups,
    colors: Pointer,
    has_blocks: np.bool_,
) -> None:
    _plan_lookups(scene, points, coarser_shares, count, finer, coarser, has_blocks)
    for index in range(0, count, WIDE_LANES):
        sums = _look_up(scene, finer, index, (splat(0, WIDE_LANES), splat(0, WIDE_LANES)), has_blocks)
        if true_lanes(load_wide(coarser_shares, index) != 0):
            sums = _look_up(scene, coarser, index, sums, has_blocks)
        store(colors, index, to_colors(sums))


@inlined
def _level_of_detail(squared_spans: Lanes) -> Lanes:
    # A float's bits are its logarithm, but for a bow within each octave that a parabola takes out.
    octaves = multiply_add(to_floats(float_bits(squared_spans)), 2.0**-23, -127)
    within = octaves - floor(octaves)
    return to_integers(clamp(multiply_add(within * (1 - within), 0.3466, octaves) * (_ONE / 2), 0, LAST_LEVEL * _ONE))


@inlined
def _plan_lookups(
    scene: Scene,
    points: TexturePoints,
    coarser_shares: Pointer,
    count: int,
    finer: _Lookups,
    coarser: _Lookups,
    has_blocks: np.bool_,
) -> None:
    index = as_index(0)
    while index < count:
        group = advance(points.levels, index)
        row, next_row = gather_fours(scene.levels, group, LEVEL_WORDS, WIDE_LANES), advance(scene.levels, LEVEL_WORDS)
        finer_level = _level_of(row, has_blocks)
        coarser_level = _level_of(gather_fours(next_row, group, LEVEL_WORDS, WIDE_LANES), has_blocks)
        one_level, levels = row[3] & NEAREST_LEVEL != 0, load_wide(group, 0)
        while True:
            u, v, share = (
                load_wide(points.u, index),
                load_wide(points.v, index),
                load_wide(coarser_shares, index),
            )
            if true_lanes(share != 0):
                share = select(one_level, select(share < _ONE // 2, 0, WHOLE_WEIGHT), share)
                _store_lookup(coarser, index, coarser_level, u, v, share, has_blocks)
            _store_lookup(finer, index, finer_level, u, v, WHOLE_WEIGHT - share, has_blocks)
            index += WIDE_LANES
            if index == count or true_lanes(load_wide(points.levels, index) != levels):
                break


@inlined
def _level_of(row: tuple[Lanes, Lanes, Lanes, Lanes], has_blocks: np.bool_) -> _Level:
    width, height, first_texel, flags = row
    is_nearest = flags & NEAREST_TEXEL != 0
    block_bits = select(flags & IN_BLOCKS != 0, BLOCK_BITS, 0) if has_blocks else splat(0, WIDE_LANES)
    # Half a texel back to the centres, one on for the border, and half of the last bit that is kept, to round.
    return _Level(
        to_floats(width << _FRACTION_BITS),
        to_floats(height << _FRACTION_BITS),
        select(is_nearest, _ONE / 2 + _ONE / 2, _ONE / 2 + 0.5),
        select(is_nearest, -_ONE, -1),
        first_texel,
        ((height >> block_bits) + 2) * STRIP_PITCH - STRIP_COLUMNS,
        block_bits,
    )


@inlined
def _store_lookup(
    lookups: _Lookups, index: int, level: _Level, u: Lanes, v: Lanes, share: Lanes, has_blocks: np.bool_
) -> None:
    """Find the four texels round each point, and split `share` among them."""
    x = to_integers(multiply_add(u, level.width, level.offset)) & level.kept_bits
    y = to_integers(multiply_add(v, level.height, level.offset)) & level.kept_bits
    column, row = x >> _FRACTION_BITS, y >> _FRACTION_BITS
    in_blocks = level.block_bits != 0
    if has_blocks:
        border = select(in_blocks, _LAST_IN_BLOCK, 0)  # It is a whole block wide, and one texel is already counted.
        column, row = column + border, row + border
        place = (column & _LAST_IN_BLOCK) << BLOCK_BITS | row & _LAST_IN_BLOCK
        store(lookups.places, index, select(in_blocks, place, -1))
        to_lower = select(row & _LAST_IN_BLOCK == _LAST_IN_BLOCK, STRIP_PITCH, 0)
        column, row = column >> level.block_bits, row >> level.block_bits
    texel = level.first_texel + (column >> STRIP_BITS) * level.strip_step + column + row * STRIP_PITCH
    store(lookups.texels, index, texel)  # A block's number is that of some texel too, which gets no weight.
    if has_blocks:
        store(lookups.upper_blocks, index, select(in_blocks, texel, 0))
        store(lookups.lower_blocks, index, select(in_blocks, texel + to_lower, 0))
    lower = share * (y & 0xFF) + 0x80 >> _FRACTION_BITS
    rows = share - lower | lower << 16  # Both rows are split between left and right at once.
    right = rows * (x & 0xFF) + 0x800080 & 0xFF00FF00
    store(lookups.weights, index, rows - (right >> 8) | right)


@inlined
def _look_up(
    scene: Scene, lookups: _Lookups, index: int, sums: tuple[Lanes, Lanes], has_blocks: np.bool_
) -> tuple[Lanes, Lanes]:
    weights = load_wide(lookups.weights, index)
    places = load_wide(lookups.places, index) if has_blocks else splat(-1, WIDE_LANES)
    in_blocks = places >= 0
    if true_lanes(in_blocks):
        upper, lower = advance(lookups.upper_blocks, index), advance(lookups.lower_blocks, index)
        sums = add_block_texels(sums, scene.texels, upper, lower, places, select(in_blocks, weights, 0))
        if true_lanes(in_blocks) == EVERY_LANE:
            return sums
    lower_rows, texels = advance(scene.texels, _LOWER_ROW), advance(lookups.texels, index)
    return add_texels(sums, scene.texels, lower_rows, texels, select(in_blocks, 0, weights))
