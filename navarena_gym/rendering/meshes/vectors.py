"""Arithmetic on eight 3D vectors at once."""

from typing import NamedTuple

from navarena_gym.kernels.decorators import inlined
from navarena_gym.kernels.memory import Pointer, load, store
from navarena_gym.kernels.simd import LANES, Lanes, multiply_add, multiply_subtract


class Vector(NamedTuple):
    """Each component is `Lanes`, or a number that all lanes share."""

    x: Lanes
    y: Lanes
    z: Lanes


@inlined
def load_vector(floats: Pointer, index: int) -> Vector:
    return Vector(load(floats, index), load(floats, index + LANES), load(floats, index + 2 * LANES))


@inlined
def store_vector(floats: Pointer, index: int, vector: Vector) -> None:
    store(floats, index, vector.x)
    store(floats, index + LANES, vector.y)
    store(floats, index + 2 * LANES, vector.z)


@inlined
def subtract(a: Vector, b: Vector) -> Vector:
    return Vector(a.x - b.x, a.y - b.y, a.z - b.z)


@inlined
def dot(a: Vector, b: Vector) -> Lanes:
    return multiply_add(a.x, b.x, multiply_add(a.y, b.y, a.z * b.z))


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return Vector(
        multiply_subtract(a.y, b.z, a.z * b.y),
        multiply_subtract(a.z, b.x, a.x * b.z),
        multiply_subtract(a.x, b.y, a.y * b.x),
    )
