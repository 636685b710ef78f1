"""Datasets made from episode files: read whole, or a scene at a time from a `content/` folder."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from pathlib import Path

from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.datasets.dataset import (
    EPISODE_CACHE,
    CachedEpisodes,
    Dataset,
    DatasetInfo,
    EpisodeList,
    SceneFinder,
    keep_scenes,
)
from navarena_gym.datasets.episode import Episode
from navarena_gym.datasets.habitat.content_folder import content_files, count_episodes
from navarena_gym.datasets.habitat.reader import EpisodeFile, ground_truth_file, read_episode_file, with_unique_ids
from navarena_gym.datasets.releases import recognised_release
from navarena_gym.datasets.stored_episodes import LargeSplit, StoredEpisodes
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.files import file_digest

# From these sizes on, parsed episodes are kept in the cache folder and not in memory.
_LARGE_SPLIT_BYTES = 10_000_000
_LARGE_SCENE_EPISODES = 5000


def open_episode_files(
    name: str,
    split: str,
    paths: Sequence[Path],
    find_scene: SceneFinder,
    scenes: Sequence[str] | None = None,
    language: str | None = None,
) -> Dataset:
    """Open a split in the format of habitat-lab and VLN-CE: its file or RxR-CE's file of each role, and any `content/`.

    A file is parsed when it is first needed, and is then shared by every dataset of the process.
    """
    sources = (*paths, *filter(None, map(ground_truth_file, paths)))
    if sum(map(_size_of, sources)) >= _LARGE_SPLIT_BYTES:
        stored = _stored_split(paths, sources)
        first, configs, release = stored.notes
        if len(stored) and not content_files(paths[0], first):
            info = DatasetInfo(
                name, split, first.generated, sources, first.vocabulary, first.categories, release=release
            )
            large = LargeSplit(info, stored, find_scene, scenes, language)
            large.scene_configs = configs
            return large
    files = [_parsed(path) for path in paths]
    info = DatasetInfo(name, split, files[0].generated, sources, files[0].vocabulary, files[0].categories)
    episodes = EPISODE_CACHE.get(("split", *map(_version_of, sources)), lambda: _JoinedFiles(files))
    configs = _scene_configs(files)
    if content := content_files(paths[0], files[0]):
        folder = ContentFolder(info, episodes, content, find_scene, scenes)
        folder.scene_configs = configs = {**folder.scene_configs, **configs}
        if not language:
            return folder
        info, episodes = folder.info, _JoinedFiles([EpisodeFile(list(folder))])
    if not episodes:
        raise FileFormatError(paths[0], f"it has no episodes, and there are none in {files[0].content_folder}/")
    whole = WholeSplit(dataclasses.replace(info, release=episodes.release), episodes, find_scene, scenes, language)
    whole.scene_configs = configs
    return whole


class WholeSplit(EpisodeList):
    """A split whose files have been read whole."""

    def __init__(
        self,
        info: DatasetInfo,
        episodes: CachedEpisodes,
        find_scene: SceneFinder,
        scenes: Sequence[str] | None,
        language: str | None,
    ) -> None:
        self._cache_entry = episodes  # The cache shares it, however large, for as long as something refers to it.
        kept = [episode for episode in episodes if not language or str(episode.language).partition("-")[0] == language]
        if not kept:
            raise SettingError(f"{info.files[0]} has no episodes in language {language!r}")
        super().__init__(info, kept, find_scene, scenes)


class ContentFolder(Dataset):
    """A split with a `content/` folder. It may hold millions of episodes, so a file is parsed only when it is needed.

    There is usually one file a scene, but a scene may be spread over several, and a file may mix scenes. The split's
    own file usually has no episodes.
    """

    def __init__(
        self,
        info: DatasetInfo,
        own_episodes: CachedEpisodes,
        paths: Sequence[Path],
        find_scene: SceneFinder,
        scenes: Sequence[str] | None = None,
    ) -> None:
        self._own_episodes, self._own_version = own_episodes, tuple(map(_version_of, info.files))
        self._counts: dict[str, int] = {}
        self._paths: dict[str, list[Path]] = {}
        for episode in own_episodes:
            self._counts[episode.scene_id] = self._counts.get(episode.scene_id, 0) + 1
        configs: dict[str, str] = {}
        for path, index in zip(paths, count_episodes(paths, _parsed)):
            configs |= index.scene_configs
            for scene_id, count in index.counts.items():
                self._counts[scene_id] = self._counts.get(scene_id, 0) + count
                self._paths.setdefault(scene_id, []).append(path)
        self.scene_configs = configs
        if not self._counts:
            raise FileFormatError(info.files[0], f"it has no episodes, and there are none in {paths[0].parent}")
        scene_ids = keep_scenes(list(self._counts), scenes)
        used = list(dict.fromkeys(path for scene_id in scene_ids for path in self._paths.get(scene_id, ())))
        if used and not own_episodes:  # A file with no episodes need not describe them either.
            first = _parsed(used[0])
            vocabulary, categories = info.vocabulary or first.vocabulary, info.categories or first.categories
            info = dataclasses.replace(info, generated=first.generated, vocabulary=vocabulary, categories=categories)
        super().__init__(dataclasses.replace(info, files=(*info.files, *used)), scene_ids, find_scene)

    def count_in(self, scene_index: int) -> int:
        return self._counts[self.scene_ids[scene_index]]

    def episodes_in(self, scene_index: int) -> Sequence[Episode]:
        scene_id = self.scene_ids[scene_index]
        paths = self._paths.get(scene_id, [])
        key = ("scene", scene_id, self._own_version, *map(_version_of, paths))

        def read() -> Sequence[Episode]:
            if self._counts[scene_id] < _LARGE_SCENE_EPISODES:
                return self._read_scene(scene_id, paths)
            sources = [*filter(None, map(ground_truth_file, paths)), *paths]
            digests = [digest for _, digest in (*self._own_version, *map(_version_of, sources))]
            return StoredEpisodes(f"{scene_id} {digests}", lambda: (self._read_scene(scene_id, paths), None))

        episodes = EPISODE_CACHE.get(key, read)
        if len(episodes) != self._counts[scene_id]:
            raise FileFormatError(
                ", ".join(map(str, paths)),
                f"there were {self._counts[scene_id]:,} episodes in {scene_id} when the split was opened, and there "
                f"are {len(episodes):,} now. Make the environment again.",
            )
        return episodes

    def _read_scene(self, scene_id: str, paths: Sequence[Path]) -> CachedEpisodes:
        files = [_parsed(path) for path in paths]
        parts = [self._own_episodes, *(file.episodes for file in files)]
        own, *others = ([episode for episode in part if episode.scene_id == scene_id] for part in parts)
        # Where files repeat an id, it stays with the split's own file or else the last one. Stored runs rely on that.
        own, *last_first = with_unique_ids([own, *reversed(others)])
        return CachedEpisodes(itertools.chain(own, *reversed(last_first)), files)


class _JoinedFiles(CachedEpisodes):
    """The episodes of a split's files. A follower's episode that has the id of a guide's gets its role appended."""

    def __init__(self, files: Sequence[EpisodeFile]) -> None:
        joined: dict[tuple[str, str], Episode] = {}
        for episode in (episode for file in files for episode in file.episodes):
            if episode.key in joined:
                episode = dataclasses.replace(episode, episode_id=f"{episode.episode_id}-follower")
            joined[episode.key] = episode
        super().__init__(joined.values(), files)

    @functools.cached_property
    def release(self) -> str | None:
        return recognised_release(self)


def _stored_split(paths: Sequence[Path], sources: Sequence[Path]) -> StoredEpisodes:
    def parse() -> tuple[Sequence[Episode], object]:
        files = list(map(read_episode_file, paths))
        episodes, first = _JoinedFiles(files), dataclasses.replace(files[0], episodes=files[0].episodes[:1])
        return episodes, (first, _scene_configs(files), episodes.release)

    key = f"{len(paths)} {[digest for _, digest in map(_version_of, sources)]}"
    return EPISODE_CACHE.get(("stored", key), lambda: StoredEpisodes(key, parse))


def _scene_configs(files: Sequence[EpisodeFile]) -> dict[str, str]:
    return {scene_id: config for file in files for scene_id, config in file.scene_configs.items()}


def _size_of(path: Path) -> int:
    with while_reading(path):
        return path.stat().st_size


def _parsed(path: Path) -> EpisodeFile:
    versions = map(_version_of, filter(None, [path, ground_truth_file(path)]))
    return EPISODE_CACHE.get(("file", *versions), lambda: read_episode_file(path))


def _version_of(path: Path) -> tuple[Path, str]:
    with while_reading(path):
        return path, file_digest(path)
