"""Stores textures as chains of ever smaller levels, laid out for bilinear filtering.

A level has a border of one texel that already repeats or clamps. It is cut into narrow upright strips, each with a copy
of the next one's first column. The four texels round any point then lie within 64 bytes, whichever way a wall is seen.
A level that stays compressed is laid out in the same way, with a block of texels in place of each texel.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.kernels.decorators import inlined, kernel
from navarena_gym.kernels.pixels import TEXEL_BIAS
from navarena_gym.kernels.threads import get_num_threads, run_shares
from navarena_gym.rendering.meshes.blocks import BLOCK_BITS, BLOCK_BYTES, with_border
from navarena_gym.scenes.meshes.mesh import Texture

STRIP_BITS = 4
STRIP_COLUMNS = 1 << STRIP_BITS
STRIP_PITCH = STRIP_COLUMNS + 1
TEXEL_BYTES = 3
LAST_LEVEL = 16
MAX_SIDE = 1 << LAST_LEVEL
# Every texture has this many rows in the table of levels. The first is the full picture as it is magnified. Then come
# the levels as they are minified, and one spare to blend with. The last level that a texture has fills the rest.
LEVELS_PER_TEXTURE = LAST_LEVEL + 3
# A row of that table: width, height, first texel or block, flags.
LEVEL_WORDS = 4
REPEATS, NEAREST_TEXEL, NEAREST_LEVEL, IN_BLOCKS = 1, 2, 4, 8

SPARE_BYTES = 2  # After the last level, since two texels are read as eight bytes.
_LEVEL_ALIGNMENT = TEXEL_BYTES * BLOCK_BYTES  # A level's start is counted in its own texels or blocks.
_MAX_TEXELS = 1 << 32
_TEXELS_PER_THREAD = 1 << 20
_MOST_DECODED_BYTES = 1 << 26  # Bounds the memory that decoding takes on a machine with many cores.


class _Level(NamedTuple):
    height: int
    width: int
    in_blocks: bool

    @property
    def unit(self) -> int:
        return BLOCK_BYTES if self.in_blocks else TEXEL_BYTES

    @property
    def nbytes(self) -> int:
        rows, columns = (side >> BLOCK_BITS * self.in_blocks for side in (self.height, self.width))
        used = (columns // STRIP_COLUMNS + 1) * (rows + 2) * STRIP_PITCH * self.unit
        return used + -used % _LEVEL_ALIGNMENT


def _levels_of(texture: Texture) -> list[_Level]:
    height, width = int(texture.height), int(texture.width)
    if texture.mipmaps:
        sizes, block_levels = texture.mipmaps.sizes, texture.mipmaps.block_levels
    else:
        halvings = range(max(height, width).bit_length())
        sizes, block_levels = tuple((max(height >> level, 1), max(width >> level, 1)) for level in halvings), 0
    return [
        _Level(rows, columns, level < block_levels)
        for level, (rows, columns) in enumerate(sizes if texture.filters.mipmap else sizes[:1])
    ]


def plan_levels(textures: Sequence[Texture]) -> tuple[np.ndarray, int]:
    """Return the table of levels for some `textures`, and how many bytes `stored_textures` will yield."""
    table = np.empty((len(textures), LEVELS_PER_TEXTURE, LEVEL_WORDS), np.int64)
    nbytes = 0
    for rows, texture in zip(table, textures):
        filters = texture.filters
        shared = REPEATS * bool(texture.repeats) | NEAREST_LEVEL * (filters.mipmap != "linear")
        for number, level in enumerate(_levels_of(texture)):
            place, flags = (level.width, level.height, nbytes // level.unit), shared | IN_BLOCKS * level.in_blocks
            if number == 0:
                rows[0] = *place, flags | NEAREST_TEXEL * (filters.magnify == "nearest")
            rows[1 + number :] = *place, flags | NEAREST_TEXEL * (filters.minify == "nearest")
            nbytes += level.nbytes
    if nbytes >= _MAX_TEXELS * TEXEL_BYTES:
        raise SettingError(
            f"the mesh's textures need {nbytes / 1e9:.3g} GB with mipmaps; the limit is "
            f"{_MAX_TEXELS * TEXEL_BYTES / 1e9:.3g} GB. Shrink them, or draw depth only."
        )
    return table.astype(np.uint32), nbytes + SPARE_BYTES


def stored_textures(textures: Sequence[Texture]) -> Iterator[np.ndarray]:
    """Yield the bytes of each texture in turn. Only as many are decoded at once as there are threads."""
    sizes = [texture.width * texture.height for texture in textures]
    most = min(get_num_threads(), sum(sizes) // _TEXELS_PER_THREAD, _MOST_DECODED_BYTES // (TEXEL_BYTES * max(sizes)))
    for first in range(0, len(textures), step := max(most, 1)):
        some = textures[first : first + step]
        stored = [np.zeros(sum(level.nbytes for level in _levels_of(texture)), np.uint8) for texture in some]
        run_shares(_store_textures, len(some), some, stored)
        yield from stored
    yield np.zeros(SPARE_BYTES, np.uint8)


def _store_textures(share: int, shares: int, textures: Sequence[Texture], stored: list[np.ndarray]) -> None:
    for texture, place in list(zip(textures, stored))[share::shares]:
        levels, repeats = _levels_of(texture), bool(texture.repeats)
        pictures = texture.mipmaps.read() if texture.mipmaps else _shrunk(_decode(texture), levels)
        for level, picture in zip(levels, pictures):
            if level.in_blocks:
                _store_blocks(with_border(picture, repeats), place[: level.nbytes].view(np.uint64))
            else:
                _store_level(_read_only(np.ascontiguousarray(picture)), repeats, place)
            place = place[level.nbytes :]


def _shrunk(pixels: np.ndarray, levels: list[_Level]) -> Iterator[np.ndarray]:
    yield pixels
    for level in levels[1:]:
        pixels, larger = np.empty((level.height, level.width, TEXEL_BYTES), np.uint8), pixels
        _shrink(_read_only(larger), pixels)
        yield pixels


def _store_blocks(bordered: np.ndarray, place: np.ndarray) -> None:
    rows, columns = bordered.shape
    strips = np.lib.stride_tricks.sliding_window_view(
        np.pad(bordered, [(0, 0), (0, (1 - columns) % STRIP_COLUMNS)]), STRIP_PITCH, axis=1
    )[:, ::STRIP_COLUMNS].swapaxes(0, 1)
    place[: strips.size].reshape(-1, rows, STRIP_PITCH)[:] = strips


def _decode(texture: Texture) -> np.ndarray:
    pixels, expected = np.ascontiguousarray(texture.pixels()), (texture.height, texture.width, TEXEL_BYTES)
    if pixels.shape != expected or pixels.dtype != np.uint8:
        raise ValueError(f"a texture's pixels must be uint8 of shape {expected}, not {pixels.dtype} of {pixels.shape}")
    # What is cut out is often black, which filtering would mix into the edges.
    if texture.mask and (opaque := texture.mask()).shape == expected[:2] and opaque.any():
        return np.where(opaque[..., None], pixels, pixels[opaque].mean(axis=0).astype(np.uint8))
    return pixels


def _read_only(array: np.ndarray) -> np.ndarray:
    """Decoders return both kinds of array, and Numba would compile a kernel for each."""
    view = array.view()
    view.flags.writeable = False
    return view


@kernel
def _shrink(larger: np.ndarray, smaller: np.ndarray) -> None:
    """Sample bilinearly at the smaller level's texel centres. For even sizes that is the mean of four texels."""
    row_step, column_step = larger.shape[0] / smaller.shape[0], larger.shape[1] / smaller.shape[1]
    for y in range(smaller.shape[0]):
        top, bottom, down = _neighbours(y, row_step, larger.shape[0])
        for x in range(smaller.shape[1]):
            left, right, across = _neighbours(x, column_step, larger.shape[1])
            for channel in range(TEXEL_BYTES):
                upper = larger[top, left, channel] * (256 - across) + larger[top, right, channel] * across
                lower = larger[bottom, left, channel] * (256 - across) + larger[bottom, right, channel] * across
                smaller[y, x, channel] = (upper * (256 - down) + lower * down + (1 << 15)) >> 16


