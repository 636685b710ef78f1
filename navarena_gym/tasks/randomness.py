"""The random numbers of noise, sensors and tasks."""

from typing import NamedTuple

import numpy as np

from navarena_gym.core.seeds import stable_seed
from navarena_gym.tasks.history import History


class EpisodeSeed(NamedTuple):
    """All that an episode's random numbers depend on."""

    seed: int  # As last given to `reset`.
    number: int  # Of episodes begun since then.


class Generators:
    """Makes a generator for each use, from the episode's seed, the step count and the user's name.

    No generator outlives the call that it was made for. So observing twice gives the same noise, a restored state gives
    the same next steps, and one sensor's draws never shift another's.

    Args:
        history: Gives the step counts.
    """

    def __init__(self, history: History) -> None:
        self._history = history
        self.episode_seeds: dict[int, EpisodeSeed] = {}
        self._call = ""
        self._in_use: dict[tuple[int, str], np.random.Generator] = {}

    def seed(self, slot: int, seed: int | None) -> None:
        """Start a slot's episodes over from `seed`. With None, the operating system picks one."""
        entropy = np.random.SeedSequence(seed).entropy
        assert isinstance(entropy, int)
        self.episode_seeds[slot] = EpisodeSeed(entropy, 0)

    def next_episode(self, slot: int) -> None:
        """Give the slot's next episode other numbers than its last."""
        if slot not in self.episode_seeds:
            self.seed(slot, None)
        seed, number = self.episode_seeds[slot]
        self.episode_seeds[slot] = EpisodeSeed(seed, number + 1)

    def start_call(self, call: str) -> None:
        """Forget the generators of the last call. `call` is `reset`, `step` or `observe`."""
        self._call = call
        self._in_use.clear()

    def for_this_call(self, slot: int, user: str) -> np.random.Generator:
        """Return the generator that `user` draws from until the next `start_call`."""
        if (slot, user) not in self._in_use:
            self._in_use[slot, user] = self.new(slot, user, self._call)
        return self._in_use[slot, user]

    def new(self, slot: int, *purpose: object) -> np.random.Generator:
        """Return a generator that is the same whenever the slot's episode, its step count and `purpose` are."""
        steps = self._history.progress["steps"].item(slot)
        return np.random.default_rng(stable_seed(*self.episode_seeds[slot], steps, *purpose))
