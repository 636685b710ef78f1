"""Reads NavArena's Parquet layout: one task folder, or all those of a dataset."""

import functools
import itertools
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError
from navarena_gym.core.settings import check_choice
from navarena_gym.datasets import fields
from navarena_gym.datasets.dataset import EPISODE_CACHE, CachedEpisodes, Dataset, DatasetInfo, SceneFinder, keep_scenes
from navarena_gym.datasets.episode import Episode
from navarena_gym.datasets.locating import PathArgument, user_path
from navarena_gym.datasets.parquet.episodes import episode_from, scene_path_of
from navarena_gym.datasets.parquet.schema import (
    EPISODES,
    FORMAT_VERSION,
    INFO,
    POSITION,
    as_record,
    chunk_folder,
    read_table,
)
from navarena_gym.scenes.houses.categories import GOAL_CATEGORIES
from navarena_gym.scenes.houses.house_scene import house_named
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.file_versions import version_of
from navarena_gym.storage.files import file_digest
from navarena_gym.storage.json_files import id_as_text, read_json

DATASET_META, SCENE_META = "dataset_meta.json", "scene_meta.json"
ALL_SPLITS = "all"
CATEGORIES = "object_categories"
_HELD_OUT_FIRST = ("val_unseen", "val", "val_seen", "test")


class ParquetDatasetReader:
    """Reads one task folder of NavArena's Parquet layout.

    Args:
        task_dir: The folder that holds `meta/episodes.parquet`.

    Attributes:
        folder: That folder, as an absolute path.
        info: The content of its `meta/info.json`, which is empty if there is no such file.

    Raises:
        DataNotFoundError: It is no task folder.
        FileFormatError: It was written in a later format.
    """

    def __init__(self, task_dir: PathArgument) -> None:
        self.folder = user_path(task_dir)
        self._file = self.folder / EPISODES
        if not self._file.is_file():
            raise DataNotFoundError(f"{self.folder} is no task folder: it has no {EPISODES}")
        with while_reading(self.folder / INFO, "the file"):
            self.info = read_json(self.folder / INFO) if (self.folder / INFO).is_file() else {}
            version = str(self.info.get("format_version", FORMAT_VERSION))
        if version.partition(".")[0] != FORMAT_VERSION.partition(".")[0]:
            raise FileFormatError(self.folder / INFO, f"its format {version!r} needs a later NavArena Gym")

    def read_episodes(self, split: str | None = None) -> list[dict[str, Any]]:
        """Return the episodes as NavArena's dictionaries, with Z up and without their trajectories.

        Args:
            split: The split to read, or None for all.
        """
        with while_reading(self._file, "an episode"):
            return [as_record(row) for row in self._rows(split)]

    def read_trajectory(self, episode_id: str | int) -> list[dict[str, Any]]:
        """Return an episode's reference trajectory, as a dictionary of column values for each step.

        Args:
            episode_id: The episode.

        Raises:
            SettingError: The folder has no such episode.
        """
        episode_id = id_as_text("episode_id", episode_id)
        chunks = {row["episode_id"]: row["chunk_index"] for row in self._rows(None)}
        if episode_id not in chunks:
            raise SettingError(f"There is no episode {episode_id!r} in {self.folder}")
        table = read_table(chunk_folder(self.folder, chunks[episode_id]) / "trajectories.parquet")
        return table.filter(table["episode_id"].to_numpy() == episode_id).sort_by("step").to_pylist()

    def episodes(self, split: str | None) -> list[Episode]:
        """Return the episodes as an environment runs them: with Y up, and with their trajectories as ground truth.

        Args:
            split: The split to read, or None for all.

        Raises:
            FileFormatError: An episode is malformed, or an id is used twice.
        """
        rows, episodes = self._rows(split), []
        for chunk, group in itertools.groupby(rows, lambda row: row.get("chunk_index")):
            paths = {} if chunk is None else self._paths(chunk)
            for row in group:
                with while_reading(self._file, f"episode {row.get('episode_id')}"):
                    episodes.append(episode_from(as_record(row), paths.get(row["episode_id"]), self.folder))
        if len({episode.key for episode in episodes}) < len(episodes):
            raise FileFormatError(self._file, "an episode_id is used twice")
        return episodes

    def _rows(self, split: str | None) -> list[dict[str, Any]]:
        with while_reading(self._file, "an episode"):
            return [row for row in read_table(self._file).to_pylist() if split in (None, row["split"])]

    def _paths(self, chunk: int) -> dict[str, np.ndarray]:
        """Empty if the chunk is absent, as in a dataset that is shared for evaluation alone."""
        file, axes = (
            chunk_folder(self.folder, chunk) / "trajectories.parquet",
            [f"position_{axis}" for axis in POSITION],
        )
        if not file.is_file():
            return {}
        table = read_table(file, ["episode_id", "step", *axes])
        with while_reading(file, "a step"):
            ids = table["episode_id"].combine_chunks().dictionary_encode()
            numbers = ids.indices.to_numpy()
            order = np.lexsort([table["step"].to_numpy(), numbers])
            positions = np.column_stack([table[axis].to_numpy() for axis in axes])[order]
        return dict(zip(ids.dictionary.to_pylist(), np.split(positions, np.bincount(numbers).cumsum()[:-1])))


