"""Lists what a split's `content/` folder holds, without parsing its files."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from navarena_gym.datasets.episode import relative_scene_id
from navarena_gym.datasets.habitat.reader import EpisodeFile, scene_config
from navarena_gym.datasets.locating import child
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.storage.disk_cache import cached_arrays
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.files import file_digest
from navarena_gym.storage.json_files import json_files, json_stem, read_unpacked

_INDEX_VERSION = 2
_SCENE_ID = re.compile(rb'"scene_id"\s*:\s*("[^"\\]*(?:\\.[^"\\]*)*")')
_SCENE_CONFIG = re.compile(_SCENE_ID.pattern.replace(b"scene_id", b"scene_dataset_config"))
_INNER_EPISODE = re.compile(rb':\s*\{\s*"(?:episode_id|scene_id)"')


class FileIndex(NamedTuple):
    """What an episode file holds.

    Attributes:
        counts: The number of episodes by scene id, with the scenes in the order of their first episodes.
        scene_configs: The `scene_dataset_config` of each scene whose episodes name one.
    """

    counts: Mapping[str, int]
    scene_configs: Mapping[str, str]


def content_files(path: Path, file: EpisodeFile) -> list[Path]:
    """Return the files of the `content/` folder beside `path`, in Habitat's order.

    A file of episodes that only lies beside the split's own, such as a chosen subset, has none.
    """
    splits_own = json_files(path.parent).get(path.parent.name.lower(), path)
    folder = child(path.parent, file.content_folder)
    if not folder.is_dir() or (file.episodes and json_stem(splits_own) != json_stem(path)):
        return []
    # Two scenes' names may differ only in case. Of a file's plain and gzipped forms, the gzipped one sorts last.
    by_stem = {stem: inner for inner in sorted(folder.iterdir()) if (stem := json_stem(inner))}
    return [inner for stem, inner in by_stem.items() if not stem.lower().endswith("_gt")]


def count_episodes(paths: Sequence[Path], parse: Callable[[Path], EpisodeFile]) -> list[FileIndex]:
    """Count each file's episodes by scene, through the cache folder. `parse` reads any that defies a search."""

    def count() -> PackedArrays:
        indexes = [_search(path) or _index_of(parse(path)) for path in paths]
        return PackedArrays.of([np.frombuffer(json.dumps(indexes).encode(), np.uint8)])

    digests = []
    for path in paths:
        with while_reading(path):
            digests.append(file_digest(path))
    stored = cached_arrays("episode-counts", f"{_INDEX_VERSION} {digests}", count)
    return list(map(FileIndex._make, json.loads(stored.section(0, np.uint8).tobytes())))


def _index_of(file: EpisodeFile) -> FileIndex:
    return FileIndex(Counter(episode.scene_id for episode in file.episodes), file.scene_configs)


def _search(path: Path) -> FileIndex | None:
    """Return nothing where the search may be wrong: in another encoding, or if more than episodes have these keys."""
    text = read_unpacked(path)
    written = Counter(_SCENE_ID.findall(text))
    if not written.total() == text.count(b'"episode_id"') == text.count(b'"start_position"'):
        return None
    configs = set(_SCENE_CONFIG.findall(text))
    if not written or len(configs) > 1 or _INNER_EPISODE.search(text):
        return None
    counts: Counter[str] = Counter()
    with while_reading(path, "a scene_id"):
        for scene_id, count in written.items():
            counts[relative_scene_id(json.loads(scene_id))] += count
        config = scene_config(json.loads(configs.pop())) if configs else None
    return FileIndex(counts, dict.fromkeys(counts, config) if config else {})
