"""Copies a finished tile into the pictures. `pitch` is a picture's width in pixels."""

import numpy as np

from navarena_gym.kernels.decorators import inlined, subroutine
from navarena_gym.kernels.memory import Pointer, load, scratch, store
from navarena_gym.kernels.simd import LANES, Lanes, clamp, maximum, select, splat, square_root, to_integers, true_lanes
from navarena_gym.rendering.camera import NEAR_PLANE
from navarena_gym.rendering.meshes.vectors import dot
from navarena_gym.rendering.splats.canvas import (
    LIGHT_WORDS,
    NO_SURFACE,
    PATCH_COLUMNS,
    PATCH_HEIGHT,
    PATCH_WIDTH,
    Canvas,
    patch_pixels,
    used_patches,
)
from navarena_gym.rendering.splats.layout import Cloud
from navarena_gym.rendering.splats.projection import (
    Gaussians,
    View,
    gather_gaussians,
    spread_across_ray,
    widened_covariance,
)
from navarena_gym.rendering.splats.rules import DEPTH_SLACK, REACH

_COLOR_WORDS = 3 * LANES
# Square pixels. Gives a point, a line or a disc seen edge-on a densest place on every ray.
_LEAST_VARIANCE = 1e-4
_GREATEST_FLOAT = float(np.finfo(np.float32).max)


@inlined
def _pixel_of(canvas: Canvas, column: int, row: int, index: int, pitch: int) -> int:
    """Where one lane of a patch goes in the picture; -1 if it is beyond the tile."""
    x, y = column * PATCH_WIDTH + index % PATCH_WIDTH, row * PATCH_HEIGHT + index // PATCH_WIDTH
    return y * pitch + x if x < canvas.width and y < canvas.height else -1


@subroutine
def write_rgb(canvas: Canvas, picture: Pointer, pitch: int) -> None:
    columns, rows = used_patches(canvas)
    levels = scratch(_COLOR_WORDS, np.int32)
    for row in range(rows):
        for column in range(columns):
            for channel in range(3):
                light = load(canvas.light, (row * PATCH_COLUMNS + column) * LIGHT_WORDS + (channel + 1) * LANES)
                store(levels, channel * LANES, to_integers(clamp(light, 0.0, 1.0) * 255.0 + 0.5))
            for index in range(LANES):
                pixel = _pixel_of(canvas, column, row, index, pitch)
                if pixel >= 0:
                    for channel in range(3):
                        picture[3 * pixel + channel] = levels[channel * LANES + index]


@subroutine
def write_semantic(canvas: Canvas, cloud: Cloud, picture: Pointer, pitch: int) -> None:
    columns, rows = used_patches(canvas)
    for row in range(rows):
        for column in range(columns):
            for index in range(LANES):
                pixel = _pixel_of(canvas, column, row, index, pitch)
                if pixel >= 0:
                    number = canvas.surfaces[(row * PATCH_COLUMNS + column) * LANES + index]
                    picture[pixel] = cloud.labels[number] if cloud.has_labels and number != NO_SURFACE else 0


@subroutine
def write_depth(canvas: Canvas, view: View, cloud: Cloud, picture: Pointer, pitch: int) -> None:
    columns, rows = used_patches(canvas)
    numbers, depths = scratch(LANES, np.int32), scratch(LANES, np.float32)
    for row in range(rows):
        for column in range(columns):
            surfaces = load(canvas.surfaces, (row * PATCH_COLUMNS + column) * LANES)
            hit, found = surfaces != NO_SURFACE, splat(0.0)
            if true_lanes(hit):
                store(numbers, 0, maximum(surfaces, 0))
                x, y = patch_pixels(column, row)
                found = select(hit, _densest_depth(view, gather_gaussians(view, cloud.records, numbers), x, y), 0.0)
            store(depths, 0, found)
            for index in range(LANES):
                pixel = _pixel_of(canvas, column, row, index, pitch)
                if pixel >= 0:
                    picture[pixel] = depths[index]


@inlined
def _densest_depth(view: View, gaussians: Gaussians, x: Lanes, y: Lanes) -> Lanes:
    """Where each pixel's ray meets the most of its splat: for a flat one, where it crosses its plane."""
    centre, z_spread = gaussians.centre, gaussians.z_spread
    x_slope = (x - view.across.centre) / view.across.focal_length
    y_slope = (y - view.below.centre) / view.below.focal_length
    pixels_per_metre = view.across.focal_length / centre.z
    x_spread = spread_across_ray(gaussians.x_spread, z_spread, x_slope, pixels_per_metre)
    y_spread = spread_across_ray(gaussians.y_spread, z_spread, y_slope, pixels_per_metre)
    x_miss = (x_slope * centre.z - centre.x) * pixels_per_metre
    y_miss = (y_slope * centre.z - centre.y) * pixels_per_metre
    # The mean of z, given that the point lies on the ray.
    xx, xy, yy, determinant = widened_covariance(x_spread, y_spread, _LEAST_VARIANCE)
    x_pull, y_pull = (yy * x_miss - xy * y_miss) / determinant, (xx * y_miss - xy * x_miss) / determinant
    shift = dot(z_spread, x_spread) * x_pull + dot(z_spread, y_spread) * y_pull
    limit = REACH * square_root(dot(z_spread, z_spread)) + DEPTH_SLACK / pixels_per_metre
    shift = select(shift == shift, clamp(shift, 0.0 - limit, limit), 0.0)  # NaN comes of overflow.
    return clamp(centre.z + shift, NEAR_PLANE, _GREATEST_FLOAT)
