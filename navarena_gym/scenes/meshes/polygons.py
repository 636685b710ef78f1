"""Cuts the polygons of OBJ and PLY files into triangles."""

import numpy as np

from navarena_gym.scenes.meshes.parts import check_indices, check_size

MAX_CONCAVE_CORNERS = 5_000


def triangulate(vertices: np.ndarray, corners: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Polygon i takes the next `sizes[i]` vertex indices of `corners`.

    Returns the (T, 3) triangles as positions in `corners`, and the (T,) polygon that each came from.
    """
    check_indices(corners, len(vertices))
    if not np.isfinite(vertices).all():
        raise ValueError("some vertices are NaN or infinite")
    counts = np.maximum(sizes - 2, 0)
    check_size(int(counts.sum()), len(vertices))
    first_corners, first_triangles = np.cumsum(sizes) - sizes, np.cumsum(counts) - counts
    polygons = np.repeat(np.arange(len(sizes)), counts)
    steps = np.arange(len(polygons)) - first_triangles[polygons]
    triangles = first_corners[polygons, None] + np.column_stack([np.zeros_like(steps), steps + 1, steps + 2])

    # A fan over an L-shaped floor would cover the notch, and agents would walk on it.
    in_fans = counts[polygons] > 1
    for polygon in _folded_fans(vertices[corners[triangles[in_fans]]], polygons[in_fans]):
        start, row = first_corners[polygon], first_triangles[polygon]
        triangles[row : row + counts[polygon]] = start + _clip_ears(vertices[corners[start : start + sizes[polygon]]])
    return triangles, polygons


def _folded_fans(points: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    """The polygons in whose fan a triangle faces the other way from the whole."""
    if not len(polygons):
        return polygons
    normals = np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0])
    totals = np.column_stack([np.bincount(polygons, axis)[polygons] for axis in normals.T])
    return np.unique(polygons[(normals * totals).sum(axis=1) < -1e-9 * (totals * totals).sum(axis=1)])


def _clip_ears(points: np.ndarray) -> np.ndarray:
    if len(points) > MAX_CONCAVE_CORNERS:
        raise ValueError(f"a concave face has more than {MAX_CONCAVE_CORNERS:,} corners: export it as triangles")
    points = points.astype(np.float64) - points[0]
    normal = np.cross(points, np.roll(points, -1, axis=0)).sum(axis=0)
    axis = int(np.abs(normal).argmax())
    # As complex numbers in the plane that the polygon faces most, running counter-clockwise.
    flat = points[:, (axis + 1) % 3] + 1j * np.sign(normal[axis]) * points[:, (axis + 2) % 3]
    ring, triangles = list(range(len(points))), []
    tip = misses = 0
    refused = set()  # A spiral is gone round many times, and few of its corners change from one lap to the next.
    while len(ring) > 3 and misses < len(ring):
        tip %= len(ring)
        ear = ring[tip - 1], ring[tip], ring[(tip + 1) % len(ring)]
        if ear not in refused and _is_ear(flat[list(ear)], flat):
            triangles.append(ear)
            del ring[tip]
            misses = 0
        else:
            refused.add(ear)
            misses += 1
        tip += 1
    # More than three corners are left only of an outline that crosses itself or has no area.
    return np.array(triangles + [(ring[0], ring[step], ring[step + 1]) for step in range(1, len(ring) - 1)])


def _is_ear(ear: np.ndarray, outline: np.ndarray) -> bool:
    edges = ear[[1, 2, 0]] - ear
    if (edges[0].conjugate() * edges[1]).imag <= 0:
        return False
    offsets = outline[:, None] - ear
    covered = ((edges.conjugate() * offsets).imag >= 0).all(axis=1)
    return not (covered & (offsets != 0).all(axis=1)).any()
