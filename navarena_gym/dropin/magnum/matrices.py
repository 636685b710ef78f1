"""Square matrices. An index picks a column, while `np.array(matrix)` has rows first, as in mathematics."""

from typing import Any, ClassVar, TypeVar

import numpy as np

from navarena_gym.dropin import rotations
from navarena_gym.dropin.magnum.angles import nearly_equal, radians_of
from navarena_gym.dropin.magnum.vectors import Vector, Vector3, Vector4

_SomeMatrix = TypeVar("_SomeMatrix", bound="_Matrix")


def rotation_rows(rotation: rotations.Rotation) -> np.ndarray:
    """Return the 3 by 3 matrix of a rotation."""
    return np.array([rotations.rotate(rotation, axis) for axis in np.eye(3).tolist()]).T


class _Matrix:
    """Made from its columns, from an array or another matrix, or from nothing for the identity."""

    _COLUMN: ClassVar[type[Vector]]

    def __init__(self, *columns: Any) -> None:
        size = self._COLUMN._SIZE
        if len(columns) > 1 or (columns and isinstance(columns[0], tuple)):
            rows = np.array(columns if len(columns) > 1 else columns[0], np.float32).T
        else:
            rows = np.array(columns[0] if columns else np.eye(size), np.float32)
        if rows.shape not in ((), (size, size)):
            raise TypeError(f"a {type(self).__name__} is {size} by {size}, and cannot be made of {columns}")
        self._rows = np.full((size, size), rows)

    @classmethod
    def identity_init(cls: type[_SomeMatrix], value: float = 1.0) -> _SomeMatrix:
        return cls(np.eye(cls._COLUMN._SIZE) * value)

    @classmethod
    def zero_init(cls: type[_SomeMatrix]) -> _SomeMatrix:
        return cls(0)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._rows, dtype)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        return self._rows.T[index].item() if isinstance(index, tuple) else self._COLUMN(self._rows.T[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        self._rows.T[index] = value

    def __repr__(self) -> str:
        rows = (", ".join(format(value, "g") for value in row) for row in self._rows.tolist())
        return "Matrix(" + ",\n       ".join(rows) + ")"

    def __eq__(self, other: Any) -> bool:
        return np.shape(other) == self._rows.shape and all(map(nearly_equal, self._rows.flat, np.ravel(other)))

    def __matmul__(self: _SomeMatrix, other: Any) -> _SomeMatrix:
        return type(self)(self._rows @ np.asarray(other))

    def __mul__(self, other: Any) -> Any:
        """Scale the matrix by a number, or apply it to a vector."""
        if np.ndim(other) == 0:
            return type(self)(self._rows * other)
        return self._COLUMN(self._rows @ np.asarray(self._COLUMN(other)))

    def __add__(self: _SomeMatrix, other: Any) -> _SomeMatrix:
        return type(self)(self._rows + np.asarray(other))

    def __sub__(self: _SomeMatrix, other: Any) -> _SomeMatrix:
        return type(self)(self._rows - np.asarray(other))

    def inverted(self: _SomeMatrix) -> _SomeMatrix:
        return type(self)(np.linalg.inv(self._rows))

    inverted_rigid = inverted_orthogonal = inverted

    def transposed(self: _SomeMatrix) -> _SomeMatrix:
        return type(self)(self._rows.T)

    def determinant(self) -> float:
        return float(np.linalg.det(self._rows))

    def trace(self) -> float:
        return float(self._rows.trace())

    def diagonal(self) -> Any:
        return self._COLUMN(self._rows.diagonal())


class Matrix3x3(_Matrix):
    """A 3 by 3 matrix, such as a rotation."""

    _COLUMN = Vector3


class Matrix3(Matrix3x3):
    """A 3 by 3 matrix. Magnum's has constructors for transformations of the plane, which navigation does not use."""


class Matrix4x4(_Matrix):
    """A 4 by 4 matrix."""

    _COLUMN = Vector4


class _OnClassAndInstance:
    """Magnum gives some names two meanings: a constructor on the class, and a part of the matrix on an instance."""

    def __init__(self, constructor: Any, part: Any) -> None:
        self._constructor, self._part = constructor, part

    def __get__(self, instance: Any, owner: type) -> Any:
        return self._constructor if instance is None else self._part.__get__(instance, owner)

    def __set__(self, instance: Any, value: Any) -> None:
        self._part.__set__(instance, value)


def _column_property(column: int) -> Any:
    def write(matrix: "Matrix4", value: Any) -> None:
        matrix._rows[:3, column] = value

    return property(lambda matrix: Vector3(matrix._rows[:3, column]), write)


def _rotation_matrix(angle: Any, axis: Any) -> "Matrix4":
    return Matrix4.from_(rotation_rows(rotations.about_axis(radians_of(angle), axis)), rotations.ORIGIN)


class Matrix4(Matrix4x4):
    """A transformation of space."""

    @classmethod
    def from_(cls, rotation_scaling: Any, translation: Any) -> "Matrix4":
        matrix = cls()
        matrix._rows[:3, :3], matrix._rows[:3, 3] = np.asarray(rotation_scaling), np.asarray(translation)
        return matrix

    @staticmethod
    def rotation_x(angle: Any) -> "Matrix4":
        return _rotation_matrix(angle, rotations.X_AXIS)

    @staticmethod
    def rotation_y(angle: Any) -> "Matrix4":
        return _rotation_matrix(angle, rotations.Y_AXIS)

    @staticmethod
    def rotation_z(angle: Any) -> "Matrix4":
        return _rotation_matrix(angle, rotations.Z_AXIS)

    @classmethod
    def look_at(cls, eye: Any, target: Any, up: Any) -> "Matrix4":
        """Return the pose of a camera at `eye` whose -Z points at `target`."""
        backward = (Vector3(eye) - Vector3(target)).normalized()
        right = Vector3(np.cross(up, backward)).normalized()
        return cls.from_(np.column_stack([right, np.cross(backward, right), backward]), eye)

    def rotation_scaling(self) -> Matrix3x3:
        return Matrix3x3(self._rows[:3, :3])

    def rotation_shear(self) -> Matrix3x3:
        return Matrix3x3(self._rows[:3, :3] / np.asarray(self._scaling()))

    rotation_normalized = rotation_shear

    def _scaling(self) -> Vector3:
        return Vector3(np.linalg.norm(self._rows[:3, :3], axis=0))

    def transform_vector(self, vector: Any) -> Vector3:
        return Vector3(self._rows[:3, :3] @ np.asarray(Vector3(vector)))

    def transform_point(self, point: Any) -> Vector3:
        transformed = self._rows @ np.asarray(Vector4(Vector3(point), 1))
        return Vector3(transformed[:3] / transformed[3])

    right, up, backward = _column_property(0), _column_property(1), _column_property(2)
    translation = _OnClassAndInstance(lambda offset: Matrix4.from_(np.eye(3), offset), _column_property(3))
    rotation = _OnClassAndInstance(_rotation_matrix, rotation_shear)
    scaling = _OnClassAndInstance(lambda factors: Matrix4.from_(np.diag(factors), rotations.ORIGIN), _scaling)
