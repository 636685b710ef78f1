"""Maps the scene ids of episode files to the files on disk."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath

from navarena_gym.core.errors import DataNotFoundError, SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import scene_name
from navarena_gym.datasets.locating import child
from navarena_gym.datasets.releases import HABITAT_STEPS, MATTERPORT_STEPS
from navarena_gym.scenes.houses.splat_scene import house_named
from navarena_gym.scenes.maps.asset_scene import AssetScene, is_asset
from navarena_gym.scenes.meshes.file_scene import FileScene
from navarena_gym.scenes.meshes.mesh_file import MeshFile
from navarena_gym.scenes.scene import Scene
from navarena_gym.scenes.splats.files import is_splat_file


@dataclass
class SceneFiles:
    """Looks for each scene in `folders`, in turn; or takes `only_scene` whatever the id."""

    folders: list[Path]
    up_axis: str = "z"
    scale: float = 1.0
    navmesh_path: Path | None = None
    only_scene: Path | None = None
    checked: bool = True
    _found: dict[str, Scene] = field(default_factory=dict)

    def __call__(self, scene_id: str) -> Scene:
        if scene_id not in self._found:
            self._found[scene_id] = self._find(scene_id)
        return self._found[scene_id]

    def _find(self, scene_id: str) -> Scene:
        path = self.only_scene or self._mesh_path(scene_id)
        navmesh = self._chosen_navmesh(path)
        if is_asset(path) and path.exists():
            return AssetScene.at(path, navmesh)
        if not (self.only_scene or PurePosixPath(scene_id).suffix) and (house := house_named(scene_id)):
            return house
        if is_splat_file(path):
            raise SettingError(f"{path} holds splats, which have no floor to walk on until `navarena forge` finds it")
        made_for_habitat = not self.only_scene and (navmesh or path.with_suffix(".navmesh").is_file())
        mesh_file = MeshFile(path, self.up_axis, self.scale, "gltf" if self.only_scene else "habitat-0.1")
        return FileScene.from_file(mesh_file, navmesh, self.checked and not made_for_habitat)

    def _mesh_path(self, scene_id: str) -> Path:
        as_path = PureWindowsPath(scene_id)  # This kind knows both sorts of separator and of root.
        if as_path.anchor or ".." in as_path.parts or not as_path.name or "\0" in scene_id:
            raise SettingError(
                f"The scene_id {scene_id!r} does not name a file inside scene_datasets/. "
                "Make it relative to that folder, or pass the file as `scene`."
            )
        paths = [child(folder, scene_id) for folder in self.folders]
        return next((path for path in paths if path.exists() or path.with_suffix(".navmesh").is_file()), paths[0])

    def _chosen_navmesh(self, mesh_path: Path) -> Path | None:
        if self.navmesh_path is None or not self.navmesh_path.is_dir():
            return self.navmesh_path
        paths = [child(self.navmesh_path, f"{stem}.navmesh") for stem in (scene_name(mesh_path.name), mesh_path.stem)]
        return next(filter(Path.is_file, paths), paths[0])


def usual_up_axis(scene: Path | None, navmesh_path: object = None) -> str:
    """A mesh in a data folder, or one that comes with a navmesh, was made for Habitat, which takes it to be Z-up."""
    return "z" if not scene or navmesh_path or scene.with_suffix(".navmesh").is_file() else "y"


def missing_scene_files(dataset: Dataset, body: Body, pictures: bool) -> dict[str, Path]:
    """For each scene that cannot be used, the file that it lacks."""
    scene_ids = () if dataset.endless else dataset.scene_ids
    return {scene_id: path for scene_id in scene_ids if (path := dataset.scene(scene_id).missing_file(body, pictures))}


def how_to_get_scene(scene_id: str) -> str:
    if not PurePosixPath(scene_id).suffix:
        return "A forged scene belongs in assets/ of the data folder. Pass any other as `scene`."
    return MATTERPORT_STEPS if scene_id.startswith("mp3d/") else HABITAT_STEPS


def require_scenes(dataset: Dataset, body: Body, pictures: bool) -> None:
    """Fail now rather than hours into a run."""
    missing = missing_scene_files(dataset, body, pictures)
    if not missing:
        for scene_id in dataset.scene_ids if pictures else ():
            dataset.scene(scene_id).check_mesh_header()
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
