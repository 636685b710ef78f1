"""A split that is one file of up to millions of episodes."""

from collections.abc import Iterator, Sequence

import numpy as np

from navarena_gym.core.computed import Computed
from navarena_gym.core.errors import SettingError
from navarena_gym.datasets.dataset import Dataset, DatasetInfo, SceneFinder, keep_scenes
from navarena_gym.datasets.episode import Episode, names_scene
from navarena_gym.datasets.stored_episodes import StoredEpisodes


class LargeSplit(Dataset):
    """Behaves like a split that was read whole, but holds only the places of its episodes.

    Args:
        info: What is known about the split.
        stored: All of its episodes.
        find_scene: Turns a scene id into its scene.
        scenes: The names of the scenes to keep, or None for all.
        language: The language to keep, or None for all.

    Raises:
        SettingError: No episode is in `language`, or in one of `scenes`.
    """

    grouped_by_scene = False

    def __init__(
        self,
        info: DatasetInfo,
        stored: StoredEpisodes,
        find_scene: SceneFinder,
        scenes: Sequence[str] | None,
        language: str | None,
    ) -> None:
        is_wanted = np.array([not language or tag.partition("-")[0] == language for tag in stored.languages])
        places = np.flatnonzero(is_wanted[stored.language_numbers])
        if not len(places):
            raise SettingError(f"{info.files[0]} has no episodes in language {language!r}")
        places = places[np.argsort(stored.scene_numbers[places], kind="stable")]
        groups = np.split(places, np.flatnonzero(np.diff(stored.scene_numbers[places])) + 1)
        groups.sort(key=lambda group: group[0])
        self._by_scene = {stored.scene_ids[stored.scene_numbers[group[0]]]: group for group in groups}
        super().__init__(info, keep_scenes(list(self._by_scene), scenes), find_scene)
        self._stored = stored
        self._places = np.sort(np.concatenate([self._by_scene[scene_id] for scene_id in self.scene_ids]))

    def episodes_in(self, scene_index: int) -> Sequence[Episode]:
        return Computed(self._stored.__getitem__, self._by_scene[self.scene_ids[scene_index]])

    def __iter__(self) -> Iterator[Episode]:
        return map(self._stored.__getitem__, self._places)

    def _at(self, index: int) -> Episode:
        return self._stored[self._places[index]]

    def _with_id(self, episode_id: str, scene: str | None) -> list[Episode]:
        places = np.intersect1d(self._stored.places_of(episode_id), self._places, assume_unique=True).astype(int)
        found = map(self._stored.__getitem__, places)
        return [episode for episode in found if scene is None or names_scene(scene, episode.scene_id)]
