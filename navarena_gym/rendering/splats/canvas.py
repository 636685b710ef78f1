"""The pixels of the tile that one thread is drawing, and how a splat is blended into them.

Pixels come in patches of four by two, one for each lane: most splats are too small to fill a row of eight.
"""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import inlined
from navarena_gym.kernels.memory import Pointer, load, overwrite, store
from navarena_gym.kernels.simd import (
    LANES,
    Lanes,
    first_lane,
    lane_numbers,
    minimum,
    multiply_add,
    select,
    splat,
    to_floats,
    true_lanes,
)
from navarena_gym.rendering.splats.rules import GREATEST_ALPHA, LEAST_ALPHA, SURFACE_TRANSMITTANCE

TILE_SIDE = 128
PATCH_WIDTH, PATCH_HEIGHT = 4, 2
PATCH_COLUMNS, PATCH_ROWS = TILE_SIDE // PATCH_WIDTH, TILE_SIDE // PATCH_HEIGHT
PATCH_COUNT = PATCH_COLUMNS * PATCH_ROWS
# A patch's light is its transmittance, which is 0 once a pixel is finished, and then its red, green and blue.
LIGHT_WORDS = 4 * LANES
NO_SURFACE = -1


class Canvas(NamedTuple):
    width: int
    height: int
    light: Pointer
    surfaces: Pointer  # For each pixel, the splat that gives it a depth and a label.
    unfinished: Pointer  # For each row of patches, a bit for each that still lets light through.
    colored: bool
    least_transmittance: np.float32


class Patches(NamedTuple):
    """The first and last columns and rows of a rectangle of patches, or of eight rectangles."""

    left: Lanes
    right: Lanes
    top: Lanes
    bottom: Lanes


class Ellipse(NamedTuple):
    """A splat in the picture, or eight of them.

    At an offset (dx, dy) from its centre, the squared distance in standard deviations is
    `x_weight * (dx - slant * dy)² + y_weight * dy²`. Unlike the usual three terms, these two cannot cancel.
    """

    x: Lanes
    y: Lanes
    slant: Lanes
    x_weight: Lanes
    y_weight: Lanes
    opacity: Lanes


@inlined
def patch_pixels(column: int, row: int) -> tuple[Lanes, Lanes]:
    """The x and y in the tile of each of a patch's pixels."""
    lanes = lane_numbers()
    return to_floats((lanes & PATCH_WIDTH - 1) + column * PATCH_WIDTH), to_floats((lanes >> 2) + row * PATCH_HEIGHT)


@inlined
def used_patches(canvas: Canvas) -> tuple[int, int]:
    """How many columns and rows of patches hold pixels."""
    return (canvas.width + PATCH_WIDTH - 1) // PATCH_WIDTH, (canvas.height + PATCH_HEIGHT - 1) // PATCH_HEIGHT


@inlined
def clear(canvas: Canvas) -> None:
    columns, rows = used_patches(canvas)
    for row in range(rows):
        canvas.unfinished[row] = (1 << columns) - 1
        for column in range(columns):
            patch = row * PATCH_COLUMNS + column
            x, y = patch_pixels(column, row)
            store(canvas.light, patch * LIGHT_WORDS, select((x < canvas.width) & (y < canvas.height), 1.0, 0.0))
            for channel in range(1, 4):
                store(canvas.light, patch * LIGHT_WORDS + channel * LANES, splat(0.0))
            store(canvas.surfaces, patch * LANES, splat(NO_SURFACE))


@inlined
def _column_bits(patches: Patches) -> int:
    return (2 << patches.right) - (1 << patches.left)


@inlined
def is_unfinished(canvas: Canvas, patches: Patches) -> bool:
    columns, row = _column_bits(patches), patches.top
    while row <= patches.bottom and not canvas.unfinished[row] & columns:
        row += 1
    return row <= patches.bottom


@inlined
def blend(canvas: Canvas, patches: Patches, ellipse: Ellipse, color: tuple[float, float, float], number: int) -> None:
    """Put one splat behind all that are there."""
    columns = _column_bits(patches)
    for row in range(patches.top, patches.bottom + 1):
        unfinished = canvas.unfinished[row]
        waiting = unfinished & columns
        x, y = patch_pixels(0, row)
        below = y - ellipse.y
        first_across, y_squares = x - multiply_add(below, ellipse.slant, ellipse.x), below * below * ellipse.y_weight
        while waiting:
            column = first_lane(waiting)
            waiting &= waiting - 1
            across = first_across + column * PATCH_WIDTH
            alpha = _bell(multiply_add(across * ellipse.x_weight, across, y_squares)) * ellipse.opacity
            alpha = select(alpha >= LEAST_ALPHA, minimum(alpha, GREATEST_ALPHA), 0.0)
            finished = _blend_patch(canvas, row * PATCH_COLUMNS + column, alpha, color, number)
            unfinished ^= finished << column
        canvas.unfinished[row] = unfinished


@inlined
def _blend_patch(canvas: Canvas, patch: int, alpha: Lanes, color: tuple[float, float, float], number: int) -> int:
    """Returns 1 if that finishes the patch, else 0."""
    light = patch * LIGHT_WORDS
    before = load(canvas.light, light)
    weight = before * alpha
    after = before - weight
    goes_on = after >= canvas.least_transmittance
    overwrite(canvas.light, light, select(goes_on, after, 0.0))
    is_surface = (before >= SURFACE_TRANSMITTANCE) & (after < SURFACE_TRANSMITTANCE)
    overwrite(canvas.surfaces, patch * LANES, select(is_surface, splat(number), load(canvas.surfaces, patch * LANES)))
    if canvas.colored:
        weight = select(goes_on, weight, 0.0)
        for channel in range(3):
            light += LANES
            store(canvas.light, light, multiply_add(weight, color[channel], load(canvas.light, light)))
    return int(true_lanes(goes_on) == 0)


@inlined
def _bell(squares: Lanes) -> Lanes:
    """exp(-squares / 2), to within 1e-5 down to 1/255. Beyond that, and for NaN, it is some value below 1/255."""
    # Four terms of the series for the sixteenth root.
    x = minimum(squares, 12.0) * (-1 / 32)
    root = multiply_add(multiply_add(multiply_add(multiply_add(x, 1 / 24, 1 / 6), x, 0.5), x, 1.0), x, 1.0)
    root *= root
    root *= root
    root *= root
    return root * root
