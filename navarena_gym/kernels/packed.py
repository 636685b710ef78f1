"""Several arrays in one buffer, which a kernel opens from its address.

A batch of agents stands in many scenes. Each scene is one such buffer, so a batch needs only an array of addresses,
and the buffer can be mapped from disk as it is.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numba.np.arrayobj import make_array, populate_array
from numpy.typing import DTypeLike

ALIGNMENT = 64


class PackedArrays:
    """Starts with an int64 offset and length in bytes for each section. Keep it alive while its address is in use."""

    def __init__(self, buffer: np.ndarray) -> None:
        self.buffer = buffer
        self.address: int = buffer.ctypes.data

    @classmethod
    def empty(cls, section_bytes: Sequence[int]) -> "PackedArrays":
        """Zeroed sections of the given sizes, to be filled in place."""
        padded = -(-np.array([16 * len(section_bytes), *section_bytes], np.int64) // ALIGNMENT) * ALIGNMENT
        ends = np.cumsum(padded)
        spacious = np.zeros(ends[-1] + ALIGNMENT, np.uint8)
        buffer = spacious[-spacious.ctypes.data % ALIGNMENT :][: ends[-1]]
        buffer[: 16 * len(section_bytes)].view(np.int64)[:] = np.column_stack([ends[:-1], section_bytes]).ravel()
        return cls(buffer)

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray]) -> "PackedArrays":
        packed = cls.empty([array.nbytes for array in arrays])
        for index, array in enumerate(arrays):
            packed.section(index, array.dtype)[:] = array.ravel()
        return packed

    @property
    def nbytes(self) -> int:
        return self.buffer.nbytes

    @property
    def is_mapped(self) -> bool:
        return not self.buffer.flags.writeable

    def section(self, index: int, dtype: DTypeLike) -> np.ndarray:
        offset, length = self.buffer[16 * index : 16 * index + 16].view(np.int64)
        return self.buffer[offset : offset + length].view(dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedArrays, (np.array(self.buffer),)


@intrinsic
def array_at(typing_context: Any, address: Any, nbytes: Any, dtype: Any) -> Any:
    """In a kernel: the memory at `address`, as a flat array that counts no references."""
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _build_array(context, builder, array_type, arguments[0], arguments[1])

    return array_type(types.int64, types.int64, dtype), generate


@intrinsic
def open_section(typing_context: Any, address: Any, index: Any, dtype: Any) -> Any:
    """In a kernel: one section of the `PackedArrays` at `address`, as a flat array that counts no references."""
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
