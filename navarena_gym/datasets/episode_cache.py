"""The episodes that this process has parsed, which all of its environments share."""

import os
from collections.abc import Iterable
from typing import Any

from navarena_gym.datasets.episode import Episode
from navarena_gym.scenes.cache import SceneCache

_MOST_BYTES = 500_000_000
_BYTES_AN_EPISODE = 1000  # Of its Python objects, without the data of its arrays.

# Keys hold the digests of the files, so a file that is saved again is read again. What a dataset or a running
# environment refers to stays shared, even beyond the limit.
EPISODE_CACHE = SceneCache()
EPISODE_CACHE.set_limit(_MOST_BYTES)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=EPISODE_CACHE.renew_lock)


class CachedEpisodes(list[Episode]):
    """A list of episodes as an entry of `EPISODE_CACHE`. It is shared, so it must not be changed.

    It keeps alive its `sources`, the entries that the episodes were taken from.

    Attributes:
        nbytes: Roughly the memory that the episodes take.
    """

    def __init__(self, episodes: Iterable[Episode], sources: Iterable[Any] = ()) -> None:
        super().__init__(episodes)
        self._sources = tuple(sources)
        self.nbytes = sum(entry.nbytes for entry in self._sources) or estimated_bytes(self)


def estimated_bytes(episodes: Iterable[Episode]) -> int:
    """Estimate the memory that episodes take. An array that several of them share is counted once."""
    total, arrays = 0, {}
    for episode in episodes:
        total += _BYTES_AN_EPISODE + len(episode.instruction or "")
        walk = episode.ground_truth.locations if episode.ground_truth else None
        later = (subgoal.goals for subgoal in episode.subgoals)
        for array in (episode.goals, episode.instruction_tokens, episode.reference_path, walk, *later):
            if array is not None:
                arrays[id(array)] = array.nbytes
    return total + sum(arrays.values())
