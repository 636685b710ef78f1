"""Writes polygons and their detail as a version 1 `.navmesh` file."""

import numpy as np

from navarena_gym.navmesh.baking.detail import Detail
from navarena_gym.navmesh.baking.grid import Grid
from navarena_gym.navmesh.baking.polygons import Polygons
from navarena_gym.navmesh.file_format import (
    DETAIL_MESH,
    DETAIL_TRIANGLE,
    FILE_POLYGON,
    LINK,
    SET_HEADER,
    TILE_ENTRY,
    TILE_HEADER,
)
from navarena_gym.navmesh.layout import expand_counts
from navarena_gym.navmesh.settings import BakeSettings

# A leaf's `index` is a polygon. A branch's is minus the number of nodes to skip if its box is missed.
_TREE_NODE = np.dtype([("lower", "<u2", 3), ("upper", "<u2", 3), ("index", "<i4")])
_LEAVES_A_BRANCH = 16


def encode_navmesh(polygons: Polygons, detail: Detail, grid: Grid, settings: BakeSettings) -> bytes:
    count = len(polygons.corners)
    vertices = (grid.lower + grid.offsets(polygons.vertices)).astype("<f4")
    records = np.zeros(count, FILE_POLYGON)
    records["vertices"], records["neighbours"] = polygons.corners, polygons.neighbours
    records["corner_count"], records["flags"] = polygons.corner_counts, 1
    links = np.zeros(polygons.corner_counts.sum(), LINK)

    owners, nth = expand_counts(detail.point_counts)
    points, is_added = detail.points[owners, nth], nth >= polygons.corner_counts[owners]
    # Habitat lifts the added points by a level, and the camera rides on them.
    lifted = grid.lower + np.array([0, grid.cell_height, 0], np.float32)
    points += np.where(is_added[:, None], lifted, grid.lower)
    added_points = points[is_added].astype("<f4")

    meshes = np.zeros(count, DETAIL_MESH)
    added_counts = detail.point_counts - polygons.corner_counts
    meshes["first_vertex"], meshes["vertex_count"] = _starts(added_counts), added_counts
    meshes["first_triangle"], meshes["triangle_count"] = _starts(detail.triangle_counts), detail.triangle_counts
    triangles = _detail_triangles(detail)
    tree = _build_tree(points, _starts(detail.point_counts), grid)

    header = np.zeros((), TILE_HEADER)
    for name, value in {
        "magic": b"VAND",
        "version": 7,
        "polygons": count,
        "vertices": len(vertices),
        "links": len(links),
        "detail_meshes": count,
        "detail_vertices": len(added_points),
        "detail_triangles": len(triangles),
        "tree_nodes": len(tree),
        "off_mesh_base": count,
        "body_height": settings.body_height,
        "body_radius": settings.body_radius,
        "climb": settings.climb,
        "lower": grid.lower,
        "upper": grid.upper + np.array([0, np.float32(grid.headroom) * grid.cell_height, 0], np.float32),
        "quantisation": np.float32(1) / grid.cell_size,
    }.items():
        header[name] = value
    tile = b"".join(
        part.tobytes() for part in (header, vertices, records, links, meshes, added_points, triangles, tree)
    )
    set_header = np.array((b"TESM", 1, 1, grid.lower, (grid.upper - grid.lower)[::2], 1, count), SET_HEADER)
    # A tile's reference is a 1 above the bits that number its polygons.
    entry = np.array((1 << (count - 1).bit_length(), len(tile)), TILE_ENTRY)
    return set_header.tobytes() + entry.tobytes() + tile


def _starts(counts: np.ndarray) -> np.ndarray:
    return np.cumsum(counts) - counts


def _detail_triangles(detail: Detail) -> np.ndarray:
    owners, nth = expand_counts(detail.triangle_counts)
    triangles = np.zeros(len(owners), DETAIL_TRIANGLE)
    triangles["corners"] = detail.triangles[owners, nth]
    sides = detail.sides[owners[:, None], triangles["corners"]]
    on_outline = (sides & np.roll(sides, -1, axis=1)) > 0
    triangles["edge_flags"] = (on_outline << np.array([0, 2, 4])).sum(axis=1)
    return triangles


def _build_tree(points: np.ndarray, starts: np.ndarray, grid: Grid) -> np.ndarray:
    """One tier of branches over the polygons in order, so that Habitat breaks ties by index, as `NavMesh` does."""
    cells = np.clip((points - grid.lower) * (np.float32(1) / grid.cell_size), 0, 0xFFFF).astype(np.uint16)
    leaves = np.zeros(len(starts), _TREE_NODE)
    firsts = np.arange(0, len(leaves), _LEAVES_A_BRANCH)
    branches = np.zeros(len(firsts), _TREE_NODE)
    for bound, extreme in (("lower", np.minimum), ("upper", np.maximum)):
        leaves[bound] = extreme.reduceat(cells, starts)
        branches[bound] = extreme.reduceat(leaves[bound], firsts)
    leaves["index"] = np.arange(len(leaves))
    branches["index"] = -1 - np.diff(firsts, append=len(leaves))
    return np.insert(leaves, firsts, branches)
