"""A scene that is walked on an occupancy map: a folder that the forge made, or a ROS map alone."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.scenes.annotations import SceneObject, read_labels
from navarena_gym.scenes.maps.ros_map import MAP_SUFFIXES, map_picture, read_ros_map
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.scenes.meshes.sources import find_side_file
from navarena_gym.scenes.scene import Scene, SceneRequest
from navarena_gym.scenes.splats.cloud import Splats
from navarena_gym.scenes.splats.files import check_splat_header, is_splat_file, read_splats
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.file_versions import version_of
from navarena_gym.storage.files import file_digest
from navarena_gym.storage.json_files import read_json

MANIFEST, SCHEMA_VERSION = "manifest.json", "1.0"
ASSET_FILES = {
    "source_ply": "source.ply",
    "aligned_ply": "aligned.ply",
    "nav_map": "nav_map.pgm",
    "nav_map_config": "nav_map.yaml",
    "nav_mask": "nav_mask.png",
    "labels": "labels.json",
    "structure": "structure.json",
    "compressed_ply": "compressed.splat",
}


@dataclass(frozen=True)
class AssetScene(Scene):
    map_file: Path
    mask_file: Path | None = None
    splat_file: Path | None = None
    labels_file: Path | None = None
    chosen_navmesh: Path | None = None
    stamps: tuple[object, ...] = ()  # A file that has been saved again makes another scene.

    @classmethod
    def at(cls, path: Path, chosen_navmesh: Path | None = None) -> "AssetScene":
        """`path` is a scene's folder or a map's YAML file."""
        files: list[Any] = _files_in(path) if path.is_dir() else [path, None, None, None]
        stamps = version_of(*files, map_picture(files[0]), chosen_navmesh)
        return cls(files[0], files[1], files[2], files[3], chosen_navmesh, stamps)

    @property
    def has_splats(self) -> bool:
        return self.splat_file is not None

    def load_navmesh(self, body: Body) -> NavMesh:
        if self.chosen_navmesh:
            return NavMesh.load(self.chosen_navmesh)
        return read_ros_map(self.map_file, self.mask_file).navmesh(body.radius, str(self.map_file))

    def load_splats(self) -> Splats:
        assert self.splat_file
        return read_splats(self.splat_file).to_y_up()

    def load_mesh(self, colored: bool) -> Mesh:
        if self.splat_file:
            raise SettingError(f"{self.splat_file} holds splats, which only the native simulator draws")
        if colored:
            raise SettingError(f"{self.map_file} is only a map, which has no colours: pass sensors=['depth'] or []")
        return read_ros_map(self.map_file).walls()

    def content_digest(self) -> str:
        files = [self.splat_file] if self.splat_file else [self.map_file, map_picture(self.map_file)]
        return hashlib.sha256(" ".join(map(file_digest, files)).encode()).hexdigest()

    def floor_digest(self) -> str:
        grid = read_ros_map(self.map_file, self.mask_file)
        layout = f"{grid.free.shape} {grid.resolution} {grid.origin}"
        return hashlib.sha256(layout.encode() + grid.free.tobytes()).hexdigest()

    def check_mesh_header(self, colored: bool) -> None:
        if self.splat_file:
            check_splat_header(self.splat_file)

    def objects(self) -> list[SceneObject]:
        return read_labels(self.labels_file) if self.labels_file else []

    def semantic_labels(self) -> dict[int, str]:
        return {one.notes["semantic_id"]: one.category for one in self.objects() if "semantic_id" in one.notes}


def open_asset(request: SceneRequest) -> Scene | None:
    """The kind of scene that is a forged folder or a map."""
    if is_splat_file(request.path) and not request.path.is_dir():
        raise SettingError(
            f"{request.path} holds splats, which have no floor to walk on until `navarena forge` finds it"
        )
    return AssetScene.at(request.path, request.navmesh) if is_asset(request.path) and request.path.exists() else None


def is_asset(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in MAP_SUFFIXES


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise DataNotFoundError(f"{folder} is no forged scene: it has no {MANIFEST}. `navarena forge` makes one.")
    with while_reading(path):
        manifest = read_json(path)
        if str(manifest["schema_version"]).partition(".")[0] != SCHEMA_VERSION.partition(".")[0]:
            raise FileFormatError(path, f"its schema {manifest['schema_version']!r} needs a later NavArena Gym")
    return manifest


def _files_in(folder: Path) -> list[Any]:
    """The map, mask, splats and labels. All but the map may be absent, and may have been added by hand."""
    manifest = read_manifest(folder)
    with while_reading(folder / MANIFEST):
        names = ASSET_FILES | {key: name for key, name in manifest.get("files", {}).items() if name}

        def present(key: str) -> Path | None:
            try:
                return find_side_file(folder / MANIFEST, names[key])
            except DataNotFoundError:
                return None

        map_file = find_side_file(folder / MANIFEST, names["nav_map_config"])
        return [map_file, present("nav_mask"), present("aligned_ply") or present("compressed_ply"), present("labels")]
