"""Writes PNG files quickly.

Pillow tries five filters on every row, and deflates with zlib. One filter and ISA-L give files of the same size in an
eighth of the time, and no library with wheels for every platform does both.
"""

import struct

import numpy as np
from isal import isal_zlib

from navarena_gym.core.errors import SettingError

_COLOR_TYPES = {(): 0, (1,): 0, (3,): 2, (4,): 6}  # By the shape of a pixel.
_MINUS_ROW_ABOVE = 2


def encode_png(pixels: np.ndarray) -> bytes:
    """Return the file of a grey, RGB or RGBA picture of `uint8` or `uint16`."""
    if pixels.ndim < 2 or pixels.shape[2:] not in _COLOR_TYPES or pixels.dtype not in (np.uint8, np.uint16):
        raise SettingError(f"A PNG holds 1, 3 or 4 channels of uint8 or uint16, not {pixels.dtype} {pixels.shape}")
    height, width = pixels.shape[:2]
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).reshape(height, -1).view(np.uint8)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _MINUS_ROW_ABOVE, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    header = struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, _COLOR_TYPES[pixels.shape[2:]])
    chunks = b"IHDR" + header, b"IDAT" + isal_zlib.compress(filtered.data, 1), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", isal_zlib.crc32(chunk)) for chunk in chunks
    )
