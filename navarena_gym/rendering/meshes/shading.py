"""Colours a tile once its nearest triangles are known, so that each pixel is shaded only once.

It goes down upright strips of pixels. A row of a strip mostly shows the triangles of the row above it, so only those
that are new are looked up.
"""

import numpy as np

from navarena_gym.kernels.decorators import as_index, inlined, subroutine
from navarena_gym.kernels.memory import Pointer, advance, load_wide, overwrite, scratch, store
from navarena_gym.kernels.pixels import store_rgb
from navarena_gym.kernels.simd import (
    WIDE_LANES,
    Lanes,
    clamp,
    first_lane,
    lane_numbers,
    maximum,
    multiply_add,
    multiply_subtract,
    select,
    splat,
    to_floats,
    to_integers,
    true_lanes,
)
from navarena_gym.rendering.meshes.gradients import Ramp, at_depth, blank_gradient, per_depth, ramp_of, replace_gradient
from navarena_gym.rendering.meshes.layout import (
    COLOR_WORDS,
    GRADIENT_WORDS,
    LEVEL_COLUMN,
    NORMAL_COLUMN,
    SURFACE_WORDS,
    Scene,
)
from navarena_gym.rendering.meshes.mipmaps import LEVEL_WORDS, REPEATS
from navarena_gym.rendering.meshes.sampling import EVERY_LANE, STRIP_WORDS, TexturePoints, sample_textures, wrap
from navarena_gym.rendering.meshes.tile import PITCH, Projection, Tile

_WHITE = 0xFFFFFF


@subroutine
def write_rgb(tile: Tile, projection: Projection, scene: Scene, picture: Pointer, width: int) -> None:
    """`picture` points to the tile's first pixel, and `width` is the picture's. Colours replace `tile.triangles`."""
    colors = scratch(STRIP_WORDS, np.int32)  # A word a pixel, red in its lowest byte.
    points = TexturePoints(
        scratch(STRIP_WORDS, np.int32),
        scratch(STRIP_WORDS, np.float32),
        scratch(STRIP_WORDS, np.float32),
        scratch(STRIP_WORDS, np.float32),
    )
    for column in range(0, tile.width, WIDE_LANES):
        if _is_empty(tile, column):
            continue  # Its triangles are all 0, which is black.
        if scene.has_surfaces:
            _find_texture_points(tile, projection, scene, column, points)
            sample_textures(scene, points, tile.height * WIDE_LANES, colors)
        else:
            for row in range(tile.height):
                store(colors, row * WIDE_LANES, splat(_WHITE, WIDE_LANES))
        if scene.has_colors:
            _tint(tile, projection, scene, column, colors)
        for row in range(tile.height):
            pixel = row * PITCH + column
            overwrite(
                tile.triangles,
                pixel,
                select(load_wide(tile.inverse_depth, pixel) > 0, load_wide(colors, row * WIDE_LANES), 0),
            )
    whole_groups = tile.width & -WIDE_LANES
    for row in range(tile.height):
        source, target = advance(tile.triangles, row * PITCH), advance(picture, 3 * row * width)
        for column in range(0, whole_groups, WIDE_LANES):
            store_rgb(target, 3 * column, load_wide(source, column))
        for column in range(whole_groups, tile.width):
            color = source[column]
            target[3 * column], target[3 * column + 1], target[3 * column + 2] = color, color >> 8, color >> 16


@inlined
def _is_empty(tile: Tile, column: int) -> bool:
    row = 0
    while row < tile.height and not true_lanes(load_wide(tile.inverse_depth, row * PITCH + column) > 0):
        row += 1
    return row == tile.height


