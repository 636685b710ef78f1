"""Boxes whose sides lie along the axes."""

from typing import Any, ClassVar, TypeVar

import numpy as np

from navarena_gym.dropin.magnum.vectors import Vector, Vector2, Vector3

_SomeRange = TypeVar("_SomeRange", bound="_Range")


class _Range:
    """Made from the lower and the upper corner, or from one pair of them."""

    _CORNER: ClassVar[type[Vector]]

    def __init__(self, *corners: Any) -> None:
        lower, upper = corners[0] if len(corners) == 1 else corners or (0, 0)
        self.min, self.max = self._CORNER(lower), self._CORNER(upper)

    @classmethod
    def from_size(cls: type[_SomeRange], lower: Any, size: Any) -> _SomeRange:
        return cls(lower, cls._CORNER(lower) + size)

    @classmethod
    def from_center(cls: type[_SomeRange], center: Any, half_size: Any) -> _SomeRange:
        return cls(center, center).padded(half_size)

    def __repr__(self) -> str:
        lower, upper = (", ".join(format(value, "g") for value in corner) for corner in (self.min, self.max))
        return f"Range({{{lower}}}, {{{upper}}})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Range) and (self.min, self.max) == (other.min, other.max)

    def size(self) -> Any:
        return self.max - self.min

    def size_x(self) -> float:
        return self.size().x

    def size_y(self) -> float:
        return self.size().y

    def center(self) -> Any:
        return (self.min + self.max) / 2

    def translated(self: _SomeRange, offset: Any) -> _SomeRange:
        return type(self)(self.min + offset, self.max + offset)

    def padded(self: _SomeRange, padding: Any) -> _SomeRange:
        return type(self)(self.min - padding, self.max + padding)

    def scaled(self: _SomeRange, factors: Any) -> _SomeRange:
        return type(self)(self.min * factors, self.max * factors)

    def contains(self, inner: Any) -> bool:
        """Return whether a point or another box lies inside. A point on an upper side does not."""
        if isinstance(inner, _Range):
            return bool(np.all(np.less_equal(self.min, inner.min) & np.less_equal(inner.max, self.max)))
        return bool(np.all(np.less_equal(self.min, inner) & np.less(inner, self.max)))


class Range2D(_Range):
    """A rectangle."""

    _CORNER = Vector2


class Range3D(_Range):
    """A box."""

    _CORNER = Vector3

    def size_z(self) -> float:
        return self.size().z
