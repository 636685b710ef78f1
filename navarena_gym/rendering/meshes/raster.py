"""Draws packets of triangles into a tile.

In tile space each edge spans a plane with the eye, and a pixel is covered if its ray lies inside all three planes.
That holds for triangles that reach behind the eye too, so nothing is clipped.

A plane's value is linear in a pixel's column and row, and so is the inverse of the depth. Eight triangles get these
four functions and their bounds at once, one in each lane. Each that is left is then filled on its own, with a pixel in
each lane: those that pass the three edges, and are nearer than what the tile holds, take its depth and its number.

An orthographic picture is the pinhole picture of triangles flattened to z = 1. There the depth itself is linear.
"""

import numpy as np

from navarena_gym.kernels.decorators import as_index, inlined, subroutine
from navarena_gym.kernels.memory import Pointer, advance, load_like, overwrite, prefetch, scratch, store
from navarena_gym.kernels.simd import (
    LANES,
    WIDE_LANES,
    Lanes,
    absolute,
    first_lane,
    float_bits,
    lane_numbers,
    maximum,
    minimum,
    multiply_add,
    select,
    splat,
    to_floats,
    to_integers,
    true_lanes,
)
from navarena_gym.rendering.camera import NEAR_PLANE
from navarena_gym.rendering.meshes.layout import (
    COLOR_WORDS,
    CUTOUT_WORDS,
    MASK_COLUMN,
    MASK_HEADER_WORDS,
    PACKET_WORDS,
    SURFACE_WORDS,
    Scene,
)
from navarena_gym.rendering.meshes.tile import PITCH, TILE_SIDE, Bounds, Projection, Tile, pixel_span, to_tile_space
from navarena_gym.rendering.meshes.vectors import Vector, cross, dot, load_vector, store_vector, subtract

# What filling needs, a row of eight lanes each. A plane takes three rows: per column, per row, constant.
_FIRST_EDGE, _SECOND_EDGE, _THIRD_EDGE, _INVERSE_DEPTH, _MAX_INVERSE_DEPTH = (LANES * row for row in (0, 3, 6, 9, 12))
_PLANE_WORDS = 13 * LANES
_FIRST_PIXEL, _COLUMNS, _ROWS = (LANES * row for row in range(3))
_AREA_WORDS = 3 * LANES

_LARGE_SIDE = 16
_MOST_STRIPS = TILE_SIDE // LANES

# Bounds the relative error of an edge's plane in float32.
_ROUNDING = 2.0**-22


