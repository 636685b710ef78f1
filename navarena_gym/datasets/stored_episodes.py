"""Splits of up to millions of episodes. They are mapped from the cache folder, and each is made when asked for."""

import io
import pickle
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.datasets.dataset import Computed, Dataset, DatasetInfo, SceneFinder, keep_scenes
from navarena_gym.datasets.episode import Episode, Subgoal, names_scene
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.kernels.source_digest import source_digest
from navarena_gym.storage.disk_cache import cached_arrays

_HEADER, _RECORDS, _RECORD_ENDS, _SCENE_NUMBERS, _LANGUAGE_NUMBERS, _ID_HASHES = range(6)
_READER = "navarena_gym.datasets.file_datasets"


class StoredEpisodes(Sequence[Episode]):
    """Episodes that are parsed once on a machine, and take almost no memory.

    `key` covers all that they depend on, apart from this project's code. `parse` returns them and anything else to keep
    with them, and is called only if they are not stored yet.

    Attributes:
        notes: What else `parse` returned.
        scene_ids: The scenes, in the order of their first episodes.
        scene_numbers: Each episode's place in `scene_ids`.
        languages: The values of `Episode.language`.
        language_numbers: Each episode's place in `languages`.
        nbytes: Roughly the memory that is not mapped.
        is_mapped: Whether it holds a file open.
    """

    def __init__(self, key: str, parse: Callable[[], tuple[Sequence[Episode], Any]]) -> None:
        versions = source_digest(_READER), np.__version__
        packed = cached_arrays("episodes", f"{key} {versions}", lambda: _pack(*parse()))
        header = packed.section(_HEADER, np.uint8)
        self.notes, self.scene_ids, self.languages, self._shared = pickle.loads(header.data)
        self._records, self._ends = packed.section(_RECORDS, np.uint8), packed.section(_RECORD_ENDS, np.int64)
        self.scene_numbers = packed.section(_SCENE_NUMBERS, np.int32)
        self.language_numbers = packed.section(_LANGUAGE_NUMBERS, np.int32)
        self._id_hashes = packed.section(_ID_HASHES, np.uint32)
        self.is_mapped = packed.is_mapped
        self.nbytes = header.nbytes if packed.is_mapped else packed.nbytes

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        place = range(len(self))[index]
        record = self._records[self._ends[place - 1] if place else 0 : self._ends[place]]
        unpickler = pickle.Unpickler(io.BytesIO(record.data))
        unpickler.persistent_load = self._shared.__getitem__  # type: ignore[method-assign]
        return unpickler.load()

    def __iter__(self) -> Iterator[Episode]:
        return map(self.__getitem__, range(len(self)))

    def places_of(self, episode_id: str) -> list[int]:
        """Return the index of each episode that has an `episode_id`."""
        candidates = np.flatnonzero(self._id_hashes == _hash(episode_id)).tolist()
        return [place for place in candidates if self[place].episode_id == episode_id]


def _pack(episodes: Sequence[Episode], notes: Any) -> PackedArrays:
    # Thousands of episodes look for the same objects, whose view points are stored and loaded once.
    shared = {id(part): part for episode in episodes for part in _view_points(episode)}
    numbers = {address: number for number, address in enumerate(shared)}
    records, ends = io.BytesIO(), np.empty(len(episodes), np.int64)
    for place, episode in enumerate(episodes):
        pickler = pickle.Pickler(records, pickle.HIGHEST_PROTOCOL)
        if shared:
            pickler.persistent_id = lambda part: numbers.get(id(part))  # type: ignore[method-assign]
        pickler.dump(episode)
        ends[place] = records.tell()
    scene_ids, scene_numbers = _numbered([episode.scene_id for episode in episodes])
    languages, language_numbers = _numbered([str(episode.language) for episode in episodes])
    header = pickle.dumps((notes, scene_ids, languages, list(shared.values())), pickle.HIGHEST_PROTOCOL)
    hashes = np.array([_hash(episode.episode_id) for episode in episodes], np.uint32)
    texts = np.frombuffer(header, np.uint8), np.frombuffer(records.getbuffer(), np.uint8)
    return PackedArrays.of([*texts, ends, scene_numbers, language_numbers, hashes])


def _view_points(goal: Episode | Subgoal) -> Iterator[object]:
    if goal.goal_objects:
        yield from (goal.goals, *goal.goal_objects)
    for subgoal in goal.subgoals if isinstance(goal, Episode) else ():
        yield from _view_points(subgoal)


def _numbered(values: list[str]) -> tuple[list[str], np.ndarray]:
    numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
    return list(numbers), np.array([numbers[value] for value in values], np.int32)


def _hash(episode_id: str) -> int:
    return zlib.crc32(episode_id.encode(errors="replace"))


class LargeSplit(Dataset):
    """Behaves like a split that was read whole, but holds only the places of its episodes."""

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
