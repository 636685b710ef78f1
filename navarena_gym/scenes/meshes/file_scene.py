"""A scene that is one mesh file, and the checks on its up axis and scale."""

import contextlib
import functools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from navarena_gym.core.errors import DataNotFoundError, FileFormatError, NavArenaError, SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.kernels.source_digest import source_digest
from navarena_gym.navmesh.baking.diagnosis import check_orientation, check_scale
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.navmesh.survey import Survey
from navarena_gym.scenes.habitat.semantic_files import SemanticFiles
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.scenes.meshes.mesh_file import READER_MODULES, MeshFile
from navarena_gym.scenes.meshes.sources import is_our_own
from navarena_gym.scenes.meshes.stored_scene import StoredScene
from navarena_gym.scenes.scene import SceneRequest
from navarena_gym.storage.disk_cache import cached_arrays
from navarena_gym.storage.file_versions import version_of
from navarena_gym.storage.files import file_digest

_NAVMESH_OVERHANG = 1.0

_PROBES = 48
_FLOOR_GAP = (-0.15, 0.45)  # How far a navmesh may float above the floor, in metres.
_CLEARLY_BETTER = 0.1
_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], np.float32)


@dataclass(frozen=True)
class FileScene(StoredScene):
    """A mesh file and, as Habitat lays them out, perhaps a `.navmesh` of the same name beside it."""

    mesh_file: MeshFile
    chosen_navmesh: Path | None = None
    stamps: tuple[object, ...] = ()  # A file that has been saved again makes another scene, so no cache serves the old.
    checked: bool = False  # For a user's own scene, whose axis and scale may be wrong.
    named_semantics: SemanticFiles | None = None  # Those that a dataset config names, in place of any beside the mesh.

    @classmethod
    def from_file(cls, mesh_file: MeshFile, chosen_navmesh: Path | None, checked: bool) -> "FileScene":
        """Describe a scene as its files are now, so that no cache serves an earlier version of them."""
        navmesh = chosen_navmesh or mesh_file.path.with_suffix(".navmesh")
        stamps = version_of(mesh_file.path, navmesh, *SemanticFiles.beside(mesh_file).files)
        return cls(mesh_file, chosen_navmesh, stamps, checked)

    @property
    def name(self) -> str:
        return str(self.mesh_file.path)

    @property
    def own_navmesh(self) -> Path | None:
        return self.mesh_file.path.with_suffix(".navmesh") if self.mesh_file.scale == 1 else None

    @functools.cached_property
    def semantics(self) -> SemanticFiles:
        return self.named_semantics or SemanticFiles.beside(self.mesh_file)

    @property
    def bake_key(self) -> str:
        return f"{self.mesh_file.digest()} {self.checked}"

    def load_obstacles(self) -> Mesh:
        mesh = self.mesh_file.load(colored=False)
        if self.checked:
            _check_plausible(mesh, self.name)
        return replace(mesh, vertices=_as_habitat_rounds(mesh.vertices)) if self.mesh_file.up_axis == "z" else mesh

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

    def check_mesh_header(self, colored: bool) -> None:
        self.mesh_file.check_header(colored)

    def bulk(self) -> int:
        return self.mesh_file.path.stat().st_size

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


def open_mesh(request: SceneRequest) -> FileScene:
    """The kind of scene that is a mesh: a user's own, or a scan in a data folder. It may not be there yet."""
    path, scale = request.path, request.scale
    navmesh = request.navmesh or (beside if (beside := path.with_suffix(".navmesh")).is_file() else None)
    if not request.is_own:
        scan = MeshFile(path, request.up_axis or "z", scale, request.materials)
        return FileScene.from_file(scan, request.navmesh, request.checked and not navmesh)
    up_axis = request.up_axis or ("z" if navmesh else "y")
    if navmesh and not request.up_axis and path.is_file() and navmesh.is_file():
        with contextlib.suppress(NavArenaError):  # Walking needs no mesh, so a bad one is reported when drawn.
            up_axis = _up_axis_by_navmesh(path, scale, navmesh)
    model = MeshFile(path, up_axis, scale, lit=not (navmesh and up_axis == "z"))
    return FileScene.from_file(model, request.navmesh, request.checked)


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


def _up_axis_by_navmesh(mesh_path: Path, scale: float, navmesh_path: Path) -> str:
    """Return the up axis under which a navmesh lies on its mesh's floors. If that does not tell, it is `z`."""
    as_stored = MeshFile(mesh_path, "y", scale)

    def decide() -> PackedArrays:
        mesh, navmesh = as_stored.load(colored=False), NavMesh.load(navmesh_path)
        turned = Mesh(mesh.vertices @ _TO_Z_UP, mesh.triangles)
        gain = _share_on_floor(mesh, navmesh) - _share_on_floor(turned, navmesh)
        if abs(gain) < _CLEARLY_BETTER:  # A wall can lie where the floor would. A bake also records its mesh's box.
            gain = _box_error(turned, navmesh) - _box_error(mesh, navmesh)
        return PackedArrays.of([np.array([gain > _CLEARLY_BETTER])])

    key = f"{as_stored.digest()} {file_digest(navmesh_path)} {source_digest(__name__, *READER_MODULES)}"
    return "y" if cached_arrays("up-axis", key, decide).section(0, bool)[0] else "z"


def _share_on_floor(mesh: Mesh, navmesh: NavMesh) -> float:
    corners = mesh.vertices[mesh.triangles]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    corners = corners[normals[:, 1] > 0.5 * np.linalg.norm(normals, axis=1)]
    lower, upper = corners[..., ::2].min(axis=1, initial=np.inf), corners[..., ::2].max(axis=1, initial=-np.inf)
    supported = 0
    for point in navmesh.random_points(_PROBES, PortableRandom()):
        near = corners[((lower <= point[::2]) & (point[::2] <= upper)).all(axis=1)] - point
        after, last = np.roll(near, -1, axis=1), np.roll(near, -2, axis=1)
        weights = after[..., 2] * last[..., 0] - after[..., 0] * last[..., 2]
        gaps = -(weights * near[..., 1]).sum(axis=1) / weights.sum(axis=1)
        supported += ((weights >= 0).all(axis=1) & (_FLOOR_GAP[0] < gaps) & (gaps < _FLOOR_GAP[1])).any()
    return supported / _PROBES


def _box_error(mesh: Mesh, navmesh: NavMesh) -> float:
    box = np.array([mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)])
    errors = np.abs(box - Survey(navmesh).box)
    errors[1, 1] = 0  # A bake raises the top, to leave headroom.
    return float(errors.max())
