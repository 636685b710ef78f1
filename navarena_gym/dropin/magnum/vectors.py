"""Vectors and colours."""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, TypeVar

import numpy as np

from navarena_gym.dropin.magnum.angles import nearly_equal

SomeVector = TypeVar("SomeVector", bound="Vector")
_COMPONENTS = {letter: index for letters in ("xyzw", "rgba") for index, letter in enumerate(letters)}


def _arithmetic(operation: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    """Return an operator and its reflection. Both take a number, or anything with as many components."""

    def forward(self: "Vector", other: Any) -> Any:
        if not isinstance(other, Vector | np.ndarray | np.number | list | tuple | int | float):
            return NotImplemented
        with np.errstate(divide="ignore", invalid="ignore"):
            return type(self)(operation(self._values, np.asarray(other, np.result_type(self._DTYPE, np.float32))))

    def reflected(self: "Vector", other: Any) -> Any:
        return forward(type(self)(other), self)

    return forward, reflected


class Vector:
    """The base of the vectors. One is made from its components, from one sequence, or from one number for all."""

    __slots__ = ("_values",)
    _values: np.ndarray
    _SIZE: ClassVar[int]
    _DTYPE: ClassVar[type] = np.float32

    def __init__(self, *components: Any) -> None:
        values = np.hstack(components) if len(components) > 1 else np.asarray(components[0] if components else 0)
        if values.shape not in ((), (self._SIZE,)) or values.dtype.kind not in "biuf":
            raise TypeError(f"a {type(self).__name__} has {self._SIZE} components, and cannot be made of {components}")
        object.__setattr__(self, "_values", np.full(self._SIZE, values, self._DTYPE))

    @classmethod
    def zero_init(cls: type[SomeVector]) -> SomeVector:
        return cls()

    @classmethod
    def x_axis(cls: type[SomeVector], length: float = 1.0) -> SomeVector:
        return cls(np.eye(cls._SIZE)[0] * length)

    @classmethod
    def y_axis(cls: type[SomeVector], length: float = 1.0) -> SomeVector:
        return cls(np.eye(cls._SIZE)[1] * length)

    @classmethod
    def z_axis(cls: type[SomeVector], length: float = 1.0) -> SomeVector:
        return cls(np.eye(cls._SIZE)[2] * length)

    def __getattr__(self, name: str) -> Any:
        """Read components by their letters, as in `v.x`, `v.xz` or `colour.rgb`."""
        indices = self._indices(name)
        if len(indices) == 1:
            return self[indices[0]]
        return _VECTOR_TYPES[len(indices), self._DTYPE](self._values[indices])

    def __setattr__(self, name: str, value: Any) -> None:
        self._values[self._indices(name)] = value

    def _indices(self, name: str) -> list[int]:
        indices = [_COMPONENTS.get(letter, self._SIZE) for letter in name]
        if not 1 <= len(indices) <= 4 or max(indices) >= self._SIZE:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return indices

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._values, dtype)

    def __len__(self) -> int:
        return self._SIZE

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values.tolist())

    def __getitem__(self, index: Any) -> Any:
        return self._values[index].item() if np.ndim(self._values[index]) == 0 else self._values[index].copy()

    def __setitem__(self, index: Any, value: Any) -> None:
        self._values[index] = value

    def __repr__(self) -> str:
        return f"Vector({', '.join(format(value, 'g') for value in self)})"

    def __eq__(self, other: Any) -> bool:
        return np.shape(other) == (self._SIZE,) and all(map(nearly_equal, self, other))

    def __neg__(self: SomeVector) -> SomeVector:
        return type(self)(-self._values)

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)

    def tolist(self) -> list[Any]:
        """Return the components. Where Habitat's releases differ on array or vector, code for either finds this."""
        return self._values.tolist()

    def dot(self) -> float:
        """Return the squared length."""
        return (self._values @ self._values).item()

    def length(self) -> float:
        return math.sqrt(self.dot())

    def length_inverted(self) -> float:
        return 1 / self.length()

    def is_zero(self) -> bool:
        return self == type(self)()

    def is_normalized(self) -> bool:
        return abs(self.dot() - 1) < 2e-5

    def normalized(self: SomeVector) -> SomeVector:
        return self / self.length()

    def resized(self: SomeVector, length: float) -> SomeVector:
        return self.normalized() * length

    def projected(self: SomeVector, line: Any) -> SomeVector:
        direction = type(self)(line)
        return direction * (float(self._values @ direction._values) / direction.dot())

    projected_onto_normalized = projected

    def flipped(self: SomeVector) -> SomeVector:
        return type(self)(self._values[::-1])

    def sum(self) -> float:
        return self._values.sum().item()

    def product(self) -> float:
        return self._values.prod().item()

    def min(self) -> float:
        return self._values.min().item()

    def max(self) -> float:
        return self._values.max().item()


class Vector2(Vector):
    """Two `float32` components."""

    _SIZE = 2


class Vector3(Vector):
    """Three `float32` components."""

    _SIZE = 3


class Vector4(Vector):
    """Four `float32` components."""

    _SIZE = 4


class Vector2d(Vector):
    """Two `float64` components."""

    _SIZE, _DTYPE = 2, np.float64


class Vector3d(Vector):
    """Three `float64` components."""

    _SIZE, _DTYPE = 3, np.float64


class Vector4d(Vector):
    """Four `float64` components."""

    _SIZE, _DTYPE = 4, np.float64


class Vector2i(Vector):
    """Two `int32` components."""

    _SIZE, _DTYPE = 2, np.int32


class Vector3i(Vector):
    """Three `int32` components."""

    _SIZE, _DTYPE = 3, np.int32


class Vector4i(Vector):
    """Four `int32` components."""

    _SIZE, _DTYPE = 4, np.int32


_VECTOR_TYPES = {(kind._SIZE, kind._DTYPE): kind for kind in Vector.__subclasses__()}


def _named_color(*rgb: float) -> Any:
    return classmethod(lambda cls: cls(*rgb))


class _Color(Vector):
    red, green, blue = _named_color(1, 0, 0), _named_color(0, 1, 0), _named_color(0, 0, 1)
    cyan, magenta, yellow = _named_color(0, 1, 1), _named_color(1, 0, 1), _named_color(1, 1, 0)

    @classmethod
    def from_linear_rgb_int(cls: type[SomeVector], packed: int) -> SomeVector:
        return cls(*(channel / 255 for channel in packed.to_bytes(3, "big")))


class Color3(_Color, Vector3):
    """Red, green and blue, from 0 to 1."""


class Color4(_Color, Vector4):
    """Red, green, blue and alpha, from 0 to 1. A colour that is given without alpha is opaque."""

    def __init__(self, *components: Any) -> None:
        values = np.hstack(components) if components else np.zeros(4)
        super().__init__(values if len(values) == 4 else [*np.broadcast_to(values, 3), 1])
