"""Intervals, and rectangles and boxes whose sides lie along the axes."""

from typing import Any, ClassVar, NoReturn, TypeVar

import numpy as np

from navarena_gym.dropin.magnum.angles import nearly_equal
from navarena_gym.dropin.magnum.vectors import VECTORS
from navarena_gym.dropin.versions import OLD_GEOMETRY, other_release

_SomeRange = TypeVar("_SomeRange", bound="Range")
# The end and the axis of each side.
_SIDES = {"left": (0, 0), "right": (1, 0), "bottom": (0, 1), "top": (1, 1), "back": (0, 2), "front": (1, 2)}


def _part(*place: Any) -> Any:
    """Return the property for some of a range's numbers. As in Magnum, reading it gives a copy."""

    def write(self: "Range", value: Any) -> None:
        self._ends[place] = value

    return property(lambda self: self._as_point(self._ends[place]), write)


def _corner(sides: str) -> Any:
    ends, axes = zip(*(_SIDES[side] for side in reversed(sides.split())))
    return _part(ends, axes)


class _Center:
    """A range's bound `center` method. Code for an older release takes it for the point itself, and is told so."""

    def __init__(self, owner: "Range") -> None:
        self._owner = owner

    def __call__(self) -> Any:
        return self._owner._as_point(self._owner._ends.sum(axis=0) / 2)

    def __repr__(self) -> str:
        return f"<method center of {self._owner}>"

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(other_release(f"center.{name}", "call center()", OLD_GEOMETRY))

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError(other_release("A box's center as a point", "call center()", OLD_GEOMETRY))

    __array__ = __getitem__ = __iter__ = __len__ = __neg__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = _refuse


class Range:
    """The base of the ranges. One is made from its lower and its upper corner, from one pair, or from another range."""

    _SIZE: ClassVar[int]
    _DTYPE: ClassVar[type] = np.float32

    def __init__(self, *corners: Any) -> None:
        if len(corners) == 1:
            corners = tuple(corners[0]._ends if isinstance(corners[0], Range) else corners[0])
        elif not corners:
            corners = 0, 0
        if len(corners) != 2:
            raise TypeError(f"a {type(self).__name__} has two corners, and cannot be made of {corners}")
        self._ends: np.ndarray = np.array([self._as_array(corner) for corner in corners], self._DTYPE)

    @classmethod
    def _as_array(cls, point: Any) -> np.ndarray:
        return np.reshape(point, 1) if cls._SIZE == 1 else np.asarray(VECTORS[cls._SIZE, np.float64](point))

    def _as_point(self, values: np.ndarray) -> Any:
        return self._DTYPE(values.item()).item() if values.size == 1 else VECTORS[self._SIZE, self._DTYPE](values)

    @classmethod
    def zero_init(cls: type[_SomeRange]) -> _SomeRange:
        return cls()

    @classmethod
    def from_size(cls: type[_SomeRange], lower: Any, size: Any) -> _SomeRange:
        return cls(lower, cls._as_array(lower) + cls._as_array(size))

    @classmethod
    def from_center(cls: type[_SomeRange], center: Any, half_size: Any) -> _SomeRange:
        return cls(center, center).padded(half_size)

    min, max = _part(0), _part(1)
    center = property(_Center)

    def __repr__(self) -> str:
        corners = (", ".join(format(value, "g") for value in corner) for corner in self._ends.tolist())
        return "Range({{{}}}, {{{}}})".format(*corners)

    def __eq__(self, other: object) -> bool:
        is_alike = isinstance(other, Range) and other._SIZE == self._SIZE
        return is_alike and all(map(nearly_equal, self._ends.ravel().tolist(), other._ends.ravel().tolist()))  # type: ignore[attr-defined]

    def size(self) -> Any:
        return self._as_point(self._ends[1] - self._ends[0])

    def translated(self: _SomeRange, offset: Any) -> _SomeRange:
        return type(self)(self._ends + self._as_array(offset))

    def padded(self: _SomeRange, padding: Any) -> _SomeRange:
        return type(self)(self._ends + np.outer([-1, 1], self._as_array(padding)))

    def scaled(self: _SomeRange, factors: Any) -> _SomeRange:
        return type(self)(self._ends * self._as_array(factors))

    def scaled_from_center(self: _SomeRange, factors: Any) -> _SomeRange:
        return self.from_center(self.center(), self.size() * factors / 2)

    def contains(self, inner: Any) -> bool:
        """Return whether a point or another range lies inside. A point on an upper side does not."""
        lower, upper = self._ends
        if isinstance(inner, Range) or np.ndim(inner) == (2 if self._SIZE > 1 else 1):
            inner_lower, inner_upper = type(self)(inner)._ends
            return bool(np.all((lower <= inner_lower) & (inner_upper <= upper)))
        point: np.ndarray = self._as_array(inner).astype(self._DTYPE)
        return bool(np.all((lower <= point) & (point < upper)))


