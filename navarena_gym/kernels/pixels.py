"""Arithmetic on the bytes of `WIDE_LANES` RGB pixels at once, for kernels.

A colour is a word with red in its lowest byte. A texel is three signed bytes, each 128 below its channel, because
that is what x86 multiplies by unsigned weights in one instruction.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from navarena_gym.kernels.simd import CPU_FEATURES, WIDE_LANES, LanesType, concatenate, shuffle

TEXEL_BIAS = 128
WHOLE_WEIGHT = 255

_BYTES, _SHORTS = ir.VectorType(ir.IntType(8), 4 * WIDE_LANES), ir.VectorType(ir.IntType(16), 2 * WIDE_LANES)
_WORDS, _INTEGERS = ir.VectorType(ir.IntType(32), WIDE_LANES), LanesType(types.int32, WIDE_LANES)
_SUMS = types.UniTuple(_INTEGERS, 2)
# A sum has four 16-bit channels for half of the pixels. In this order, none moves between a vector's 16-byte parts.
_PIXELS_OF_SUMS = [[pixel for pixel in range(WIDE_LANES) if pixel & 2 == half] for half in (0, 2)]
_WEIGHING = {8: "llvm.x86.avx2.pmadd.ub.sw", 16: "llvm.x86.avx512.pmaddubs.w.512"}[WIDE_LANES]
_LOOKING_UP = {8: "llvm.x86.avx2.pshuf.b", 16: "llvm.x86.avx512.pshuf.b.512"}[WIDE_LANES]


@intrinsic
def add_texels(typing_context: Any, sums: Any, upper_rows: Any, lower_rows: Any, indices: Any, weights: Any) -> Any:
    """Add a weighted square of four texels to each pixel, and return the new sums.

    Args:
        sums: An earlier result, or two lanes of zeros. In all, each pixel's weights must come to `WHOLE_WEIGHT`.
        upper_rows: A pointer to the texels' bytes. Eight are read at each index.
        lower_rows: The same pointer, a row further on.
        indices: A pointer to the unsigned 32-bit numbers of the top left texels.
        weights: A byte each for the top left, top right, bottom left and bottom right texel.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        long = ir.IntType(64)
        numbers = [builder.zext(builder.load(builder.gep(values[3], [long(lane)])), long) for lane in range(WIDE_LANES)]

        def pairs(pixels: list[int], row: int) -> Any:
            return _load_pairs(builder, values[1 + row], [builder.mul(numbers[pixel], long(3)) for pixel in pixels])

        return _add_pairs(context, builder, values[0], pairs, values[4])

    return _SUMS(_SUMS, upper_rows, lower_rows, indices, _INTEGERS), generate


