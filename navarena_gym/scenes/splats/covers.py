"""Finds the splats that lie just under another face, such as a floor's under a rug.

Splats are blended in the order of their centres, so at a slant two layers this close would show through each other.
"""

import numpy as np

from navarena_gym.kernels.decorators import inlined, kernel

_PARALLEL_COSINE = 0.98
_LEAST_GAP = 1e-4  # Metres. Neighbours in one plane do not cover each other.
_MOST_CELLS_A_SIDE = 128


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
