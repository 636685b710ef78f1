"""Matrices. An index picks a column, while `np.array(matrix)` has rows first, as in mathematics."""

import itertools
import operator
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np

from navarena_gym.dropin.magnum.angles import nearly_equal
from navarena_gym.dropin.magnum.vectors import VECTORS, Components

SomeMatrix = TypeVar("SomeMatrix", bound="Matrix")


def _elementwise(operation: Callable[[Any, Any], Any]) -> Any:
    return lambda self, other: type(self)(operation(self._values, np.asarray(other)))


class Matrix(Components):
    """The base of the matrices.

    One is made from its columns, from one list or tuple of its columns, from an array or another matrix, or from one
    number for all. By default a square one is the identity, and any other is zero.
    """

    _SHAPE: ClassVar[tuple[int, int]]  # Rows and columns.

    def __init__(self, *columns: Any) -> None:
        if len(columns) > 1 or (columns and isinstance(columns[0], list | tuple)):
            rows: np.ndarray = np.array(columns if len(columns) > 1 else columns[0], self._DTYPE).T
        else:
            rows = np.asarray(columns[0] if columns else np.eye(*self._SHAPE) * isinstance(self, Square))
        if rows.shape not in ((), self._SHAPE) or rows.dtype.kind not in "biuf":
            shape = "{} rows and {} columns".format(*self._SHAPE)
            raise TypeError(f"a {type(self).__name__} has {shape}, and cannot be made of {columns}")
        self._values = np.full(self._SHAPE, rows, self._DTYPE)

    @classmethod
    def zero_init(cls: type[SomeMatrix]) -> SomeMatrix:
        return cls(0)

    @classmethod
    def from_diagonal(cls: type[SomeMatrix], diagonal: Any) -> SomeMatrix:
        matrix = cls(0)
        np.fill_diagonal(matrix._values, np.asarray(VECTORS[min(cls._SHAPE), cls._DTYPE](diagonal)))
        return matrix

    def _wrapped(self, values: np.ndarray) -> Any:
        """Return an array as the vector or the matrix of its shape and of this one's precision."""
        if values.ndim == 1:
            return VECTORS[len(values), self._DTYPE](values)
        return (type(self) if values.shape == self._SHAPE else MATRICES[values.shape, self._DTYPE])(values)

    def __len__(self) -> int:
        return self._SHAPE[1]

    def __getitem__(self, index: Any) -> Any:
        found = self._values.T[index]
        return self._wrapped(found) if found.ndim else found.item()

    def __setitem__(self, index: Any, value: Any) -> None:
        self._values.T[index] = value

    def __repr__(self) -> str:
        rows = (", ".join(format(value, "g") for value in row) for row in self._values.tolist())
        return "Matrix(" + ",\n       ".join(rows) + ")"

    def __eq__(self, other: Any) -> bool:
        return np.shape(other) == self._SHAPE and all(map(nearly_equal, self._values.flat, np.ravel(other)))

    def __matmul__(self, other: Any) -> Any:
        return self._wrapped(self._values @ np.asarray(other))

    def __mul__(self, other: Any) -> Any:
        """Scale the matrix by a number, or apply it to a vector."""
        if np.ndim(other) == 0:
            return type(self)(self._values * other)
        return self @ VECTORS[len(self), self._DTYPE](other)

    __add__, __sub__ = _elementwise(operator.add), _elementwise(operator.sub)
    __rmul__, __truediv__ = _elementwise(operator.mul), _elementwise(operator.truediv)
    __rtruediv__ = _elementwise(lambda values, number: number / values)

    def transposed(self) -> Any:
        return self._wrapped(self._values.T)

    def flipped_cols(self: SomeMatrix) -> SomeMatrix:
        return type(self)(self._values[:, ::-1])

    def flipped_rows(self: SomeMatrix) -> SomeMatrix:
        return type(self)(self._values[::-1])

    def diagonal(self) -> Any:
        return self._wrapped(self._values.diagonal())


class Square(Matrix):
    """The base of the square matrices."""

    @classmethod
    def identity_init(cls: type[SomeMatrix], value: float = 1.0) -> SomeMatrix:
        return cls.from_diagonal(value)

    def inverted(self: SomeMatrix) -> SomeMatrix:
        """Return the inverse, which is NaN if there is none."""
        try:
            return type(self)(np.linalg.inv(self._values))
        except np.linalg.LinAlgError:
            return type(self)(np.nan)

    inverted_orthogonal = inverted

    def is_orthogonal(self) -> bool:
        return bool(np.allclose(self._values.T @ self._values, np.eye(len(self)), rtol=1e-5, atol=1e-5))

    def determinant(self) -> float:
        return float(np.linalg.det(self._values))

    def trace(self) -> float:
        return float(self._values.trace())

    def cofactor(self, col: int, row: int) -> float:
        return (-1) ** (col + row) * float(np.linalg.det(np.delete(np.delete(self._values, row, 0), col, 1)))

    def comatrix(self) -> Any:
        places = range(len(self))
        return type(self)([[self.cofactor(col, row) for row in places] for col in places])

    def adjugate(self) -> Any:
        return self.comatrix().transposed()


def _matrix_class(rows: int, columns: int, dtype: type) -> Any:
    name = f"Matrix{columns}x{rows}{'d' * (dtype is np.float64)}"
    members = {"_SHAPE": (rows, columns), "_DTYPE": dtype, "__module__": __name__}
    globals()[name] = type(name, (Square if rows == columns else Matrix,), members)  # Where pickle looks for it.
    return globals()[name]


# From Matrix2x2 to Matrix4x4d.
MATRICES: dict[tuple[Any, type], Any] = {
    ((rows, columns), dtype): _matrix_class(rows, columns, dtype)
    for rows, columns, dtype in itertools.product((2, 3, 4), (2, 3, 4), (np.float32, np.float64))
}
