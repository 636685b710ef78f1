"""Turns the arguments that say which episodes to run into a dataset."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from navarena_gym.core.errors import DataNotFoundError, SettingError
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.file_datasets import open_episode_files
from navarena_gym.datasets.json_files import json_stem
from navarena_gym.datasets.locating import PathArgument, data_roots, find_release, find_split_file, user_path
from navarena_gym.datasets.scene_files import SceneFiles
from navarena_gym.tasks.task import Task


@dataclass(frozen=True)
class EpisodeSource:
    dataset: str | None = None
    split: str | None = None
    data_root: PathArgument | None = None
    dataset_path: PathArgument | None = None
    scene: PathArgument | None = None
    up_axis: str | None = None
    scale: float = 1.0
    scenes: Sequence[str] | None = None
    navmesh_path: PathArgument | None = None

    def open(self, task: Task) -> Dataset:
        if self.scenes is not None and (isinstance(self.scenes, str) or not len(self.scenes)):
            raise SettingError(f"scenes must be a list of one or more scene names, not {self.scenes!r}")
        return self._open_file(self.dataset_path) if self.dataset_path else self._open_release(task)

    def _open_release(self, task: Task) -> Dataset:
        root, release = find_release(task.family, self.dataset, self.data_root)
        split = self.split or task.family.usual_split
        path = find_split_file(task.family, release, split)
        scene_files = self._scene_files([root / "scene_datasets"])
        return open_episode_files(self.dataset or release.name, split, [path], scene_files, self.scenes)

    def _open_file(self, dataset_path: PathArgument) -> Dataset:
        if self.dataset or self.split:
            raise SettingError("dataset_path takes the place of dataset and split: pass one or the other")
        path = user_path(dataset_path)
        if not path.is_file():
            raise DataNotFoundError(f"dataset_path {path} is not a file")
        around = [folder for folder in path.parents if (folder / "scene_datasets").is_dir()]
        roots = data_roots(self.data_root)
        ordered = [*roots, *around] if self.data_root else [*around, *roots]
        scene_files = self._scene_files([*(root / "scene_datasets" for root in ordered), path.parent])
        return open_episode_files(path.name, json_stem(path) or path.stem, [path], scene_files, self.scenes)

    def _scene_files(self, folders: list[Path]) -> SceneFiles:
        return SceneFiles(
            sorted(folders, key=lambda folder: not folder.is_dir()),
            up_axis=self.up_axis or ("y" if self.scene else "z"),
            scale=self.scale,
            navmesh_path=user_path(self.navmesh_path) if self.navmesh_path else None,
            only_scene=user_path(self.scene) if self.scene else None,
        )


SOURCE_ARGUMENTS = tuple(field.name for field in dataclasses.fields(EpisodeSource))