class ParquetDataset(Dataset):
    """A split in NavArena's Parquet layout. A scene's episodes are read when they are needed.

    `path` is a task folder, or a folder above some, of which those with the first of `task_types` that occurs are
    taken. Without a `split`, a held-out one is preferred.

    Attributes:
        split_names: What `split` may be.
    """

    def __init__(
        self, path: Path, task_types: Sequence[str], split: str | None, find_scene: SceneFinder, scenes: Any
    ) -> None:
        folders = _task_folders(path, task_types)
        summaries = {folder: _summary(folder, _digest_of(folder)) for folder in folders}
        splits = sorted({name for summary in summaries.values() for _, name in summary.counts})
        self.split_names, split = [ALL_SPLITS, *splits], split or _default_split(splits)
        check_choice(f"split of {path}:", split, self.split_names)
        self._split = None if split == ALL_SPLITS else split
        self._folders: dict[str, list[Path]] = {}
        self._counts: dict[str, int] = {}
        for folder, summary in summaries.items():
            for (scene, name), count in sorted(summary.counts.items()):
                if self._split in (None, name):
                    self._counts[scene] = self._counts.get(scene, 0) + count
                    if folder not in self._folders.setdefault(scene, []):
                        self._folders[scene].append(folder)
        if not self._folders:
            raise FileFormatError(path, "it has no episodes")
        categories = {name for summary in summaries.values() for name in summary.categories}
        with while_reading(folders[0] / INFO):  # A `Task` notes the ids that its own splits use.
            notes = ParquetDatasetReader(folders[0]).info
            vocabulary, own_ids = tuple(notes.get("vocabulary") or ()), dict(notes.get("category_ids") or {})
        info = DatasetInfo(
            path.name if (path / DATASET_META).is_file() else "/".join(path.parts[-4:]),
            split,
            generated=any(map(house_named, self._folders)),
            files=tuple(folder / EPISODES for folder in folders),
            vocabulary=vocabulary or None,
            categories=(own_ids or None)
            if "category_ids" in notes
            else _category_ids(path, categories)
            if categories
            else None,
        )
        super().__init__(info, keep_scenes(list(self._folders), scenes), find_scene)

    def count_in(self, scene_index: int) -> int:
        return self._counts[self.scene_ids[scene_index]]

    def episodes_in(self, scene_index: int) -> Sequence[Episode]:
        scene = self.scene_ids[scene_index]
        if len(folders := self._folders[scene]) > 1:
            raise SettingError(f"{folders[0]} and {folders[1]} are both for {scene}: name one as dataset_path")
        key = ("parquet", folders[0], self._split, _digest_of(folders[0]))

        def read_scene() -> CachedEpisodes:
            reader = ParquetDatasetReader(folders[0])
            every = EPISODE_CACHE.get(key, lambda: CachedEpisodes(reader.episodes(self._split)))
            return CachedEpisodes((episode for episode in every if episode.scene_id == scene), [every])

        return EPISODE_CACHE.get((*key, scene), read_scene)


def is_parquet_dataset(path: Path) -> bool:
    """Return whether a path is a task's, scene's or dataset's folder in NavArena's Parquet layout."""
    return any((path / name).is_file() for name in (EPISODES, DATASET_META, SCENE_META))


def folder_name_of(task_name: str) -> str:
    """Return what the task folders that `navarena generate` writes for a `Task` are called."""
    return "task-" + re.sub(r"[^\w-]", "_", task_name)  # Never one of NavArena's own names, in any case.


def _task_folders(path: Path, task_types: Sequence[str]) -> list[Path]:
    if (path / EPISODES).is_file():
        return [path]
    found = []
    for name, subfolders, _ in os.walk(path):
        subfolders.sort()
        if (Path(name) / EPISODES).is_file():
            found.append(Path(name))
            subfolders.clear()
    for task_type in task_types:
        if folders := [folder for folder in found if folder.name == task_type]:
            return folders
    others = ", ".join(sorted({folder.name for folder in found})) or "none"
    raise DataNotFoundError(f"{path} has no {task_types[-1]}/{EPISODES} below it. Its tasks are: {others}.")


def _default_split(splits: list[str]) -> str:
    held_out = [name for name in _HELD_OUT_FIRST if name in splits]
    return held_out[0] if held_out else splits[0] if len(splits) == 1 else ALL_SPLITS


def _category_ids(path: Path, present: set[str]) -> dict[str, int]:
    """The built-in ones keep their ids everywhere, and a dataset's own keep theirs in any part of it."""
    listed = []
    if metas := [folder / DATASET_META for folder in (path, *path.parents) if (folder / DATASET_META).is_file()]:
        with while_reading(metas[0], CATEGORIES):
            listed = [fields.text("a category", name) for name in read_json(metas[0]).get(CATEGORIES, ())]
    return {name: number for number, name in enumerate(dict.fromkeys([*GOAL_CATEGORIES, *listed, *sorted(present)]))}


class _Summary(NamedTuple):
    counts: Counter[tuple[str, str]]  # Of episodes, by scene and split.
    categories: set[str]


def _digest_of(folder: Path) -> tuple[object, ...]:
    with while_reading(folder / EPISODES):
        tables = [file_digest(folder / name) for name in (EPISODES, INFO) if (folder / name).is_file()]
        return *tables, version_of(*sorted(folder.glob("data/*/trajectories.parquet")))


@functools.lru_cache(maxsize=4096)
def _summary(folder: Path, digest: tuple[object, ...]) -> _Summary:
    reader = ParquetDatasetReader(folder)
    columns = read_table(reader.folder / EPISODES, ["scene_path", "split", "goal_object_category"]).to_pydict()
    with while_reading(folder / EPISODES, "the table"):
        counts = Counter(zip(map(scene_path_of, columns["scene_path"]), map(str, columns["split"])))
    return _Summary(counts, set(filter(None, columns.get("goal_object_category", ()))))
