"""`magnum.math`. A function of numbers also takes angles, and vectors component by component."""

import builtins
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from navarena_gym.dropin.magnum import ranges
from navarena_gym.dropin.magnum.angles import Deg, Rad, arccos, radians_of
from navarena_gym.dropin.magnum.bits import BIT_VECTORS
from navarena_gym.dropin.magnum.quaternions import Quaternion, Quaterniond
from navarena_gym.dropin.magnum.vectors import Vector, Vector3

__all__ = [
    *("e", "inf", "nan", "pi", "pi_half", "pi_quarter", "sqrt2", "sqrt3", "sqrt_half", "tau"),
    *("abs", "ceil", "clamp", "floor", "fma", "fmod", "isinf", "isnan", "max", "min", "minmax", "round", "sign"),
    *("div", "exp", "log", "log2", "popcount", "pow", "sqrt", "sqrt_inverted"),
    *("acos", "asin", "atan", "cos", "sin", "sincos", "tan"),
    *("angle", "cross", "dot", "half_angle", "intersect", "intersects", "join"),
    *("lerp", "lerp_inverted", "lerp_shortest_path", "select", "slerp", "slerp_shortest_path"),
]

e, inf, nan, tau = math.e, math.inf, math.nan, math.tau
pi, pi_half, pi_quarter = math.pi, math.pi / 2, math.pi / 4
sqrt2, sqrt3, sqrt_half = math.sqrt(2), math.sqrt(3), math.sqrt(0.5)
intersect, intersects, join = ranges.intersect, ranges.intersects, ranges.join
_QUATERNIONS = Quaternion, Quaterniond


def _elementwise(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function of arrays as one whose answer has the type of its first argument."""

    def function(first: Any, *others: Any) -> Any:
        kind, is_angle = type(first), isinstance(first, Rad | Deg)
        values = [float(kind(one)) if is_angle else np.asarray(one) for one in (first, *others)]
        with np.errstate(all="ignore"):
            result = np.asarray(operation(*values))
        if result.dtype == bool:
            return BIT_VECTORS[len(result)](result) if result.ndim else bool(result)
        if is_angle or isinstance(first, Vector):
            return kind(result)
        return Vector.of(result) if result.ndim else result.item()

    return function


abs, sign, floor, ceil, fmod = map(_elementwise, (np.abs, np.sign, np.floor, np.ceil, np.fmod))
isinf, isnan, exp, sqrt, pow = map(_elementwise, (np.isinf, np.isnan, np.exp, np.sqrt, np.float_power))
round = _elementwise(lambda value: np.copysign(np.floor(np.abs(value) + 0.5), value))
fma = _elementwise(lambda a, b, c: a * b + c)
sqrt_inverted = _elementwise(lambda value: 1 / np.sqrt(value))


def min(value: Any, min: Any) -> Any:
    return _elementwise(np.minimum)(value, min)


def max(value: Any, max: Any) -> Any:
    return _elementwise(np.maximum)(value, max)


def minmax(a: Any, b: Any) -> tuple[Any, Any]:
    return min(a, b), max(a, b)


def clamp(value: Any, min: Any, max: Any) -> Any:
    return _elementwise(np.clip)(value, min, max)


def div(x: int, y: int) -> tuple[int, int]:
    """Return the quotient, rounded toward zero, and the remainder."""
    quotient = builtins.abs(x) // builtins.abs(y) * (1 if (x < 0) == (y < 0) else -1)
    return quotient, x - quotient * y


def popcount(number: int) -> int:
    return number.bit_count()


def log(base: float, number: int | None = None) -> float:
    """Return the natural logarithm of one number. Given two, return the whole part of the second's."""
    return _elementwise(np.log)(base) if number is None else 0 if number < base else 1 + log(base, int(number // base))


def log2(number: int) -> float:
    return log(2, number)


def sin(angle: Any) -> float:
    return math.sin(radians_of(angle))


def cos(angle: Any) -> float:
    return math.cos(radians_of(angle))


def tan(angle: Any) -> float:
    return math.tan(radians_of(angle))


def sincos(angle: Any) -> tuple[float, float]:
    return sin(angle), cos(angle)


def asin(sine: float) -> Rad:
    return Rad(np.arcsin(sine))


def acos(cosine: float) -> Rad:
    return Rad(np.arccos(cosine))


def atan(tangent: float) -> Rad:
    return Rad(math.atan(tangent))


def dot(a: Any, b: Any) -> float:
    """Return the dot product of two vectors or two quaternions."""
    return (np.dot(a.xyzw, b.xyzw) if isinstance(a, _QUATERNIONS) else np.dot(a, b)).item()


def cross(a: Any, b: Any) -> Any:
    """Return the cross product of two vectors, which is a number if they lie in the plane."""
    if len(a) == 2:
        return a[0] * b[1] - a[1] * b[0]
    return (type(a) if isinstance(a, Vector) else Vector3)(np.cross(a, b))


def angle(normalized_a: Any, normalized_b: Any) -> Rad:
    """Return the angle between two unit vectors. For quaternions, that is half of the turn between them."""
    return arccos(dot(normalized_a, normalized_b))


def half_angle(normalized_a: Any, normalized_b: Any) -> Rad:
    return angle(normalized_a, normalized_b)


def lerp(a: Any, b: Any, t: Any) -> Any:
    """Return the value that is the fraction `t` of the way from `a` to `b`. A quaternion is normalized."""
    if isinstance(a, _QUATERNIONS):
        return (a * (1 - t) + b * t).normalized()
    if type(t) in BIT_VECTORS.values():
        return _elementwise(lambda start, end: np.where(list(t), end, start))(a, b)
    return _elementwise(lambda start, end: start * (1 - t) + end * t)(a, b)


def lerp_inverted(a: Any, b: Any, t: Any) -> Any:
    """Return the fraction of the way from `a` to `b` at which `t` lies."""
    return (t - a) / (b - a)


def select(a: Any, b: Any, t: float) -> Any:
    return lerp(a, b, t >= 1)


def lerp_shortest_path(normalized_a: Any, normalized_b: Any, t: float) -> Any:
    return lerp(_nearer(normalized_a, normalized_b), normalized_b, t)


def slerp(normalized_a: Any, normalized_b: Any, t: float) -> Any:
    """Return the rotation that is the fraction `t` of the way along the arc from one to the other."""
    arc = float(angle(normalized_a, normalized_b))
    if math.sin(arc) < 1e-3:
        return lerp_shortest_path(normalized_a, normalized_b, t)
    return (normalized_a * math.sin((1 - t) * arc) + normalized_b * math.sin(t * arc)) / math.sin(arc)


def slerp_shortest_path(normalized_a: Any, normalized_b: Any, t: float) -> Any:
    return slerp(_nearer(normalized_a, normalized_b), normalized_b, t)


def _nearer(a: Any, b: Any) -> Any:
    """Return whichever of a rotation's two quaternions is nearer to another."""
    return a if dot(a, b) >= 0 else -a
