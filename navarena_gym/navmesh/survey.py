"""Facts about a whole navmesh that stepping never needs: its file's box, its islands' sizes, and maps of it."""

import functools

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.navmesh import batch_queries
from navarena_gym.navmesh.file_format import (
    SET_HEADER,
    TILE_ENTRY,
    TILE_HEADER,
    as_version_1,
    decode_tile,
    walkable_records,
)
from navarena_gym.navmesh.layout import NO_POLYGON, pack_surface
from navarena_gym.navmesh.navmesh import NavMesh

_PLAN_TOLERANCE = 0.01  # Metres. A point that snaps farther sideways than this is off the surface.


class Survey:
    """Answers as Habitat's path finder does.

    Attributes:
        box: The lower and the upper corner in the file's header. They enclose the mesh that was baked, and so are wider
            than `NavMesh.bounds`.
    """

    def __init__(self, navmesh: NavMesh) -> None:
        self.navmesh = navmesh
        header = np.frombuffer(as_version_1(navmesh.data), TILE_HEADER, 1, SET_HEADER.itemsize + TILE_ENTRY.itemsize)[0]
        self.box = np.array([header["lower"], header["upper"]])

    @functools.cached_property
    def _records(self) -> tuple[np.ndarray, np.ndarray]:
        return walkable_records(decode_tile(self.navmesh.data, self.navmesh.name))

    @functools.cached_property
    def island_radii(self) -> np.ndarray:
        """For each island, how far its farthest corner is from the mean of its polygons' corners."""
        polygons = self._records[0]
        in_use = np.arange(polygons["corners"].shape[1]) < polygons["corner_count"][:, None]
        corners, islands = polygons["corners"][in_use], np.repeat(polygons["island"], polygons["corner_count"])
        groups = (corners[islands == island] for island in range(islands.max() + 1))
        return np.array([np.linalg.norm(group - group.mean(axis=0), axis=1).max() for group in groups])

    @functools.cached_property
    def island_areas(self) -> np.ndarray:
        """`NavMesh.island_areas`, added up in `float32` and polygon by polygon, which gives Habitat's last digit."""
        polygons, triangles = self._records
        a, b, c = triangles["corners"].transpose(1, 0, 2)
        triangle_areas = np.linalg.norm(np.cross(b - a, c - b), axis=1) / 2
        by_polygon = np.zeros(len(polygons), np.float32)
        np.add.at(by_polygon, np.repeat(np.arange(len(polygons)), polygons["triangle_count"]), triangle_areas)
        by_island = np.zeros(polygons["island"].max() + 1, np.float32)
        np.add.at(by_island, polygons["island"], by_polygon)
        return by_island

    def snap_to_island(self, point: ArrayLike, island: int) -> np.ndarray:
        """Return what `NavMesh.snap` would if the navmesh had only this island."""
        polygons, triangles = self._records
        surface = pack_surface(polygons[polygons["island"] == island], triangles, self.navmesh.settings.climb)
        snapped, found = np.empty((1, 3), np.float32), np.empty(1, np.int64)
        batch_queries.snap_points(surface.address, np.array([point], np.float32), snapped, found)
        return np.full(3, np.nan, np.float32) if found[0] == NO_POLYGON else snapped[0]

    def islands_under(self, points: ArrayLike, height_tolerance: float) -> np.ndarray:
        """Return the island on which each point stands, to within `height_tolerance`, or -1 if there is none."""
        rows = np.array(points, np.float32)
        snapped, found = np.empty_like(rows), np.empty(len(rows), np.int64)
        batch_queries.snap_points(self.navmesh.address, rows, snapped, found)
        x, y, z = np.abs(snapped - rows).T
        stands = (found != NO_POLYGON) & (y <= height_tolerance) & (np.hypot(x, z) <= _PLAN_TOLERANCE)
        return np.where(stands, self._records[0]["island"][found], -1)

    def island_map(self, metres_per_pixel: float, height: float, height_tolerance: float) -> np.ndarray:
        """Return `islands_under` for a level grid over `box`, with a row for each Z and a column for each X."""
        step, (lower, upper) = np.float32(metres_per_pixel), self.box
        # Habitat adds the step up in float32, and the rounding decides pixels that lie on an edge.
        xs, zs = (
            np.cumsum([lower[axis], *[step] * int((upper[axis] - lower[axis]) / step)], dtype=np.float32)[:-1]
            for axis in (0, 2)
        )
        # Most of a map is far from any polygon at this height, where snapping is slowest and cannot succeed.
        polygons, margin = self._records[0], np.array([2 * _PLAN_TOLERANCE, height_tolerance, 2 * _PLAN_TOLERANCE])
        is_near = np.zeros((len(zs), len(xs)), bool)
        for low, high in zip(polygons["lower"] - margin, polygons["upper"] + margin):
            if low[1] <= height <= high[1]:
                is_near[slice(*zs.searchsorted([low[2], high[2]])), slice(*xs.searchsorted([low[0], high[0]]))] = True
        rows, columns = is_near.nonzero()
        islands = np.full(is_near.shape, -1, np.int32)
        points = np.column_stack([xs[columns], np.full(len(rows), height), zs[rows]])
        islands[rows, columns] = self.islands_under(points, height_tolerance)
        return islands
