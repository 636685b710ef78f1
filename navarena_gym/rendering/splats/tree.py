"""Groups splats into a tree of boxes, by cutting their order along a Z-shaped curve through space."""

import numpy as np

from navarena_gym.kernels.decorators import inlined, kernel, subroutine
from navarena_gym.kernels.simd import LANES
from navarena_gym.rendering.splats.layout import (
    MAX_LEAF_SPLATS,
    NODE_COUNTS,
    NODE_HIGHS,
    NODE_LINKS,
    NODE_LOWS,
    NODE_SCALES,
    NODE_WORDS,
)

_AXIS_BITS = 20
_SIZE_CLASSES = 8
_SAMPLES = 4096


def build_tree(positions: np.ndarray, scales: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`kept` in the order of the leaves, and the nodes' words."""
    if not len(kept):
        return kept, np.zeros(NODE_WORDS, np.float32)
    sizes = np.maximum(np.maximum(scales[:, 0], scales[:, 1]), scales[:, 2])
    # The grid is fitted to the bulk of the splats, since trained scenes have strays very far away.
    sample = kept[:: len(kept) // _SAMPLES + 1]
    low, high = np.percentile(positions[sample].astype(np.float64), [5, 95], axis=0)
    side = max(64 * float((high - low).max()), 1e-30)
    codes = np.empty(len(kept), np.int64)
    _encode(positions, sizes, kept, (low + high - side) / 2, side, float(np.median(sizes[sample])), codes)
    order = np.argsort(codes)
    ranks = kept[order]
    most_nodes = len(kept) // MAX_LEAF_SPLATS + 1  # Enough for all but very lopsided trees.
    while True:
        nodes, spans = np.zeros(most_nodes * NODE_WORDS, np.float32), np.empty((most_nodes, 2), np.int64)
        if count := _link_nodes(codes[order], spans, nodes.view(np.int32)):
            break
        most_nodes *= 2
    nodes = nodes[: count * NODE_WORDS]
    _fit_boxes(positions, sizes, ranks, nodes, nodes.view(np.int32))
    return ranks, nodes


@kernel
def _encode(
    positions: np.ndarray,
    sizes: np.ndarray,
    kept: np.ndarray,
    origin: np.ndarray,
    side: float,
    usual_size: float,
    codes: np.ndarray,
) -> None:
    """A code starts with a class of size, so that one large splat does not keep many small ones from being culled."""
    cells = float(1 << _AXIS_BITS)
    for number in range(len(kept)):
        size_class, bound = 0, 3 * usual_size
        while sizes[kept[number]] > bound and size_class < _SIZE_CLASSES - 1:
            size_class, bound = size_class + 1, 3 * bound
        code = size_class << 3 * _AXIS_BITS
        for axis in range(3):
            cell = (positions[kept[number], axis] - origin[axis]) * (cells / side)
            code |= _to_every_third_bit(int(min(max(cell, 0.0), cells - 1))) << axis
        codes[number] = code


@inlined
def _to_every_third_bit(bits: int) -> int:
    bits = (bits | bits << 32) & 0x001F00000000FFFF
    bits = (bits | bits << 16) & 0x001F0000FF0000FF
    bits = (bits | bits << 8) & 0x100F00F00F00F00F
    bits = (bits | bits << 4) & 0x10C30C30C30C30C3
    return (bits | bits << 2) & 0x1249249249249249


@kernel
def _link_nodes(codes: np.ndarray, spans: np.ndarray, links: np.ndarray) -> int:
    """Returns the number of nodes, or 0 if they need more room. A node comes before its children."""
    spans[0, 0], spans[0, 1] = 0, len(codes)
    node, count = 0, 1
    while node < count:
        firsts, sizes = node * NODE_WORDS + NODE_LINKS, node * NODE_WORDS + NODE_COUNTS
        links[firsts], links[sizes] = spans[node, 0], spans[node, 1]
        for child in range(1, LANES):
            largest = 0
            for other in range(child):
                if links[sizes + other] > links[sizes + largest]:
                    largest = other
            first, size = links[firsts + largest], links[sizes + largest]
            if size > MAX_LEAF_SPLATS:
                cut = _find_cut(codes, first, first + size - 1)
                links[sizes + largest] = cut - first
                links[firsts + child], links[sizes + child] = cut, first + size - cut
        for child in range(LANES):
            if links[sizes + child] > MAX_LEAF_SPLATS:
                if count == len(spans):
                    return 0
                spans[count, 0], spans[count, 1] = links[firsts + child], links[sizes + child]
                links[firsts + child], links[sizes + child] = count, 0
                count += 1
        node += 1
    return count


@subroutine
def _find_cut(codes: np.ndarray, first: int, last: int) -> int:
    """Where the highest bit that differs among these codes changes."""
    if codes[first] == codes[last]:
        return (first + last + 1) // 2
    while last - first > 1:
        middle = (first + last) // 2
        if codes[first] ^ codes[middle] < codes[middle] ^ codes[last]:
            first = middle
        else:
            last = middle
    return last


@kernel
def _fit_boxes(
    positions: np.ndarray, sizes: np.ndarray, ranks: np.ndarray, nodes: np.ndarray, links: np.ndarray
) -> None:
    for node in range(len(nodes) // NODE_WORDS - 1, -1, -1):
        for child in range(node * NODE_WORDS, node * NODE_WORDS + LANES):
            link, count = links[child + NODE_LINKS], links[child + NODE_COUNTS]
            for axis in range(3):
                lows, highs = NODE_LOWS + axis * LANES, NODE_HIGHS + axis * LANES
                low, high, size = np.inf, -np.inf, 0.0
                for splat in range(link, link + count):
                    place = positions[ranks[splat], axis]
                    low, high, size = min(low, place), max(high, place), max(size, sizes[ranks[splat]])
                if link and not count:
                    for inner in range(link * NODE_WORDS, link * NODE_WORDS + LANES):
                        low, high = min(low, nodes[inner + lows]), max(high, nodes[inner + highs])
                        size = max(size, nodes[inner + NODE_SCALES])
                nodes[child + lows], nodes[child + highs], nodes[child + NODE_SCALES] = low, high, size
