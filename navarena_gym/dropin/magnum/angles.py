"""Angles that know their unit."""

import functools
import math
from typing import Any, ClassVar, TypeVar

import numpy as np

_SomeAngle = TypeVar("_SomeAngle", bound="_Angle")
_TOLERANCE = 1e-5


def nearly_equal(a: float, b: float) -> bool:
    """Return whether two numbers are equal as Magnum compares them: to about five digits, or absolutely at zero."""
    gap = abs(a - b)
    if a == 0 or b == 0 or gap < _TOLERANCE:
        return gap < _TOLERANCE
    return a == b or gap / (abs(a) + abs(b)) < _TOLERANCE / 2


@functools.total_ordering
class _Angle:
    __slots__ = ("_value",)
    _RADIANS_PER_UNIT: ClassVar[float]

    def __init__(self, value: Any = 0.0) -> None:
        if isinstance(value, _Angle):
            value = value._value * (value._RADIANS_PER_UNIT / self._RADIANS_PER_UNIT)
        self._value: float = float(value)

    @classmethod
    def zero_init(cls: type[_SomeAngle]) -> _SomeAngle:
        return cls()

    def __float__(self) -> float:
        return self._value

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._value:g})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Angle) and nearly_equal(self._value, type(self)(other)._value)

    def __lt__(self, other: Any) -> bool:
        return self._value < type(self)(other)._value if isinstance(other, _Angle) else NotImplemented

    def __neg__(self: _SomeAngle) -> _SomeAngle:
        return type(self)(-self._value)

    def __add__(self: _SomeAngle, other: Any) -> _SomeAngle:
        return type(self)(self._value + type(self)(other)._value) if isinstance(other, _Angle) else NotImplemented

    def __sub__(self: _SomeAngle, other: Any) -> _SomeAngle:
        return self + -other

    def __mul__(self: _SomeAngle, factor: float) -> _SomeAngle:
        return type(self)(self._value * factor)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        if isinstance(other, _Angle):
            return self._value / type(self)(other)._value
        return type(self)(self._value / other)


class Rad(_Angle):
    """An angle in radians, made from a number or from another angle."""

    __slots__ = ()
    _RADIANS_PER_UNIT = 1.0


class Deg(_Angle):
    """An angle in degrees, made from a number or from another angle."""

    __slots__ = ()
    _RADIANS_PER_UNIT = math.pi / 180


def radians_of(angle: Any) -> float:
    """Return a `Rad` or a `Deg` in radians."""
    if not isinstance(angle, _Angle):
        raise TypeError(f"an angle must be a magnum.Rad or a magnum.Deg, not {angle!r}")
    return float(Rad(angle))


def arccos(cosine: float) -> Rad:
    """Return the angle of a cosine that rounding may have pushed beyond 1."""
    return Rad(np.arccos(np.clip(cosine, -1, 1)))
