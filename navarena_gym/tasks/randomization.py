"""The settings that `randomize` draws for each episode."""

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.seeds import stable_seed

# Views with one field of view are drawn together, so few different ones should occur.
_LENSES = ("hfov", "depth_hfov")
_LENS_COUNT = 16


class EpisodeSettings:
    """The values of a `protocol`'s settings in each of `count` slots.

    Attributes:
        drawn: For each randomized setting, its value in each slot.
        at_most: The protocol with each of those at the top of its range.
    """

    def __init__(self, protocol: Protocol, count: int) -> None:
        self._protocol, self._count = protocol, count
        self.drawn = {name: np.full(count, high) for name, (_, high) in protocol.randomize}
        if protocol.cameras and (unused := [name for name in _LENSES if name in self.drawn]):
            raise SettingError(f"randomize's {unused[0]} would go unused: named cameras have lenses of their own")
        self._protocols: dict[int, Protocol] = {}
        self.at_most = self.protocol_of(0)

    def draw(self, slot: int, seed: tuple[int, int]) -> None:
        """Draw a slot's values. Each follows from the episode's `seed` and its own name, whatever else is drawn."""
        for name, (low, high) in self._protocol.randomize:
            share = stable_seed(*seed, "randomize", name) / 2**63
            if name in _LENSES:
                share = min(int(share * _LENS_COUNT) / (_LENS_COUNT - 1), 1)
            self.drawn[name][slot] = low + share * (high - low)
            self._protocols.pop(slot, None)

    def column(self, name: str) -> np.ndarray:
        """Return a setting's value in each slot. A limit that is None is infinite."""
        if name in self.drawn:
            return self.drawn[name]
        value = getattr(self._protocol, name)
        return np.full(self._count, np.inf if value is None else float(value))

    def of(self, slot: int) -> dict[str, float]:
        """Return the values that were drawn for a slot."""
        return {name: column.item(slot) for name, column in self.drawn.items()}

    def protocol_of(self, slot: int) -> Protocol:
        """Return the protocol with a slot's values in place of `randomize`."""
        if self.drawn and slot not in self._protocols:
            self._protocols[slot] = self._protocol.override(self.of(slot) | {"randomize": ()})
        return self._protocols.get(slot, self._protocol)
