"""What scenes that are read from mesh files share: the choice of a navmesh, baking, and annotations."""

import hashlib
import warnings
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from navarena_gym.core.protocols import Body
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.kernels.source_digest import source_digest
from navarena_gym.navmesh.baking.bake import bake_at_any_width
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.navmesh.settings import BakeSettings
from navarena_gym.scenes.annotations import Annotations
from navarena_gym.scenes.habitat.semantic_files import SemanticFiles
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.scenes.meshes.mesh_file import READER_MODULES
from navarena_gym.scenes.meshes.parts import Part, join_parts
from navarena_gym.scenes.scene import Scene, bake_settings
from navarena_gym.storage.disk_cache import cached_arrays


class StoredScene(Scene):
    """A scene on disk.

    Attributes:
        chosen_navmesh: A navmesh that the user named, to be used for any body.
    """

    chosen_navmesh: Path | None

    @property
    @abstractmethod
    def name(self) -> str:
        """What messages call it."""

    @property
    @abstractmethod
    def own_navmesh(self) -> Path | None:
        """Where the navmesh that came with it would be, or None if none can serve."""

    @property
    @abstractmethod
    def semantics(self) -> SemanticFiles:
        """Its annotation files."""

    @abstractmethod
    def load_obstacles(self) -> Mesh:
        """Return the triangles that its navmesh is baked from."""

    @abstractmethod
    def bulk(self) -> int:
        """Return a number that is about in proportion to its size, among scenes of its kind, without loading it."""

    @property
    def bake_key(self) -> str:
        """A cache key that changes with whatever `load_obstacles` depends on."""
        return str(self.content_digest())

    def load_navmesh(self, body: Body) -> NavMesh:
        if path := self.navmesh_file(body):
            return NavMesh.load(path)
        return self.bake_navmesh(bake_settings(body))

    def bake_navmesh(self, settings: BakeSettings, more: Sequence[Part] = ()) -> NavMesh:
        """Bake a navmesh with `settings`, whatever came with the scene. The result is kept in the disk cache.

        It also goes round any `more` obstacles. A scene that is too wide for those cells is baked with wider ones, with
        a warning.
        """

        def bake() -> PackedArrays:
            mesh = self.load_obstacles()
            if more:
                mesh = join_parts([Part(mesh.vertices, mesh.triangles), *more], "y", 1, colored=False)
            data, cell_size = bake_at_any_width(mesh.vertices, mesh.triangles, settings, self.name)
            return PackedArrays.of([np.frombuffer(data, np.uint8), np.array([cell_size])])

        key = f"{self.bake_key} {settings} {source_digest(type(self).__module__, *READER_MODULES)}"
        key += "".join(hashlib.sha256(part.vertices[part.triangles].tobytes()).hexdigest() for part in more)
        stored = cached_arrays("navmesh", key, bake)
        if (cell_size := stored.section(1, float).item()) != settings.cell_size:
            warnings.warn(
                f"{self.name} is too large for cell_size={settings.cell_size:g}, so it was baked with {cell_size:g}. "
                "Narrow doors may be shut. If its size is wrong, pass scale.",
                stacklevel=1,
            )
        return NavMesh(stored.section(0, np.uint8).tobytes(), f"baked from {self.name}")

    def navmesh_file(self, body: Body) -> Path | None:
        """Return the file of the navmesh for `body`. Like Habitat, the default body takes the scene's own unchecked."""
        if self.chosen_navmesh:
            return self.chosen_navmesh
        own = self.own_navmesh
        if not (own and own.is_file()):
            return None
        if body == Body():
            return own
        baked = NavMesh.load(own).settings
        made_for = Body(baked.body_height, baked.body_radius)
        if not body.has_default_bake:
            made_for = Body(*made_for[:2], baked.climb, baked.slope, baked.cell_size, baked.cell_height)
        return own if made_for == body else None

    def annotations(self) -> Annotations:
        return self.semantics.annotations()

    def semantic_labels(self) -> dict[int, str]:
        annotations = self.semantics.annotations(boxes=False)
        return annotations.labels or dict(annotations.categories)  # A composed scene's ids are those of categories.

    def label_digest(self) -> str | None:
        return self.semantics.digest() if self.semantics.mesh else None

    def load_label_mesh(self) -> Mesh:
        return self.semantics.label_mesh()

    def annotation_files(self) -> list[Path]:
        return self.semantics.files