@inlined
def draw_packet(tile: Tile, projection: Projection, scene: Scene, packet: int) -> None:
    """Set up eight triangles at once, and fill those that face the eye and may cover a pixel centre."""
    start = packet * PACKET_WORDS
    a = to_tile_space(projection, load_vector(scene.packets, start))
    b = to_tile_space(projection, load_vector(scene.packets, start + 3 * LANES))
    c = to_tile_space(projection, load_vector(scene.packets, start + 6 * LANES))
    depths = Vector(a.z, b.z, c.z)
    if tile.orthographic is not None:
        a, b, c = Vector(a.x, a.y, splat(1.0)), Vector(b.x, b.y, splat(1.0)), Vector(c.x, c.y, splat(1.0))
    facing = dot(cross(subtract(b, a), subtract(c, a)), a) < 0
    if not true_lanes(facing):
        return
    bounds = _pixel_bounds(tile, a, b, c)
    waiting = true_lanes(facing & (bounds.left <= bounds.right) & (bounds.top <= bounds.bottom))
    if not waiting:
        return
    planes, areas = scratch(_PLANE_WORDS, np.float32), scratch(_AREA_WORDS, np.int32)
    _store_planes(tile, planes, _from_corner(a, bounds), _from_corner(b, bounds), _from_corner(c, bounds), depths)
    # Most small triangles have one pixel centre within their bounds, and half of those miss it.
    lone = (bounds.left == bounds.right) & (bounds.top == bounds.bottom)
    waiting &= ~true_lanes(lone & _misses_first_pixel(planes))
    store(areas, _FIRST_PIXEL, bounds.top * PITCH + bounds.left)
    store(areas, _COLUMNS, bounds.right - bounds.left + 1)
    store(areas, _ROWS, bounds.bottom - bounds.top + 1)
    large = true_lanes((bounds.right - bounds.left >= _LARGE_SIDE) & (bounds.bottom - bounds.top >= _LARGE_SIDE // 2))
    while waiting:
        index = first_lane(waiting)
        waiting &= waiting - 1
        triangle = packet * LANES + index
        if scene.has_cutouts and scene.mask_starts[triangle * CUTOUT_WORDS + MASK_COLUMN]:
            mask = advance(scene.masks, scene.mask_starts[triangle * CUTOUT_WORDS + MASK_COLUMN])
            uvs = advance(scene.cutouts, triangle * CUTOUT_WORDS)
            _fill_cutout(tile, advance(planes, index), advance(areas, index), triangle, uvs, mask)
        elif large >> index & 1:
            _fill_large(tile, advance(planes, index), advance(areas, index), triangle)
        else:
            _fill(tile, advance(planes, index), advance(areas, index), triangle)
        if tile.keeps_triangles:
            _prefetch_shading(scene, triangle)


@inlined
def _prefetch_shading(scene: Scene, triangle: int) -> None:
    """A record's first and last words, since it may lie across two cache lines."""
    prefetch(scene.surfaces, triangle * SURFACE_WORDS)
    prefetch(scene.surfaces, triangle * SURFACE_WORDS + SURFACE_WORDS - 1)
    if scene.has_colors:
        prefetch(scene.colors, triangle * COLOR_WORDS)
        prefetch(scene.colors, triangle * COLOR_WORDS + COLOR_WORDS - 1)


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
def _from_corner(points: Vector, bounds: Bounds) -> Vector:
    """Shear tile space so that columns and rows count from each triangle's own first pixel."""
    left, top = to_floats(bounds.left), to_floats(bounds.top)
    return Vector(points.x - left * points.z, points.y - top * points.z, points.z)


@inlined
def _store_planes(tile: Tile, planes: Pointer, a: Vector, b: Vector, c: Vector, depths: Vector) -> None:
    error = _ROUNDING * maximum(maximum(_magnitude(a), _magnitude(b)), _magnitude(c))
    store_vector(planes, _FIRST_EDGE, _edge_plane(a, b, error))
    store_vector(planes, _SECOND_EDGE, _edge_plane(b, c, error))
    store_vector(planes, _THIRD_EDGE, _edge_plane(c, a, error))
    a, b, c = Vector(a.x, a.y, depths.x), Vector(b.x, b.y, depths.y), Vector(c.x, c.y, depths.z)
    normal = cross(subtract(b, a), subtract(a, c))
    if tile.orthographic is None:
        scale = 1 / dot(normal, a)
    else:
        normal, scale = Vector(normal.x, normal.y, -1 * dot(normal, a)), -1 / normal.z
    store_vector(planes, _INVERSE_DEPTH, Vector(normal.x * scale, normal.y * scale, normal.z * scale))
    # The near plane, and a guard against the arbitrary depths of a triangle seen exactly edge on.
    store(planes, _MAX_INVERSE_DEPTH, 1 / maximum(0.99 * minimum(minimum(a.z, b.z), c.z), NEAR_PLANE))


@inlined
def _misses_first_pixel(planes: Pointer) -> Lanes:
    first, second = load_vector(planes, _FIRST_EDGE), load_vector(planes, _SECOND_EDGE)
    return minimum(minimum(first.z, second.z), load_vector(planes, _THIRD_EDGE).z) < 0


@inlined
def _edge_plane(start: Vector, end: Vector, error: Lanes) -> Vector:
    """Positive inside. It moves out by more than rounding can move it in, so neighbours overlap and never crack."""
    edge = subtract(end, start)
    plane = cross(edge, start)
    return Vector(plane.x, plane.y, multiply_add(error, _magnitude(edge), plane.z))


@inlined
def _magnitude(vector: Vector) -> Lanes:
    """A length in which depth counts as much as it can once multiplied by a column or row."""
    return multiply_add(absolute(vector.z), TILE_SIDE, absolute(vector.x) + absolute(vector.y))


@inlined
def _fill(tile: Tile, planes: Pointer, area: Pointer, triangle: int) -> None:
    """Draw one triangle, in upright strips of eight columns."""
    columns, top, max_inverse_depth = (
        to_floats(lane_numbers()),
        as_index(area[_FIRST_PIXEL]),
        planes[_MAX_INVERSE_DEPTH],
    )
    height, remaining = area[_ROWS] * PITCH, as_index(area[_COLUMNS])
    while True:
        limit = select(lane_numbers() < remaining, max_inverse_depth, 0.0)
        _fill_strip(tile, planes, columns, splat(0.0), limit, top, top + height, triangle)
        columns, top, remaining = columns + LANES, top + LANES, remaining - LANES
        if remaining <= 0:
            return


@subroutine
def _fill_large(tile: Tile, planes: Pointer, area: Pointer, triangle: int) -> None:
    """Draw one triangle in wide, aligned strips, and in each only the rows that its edges leave open."""
    skipped = area[_FIRST_PIXEL] % WIDE_LANES
    starts, ends = scratch(_MOST_STRIPS, np.int32), scratch(_MOST_STRIPS, np.int32)
    strips = (skipped + area[_COLUMNS] + WIDE_LANES - 1) // WIDE_LANES
    for strip in range(0, strips, LANES):
        lefts = to_floats((lane_numbers() + strip) * WIDE_LANES - skipped)
        start, end = splat(0.0), splat(np.float32(area[_ROWS]))
        for edge in _FIRST_EDGE, _SECOND_EDGE, _THIRD_EDGE:
            per_row, innermost = planes[edge + LANES], lefts + (WIDE_LANES - 1 if planes[edge] > 0 else 0)
            crossing = multiply_add(innermost, planes[edge], planes[edge + 2 * LANES]) / -per_row
            start = select(splat(per_row) > 0, maximum(crossing, start), start)
            end = select(splat(per_row) < 0, minimum(crossing + 1.5, end), end)
        store(starts, strip, to_integers(minimum(start, TILE_SIDE)))
        store(ends, strip, to_integers(maximum(end, 0)))
    for strip in range(strips):
        if starts[strip] < ends[strip]:
            left = strip * WIDE_LANES - skipped
            columns, top = lane_numbers(WIDE_LANES) + left, area[_FIRST_PIXEL] + left
            limit = select((columns >= 0) & (columns < area[_COLUMNS]), planes[_MAX_INVERSE_DEPTH], 0.0)
            rows = splat(np.float32(starts[strip]), WIDE_LANES)
            _fill_strip(
                tile,
                planes,
                to_floats(columns),
                rows,
                limit,
                top + starts[strip] * PITCH,
                top + ends[strip] * PITCH,
                triangle,
            )


@inlined
def _fill_strip(
    tile: Tile, planes: Pointer, columns: Lanes, row: Lanes, limit: Lanes, pixel: int, end: int, triangle: int
) -> None:
    """Draw from `pixel`, which is in `row`, down to before `end`. A column whose `limit` is 0 stays as it is."""
    first, second = _down_strip(planes, _FIRST_EDGE, columns), _down_strip(planes, _SECOND_EDGE, columns)
    third, plane = _down_strip(planes, _THIRD_EDGE, columns), _down_strip(planes, _INVERSE_DEPTH, columns)
    while True:
        inverse_depth = _inverse_depth(tile, _at_row(plane, row))
        signs = float_bits(_at_row(first, row)) | float_bits(_at_row(second, row)) | float_bits(_at_row(third, row))
        _keep_nearer(tile, pixel, select(signs | float_bits(limit - inverse_depth) < 0, 0, inverse_depth), triangle)
        row, pixel = row + 1, pixel + PITCH
        if pixel >= end:
            return


@subroutine
def _fill_cutout(tile: Tile, planes: Pointer, area: Pointer, triangle: int, uvs: Pointer, mask: Pointer) -> None:
    """Draw a triangle that has holes, a pixel at a time. Each edge's plane weighs the corner opposite to it."""
    for row in range(area[_ROWS]):
        for column in range(area[_COLUMNS]):
            of_c, of_a = _at_pixel(planes, _FIRST_EDGE, column, row), _at_pixel(planes, _SECOND_EDGE, column, row)
            of_b, pixel = _at_pixel(planes, _THIRD_EDGE, column, row), area[_FIRST_PIXEL] + row * PITCH + column
            inverse_depth = _inverse_depth(tile, _at_pixel(planes, _INVERSE_DEPTH, column, row))
            whole = of_a + of_b + of_c
            if min(of_a, of_b, of_c) >= 0 and tile.inverse_depth[pixel] < inverse_depth <= planes[_MAX_INVERSE_DEPTH]:
                across = _texel((of_a * uvs[0] + of_b * uvs[2] + of_c * uvs[4]) / whole, mask[0], mask[2])
                bit = (
                    _texel((of_a * uvs[1] + of_b * uvs[3] + of_c * uvs[5]) / whole, mask[1], mask[2]) * mask[0] + across
                )
                if mask[MASK_HEADER_WORDS + (bit >> 5)] >> (bit & 31) & 1:
                    tile.inverse_depth[pixel] = inverse_depth
                    if tile.keeps_triangles:
                        tile.triangles[pixel] = triangle


@inlined
def _inverse_depth(tile: Tile, on_plane: Lanes) -> Lanes:
    return on_plane if tile.orthographic is None else np.float32(1) / on_plane


@inlined
def _at_pixel(planes: Pointer, plane: int, column: int, row: int) -> float:
    return np.float32(column) * planes[plane] + np.float32(row) * planes[plane + LANES] + planes[plane + 2 * LANES]


@inlined
def _texel(coordinate: float, size: int, repeats: int) -> int:
    within = coordinate - np.floor(coordinate) if repeats else coordinate
    return min(int(min(within, 1.0) * size), size - 1) if within > 0 else 0  # NaN gives 0 too.


@inlined
def _down_strip(planes: Pointer, plane: int, columns: Lanes) -> tuple[Lanes, float]:
    """A plane's values in the first row of some columns, and its change per row."""
    return multiply_add(columns, planes[plane], planes[plane + 2 * LANES]), planes[plane + LANES]


@inlined
def _at_row(strip: tuple[Lanes, float], row: Lanes) -> Lanes:
    return multiply_add(row, strip[1], strip[0])


@inlined
def _keep_nearer(tile: Tile, pixel: int, inverse_depth: Lanes, triangle: int) -> None:
    drawn = load_like(inverse_depth, tile.inverse_depth, pixel)
    overwrite(tile.inverse_depth, pixel, maximum(inverse_depth, drawn))
    if tile.keeps_triangles:
        overwrite(
            tile.triangles, pixel, select(inverse_depth > drawn, triangle, load_like(drawn, tile.triangles, pixel))
        )
