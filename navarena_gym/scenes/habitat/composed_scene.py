"""A stage with objects placed on it, as HSSD, ReplicaCAD and ProcTHOR-HAB have."""

import functools
import hashlib
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from navarena_gym.core.errors import DataNotFoundError
from navarena_gym.core.protocols import Body
from navarena_gym.scenes.annotations import AnnotatedObject, Annotations, OrientedBox
from navarena_gym.scenes.habitat.assets import Assets
from navarena_gym.scenes.habitat.composition import (
    Composition,
    Placement,
    read_composition,
    stage_frame,
    stage_semantics,
)
from navarena_gym.scenes.habitat.dataset_config import (
    CONFIG_ENDING,
    ENDINGS,
    SCENES,
    STAGES,
    DatasetConfig,
    config_above,
    configs_in,
)
from navarena_gym.scenes.habitat.frames import SCAN_FRONT, SCAN_UP, transformed
from navarena_gym.scenes.habitat.lights import NO_LIGHTS, Lighting, PbrSettings
from navarena_gym.scenes.habitat.semantic_files import SemanticFiles
from navarena_gym.scenes.meshes.basis import has_transcoder
from navarena_gym.scenes.meshes.file_scene import FileScene, open_mesh
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.scenes.meshes.mesh_file import MESH_SUFFIXES, MeshFile
from navarena_gym.scenes.meshes.parts import Part, check_size, join_parts
from navarena_gym.scenes.meshes.stored_scene import StoredScene
from navarena_gym.scenes.scene import SceneRequest
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.file_versions import version_of

_MOST_NAMED = 5


@dataclass(frozen=True)
class ComposedScene(StoredScene):
    """A scene of a dataset config. It is flattened into one mesh, in which each asset's textures stand once.

    Args:
        config: The dataset.
        section: `SCENES`, or `STAGES` for a stage that stands alone.
        handle: The scene's template.
        chosen_navmesh: A navmesh to use in place of the dataset's, or of a bake.
        unbaked: The numbers of objects to leave out of a bake. Otherwise it includes those whose `motion_type` is
            `STATIC`, as it does in Habitat's benchmarks. Other objects never stop a body.
        scale: A factor for the whole scene.
        stamps: Tells this version of its files from another. `at` works it out.
        chosen_lighting: Lighting to use in place of its own.
    """

    config: DatasetConfig = field(compare=False)
    section: str
    handle: str
    chosen_navmesh: Path | None = None
    unbaked: tuple[int, ...] = ()
    scale: float = 1.0
    stamps: tuple[object, ...] = ()
    chosen_lighting: Lighting | None = None

    @classmethod
    def at(
        cls, config: DatasetConfig, section: str, handle: str, chosen_navmesh: Path | None = None
    ) -> "ComposedScene":
        """Describe a scene as its files are now. The class explains the arguments."""
        stamps = config.path, *version_of(config.path, Path(handle), chosen_navmesh)
        return cls(config, section, handle, chosen_navmesh, stamps=stamps)

    @property
    def name(self) -> str:
        return self.handle

    @property
    def composition(self) -> Composition:
        """Its assets and their places."""
        return _composition_of(self)

    @property
    def lighting(self) -> Lighting:
        """How it is lit."""
        own = self.composition
        return self.chosen_lighting or Lighting(own.lights, own.light_key == NO_LIGHTS, own.pbr or PbrSettings())

    @property
    def semantics(self) -> SemanticFiles:
        return replace(self.composition.semantics, scale=self.scale)

    @property
    def own_navmesh(self) -> Path | None:
        return self.composition.navmesh if self.scale == 1 else None

    def load_mesh(self, colored: bool) -> Mesh:
        parts = self._drawn_parts(self._placements(), colored)
        with while_reading(Path(self.handle)):
            return join_parts(parts, "y", self.scale, colored)

    def load_label_mesh(self) -> Mesh:
        objects = self._drawn_parts(self._placements()[1:], colored=False)
        return self.semantics.label_mesh([replace(part, vertices=part.vertices * self.scale) for part in objects])

    def label_digest(self) -> str | None:
        return f"{self.semantics.digest()} {self.content_digest()}" if self.semantics.mesh else None

    def load_obstacles(self) -> Mesh:
        assets, unbaked = Assets(colored=False), set(self.unbaked)
        parts = [part for one in self._placements() if one.instance not in unbaked for part in assets.obstacles(one)]
        with while_reading(Path(self.handle)):
            return join_parts(parts, "y", self.scale, colored=False)

    def light_digest(self) -> str:
        return repr(self.lighting)

    def content_digest(self) -> str:
        placements = self._placements()
        digests = {path: MeshFile(path).digest() for path in _files_of(placements)}
        digest = hashlib.sha256(repr((self.unbaked, self.scale)).encode())
        for one in placements:
            shapes = [digests[shape] if isinstance(shape, Path) else shape for shape in (one.shape, one.obstacle)]
            settings = shapes, one.centred, one.semantic_id, one.visible, one.shader, one.color
            digest.update(repr(settings).encode() + one.pose.tobytes() + one.fitting.tobytes())
        return digest.hexdigest()

    def missing_file(self, body: Body, pictures: bool) -> Path | None:
        return self.chosen_navmesh if self.chosen_navmesh and not self.chosen_navmesh.is_file() else None

    def check_mesh_header(self, colored: bool) -> None:
        paths = _files_of(self._placements())
        if colored and not has_transcoder():  # Otherwise thousands of headers are not worth reading.
            for path in paths:
                MeshFile(path).check_header(colored)

    def bulk(self) -> int:
        return len(self.composition.placements)  # Its objects are of all sizes, and shared with other scenes.

    def annotations(self) -> Annotations:
        """Return what the descriptor says, and an object for each placed one, whose id is that of its category."""
        annotations, assets = self.semantics.annotations(), Assets(colored=False)
        by_instance = defaultdict(list)
        for placement in self._placements()[1:]:
            by_instance[placement.instance].append(placement)
        objects = []
        for placements in by_instance.values():
            box, semantic_id = self._box(placements, assets), placements[0].semantic_id
            category = annotations.categories.get(semantic_id, "")
            region = next((region.region_id for region in annotations.regions if region.contains(box.center)), None)
            objects.append(AnnotatedObject(semantic_id, category, semantic_id, region, box, category, semantic_id))
        return replace(annotations, objects=(*annotations.objects, *objects))

    def _placements(self) -> tuple[Placement, ...]:
        """An object is never left out, so every file must be there."""
        placements = self.composition.placements
        if missing := [str(path) for path in _files_of(placements) if not path.is_file()]:
            more = f" and {len(missing) - _MOST_NAMED:,} more" if missing[_MOST_NAMED:] else ""
            raise DataNotFoundError(f"{self.handle} needs files that do not exist: {', '.join(missing[:5])}{more}")
        return placements

    def _drawn_parts(self, placements: tuple[Placement, ...], colored: bool) -> list[Part]:
        assets, drawn = Assets(colored), [placement for placement in placements if placement.visible]
        with while_reading(Path(self.handle)):
            check_size(sum(len(part.triangles) for placement in drawn for part in assets.parts(placement.shape)))
        lighting = self.lighting
        return [part for placement in drawn for part in assets.drawn(placement, lighting)]

    def _box(self, placements: list[Placement], assets: Assets) -> OrientedBox:
        axes = placements[0].pose[:3, :3]
        corners = [
            self.scale * transformed(part.vertices, placement.pose @ assets.fitting(placement)) @ axes
            for placement in placements
            for part in assets.parts(placement.shape)
        ]
        box = OrientedBox.around(np.concatenate(corners))
        return OrientedBox(axes @ box.center, box.sizes, axes)


