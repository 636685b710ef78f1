"""The type in which points are returned. It was a NumPy array up to 0.3.2, and is a `magnum.Vector3` in 0.3.3."""

from typing import Any, NoReturn

import numpy as np

from navarena_gym.dropin.magnum.vectors import Vector3
from navarena_gym.dropin.versions import NEW_GEOMETRY, geometry_version, other_release


class _Array(np.ndarray):
    """Prints and pickles as a plain array, since data that a script collects must open without NavArena Gym."""

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)


class BoxPoint(_Array):
    """A point of a box before 0.3.3. Code that takes it for a method or a `Vector3` is told which release has those."""

    @classmethod
    def of(cls, values: Any) -> "BoxPoint":
        return np.array(values, np.float32).view(cls)

    def __call__(self) -> NoReturn:
        raise TypeError(other_release("A box's center as a method", "leave out the call", NEW_GEOMETRY))

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_") and hasattr(Vector3(), name):
            raise AttributeError(other_release(f"A point's {name}", "use magnum.Vector3(point)", NEW_GEOMETRY))
        raise AttributeError(f"an array has no attribute {name!r}")

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(result)[()]


class PointArray(_Array):
    """An array that also answers as a `Vector3` does, for code that does not say which release it was written for.

    `a == b` gives the array of answers, whose truth is that of all of them.
    """

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or self.shape != (3,):
            raise AttributeError(f"an array has no attribute {name!r}")
        return getattr(Vector3(self), name)

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Only a result that is still a point keeps this type."""
        plain = np.asarray(result)
        return plain.view(PointArray) if plain.shape == (3,) and plain.dtype.kind == "f" else plain[()]

    def __eq__(self, other: Any) -> Any:
        return np.asarray(np.asarray(self) == other).view(_AllEqual)

    def __ne__(self, other: Any) -> Any:
        return np.asarray(np.asarray(self) != other).view(_AnyDifferent)

    def dot(self, *others: Any, **keywords: Any) -> Any:
        """Return the product with another array, or with no argument the squared length."""
        return np.asarray(self).dot(*others, **keywords) if others else Vector3(self).dot()


class _AllEqual(np.ndarray):
    def __bool__(self) -> bool:
        return bool(np.asarray(self).all())


class _AnyDifferent(np.ndarray):
    def __bool__(self) -> bool:
        return bool(np.asarray(self).any())


def habitat_point(values: Any) -> Any:
    """Return three numbers in the type of the release that is followed, as a copy."""
    version = geometry_version()
    if version == NEW_GEOMETRY:
        return Vector3(values)
    point = np.array(values, np.float32)
    return point if version else point.view(PointArray)