@inlined
def _neighbours(index: int, step: float, size: int) -> tuple[np.uint32, np.uint32, int]:
    """The larger level's texels on either side of a smaller one's centre, and the second's weight out of 256."""
    position = int(((index + 0.5) * step - 0.5) * 256)
    return np.uint32(position >> 8), np.uint32(min((position >> 8) + 1, size - 1)), position & 255


@kernel
def _store_level(pixels: np.ndarray, repeats: bool, texels: np.ndarray) -> None:
    height, width = pixels.shape[0], pixels.shape[1]
    for row in range(height + 2):
        y = _wrap(row - 1, height, repeats)
        for strip in range(width // STRIP_COLUMNS + 1):
            start = (strip * (height + 2) + row) * STRIP_PITCH
            for column in range(STRIP_PITCH):
                x = _wrap(strip * STRIP_COLUMNS + column - 1, width, repeats)
                for channel in range(TEXEL_BYTES):
                    texels[np.uint64((start + column) * TEXEL_BYTES + channel)] = pixels[y, x, channel] ^ TEXEL_BIAS


@inlined
def _wrap(index: int, size: int, repeats: bool) -> np.uint32:
    if index < 0:
        return np.uint32(size - 1 if repeats else 0)
    if index >= size:
        return np.uint32(0 if repeats else size - 1)
    return np.uint32(index)
