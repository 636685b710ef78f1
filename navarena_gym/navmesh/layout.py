"""How a navmesh lies in memory, for kernels to read."""

from typing import Any, NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import inlined
from navarena_gym.kernels.packed import PackedArrays, open_section

MAX_CORNERS = 6
NO_POLYGON = -1

POLYGON = np.dtype(
    [
        ("corners", np.float32, (MAX_CORNERS, 3)),
        ("neighbours", np.int32, (MAX_CORNERS,)),  # Across the edge from corner j to j + 1; NO_POLYGON at a wall.
        ("corner_count", np.int32),
        ("island", np.int32),
        ("first_triangle", np.int32),
        ("triangle_count", np.int32),
        ("lower", np.float32, (3,)),
        ("upper", np.float32, (3,)),
    ],
    align=True,
)
# Polygons are flat outlines; these triangles give each one its heights.
TRIANGLE = np.dtype([("corners", np.float32, (3, 3)), ("on_outline", np.uint8, (3,))], align=True)
HEADER = np.dtype(
    [
        ("climb", np.float32),
        ("cell_size", np.float32),
        ("origin", np.float32, (2,)),
        ("cell_counts", np.int32, (2,)),
    ],
    align=True,
)
_SMALLEST_CELL = 0.5
_MOST_CELLS_ACROSS = 256


class Surface(NamedTuple):
    header: np.ndarray  # One record.
    polygons: np.ndarray
    triangles: np.ndarray
    cell_starts: np.ndarray  # A plan grid: cell i lists cell_polygons[cell_starts[i] : cell_starts[i + 1]].
    cell_polygons: np.ndarray


@inlined
def open_surface(address: int) -> Surface:
    return Surface(
        open_section(address, 0, HEADER),
        open_section(address, 1, POLYGON),
        open_section(address, 2, TRIANGLE),
        open_section(address, 3, np.int32),
        open_section(address, 4, np.int32),
    )


@inlined
def next_corner(polygon: Any, corner: int) -> int:
    return corner + 1 if corner + 1 < polygon.corner_count else 0


def pack_surface(polygons: np.ndarray, triangles: np.ndarray, climb: float) -> PackedArrays:
    lower, upper = polygons["lower"][:, ::2], polygons["upper"][:, ::2]
    origin = lower.min(axis=0)
    # A very large polygon is listed in many cells, so cells grow with the typical polygon as well as with the scene.
    typical_width = np.sqrt(np.square(upper - lower, dtype=float).max(axis=1).mean())
    cell_size = np.float32(max(_SMALLEST_CELL, (upper - origin).max() / _MOST_CELLS_ACROSS, typical_width / 4))
    first, last = ((lower - origin) / cell_size).astype(int), ((upper - origin) / cell_size).astype(int)
    cell_counts, spans = last.max(axis=0) + 1, last - first + 1

    owners, nth = expand_counts(spans.prod(axis=1))
    cells = np.ravel_multi_index(tuple(first[owners].T + np.divmod(nth, spans[owners, 1])), cell_counts)
    order = np.argsort(cells, kind="stable")
    cell_starts = np.searchsorted(cells[order], np.arange(cell_counts.prod() + 1))

    header = np.array([(climb, cell_size, origin, cell_counts)], HEADER)
    return PackedArrays.of([header, polygons, triangles, cell_starts.astype(np.int32), owners[order].astype(np.int32)])


def expand_counts(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of the given sizes laid end to end: each item's group, and its place within the group."""
    counts = counts.astype(np.int64)
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
