"""Vectors."""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, TypeVar

import numpy as np

from navarena_gym.dropin.magnum.angles import nearly_equal
from navarena_gym.dropin.magnum.bits import BIT_VECTORS
from navarena_gym.dropin.versions import OLD_GEOMETRY, other_release

SomeVector = TypeVar("SomeVector", bound="Vector")
_COMPONENTS = {letter: index for letters in ("xyzw", "rgba") for index, letter in enumerate(letters)}


def unit_vector(values: Any) -> np.ndarray:
    """Return an axis or a normal as an array, or raise Magnum's `ValueError` if its length is not 1."""
    vector = np.asarray(values, float)
    if not abs(vector @ vector - 1) < 2e-5:
        raise ValueError(f"the vector {values} is not normalized")
    return vector


def _in_place(name: str) -> Any:
    def assign(self: "Components", other: Any) -> Any:
        result = getattr(self, name)(other)
        if type(result) is not type(self):
            return result
        self._values[...] = result._values
        return self

    return assign


class Components:
    """What vectors and matrices share: an array, which `+=` and its like change in place."""

    __slots__ = ("_values",)
    _values: np.ndarray
    _DTYPE: ClassVar[type] = np.float32

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._values, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._values,)

    def __neg__(self) -> Any:
        return type(self)(-self._values)  # type: ignore[call-arg]

    __iadd__, __isub__, __imul__, __itruediv__ = map(_in_place, ("__add__", "__sub__", "__mul__", "__truediv__"))


def _arithmetic(operation: Callable[[Any, Any], Any], dtype: type | None = None) -> tuple[Any, Any]:
    """Return an operator and its reflection. Both take a number, or anything with as many components."""

    def apply(self: "Vector", other: Any, order: int = 1) -> Any:
        if not isinstance(other, Vector | np.ndarray | np.number | list | tuple | int | float):
            return NotImplemented
        operands = self._values, np.asarray(other, dtype or np.result_type(self._DTYPE, np.float32))
        with np.errstate(divide="ignore", invalid="ignore"):
            return type(self)(operation(*operands[::order]))

    return apply, lambda self, other: apply(self, other, -1)


def _comparison(operation: Callable[[Any, Any], Any]) -> Any:
    return lambda self, other: BIT_VECTORS[self._SIZE](operation(self._values, type(self)(other)._values))


def _along(axis: int) -> tuple[Any, Any]:
    """Return the constructors of a vector along an axis, and of one that scales only that axis."""

    def make(cls: Any, value: float, others: float) -> Any:
        return cls(np.where(np.arange(cls._SIZE) == axis, value, others))

    return classmethod(lambda cls, length=1: make(cls, length, 0)), classmethod(lambda cls, scale: make(cls, scale, 1))


class Vector(Components):
    """The base of the vectors. One is made from its components, from one sequence, or from one number for all."""

    __slots__ = ()
    _SIZE: ClassVar[int]

    def __init__(self, *components: Any) -> None:
        values = np.hstack(components) if len(components) > 1 else np.asarray(components[0] if components else 0)
        if values.shape not in ((), (self._SIZE,)) or values.dtype.kind not in "biuf":
            raise TypeError(f"a {type(self).__name__} has {self._SIZE} components, and cannot be made of {components}")
        object.__setattr__(self, "_values", np.full(self._SIZE, values, self._DTYPE))

    @classmethod
    def zero_init(cls: type[SomeVector]) -> SomeVector:
        return cls()

    x_axis, x_scale = _along(0)
    y_axis, y_scale = _along(1)
    z_axis, z_scale = _along(2)

    @staticmethod
    def of(values: Any) -> "Vector":
        """Return the `float32` vector of a sequence's length."""
        return VECTORS[len(values), np.float32](values)

    def __getattr__(self, name: str) -> Any:
        """Read components by their letters, as in `v.x`, `v.xz` or `colour.rgb`."""
        indices = self._indices(name)
        if len(indices) == 1:
            return self[indices[0]]
        return VECTORS[len(indices), self._DTYPE](self._values[indices])

    def __setattr__(self, name: str, value: Any) -> None:
        self._values[self._indices(name)] = value

    def _indices(self, name: str) -> list[int]:
        indices = [_COMPONENTS.get(letter, self._SIZE) for letter in name]
        if not 1 <= len(indices) <= 4 or max(indices) >= self._SIZE:
            if not name.startswith("_") and hasattr(np.ndarray, name):
                raise AttributeError(other_release(f"A point's {name}", "use np.array(point)", OLD_GEOMETRY))
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return indices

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

    __lt__, __le__, __gt__, __ge__ = map(_comparison, (operator.lt, operator.le, operator.gt, operator.ge))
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

    def minmax(self) -> tuple[float, float]:
        return self.min(), self.max()


class _InPlane(Vector):
    _SIZE = 2

    def perpendicular(self: SomeVector) -> SomeVector:
        return type(self)(-self.y, self.x)

    def aspect_ratio(self) -> float:
        return self.x / self.y


class _Whole(Vector):
    _DTYPE: ClassVar[type] = np.int32

    __mod__, __and__, __or__, __xor__, __lshift__, __rshift__ = (
        _arithmetic(operation, np.int64)[0]
        for operation in (np.fmod, operator.and_, operator.or_, operator.xor, operator.lshift, operator.rshift)
    )

    def __invert__(self: SomeVector) -> SomeVector:
        return type(self)(~self._values)


class Vector2(_InPlane):
    pass


class Vector3(Vector):
    _SIZE = 3


class Vector4(Vector):
    _SIZE = 4


class Vector2d(_InPlane):
    _DTYPE = np.float64


class Vector3d(Vector):
    _SIZE, _DTYPE = 3, np.float64


class Vector4d(Vector):
    _SIZE, _DTYPE = 4, np.float64


class Vector2i(_Whole, _InPlane):
    pass


class Vector3i(_Whole):
    _SIZE = 3


class Vector4i(_Whole):
    _SIZE = 4


class Vector2ui(_Whole, _InPlane):
    _DTYPE = np.uint32


class Vector3ui(_Whole):
    _SIZE, _DTYPE = 3, np.uint32


class Vector4ui(_Whole):
    _SIZE, _DTYPE = 4, np.uint32


VECTORS: dict[tuple[int, type], Any] = {
    (kind._SIZE, kind._DTYPE): kind
    for base in (Vector, _InPlane, _Whole)
    for kind in base.__subclasses__()
    if not kind.__name__.startswith("_")
}
