"""Maps the scene ids of episode files to the files on disk."""

import itertools
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath

from navarena_gym.core.errors import DataNotFoundError, SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.core.settings import describe_choices
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import scene_name
from navarena_gym.datasets.locating import child
from navarena_gym.datasets.releases import HABITAT_STEPS, MATTERPORT_STEPS
from navarena_gym.scenes.habitat.dataset_config import (
    DatasetConfig,
    forget_dataset_configs,
    open_dataset_config,
)
from navarena_gym.scenes.kinds import open_scene
from navarena_gym.scenes.scene import Scene, SceneRequest

# Habitat's downloader calls HM3D's folder by the first name, and the 2023 challenge's episodes use the second.
_HM3D_FOLDERS = ("hm3d", "hm3d_v0.2")
_HM3D_VAL_FOLDERS = ("val", "minival")  # The scenes of minival are in val too, and episodes use either name.
_CHALLENGE_2019_FOLDER = "/habitat-challenge-data/"  # Where that challenge's containers had their scenes.
_LATER_RELEASES = re.compile("hm3d|hssd|procthor|ovon|goat")
_HM3D_SCENE = re.compile(r"hm3d[^/]*/[^/]+/[^/]+/[^/]+$")
_MOST_HEADERS_CHECKED = 1000  # ProcTHOR has ten times as many scenes, each of many files.


@dataclass
class SceneFiles:
    """A callable that turns a scene id into its scene on disk. A scene that is missing is reported only when used.

    Attributes:
        folders: Where to look for each scene, in turn. No id can lead out of them.
        up_axis: Which axis of the meshes points up, `y` or `z`. With None it is `z` in a data folder. For
            `own_scenes` it is `y`, or whichever fits the navmesh that comes with it.
        scale: Metres to one unit of the meshes.
        navmesh_path: A navmesh file for every scene, or a folder with one for each, in place of those beside them.
        own_scenes: A user's own scenes by their ids, to use in place of `folders`. A single one serves every id.
        checked: Whether to refuse a mesh that seems to lie on its side or not to be in metres.
        release: The file of the episodes, which tells for which habitat-sim they were published.
    """

    folders: list[Path]
    up_axis: str | None = None
    scale: float = 1.0
    navmesh_path: Path | None = None
    own_scenes: Mapping[str, Path] = field(default_factory=dict)
    checked: bool = True
    release: Path | None = None
    _found: dict[tuple[str, str | None], Scene] = field(default_factory=dict)

    def __post_init__(self) -> None:
        forget_dataset_configs()

    def __call__(self, scene_id: str, dataset_config: str | None = None) -> Scene:
        """Return the scene `scene_id`. `dataset_config` is the `scene_dataset_config` of its episodes, if any."""
        if (scene_id, dataset_config) not in self._found:
            self._found[scene_id, dataset_config] = self._find(scene_id, None if self.own_scenes else dataset_config)
        return self._found[scene_id, dataset_config]

    def _find(self, scene_id: str, dataset_config: str | None) -> Scene:
        path = self._own_path(scene_id) if self.own_scenes else self._mesh_path(scene_id)
        request = SceneRequest(
            scene_id,
            path,
            is_own=bool(self.own_scenes),
            navmesh=self._chosen_navmesh(path),
            up_axis=self.up_axis,
            scale=self.scale,
            checked=self.checked,
            materials=self._materials(scene_id),
            config=self._config(dataset_config),
            config_name=dataset_config,
            folders=self.folders,
        )
        return open_scene(request)

    def _own_path(self, scene_id: str) -> Path:
        own = self.own_scenes
        if scene_id in own:
            return own[scene_id]
        named = [path for name, path in own.items() if len(own) == 1 or scene_name(name) == scene_name(scene_id)]
        if len(named) != 1:
            raise SettingError(
                f"The episodes are in {scene_id!r}, and {len(named)} of the files of `scene` have that name. "
                f"{describe_choices(scene_id, own)}"
            )
        return named[0]

    def _materials(self, scene_id: str) -> str:
        """habitat-sim has tinted textures since 0.2.0, and HM3D and the releases that use it all came after that."""
        release = self.release.as_posix().lower().split("/datasets/")[1:] if self.release else []
        is_later = _LATER_RELEASES.search("".join(release[-1:])) or _HM3D_SCENE.search(scene_id)
        return "habitat-0.3" if is_later else "habitat-0.1"

    def _config(self, name: str | None) -> DatasetConfig | None:
        """The name is a path on its author's machine, so any ending of it may be right."""
        parts = PureWindowsPath(name or "").parts
        if not parts or ".." in parts:
            return None
        endings = [place for start in range(len(parts)) for place in _places_of("/".join(parts[start:]).lstrip("\\/"))]
        paths = (
            child(root, ending) for ending in endings for folder in self.folders for root in (folder, folder.parent)
        )
        return next((open_dataset_config(path) for path in paths if path.is_file()), None)

    def _mesh_path(self, scene_id: str) -> Path:
        as_path = PureWindowsPath(scene_id)  # This kind knows both sorts of separator and of root.
        if as_path.name and ".." not in as_path.parts and "\0" not in scene_id:
            paths = [child(folder, place) for place in _places_of(scene_id) for folder in self.folders]
            for path in paths:
                if path.exists() or path.with_suffix(".navmesh").is_file():
                    return path
            if not as_path.anchor or scene_id.startswith(_CHALLENGE_2019_FOLDER):
                return paths[0]
        raise SettingError(
            f"The scene_id {scene_id!r} does not name a file inside scene_datasets/. "
            "Make it relative to that folder, or pass the file as `scene`."
        )

    def _chosen_navmesh(self, mesh_path: Path) -> Path | None:
        if self.navmesh_path is None or not self.navmesh_path.is_dir():
            return self.navmesh_path
        paths = [child(self.navmesh_path, f"{stem}.navmesh") for stem in (scene_name(mesh_path.name), mesh_path.stem)]
        return next(filter(Path.is_file, paths), paths[0])


