"""Where splats and boxes fall in a tile, eight at a time. View space has x to the right, y down and z forward."""

import math
from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import inlined
from navarena_gym.kernels.memory import Pointer, advance, gather_fours, load
from navarena_gym.kernels.simd import (
    Lanes,
    absolute,
    clamp,
    float_bits,
    maximum,
    minimum,
    select,
    square_root,
    to_floats,
    true_lanes,
)
from navarena_gym.rendering.meshes.tile import pixel_span
from navarena_gym.rendering.meshes.vectors import Vector, cross, dot, load_vector, subtract
from navarena_gym.rendering.splats.canvas import Canvas, Ellipse, Patches
from navarena_gym.rendering.splats.layout import NODE_HIGHS, NODE_LOWS, NODE_SCALES, RECORD_WORDS
from navarena_gym.rendering.splats.rules import LEAST_ALPHA, LOW_PASS, NEAREST_CENTRE, REACH

_LOW_PASS_REACH = REACH * LOW_PASS**0.5

_LOG_OF_TWO = math.log(2)


class Lens(NamedTuple):
    """One axis of the picture. A slope is x / z or y / z."""

    focal_length: np.float32
    centre: np.float32  # The pixel of the tile through which the view axis passes.
    least_slope: np.float32
    greatest_slope: np.float32


class View(NamedTuple):
    eye: Vector
    right: Vector
    down: Vector
    forward: Vector
    across: Lens
    below: Lens


class Gaussians(NamedTuple):
    """Eight splats in view space."""

    offset: Vector  # From the eye, along the world's axes.
    centre: Vector
    # The x, y or z of each of a splat's three axes. Their dot products are the covariance.
    x_spread: Vector
    y_spread: Vector
    z_spread: Vector
    opacity: Lanes
    color: Vector


@inlined
def open_view(pose: Pointer, lenses: Pointer) -> View:
    return View(
        Vector(pose[0], pose[1], pose[2]),
        Vector(pose[3], pose[4], pose[5]),
        Vector(pose[6], pose[7], pose[8]),
        Vector(pose[9], pose[10], pose[11]),
        Lens(lenses[0], lenses[1], lenses[2], lenses[3]),
        Lens(lenses[4], lenses[5], lenses[6], lenses[7]),
    )


@inlined
def depth_of(view: View, points: Vector) -> Lanes:
    return dot(subtract(points, view.eye), view.forward)


@inlined
def gather_gaussians(view: View, records: Pointer, numbers: Pointer) -> Gaussians:
    x, y, z, opacity = gather_fours(records, numbers, RECORD_WORDS)
    offset = subtract(Vector(x, y, z), view.eye)
    x, y, z, red = gather_fours(advance(records, 4), numbers, RECORD_WORDS)
    first = Vector(x, y, z)
    x, y, z, green = gather_fours(advance(records, 8), numbers, RECORD_WORDS)
    second = Vector(x, y, z)
    x, y, z, blue = gather_fours(advance(records, 12), numbers, RECORD_WORDS)
    axes = first, second, Vector(x, y, z)
    return Gaussians(
        offset,
        Vector(dot(offset, view.right), dot(offset, view.down), dot(offset, view.forward)),
        _along(axes, view.right),
        _along(axes, view.down),
        _along(axes, view.forward),
        opacity,
        Vector(red, green, blue),
    )


@inlined
def _along(axes: tuple[Vector, Vector, Vector], direction: Vector) -> Vector:
    return Vector(dot(axes[0], direction), dot(axes[1], direction), dot(axes[2], direction))


@inlined
def spread_across_ray(spread: Vector, z_spread: Vector, slope: Lanes, scale: Lanes) -> Vector:
    """An x or y spread as it is seen along a ray of this slope."""
    return Vector(
        (spread.x - slope * z_spread.x) * scale,
        (spread.y - slope * z_spread.y) * scale,
        (spread.z - slope * z_spread.z) * scale,
    )


@inlined
def widened_covariance(x_spread: Vector, y_spread: Vector, added: float) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """xx, xy, yy and the determinant. That is summed from squares: xx * yy - xy² cancels for a long, thin splat."""
    xx, yy, normal = dot(x_spread, x_spread), dot(y_spread, y_spread), cross(x_spread, y_spread)
    return xx + added, dot(x_spread, y_spread), yy + added, dot(normal, normal) + added * (xx + yy + added)


