"""The scene that a simulator's settings name."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from navarena_gym.core.errors import DataNotFoundError
from navarena_gym.dropin.magnum.ranges import Range3D
from navarena_gym.dropin.sim.errors import refuse
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.navmesh.settings import BakeSettings
from navarena_gym.scenes.habitat.assets import Assets
from navarena_gym.scenes.habitat.composed_scene import ComposedScene, as_configured, composed_scene
from navarena_gym.scenes.habitat.composition import Composition, Placement, shader_of
from navarena_gym.scenes.habitat.dataset_config import STAGES, forget_dataset_configs, open_dataset_config
from navarena_gym.scenes.habitat.frames import FROM_SCAN
from navarena_gym.scenes.habitat.lights import Lighting
from navarena_gym.scenes.meshes.file_scene import FileScene
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.scenes.meshes.mesh_file import MESH_SUFFIXES, MeshFile
from navarena_gym.scenes.meshes.parts import Part, join_parts
from navarena_gym.scenes.meshes.stored_scene import StoredScene
from navarena_gym.storage.json_files import read_json

_UP_AXES = {((0, 0, 1), (0, 1, 0)): "z", ((0, 1, 0), (0, 0, -1)): "y"}


class Stage:
    """A mesh file or a composed scene, with the navmesh and the annotations that Habitat would find for it.

    `scene_id` is a path, or the name of a scene in `dataset_config`, which need not exist.
    """

    def __init__(self, scene_id: str, dataset_config: str, version: str | None) -> None:
        self._materials = "habitat-0.1" if version == "0.1.7" else "habitat-0.3"
        forget_dataset_configs()
        self._config_path = Path(dataset_config).absolute()
        self.config = open_dataset_config(self._config_path) if self._config_path.is_file() else None
        self.path, self._composed = Path(scene_id).absolute(), None
        if self.path.suffix.lower() not in MESH_SUFFIXES and (self.config or scene_id.endswith(".json")):
            self._composed = composed_scene(self.path, self.config)
        navmesh = self.scene().own_navmesh
        self.navmesh_path = navmesh if navmesh and navmesh.is_file() else None
        if not (self._composed or self.path.is_file() or self.navmesh_path):
            raise DataNotFoundError(f"There is no scene at {self.path}")

    def scene(self, scale: float = 1.0) -> StoredScene:
        """Return the scene at some scale, with its materials read as Habitat reads them."""
        if self._composed:
            return replace(self._composed, scale=scale)
        is_listed = self.config and self.config.handle_of(STAGES, str(self.path))
        up_axis = "z" if is_listed else _up_axis(self.path, self._config_path)
        scan = FileScene.from_file(MeshFile(self.path, up_axis, scale, self._materials), None, checked=False)
        return as_configured(scan, self.config) if self.config else scan

    @property
    def composition(self) -> Composition | None:
        """Its parts, if it is a composed scene."""
        return self._composed.composition if self._composed else None

    @property
    def has_objects(self) -> bool:
        """Whether anything is placed on the stage."""
        return self._composed is not None and len(self._composed.composition.placements) > 1

    def lit_scene(self, scale: float, lighting: Lighting) -> StoredScene:
        """Return the scene at some scale, under `lighting`."""
        scene = self.scene(scale)
        if isinstance(scene, ComposedScene):
            return scene if lighting == scene.lighting else replace(scene, chosen_lighting=lighting)
        if lighting.flat_stage or not isinstance(scene, FileScene):
            return scene
        handle = self.config and self.config.handle_of(STAGES, str(self.path))
        attributes = self.config.template(STAGES, handle, self.path).attributes if self.config and handle else {}
        return _LitScan(scene.mesh_file, stamps=scene.stamps, lighting=lighting, shader=shader_of(attributes, {}))

    def bake(self, settings: BakeSettings, left_out: Collection[int] | None, more: Sequence[Part]) -> NavMesh:
        """Return a navmesh of the scene and `more` obstacles, with some static objects `left_out`, or with None all."""
        scene = self.scene()
        if isinstance(scene, ComposedScene):
            numbers = {one.instance for one in scene.composition.placements[1:]} if left_out is None else left_out
            scene = replace(scene, unbaked=tuple(sorted(numbers)))
        return scene.bake_navmesh(settings, more)

    def measure(self) -> Range3D:
        """Return the box round the mesh."""
        vertices = self.scene().load_mesh(colored=False).vertices
        return Range3D(vertices.min(axis=0), vertices.max(axis=0))


@dataclass(frozen=True)
class _LitScan(FileScene):
    """A mesh file under lights, which Habitat gives it only when its settings ask."""

    lighting: Lighting = Lighting()  # noqa: RUF009
    shader: str = "material"

    def load_mesh(self, colored: bool) -> Mesh:
        file = self.mesh_file
        stage = Placement(
            0, file.path, None, np.eye(4), FROM_SCAN if file.up_axis == "z" else np.eye(4), shader=self.shader
        )
        return join_parts(list(Assets(colored).drawn(stage, self.lighting)), "y", file.scale, colored)

    def light_digest(self) -> str:
        return repr((self.lighting, self.shader))


def _up_axis(mesh: Path, dataset_config: Path) -> str:
    """For a mesh that no dataset lists: the axis in its own config, or else its dataset's, or else Habitat's."""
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
