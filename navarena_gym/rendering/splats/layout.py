"""What a prepared splat scene's buffer holds. `prepare.py` writes it and the renderers read it.

Splats are numbered in the order of the tree's leaves, so each leaf is a run of them. The sections, by number:

RECORDS    float32 (N, 4, 4)  (x, y, z, opacity), then (first axis, red), (second axis, green), (third axis, blue).
                              An axis is a direction times the standard deviation along it. With the axes as the
                              columns of M, the covariance is M @ M.T.
HARMONICS  float32 (N, K, 3)  as in `Splats`, then one spare word; or empty.
LABELS     int32 (N,)         or empty.
RANKS      int32 (N,)         each splat's index in the `Splats` given. Of two at one depth, the lower is in front.
NODES      (M, 9, 8) words    a tree of boxes with eight children to a node. Node 0 is the root, and always exists.
"""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import inlined
from navarena_gym.kernels.memory import Pointer, pointer_to
from navarena_gym.kernels.packed import open_section
from navarena_gym.kernels.simd import LANES

RECORDS, HARMONICS, LABELS, RANKS, NODES = range(5)

RECORD_WORDS = 16

# A node's rows hold one word for each child. As float32: the low (x, y, z) and high corner of the box round its splats'
# centres, and their greatest standard deviation. As int32: a link and a count. A leaf has a count above 0, and links
# to its first splat. Any other child links to a node, or is absent if the link is 0.
NODE_LOWS, NODE_HIGHS, NODE_SCALES, NODE_LINKS, NODE_COUNTS, NODE_WORDS = (LANES * row for row in (0, 3, 6, 7, 8, 9))
MAX_LEAF_SPLATS = 64


class Cloud(NamedTuple):
    records: Pointer
    harmonics: Pointer
    labels: Pointer
    ranks: Pointer
    nodes: Pointer
    links: Pointer  # The nodes again, read as integers.
    splat_count: int
    node_count: int
    coefficients: int  # K, or 0.
    has_labels: bool


@inlined
def open_cloud(address: int) -> Cloud:
    harmonics, nodes = open_section(address, HARMONICS, np.float32), open_section(address, NODES, np.float32)
    labels, ranks = open_section(address, LABELS, np.int32), open_section(address, RANKS, np.int32)
    return Cloud(
        pointer_to(open_section(address, RECORDS, np.float32)),
        pointer_to(harmonics),
        pointer_to(labels),
        pointer_to(ranks),
        pointer_to(nodes),
        pointer_to(open_section(address, NODES, np.int32)),
        ranks.size,
        nodes.size // NODE_WORDS,
        harmonics.size // (3 * max(ranks.size, 1)),
        labels.size > 0,
    )
