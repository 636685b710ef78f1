"""Joins triangles into convex polygons that share vertices and know their neighbours."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from navarena_gym.navmesh.baking.grid import LimitError
from navarena_gym.navmesh.baking.outlines import MOST_VERTICES, Corner, Outline
from navarena_gym.navmesh.baking.triangulation import bridge_holes, triangulate
from navarena_gym.navmesh.layout import MAX_CORNERS

MOST_POLYGONS = 32_767  # In a file, a neighbour's top bit means another tile.

_WELDING_LEVELS = 2

Edge = tuple[int, int]


class Polygons(NamedTuple):
    vertices: np.ndarray  # (V, 3): x, level, z
    corners: np.ndarray  # (P, 6), padded with 0
    corner_counts: np.ndarray
    neighbours: np.ndarray  # (P, 6): 0 at a wall, otherwise the polygon's index plus one.
    regions: np.ndarray


def build_polygons(outlines: list[Outline], most_corners: int) -> Polygons:
    vertices: list[Corner] = []
    stacks: dict[tuple[int, int], list[int]] = defaultdict(list)

    def weld(corner: Corner) -> int:
        x, level, z = corner
        for vertex in reversed(stacks[x, z]):
            if abs(vertices[vertex][1] - level) <= _WELDING_LEVELS:
                return vertex
        if len(vertices) == MOST_VERTICES:
            raise LimitError(MOST_VERTICES, "vertices")
        stacks[x, z].append(len(vertices))
        vertices.append(corner)
        return len(vertices) - 1

    polygons, regions = [], []
    for region, corners in bridge_holes(outlines):
        welded = [weld(corner) for corner in corners]
        triangles = [[welded[a], welded[b], welded[c]] for a, b, c in triangulate(corners)]
        merged = _merge([triangle for triangle in triangles if len(set(triangle)) == 3], vertices, most_corners)
        polygons += merged
        regions += [region] * len(merged)
        if len(polygons) > MOST_POLYGONS:
            raise LimitError(MOST_POLYGONS, "polygons")
    return Polygons(
        np.array(vertices, np.int64).reshape(-1, 3),
        _padded(polygons),
        np.array([len(polygon) for polygon in polygons], np.int64),
        _padded(_find_neighbours(polygons)),
        np.array(regions, np.int64),
    )


def _merge(polygons: list[list[int]], vertices: list[Corner], most_corners: int) -> list[list[int]]:
    """Remove shared edges, longest first, wherever the result is convex and has few enough corners."""
    owners = {edge: place for place, polygon in enumerate(polygons) for edge in _edges(polygon)}
    by_length = defaultdict(list)
    for tail, head in owners:
        if tail < head and (head, tail) in owners:
            (tail_x, _, tail_z), (head_x, _, head_z) = vertices[tail], vertices[head]
            by_length[(head_x - tail_x) ** 2 + (head_z - tail_z) ** 2].append((tail, head))

    def pair(edge: Edge) -> list[int]:
        return sorted((owners[edge], owners[edge[::-1]]))

    for _, edges in sorted(by_length.items(), reverse=True):
        while edges:
            # The order of polygons, and of their corners, is Habitat's, since it breaks ties in path finding.
            edge = min(edges, key=pair) if len(edges) > 1 else edges[0]
            edges.remove(edge)
            first, second = pair(edge)
            if first == second or len(polygons[first]) + len(polygons[second]) - 2 > most_corners:
                continue
            tail, head = edge if owners[edge] == first else edge[::-1]
            one, other = _starting_at(polygons[first], head), _starting_at(polygons[second], tail)
            if _is_convex(vertices, one[-2], tail, other[1]) and _is_convex(vertices, other[-2], head, one[1]):
                polygons[first], polygons[second] = one[:-1] + other[:-1], polygons[-1]
                for changed in (second, first):
                    owners.update(dict.fromkeys(_edges(polygons[changed]), changed))
                polygons.pop()
    return polygons


def _find_neighbours(polygons: list[list[int]]) -> list[list[int]]:
    neighbours = [[0] * len(polygon) for polygon in polygons]
    unmatched: dict[Edge, tuple[int, int]] = {}
    for index, polygon in enumerate(polygons):
        for side, (tail, head) in enumerate(_edges(polygon)):
            if (head, tail) in unmatched:
                other, other_side = unmatched.pop((head, tail))
                neighbours[index][side], neighbours[other][other_side] = other + 1, index + 1
            else:
                unmatched[tail, head] = index, side
    return neighbours


def _edges(polygon: list[int]) -> Iterator[Edge]:
    return zip(polygon, polygon[1:] + polygon[:1])


def _starting_at(polygon: list[int], vertex: int) -> list[int]:
    place = polygon.index(vertex)
    return polygon[place:] + polygon[:place]


def _is_convex(vertices: list[Corner], before: int, corner: int, after: int) -> bool:
    (ax, _, az), (bx, _, bz), (cx, _, cz) = vertices[before], vertices[corner], vertices[after]
    return (cx - ax) * (bz - az) > (bx - ax) * (cz - az)


def _padded(rows: list[list[int]]) -> np.ndarray:
    return np.array([row + [0] * (MAX_CORNERS - len(row)) for row in rows], np.int64).reshape(-1, MAX_CORNERS)
