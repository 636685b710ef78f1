"""A split's episodes, the scenes that they are in, and the order in which `reset` goes through them."""

import bisect
import contextlib
import functools
import itertools
import operator
import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeVar, overload

import numpy as np

from navarena_gym.core.errors import SettingError, UnknownEpisodeError
from navarena_gym.core.settings import describe_choices
from navarena_gym.datasets.episode import Episode, names_scene, scene_name
from navarena_gym.scenes.cache import SceneCache
from navarena_gym.scenes.scene import Scene
from navarena_gym.storage.json_files import id_as_text

SceneFinder = Callable[..., Scene]  # It takes a scene's id, and its dataset config if the episodes name one.

Value = TypeVar("Value")

# Training splits hold tens of thousands of episodes a scene. An agent should see other scenes before it has done all.
_MOST_EPISODES_A_VISIT = 1000

_MOST_BYTES = 500_000_000
_BYTES_AN_EPISODE = 1000  # Of its Python objects, without the data of its arrays.

# Keys hold the digests of the files, so a file that is saved again is read again. What a dataset or a running
# environment refers to stays shared, even beyond the limit.
EPISODE_CACHE = SceneCache()


@dataclass(frozen=True)
class DatasetInfo:
    """What is known about a split apart from its episodes.

    Attributes:
        name: The dataset's name, as results show it.
        split: The split's name.
        generated: Whether the episodes are in generated houses, and so are not a published benchmark's.
        files: The files that the episodes and their ground truth come from.
        vocabulary: The words that instruction tokens index.
        categories: ObjectNav's id for each category.
        release: The published release that the episodes were recognised as, by their content.
    """

    name: str
    split: str
    generated: bool = False
    files: tuple[Path, ...] = ()
    vocabulary: tuple[str, ...] | None = None
    categories: Mapping[str, int] | None = None
    release: str | None = None


class Dataset(Sequence[Episode]):
    """A sequence of episodes that is loaded a scene at a time. A subclass implements `episodes_in`.

    Attributes:
        endless: Whether the split has more scenes than can be gone through, so that they are drawn at random.
        grouped_by_scene: Whether iterating gives all episodes of one scene before those of the next.
        scene_configs: The `scene_dataset_config` of each scene whose episodes name one.
    """

    scene_configs: Mapping[str, str] = MappingProxyType({})
    endless = False
    grouped_by_scene = True

    def __init__(self, info: DatasetInfo, scene_ids: Sequence[str], find_scene: SceneFinder) -> None:
        self.info = info
        self.scene_ids = scene_ids
        self._find_scene = find_scene

    @abstractmethod
    def episodes_in(self, scene_index: int) -> Sequence[Episode]:
        """Return the episodes of the scene at this place in `scene_ids`. The caller must not change them."""

    def ids_in(self, scene_index: int) -> Iterable[str]:
        """Return the ids of a scene's episodes. A subclass overrides this if it can tell without making them."""
        return (episode.episode_id for episode in self.episodes_in(scene_index))

    def count_in(self, scene_index: int) -> int:
        """Return how many episodes a scene has. A subclass overrides this if it can tell without loading them."""
        return len(self.episodes_in(scene_index))

    def draw_scene(self, rng: np.random.Generator) -> int:
        """Return the index of the next scene to visit in an endless split."""
        return int(rng.integers(len(self.scene_ids)))

    def scene(self, scene_id: str) -> Scene:
        """Return a scene. Neither its mesh nor its navmesh is loaded yet."""
        config = self.scene_configs.get(scene_id)
        return self._find_scene(scene_id, config) if config else self._find_scene(scene_id)

    def remarks(self, scene_id: str) -> Sequence[str]:
        """Return a sentence for each thing that a user may not expect of how the episodes of `scene_id` were made."""
        return ()

    def find(self, episode_id: object, scene_id: str | None = None) -> Episode:
        """Return the one episode that has an id.

        Args:
            episode_id: The id, as text or a number.
            scene_id: The id or name of its scene. It is needed only if several scenes use the episode's id.

        Raises:
            UnknownEpisodeError: No episode fits, or more than one does.
        """
        episode_id = id_as_text("episode_id", episode_id)
        found = self._with_id(episode_id, None if scene_id is None else id_as_text("scene_id", scene_id))
        if len(found) == 1:
            return found[0]
        where = f"split {self.info.split!r}" + (f", scene {scene_id!r}" if scene_id is not None else "")
        if not found:
            raise UnknownEpisodeError(f"There is no episode {episode_id!r} in {where}")
        scenes = ", ".join(episode.scene_id for episode in found[:5])
        raise UnknownEpisodeError(
            f"Episode {episode_id!r} is in several scenes of {where}: pass a scene_id (such as {scenes})"
        )

    def __len__(self) -> int:
        return self._scene_ends[-1]

    @overload
    def __getitem__(self, index: int) -> Episode: ...
    @overload
    def __getitem__(self, index: slice) -> list[Episode]: ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._at(position) for position in range(len(self))[index]]
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"Episode index {index} is out of range: split {self.info.split!r} has {len(self):,}")
        return self._at(index % len(self))

    def __iter__(self) -> Iterator[Episode]:
        for scene_index in range(len(self.scene_ids)):
            yield from self.episodes_in(scene_index)

    def _at(self, index: int) -> Episode:
        scene_index = bisect.bisect_right(self._scene_ends, index)
        return self.episodes_in(scene_index)[index - (self._scene_ends[scene_index - 1] if scene_index else 0)]

    def _with_id(self, episode_id: str, scene: str | None) -> list[Episode]:
        found = (
            episode
            for index, scene_id in enumerate(self.scene_ids)
            if scene is None or names_scene(scene, scene_id)
            for episode in self.episodes_in(index)
            if episode.episode_id == episode_id
        )
        return list(itertools.islice(found, 2))  # Two show that the id is ambiguous, and more would cost more files.

    @functools.cached_property
    def _scene_ends(self) -> Sequence[int]:
        return list(itertools.accumulate(map(self.count_in, range(len(self.scene_ids)))))


