"""Magnum's quaternion, which scene nodes use. Agent states use numpy-quaternion's."""

import math
from typing import Any

import numpy as np

from navarena_gym.dropin import rotations
from navarena_gym.dropin.magnum.angles import Rad, arccos, nearly_equal, radians_of
from navarena_gym.dropin.magnum.matrices import Matrix3x3, rotation_rows
from navarena_gym.dropin.magnum.vectors import Vector3


class Quaternion:
    """Made from a vector and a scalar, from one pair of them, or from nothing for no rotation."""

    __slots__ = ("xyzw",)

    def __init__(self, vector: Any = None, scalar: float | None = None) -> None:
        if vector is None:
            vector, scalar = rotations.ORIGIN, 1.0
        elif isinstance(vector, Quaternion):
            vector, scalar = vector.xyzw[:3], vector.scalar
        elif scalar is None:
            vector, scalar = vector if len(vector) == 2 else (vector, 0.0)
        self.xyzw: rotations.Rotation = (*rotations.as_point(vector), float(np.float32(scalar)))

    @classmethod
    def from_xyzw(cls, xyzw: Any) -> "Quaternion":
        return cls(xyzw[:3], xyzw[3])

    @classmethod
    def identity_init(cls) -> "Quaternion":
        return cls()

    @classmethod
    def zero_init(cls) -> "Quaternion":
        return cls(rotations.ORIGIN, 0.0)

    @classmethod
    def rotation(cls, angle: Any, normalized_axis: Any) -> "Quaternion":
        """Return the rotation by a `Rad` or a `Deg` about a unit axis."""
        axis = Vector3(normalized_axis)
        if not axis.is_normalized():
            raise ValueError(f"the axis {axis} is not normalized")
        return cls.from_xyzw(rotations.about_axis(radians_of(angle), axis))

    @classmethod
    def from_matrix(cls, matrix: Any) -> "Quaternion":
        return cls.from_xyzw(rotations.from_rows(np.asarray(Matrix3x3(matrix)).tolist()))

    @property
    def vector(self) -> Vector3:
        return Vector3(self.xyzw[:3])

    @vector.setter
    def vector(self, value: Any) -> None:
        self.xyzw = Quaternion(value, self.scalar).xyzw

    @property
    def scalar(self) -> float:
        return self.xyzw[3]

    @scalar.setter
    def scalar(self, value: float) -> None:
        self.xyzw = Quaternion(self.xyzw[:3], value).xyzw

    def __repr__(self) -> str:
        return "Quaternion({{{:g}, {:g}, {:g}}}, {:g})".format(*self.xyzw)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quaternion) and all(map(nearly_equal, self.xyzw, other.xyzw))

    def __neg__(self) -> "Quaternion":
        return self * -1

    def __add__(self, other: "Quaternion") -> "Quaternion":
        return self.from_xyzw(np.add(self.xyzw, other.xyzw))

    def __sub__(self, other: "Quaternion") -> "Quaternion":
        return self + -other

    def __mul__(self, other: Any) -> "Quaternion":
        if isinstance(other, Quaternion):
            return self.from_xyzw(rotations.multiply(self.xyzw, other.xyzw))
        return self.from_xyzw(np.multiply(self.xyzw, float(other)))

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Quaternion":
        return self * (1 / divisor)

    def dot(self) -> float:
        """Return the squared length."""
        return sum(value * value for value in self.xyzw)

    def length(self) -> float:
        return math.sqrt(self.dot())

    def is_normalized(self) -> bool:
        return abs(self.dot() - 1) < 2e-5

    def normalized(self) -> "Quaternion":
        return self.from_xyzw(rotations.normalized(self.xyzw))

    def conjugated(self) -> "Quaternion":
        return self.from_xyzw(rotations.inverse(self.xyzw))

    inverted_normalized = conjugated

    def inverted(self) -> "Quaternion":
        return self.conjugated() / self.dot()

    def angle(self) -> Rad:
        return arccos(self.scalar) * 2

    def axis(self) -> Vector3:
        return self.vector.normalized()

    def to_matrix(self) -> Matrix3x3:
        return Matrix3x3(rotation_rows(self.xyzw))

    def transform_vector(self, vector: Any) -> Vector3:
        return Vector3(rotations.rotate(rotations.normalized(self.xyzw), rotations.as_point(vector)))

    transform_vector_normalized = transform_vector
