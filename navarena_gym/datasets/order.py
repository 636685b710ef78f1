"""The order in which `reset` goes through a split."""

from collections.abc import Sequence

import numpy as np

from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import Episode

# Training splits hold tens of thousands of episodes a scene. An agent should see other scenes before it has done all.
_MOST_EPISODES_A_VISIT = 1000


class EpisodeOrder:
    """An endless iterator over a split, shuffled but grouped by scene, since changing scenes is slow.

    Each pass has every episode once. An endless split has no passes, and its scenes are drawn at random.

    Args:
        dataset: The split.
        rng: The generator that decides the order.
        per_visit: The most episodes to take from a scene before moving on. The rest come later in the pass.
    """

    def __init__(self, dataset: Dataset, rng: np.random.Generator, per_visit: int | None = None) -> None:
        self._dataset, self._rng, self._per_visit = dataset, rng, per_visit or _MOST_EPISODES_A_VISIT
        self._visits: list[tuple[int, int, int]] = []  # Scene, seed of its shuffle, episodes already taken.
        self._episodes: Sequence[Episode] = ()
        self._waiting: list[int] = []

    def __next__(self) -> Episode:
        while not self._waiting:
            if not self._visits:
                self._plan_pass()
            self._visit(*self._visits.pop())
        return self._episodes[self._waiting.pop()]

    def _plan_pass(self) -> None:
        dataset, rng = self._dataset, self._rng
        scenes = [dataset.draw_scene(rng)] if dataset.endless else rng.permutation(len(dataset.scene_ids)).tolist()
        self._visits = [(scene, int(rng.integers(1 << 62)), 0) for scene in scenes]

    def _visit(self, scene: int, seed: int, taken: int) -> None:
        episodes = self._episodes = self._dataset.episodes_in(scene)
        chosen = np.random.default_rng(seed).permutation(len(episodes))[taken : taken + self._per_visit]
        self._waiting = chosen.tolist()
        if taken + len(chosen) < len(episodes) and not self._dataset.endless:
            self._visits.insert(0, (scene, seed, taken + len(chosen)))
