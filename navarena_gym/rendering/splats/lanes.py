"""The functions of eight floats that only splats need."""

import math

from navarena_gym.kernels.decorators import inlined
from navarena_gym.kernels.simd import Lanes, float_bits, minimum, multiply_add, to_floats

_LOG_OF_TWO = math.log(2)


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
