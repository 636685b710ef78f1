"""Builds the tree of bounding boxes, eight children to a node, by the surface area heuristic.

A box here is one `Lanes`: its lower corner in lanes 0 to 2 and its negated upper corner in lanes 4 to 6,
so that the union of two boxes is their `minimum`.
"""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import inlined, kernel, subroutine
from navarena_gym.kernels.memory import Pointer, advance, load, pointer_to, store
from navarena_gym.kernels.simd import LANES, Lanes, clamp, lane, minimum, splat, to_integers, true_lanes
from navarena_gym.rendering.meshes.layout import LEAF_SIZE_BITS, MAX_LEAF_PACKETS, MAX_TREE_DEPTH, NODE_WORDS

_LEAF_TRIANGLES = MAX_LEAF_PACKETS * LANES
_BINS = 16
_UPPER = 4
# From here on ranges are simply halved, so that no mesh can make the tree deeper than drawing allows.
_HALVING_DEPTH = MAX_TREE_DEPTH - 32


class Tree(NamedTuple):
    nodes: np.ndarray  # (N, NODE_WORDS) float32; the root is first
    slots: np.ndarray  # (packets * LANES,) the triangle in each lane of each packet; -1 for none


class _Sorter(NamedTuple):
    """The triangles' boxes and numbers, which are reordered together, and room to sort them into bins."""

    boxes: Pointer
    order: Pointer
    bin_boxes: Pointer  # `_BINS` for each axis, as are the counts.
    bin_counts: Pointer
    costs_below: Pointer


class _Grid(NamedTuple):
    """Takes the sum of a box's two corners to its bins."""

    origin: Lanes
    scale: Lanes


