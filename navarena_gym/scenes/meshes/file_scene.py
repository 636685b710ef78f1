"""A scene on disk, and the choice of its navmesh."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.kernels.source_digest import source_digest
from navarena_gym.navmesh.baking.bake import bake_navmesh
from navarena_gym.navmesh.baking.diagnosis import check_orientation, check_scale
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.navmesh.settings import BakeSettings
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.scenes.meshes.mesh_file import READER_MODULES, MeshFile
from navarena_gym.scenes.meshes.sources import is_our_own
from navarena_gym.scenes.scene import Scene, bake_settings
from navarena_gym.storage.disk_cache import cached_arrays

_NAVMESH_OVERHANG = 1.0


@dataclass(frozen=True)
class FileScene(Scene):
    """A mesh file and, as Habitat lays them out, perhaps a `.navmesh` of the same name beside it."""

    mesh_file: MeshFile
    chosen_navmesh: Path | None = None
    stamps: tuple[object, ...] = ()  # A file that has been saved again makes another scene, so no cache serves the old.
    checked: bool = False  # For a user's own scene, whose axis and scale may be wrong.

    @classmethod
    def from_file(cls, mesh_file: MeshFile, chosen_navmesh: Path | None, checked: bool) -> "FileScene":
        """Describe a scene as its files are now, so that no cache serves an earlier version of them.

        Args:
            mesh_file: The mesh.
            chosen_navmesh: A navmesh to use in place of the one beside the mesh, or of a bake.
            checked: Whether to refuse a mesh whose up axis or scale looks wrong.
        """
        paths = mesh_file.path, chosen_navmesh or mesh_file.path.with_suffix(".navmesh")
        stamps = tuple(path.is_file() and (path.stat().st_size, path.stat().st_mtime_ns) for path in paths)
        return cls(mesh_file, chosen_navmesh, stamps, checked)

    def load_navmesh(self, body: Body) -> NavMesh:
        if path := self.navmesh_file(body):
            return NavMesh.load(path)
        return self.bake_navmesh(bake_settings(body))

    def bake_navmesh(self, settings: BakeSettings) -> NavMesh:
        """Bake a navmesh from the mesh, whatever lies beside it. The result is kept in the disk cache."""
        name = str(self.mesh_file.path)

        def bake() -> PackedArrays:
            mesh = self.mesh_file.load(colored=False)
            if self.checked:
                _check_plausible(mesh, name)
            vertices = _as_habitat_rounds(mesh.vertices) if self.mesh_file.up_axis == "z" else mesh.vertices
            data = bake_navmesh(vertices, mesh.triangles, settings, name)
            return PackedArrays.of([np.frombuffer(data, np.uint8)])

        key = f"{self.mesh_file.digest()} {settings} {self.checked} {source_digest(__name__, *READER_MODULES)}"
        return NavMesh(cached_arrays("navmesh", key, bake).section(0, np.uint8).tobytes(), f"baked from {name}")

    def load_mesh(self, colored: bool) -> Mesh:
        mesh = self._present_mesh_file().load(colored)
        if self.checked and (path := self.navmesh_file(Body())):
            self._require_fit(mesh, NavMesh.load(path))
        return mesh

    def content_digest(self) -> str:
        return self._present_mesh_file().digest()

    def habitat_file(self) -> Path | None:
        file = self._present_mesh_file()
        as_habitat_reads = (file.path.suffix, file.up_axis, file.scale) == (".glb", "z", 1)
        return file.path if as_habitat_reads and not is_our_own(file.path) else None

    def missing_file(self, body: Body, pictures: bool) -> Path | None:
        for_walking = self.navmesh_file(body) or self.mesh_file.path
        return next((path for path in [self.mesh_file.path] * pictures + [for_walking] if not path.is_file()), None)

    def check_mesh_header(self) -> None:
        self.mesh_file.check_header()

    def navmesh_file(self, body: Body) -> Path | None:
        """Like Habitat, the default body takes the scene's own without question."""
        if self.chosen_navmesh:
            return self.chosen_navmesh
        beside = self.mesh_file.path.with_suffix(".navmesh")
        if not beside.is_file() or self.mesh_file.scale != 1:
            return None
        if body == Body():
            return beside
        baked = NavMesh.load(beside).settings
        made_for = Body(baked.body_height, baked.body_radius)
        if not body.has_default_bake:
            made_for = Body(*made_for[:2], baked.climb, baked.slope, baked.cell_size, baked.cell_height)
        return beside if made_for == body else None

    def _present_mesh_file(self) -> MeshFile:
        if not self.mesh_file.path.is_file():
            raise DataNotFoundError(f"Drawing needs the scene's mesh, and there is none at {self.mesh_file.path}")
        return self.mesh_file

    def _require_fit(self, mesh: Mesh, navmesh: NavMesh) -> None:
        lower, upper = navmesh.bounds
        overhang = np.maximum(mesh.vertices.min(axis=0) - lower, upper - mesh.vertices.max(axis=0)).max()
        if overhang > _NAVMESH_OVERHANG:
            raise SettingError(
                f"{navmesh.name} reaches {overhang:.1f} m outside {self.mesh_file.path}. They are of different scenes, "
                f"or up_axis={self.mesh_file.up_axis!r} or scale={self.mesh_file.scale:g} is wrong."
            )


def _check_plausible(mesh: Mesh, name: str) -> None:
    try:
        check_scale(mesh.vertices, name)
        check_orientation(mesh.vertices, mesh.triangles, name)
    except FileFormatError as error:
        raise FileFormatError(
            name, f"{error.problem.removesuffix('.')}. If it is right as it is, pass check_scene=False"
        ) from None


def _as_habitat_rounds(vertices: np.ndarray) -> np.ndarray:
    """Habitat's quarter turn from Z-up is off by a last bit, which decides the cell of a wall on a grid line."""
    x, y, z = vertices.T
    cosine, sine = np.float32(-(2**-23)), np.float32(1 + 2**-23)
    return np.column_stack([x, sine * y - cosine * z, sine * z + cosine * y])
