"""A navmesh, and the questions that it answers."""

import functools
import hashlib
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError
from navarena_gym.navmesh import batch_queries
from navarena_gym.navmesh.file_format import decode_tile, triangle_areas, walkable_records
from navarena_gym.navmesh.goals import GOAL, locate_goals
from navarena_gym.navmesh.layout import NO_POLYGON, POLYGON, TRIANGLE, pack_surface
from navarena_gym.storage.files import atomic_write

MOST_FILE_BYTES = 1 << 28


class NavMesh:
    """The surface on which a body's centre can stand. Queries give the same answers as Habitat's.

    Points are `(3,)` or `(N, 3)`, in metres with Y up; results have the matching shape.

    Args:
        data: The content of a `.navmesh` file.
        name: What messages call it.

    Examples:
        >>> from navarena_gym.core.protocols import Body
        >>> from navarena_gym.scenes.houses.house_scene import HouseScene
        >>> navmesh = HouseScene.named("house-0-0-0").load_navmesh(Body())
        >>> start, goal = navmesh.random_points(2, np.random.default_rng(0), island=navmesh.island_areas.argmax())
        >>> bool(navmesh.geodesic_distance(start, goal) >= np.linalg.norm(goal - start))
        True
    """

    def __init__(self, data: bytes, name: str = "navmesh") -> None:
        tile = decode_tile(data, name)
        polygons, triangles = walkable_records(tile)
        if not len(polygons):
            raise FileFormatError(name, "the navmesh has no walkable polygon")
        self.name = name
        self.settings = tile.settings
        self.data = data
        self._packed = pack_surface(polygons, triangles, tile.settings.climb)
        self._polygons, self._triangles = self._packed.section(1, POLYGON), self._packed.section(2, TRIANGLE)
        self.address = self._packed.address
        self.polygon_count = len(polygons)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "NavMesh":
        """Read the `.navmesh` file at `path`."""
        file = Path(path).expanduser()
        if not file.is_file():
            raise DataNotFoundError(f"There is no navmesh at {file}")
        if file.stat().st_size > MOST_FILE_BYTES:
            raise FileFormatError(file, f"too large for a navmesh: the limit is {MOST_FILE_BYTES:,} bytes")
        return cls(file.read_bytes(), str(file))

    def save(self, path: str | PathLike[str]) -> None:
        """Write a `.navmesh` file, which Habitat can read too, to `path`."""
        with atomic_write(Path(path).expanduser()) as file:
            file.write(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return NavMesh, (self.data, self.name)

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        return self._packed.nbytes + len(self.data)

    @functools.cached_property
    def digest(self) -> str:
        """The SHA-256 of its file."""
        return hashlib.sha256(self.data).hexdigest()

    @property
    def triangles(self) -> np.ndarray:
        """The surface, as `(T, 3, 3)` corners."""
        return self._triangles["corners"].copy()

    @property
    def bounds(self) -> np.ndarray:
        """The lower and the upper corner."""
        return np.array([self._polygons["lower"].min(axis=0), self._polygons["upper"].max(axis=0)])

    @property
    def area(self) -> float:
        """The area of the whole surface, in square metres."""
        return float(self._areas.sum())

    @property
    def island_areas(self) -> np.ndarray:
        """The area of each island, a part that is joined to no other."""
        return np.bincount(self.triangle_islands, self._areas)

    def snap(self, points: ArrayLike) -> np.ndarray:
        """Return the nearest place on the surface to each of `points`, or NaN beyond 2 m sideways or 4 m in height."""
        snapped, polygons = self._snap(points)
        snapped[polygons == NO_POLYGON] = np.nan
        return snapped.reshape(np.shape(points))

    def island(self, points: ArrayLike) -> np.ndarray:
        """Return the island that each of `points` snaps to, or -1."""
        polygons = self._snap(points)[1]
        return np.where(polygons == NO_POLYGON, -1, self._polygons["island"][polygons]).reshape(np.shape(points)[:-1])

    def step(self, starts: ArrayLike, targets: ArrayLike, allow_sliding: bool = True) -> np.ndarray:
        """Return where bodies end up that try to move in a straight line.

        Args:
            starts: Where they stand.
            targets: Where they try to go.
            allow_sliding: Whether a body that meets a wall slides along it, or stops there.
        """
        origins, aims = np.broadcast_arrays(starts, targets)
        ends = np.empty_like(_as_points(origins))
        batch_queries.step_points(self.address, _as_points(origins), _as_points(aims), bool(allow_sliding), ends)
        return ends.reshape(origins.shape)

    def geodesic_distance(self, starts: ArrayLike, goals: ArrayLike) -> Any:
        """Return the distance from each of `starts` to the nearest of `goals`, or infinity if there is no way."""
        distances = self._nearest_goals(starts, self.locate(goals))[0]
        return distances.astype(float).reshape(np.shape(starts)[:-1])[()]

    def path(self, start: ArrayLike, goals: ArrayLike) -> np.ndarray:
        """Return the corners of the way from `start` to the nearest of `goals`.

        Both ends are included. The array is empty if there is no way.
        """
        located = self.locate(goals)
        (distance,), (nearest,) = self._nearest_goals(start, located)
        if np.isinf(distance):
            return np.empty((0, 3), np.float32)
        corners = np.empty((self.polygon_count + 2, 3), np.float32)
        corners = corners[: batch_queries.trace_path(self.address, _as_points(start)[0], located[nearest], corners)]
        return corners[np.append(True, np.diff(corners, axis=0).any(axis=1))]

    def random_points(self, count: int, rng: Any, island: int | None = None) -> np.ndarray:
        """Return points that are spread evenly over the surface.

        Args:
            count: How many.
            rng: A NumPy `Generator`.
            island: The only island to draw from, if any.
        """
        weights = np.cumsum(self._areas if island is None else self._areas * (self.triangle_islands == island))
        if not weights[-1]:
            raise SettingError(f"{self.name} has no island {island}")
        pick, u, v = rng.random((3, count))
        chosen = np.searchsorted(weights, pick * weights[-1], side="right")
        a, b, c = self._triangles["corners"][chosen].astype(float).transpose(1, 0, 2)
        u, v = np.where(u + v > 1, [1 - u, 1 - v], [u, v])
        return (a + u[:, None] * (b - a) + v[:, None] * (c - a)).astype(np.float32)

    def locate(self, goals: ArrayLike) -> np.ndarray:
        """Return `goals` in the form that kernels take, without those that are nowhere near the surface."""
        points = _as_points(goals)
        located = np.empty(len(points), GOAL)
        return located[: locate_goals(self.address, points, located)]

    @functools.cached_property
    def _areas(self) -> np.ndarray:
        return triangle_areas(self._triangles)

    @functools.cached_property
    def triangle_islands(self) -> np.ndarray:
        """The island of each of `triangles`."""
        return np.repeat(self._polygons["island"], self._polygons["triangle_count"])

    def _snap(self, points: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        rows = _as_points(points)
        snapped, polygons = np.empty_like(rows), np.empty(len(rows), np.int64)
        batch_queries.snap_points(self.address, rows, snapped, polygons)
        return snapped, polygons

    def _nearest_goals(self, starts: ArrayLike, located: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = _as_points(starts)
        distances, nearest = np.empty(len(rows), np.float32), np.empty(len(rows), np.int64)
        batch_queries.find_nearest_goals(self.address, rows, located, distances, nearest)
        return distances, nearest


def _as_points(points: ArrayLike) -> np.ndarray:
    rows = np.array(points, np.float32, order="C")
    if rows.shape[-1:] != (3,) and rows.size:
        raise SettingError(f"points must have shape (3,) or (N, 3), not {rows.shape}")
    return rows.reshape(-1, 3)
