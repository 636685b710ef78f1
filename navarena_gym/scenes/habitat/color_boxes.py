"""The boxes of HM3D's objects, which its files do not state. As in Habitat, they come from the vertices' colours."""

import numpy as np

from navarena_gym.kernels.decorators import inlined, kernel


def largest_boxes(vertices: np.ndarray, triangles: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the box of each object's largest connected piece, so that stray specks of its colour do not count.

    Args:
        vertices: (V, 3) positions. Those that are equal and have the same id count as one.
        triangles: (T, 3) indices into them.
        ids: (V,), the object of each vertex.

    Returns:
        The (N,) ids that occur, and the (N, 2, 3) lower and upper corners of their boxes.
    """
    rows = np.column_stack([(vertices.astype(np.float32) + 0).view(np.int32), ids.astype(np.int32)])
    _, firsts, merged = np.unique(rows.view("V16").ravel(), return_index=True, return_inverse=True)
    points, ids = vertices[firsts], ids[firsts].astype(np.int64)
    pieces = np.arange(len(points))
    _join_pieces(merged[triangles], ids, pieces)

    order = np.argsort(pieces, kind="stable")
    starts = np.flatnonzero(np.diff(pieces[order], prepend=-1))
    lower, upper = np.minimum.reduceat(points[order], starts), np.maximum.reduceat(points[order], starts)
    piece_ids, sizes = ids[order[starts]], upper - lower
    # Flat pieces have no volume, so their extent breaks the tie.
    ranked = np.lexsort([sizes.sum(axis=1), sizes.prod(axis=1), piece_ids])
    best = ranked[np.flatnonzero(np.diff(piece_ids[ranked], append=-1))]
    return piece_ids[best], np.stack([lower[best], upper[best]], axis=1)


@kernel
def _join_pieces(triangles: np.ndarray, ids: np.ndarray, parents: np.ndarray) -> None:
    """Union-find over the edges whose ends have one id. Each vertex is left with its root."""
    for triangle in range(len(triangles)):
        for corner in range(3):
            first, second = triangles[triangle, corner], triangles[triangle, (corner + 1) % 3]
            if ids[first] == ids[second]:
                parents[_root(parents, first)] = _root(parents, second)
    for vertex in range(len(parents)):
        parents[vertex] = _root(parents, vertex)


@inlined
def _root(parents: np.ndarray, vertex: int) -> int:
    at = vertex
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at
