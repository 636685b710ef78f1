"""The scene that a simulator's settings name."""

from pathlib import Path
from typing import Any

from navarena_gym.core.errors import DataNotFoundError
from navarena_gym.dropin.magnum.ranges import Range3D
from navarena_gym.dropin.sim.errors import refuse
from navarena_gym.scenes.meshes.file_scene import FileScene
from navarena_gym.scenes.meshes.mesh_file import MESH_SUFFIXES, MeshFile
from navarena_gym.storage.json_files import read_json

_COMPOSED = "composed scenes"
# What follows a scene's name in the annotations of Matterport3D, Gibson and HM3D.
_ANNOTATION_ENDINGS = (".house", "_semantic.ply", ".scn", ".semantic.glb", ".semantic.txt")
_UP_AXES = {((0, 0, 1), (0, 1, 0)): "z", ((0, 1, 0), (0, 0, -1)): "y"}


class Stage:
    """A mesh file, and the files that Habitat looks for beside it.

    Args:
        scene_id: The path of the mesh.
        dataset_config: The path of a scene dataset config, which is read for the mesh's up axis. It need not exist.
        version: The release of Habitat whose reading of materials to follow.

    Raises:
        DataNotFoundError: There is neither the mesh nor its navmesh.
        UnsupportedError: The scene is composed of several files.
    """

    def __init__(self, scene_id: str, dataset_config: str, version: str | None) -> None:
        self._materials = "habitat-0.1" if version == "0.1.7" else "habitat-0.3"
        self.path = Path(scene_id).absolute()
        if self.path.suffix.lower() not in MESH_SUFFIXES and (
            scene_id.endswith(".json") or Path(dataset_config).is_file()
        ):
            refuse(f"The scene {scene_id!r}", _COMPOSED)
        beside = self.path.with_suffix(".navmesh")
        self.navmesh_path = beside if beside.is_file() else None
        if not (self.path.is_file() or self.navmesh_path):
            raise DataNotFoundError(f"There is no scene at {self.path}")
        self.up_axis = _up_axis(self.path, Path(dataset_config))

    def scene(self, scale: float = 1.0) -> FileScene:
        """Return the mesh, with its materials read as Habitat reads them."""
        return FileScene.from_file(MeshFile(self.path, self.up_axis, scale, self._materials), None, checked=False)

    def measure(self) -> Range3D:
        """Return the box round the mesh."""
        vertices = self.scene().load_mesh(colored=False).vertices
        return Range3D(vertices.min(axis=0), vertices.max(axis=0))

    def refuse_annotations(self, user: str) -> None:
        """Raise `UnsupportedError` if the scene has annotations, since answering as if it had none would be wrong.

        Args:
            user: What would have read them.
        """
        name = self.path.stem.removesuffix(".basis")
        for file in (*(name + ending for ending in _ANNOTATION_ENDINGS), "info_semantic.json"):
            if self.path.with_name(file).is_file():
                refuse(user, f"a reader for semantic annotations such as {self.path.with_name(file)}")


def _up_axis(mesh: Path, dataset_config: Path) -> str:
    """Return the axis that the stage's own config gives, or else its dataset's, or else Habitat's for its format."""
    attributes: dict[str, Any] = {}
    if dataset_config.is_file():
        attributes |= read_json(dataset_config).get("stages", {}).get("default_attributes", {})
    if (own_config := mesh.with_suffix(".stage_config.json")).is_file():
        attributes |= read_json(own_config)
    if "up" not in attributes:
        return "z"
    frame = tuple(attributes["up"]), tuple(attributes.get("front", ()))
    if frame not in _UP_AXES:
        refuse(f"The stage {mesh}, whose up and front are {frame},", "stages in other frames than Z-up and Y-up")
    return _UP_AXES[frame]
