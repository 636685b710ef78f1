"""A sequence whose items are not kept."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

Value = TypeVar("Value")


class Computed(Sequence[Value]):
    """Holds `function` of each of `keys`, which is worked out on access."""

    def __init__(self, function: Callable[[Any], Value], keys: Any) -> None:
        self._function, self._keys = function, keys

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: Any) -> Any:
        keys = self._keys[index]
        return Computed(self._function, keys) if isinstance(index, slice) else self._function(keys)

    def __iter__(self) -> Iterator[Value]:
        # The inherited one would take an IndexError of `function` for the end, and silently lose the rest.
        return map(self._function, self._keys)
