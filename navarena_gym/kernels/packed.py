"""Several arrays in one buffer, which a kernel opens from its address.

A batch of agents stands in many scenes. Each scene is one such buffer, so a batch needs only an array of addresses,
and the buffer can be mapped from disk as it is.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numba.np.arrayobj import make_array, populate_array
from numpy.typing import DTypeLike

ALIGNMENT = 64


class PackedArrays:
    """Several flat arrays, called sections, in one buffer. Keep the object alive while its `address` is in use.

    `buffer` is a uint8 array that starts with an int64 offset and length in bytes for each section.
    """

    def __init__(self, buffer: np.ndarray) -> None:
        self.buffer = buffer
        self.address: int = buffer.ctypes.data

    @classmethod
    def empty(cls, section_bytes: Sequence[int]) -> "PackedArrays":
        """Make zeroed sections of these sizes, to be filled in place. Each starts on a multiple of `ALIGNMENT`."""
        header, nbytes = _header(section_bytes)
        spacious = np.zeros(nbytes + ALIGNMENT, np.uint8)
        buffer = spacious[-spacious.ctypes.data % ALIGNMENT :][:nbytes]
        buffer[: len(header)] = header
        return cls(buffer)

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray]) -> "PackedArrays":
        """Copy arrays into one buffer, one for each section. Their shapes and types are not stored."""
        packed = cls.empty([array.nbytes for array in arrays])
        for index, array in enumerate(arrays):
            packed.section(index, array.dtype)[:] = array.ravel()
        return packed

    @property
    def nbytes(self) -> int:
        """The size of the whole buffer."""
        return self.buffer.nbytes

    @property
    def is_mapped(self) -> bool:
        """Whether the buffer is a read-only view of a file, which processes share."""
        return not self.buffer.flags.writeable

    def section(self, index: int, dtype: DTypeLike) -> np.ndarray:
        """View one section from Python, as a flat array that shares the buffer's memory."""
        offset, length = self.buffer[16 * index : 16 * index + 16].view(np.int64)
        return self.buffer[offset : offset + length].view(dtype)

    def pieces(self) -> Iterator[np.ndarray]:
        """Yield the buffer, as `PackedStream` does."""
        yield self.buffer

    def loaded(self) -> "PackedArrays":
        """Return itself, as `PackedStream` does."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedArrays, (np.array(self.buffer),)


@dataclass(frozen=True)
class PackedStream:
    """What will be a `PackedArrays`, whose last section may be too large to hold on its way to a file.

    Attributes:
        arrays: The other sections.
        last_bytes: The size of the last.
        last_pieces: Yields its bytes, a piece at a time.
    """

    arrays: Sequence[np.ndarray]
    last_bytes: int
    last_pieces: Callable[[], Iterator[np.ndarray]]

    @property
    def nbytes(self) -> int:
        """The size of the whole buffer."""
        return _header(self._sizes)[1]

    @property
    def _sizes(self) -> list[int]:
        return [*(array.nbytes for array in self.arrays), self.last_bytes]

    def pieces(self) -> Iterator[np.ndarray]:
        """Yield the buffer's bytes in order."""
        for array in _header(self._sizes)[0], *self.arrays:
            yield array.ravel().view(np.uint8)
            yield np.zeros(-array.nbytes % ALIGNMENT, np.uint8)
        yield from self.last_pieces()
        yield np.zeros(-self.last_bytes % ALIGNMENT, np.uint8)

    def loaded(self) -> PackedArrays:
        """Return the whole buffer, in memory."""
        packed, start = PackedArrays.empty(self._sizes), 0
        for piece in self.pieces():
            packed.buffer[start : start + len(piece)] = piece
            start += len(piece)
        return packed


def _header(section_bytes: Sequence[int]) -> tuple[np.ndarray, int]:
    """Return the bytes that start a buffer of such sections, and its size."""
    ends = np.cumsum(-(-np.array([16 * len(section_bytes), *section_bytes], np.int64) // ALIGNMENT) * ALIGNMENT)
    return np.column_stack([ends[:-1], section_bytes]).astype(np.int64).ravel().view(np.uint8), int(ends[-1])


@intrinsic
def array_at(typing_context: Any, address: Any, nbytes: Any, dtype: Any) -> Any:
    """View memory as a flat array, in a kernel. The array does not keep the memory alive."""
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _build_array(context, builder, array_type, arguments[0], arguments[1])

    return array_type(types.int64, types.int64, dtype), generate


@intrinsic
def open_section(typing_context: Any, address: Any, index: Any, dtype: Any) -> Any:
    """Like `array_at`, for one section of the `PackedArrays` at `address`."""
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = context.get_value_type(types.int64)
        entry = builder.inttoptr(builder.add(arguments[0], builder.mul(arguments[1], word(16))), word.as_pointer())
        offset, nbytes = builder.load(entry), builder.load(builder.gep(entry, [word(1)]))
        return _build_array(context, builder, array_type, builder.add(arguments[0], offset), nbytes)

    return array_type(types.int64, types.int64, dtype), generate


def _build_array(context: Any, builder: Any, array_type: Any, address: Any, nbytes: Any) -> Any:
    item = context.get_data_type(array_type.dtype)
    item_size = context.get_constant(types.int64, context.get_abi_sizeof(item))
    array = make_array(array_type)(context, builder)
    data, shape = builder.inttoptr(address, item.as_pointer()), [builder.udiv(nbytes, item_size)]
    populate_array(array, data=data, shape=shape, strides=[item_size], itemsize=item_size, meminfo=None)
    return array._getvalue()
