"""Stores textures as chains of ever smaller levels, laid out for bilinear filtering.

A level has a border of one texel that already repeats or clamps. It is cut into narrow upright strips, each with a copy
of the next one's first column. The four texels round any point then lie within 64 bytes, whichever way a wall is seen.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.kernels.decorators import inlined, kernel
from navarena_gym.kernels.pixels import TEXEL_BIAS
from navarena_gym.kernels.threads import run_shares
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
# A row of that table: width, height, first texel, flags.
LEVEL_WORDS = 4
REPEATS, NEAREST_TEXEL, NEAREST_LEVEL = 1, 2, 4

_MAX_TEXELS = 1 << 32
_SPARE_BYTES = 2  # Two texels are read as eight bytes.
_TEXELS_PER_THREAD = 1 << 20
_MOST_DECODED_BYTES = 1 << 26  # Bounds the memory that decoding takes on a machine with many cores.


def plan_levels(textures: Sequence[Texture]) -> tuple[np.ndarray, int]:
    """Return the table of levels for some `textures`, and how many bytes their texels take."""
    table = np.empty((len(textures), LEVELS_PER_TEXTURE, LEVEL_WORDS), np.int64)
    texel_count = 0
    for levels, texture in zip(table, textures):
        filters = texture.filters
        level_count = int(max(texture.width, texture.height)).bit_length() if filters.mipmap else 1
        flags = REPEATS * bool(texture.repeats) | NEAREST_LEVEL * (filters.mipmap != "linear")
        levels[0] = texture.width, texture.height, texel_count, flags | NEAREST_TEXEL * (filters.magnify == "nearest")
        for level in range(level_count):
            width, height = max(int(texture.width) >> level, 1), max(int(texture.height) >> level, 1)
            levels[1 + level :] = width, height, texel_count, flags | NEAREST_TEXEL * (filters.minify == "nearest")
            texel_count += (width // STRIP_COLUMNS + 1) * (height + 2) * STRIP_PITCH
    if texel_count >= _MAX_TEXELS:
        raise SettingError(
            f"the mesh's textures need {texel_count:,} texels with mipmaps; the limit is {_MAX_TEXELS:,}. "
            "Shrink them, or draw depth only."
        )
    return table.astype(np.uint32), texel_count * TEXEL_BYTES + _SPARE_BYTES


def store_textures(textures: Sequence[Texture], table: np.ndarray, texels: np.ndarray) -> None:
    """Decode the textures, one at a time on each thread, into the places that `plan_levels` gave them."""
    sizes = [texture.width * texture.height for texture in textures]
    threads = min(len(textures), sum(sizes) // _TEXELS_PER_THREAD, _MOST_DECODED_BYTES // (TEXEL_BYTES * max(sizes)))
    run_shares(_store_waiting, threads, iter(list(zip(textures, table))), texels)


def _store_waiting(share: int, shares: int, waiting: Iterator[tuple[Texture, np.ndarray]], texels: np.ndarray) -> None:
    for texture, levels in waiting:
        pixels = _decode(texture)
        for width, height, first_texel, _ in levels[1:].tolist():
            if pixels.shape[:2] != (height, width):
                pixels, larger = np.empty((height, width, TEXEL_BYTES), np.uint8), pixels
                _shrink(_read_only(larger), pixels)
            _store_level(_read_only(pixels), bool(texture.repeats), texels[first_texel * TEXEL_BYTES :])
            if width == height == 1 or not texture.filters.mipmap:
                break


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
