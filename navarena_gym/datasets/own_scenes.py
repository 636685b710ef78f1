"""Finds the scenes that an environment's `scene` argument names: a file, a folder of them, or a list of either."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from navarena_gym.core.errors import DataNotFoundError
from navarena_gym.datasets.episode import scene_name
from navarena_gym.datasets.locating import PathArgument, user_path
from navarena_gym.scenes.maps.asset_scene import ASSET_FILES, MANIFEST
from navarena_gym.scenes.maps.ros_map import MAP_SUFFIXES
from navarena_gym.scenes.meshes.mesh_file import MESH_SUFFIXES
from navarena_gym.scenes.splats.files import is_splat_file

_DEEPEST = 2  # Folders below the one that is named. It finds a dataset's `split/scan/scan.glb`.
_FORGED_FILES = (MANIFEST, ASSET_FILES["source_ply"], ASSET_FILES["aligned_ply"])
_COMPOSED = ".scene_instance.json"
_NO_SCAN = re.compile(r"^\.|^__MACOSX$|[._]semantic\.\w+$")


def own_scenes(scene: PathArgument | Sequence[PathArgument]) -> dict[str, Path]:
    """Return each scene's path by its id, which is that path below the folder that holds them all, in order."""
    paths = set()
    for path in map(user_path, [scene] if isinstance(scene, str | os.PathLike) else scene):
        if not (path.exists() or path.with_suffix(".navmesh").is_file()):
            raise DataNotFoundError(f"The scene {path} is not a file")
        if not (found := list(_scenes_in(path, _DEEPEST)) if path.is_dir() else [path]):
            raise DataNotFoundError(
                f"{path} is no forged scene, since it has no {MANIFEST}, and it holds none, nor a ROS map or a mesh "
                f"({', '.join(MESH_SUFFIXES)}). `navarena forge` makes a scene of splats."
            )
        paths.update([one for one in found if one.name.endswith(_COMPOSED)] or found)  # The rest would be their parts.
    root = os.path.commonpath([path.parent for path in paths])
    return dict(sorted((path.relative_to(root).as_posix(), path) for path in paths))


def _scenes_in(folder: Path, depth: int) -> Iterator[Path]:
    if any((folder / name).is_file() for name in _FORGED_FILES):
        yield folder
        return
    files: dict[str, Path] = {}
    for path in sorted(path for path in folder.iterdir() if not _NO_SCAN.search(path.name)):
        if path.is_dir():
            yield from _scenes_in(path, depth - 1) if depth else ()
        elif _is_scene(path):
            files.setdefault(scene_name(path.name), path)  # A scan may have been exported in several formats.
    yield from files.values()


def _is_scene(path: Path) -> bool:
    if path.suffix.lower() in MAP_SUFFIXES:  # Recipes and other settings have these endings too.
        return bool(re.search(rb"\bresolution\W*:", path.read_bytes()))
    return path.name.endswith(_COMPOSED) or (path.suffix.lower() in MESH_SUFFIXES and not is_splat_file(path))
