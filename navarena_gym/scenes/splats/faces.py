"""A mesh as rectangles and leftover triangles, each laid out so that rows of splats can stand on one side of it."""

from typing import NamedTuple

import numpy as np

from navarena_gym.scenes.meshes.mesh import Mesh

_TOLERANCE = 0.02  # How far from a rectangle two triangles may be, as a share of its shorter side.
_SHARP_COSINE = 0.8
_BACK_TO_BACK_COSINE = -0.999  # The rim of a sheet with two sides.


class Faces(NamedTuple):
    """The base runs from corner 0 to corner 1, and the top from corner 3 to corner 2. A triangle's top is one point."""

    corners: np.ndarray  # (F, 4) vertex numbers
    triangles: np.ndarray  # (F,) a triangle of the mesh that lies in it
    ridges: np.ndarray  # (F, 4) whether the surface folds away from the viewer at the side that starts at each corner

    @property
    def pointed(self) -> np.ndarray:
        return self.corners[:, 2] == self.corners[:, 3]


def find_faces(mesh: Mesh) -> Faces:
    """Triangles without area are left out."""
    points = mesh.vertices.astype(np.float64)[mesh.triangles]
    sides = np.roll(points, -1, axis=1) - points
    normals = np.cross(sides[:, 0], sides[:, 1])
    sizes = np.linalg.norm(normals, axis=1)
    kept = np.flatnonzero(sizes > 0)
    # Every triangle starts with its longest side: its base, or the diagonal of its rectangle.
    order = kept[:, None], (np.linalg.norm(sides[kept], axis=2).argmax(axis=1)[:, None] + np.arange(3)) % 3
    corners, points = mesh.triangles[order], points[order]
    ridges = _find_ridges(points, normals[kept] / sizes[kept, None])

    firsts = _first_halves(mesh, kept, corners, points)
    alone = np.ones(len(kept), bool)
    alone[firsts] = alone[firsts + 1] = False

    def of_faces(values: np.ndarray, of_triangle: list[int]) -> np.ndarray:
        return np.vstack([np.hstack([values[firsts, 1:], values[firsts + 1, 1:]]), values[alone][:, of_triangle]])

    triangles = np.concatenate([kept[firsts], kept[alone]])
    return Faces(of_faces(corners, [0, 1, 2, 2]), triangles, of_faces(ridges, [0, 1, 1, 2]))


def _first_halves(mesh: Mesh, triangles: np.ndarray, corners: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The triangles that make a rectangle with the next one, as exporters write a quad."""
    joined = (corners[:-1, 0] == corners[1:, 1]) & (corners[:-1, 1] == corners[1:, 0])
    for ids in mesh.texture_ids, mesh.semantic_ids:
        if ids is not None:
            joined &= np.diff(ids[triangles]) == 0
    base, side = points[:-1, 2] - points[:-1, 1], points[:-1, 0] - points[:-1, 2]
    lengths = np.linalg.norm([base, side], axis=2)
    slack = _TOLERANCE * lengths.min(axis=0)
    joined &= np.linalg.norm(points[:-1, 1] + side - points[1:, 2], axis=1) <= slack
    joined &= np.abs((base * side).sum(axis=1)) <= _TOLERANCE * lengths.prod(axis=0)
    joined[1:] &= ~joined[:-1]
    return np.flatnonzero(joined)


def _find_ridges(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """(T, 3): whether each side is shared with just one triangle, which turns sharply away behind this one."""
    # Sides are matched by a hash of their ends' places, since flat shading gives each face vertices of its own.
    mixers = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)
    starts = (points + 0.0).astype(np.float32).view(np.uint32) @ mixers
    starts ^= starts >> np.uint64(29)
    keys = (starts + np.roll(starts, -1, axis=1)).ravel()
    order = np.argsort(keys)
    runs = np.flatnonzero(np.r_[True, np.diff(keys[order]) != 0, True])
    pairs = runs[:-1][np.diff(runs) == 2]
    sides, others = order[np.r_[pairs, pairs + 1]], order[np.r_[pairs + 1, pairs]]
    own_normals, centres = normals[sides // 3], points.mean(axis=1)
    behind = (own_normals * (centres[others // 3] - centres[sides // 3])).sum(axis=1) < 0
    ridges = np.zeros(len(keys), bool)
    cosines = (own_normals * normals[others // 3]).sum(axis=1)
    ridges[sides] = behind & (cosines < _SHARP_COSINE) | (cosines < _BACK_TO_BACK_COSINE)
    return ridges.reshape(-1, 3)