@functools.lru_cache(maxsize=32)
def _composition_of(scene: ComposedScene) -> Composition:
    return read_composition(scene.config, scene.section, scene.handle)


def _files_of(placements: tuple[Placement, ...]) -> list[Path]:
    shapes = (shape for placement in placements for shape in (placement.shape, placement.obstacle))
    return list(dict.fromkeys(shape for shape in shapes if isinstance(shape, Path)))


def open_configured(request: SceneRequest) -> StoredScene | None:
    """The kind of scene that a dataset config describes: a composed one, a stage, or a scan with its annotations."""
    path, config = request.path, request.config
    if path.suffix.lower() in MESH_SUFFIXES:
        return as_configured(open_mesh(request), config) if config else None
    if not (config or path.is_file()):
        # Habitat can also be given the config apart from the episodes, so it is looked for where datasets keep it.
        patterns = (f"*/[!.]*{CONFIG_ENDING}", f"*/*/[!.]*{CONFIG_ENDING}")
        nearby = (one for pattern in patterns for folder in request.folders for one in configs_in(folder, pattern))
        config = next((one for one in nearby if one.handle_of(SCENES, path.name)), None)
        if request.config_name and not config:
            looked = ", ".join(map(str, request.folders))
            raise DataNotFoundError(f"The scene {path.name} needs {request.config_name}, which is not in {looked}")
    if not (config or (path.is_file() and path.suffix.lower() == ".json")):
        return None
    return replace(composed_scene(path, config, request.navmesh), scale=request.scale)


def composed_scene(path: Path, config: DatasetConfig | None, navmesh: Path | None = None) -> ComposedScene:
    """Return the scene or stage whose config is `path` or, if there is no such file, that has its name.

    Without a `config`, the dataset's is found in a folder above `path`.
    """
    if path.is_file():
        section = STAGES if path.name.lower().endswith(ENDINGS[STAGES]) else SCENES
        return ComposedScene.at(config or config_above(path, required=section == SCENES), section, str(path), navmesh)
    config = config or config_above(path)
    for first in range(len(path.parts)):  # Its first folders may be those of its author's machine.
        if found := config.scene_named(Path(*path.parts[first:]).as_posix()):
            return ComposedScene.at(config, *found, navmesh)
    raise DataNotFoundError(
        f"There is no {path.name.partition('.')[0]}{ENDINGS[SCENES]} in the folders that {config.path} lists"
    )


def as_configured(scene: FileScene, config: DatasetConfig) -> StoredScene:
    """Return `scene`, a mesh that is taken for a Z-up scan, with the frame and annotations that `config` gives it."""
    path, scale = scene.mesh_file.path, scene.mesh_file.scale
    handle = config.handle_of(STAGES, str(path)) or config.handle_of(STAGES, str(path.with_suffix(ENDINGS[STAGES])))
    if not (handle and path.is_file()):
        return scene
    stage = config.template(STAGES, handle, config.path)
    with while_reading(stage.source):
        is_scan = stage_frame(stage) == (SCAN_UP, SCAN_FRONT) and stage.attributes.get("render_asset") == path
    if not is_scan:
        return replace(ComposedScene.at(config, STAGES, handle, scene.chosen_navmesh), scale=scale)
    semantics = stage_semantics(stage)
    if not semantics.files:
        return scene
    stamps = *scene.stamps, version_of(*semantics.files)
    return replace(scene, named_semantics=replace(semantics, scale=scale), stamps=stamps)