def build_tree(corners: np.ndarray) -> Tree:
    """The tree over triangles given as (T, corner, axis) float32."""
    count = len(corners)
    boxes = np.zeros((count + 1, LANES), np.float32)  # `_bins_of` reads into the next box.
    for axis in range(3):
        a, b, c = corners[:, :, axis].T
        boxes[:count, axis] = np.minimum(np.minimum(a, b), c)
        boxes[:count, _UPPER + axis] = -np.maximum(np.maximum(a, b), c)
    order = np.arange(count, dtype=np.int32)
    # Room for the worst case costs nothing: pages that are never written are never allocated.
    ranges = np.zeros((count // 4 + 1, LANES, 2), np.int32)
    child_boxes = np.zeros((len(ranges), LANES, LANES), np.float32)
    queue = np.zeros((len(ranges), 3), np.int32)
    bins = np.empty((3 * _BINS, LANES), np.float32), np.empty(3 * _BINS, np.int32), np.empty(_BINS)
    node_count = _split_all(boxes, order, *bins, queue, ranges, child_boxes) if count else 1
    links, slots = _link_children(ranges[:node_count], order)
    return Tree(_pack_nodes(child_boxes[:node_count], links), slots)


def _link_children(ranges: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each child's link, and the triangles of the leaves padded to whole packets."""
    starts, sizes = ranges[..., 0].ravel(), np.diff(ranges).ravel()
    links = np.zeros(len(sizes), np.int32)
    inner = np.flatnonzero(sizes > _LEAF_TRIANGLES)
    links[inner] = np.arange(1, len(inner) + 1)
    leaves = np.flatnonzero((sizes > 0) & (sizes <= _LEAF_TRIANGLES))
    leaves = leaves[np.argsort(starts[leaves])]
    packets = -(-sizes[leaves] // LANES)
    first_packets = np.cumsum(packets) - packets
    links[leaves] = ~(first_packets << LEAF_SIZE_BITS | packets)
    slots = np.full(packets.sum() * LANES, -1, np.int32)
    slots[np.arange(len(order)) + np.repeat(first_packets * LANES - starts[leaves], sizes[leaves])] = order
    return links.reshape(-1, LANES), slots


def _pack_nodes(child_boxes: np.ndarray, links: np.ndarray) -> np.ndarray:
    by_axis = child_boxes.transpose(0, 2, 1).astype(np.float64)
    lower, upper = by_axis[:, :3], -by_axis[:, _UPPER : _UPPER + 3]
    centres = ((lower + upper) / 2).astype(np.float32)
    half_sizes = np.maximum(upper - centres, centres - lower).astype(np.float32)
    return np.concatenate([centres, half_sizes, links.view(np.float32)[:, None]], axis=1).reshape(-1, NODE_WORDS)


@kernel
def _split_all(
    boxes: np.ndarray,
    order: np.ndarray,
    bin_boxes: np.ndarray,
    bin_counts: np.ndarray,
    costs_below: np.ndarray,
    queue: np.ndarray,
    ranges: np.ndarray,
    child_boxes: np.ndarray,
) -> int:
    """Give every node, breadth first, its children's ranges of triangles and their boxes. Returns how many nodes."""
    sorter = _Sorter(
        pointer_to(boxes), pointer_to(order), pointer_to(bin_boxes), pointer_to(bin_counts), pointer_to(costs_below)
    )
    queue[0, 1] = len(order)
    node, node_count = 0, 1
    while node < node_count:
        start, end, depth = queue[node, 0], queue[node, 1], queue[node, 2]
        _split_node(sorter, start, end, depth, ranges[node], pointer_to(child_boxes[node]))
        for child in range(LANES):
            start, end = ranges[node, child, 0], ranges[node, child, 1]
            if end - start > _LEAF_TRIANGLES:
                queue[node_count, 0], queue[node_count, 1], queue[node_count, 2] = start, end, depth + 1
                node_count += 1
        node += 1
    return node_count


@inlined
def _split_node(sorter: _Sorter, start: int, end: int, depth: int, ranges: np.ndarray, boxes: Pointer) -> None:
    """Split the largest child again and again, until there are eight or all are leaves."""
    ranges[0, 0], ranges[0, 1] = start, end
    store(boxes, 0, _enclose(sorter, start, end))
    for added in range(1, LANES):
        largest, largest_area = -1, -1.0
        for child in range(added):
            area = _half_area(load(boxes, child * LANES))
            if ranges[child, 1] - ranges[child, 0] > _LEAF_TRIANGLES and area > largest_area:
                largest, largest_area = child, area
        if largest < 0:
            return
        start, end = ranges[largest, 0], ranges[largest, 1]
        middle = _partition(sorter, start, end, advance(boxes, largest * LANES)) if depth < _HALVING_DEPTH else start
        if middle == start:
            middle = (start + end) // 2
        ranges[largest, 1], ranges[added, 0], ranges[added, 1] = middle, middle, end
        store(boxes, largest * LANES, _enclose(sorter, start, middle))
        store(boxes, added * LANES, _enclose(sorter, middle, end))


@subroutine
def _partition(sorter: _Sorter, start: int, end: int, bounds: Pointer) -> int:
    """Reorder a range about its cheapest split and return where the second part begins; `start` if there is none."""
    lower = load(bounds, 0)
    grid = _Grid(lower * 2, -_BINS / 2 / (lower + load(bounds, _UPPER)))
    _fill_bins(sorter, start, end, grid)
    best_cost, best_axis, best_bin = np.inf, 0, 0
    for axis in range(3):
        cost, first_upper_bin = _cheapest_split(sorter, axis * _BINS, end - start)
        if cost < best_cost:
            best_cost, best_axis, best_bin = cost, axis, first_upper_bin
    boxes, order, middle = sorter.boxes, sorter.order, start
    for index in range(start, end):
        # Swapping two boxes of the second part is harmless, and cheaper than a branch that cannot be predicted.
        is_below = true_lanes(_bins_of(advance(boxes, index * LANES), grid) < best_bin) >> best_axis & 1
        box = load(boxes, index * LANES)
        store(boxes, index * LANES, load(boxes, middle * LANES))
        store(boxes, middle * LANES, box)
        order[index], order[middle] = order[middle], order[index]
        middle += is_below
    return middle


@inlined
def _fill_bins(sorter: _Sorter, start: int, end: int, grid: _Grid) -> None:
    for number in range(3 * _BINS):
        store(sorter.bin_boxes, number * LANES, splat(np.inf))
        sorter.bin_counts[number] = 0
    for index in range(start, end):
        box = advance(sorter.boxes, index * LANES)
        bins = _bins_of(box, grid)
        for axis in range(3):
            number = axis * _BINS + lane(bins, axis)
            store(sorter.bin_boxes, number * LANES, minimum(load(sorter.bin_boxes, number * LANES), load(box, 0)))
            sorter.bin_counts[number] += 1


@inlined
def _cheapest_split(sorter: _Sorter, first_bin: int, total: int) -> tuple[float, int]:
    """The least sum over both sides of area times packets, and the first bin of its upper side."""
    boxes, counts = advance(sorter.bin_boxes, first_bin * LANES), advance(sorter.bin_counts, first_bin)
    box, count = splat(np.inf), 0
    for number in range(_BINS):
        sorter.costs_below[number] = _half_area(box) * ((count + LANES - 1) // LANES)
        box, count = minimum(box, load(boxes, number * LANES)), count + counts[number]
    box, count, best_cost, best_bin = splat(np.inf), 0, np.inf, 0
    for number in range(_BINS - 1, 0, -1):
        box, count = minimum(box, load(boxes, number * LANES)), count + counts[number]
        cost = sorter.costs_below[number] + _half_area(box) * ((count + LANES - 1) // LANES)
        if 0 < count < total and cost < best_cost:
            best_cost, best_bin = cost, number
    return best_cost, best_bin


@inlined
def _bins_of(box: Pointer, grid: _Grid) -> Lanes:
    """The bin of a box's centre along each axis, in lanes 0 to 2."""
    return to_integers(clamp((load(box, 0) - load(box, _UPPER) - grid.origin) * grid.scale, 0, _BINS - 1))


@inlined
def _enclose(sorter: _Sorter, start: int, end: int) -> Lanes:
    box = splat(np.inf)
    for index in range(start, end):
        box = minimum(box, load(sorter.boxes, index * LANES))
    return box


@inlined
def _half_area(box: Lanes) -> float:
    """In float64, which no finite box overflows."""
    x = np.float64(lane(box, 0)) + lane(box, _UPPER)
    y = np.float64(lane(box, 1)) + lane(box, _UPPER + 1)
    z = np.float64(lane(box, 2)) + lane(box, _UPPER + 2)
    return x * y + y * z + z * x
