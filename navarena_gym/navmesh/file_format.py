"""Habitat's `.navmesh` files, versions 1 and 2, and their walkable polygons as the records that kernels read."""

from dataclasses import astuple, dataclass, replace
from pathlib import Path

import numpy as np

from navarena_gym.core.errors import FileFormatError
from navarena_gym.navmesh.layout import MAX_CORNERS, NO_POLYGON, POLYGON, TRIANGLE, expand_counts
from navarena_gym.navmesh.settings import BakeSettings

FARTHEST_COORDINATE = 1e6

SET_HEADER = np.dtype(
    [
        ("magic", "S4"),
        ("version", "<i4"),
        ("tile_count", "<i4"),
        ("origin", "<f4", 3),
        ("tile_size", "<f4", 2),
        ("most_tiles", "<i4"),
        ("most_polygons", "<i4"),
    ]
)
SETTINGS = np.dtype([("values", "<f4", 13), ("flags", "u1", 4)])
TILE_ENTRY = np.dtype([("reference", "<u4"), ("size", "<i4")])
TILE_HEADER = np.dtype(
    [
        ("magic", "S4"),
        ("version", "<i4"),
        ("place", "<i4", 4),
        ("polygons", "<i4"),
        ("vertices", "<i4"),
        ("links", "<i4"),
        ("detail_meshes", "<i4"),
        ("detail_vertices", "<i4"),
        ("detail_triangles", "<i4"),
        ("tree_nodes", "<i4"),
        ("off_mesh_links", "<i4"),
        ("off_mesh_base", "<i4"),
        ("body_height", "<f4"),
        ("body_radius", "<f4"),
        ("climb", "<f4"),
        ("lower", "<f4", 3),
        ("upper", "<f4", 3),
        ("quantisation", "<f4"),
    ]
)
FILE_POLYGON = np.dtype(
    [
        ("first_link", "<u4"),
        ("vertices", "<u2", MAX_CORNERS),
        ("neighbours", "<u2", MAX_CORNERS),  # 0 at a wall, otherwise the polygon's index plus one.
        ("flags", "<u2"),  # Bit 0: walkable.
        ("corner_count", "u1"),
        ("area_and_type", "u1"),
    ]
)
DETAIL_MESH = np.dtype(
    [
        ("first_vertex", "<u4"),
        ("first_triangle", "<u4"),
        ("vertex_count", "u1"),
        ("triangle_count", "u1"),
        ("padding", "u1", 2),
    ]
)
DETAIL_TRIANGLE = np.dtype([("corners", "u1", 3), ("edge_flags", "u1")])
VERTEX = np.dtype(("<f4", 3))
LINK = np.dtype("V12")
TREE_NODE = np.dtype("V16")

_LEAST_AREA = 1e-5


@dataclass(frozen=True)
class Tile:
    """A navmesh as its file holds it."""

    settings: BakeSettings
    vertices: np.ndarray
    polygons: np.ndarray
    detail_meshes: np.ndarray
    detail_vertices: np.ndarray
    detail_triangles: np.ndarray

    def triangle_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """For every detail triangle in use, polygon by polygon: its polygon, and its row of `detail_triangles`."""
        owners, nth = expand_counts(self.detail_meshes["triangle_count"])
        return owners, self.detail_meshes["first_triangle"][owners] + nth


