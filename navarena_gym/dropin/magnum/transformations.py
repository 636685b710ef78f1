"""The matrices that transform the plane and space, in homogeneous coordinates."""

import functools
import math
from typing import Any

import numpy as np

from navarena_gym.dropin import rotations
from navarena_gym.dropin.magnum.angles import Deg, Rad, radians_of
from navarena_gym.dropin.magnum.matrices import MATRICES, Square
from navarena_gym.dropin.magnum.vectors import VECTORS, unit_vector


class _OnClassAndInstance:
    """Magnum gives some names two meanings: a constructor on the class, and a part of the matrix on an instance."""

    def __init__(self, constructor: Any, part: Any) -> None:
        self._constructor, self._part = constructor, part

    def __get__(self, instance: Any, owner: type) -> Any:
        return functools.partial(self._constructor, owner) if instance is None else self._part.__get__(instance, owner)

    def __set__(self, instance: Any, value: Any) -> None:
        self._part.__set__(instance, value)


def _column(column: int) -> Any:
    def write(matrix: Any, value: Any) -> None:
        matrix._values[:-1, column] = value

    return property(lambda matrix: matrix._wrapped(matrix._values[:-1, column]), write)


def _window(*corners: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the middle and the size of a projection's window, given its size or two of its corners."""
    first, last = np.asarray(corners[0], float), np.asarray(corners[-1], float)
    return (np.zeros(2), first) if len(corners) == 1 else ((first + last) / 2, last - first)


def _in_order(arguments: tuple[Any, ...], keywords: dict[str, Any], names: str) -> list[Any]:
    """Return the arguments of a call with several signatures as if none had been named."""
    if unknown := keywords.keys() - set(names.split()):
        raise TypeError(f"a projection has no argument {min(unknown)!r}")
    return [*arguments, *(keywords[name] for name in names.split() if name in keywords)]


class _Transformation(Square):
    @classmethod
    def _point(cls, values: Any) -> np.ndarray:
        return np.asarray(VECTORS[cls._SHAPE[0] - 1, cls._DTYPE](values))

    @classmethod
    def from_(cls, rotation_scaling: Any, translation: Any) -> Any:
        matrix, side = cls(), cls._SHAPE[0] - 1
        matrix._values[:-1, :-1] = MATRICES[(side, side), cls._DTYPE](rotation_scaling)
        matrix._values[:-1, -1] = cls._point(translation)
        return matrix

    @classmethod
    def reflection(cls, normal: Any) -> Any:
        normal = unit_vector(cls._point(normal))
        return cls.from_(np.eye(len(normal)) - 2 * np.outer(normal, normal), 0)

    @classmethod
    def _shearing(cls, column: int, *amounts: float) -> Any:
        matrix = cls()
        matrix._values[:-1, column] = np.insert(np.array(amounts, float), column, 1)
        return matrix

    def rotation_scaling(self) -> Any:
        return self._wrapped(self._values[:-1, :-1])

    def rotation_shear(self) -> Any:
        return self._wrapped(self._values[:-1, :-1] / np.asarray(self.scaling()))

    rotation_normalized = rotation_shear

    def scaling_squared(self) -> Any:
        return self._wrapped(np.square(self._values[:-1, :-1]).sum(axis=0))

    def uniform_scaling_squared(self) -> float:
        squares = self.scaling_squared()
        if squares != type(squares)(squares[0]):
            raise ValueError(f"the matrix does not have uniform scaling:\n{self}")
        return squares[0]

    def uniform_scaling(self) -> float:
        return math.sqrt(self.uniform_scaling_squared())

    def is_rigid_transformation(self) -> bool:
        return self.rotation_scaling().is_orthogonal() and np.allclose(
            self._values[-1], np.eye(len(self))[-1], atol=1e-5
        )

    inverted_rigid = Square.inverted

    def transform_vector(self, vector: Any) -> Any:
        return self._wrapped(self._values[:-1, :-1] @ self._point(vector))

    def transform_point(self, vector: Any) -> Any:
        moved = self._values[:, :-1] @ self._point(vector) + self._values[:, -1]
        return self._wrapped(moved[:-1] / moved[-1])

    right, up = _column(0), _column(1)
    translation = _OnClassAndInstance(lambda cls, vector: cls.from_(np.eye(cls._SHAPE[0] - 1), vector), _column(-1))
    scaling = _OnClassAndInstance(
        lambda cls, vector: cls.from_(np.diag(cls._point(vector)), 0),
        lambda self: self._wrapped(np.sqrt(self.scaling_squared())),
    )


def _turn_in_plane(cls: Any, angle: Any) -> Any:
    return cls.from_(rotations.as_rows(rotations.about_axis(radians_of(angle), rotations.Z_AXIS))[:2, :2], 0)


class _InPlane(_Transformation):
    rotation = _OnClassAndInstance(_turn_in_plane, _Transformation.rotation_shear)

    @classmethod
    def shearing_x(cls, amount: float) -> Any:
        return cls._shearing(1, amount)

    @classmethod
    def shearing_y(cls, amount: float) -> Any:
        return cls._shearing(0, amount)

    @classmethod
    def projection(cls, *arguments: Any, **keywords: Any) -> Any:
        """Return the projection of a window, given its `size`, or its `bottom_left` and `top_right`."""
        middle, size = _window(*_in_order(arguments, keywords, "size bottom_left top_right"))
        return cls.from_(np.diag(2 / size), -2 * middle / size)


def _turn_in_space(cls: Any, angle: Any, normalized_axis: Any) -> Any:
    axis = unit_vector(cls._point(normalized_axis)).tolist()
    return cls.from_(rotations.as_rows(rotations.about_axis(radians_of(angle), axis)), 0)


class _InSpace(_Transformation):
    rotation = _OnClassAndInstance(_turn_in_space, _Transformation.rotation_shear)
    backward = _column(2)

    @classmethod
    def rotation_x(cls, angle: Any) -> Any:
        return cls.rotation(angle, rotations.X_AXIS)

    @classmethod
    def rotation_y(cls, angle: Any) -> Any:
        return cls.rotation(angle, rotations.Y_AXIS)

    @classmethod
    def rotation_z(cls, angle: Any) -> Any:
        return cls.rotation(angle, rotations.Z_AXIS)

    @classmethod
    def shearing_xy(cls, amount_x: float, amount_y: float) -> Any:
        return cls._shearing(2, amount_x, amount_y)

    @classmethod
    def shearing_xz(cls, amount_x: float, amount_z: float) -> Any:
        return cls._shearing(1, amount_x, amount_z)

    @classmethod
    def shearing_yz(cls, amount_y: float, amount_z: float) -> Any:
        return cls._shearing(0, amount_y, amount_z)

    @classmethod
    def look_at(cls, eye: Any, target: Any, up: Any) -> Any:
        """Return the pose of a camera at `eye` whose -Z points at `target`."""
        vector = VECTORS[3, cls._DTYPE]
        backward = (vector(eye) - vector(target)).normalized()
        right = vector(np.cross(up, backward)).normalized()
        return cls.from_(np.column_stack([right, np.cross(backward, right), backward]), eye)

    @classmethod
    def orthographic_projection(cls, *arguments: Any, **keywords: Any) -> Any:
        """Return OpenGL's matrix, given `size`, or `bottom_left` and `top_right`, and then `near` and `far`."""
        *corners, near, far = _in_order(arguments, keywords, "size bottom_left top_right near far")
        middle, size = _window(*corners)
        return cls.from_(np.diag([*2 / size, 2 / (near - far)]), [*-2 * middle / size, (near + far) / (near - far)])

    @classmethod
    def perspective_projection(cls, *arguments: Any, **keywords: Any) -> Any:
        """Return OpenGL's matrix. The window is as for an orthographic one, or a `fov` and an `aspect_ratio`."""
        *window, near, far = _in_order(arguments, keywords, "size bottom_left top_right fov aspect_ratio near far")
        if isinstance(window[0], Rad | Deg):
            width = 2 * near * math.tan(radians_of(window[0]) / 2)
            window = [(width, width / window[1])]
        middle, size = _window(*window)
        depth_scale = -1 if math.isinf(far) else (far + near) / (near - far)
        rows = np.diag([*2 * near / size, depth_scale, 0])
        rows[:2, 2], rows[2, 3], rows[3, 2] = 2 * middle / size, (depth_scale - 1) * near, -1
        return cls(rows)

    def normal_matrix(self) -> Any:
        return self.rotation_scaling().inverted().transposed()


class Matrix3(_InPlane, MATRICES[(3, 3), np.float32]):  # type: ignore[misc]
    """A transformation of the plane."""


class Matrix3d(_InPlane, MATRICES[(3, 3), np.float64]):  # type: ignore[misc]
    """The same in `float64`."""


class Matrix4(_InSpace, MATRICES[(4, 4), np.float32]):  # type: ignore[misc]
    """A transformation of space."""


class Matrix4d(_InSpace, MATRICES[(4, 4), np.float64]):  # type: ignore[misc]
    """The same in `float64`."""
