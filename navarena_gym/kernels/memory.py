"""Memory access for the drawing kernels.

They use pointers in place of arrays: a pointer counts no references and has no negative indices to test for.
Nothing here checks bounds or keeps an array alive.
"""

from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from navarena_gym.kernels.simd import LANES, WIDE_LANES, LanesType, concatenate, shuffle

Pointer: TypeAlias = Any

CACHE_LINE_WORDS = 16


@intrinsic
def pointer_to(typing_context: Any, array: Any) -> Any:
    """Return a pointer to the first item of a contiguous array, which must outlive it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), generate


@intrinsic
def pointer_at(typing_context: Any, address: Any, dtype: Any) -> Any:
    """Return a pointer to the items at an address."""
    pointer = types.CPointer(dtype.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(pointer))

    return pointer(types.int64, dtype), generate


@intrinsic(prefer_literal=True)
def scratch(typing_context: Any, count: Any, dtype: Any) -> Any:
    """Return a pointer to a constant `count` of uninitialised items, which last until the caller returns."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            items = builder.alloca(context.get_data_type(dtype.dtype), count.literal_value)
        items.align = 4 * CACHE_LINE_WORDS
        return items

    return types.CPointer(dtype.dtype)(count, dtype), generate


@intrinsic
def advance(typing_context: Any, pointer: Any, items: Any) -> Any:
    """Return a pointer that is further on."""
    return pointer(pointer, types.int64), lambda context, builder, _, values: builder.gep(values[0], values[1:])


@intrinsic
def take_ticket(typing_context: Any, counter: Any) -> Any:
    """Add one to an int64 atomically and return what it was, so that no two threads get the same number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", values[0], ir.IntType(64)(1), "monotonic")

    return types.int64(counter), generate


@intrinsic
def prefetch(typing_context: Any, pointer: Any, index: Any) -> Any:
    """Start loading the cache line that holds `pointer[index]`, which may be out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0i8")
        address = builder.bitcast(builder.gep(values[0], values[1:]), cgutils.voidptr_t)
        for_reading, into_every_cache, as_data = word(0), word(3), word(1)
        builder.call(function, [address, for_reading, into_every_cache, as_data])

    return types.void(pointer, types.int64), generate


def _vector_at(builder: Any, pointer: Any, index: Any, vector_type: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), vector_type.as_pointer())


@intrinsic
def load(typing_context: Any, pointer: Any, index: Any) -> Any:
    """Return eight consecutive float32 or int32 items as lanes."""
    return _load(pointer, LANES)


@intrinsic
def load_wide(typing_context: Any, pointer: Any, index: Any) -> Any:
    """Return `WIDE_LANES` consecutive items as lanes."""
    return _load(pointer, WIDE_LANES)


@intrinsic
def load_like(typing_context: Any, example: Any, pointer: Any, index: Any) -> Any:
    """Return as many consecutive items as the lanes `example` hold, for code that runs at both widths."""
    return _load(pointer, example.count, example)


def _load(pointer: Any, count: int, *leading: Any) -> Any:
    lanes = LanesType(pointer.dtype, count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_vector_at(builder, values[-2], values[-1], context.get_value_type(lanes)), align=4)

    return lanes(*leading, pointer, types.int64), generate


@intrinsic
def store(typing_context: Any, pointer: Any, index: Any, lanes: Any) -> Any:
    """Write lanes to consecutive items."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _vector_at(builder, values[0], values[1], values[2].type), align=4)

    return types.void(pointer, types.int64, LanesType(pointer.dtype, lanes.count)), generate


@intrinsic
def overwrite(typing_context: Any, pointer: Any, index: Any, lanes: Any) -> Any:
    """Write like `store`, for lanes that were partly loaded from the same place.

    LLVM would store only those that change, and a masked store takes ten times as long on many AMD processors. The
    fence prevents that, and is no instruction itself.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.fence("release", "singlethread")
        builder.store(values[2], _vector_at(builder, values[0], values[1], values[2].type), align=4)

    return types.void(pointer, types.int64, LanesType(pointer.dtype, lanes.count)), generate


@intrinsic(prefer_literal=True)
def gather_fours(typing_context: Any, pointer: Any, indices: Any, stride: Any, count: Any = LANES) -> Any:
    """Load the four 32-bit words at `pointer[indices[lane] * stride]` for each of `count` lanes, as four lanes.

    `indices` points to unsigned 32-bit numbers, and `count` is a constant.
    """
    lanes = LanesType(types.float32 if pointer.dtype == types.float32 else types.int32, count)
    result = types.UniTuple(lanes, 4)

    # One wide load a lane and a transposition beat the processor's own gathers.
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        record_type = ir.VectorType(context.get_value_type(lanes.dtype), 4)
        records = []
        for number in range(lanes.count):
            index = builder.zext(builder.load(builder.gep(values[1], [ir.IntType(64)(number)])), ir.IntType(64))
            address = _vector_at(builder, values[0], builder.mul(index, values[2]), record_type)
            records.append(builder.load(address, align=1))
        return context.make_tuple(builder, result, _transpose(builder, records))

    return result(pointer, indices, types.int64, types.literal(lanes.count)), generate


def _transpose(builder: Any, records: list[Any]) -> list[Any]:
    """Words never move between the 16-byte parts of a vector, since such shuffles are slow on x86."""
    count = len(records)
    vectors = [concatenate(builder, records[first::4]) for first in range(4)]
    even_words = [part + word for part in range(0, count, 4) for word in (0, 2, count, count + 2)]
    odd_words = [word + 1 for word in even_words]
    for _ in range(2):
        pairs = list(zip(vectors[::2], vectors[1::2]))
        vectors = [shuffle(builder, a, b, picks) for picks in (even_words, odd_words) for a, b in pairs]
    return vectors
