"""Magnum's quaternions, which scene nodes use. Agent states use numpy-quaternion's."""

import math
from typing import Any, ClassVar, TypeVar

import numpy as np

from navarena_gym.dropin import rotations
from navarena_gym.dropin.magnum.angles import Deg, Rad, arccos, nearly_equal, radians_of
from navarena_gym.dropin.magnum.matrices import MATRICES
from navarena_gym.dropin.magnum.vectors import VECTORS, unit_vector

_Some = TypeVar("_Some", bound="_Quaternion")


class _Quaternion:
    """Made from a vector and a scalar, from one pair of them, from another, or from nothing for no rotation."""

    __slots__ = ("_xyzw",)
    _DTYPE: ClassVar[type]

    def __init__(self, vector: Any = None, scalar: float | None = None) -> None:
        if vector is None:
            vector, scalar = rotations.ORIGIN, 1.0
        elif isinstance(vector, _Quaternion):
            vector, scalar = vector._xyzw[:3], vector.scalar
        elif scalar is None:
            vector, scalar = vector if len(vector) == 2 else (vector, 0.0)
        x, y, z = self._vector(vector)
        self._xyzw: rotations.Rotation = x, y, z, float(self._DTYPE(scalar))

    @classmethod
    def _vector(cls, values: Any) -> Any:
        return VECTORS[3, cls._DTYPE](values)

    @classmethod
    def from_xyzw(cls: type[_Some], xyzw: Any) -> _Some:
        return cls(xyzw[:3], xyzw[3])

    @classmethod
    def identity_init(cls: type[_Some]) -> _Some:
        return cls()

    @classmethod
    def zero_init(cls: type[_Some]) -> _Some:
        return cls(rotations.ORIGIN, 0.0)

    @classmethod
    def rotation(
        cls: type[_Some],
        angle: Any = None,
        normalized_axis: Any = None,
        *,
        normalized_from: Any = None,
        normalized_to: Any = None,
    ) -> _Some:
        """Return the rotation by a `Rad` or a `Deg` about a unit axis, or the least from one unit vector to another."""
        if np.ndim(angle) == 1:
            normalized_from, normalized_to = angle, normalized_axis
        if normalized_from is not None and not isinstance(angle, Rad | Deg):
            return cls.from_xyzw(rotations.between(unit_vector(normalized_from), unit_vector(normalized_to)))
        return cls.from_xyzw(rotations.about_axis(radians_of(angle), unit_vector(normalized_axis).tolist()))

    @classmethod
    def reflection(cls: type[_Some], normal: Any) -> _Some:
        return cls(unit_vector(normal), 0.0)

    @classmethod
    def from_matrix(cls: type[_Some], matrix: Any) -> _Some:
        return cls.from_xyzw(rotations.from_rows(np.asarray(MATRICES[(3, 3), cls._DTYPE](matrix)).tolist()))

    @property
    def vector(self) -> Any:
        return self._vector(self._xyzw[:3])

    @vector.setter
    def vector(self, value: Any) -> None:
        self._xyzw = type(self)(value, self.scalar)._xyzw

    @property
    def scalar(self) -> float:
        return self._xyzw[3]

    @scalar.setter
    def scalar(self, value: float) -> None:
        self._xyzw = type(self)(self._xyzw[:3], value)._xyzw

    @property
    def xyzw(self) -> Any:
        return VECTORS[4, self._DTYPE](self._xyzw)

    @property
    def wxyz(self) -> Any:
        return self.xyzw.wxyz

    def __repr__(self) -> str:
        return "Quaternion({{{:g}, {:g}, {:g}}}, {:g})".format(*self._xyzw)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Quaternion) and all(map(nearly_equal, self._xyzw, other._xyzw))

    def __neg__(self: _Some) -> _Some:
        return self * -1

    def __add__(self: _Some, other: "_Quaternion") -> _Some:
        return self.from_xyzw(np.add(self._xyzw, other._xyzw))

    def __sub__(self: _Some, other: "_Quaternion") -> _Some:
        return self + -other

    def __mul__(self: _Some, other: Any) -> _Some:
        if isinstance(other, _Quaternion):
            return self.from_xyzw(rotations.multiply(self._xyzw, other._xyzw))
        return self.from_xyzw(np.multiply(self._xyzw, float(other)))

    __rmul__ = __mul__

    def __truediv__(self: _Some, divisor: float) -> _Some:
        return self * (1 / divisor)

    def __rtruediv__(self: _Some, number: float) -> _Some:
        return self.from_xyzw(number / self.xyzw)

    def dot(self) -> float:
        """Return the squared length."""
        return sum(value * value for value in self._xyzw)

    def length(self) -> float:
        return math.sqrt(self.dot())

    def is_normalized(self) -> bool:
        return abs(self.dot() - 1) < 2e-5

    def normalized(self: _Some) -> _Some:
        return self.from_xyzw(rotations.normalized(self._xyzw))

    def conjugated(self: _Some) -> _Some:
        return self.from_xyzw(rotations.inverse(self._xyzw))

    inverted_normalized = conjugated

    def inverted(self: _Some) -> _Some:
        return self.conjugated() / self.dot()

    def angle(self) -> Rad:
        return arccos(self.scalar) * 2

    def axis(self) -> Any:
        return self.vector.normalized()

    def to_matrix(self) -> Any:
        return MATRICES[(3, 3), self._DTYPE](rotations.as_rows(self._xyzw))

    def transform_vector(self, vector: Any) -> Any:
        return self._vector(rotations.rotate(rotations.normalized(self._xyzw), self._vector(vector)))

    transform_vector_normalized = transform_vector

    def reflect_vector(self, vector: Any) -> Any:
        return (self * type(self)(vector, 0.0) * self).vector


class Quaternion(_Quaternion):
    """Four `float32` numbers."""

    __slots__ = ()
    _DTYPE = np.float32


class Quaterniond(_Quaternion):
    """Four `float64` numbers."""

    __slots__ = ()
    _DTYPE = np.float64
