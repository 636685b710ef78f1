"""A mesh as rectangles and leftover triangles, each laid out so that rows of splats can stand on one side of it.

Splats are blended in the order of their centres, so at a slant two close layers would show through each other.
`find_covers` therefore finds the splats that lie just under another face, such as a floor's under a rug.
"""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import inlined, kernel
from navarena_gym.scenes.meshes.mesh import Mesh

_TOLERANCE = 0.02  # How far from a rectangle two triangles may be, as a share of its shorter side.
_SHARP_COSINE = 0.8
_BACK_TO_BACK_COSINE = -0.999  # The rim of a sheet with two sides.

_PARALLEL_COSINE = 0.98
_LEAST_GAP = 1e-4  # Metres. Neighbours in one plane do not cover each other.
_MOST_CELLS_A_SIDE = 128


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


def find_covers(
    positions: np.ndarray, owners: np.ndarray, points: np.ndarray, candidates: np.ndarray, gap: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The covered splats, the outermost face over each, and (C, 2) its place there along the base and the side.

    `owners` holds each splat's face and `points` (F, 4, 3) each face's corners. A cover is one of the `candidates`
    that faces the same way, at most `gap` in front.
    """
    bases, sides = points[:, 1] - points[:, 0], points[:, 3] - points[:, 0]
    normals = np.cross(bases, sides)
    areas = np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-100)
    normals /= areas
    # These take an offset from corner 0 to its shares of the base and the side, and its height over the face.
    frames = np.stack([np.cross(sides, normals) / areas, np.cross(normals, bases) / areas, normals], axis=1)
    pointed = (points[:, 2] == points[:, 3]).all(axis=1)

    lows, highs = points.min(axis=1) - gap, points.max(axis=1) + gap
    origin, extent = lows.min(axis=0), highs.max(axis=0) - lows.min(axis=0)
    cell_size = max(2 * gap, extent.max() / _MOST_CELLS_A_SIDE)
    last_cell = (extent / cell_size).astype(np.int64)
    x, y, z = (((positions[:, i] - origin[i]) / cell_size).astype(np.int64).clip(0, last_cell[i]) for i in range(3))
    boxes = ((np.stack([lows, highs], axis=1) - origin) / cell_size).astype(np.int64).clip(0, last_cell)
    firsts, following = np.full(last_cell + 1, -1, np.int32), np.empty(len(positions), np.int32)
    _list_by_cell(np.ravel_multi_index((x, y, z), firsts.shape), firsts.reshape(-1), following)

    covers, places = np.full(len(positions), -1), np.full((len(positions), 3), -_LEAST_GAP, np.float32)
    faces = np.ascontiguousarray(points[:, 0]), frames, pointed, boxes
    _search(positions, owners, *faces, candidates, firsts, following, gap, covers, places)
    covered = np.flatnonzero(covers >= 0)
    return covered, covers[covered], places[covered, :2]


@kernel
def _list_by_cell(cells: np.ndarray, firsts: np.ndarray, following: np.ndarray) -> None:
    for splat in range(len(cells)):
        following[splat], firsts[cells[splat]] = firsts[cells[splat]], splat


@kernel
def _search(
    positions: np.ndarray,
    owners: np.ndarray,
    origins: np.ndarray,
    frames: np.ndarray,
    pointed: np.ndarray,
    boxes: np.ndarray,
    candidates: np.ndarray,
    firsts: np.ndarray,
    following: np.ndarray,
    gap: float,
    covers: np.ndarray,
    places: np.ndarray,
) -> None:
    for face in candidates:
        origin = origins[face, 0], origins[face, 1], origins[face, 2]
        to_base, to_side, normal = _row(frames, face, 0), _row(frames, face, 1), _row(frames, face, 2)
        for x in range(boxes[face, 0, 0], boxes[face, 1, 0] + 1):
            for y in range(boxes[face, 0, 1], boxes[face, 1, 1] + 1):
                for z in range(boxes[face, 0, 2], boxes[face, 1, 2] + 1):
                    splat = firsts[x, y, z]
                    while splat >= 0:
                        offset = (
                            positions[splat, 0] - origin[0],
                            positions[splat, 1] - origin[1],
                            positions[splat, 2] - origin[2],
                        )
                        height = _dot(offset, normal)
                        if -gap <= height < places[splat, 2]:
                            along, up = _dot(offset, to_base), _dot(offset, to_side)
                            inside = min(along, up) >= 0 and (along + up if pointed[face] else max(along, up)) <= 1
                            if inside and _dot(_row(frames, owners[splat], 2), normal) > _PARALLEL_COSINE:
                                covers[splat] = face
                                places[splat, 0], places[splat, 1], places[splat, 2] = along, up, height
                        splat = following[splat]


@inlined
def _row(frames: np.ndarray, face: int, row: int) -> tuple[float, float, float]:
    return frames[face, row, 0], frames[face, row, 1], frames[face, row, 2]


@inlined
def _dot(a: tuple[float, float, float], b: tuple[float, float, float]) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