@inlined
def project_gaussians(canvas: Canvas, view: View, gaussians: Gaussians) -> tuple[Ellipse, Patches, int]:
    """Also gives the lanes that touch the tile."""
    inverse_depth = 1.0 / gaussians.centre.z
    x, x_spread = _project_axis(view.across, gaussians.centre.x, gaussians.x_spread, gaussians.z_spread, inverse_depth)
    y, y_spread = _project_axis(view.below, gaussians.centre.y, gaussians.y_spread, gaussians.z_spread, inverse_depth)
    xx, xy, yy, determinant = widened_covariance(x_spread, y_spread, LOW_PASS)
    squared_reach = 2.0 * _log_ceiling(gaussians.opacity * (1 / LEAST_ALPHA))
    half_width, half_height = square_root(squared_reach * xx), square_root(squared_reach * yy)
    patches, touching = _patches(canvas, x - half_width, x + half_width, y - half_height, y + half_height)
    return Ellipse(x, y, xy / yy, yy / determinant, 1.0 / yy, gaussians.opacity), patches, touching


@inlined
def _project_axis(
    lens: Lens, offset: Lanes, spread: Vector, z_spread: Vector, inverse_depth: Lanes
) -> tuple[Lanes, Vector]:
    slope = offset * inverse_depth
    limited = clamp(slope, lens.least_slope, lens.greatest_slope)
    pixel = slope * lens.focal_length + lens.centre
    return pixel, spread_across_ray(spread, z_spread, limited, inverse_depth * lens.focal_length)


@inlined
def _patches(canvas: Canvas, left: Lanes, right: Lanes, top: Lanes, bottom: Lanes) -> tuple[Patches, int]:
    left, right = pixel_span(left, right, canvas.width)
    top, bottom = pixel_span(top, bottom, canvas.height)
    return Patches(left >> 2, right >> 2, top >> 1, bottom >> 1), true_lanes((left <= right) & (top <= bottom))


@inlined
def project_boxes(canvas: Canvas, view: View, node: Pointer) -> tuple[Lanes, Patches, int]:
    """For a node's children: the least depth of any centre, all that their splats can touch, and which touch any."""
    low, high, forward = load_vector(node, NODE_LOWS), load_vector(node, NODE_HIGHS), view.forward
    # The corners go through the same arithmetic as the centres, so that rounding cannot put a centre before them.
    near = maximum(depth_of(view, _corner(low, high, forward)), NEAREST_CENTRE)
    far = depth_of(view, _corner(high, low, forward))
    reach = load(node, NODE_SCALES) * (1.001 * REACH)
    box = subtract(low, view.eye), subtract(high, view.eye)
    left, right = _box_span(view.across, view.right, box, reach, near, far)
    top, bottom = _box_span(view.below, view.down, box, reach, near, far)
    patches, touching = _patches(canvas, left, right, top, bottom)
    return near, patches, touching & true_lanes(far > NEAREST_CENTRE)


@inlined
def _corner(low: Vector, high: Vector, direction: Vector) -> Vector:
    """The corner that lies least far in a direction."""
    return Vector(
        low.x if direction.x >= 0 else high.x,
        low.y if direction.y >= 0 else high.y,
        low.z if direction.z >= 0 else high.z,
    )


@inlined
def _box_span(
    lens: Lens, direction: Vector, box: tuple[Vector, Vector], reach: Lanes, near: Lanes, far: Lanes
) -> tuple[Lanes, Lanes]:
    least = dot(_corner(box[0], box[1], direction), direction)
    greatest = dot(_corner(box[1], box[0], direction), direction)
    # Off the axis, a splat's depth adds to its width.
    low_slope = clamp(least / select(least < 0.0, near, far), lens.least_slope, lens.greatest_slope)
    high_slope = clamp(greatest / select(greatest > 0.0, near, far), lens.least_slope, lens.greatest_slope)
    slope = maximum(absolute(low_slope), absolute(high_slope))
    reach = reach * square_root(slope * slope + 1.0)
    least, greatest = least - reach, greatest + reach
    first = minimum(least / near, least / far) * lens.focal_length + lens.centre
    last = maximum(greatest / near, greatest / far) * lens.focal_length + lens.centre
    return first - _LOW_PASS_REACH, last + _LOW_PASS_REACH


@inlined
def _log_ceiling(floats: Lanes) -> Lanes:
    """At most 0.07 above the natural logarithm and never below it: a float's bits are nearly its logarithm."""
    return (to_floats(float_bits(floats)) * 2.0**-23 - (127 - 0.09)) * _LOG_OF_TWO
