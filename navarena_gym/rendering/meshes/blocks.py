"""Texture levels that stay compressed, and are decoded as they are sampled.

A scan has scores of 2048 px atlases, and a split scores of scans. As ETC1S blocks they take a sixth of the room, so
that a split fits on a disk and its textures mostly stay in memory. `scenes/meshes/basis.py` describes the blocks.
"""

import numpy as np

from navarena_gym.kernels.decorators import inlined
from navarena_gym.kernels.memory import Pointer, gather_fours
from navarena_gym.kernels.pixels import add_colors, darken, greys, lighten
from navarena_gym.kernels.simd import WIDE_LANES, Lanes, select
from navarena_gym.scenes.meshes.basis import flip_blocks

BLOCK_BITS = 2
BLOCK_BYTES = 8
# The small and the large step of each of ETC1's eight contrasts.
BLOCK_STEPS = (2, 8, 5, 17, 9, 29, 13, 42, 18, 60, 24, 80, 33, 106, 47, 183)


def with_border(blocks: np.ndarray, repeats: bool) -> np.ndarray:
    """Return blocks in the sampler's form, one uint64 each, with a border of one block that repeats or clamps.

    The first word has a byte each for red, green, blue and the place of the small step in `BLOCK_STEPS`. In the second,
    bit `4 * column + row` makes a texel darker, and the bit 16 above it chooses the large step.
    """
    for axis in (0, 1):
        first, last = blocks.take([0], axis), blocks.take([-1], axis)
        # Only the texels next to the level are ever read, and a mirror image has the edge's own there.
        before, after = (last, first) if repeats else (flip_blocks(first, axis), flip_blocks(last, axis))
        blocks = np.concatenate([before, blocks, after], axis)
    words = blocks[..., 0]
    blocks[..., 0] = words & 0xF8F8F8 | words >> 5 & 0x070707 | words >> 29 << 25
    blocks.view(np.uint16)[..., 2:].byteswap(inplace=True)
    return blocks.view(np.uint64)[..., 0]


@inlined
def add_block_texels(
    sums: tuple[Lanes, Lanes], texels: Pointer, upper: Pointer, lower: Pointer, places: Lanes, weights: Lanes
) -> tuple[Lanes, Lanes]:
    """Like `add_texels`. The left texels are in the blocks `upper` and `lower`, the first of them at bit `places`."""
    last_column, shifts = places >= 12, places & 15 ^ 15
    top_left, top_right = _texel_and_next(texels, upper, shifts, last_column)
    bottom_left, bottom_right = _texel_and_next(texels, lower, shifts & 12 | shifts - 1 & 3, last_column)
    return add_colors(sums, (top_left, top_right, bottom_left, bottom_right), weights)


@inlined
def _texel_and_next(texels: Pointer, blocks: Pointer, shifts: Lanes, last_column: Lanes) -> tuple[Lanes, Lanes]:
    color, planes, next_color, next_planes = gather_fours(texels, blocks, BLOCK_BYTES, WIDE_LANES)
    next_bits = select(last_column, next_planes, planes) << (shifts - 4 & 15)
    return _texel(color, planes << shifts), _texel(select(last_column, next_color, color), next_bits)


@inlined
def _texel(color: Lanes, bits: Lanes) -> Lanes:
    """`bits` has the texel's two at the top of its halves."""
    step = greys(BLOCK_STEPS, color | bits >> 7)
    return select(bits << 16 < 0, darken(color, step), lighten(color, step))
