"""Joins triangles into convex polygons that share vertices and know their neighbours."""

from typing import NamedTuple

import numpy as np

from navarena_gym.kernels.decorators import as_index, kernel, subroutine
from navarena_gym.navmesh.baking.grid import LimitError
from navarena_gym.navmesh.baking.outlines import MOST_VERTICES, Corner, Outline
from navarena_gym.navmesh.baking.triangulation import plan_at, triangulate, turn
from navarena_gym.navmesh.layout import MAX_CORNERS

MOST_POLYGONS = 32_767  # In a file, a neighbour's top bit means another tile.

_WELDING_LEVELS = 2

# One side of a polygon. `twin` is the same edge seen from the other side, or -1 at a wall.
_EDGE = np.dtype([(name, "i8") for name in ("tail", "before", "after", "twin", "polygon", "squared_length")])


class Polygons(NamedTuple):
    vertices: np.ndarray  # (V, 3): x, level, z
    corners: np.ndarray  # (P, 6), padded with 0
    corner_counts: np.ndarray
    neighbours: np.ndarray  # (P, 6): 0 at a wall, otherwise the polygon's index plus one.
    regions: np.ndarray


def build_polygons(outlines: list[Outline], most_corners: int) -> Polygons:
    """Polygons and their corners come in Habitat's order, which breaks ties in path finding."""
    sizes = [len(outline.corners) for outline in outlines]
    corners = [corner for outline in outlines for corner in outline.corners]
    vertices, welded = _weld(corners)
    places = triangulate(np.array(corners, np.int64), sizes)
    triangles, owners = welded[places], np.repeat(np.arange(len(outlines)), sizes)[places[:, 0]]
    is_proper = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
    triangles, owners = triangles[is_proper], owners[is_proper]

    edges = _link_edges(triangles, vertices)
    first_edges, corner_counts = np.arange(0, len(edges), 3), np.full(len(triangles), 3)
    starts = np.searchsorted(owners, np.arange(len(outlines) + 1))
    _merge(starts, vertices, most_corners, edges, first_edges, corner_counts)
    kept = corner_counts > 0
    if kept.sum() > MOST_POLYGONS:
        raise LimitError(MOST_POLYGONS, "polygons")

    walk = [first_edges[kept]]
    while len(walk) < MAX_CORNERS:
        walk.append(edges["after"][walk[-1]])
    sides, in_use = np.stack(walk, axis=1), np.arange(MAX_CORNERS) < corner_counts[kept, None]
    twins = edges["twin"][sides]
    neighbours = np.cumsum(kept)[edges["polygon"][twins]] * (in_use & (twins >= 0))
    regions = np.array([outline.region for outline in outlines], np.int64)[owners[kept]]
    return Polygons(vertices, edges["tail"][sides] * in_use, corner_counts[kept], neighbours, regions)


def _weld(corners: list[Corner]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct vertices, and the one at each corner."""
    vertices: list[Corner] = []
    latest: dict[int, int] = {}  # The last vertex made at each place in plan view.
    earlier: list[int] = []  # For each vertex, the one made there before it, or -1.
    welded = []
    for corner in corners:
        x, level, z = corner
        place = x << 16 | z
        vertex = latest.get(place, -1)
        while vertex >= 0 and abs(vertices[vertex][1] - level) > _WELDING_LEVELS:
            vertex = earlier[vertex]
        if vertex < 0:
            earlier.append(latest.get(place, -1))
            latest[place] = vertex = len(vertices)
            vertices.append(corner)
        welded.append(vertex)
    if len(vertices) > MOST_VERTICES:
        raise LimitError(MOST_VERTICES, "vertices")
    return np.array(vertices, np.int64), np.array(welded, np.int64)


def _link_edges(triangles: np.ndarray, vertices: np.ndarray) -> np.ndarray:
    edges, index = np.empty(triangles.size, _EDGE), np.arange(triangles.size)
    edges["tail"], edges["polygon"] = triangles.ravel(), index // 3
    edges["before"], edges["after"] = (np.roll(index.reshape(-1, 3), shift, axis=1).ravel() for shift in (1, -1))
    tails, heads = edges["tail"], edges["tail"][edges["after"]]
    run_x, _, run_z = (vertices[heads] - vertices[tails]).T
    edges["squared_length"] = run_x * run_x + run_z * run_z

    keys, reversed_keys = tails * len(vertices) + heads, heads * len(vertices) + tails
    order = np.argsort(keys, kind="stable")
    twins = order[np.minimum(np.searchsorted(keys[order], reversed_keys), len(keys) - 1)]
    edges["twin"] = np.where((keys[twins] == reversed_keys) & (twins[twins] == index), twins, -1)
    return edges


@kernel
def _merge(
    starts: np.ndarray,
    vertices: np.ndarray,
    most_corners: int,
    edges: np.ndarray,
    first_edges: np.ndarray,
    corner_counts: np.ndarray,
) -> None:
    """Within each outline, remove shared edges, longest first, wherever the result is convex and small enough."""
    for outline in range(len(starts) - 1):
        start, end = starts[outline], starts[outline + 1]
        while True:
            best, best_length, first, second = as_index(-1), as_index(0), end, end
            for polygon in range(start, end):
                index = first_edges[polygon]
                for _ in range(corner_counts[polygon]):
                    edge = edges[index]
                    other = edges[edge.twin].polygon if edge.twin >= 0 else -1
                    wins_tie = (edge.squared_length == best_length) & (polygon == first) & (other < second)
                    if (
                        (polygon < other < end) & ((edge.squared_length > best_length) | wins_tie)
                        and corner_counts[polygon] + corner_counts[other] - 2 <= most_corners
                        and _is_convex_without(vertices, edges, index) & _is_convex_without(vertices, edges, edge.twin)
                    ):
                        best, best_length, first, second = index, edge.squared_length, polygon, other
                    index = edge.after
            if best < 0:
                break
            edge = edges[best]
            twin = edges[edge.twin]
            edges[edge.before].after, edges[twin.after].before = twin.after, edge.before
            edges[twin.before].after, edges[edge.after].before = edge.after, twin.before
            first_edges[first], corner_counts[first] = edge.after, corner_counts[first] + corner_counts[second] - 2
            # The outline's last polygon fills the gap.
            end -= 1
            first_edges[second], corner_counts[second] = first_edges[end], corner_counts[end]
            corner_counts[end] = 0
            for polygon in (first, second):
                index = first_edges[polygon]
                for _ in range(corner_counts[polygon]):
                    edges[index].polygon = polygon
                    index = edges[index].after


@subroutine
def _is_convex_without(vertices: np.ndarray, edges: np.ndarray, index: int) -> bool:
    """Whether the corner at an edge's tail stays convex when the edge is removed."""
    edge = edges[index]
    before, after = edges[edge.before], edges[edges[edges[edge.twin].after].after]
    return turn(plan_at(vertices, before.tail), plan_at(vertices, edge.tail), plan_at(vertices, after.tail)) > 0
