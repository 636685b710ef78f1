"""Datasets made from episode files: read whole, or a scene at a time from a `content/` folder."""

import dataclasses
import functools
import json
import re
from collections.abc import Sequence
from pathlib import Path

from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.datasets.dataset import Dataset, DatasetInfo, EpisodeList, SceneFinder, keep_scenes
from navarena_gym.datasets.episode import Episode, relative_scene_id
from navarena_gym.datasets.habitat.fingerprints import recognised_release
from navarena_gym.datasets.habitat.reader import EpisodeFile, ground_truth_file, read_episode_file
from navarena_gym.storage.json_files import json_files, unpacked_blocks

_SCENE_ID = re.compile(rb'"scene_id"\s*:\s*("(?:[^"\\]|\\.)*")')


def open_episode_files(
    name: str,
    split: str,
    paths: Sequence[Path],
    find_scene: SceneFinder,
    scenes: Sequence[str] | None = None,
    language: str | None = None,
) -> Dataset:
    files = [read_episode_file(path) for path in paths]
    episodes = _joined(files)
    release = recognised_release(episodes)
    if language:
        episodes = [episode for episode in episodes if str(episode.language).partition("-")[0] == language]
        if not episodes:
            raise SettingError(f"{paths[0]} has no episodes in language {language!r}")
    sources = (*paths, *filter(None, map(ground_truth_file, paths)))
    info = DatasetInfo(name, split, files[0].generated, sources, files[0].vocabulary, files[0].categories, release)
    if episodes:
        return EpisodeList(info, episodes, find_scene, scenes)
    content = paths[0].parent / "content"
    by_scene = {scene_id: path for path in json_files(content).values() if (scene_id := _first_scene_id(path))}
    if not by_scene:
        raise FileFormatError(paths[0], f"it has no episodes, and there are none in {content}")
    kept = {scene_id: by_scene[scene_id] for scene_id in keep_scenes(list(by_scene), scenes)}
    return ContentFolder(dataclasses.replace(info, files=(*sources, *kept.values())), kept, find_scene)


def _joined(files: Sequence[EpisodeFile]) -> list[Episode]:
    """Keys stay unique: a follower's episode that has the id of a guide's gets its role appended."""
    joined: dict[tuple[str, str], Episode] = {}
    for episode in (episode for file in files for episode in file.episodes):
        if episode.key in joined:
            episode = dataclasses.replace(episode, episode_id=f"{episode.episode_id}-follower")
        joined[episode.key] = episode
    return list(joined.values())


class ContentFolder(Dataset):
    """One file a scene. Training splits hold millions of episodes, so only the last few files stay in memory."""

    def __init__(self, info: DatasetInfo, files: dict[str, Path], find_scene: SceneFinder) -> None:
        super().__init__(info, list(files), find_scene)
        self._files = list(files.values())

    def episodes_in(self, scene_index: int) -> Sequence[Episode]:
        path = self._files[scene_index]
        return _read_recent(path, path.stat().st_mtime_ns).episodes


@functools.lru_cache(maxsize=4)
def _read_recent(path: Path, modified: int) -> EpisodeFile:
    return read_episode_file(path)


def _first_scene_id(path: Path) -> str | None:
    """Which scene a file is for, usually without reading more than its start; None if it has no episodes."""
    tail = b""
    for block in unpacked_blocks(path):
        if match := _SCENE_ID.search(tail + block):
            try:
                return relative_scene_id(json.loads(match[1]))
            except ValueError:
                break
        tail = block[-4096:]
    return next((episode.scene_id for episode in read_episode_file(path).episodes), None)