def decode_tile(data: bytes, path: Path | str) -> Tile:
    """Parse a file's bytes, checking every index so that kernels need not. `path` is for messages."""
    offset = 0

    def take(dtype: np.dtype, count: int = 1) -> np.ndarray:
        nonlocal offset
        start, offset = offset, offset + dtype.itemsize * int(count)
        if count < 0 or offset > len(data):
            raise FileFormatError(path, f"the navmesh is truncated or damaged: it ends after {len(data):,} bytes")
        return np.frombuffer(data, dtype, count, start)

    if not data.startswith(b"TESM"):
        raise FileFormatError(path, "not a Habitat navmesh: it does not start with TESM")
    header = take(SET_HEADER)[0]
    if header["version"] not in (1, 2):
        raise FileFormatError(path, f"navmesh version {header['version']} is unknown; versions 1 and 2 can be read")
    if header["tile_count"] != 1:
        raise FileFormatError(path, f"the navmesh has {header['tile_count']} tiles; Habitat's have exactly one")
    settings = BakeSettings(*map(_as_typed, take(SETTINGS)[0]["values"])) if header["version"] == 2 else BakeSettings()

    take(TILE_ENTRY)
    counts = take(TILE_HEADER)[0]
    if counts["magic"] != b"VAND" or counts["version"] != 7:
        raise FileFormatError(path, "the navmesh is damaged: its tile is not marked VAND, version 7")
    vertices, polygons = take(VERTEX, counts["vertices"]), take(FILE_POLYGON, counts["polygons"])
    take(LINK, counts["links"])
    tile = Tile(
        replace(settings, **{name: _as_typed(counts[name]) for name in ("body_height", "body_radius", "climb")}),
        vertices,
        polygons,
        take(DETAIL_MESH, counts["detail_meshes"]),
        take(VERTEX, counts["detail_vertices"]),
        take(DETAIL_TRIANGLE, counts["detail_triangles"]),
    )
    take(TREE_NODE, counts["tree_nodes"])
    if damage := _find_damage(tile):
        raise FileFormatError(path, f"the navmesh is damaged: {damage}")
    return tile


def _as_typed(value: np.float32) -> float:
    """0.1 rather than the 0.10000000149 that float32 made of it."""
    return float(str(value))


def _find_damage(tile: Tile) -> str | None:
    polygons, details = tile.polygons, tile.detail_meshes
    if not all((np.abs(points) < FARTHEST_COORDINATE).all() for points in (tile.vertices, tile.detail_vertices)):
        return "a vertex is not finite or is absurdly far away"
    if not 0 <= tile.settings.climb < FARTHEST_COORDINATE:
        return f"the climb height is {tile.settings.climb}"
    if len(details) != len(polygons):
        return f"it has {len(polygons)} polygons but {len(details)} detail meshes"
    if ((polygons["corner_count"] < 3) | (polygons["corner_count"] > MAX_CORNERS)).any():
        return f"a polygon has fewer than 3 or more than {MAX_CORNERS} corners"
    in_use = np.arange(MAX_CORNERS) < polygons["corner_count"][:, None]
    if (polygons["vertices"][in_use] >= len(tile.vertices)).any():
        return "a polygon names a vertex that does not exist"
    if (polygons["neighbours"][in_use] > len(polygons)).any():
        return "a polygon names a neighbour that does not exist"
    if (details["first_vertex"].astype(np.int64) + details["vertex_count"] > len(tile.detail_vertices)).any():
        return "a detail mesh runs past the detail vertices"
    # Polygons that all claimed the same triangles would take a thousand times the file's size in memory.
    if details["triangle_count"].sum(dtype=np.int64) > len(tile.detail_triangles):
        return "its detail meshes have more triangles than it holds"
    owners, rows = tile.triangle_rows()
    if (rows >= len(tile.detail_triangles)).any():
        return "a detail mesh runs past the detail triangles"
    corners_to_choose_from = polygons["corner_count"].astype(int) + details["vertex_count"]
    if (tile.detail_triangles["corners"][rows] >= corners_to_choose_from[owners, None]).any():
        return "a detail triangle names a vertex that does not exist"
    return None


def as_version_1(data: bytes) -> bytes:
    """A sound file without the settings that version 2 adds. Habitat 0.1.7 reads no other, and later ones read both."""
    header = np.frombuffer(data, SET_HEADER, 1).copy()
    skipped = SETTINGS.itemsize if header["version"][0] == 2 else 0
    header["version"] = 1
    return header.tobytes() + data[SET_HEADER.itemsize + skipped :]


def as_version_2(data: bytes, settings: BakeSettings, with_objects: bool = False) -> bytes:
    """Return a sound file that records its settings, whether objects were baked in, and that all filters were on."""
    plain = as_version_1(data)
    header = np.frombuffer(plain, SET_HEADER, 1).copy()
    header["version"] = 2
    recorded = np.array((astuple(settings), (1, 1, 1, with_objects)), SETTINGS)
    return header.tobytes() + recorded.tobytes() + plain[SET_HEADER.itemsize :]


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
