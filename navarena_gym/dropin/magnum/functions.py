"""`magnum.math`."""

import math
from typing import Any

import numpy as np

from navarena_gym.dropin.magnum.angles import Rad, arccos, radians_of
from navarena_gym.dropin.magnum.quaternions import Quaternion
from navarena_gym.dropin.magnum.vectors import Vector, Vector3

__all__ = [
    *("angle", "clamp", "cos", "cross", "dot", "e", "inf", "lerp", "max", "min", "nan", "pi", "pi_half", "pi_quarter"),
    *("sin", "slerp", "slerp_shortest_path", "tan", "tau"),
]

e, inf, nan, tau = math.e, math.inf, math.nan, math.tau
pi, pi_half, pi_quarter = math.pi, math.pi / 2, math.pi / 4


def dot(a: Any, b: Any) -> float:
    """Return the dot product of two vectors or two quaternions."""
    return float(np.dot(a.xyzw, b.xyzw) if isinstance(a, Quaternion) else np.dot(a, b))


def cross(a: Any, b: Any) -> Any:
    """Return the cross product of two vectors, which is a number if they lie in the plane."""
    return a[0] * b[1] - a[1] * b[0] if len(a) == 2 else Vector3(np.cross(a, b))


def angle(a: Any, b: Any) -> Rad:
    """Return the angle between two unit vectors."""
    return arccos(dot(a, b))


def lerp(a: Any, b: Any, t: float) -> Any:
    """Return the value that is the fraction `t` of the way from `a` to `b`. A quaternion is normalized."""
    blend = a * (1 - t) + b * t
    return blend.normalized() if isinstance(blend, Quaternion) else blend


def slerp(a: Quaternion, b: Quaternion, t: float) -> Quaternion:
    """Return the rotation that is the fraction `t` of the way along the arc from `a` to `b`."""
    arc = float(angle(a, b))
    if math.sin(arc) < 1e-3:
        return lerp(a, b if arc < 1 else -b, t)
    return (a * math.sin((1 - t) * arc) + b * math.sin(t * arc)) / math.sin(arc)


def slerp_shortest_path(a: Quaternion, b: Quaternion, t: float) -> Quaternion:
    """Return what `slerp` does, but never the long way round."""
    return slerp(a if dot(a, b) >= 0 else -a, b, t)


def min(a: Any, b: Any) -> Any:
    """Return the lesser of two numbers, or of each pair of components."""
    return _like(a, np.minimum(a, b))


def max(a: Any, b: Any) -> Any:
    """Return the greater of two numbers, or of each pair of components."""
    return _like(a, np.maximum(a, b))


def clamp(value: Any, least: Any, most: Any) -> Any:
    """Return a number or a vector, kept within limits."""
    return min(max(value, least), most)


def sin(angle: Any) -> float:
    """Return the sine of a `Rad` or a `Deg`."""
    return math.sin(radians_of(angle))


def cos(angle: Any) -> float:
    """Return the cosine of a `Rad` or a `Deg`."""
    return math.cos(radians_of(angle))


def tan(angle: Any) -> float:
    """Return the tangent of a `Rad` or a `Deg`."""
    return math.tan(radians_of(angle))


def _like(model: Any, values: Any) -> Any:
    return type(model)(values) if isinstance(model, Vector) else values.tolist()