def join(a: Any, b: Any) -> Any:
    """Return the least range that holds two others. One of no size counts as empty."""
    if a.min == a.max or b.min == b.max:
        return type(a)(b if a.min == a.max else a)
    return type(a)(np.minimum(a._ends[0], b._ends[0]), np.maximum(a._ends[1], b._ends[1]))


def intersects(a: Range, b: Range) -> bool:
    """Return whether two ranges overlap, and do not only touch."""
    return bool(np.all((a._ends[1] > b._ends[0]) & (a._ends[0] < b._ends[1])))


def intersect(a: _SomeRange, b: Range) -> _SomeRange:
    """Return what two ranges share, or else a range of no size at the origin."""
    shared = np.maximum(a._ends[0], b._ends[0]), np.minimum(a._ends[1], b._ends[1])
    return type(a)(shared) if intersects(a, b) else type(a)()


def _along(axis: int) -> tuple[Any, Any, Any]:
    """Return the methods for the interval, the size and the middle along one axis."""

    def interval(self: Range) -> Any:
        return _RANGES[1, self._DTYPE](self._ends[:, axis])

    return interval, lambda self: interval(self).size(), lambda self: interval(self).center()


class _Sided(Range):
    left, right, bottom, top = (_part(*_SIDES[side]) for side in ("left", "right", "bottom", "top"))
    x, size_x, center_x = _along(0)
    y, size_y, center_y = _along(1)


class _Rectangle(_Sided):
    _SIZE = 2
    bottom_left, bottom_right = _corner("bottom left"), _corner("bottom right")
    top_left, top_right = _corner("top left"), _corner("top right")


class _Box(_Sided):
    _SIZE = 3
    back, front = _part(*_SIDES["back"]), _part(*_SIDES["front"])
    back_bottom_left, back_bottom_right = _corner("back bottom left"), _corner("back bottom right")
    back_top_left, back_top_right = _corner("back top left"), _corner("back top right")
    front_bottom_left, front_bottom_right = _corner("front bottom left"), _corner("front bottom right")
    front_top_left, front_top_right = _corner("front top left"), _corner("front top right")
    z, size_z, center_z = _along(2)

    def xy(self) -> Any:
        return _RANGES[2, self._DTYPE](self._ends[:, :2])

    @property
    def sizes(self) -> NoReturn:
        raise AttributeError(other_release("A box's sizes", "call size()", OLD_GEOMETRY))


class Range1D(Range):
    _SIZE = 1


class Range1Di(Range):
    _SIZE, _DTYPE = 1, np.int32


class Range1Dd(Range):
    _SIZE, _DTYPE = 1, np.float64


class Range2D(_Rectangle):
    pass


class Range2Di(_Rectangle):
    _DTYPE = np.int32


class Range2Dd(_Rectangle):
    _DTYPE = np.float64


class Range3D(_Box):
    pass


class Range3Di(_Box):
    _DTYPE = np.int32


class Range3Dd(_Box):
    _DTYPE = np.float64


_RANGES = {(kind._SIZE, kind._DTYPE): kind for kind in (Range1D, Range1Di, Range1Dd, Range2D, Range2Di, Range2Dd)}
