"""The functions of eight floats that only splats need."""

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from navarena_gym.kernels.decorators import inlined
from navarena_gym.kernels.simd import FLOAT_VECTOR, FLOATS, LANES, Lanes, float_bits, minimum, multiply_add, to_floats

_LOG_OF_TWO = math.log(2)


@intrinsic
def square_root(typing_context: Any, floats: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function_type = ir.FunctionType(FLOAT_VECTOR, [FLOAT_VECTOR])
        function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.sqrt.v{LANES}f32")
        return builder.call(function, values)

    return FLOATS(FLOATS), generate


@inlined
def bell(squares: Lanes) -> Lanes:
    """exp(-squares / 2), to within 1e-5 down to 1/255. Beyond that, and for NaN, it is some value below 1/255."""
    # Four terms of the series for the sixteenth root.
    x = minimum(squares, 12.0) * (-1 / 32)
    root = multiply_add(multiply_add(multiply_add(multiply_add(x, 1 / 24, 1 / 6), x, 0.5), x, 1.0), x, 1.0)
    root *= root
    root *= root
    root *= root
    return root * root


@inlined
def log_ceiling(floats: Lanes) -> Lanes:
    """At most 0.07 above the natural logarithm and never below it: a float's bits are nearly its logarithm."""
    return (to_floats(float_bits(floats)) * 2.0**-23 - (127 - 0.09)) * _LOG_OF_TWO
