"""Finds the nearest triangle at each pixel of a tile: walks the tree near to far, and skips what cannot be seen."""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import inlined, subroutine
from navarena_gym.kernels.memory import CACHE_LINE_WORDS, Pointer, advance, load, prefetch, scratch
from navarena_gym.kernels.simd import (
    LANES,
    Lanes,
    absolute,
    clamp,
    count_lanes,
    first_lane,
    float_bits,
    lane,
    lane_numbers,
    maximum,
    minimum,
    select,
    splat,
    true_lanes,
)
from navarena_gym.rendering.camera import NEAR_PLANE
from navarena_gym.rendering.meshes.layout import (
    LEAF_SIZE_BITS,
    MAX_LEAF_PACKETS,
    MAX_TREE_DEPTH,
    NO_CHILD,
    NODE_HALF_SIZES,
    NODE_LINKS,
    NODE_WORDS,
    PACKET_WORDS,
    Scene,
)
from navarena_gym.rendering.meshes.raster import draw_packet
from navarena_gym.rendering.meshes.tile import PITCH, Projection, Tile, clear, pixel_span, to_tile_space
from navarena_gym.rendering.meshes.vectors import Vector, dot, load_vector, subtract

_STACK_SIZE = MAX_TREE_DEPTH * LANES

# Boxes grow by this factor, to outweigh the rounding in projecting them.
_SLACK = 1.0001


class _Stack(NamedTuple):
    """The boxes still to visit, the nearest on top."""

    links: Pointer
    rectangles: Pointer  # A byte each for the left, right, top and bottom pixel.
    inverse_depth: Pointer  # Of each box's nearest point.


@subroutine
def find_nearest_triangles(tile: Tile, projection: Projection, scene: Scene) -> None:
    stack = _Stack(scratch(_STACK_SIZE, np.int32), scratch(_STACK_SIZE, np.int32), scratch(_STACK_SIZE, np.float32))
    clear(tile)
    size, link = 0, 0
    while True:
        if link >= 0:
            size = _push_children(tile, projection, scene, link, stack, size)
        else:
            first, count = ~link >> LEAF_SIZE_BITS, ~link & ((1 << LEAF_SIZE_BITS) - 1)
            for packet in range(first, first + count):
                draw_packet(tile, projection, scene, packet)
        size -= 1
        while size >= 0 and _is_hidden(tile, stack.rectangles[size], stack.inverse_depth[size]):
            size -= 1
        if size < 0:
            return
        link = stack.links[size]


@inlined
def _push_children(tile: Tile, projection: Projection, scene: Scene, node: int, stack: _Stack, size: int) -> int:
    """Stack those of a node's children that may cover a pixel centre. Returns the stack's new size."""
    start = node * NODE_WORDS
    links = load(scene.links, start + NODE_LINKS)
    world_centres, half_sizes = load_vector(scene.nodes, start), load_vector(scene.nodes, start + NODE_HALF_SIZES)
    centres = to_tile_space(projection, world_centres)
    to_z = Vector(splat(projection.to_z.x), splat(projection.to_z.y), splat(projection.to_z.z))
    half_depth = _reach(half_sizes, to_z)
    depths = maximum(centres.z - half_depth, NEAR_PLANE), centres.z, centres.z + half_depth
    left, right = _box_span(tile, centres.x, depths, half_sizes, projection.to_x, to_z, tile.width)
    top, bottom = _box_span(tile, centres.y, depths, half_sizes, projection.to_y, to_z, tile.height)
    in_view = (links != NO_CHILD) & (depths[2] >= NEAR_PLANE) & (left <= right) & (top <= bottom)

    rectangles, inverse_depth = left | right << 8 | top << 16 | bottom << 24, 1 / depths[0]
    keys = select(in_view, _distance_keys(subtract(world_centres, projection.eye), half_sizes), -1)
    waiting = true_lanes(in_view)
    pushed = count_lanes(waiting)
    while waiting:
        child = first_lane(waiting)
        waiting &= waiting - 1
        place = size + count_lanes(true_lanes(keys > lane(keys, child)))
        stack.links[place] = scene.links[start + NODE_LINKS + child]
        stack.rectangles[place] = lane(rectangles, child)
        stack.inverse_depth[place] = lane(inverse_depth, child)
        _prefetch_child(scene, stack.links[place])
    return size + pushed


@inlined
def _prefetch_child(scene: Scene, link: int) -> None:
    """Fetch as much as the largest leaf holds. After a node or a smaller leaf come its neighbours, often needed too."""
    node = advance(scene.nodes, link * NODE_WORDS)
    leaf = advance(scene.packets, (~link >> LEAF_SIZE_BITS) * PACKET_WORDS)
    for word in range(0, MAX_LEAF_PACKETS * PACKET_WORDS, CACHE_LINE_WORDS):
        prefetch(node if link >= 0 else leaf, word)


@inlined
def _reach(half_sizes: Vector, direction: Vector) -> Lanes:
    """How far from its value at a box's centre a linear function gets within the box."""
    return dot(half_sizes, Vector(absolute(direction.x), absolute(direction.y), absolute(direction.z))) * _SLACK


@inlined
def _box_span(
    tile: Tile, centres: Lanes, depths: tuple[Lanes, ...], half_sizes: Vector, axis: Vector, to_z: Vector, size: int
) -> tuple[Lanes, Lanes]:
    """The pixels that boxes may cover along one axis of the tile.

    Each is measured from the plane through the eye and its own centre, which is tight without projecting eight corners.
    For a box beyond the tile that plane stops at the tile's edge, and this becomes the usual frustum test.
    """
    if tile.orthographic is not None:
        reach = _reach(half_sizes, Vector(splat(axis.x), splat(axis.y), splat(axis.z)))
        return pixel_span(centres - reach, centres + reach, size)
    near, middle, far = depths
    pivot = clamp(centres / maximum(middle, NEAR_PLANE), -1, size)
    offset = centres - pivot * middle
    reach = _reach(half_sizes, subtract(axis, Vector(pivot * to_z.x, pivot * to_z.y, pivot * to_z.z)))
    low, high = offset - reach, offset + reach
    return pixel_span(pivot + low / select(low < 0, near, far), pivot + high / select(high > 0, near, far), size)


@inlined
def _distance_keys(offsets: Vector, half_sizes: Vector) -> Lanes:
    """Distinct integers, none negative, that order boxes by their distance from the eye."""
    gaps = subtract(Vector(absolute(offsets.x), absolute(offsets.y), absolute(offsets.z)), half_sizes)
    gaps = Vector(maximum(gaps.x, 0), maximum(gaps.y, 0), maximum(gaps.z, 0))
    return float_bits(dot(gaps, gaps)) & -LANES | lane_numbers()


@inlined
def _is_hidden(tile: Tile, rectangle: int, inverse_depth: float) -> bool:
    """Whether every pixel of a rectangle already shows something nearer than `inverse_depth`."""
    left, right, top, bottom = rectangle & 255, rectangle >> 8 & 255, rectangle >> 16 & 255, rectangle >> 24
    if tile.inverse_depth[(top + bottom >> 1) * PITCH + (left + right >> 1)] <= inverse_depth:
        return False
    for column in range(left, right + 1, LANES):
        farthest = splat(np.inf)
        for row in range(top, bottom + 1):
            farthest = minimum(farthest, load(tile.inverse_depth, row * PITCH + column))
        if true_lanes((farthest <= inverse_depth) & (lane_numbers() <= right - column)):
            return False
    return True