@inlined
def _find_texture_points(tile: Tile, projection: Projection, scene: Scene, column: int, points: TexturePoints) -> None:
    columns, triangles = to_floats(lane_numbers(WIDE_LANES) + column), advance(tile.triangles, column)
    u_gradient = v_gradient = facing = blank_gradient()
    levels = width = height = flags = splat(0, WIDE_LANES)
    row, rows, changed = as_index(0), splat(0.0, WIDE_LANES), as_index(EVERY_LANE)
    while row < tile.height:
        shown = load_wide(triangles, row * PITCH)
        while changed:
            triangle = triangles[row * PITCH + first_lane(changed)]
            lanes, surface = shown == triangle, advance(scene.surfaces, triangle * SURFACE_WORDS)
            changed &= ~true_lanes(lanes)
            u_gradient = replace_gradient(u_gradient, lanes, surface)
            v_gradient = replace_gradient(v_gradient, lanes, advance(surface, GRADIENT_WORDS))
            facing = replace_gradient(facing, lanes, advance(surface, NORMAL_COLUMN))
            first_level = scene.first_levels[triangle * SURFACE_WORDS + LEVEL_COLUMN]
            level = advance(scene.levels, first_level * LEVEL_WORDS)
            levels, flags = select(lanes, first_level, levels), select(lanes, level[3], flags)
            width, height = select(lanes, level[0], width), select(lanes, level[1], height)
        u, v = ramp_of(tile, u_gradient, projection, columns), ramp_of(tile, v_gradient, projection, columns)
        normal, repeats = ramp_of(tile, facing, projection, columns), flags & REPEATS != 0
        squared_size = to_floats(width) * to_floats(width), to_floats(height) * to_floats(height)
        while not changed:
            depth = 1 / load_wide(tile.inverse_depth, row * PITCH + column)
            along = per_depth(tile, u, rows), per_depth(tile, v, rows)
            store(points.levels, row * WIDE_LANES, levels)
            store(points.u, row * WIDE_LANES, wrap(at_depth(tile, u, rows, depth), repeats))
            store(points.v, row * WIDE_LANES, wrap(at_depth(tile, v, rows, depth), repeats))
            # The next pixel's ray is turned a little, and meets the triangle's plane at another depth.
            slant = 1 / per_depth(tile, normal, rows)
            across = _squared_step(along, normal.per_column * slant, u.per_column, v.per_column, squared_size)
            down = _squared_step(along, normal.per_row * slant, u.per_row, v.per_row, squared_size)
            spread = depth * depth if tile.orthographic is None else splat(1.0, WIDE_LANES)
            store(points.squared_spans, row * WIDE_LANES, maximum(across, down) * spread)
            row, rows = row + 1, rows + 1
            changed = _changed_lanes(tile, triangles, row, shown)


@inlined
def _squared_step(
    along: tuple[Lanes, Lanes], nearing: Lanes, u_turn: Lanes, v_turn: Lanes, squared_size: tuple[Lanes, Lanes]
) -> Lanes:
    """The square of the texels between two neighbouring pixels, at a depth of 1."""
    u_step, v_step = multiply_subtract(along[0], nearing, u_turn), multiply_subtract(along[1], nearing, v_turn)
    return multiply_add(u_step * u_step, squared_size[0], v_step * v_step * squared_size[1])


@inlined
def _changed_lanes(tile: Tile, triangles: Pointer, row: int, shown: Lanes) -> int:
    return true_lanes(load_wide(triangles, row * PITCH) != shown) if row < tile.height else EVERY_LANE


@inlined
def _tint(tile: Tile, projection: Projection, scene: Scene, column: int, colors: Pointer) -> None:
    """Multiply a strip's `colors` by the vertex colours."""
    columns, triangles = to_floats(lane_numbers(WIDE_LANES) + column), advance(tile.triangles, column)
    reds = greens = blues = blank_gradient()
    row, rows, changed = as_index(0), splat(0.0, WIDE_LANES), as_index(EVERY_LANE)
    while row < tile.height:
        shown = load_wide(triangles, row * PITCH)
        while changed:
            triangle = triangles[row * PITCH + first_lane(changed)]
            lanes, words = shown == triangle, advance(scene.colors, triangle * COLOR_WORDS)
            changed &= ~true_lanes(lanes)
            reds = replace_gradient(reds, lanes, words)
            greens = replace_gradient(greens, lanes, advance(words, GRADIENT_WORDS))
            blues = replace_gradient(blues, lanes, advance(words, 2 * GRADIENT_WORDS))
        red, green = ramp_of(tile, reds, projection, columns), ramp_of(tile, greens, projection, columns)
        blue = ramp_of(tile, blues, projection, columns)
        while not changed:
            depth, plain = 1 / load_wide(tile.inverse_depth, row * PITCH + column), load_wide(colors, row * WIDE_LANES)
            tinted = _tinted(tile, plain, red, depth, rows) | _tinted(tile, plain >> 8, green, depth, rows) << 8
            store(colors, row * WIDE_LANES, tinted | _tinted(tile, plain >> 16, blue, depth, rows) << 16)
            row, rows = row + 1, rows + 1
            changed = _changed_lanes(tile, triangles, row, shown)


@inlined
def _tinted(tile: Tile, words: Lanes, tint: Ramp, depth: Lanes, rows: Lanes) -> Lanes:
    """The lowest byte of each word, times one channel of the vertex colours."""
    factor = at_depth(tile, tint, rows, depth)
    return to_integers(clamp(multiply_add(to_floats(words & 255), factor, 0.5), 0, 255))