class EpisodeList(Dataset):
    """Episodes that are held in memory, in the order given."""

    grouped_by_scene = False

    def __init__(
        self,
        info: DatasetInfo,
        episodes: Iterable[Episode],
        find_scene: SceneFinder,
        scenes: Sequence[str] | None = None,
    ) -> None:
        everything = list(episodes)
        scene_ids = keep_scenes(list(dict.fromkeys(episode.scene_id for episode in everything)), scenes)
        super().__init__(info, scene_ids, find_scene)
        self._by_scene: dict[str, list[Episode]] = {scene_id: [] for scene_id in scene_ids}
        self._by_id: dict[str, list[Episode]] = {}
        self._episodes = [episode for episode in everything if episode.scene_id in self._by_scene]
        for episode in self._episodes:
            self._by_scene[episode.scene_id].append(episode)
            self._by_id.setdefault(episode.episode_id, []).append(episode)

    def episodes_in(self, scene_index: int) -> Sequence[Episode]:
        return self._by_scene[self.scene_ids[scene_index]]

    def __iter__(self) -> Iterator[Episode]:
        return iter(self._episodes)

    def _at(self, index: int) -> Episode:
        return self._episodes[index]

    def _with_id(self, episode_id: str, scene: str | None) -> list[Episode]:
        return [
            episode
            for episode in self._by_id.get(episode_id, ())
            if scene is None or names_scene(scene, episode.scene_id)
        ]


def keep_scenes(scene_ids: Sequence[str], wanted: Sequence[str] | None) -> Sequence[str]:
    """Apply an environment's `scenes` argument, `wanted`. The split's order is kept, and None keeps all."""
    if wanted is None:
        return scene_ids
    wanted = [id_as_text("a scene's name", name) for name in wanted]
    for name in wanted:
        if not any(names_scene(name, scene_id) for scene_id in scene_ids):
            raise SettingError(f"The split has no scene {name!r}. {describe_choices(name, map(scene_name, scene_ids))}")
    return [scene_id for scene_id in scene_ids if any(names_scene(name, scene_id) for name in wanted)]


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


class EpisodeOrder:
    """An endless iterator over a split, shuffled but grouped by scene, since changing scenes is slow.

    Each pass has every episode once. An endless split has no passes, and its scenes are drawn at random. `per_visit` is
    the most episodes to take from a scene before moving on. The rest come later in the pass.
    """

    def __init__(self, dataset: Dataset, rng: np.random.Generator, per_visit: int | None = None) -> None:
        self._dataset, self._rng, self._per_visit = dataset, rng, per_visit or _MOST_EPISODES_A_VISIT
        self._visits: list[tuple[int, int, int]] = []  # Scene, seed of its shuffle, episodes already taken.
        self._episodes: Sequence[Episode] = ()
        self._waiting: list[int] = []
        self._prepared: Episode | None = None

    def __next__(self) -> Episode:
        while not self._waiting:
            if not self._visits:
                self._plan_pass()
            self._visit(*self._visits.pop())
        index, prepared, self._prepared = self._waiting.pop(), self._prepared, None
        return prepared or self._episodes[index]

    def prepare(self) -> None:
        """Make the next episode of this scene now, if it has yet to be sampled. An error waits until it is due."""
        if self._waiting:
            with contextlib.suppress(Exception):
                self._prepared = self._episodes[self._waiting[-1]]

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
