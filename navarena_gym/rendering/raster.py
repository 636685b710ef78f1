"""Draws packets of triangles into a tile's depths and triangle numbers."""

import numpy as np

from navarena_gym.core.kernels import inlined
from navarena_gym.core.simd import (
    LANES,
    Lanes,
    first_lane,
    lane,
    lane_numbers,
    maximum,
    minimum,
    multiply_add,
    select,
    splat,
    to_floats,
    true_lanes,
)
from navarena_gym.rendering.camera import NEAR_PLANE
from navarena_gym.rendering.layout import PACKET_WORDS
from navarena_gym.rendering.memory import Pointer, load, store
from navarena_gym.rendering.tile import PITCH, Bounds, Projection, Tile, pixel_span, to_tile_space
from navarena_gym.rendering.vectors import Vector, cross, dot, load_vector, subtract


@inlined
def draw_packet(tile: Tile, projection: Projection, packets: Pointer, packet: int) -> None:
    """Set up eight triangles at once, and fill those that face the eye and may cover a pixel centre."""
    start = packet * PACKET_WORDS
    a = to_tile_space(projection, load_vector(packets, start))
    b = to_tile_space(projection, load_vector(packets, start + 3 * LANES))
    c = to_tile_space(projection, load_vector(packets, start + 6 * LANES))
    facing = dot(cross(subtract(b, a), subtract(c, a)), a) < 0
    if not true_lanes(facing):
        return
    bounds = _pixel_bounds(tile, a, b, c)
    waiting = true_lanes(facing & (bounds.left <= bounds.right) & (bounds.top <= bounds.bottom))
    while waiting:
        index = first_lane(waiting)
        waiting &= waiting - 1
        left, right = np.int64(lane(bounds.left, index)), np.int64(lane(bounds.right, index))
        top, bottom = np.int64(lane(bounds.top, index)), np.int64(lane(bounds.bottom, index))
        corners = _pick(a, index), _pick(b, index), _pick(c, index)
        for column in range(left & -LANES, right + 1, LANES):
            _fill_strip(tile, corners, packet * LANES + index, column, top, bottom)


@inlined
def _pick(vectors: Vector, index: int) -> Vector:
    return Vector(splat(lane(vectors.x, index)), splat(lane(vectors.y, index)), splat(lane(vectors.z, index)))


@inlined
def _pixel_bounds(tile: Tile, a: Vector, b: Vector, c: Vector) -> Bounds:
    depths = a.z, b.z, c.z
    if true_lanes(minimum(minimum(a.z, b.z), c.z) < NEAR_PLANE):
        low_x, high_x = _clipped_extent((a.x, b.x, c.x), depths)
        low_y, high_y = _clipped_extent((a.y, b.y, c.y), depths)
    else:
        scale_a, scale_b, scale_c = 1 / a.z, 1 / b.z, 1 / c.z
        low_x, high_x = _extent(a.x * scale_a, b.x * scale_b, c.x * scale_c)
        low_y, high_y = _extent(a.y * scale_a, b.y * scale_b, c.y * scale_c)
    left, right = pixel_span(low_x, high_x, tile.width)
    top, bottom = pixel_span(low_y, high_y, tile.height)
    return Bounds(left, right, top, bottom)


@inlined
def _extent(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    return minimum(minimum(a, b), c), maximum(maximum(a, b), c)


@inlined
def _clipped_extent(offsets: tuple[Lanes, ...], depths: tuple[Lanes, ...]) -> tuple[Lanes, Lanes]:
    """The extent along one axis of triangles that may reach behind the near plane."""
    low, high = splat(np.inf), splat(-np.inf)
    for corner in range(3):
        in_front, position = depths[corner] >= NEAR_PLANE, offsets[corner] / depths[corner]
        low, high = select(in_front, minimum(low, position), low), select(in_front, maximum(high, position), high)
        for step in range(1, 3):
            # An edge that passes through the near plane is taken to run on for ever, the way that it is heading.
            other = (corner + step) % 3
            leaves, heading = in_front & (depths[other] < NEAR_PLANE), offsets[other] - position * depths[other]
            low, high = select(leaves & (heading < 0), -np.inf, low), select(leaves & (heading > 0), np.inf, high)
    return low, high


@inlined
def _fill_strip(
    tile: Tile, corners: tuple[Vector, Vector, Vector], triangle: int, column: int, top: int, bottom: int
) -> None:
    """Draw one triangle into some rows of eight columns.

    The corners are sheared until the pixel's ray is the z axis. Triangles that share an edge then compute the very
    same two products for it, so no pixel can fall between them, and nothing needs clipping.
    """
    a, b, c = corners
    shear_x, shear_y = to_floats(0 - (lane_numbers() + column)), to_floats(splat(-top))
    ax, bx, cx = multiply_add(shear_x, a.z, a.x), multiply_add(shear_x, b.z, b.x), multiply_add(shear_x, c.z, c.x)
    for pixel in range(top * PITCH + column, bottom * PITCH + column + 1, PITCH):
        ay, by, cy = multiply_add(shear_y, a.z, a.y), multiply_add(shear_y, b.z, b.y), multiply_add(shear_y, c.z, c.y)
        weights = Vector(cx * by - cy * bx, ax * cy - ay * cx, bx * ay - by * ax)
        depth = dot(weights, Vector(a.z, b.z, c.z)) / (weights.x + weights.y + weights.z)
        inside = minimum(minimum(weights.x, weights.y), weights.z) >= 0
        nearest = load(tile.depths, pixel)
        wins = inside & (depth >= NEAR_PLANE) & (depth < nearest)
        store(tile.depths, pixel, select(wins, depth, nearest))
        store(tile.triangles, pixel, select(wins, triangle, load(tile.triangles, pixel)))
        shear_y -= 1
