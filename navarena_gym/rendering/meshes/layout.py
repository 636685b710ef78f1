"""What a prepared mesh's buffer holds. `prepare.py` writes it and the drawing kernels read it.

Triangles are numbered in the order of the tree's leaves, and come in packets of eight: one for each lane.
"""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import inlined
from navarena_gym.kernels.memory import Pointer, pointer_to
from navarena_gym.kernels.packed import open_section
from navarena_gym.kernels.simd import LANES

SECTION_COUNT = 11
NODES, PACKETS, SURFACES, COLORS, LABELS, LEVELS, CUTOUTS, MASKS, HAS_BLOCKS, INSTANCES, TEXELS = range(SECTION_COUNT)

# A node has eight children: the centres (x, y, z) and half sizes of their boxes, then a link to each.
NODE_HALF_SIZES, NODE_LINKS, NODE_WORDS = 3 * LANES, 6 * LANES, 7 * LANES
# A link is a node's number, NO_CHILD, or for a leaf ~(first packet << LEAF_SIZE_BITS | number of packets).
NO_CHILD = 0
LEAF_SIZE_BITS = 3
MAX_LEAF_PACKETS = 3
MAX_TREE_DEPTH = 64

# A packet is (corner, axis, lane). A lane without a triangle is NaN.
PACKET_WORDS = 3 * 3 * LANES
# A gradient is a value's change along x, y and z within a triangle's plane, and the value that this gives the origin.
GRADIENT_WORDS = 4
# A surface is the gradients of u and v, the triangle's normal, and its texture's first row in the table of levels.
SURFACE_WORDS, NORMAL_COLUMN, LEVEL_COLUMN = 12, 8, 11
# A triangle's colours are the gradients of red, green and blue, as factors on its texels.
COLOR_WORDS = 3 * GRADIENT_WORDS
# A cut-out is the u and v of a triangle's three corners, where its mask starts (0 if it is whole), and a spare.
CUTOUT_WORDS, MASK_COLUMN = 8, 6
# A mask is its width, its height and whether it repeats, and then a bit for each texel, row by row.
MASK_HEADER_WORDS = 3


class Scene(NamedTuple):
    nodes: Pointer
    links: Pointer  # The nodes again, read as integers.
    packets: Pointer
    surfaces: Pointer
    first_levels: Pointer  # The surfaces again, read as integers.
    colors: Pointer
    labels: Pointer
    levels: Pointer
    texels: Pointer
    cutouts: Pointer
    mask_starts: Pointer  # The cut-outs again, read as integers.
    masks: Pointer
    has_surfaces: bool
    has_colors: bool
    has_labels: bool
    has_cutouts: bool
    has_blocks: bool  # Whether any level is compressed. Its section is a byte long if so.


@inlined
def open_scene(address: int) -> Scene:
    surfaces = open_section(address, SURFACES, np.float32)
    colors = open_section(address, COLORS, np.float32)
    labels = open_section(address, LABELS, np.int32)
    cutouts = open_section(address, CUTOUTS, np.float32)
    return Scene(
        pointer_to(open_section(address, NODES, np.float32)),
        pointer_to(open_section(address, NODES, np.int32)),
        pointer_to(open_section(address, PACKETS, np.float32)),
        pointer_to(surfaces),
        pointer_to(open_section(address, SURFACES, np.int32)),
        pointer_to(colors),
        pointer_to(labels),
        pointer_to(open_section(address, LEVELS, np.int32)),
        pointer_to(open_section(address, TEXELS, np.uint8)),
        pointer_to(cutouts),
        pointer_to(open_section(address, CUTOUTS, np.int32)),
        pointer_to(open_section(address, MASKS, np.int32)),
        surfaces.size > 0,
        colors.size > 0,
        labels.size > 0,
        cutouts.size > 0,
        open_section(address, HAS_BLOCKS, np.uint8).size > 0,
    )
