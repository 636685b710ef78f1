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
    """Several flat arrays, called sections, in one buffer. Keep the object alive while its address is in use.

    Args:
        buffer: A uint8 array that starts with an int64 offset and length in bytes for each section.

    Attributes:
        address: Where the buffer starts, which `open_section` takes in a kernel.
    """

    def __init__(self, buffer: np.ndarray) -> None:
        self.buffer = buffer
        self.address: int = buffer.ctypes.data

    @classmethod
    def empty(cls, section_bytes: Sequence[int]) -> "PackedArrays":
        """Make zeroed sections, to be filled in place.

        Args:
            section_bytes: The size of each section.

        Returns:
            Sections that each start on a multiple of `ALIGNMENT`.
        """
        padded = -(-np.array([16 * len(section_bytes), *section_bytes], np.int64) // ALIGNMENT) * ALIGNMENT
        ends = np.cumsum(padded)
        spacious = np.zeros(ends[-1] + ALIGNMENT, np.uint8)
        buffer = spacious[-spacious.ctypes.data % ALIGNMENT :][: ends[-1]]
        buffer[: 16 * len(section_bytes)].view(np.int64)[:] = np.column_stack([ends[:-1], section_bytes]).ravel()
        return cls(buffer)

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray]) -> "PackedArrays":
        """Copy arrays into one buffer.

        Args:
            arrays: One array for each section. Their shapes and types are not stored.

        Returns:
            The packed copy.
        """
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
        """View one section from Python.

        Args:
            index: Which section.
            dtype: The type of its items.

        Returns:
            A flat array that shares the buffer's memory.
        """
        offset, length = self.buffer[16 * index : 16 * index + 16].view(np.int64)
        return self.buffer[offset : offset + length].view(dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedArrays, (np.array(self.buffer),)


@intrinsic
def array_at(typing_context: Any, address: Any, nbytes: Any, dtype: Any) -> Any:
    """View memory as an array, in a kernel.

    Args:
        address: Where the memory starts.
        nbytes: Its size.
        dtype: The type of its items.

    Returns:
        A flat array that does not keep the memory alive.
    """
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _build_array(context, builder, array_type, arguments[0], arguments[1])

    return array_type(types.int64, types.int64, dtype), generate


@intrinsic
def open_section(typing_context: Any, address: Any, index: Any, dtype: Any) -> Any:
    """View one section of a `PackedArrays`, in a kernel.

    Args:
        address: The `address` of the packed arrays.
        index: Which section.
        dtype: The type of its items.

    Returns:
        A flat array that does not keep the memory alive.
    """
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
