"""Arithmetic on the bytes of `WIDE_LANES` RGB pixels at once, for kernels.

A colour is a word with red in its lowest byte. A texel is three signed bytes, each 128 below its channel, because
that is what x86 multiplies by unsigned weights in one instruction.
"""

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
        long, weight_bytes, totals = ir.IntType(64), builder.bitcast(values[4], _BYTES), []
        numbers = [builder.zext(builder.load(builder.gep(values[3], [long(lane)])), long) for lane in range(WIDE_LANES)]
        for pixels, total in zip(_PIXELS_OF_SUMS, cgutils.unpack_tuple(builder, values[0])):
            total = builder.bitcast(total, _SHORTS)
            for row, texels in enumerate(values[1:3]):
                pairs = _load_pairs(builder, texels, [builder.mul(numbers[pixel], long(3)) for pixel in pixels])
                picks = [4 * pixel + 2 * row + side for pixel in pixels for _ in range(4) for side in range(2)]
                row_weights = shuffle(builder, weight_bytes, weight_bytes, picks)
                total = builder.add(total, _weigh_pairs(builder, row_weights, pairs))
            totals.append(builder.bitcast(total, _WORDS))
        return context.make_tuple(builder, _SUMS, totals)

    return _SUMS(_SUMS, upper_rows, lower_rows, indices, _INTEGERS), generate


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
        function_type = ir.FunctionType(_SHORTS, [_BYTES, _BYTES])
        function = cgutils.get_or_insert_function(builder.module, function_type, _WEIGHING)
        return builder.call(function, [unsigned, signed])
    wide = ir.VectorType(_SHORTS.element, _BYTES.count)
    products = builder.mul(builder.zext(unsigned, wide), builder.sext(signed, wide))
    return builder.add(*(shuffle(builder, products, products, list(range(side, wide.count, 2))) for side in range(2)))


@intrinsic
def to_colors(typing_context: Any, sums: Any) -> Any:
    """Round weighted texels to a colour for each lane. The highest byte of each is arbitrary.

    Args:
        sums: A result of `add_texels`.
    """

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
    """Write three bytes for each lane's colour.

    Args:
        pointer: A pointer to bytes.
        index: The first byte.
        colors: Integer lanes.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = builder.bitcast(values[2], _BYTES)
        packed = shuffle(
            builder, words, words, [4 * pixel + channel for pixel in range(WIDE_LANES) for channel in range(3)]
        )
        builder.store(packed, builder.bitcast(builder.gep(values[0], [values[1]]), packed.type.as_pointer()), align=1)

    return types.void(pointer, types.int64, _INTEGERS), generate
