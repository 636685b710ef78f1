"""Which way is up in a user's mesh that comes with a navmesh."""

from pathlib import Path

import numpy as np

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.kernels.source_digest import source_digest
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.navmesh.survey import Survey
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.scenes.meshes.mesh_file import READER_MODULES, MeshFile
from navarena_gym.storage.disk_cache import cached_arrays
from navarena_gym.storage.files import file_digest

_PROBES = 48
_FLOOR_GAP = (-0.15, 0.45)  # How far a navmesh may float above the floor, in metres.
_CLEARLY_BETTER = 0.1
_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], np.float32)


def up_axis_by_navmesh(mesh_path: Path, scale: float, navmesh_path: Path) -> str:
    """Return the up axis under which a navmesh lies on its mesh's floors. If that does not tell, it is Habitat's `z`."""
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
