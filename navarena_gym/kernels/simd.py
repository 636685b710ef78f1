"""Eight numbers at a time, for kernels.

A `Lanes` value holds eight float32, int32 or booleans. Python's operators work lane by lane, and a plain number stands
for eight copies of itself. Only generic LLVM vectors are emitted, so the same code runs on any processor.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8

Lanes: TypeAlias = Any


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: LanesType) -> None:
        item = manager.lookup(lanes_type.dtype).get_value_type()
        super().__init__(manager, lanes_type, ir.VectorType(item, LANES))


FLOATS, INTEGERS, MASK = LanesType(types.float32), LanesType(types.int32), LanesType(types.boolean)
FLOAT_VECTOR, INTEGER_VECTOR = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


def shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    """Emit a choice of lanes from two LLVM vectors laid end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(picks))(picks))


def _as_lanes(context: Any, builder: Any, value: Any, value_type: Any, lanes_type: Any) -> Any:
    if isinstance(value_type, LanesType):
        return value
    number = context.cast(builder, value, value_type, lanes_type.dtype)
    vector = builder.insert_element(context.get_value_type(lanes_type)(ir.Undefined), number, ir.IntType(32)(0))
    return shuffle(builder, vector, vector, [0] * LANES)


def _common_type(operands: tuple[Any, ...]) -> LanesType | None:
    """The one kind of lanes among the operands, provided that the rest are numbers."""
    kinds = {operand for operand in operands if not isinstance(operand, types.Number | types.Boolean)}
    kind = kinds.pop() if len(kinds) == 1 else None
    return kind if isinstance(kind, LanesType) else None


def _lanewise(emit: Callable[..., Any], operands: tuple[Any, ...], result: Any = None) -> Any:
    """An intrinsic's signature and generator, for `emit(builder, *vectors)`. The result defaults to their type."""
    kind = _common_type(operands)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_as_lanes(context, builder, *pair, kind) for pair in zip(values, operands)))

    return ((result or kind)(*operands), generate) if kind else None


def _define_operator(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    @type_callable(function)
    def infer(context: Any) -> Any:
        return lambda left, right: _common_type((left, right)) and (result or _common_type((left, right)))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _lanewise(emit, signature.args, result)[1](context, builder, signature, values)

    for operands in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(function, *operands)(lower)


def _instruction(on_floats: str, on_integers: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, on_floats if a.type == FLOAT_VECTOR else on_integers)(a, b)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: (builder.fcmp_ordered if a.type == FLOAT_VECTOR else builder.icmp_signed)(symbol, a, b)


def _choice(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(_comparison(symbol)(builder, a, b), a, b)


def _float_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        function_type = ir.FunctionType(FLOAT_VECTOR, [FLOAT_VECTOR] * len(vectors))
        function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{LANES}f32")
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
    _define_operator(getattr(operator, _name), _comparison(_symbol), MASK)


@intrinsic
def splat(typing_context: Any, number: Any) -> Any:
    """Eight copies of a number."""
    kind = FLOATS if isinstance(number, types.Float) else INTEGERS
    return kind(number), lambda context, builder, _, values: _as_lanes(context, builder, values[0], number, kind)


@intrinsic
def lane_numbers(typing_context: Any) -> Any:
    """The integers 0 to 7."""
    return INTEGERS(), lambda *_: INTEGER_VECTOR(list(range(LANES)))


@intrinsic
def lane(typing_context: Any, lanes: Any, index: Any) -> Any:
    return lanes.dtype(lanes, index), lambda context, builder, _, values: builder.extract_element(*values)


@intrinsic
def select(typing_context: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    kind = _common_type((if_true, if_false)) or (FLOATS if isinstance(if_true, types.Float) else INTEGERS)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        options = [_as_lanes(context, builder, *pair, kind) for pair in zip(values[1:], (if_true, if_false))]
        return builder.select(values[0], *options)

    return kind(MASK, if_true, if_false), generate


@intrinsic
def minimum(typing_context: Any, a: Any, b: Any) -> Any:
    """The lesser of each pair; `b` where either is NaN."""
    return _lanewise(_choice("<"), (a, b))


@intrinsic
def maximum(typing_context: Any, a: Any, b: Any) -> Any:
    """The greater of each pair; `b` where either is NaN."""
    return _lanewise(_choice(">"), (a, b))


@intrinsic
def clamp(typing_context: Any, value: Any, low: Any, high: Any) -> Any:
    """NaN becomes `low`, so the result is always safe to turn into an index."""

    def emit(builder: Any, values: Any, lows: Any, highs: Any) -> Any:
        return _choice("<")(builder, _choice(">")(builder, values, lows), highs)

    return _lanewise(emit, (value, low, high))


@intrinsic
def multiply_add(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where there is one. Plain operators are never fused, so they round predictably."""
    return _lanewise(_float_function("fmuladd"), (a, b, c))


@intrinsic
def multiply_subtract(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b - c, like `multiply_add`."""
    return _lanewise(lambda builder, x, y, z: _float_function("fmuladd")(builder, x, y, builder.fneg(z)), (a, b, c))


@intrinsic
def absolute(typing_context: Any, floats: Any) -> Any:
    return _lanewise(_float_function("fabs"), (floats,))


@intrinsic
def floor(typing_context: Any, floats: Any) -> Any:
    return _lanewise(_float_function("floor"), (floats,))


@intrinsic
def ceil(typing_context: Any, floats: Any) -> Any:
    return _lanewise(_float_function("ceil"), (floats,))


@intrinsic
def to_integers(typing_context: Any, floats: Any) -> Any:
    """Rounds toward zero. Clamp first: the result is undefined for NaN and beyond the range of int32."""
    return _lanewise(lambda builder, vector: builder.fptosi(vector, INTEGER_VECTOR), (floats,), INTEGERS)


@intrinsic
def to_floats(typing_context: Any, integers: Any) -> Any:
    return _lanewise(lambda builder, vector: builder.sitofp(vector, FLOAT_VECTOR), (integers,), FLOATS)


@intrinsic
def float_bits(typing_context: Any, floats: Any) -> Any:
    """The same bits, read as integers."""
    return _lanewise(lambda builder, vector: builder.bitcast(vector, INTEGER_VECTOR), (floats,), INTEGERS)


@intrinsic
def true_lanes(typing_context: Any, mask: Any) -> Any:
    """An integer whose bit i is lane i. Zero when no lane is true."""

    def emit(builder: Any, vector: Any) -> Any:
        return builder.zext(builder.bitcast(vector, ir.IntType(LANES)), ir.IntType(64))

    return _lanewise(emit, (mask,), types.int64)


@intrinsic
def first_lane(typing_context: Any, bits: Any) -> Any:
    """The lowest lane of a non-zero `true_lanes`. `bits &= bits - 1` moves on to the next."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def count_lanes(typing_context: Any, bits: Any) -> Any:
    """How many lanes a `true_lanes` holds."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])
