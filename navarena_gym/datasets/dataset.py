"""A split's episodes, and the scenes that they are in."""

import bisect
import functools
import itertools
import operator
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, overload

import numpy as np

from navarena_gym.core.errors import SettingError, UnknownEpisodeError
from navarena_gym.core.settings import describe_choices
from navarena_gym.datasets.episode import Episode, names_scene, scene_name
from navarena_gym.scenes.scene import Scene
from navarena_gym.storage.json_files import id_as_text

SceneFinder = Callable[..., Scene]  # It takes a scene's id, and its dataset config if the episodes name one.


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

    Args:
        info: What is known about the split.
        scene_ids: Its scenes, in order.
        find_scene: Turns a scene id into its scene.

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
        """Return the episodes of one scene, which the caller must not change.

        Args:
            scene_index: The scene's place in `scene_ids`.
        """

    def ids_in(self, scene_index: int) -> Iterable[str]:
        """Return the ids of a scene's episodes. A subclass overrides this if it can tell without making them.

        Args:
            scene_index: The scene's place in `scene_ids`.
        """
        return (episode.episode_id for episode in self.episodes_in(scene_index))

    def count_in(self, scene_index: int) -> int:
        """Return how many episodes a scene has. A subclass overrides this if it can tell without loading them.

        Args:
            scene_index: The scene's place in `scene_ids`.
        """
        return len(self.episodes_in(scene_index))

    def draw_scene(self, rng: np.random.Generator) -> int:
        """Return the index of the next scene to visit in an endless split.

        Args:
            rng: The generator to draw from.
        """
        return int(rng.integers(len(self.scene_ids)))

    def scene(self, scene_id: str) -> Scene:
        """Return a scene. Neither its mesh nor its navmesh is loaded yet.

        Args:
            scene_id: One of `scene_ids`.
        """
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
    """Episodes that are held in memory, in the order given.

    Args:
        info: What is known about the split.
        episodes: The episodes.
        find_scene: Turns a scene id into its scene.
        scenes: The names of the scenes to keep, or None for all.
    """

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
    """Apply an environment's `scenes` argument.

    Args:
        scene_ids: The scenes of a split.
        wanted: The ids or names of the scenes to keep, or None for all.

    Returns:
        The wanted ones of `scene_ids`, in their own order.

    Raises:
        SettingError: A name fits no scene.
    """
    if wanted is None:
        return scene_ids
    wanted = [id_as_text("a scene's name", name) for name in wanted]
    for name in wanted:
        if not any(names_scene(name, scene_id) for scene_id in scene_ids):
            raise SettingError(f"The split has no scene {name!r}. {describe_choices(name, map(scene_name, scene_ids))}")
    return [scene_id for scene_id in scene_ids if any(names_scene(name, scene_id) for name in wanted)]
