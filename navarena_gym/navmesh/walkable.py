"""Turns a file's tile into the records that kernels read: walkable polygons only, with their islands."""

import numpy as np

from navarena_gym.navmesh.file_format import Tile
from navarena_gym.navmesh.layout import MAX_CORNERS, NO_POLYGON, POLYGON, TRIANGLE

_LEAST_AREA = 1e-5


def walkable_records(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
    """`POLYGON` and `TRIANGLE` records in the file's order, which decides ties."""
    owners, triangles = _detail_triangles(tile)
    areas = np.bincount(owners, triangle_areas(triangles), len(tile.polygons))
    walkable = (tile.polygons["flags"] & 1).astype(bool) & (areas >= _LEAST_AREA)
    kept, triangles = tile.polygons[walkable], triangles[walkable[owners]]
    polygons = np.zeros(len(kept), POLYGON)
    if not len(kept):
        return polygons, triangles

    in_use = np.arange(MAX_CORNERS) < kept["corner_count"][:, None]
    renumbered = np.concatenate([[NO_POLYGON], np.where(walkable, np.cumsum(walkable) - 1, NO_POLYGON)])
    polygons["corner_count"] = kept["corner_count"]
    polygons["corners"] = tile.vertices[np.where(in_use, kept["vertices"], kept["vertices"][:, :1])]
    polygons["neighbours"] = renumbered[np.where(in_use, kept["neighbours"], 0)]
    polygons["island"] = _label_islands(polygons["neighbours"])
    polygons["triangle_count"] = tile.detail_meshes["triangle_count"][walkable]
    polygons["first_triangle"] = np.cumsum(polygons["triangle_count"]) - polygons["triangle_count"]
    for bound, extreme in (("lower", np.minimum), ("upper", np.maximum)):
        of_details = extreme.reduceat(extreme.reduce(triangles["corners"], axis=1), polygons["first_triangle"])
        polygons[bound] = extreme(of_details, extreme.reduce(polygons["corners"], axis=1))
    return polygons, triangles


def triangle_areas(triangles: np.ndarray) -> np.ndarray:
    a, b, c = triangles["corners"].astype(float).transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2


def _detail_triangles(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
    owners, rows = tile.triangle_rows()
    stored, polygons = tile.detail_triangles[rows], tile.polygons[owners]
    corners = stored["corners"].astype(np.int64)
    beyond_outline = corners - polygons["corner_count"][:, None]
    vertex_ids = np.where(
        beyond_outline < 0,
        np.take_along_axis(polygons["vertices"], np.minimum(corners, MAX_CORNERS - 1), axis=1),
        len(tile.vertices) + beyond_outline + tile.detail_meshes["first_vertex"][owners, None],
    )
    triangles = np.zeros(len(rows), TRIANGLE)
    triangles["corners"] = np.concatenate([tile.vertices, tile.detail_vertices])[vertex_ids]
    triangles["on_outline"] = (stored["edge_flags"][:, None] >> np.array([0, 2, 4])) & 1
    return owners, triangles


def _label_islands(neighbours: np.ndarray) -> list[int]:
    links = neighbours.tolist()
    islands = [-1] * len(links)
    count = 0
    for seed in range(len(links)):
        if islands[seed] >= 0:
            continue
        frontier = [seed]
        while frontier:
            polygon = frontier.pop()
            if polygon != NO_POLYGON and islands[polygon] < 0:
                islands[polygon] = count
                frontier += links[polygon]
        count += 1
    return islands
