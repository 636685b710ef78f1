"""Eight numbers at a time, for kernels.

A `Lanes` value holds eight float32, int32 or booleans. Python's operators work lane by lane, and a plain number stands
for eight copies of itself. Only generic LLVM vectors are emitted, so the same code runs on any processor.

Code that suits any width may ask for `WIDE_LANES` in place of eight, and then runs sixteen where the processor can.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

CPU_FEATURES = frozenset((get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(","))
LANES = 8
WIDE_LANES = 16 if "+avx512bw" in CPU_FEATURES else LANES

Lanes: TypeAlias = Any

_WORD, _FLOAT = ir.IntType(32), ir.FloatType()


class LanesType(types.Type):
    """Numba's type for `count` numbers of one `dtype` in a vector. An intrinsic may pass on a literal `count`."""

    def __init__(self, dtype: Any, count: Any = LANES) -> None:
        self.dtype = dtype
        self.count: int = getattr(count, "literal_value", count)
        super().__init__(f"Lanes({dtype}, {self.count})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: LanesType) -> None:
        item = manager.lookup(lanes_type.dtype).get_value_type()
        super().__init__(manager, lanes_type, ir.VectorType(item, lanes_type.count))


def vector_like(vector: Any, item: Any) -> Any:
    """Return the LLVM type that has as many lanes as `vector`, each an `item`."""
    return ir.VectorType(item, vector.type.count)


def _holds_floats(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.FloatType)


def _lanes_for(number: Any, count: Any) -> LanesType:
    return LanesType(types.float32 if isinstance(number, types.Float) else types.int32, count)


def shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    """Emit the vector whose lanes are the `picks` among those of `first`, and after them those of `second`."""
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(picks))(picks))


def concatenate(builder: Any, vectors: list[Any]) -> Any:
    """Emit one vector with the lanes of all `vectors`, which are of one type and number a power of two."""
    while len(vectors) > 1:
        picks = list(range(2 * vectors[0].type.count))
        vectors = [shuffle(builder, a, b, picks) for a, b in zip(vectors[::2], vectors[1::2])]
    return vectors[0]


def _as_lanes(context: Any, builder: Any, value: Any, value_type: Any, lanes_type: Any) -> Any:
    if isinstance(value_type, LanesType):
        return value
    number = context.cast(builder, value, value_type, lanes_type.dtype)
    vector = builder.insert_element(context.get_value_type(lanes_type)(ir.Undefined), number, ir.IntType(32)(0))
    return shuffle(builder, vector, vector, [0] * lanes_type.count)


def _common_type(operands: tuple[Any, ...]) -> LanesType | None:
    """The one kind of lanes among the operands, provided that the rest are numbers."""
    kinds = {operand for operand in operands if not isinstance(operand, types.Number | types.Boolean)}
    kind = kinds.pop() if len(kinds) == 1 else None
    return kind if isinstance(kind, LanesType) else None


def _lanewise(emit: Callable[..., Any], operands: tuple[Any, ...], result: Any = None) -> Any:
    """An intrinsic's signature and generator, for `emit(builder, *vectors)`. `result` is the type of each lane."""
    kind = _common_type(operands)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_as_lanes(context, builder, *pair, kind) for pair in zip(values, operands)))

    return (LanesType(result or kind.dtype, kind.count)(*operands), generate) if kind else None


