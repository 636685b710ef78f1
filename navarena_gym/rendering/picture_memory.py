"""Reuses the memory of pictures that nothing refers to any more.

The C library hands large blocks back to the system, and touching a fresh one again costs a fault for every page.
"""

import functools
import math
import weakref
from collections import deque

import numpy as np
from numpy.typing import DTypeLike

# The C library itself reuses smaller blocks. Larger ones are not worth holding on to, and get huge pages.
_FEWEST_BYTES, _MOST_BYTES = 1 << 17, 1 << 25
_MOST_SIZES, _MOST_IDLE_OF_A_SIZE = 8, 2


def empty_pictures(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Return an array of a `shape` and `dtype`, like `numpy.empty`. No other live array shares its memory."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not _FEWEST_BYTES <= size <= _MOST_BYTES:
        return np.empty(shape, dtype)
    idle = _idle_blocks(size)
    try:
        block = idle.pop()
    except IndexError:
        block = np.empty(size, np.uint8)
    # NumPy cannot see through the memoryview to the block, so every view, slice and tensor keeps `lease` alive.
    lease = np.frombuffer(block.data, dtype)
    weakref.finalize(lease, idle.append, block).atexit = False
    return lease.reshape(shape)


@functools.lru_cache(maxsize=_MOST_SIZES)
def _idle_blocks(size: int) -> deque[np.ndarray]:
    return deque(maxlen=_MOST_IDLE_OF_A_SIZE)
