"""The answers of comparing two vectors, component by component."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, ClassVar


def _bitwise(operation: Callable[[bool, bool], bool]) -> Any:
    return lambda self, other: type(self)(map(operation, self, other))


class _Bits:
    """Made from one truth for all, or from a number whose lowest bit comes first. It is true if all of them are."""

    _SIZE: ClassVar[int]

    def __init__(self, bits: int | Iterable[Any] = False) -> None:
        if isinstance(bits, int):
            bits = [bits if isinstance(bits, bool) else bits >> place & 1 for place in range(self._SIZE)]
        self._bits = list(map(bool, bits))

    @classmethod
    def zero_init(cls) -> "_Bits":
        return cls()

    def __len__(self) -> int:
        return self._SIZE

    def __getitem__(self, index: int) -> bool:
        return self._bits[index]

    def __setitem__(self, index: int, value: bool) -> None:
        self._bits[index] = bool(value)

    def __repr__(self) -> str:
        return f"BitVector(0b{''.join(str(int(bit)) for bit in reversed(self._bits))})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Bits) and self._bits == other._bits

    def __invert__(self) -> "_Bits":
        return type(self)(not bit for bit in self._bits)

    __and__, __or__, __xor__ = _bitwise(operator.and_), _bitwise(operator.or_), _bitwise(operator.xor)

    def all(self) -> bool:
        return all(self._bits)

    __bool__ = all

    def any(self) -> bool:
        return any(self._bits)

    def none(self) -> bool:
        return not self.any()


class BitVector2(_Bits):
    _SIZE = 2


class BitVector3(_Bits):
    _SIZE = 3


class BitVector4(_Bits):
    _SIZE = 4


BIT_VECTORS = {kind._SIZE: kind for kind in _Bits.__subclasses__()}