@intrinsic
def add_colors(typing_context: Any, sums: Any, colors: Any, weights: Any) -> Any:
    """Like `add_texels`, for a square that is at hand as a tuple of four lanes of colours."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        corners = [builder.bitcast(words, _BYTES) for words in cgutils.unpack_tuple(builder, values[1])]
        texels = [builder.xor(corner, _BYTES(TEXEL_BIAS)) for corner in corners]

        def pairs(pixels: list[int], row: int) -> Any:
            picks = [side + 4 * pixel + byte for pixel in pixels for byte in range(4) for side in (0, _BYTES.count)]
            return shuffle(builder, texels[2 * row], texels[2 * row + 1], picks)

        return _add_pairs(context, builder, values[0], pairs, values[2])

    return _SUMS(_SUMS, types.UniTuple(_INTEGERS, 4), _INTEGERS), generate


def _add_pairs(context: Any, builder: Any, sums: Any, pairs: Callable[[list[int], int], Any], weights: Any) -> Any:
    """`pairs(pixels, row)` emits the left and right texels of the upper or lower row, channel by channel."""
    weight_bytes, totals = builder.bitcast(weights, _BYTES), []
    for pixels, total in zip(_PIXELS_OF_SUMS, cgutils.unpack_tuple(builder, sums)):
        total = builder.bitcast(total, _SHORTS)
        for row in range(2):
            picks = [4 * pixel + 2 * row + side for pixel in pixels for _ in range(4) for side in range(2)]
            row_weights = shuffle(builder, weight_bytes, weight_bytes, picks)
            total = builder.add(total, _weigh_pairs(builder, row_weights, pairs(pixels, row)))
        totals.append(builder.bitcast(total, _WORDS))
    return context.make_tuple(builder, _SUMS, totals)


def _load_pairs(builder: Any, texels: Any, offsets: list[Any]) -> Any:
    """Two neighbouring texels at each offset, as both reds, both greens, both blues and two spare bytes."""
    record = ir.VectorType(ir.IntType(8), 8).as_pointer()
    records = [builder.load(builder.bitcast(builder.gep(texels, [offset]), record), align=1) for offset in offsets]
    loaded = concatenate(builder, records)
    picks = [8 * place + byte for place in range(len(offsets)) for byte in (0, 3, 1, 4, 2, 5, 6, 7)]
    return shuffle(builder, loaded, loaded, picks)


def _weigh_pairs(builder: Any, unsigned: Any, signed: Any) -> Any:
    """Multiply bytes, and add each two neighbouring products."""
    if "+avx2" in CPU_FEATURES:  # LLVM does not find this instruction by itself.
        return _call(builder, _WEIGHING, _SHORTS, unsigned, signed)
    wide = ir.VectorType(_SHORTS.element, _BYTES.count)
    products = builder.mul(builder.zext(unsigned, wide), builder.sext(signed, wide))
    return builder.add(*(shuffle(builder, products, products, list(range(side, wide.count, 2))) for side in range(2)))


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [_BYTES] * len(operands)), name)
    return builder.call(function, [builder.bitcast(operand, _BYTES) for operand in operands])


@intrinsic
def greys(typing_context: Any, levels: Any, choices: Any) -> Any:
    """Return in every channel of each lane the one of `levels`, 16 bytes, that the top byte of its `choices` names."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        byte, table = _BYTES.element, ir.VectorType(_BYTES.element, 16)(ir.Undefined)
        for place, level in enumerate(cgutils.unpack_tuple(builder, values[0])):
            table = builder.insert_element(table, builder.trunc(level, byte), byte(place))
        if "+avx2" in CPU_FEATURES:
            indices = builder.bitcast(values[1], _BYTES)
            indices = shuffle(builder, indices, indices, [place | 3 for place in range(_BYTES.count)])
            tables = concatenate(builder, [table] * (WIDE_LANES // 4))
            return builder.bitcast(_call(builder, _LOOKING_UP, _BYTES, tables, indices), _WORDS)
        words, indices = _WORDS(ir.Undefined), builder.lshr(values[1], _WORDS(24))
        for lane in map(byte, range(WIDE_LANES)):
            level = builder.extract_element(table, builder.extract_element(indices, lane))
            words = builder.insert_element(words, builder.zext(level, _WORDS.element), lane)
        return builder.mul(words, _WORDS(0x01010101))

    return _INTEGERS(levels, _INTEGERS), generate


@intrinsic
def lighten(typing_context: Any, colors: Any, amounts: Any) -> Any:
    """Add two colours. A channel stops at 255."""
    return _saturating("uadd")


@intrinsic
def darken(typing_context: Any, colors: Any, amounts: Any) -> Any:
    """Subtract two colours. A channel stops at 0."""
    return _saturating("usub")


def _saturating(operation: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(_call(builder, f"llvm.{operation}.sat.v{_BYTES.count}i8", _BYTES, *values), _WORDS)

    return _INTEGERS(_INTEGERS, _INTEGERS), generate


@intrinsic
def to_colors(typing_context: Any, sums: Any) -> Any:
    """Round the sums of `add_texels` to a colour for each lane. The highest byte of each is arbitrary."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves, wide = [], ir.VectorType(ir.IntType(32), _SHORTS.count)
        for total in cgutils.unpack_tuple(builder, values[0]):
            unbiased = builder.add(builder.bitcast(total, _SHORTS), _SHORTS(TEXEL_BIAS * WHOLE_WEIGHT + 128))
            quotient = builder.lshr(builder.mul(builder.zext(unbiased, wide), wide(257)), wide(16))  # Divides by 255.
            halves.append(builder.bitcast(builder.trunc(quotient, _SHORTS), _BYTES))
        places = [(*_PIXELS_OF_SUMS[0], *_PIXELS_OF_SUMS[1]).index(pixel) for pixel in range(WIDE_LANES)]
        picks = [8 * place + 2 * channel for place in places for channel in range(4)]
        return builder.bitcast(shuffle(builder, halves[0], halves[1], picks), _WORDS)

    return _INTEGERS(_SUMS), generate


@intrinsic
def store_rgb(typing_context: Any, pointer: Any, index: Any, colors: Any) -> Any:
    """Write three bytes for each lane's colour, from byte `index` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = builder.bitcast(values[2], _BYTES)
        packed = shuffle(
            builder, words, words, [4 * pixel + channel for pixel in range(WIDE_LANES) for channel in range(3)]
        )
        builder.store(packed, builder.bitcast(builder.gep(values[0], [values[1]]), packed.type.as_pointer()), align=1)

    return types.void(pointer, types.int64, _INTEGERS), generate