def _define_operator(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    @type_callable(function)
    def infer(context: Any) -> Any:
        return lambda left, right: (found := _lanewise(emit, (left, right), result)) and found[0].return_type

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _lanewise(emit, signature.args, result)[1](context, builder, signature, values)

    for operands in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(function, *operands)(lower)


def _instruction(on_floats: str, on_integers: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, on_floats if _holds_floats(a) else on_integers)(a, b)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: (builder.fcmp_ordered if _holds_floats(a) else builder.icmp_signed)(symbol, a, b)


def _choice(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(_comparison(symbol)(builder, a, b), a, b)


def _float_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        kind = vectors[0].type
        function_type = ir.FunctionType(kind, [kind] * len(vectors))
        function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{kind.count}f32")
        return builder.call(function, vectors)

    return emit


for _name, _emit in {
    "add": _instruction("fadd", "add"),
    "sub": _instruction("fsub", "sub"),
    "mul": _instruction("fmul", "mul"),
    "truediv": ir.IRBuilder.fdiv,
    "and": ir.IRBuilder.and_,
    "or": ir.IRBuilder.or_,
    "xor": ir.IRBuilder.xor,
    "lshift": ir.IRBuilder.shl,
    "rshift": ir.IRBuilder.lshr,
}.items():
    _define_operator(getattr(operator, f"__{_name}__"), _emit)
    _define_operator(getattr(operator, f"__i{_name}__"), _emit)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_operator(getattr(operator, _name), _comparison(_symbol), types.boolean)


@intrinsic(prefer_literal=True)
def splat(typing_context: Any, number: Any, count: Any = LANES) -> Any:
    """Return `count` lanes of a `number`, as float32 or int32. `count` is a constant."""
    kind = _lanes_for(number, count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[0], number, kind)

    return kind(number, types.literal(kind.count)), generate


@intrinsic(prefer_literal=True)
def lane_numbers(typing_context: Any, count: Any = LANES) -> Any:
    """Return the integers from 0 as `count` lanes, a constant."""
    kind = LanesType(types.int32, count)
    return kind(types.literal(kind.count)), lambda context, *_: context.get_value_type(kind)(list(range(kind.count)))


@intrinsic
def lane(typing_context: Any, lanes: Any, index: Any) -> Any:
    """Return the number in one lane."""
    return lanes.dtype(lanes, index), lambda context, builder, _, values: builder.extract_element(*values)


@intrinsic
def select(typing_context: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """Choose between two values in each lane, like `numpy.where`."""
    kind = _common_type((if_true, if_false)) or _lanes_for(if_true, mask.count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        options = [_as_lanes(context, builder, *pair, kind) for pair in zip(values[1:], (if_true, if_false))]
        return builder.select(values[0], *options)

    return kind(mask, if_true, if_false), generate


@intrinsic
def minimum(typing_context: Any, a: Any, b: Any) -> Any:
    """Return the lesser of two values in each lane, or `b` where either is NaN."""
    return _lanewise(_choice("<"), (a, b))


@intrinsic
def maximum(typing_context: Any, a: Any, b: Any) -> Any:
    """Return the greater of two values in each lane, or `b` where either is NaN."""
    return _lanewise(_choice(">"), (a, b))


@intrinsic
def clamp(typing_context: Any, value: Any, low: Any, high: Any) -> Any:
    """Limit each lane to a range. NaN becomes `low`, so the result is always safe to turn into an index."""

    def emit(builder: Any, values: Any, lows: Any, highs: Any) -> Any:
        return _choice("<")(builder, _choice(">")(builder, values, lows), highs)

    return _lanewise(emit, (value, low, high))


@intrinsic
def multiply_add(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """Return `a * b + c`, in one instruction where there is one. Plain operators are never fused in this way."""
    return _lanewise(_float_function("fmuladd"), (a, b, c))


@intrinsic
def multiply_subtract(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """Return `a * b - c`, in one instruction where there is one."""
    return _lanewise(lambda builder, x, y, z: _float_function("fmuladd")(builder, x, y, builder.fneg(z)), (a, b, c))


@intrinsic
def absolute(typing_context: Any, floats: Any) -> Any:
    """Return the absolute value of each lane."""
    return _lanewise(_float_function("fabs"), (floats,))


@intrinsic
def square_root(typing_context: Any, floats: Any) -> Any:
    """Return the square root of each lane."""
    return _lanewise(_float_function("sqrt"), (floats,))


@intrinsic
def floor(typing_context: Any, floats: Any) -> Any:
    """Round each lane down to a whole float."""
    return _lanewise(_float_function("floor"), (floats,))


@intrinsic
def ceil(typing_context: Any, floats: Any) -> Any:
    """Round each lane up to a whole float."""
    return _lanewise(_float_function("ceil"), (floats,))


@intrinsic
def to_integers(typing_context: Any, floats: Any) -> Any:
    """Convert each lane to int32, toward zero. Clamp first: NaN and what is out of range are undefined."""
    return _lanewise(lambda builder, vector: builder.fptosi(vector, vector_like(vector, _WORD)), (floats,), types.int32)


@intrinsic
def to_floats(typing_context: Any, integers: Any) -> Any:
    """Convert each lane to float32."""
    return _lanewise(
        lambda builder, vector: builder.sitofp(vector, vector_like(vector, _FLOAT)), (integers,), types.float32
    )


@intrinsic
def float_bits(typing_context: Any, floats: Any) -> Any:
    """Return the bits of each lane, read as an int32."""
    return _lanewise(
        lambda builder, vector: builder.bitcast(vector, vector_like(vector, _WORD)), (floats,), types.int32
    )


@intrinsic
def true_lanes(typing_context: Any, mask: Any) -> Any:
    """Return an integer whose bit i is lane i. It is zero when no lane is true."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), generate


@intrinsic
def first_lane(typing_context: Any, bits: Any) -> Any:
    """Return the lowest lane of `true_lanes`, which is not zero. `bits &= bits - 1` then moves on to the next."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def count_lanes(typing_context: Any, bits: Any) -> Any:
    """Return how many lanes a result of `true_lanes` has."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])
