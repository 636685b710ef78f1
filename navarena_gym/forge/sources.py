"""Finds the captures that a path stands for, and names them."""

import collections
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from navarena_gym.core.errors import DataNotFoundError, SettingError
from navarena_gym.scenes.maps.asset_scene import ASSET_FILES
from navarena_gym.scenes.splats.files import FOREIGN_SUFFIXES, SPLAT_SUFFIXES

_TRAINED = "point_cloud/iteration_*/point_cloud.ply"  # Where 3DGS training leaves its result, in a model's folder.


class Source(NamedTuple):
    """A capture: its `name`, from which the scene's id is made, and the `path` of its splat file or its folder."""

    name: str
    path: Path

    def file(self) -> Path:
        """Return the capture's splat file, or raise `SettingError` if its folder holds several."""
        if self.path.is_file():
            return self.path
        files = _splat_files(self.path)
        files = [file for file in files if file.name == ASSET_FILES["source_ply"]] or files
        if len(files) > 1:
            names = ", ".join(file.name for file in files)
            raise SettingError(f"{self.path} holds several captures: name one of {names}")
        return files[0]

    def labels(self) -> Path | None:
        """Return the `labels.json` beside the capture, if there is one and it can only be this capture's."""
        file = self.file()
        labels = file.with_name(ASSET_FILES["labels"])
        return labels if labels.is_file() and (self.path.is_dir() or _splat_files(file.parent) == [file]) else None


def find_sources(paths: Iterable[Path]) -> list[Source]:
    """List the captures at `paths`: files, folders that hold one capture, or folders of several of either."""
    sources = list(dict.fromkeys(source for path in paths for source in _sources_at(path)))
    for name, count in collections.Counter(source.name for source in sources).items():
        if count > 1:
            alike = " and ".join(str(source.path) for source in sources if source.name == name)
            raise SettingError(f"{alike} would be one scene, {name!r}: rename one, or give each its --source-dataset")
    return sources


def _sources_at(path: Path) -> list[Source]:
    if not path.exists():
        raise DataNotFoundError(f"There is no capture at {path}")
    if path.is_file():
        return [Source(_name_of(path), path)]
    files = _splat_files(path)
    has_labels = len(files) == 1 and (path / ASSET_FILES["labels"]).is_file()
    if _latest_trained(path) or (path / ASSET_FILES["source_ply"]).is_file() or has_labels:
        return [_in_folder(path)]
    folders = [folder for folder in sorted(path.glob("[!.]*/")) if _splat_files(folder) or _latest_trained(folder)]
    if not (files or folders):
        raise DataNotFoundError(f"{path} holds no {' or '.join(SPLAT_SUFFIXES)} file, and nor do the folders in it")
    return [*(Source(_name_of(file), file) for file in files), *map(_in_folder, folders)]


def _in_folder(folder: Path) -> Source:
    trained = _latest_trained(folder)
    return Source(folder.name, trained or folder)


def _name_of(file: Path) -> str:
    if file.match(f"*/{_TRAINED}"):
        return file.parents[2].name
    is_generic = file.name.lower() in (ASSET_FILES["source_ply"], "point_cloud.ply")
    return file.parent.name if is_generic and file.parent.name else file.stem


def _latest_trained(folder: Path) -> Path | None:
    return max(folder.glob(_TRAINED), key=lambda file: (len(file.parent.name), file.parent.name), default=None)


def _splat_files(folder: Path) -> list[Path]:
    suffixes = (*SPLAT_SUFFIXES, *FOREIGN_SUFFIXES)
    return [file for file in sorted(folder.glob("[!.]*")) if file.suffix.lower() in suffixes and file.is_file()]