def _places_of(scene_id: str) -> list[str]:
    """Return the relative paths at which a data folder may hold a scene, the likeliest first."""
    as_path = PureWindowsPath(scene_id.removeprefix(_CHALLENGE_2019_FOLDER))
    names = as_path.parts[1:] if as_path.anchor else as_path.parts
    # An absolute path is from its author's machine, and only some ending of it is the same here.
    endings = [names[start:] for start in range(len(names))] if as_path.anchor else [names]
    places = []
    for ending in endings:
        if len(ending) > 2 and ending[0] in _HM3D_FOLDERS:
            release, split, *rest = ending
            splits = dict.fromkeys([split, *_HM3D_VAL_FOLDERS]) if split in _HM3D_VAL_FOLDERS else [split]
            releases = dict.fromkeys([release, *_HM3D_FOLDERS])
            places += ["/".join([*folders, *rest]) for folders in itertools.product(releases, splits)]
        else:
            places.append("/".join(ending))
    # On Windows, an ending that starts like `C:` would be a path of its own.
    return [place for place in places if os.name != "nt" or not PureWindowsPath(place).anchor]


def missing_scene_files(dataset: Dataset, body: Body, pictures: bool) -> dict[str, Path]:
    """Return the file that each unusable scene lacks. The mesh is needed for pictures, and to bake for another body."""
    scene_ids = () if dataset.endless else dataset.scene_ids
    return {scene_id: path for scene_id in scene_ids if (path := dataset.scene(scene_id).missing_file(body, pictures))}


def how_to_get_scene(scene_id: str) -> str:
    """Return a sentence that tells the user where a missing scene comes from."""
    if not PurePosixPath(scene_id).suffix:
        return "A forged scene belongs in assets/ of the data folder. Pass any other as `scene`."
    return MATTERPORT_STEPS if scene_id.startswith("mp3d/") else HABITAT_STEPS


def require_scenes(dataset: Dataset, body: Body, pictures: bool, colored: bool) -> None:
    """Check that every scene of a split is there, so that a run fails now rather than hours later.

    If pictures will be drawn, the header of each mesh is checked too.
    """
    missing = missing_scene_files(dataset, body, pictures)
    if not missing:
        for scene_id in dataset.scene_ids[:_MOST_HEADERS_CHECKED] if pictures else ():
            dataset.scene(scene_id).check_mesh_header(colored)
        return
    paths = list(dict.fromkeys(missing.values()))
    looked = "".join(f"\n  {path}" for path in paths[:5]) + (f"\n  and {len(paths) - 5} more" if paths[5:] else "")
    advice = [how_to_get_scene(next(iter(missing)))]
    if len(missing) < len(dataset.scene_ids):
        advice.append("To run only on the scenes that you have, name them in `scenes`.")
    if pictures and not missing_scene_files(dataset, body, pictures=False):
        advice.append("The navmeshes are there, so sensors=[] would run.")
    raise DataNotFoundError(
        f"{len(missing)} of the {len(dataset.scene_ids)} scenes of split {dataset.info.split!r} are missing. "
        f"Looked for:{looked}\n{' '.join(advice)}"
    )
