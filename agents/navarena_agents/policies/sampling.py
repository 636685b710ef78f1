"""Draws each episode's actions from a generator of its own, so that they do not depend on the rest of a batch."""

from collections.abc import Sequence

import numpy as np
import torch


class Noise:
    """A generator on the CPU for each slot, whose draws are those of `torch.multinomial` and `torch.normal`."""

    def __init__(self) -> None:
        self._generators: dict[int, torch.Generator] = {}

    def seed(self, slot: int, seed: int) -> None:
        self._generators[slot] = torch.Generator().manual_seed(seed)

    def draw(self, slots: Sequence[int], width: int, is_discrete: bool) -> np.ndarray:
        """Return `width` numbers for each of `slots`: exponential ones to divide chances by, or normal ones."""
        noise = torch.empty(len(slots), width)
        fill = torch.Tensor.exponential_ if is_discrete else torch.Tensor.normal_
        for slot, row in zip(slots, noise.unbind()):
            fill(row, generator=self._generators[slot])
        return noise.numpy()
