"""Habitat's path finder on the native navmesh, and the questions that its `find_path` writes its answers into."""

import dataclasses
import math
import numbers
import warnings
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError
from navarena_gym.core.settings import check_number
from navarena_gym.dropin.magnum.vectors import Vector3
from navarena_gym.dropin.rotations import as_point
from navarena_gym.dropin.sim.configuration import NavMeshSettings
from navarena_gym.dropin.sim.points import PointArray, habitat_point
from navarena_gym.dropin.versions import followed_version
from navarena_gym.navmesh import batch_queries
from navarena_gym.navmesh.batch_queries import find_nearest_wall
from navarena_gym.navmesh.file_format import SET_HEADER, SETTINGS, as_version_1, as_version_2
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.navmesh.survey import Survey
from navarena_gym.storage.files import atomic_write

ALL_ISLANDS = -1
_POINTS_A_TRY = 64

SAME_POINT = 1e-5
_SNAP_HEIGHTS = 8.0  # Metres. Points that are farther apart cannot snap to one point.


@attrs.define(eq=False)
class HitRecord:
    """The nearest wall.

    Attributes:
        hit_pos: Its nearest point. Like the normal, it means nothing if no wall is within reach.
        hit_normal: The unit vector from there to the point that was asked about.
        hit_dist: The distance in plan, or the reach if no wall is within it.
    """

    hit_pos: Any = attrs.field(default=(0, 0, 0), converter=habitat_point)
    hit_normal: Any = attrs.field(default=(0, 0, 0), converter=habitat_point)
    hit_dist: float = 0.0


def _as_rows(point: Any) -> np.ndarray:
    return np.array([as_point(point)], np.float32)


def _like(given: Any, point: np.ndarray) -> Any:
    if isinstance(given, Vector3):
        return Vector3(point)
    answer = habitat_point(point)
    # Older releases answer a float32 array with an array, and most other things with a Vector3.
    is_either = isinstance(answer, np.ndarray) and getattr(given, "dtype", None) != np.float32
    return answer.view(PointArray) if is_either else answer


def _recorded_settings(navmesh: NavMesh) -> NavMeshSettings:
    settings = NavMeshSettings(*dataclasses.astuple(navmesh.settings))
    if np.frombuffer(navmesh.data, SET_HEADER, 1)["version"] == 2:
        flags = np.frombuffer(navmesh.data, SETTINGS, 1, SET_HEADER.itemsize)[0]["flags"]
        settings.include_static_objects = bool(flags[3])
    return settings


class _Path:
    def __init__(self) -> None:
        self.requested_start = (0, 0, 0)
        self.geodesic_distance = 0.0
        self._points: list[np.ndarray] | None = []
        self._set_ends([])

    @property
    def requested_start(self) -> Any:
        return habitat_point(self._start)

    @requested_start.setter
    def requested_start(self, point: Any) -> None:
        self._start = np.array(as_point(point), np.float32)

    def _set_ends(self, points: Any) -> None:
        self._ends = np.array([as_point(point) for point in points], np.float32).reshape(-1, 3)
        self._located: tuple[NavMesh, np.ndarray] | None = None

    def located_ends(self, navmesh: NavMesh) -> np.ndarray:
        """Return the ends as `NavMesh.locate` gives them. That is done once for each navmesh."""
        if self._located is None or self._located[0] is not navmesh:
            self._located = navmesh, navmesh.locate(self._ends)
        return self._located[1]

    def solve(self, navmesh: NavMesh) -> None:
        """Measure the distance. The corners are traced only if they are asked for."""
        starts, goals = self._start[None].copy(), self.located_ends(navmesh)
        distances, nearest = np.empty(1, np.float32), np.empty(1, np.int64)
        batch_queries.find_nearest_goals(navmesh.address, starts, goals, distances, nearest)
        self.geodesic_distance = distances.item()
        self._points = None if self.geodesic_distance < math.inf else []
        self._untraced: tuple[NavMesh, np.ndarray, Any]
        self._untraced = navmesh, starts[0], goals[nearest[0]] if self._points is None else None
        if self.geodesic_distance < _SNAP_HEIGHTS:
            self._forgive_height(navmesh, goals["snapped"])

    def _forgive_height(self, navmesh: NavMesh, snapped_ends: np.ndarray) -> None:
        """If the start and an end snap to one point, Habitat says 0, however far one is above the other."""
        if (np.abs(snapped_ends[:, ::2] - self._start[::2]).max(axis=1) < SAME_POINT).any():
            snapped = navmesh.snap(self._start)
            if (np.abs(snapped_ends - snapped).max(axis=1) < SAME_POINT).any():
                self.geodesic_distance, self._points = 0.0, [snapped, snapped]

    @property
    def points(self) -> list[Any]:
        """The corners of the way, with both ends. It is empty if there is no way."""
        if self._points is None:
            navmesh, start, goal = self._untraced
            corners = np.empty((navmesh.polygon_count + 2, 3), np.float32)
            corners = corners[: batch_queries.trace_path(navmesh.address, start, goal, corners)]
            distinct = corners[np.append(True, np.diff(corners, axis=0).any(axis=1))]
            self._points = list(distinct if len(distinct) > 1 else distinct[[0, 0]])
        return list(map(habitat_point, self._points))

    @points.setter
    def points(self, points: Any) -> None:
        self._points = [np.array(as_point(point), np.float32) for point in points]

    def __getstate__(self) -> dict[str, Any]:
        """habitat-lab keeps a path in each episode. A copy of one must not drag the navmesh along."""
        return {**vars(self), "_points": self.points, "_located": None, "_untraced": None}


class MultiGoalShortestPath(_Path):
    """The same for the nearest of `requested_ends`."""

    @property
    def requested_ends(self) -> Any:
        return list(map(habitat_point, self._ends))

    @requested_ends.setter
    def requested_ends(self, points: Any) -> None:
        self._set_ends(points)

    @property
    def closest_end_point_index(self) -> int:
        """Which of `requested_ends` the way leads to, or -1 if there is no way."""
        if not (points := self.points):
            return -1
        return int(np.linalg.norm(self._ends - np.array(points[-1]), axis=1).argmin())


class ShortestPath(_Path):
    """Set `requested_start` and `requested_end`. `find_path` then sets `geodesic_distance` and `points`."""

    def __init__(self) -> None:
        super().__init__()
        self.requested_end = (0, 0, 0)

    @property
    def requested_end(self) -> Any:
        return habitat_point(self._ends[0])

    @requested_end.setter
    def requested_end(self, point: Any) -> None:
        self._set_ends([point])


class PathFinder:
    """Answers questions about a navmesh.

    Points may be any sequence of three numbers. They come back as `habitat_point` makes them, except that `try_step`
    and `snap_point` always answer a `magnum.Vector3` with another. An `island_index` of -1 means every island.
    """

    def __init__(self) -> None:
        self._loaded: Survey | None = None
        self._settings: NavMeshSettings | None = None
        self.seed(0)

    @property
    def _survey(self) -> Survey:
        if self._loaded is None:
            raise SettingError("The path finder has no navmesh: call load_nav_mesh, or a simulator's recompute_navmesh")
        return self._loaded

    @property
    def navmesh(self) -> NavMesh:
        """The native navmesh underneath. Habitat has no such attribute."""
        return self._survey.navmesh

    def use_navmesh(self, navmesh: NavMesh, settings: NavMeshSettings | None = None) -> None:
        """Answer from this navmesh from now on. It was baked with `settings`, if its file does not say."""
        self._loaded = Survey(navmesh)
        self._settings = settings or _recorded_settings(navmesh)

    def load_nav_mesh(self, path: str) -> bool:
        """Read a `.navmesh` file. If that fails, warn of the reason, keep the present navmesh and return False."""
        try:
            self.use_navmesh(NavMesh.load(path))
        except (DataNotFoundError, FileFormatError) as error:
            warnings.warn(str(error), stacklevel=2)
            return False
        return True

    def save_nav_mesh(self, path: str) -> bool:
        """Write a `.navmesh` file for the release of Habitat in use, and return whether there was a navmesh."""
        if self._settings is None:
            return False
        data, is_old = self.navmesh.data, followed_version() == "0.1.7"
        settings = self._settings.as_bake_settings(), self._settings.include_static_objects
        with atomic_write(Path(path)) as file:
            file.write(as_version_1(data) if is_old else as_version_2(data, *settings))
        return True

    @property
    def is_loaded(self) -> bool:
        return self._loaded is not None

    @property
    def nav_mesh_settings(self) -> NavMeshSettings | None:
        """A copy of what the navmesh was baked with, or None if there is no navmesh."""
        return self._settings and attrs.evolve(self._settings)

    @property
    def navigable_area(self) -> float:
        """Square metres."""
        return self.island_area() if self.is_loaded else 0.0

    @property
    def num_islands(self) -> int:
        return len(self._survey.island_radii)

    def get_bounds(self) -> tuple[Any, Any]:
        """Return the lower and the upper corner of the scene that the navmesh was baked from."""
        lower, upper = map(habitat_point, self._survey.box)
        return lower, upper

    def seed(self, new_seed: int) -> None:
        """Seed the random points. They are spread as Habitat's are, but are not the same points."""
        self._rng = np.random.default_rng(int(new_seed) % 2**32)

    def get_random_navigable_point(self, max_tries: int = 10, island_index: int = ALL_ISLANDS) -> Any:
        """Return a point drawn evenly from the navmesh or from one island. The first try always succeeds."""
        return habitat_point(self.navmesh.random_points(1, self._rng, self._island(island_index))[0])

    def get_random_navigable_point_near(
        self, circle_center: Any, radius: float, max_tries: int = 100, island_index: int = ALL_ISLANDS
    ) -> Any:
        """Return a point drawn evenly from the navmesh within `radius` of a centre, or NaN if none is found."""
        centre, corners = _as_rows(circle_center)[0], self._triangles(island_index)
        corners = corners[((corners.min(axis=1) < centre + radius) & (corners.max(axis=1) > centre - radius)).all(1)]
        sides = corners[:, 1:] - corners[:, :1]
        areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1).astype(float)
        for _ in range(max_tries if areas.any() else 0):
            chosen = self._rng.choice(len(areas), _POINTS_A_TRY, p=areas / areas.sum())
            points = np.einsum("nc,ncx->nx", self._rng.dirichlet([1, 1, 1], _POINTS_A_TRY), corners[chosen])
            for point in points[np.linalg.norm(points - centre, axis=1) < radius][:1]:
                return habitat_point(point)
        return habitat_point([np.nan] * 3)

    def find_path(self, path: ShortestPath | MultiGoalShortestPath) -> bool:
        """Fill in a path's `geodesic_distance` and `points`, and return whether there is a way."""
        path.solve(self.navmesh)
        return path.geodesic_distance < math.inf

    def try_step(self, start: Any, end: Any) -> Any:
        """Return where a body ends up that tries to move from `start` to `end`, sliding along any wall."""
        return self._step(start, end, sliding=True)

    def try_step_no_sliding(self, start: Any, end: Any) -> Any:
        """Return where a body ends up that tries to move from `start` to `end`, stopping at any wall."""
        return self._step(start, end, sliding=False)

    def _step(self, start: Any, end: Any, sliding: bool) -> Any:
        reached = np.empty((1, 3), np.float32)
        batch_queries.step_points(self.navmesh.address, _as_rows(start), _as_rows(end), sliding, reached)
        return _like(start, reached[0])

    def snap_point(self, point: Any, island_index: int = ALL_ISLANDS) -> Any:
        """Return the nearest point of the navmesh, or NaN if there is none within 2 m sideways and 4 m up or down."""
        island, row = self._island(island_index), _as_rows(point)[0]
        return _like(point, self.navmesh.snap(row) if island is None else self._survey.snap_to_island(row, island))

    def is_navigable(self, pt: Any, max_y_delta: float = 0.5) -> bool:
        """Return whether a point is over the navmesh, and within `max_y_delta` of its height."""
        return bool(self._survey.islands_under(_as_rows(pt), max_y_delta)[0] >= 0)

    def get_island(self, point: Any) -> int:
        """Return the island that a point snaps to, or -1."""
        return int(self.navmesh.island(as_point(point)))

    def island_radius(self, pt: Any = None, *, island_index: int | None = None) -> float:
        """Return the radius of an island, given its index or a point near it. It is 0 for a point near none."""
        if island_index is not None or isinstance(pt, numbers.Integral):
            island = self._island(pt if island_index is None else island_index, allow_all=False)
        elif (island := self.get_island(pt)) < 0:
            return 0.0
        return float(self._survey.island_radii[island])

    def island_area(self, island_index: int = ALL_ISLANDS) -> float:
        """Return the area of an island in square metres."""
        island = self._island(island_index)
        areas = self._survey.island_areas
        return float(np.cumsum(areas)[-1] if island is None else areas[island])

    def distance_to_closest_obstacle(self, pt: Any, max_search_radius: float = 2.0) -> float:
        """Return the distance in plan to the nearest wall, or `max_search_radius` if none is nearer."""
        found = np.empty((2, 3), np.float32)
        return find_nearest_wall(self.navmesh.address, _as_rows(pt)[0], float(max_search_radius), found)

    def closest_obstacle_surface_point(self, pt: Any, max_search_radius: float = 2.0) -> HitRecord:
        """Return the nearest wall within `max_search_radius`."""
        found = np.zeros((2, 3), np.float32)
        distance = find_nearest_wall(self.navmesh.address, _as_rows(pt)[0], float(max_search_radius), found)
        if distance == math.inf:
            return HitRecord(hit_dist=distance)
        centre, on_wall = found
        with np.errstate(invalid="ignore"):
            return HitRecord(on_wall, (centre - on_wall) / np.linalg.norm(centre - on_wall), distance)

    def get_topdown_view(self, meters_per_pixel: float, height: float, eps: float = 0.5) -> np.ndarray:
        """Return a boolean map of what is navigable within `eps` of a height, with rows along Z, over `get_bounds`."""
        return self.get_topdown_island_view(meters_per_pixel, height, eps) >= 0

    def get_topdown_island_view(self, meters_per_pixel: float, height: float, eps: float = 0.5) -> np.ndarray:
        """Return the same map with each pixel's island, and -1 where it is not navigable."""
        check_number("meters_per_pixel", meters_per_pixel)
        return self._survey.island_map(meters_per_pixel, height, eps)

    def build_navmesh_vertices(self, island_index: int = ALL_ISLANDS) -> list[Any]:
        """Return the corners of the navmesh's triangles, three for each."""
        return list(map(habitat_point, self._triangles(island_index).reshape(-1, 3)))

    def build_navmesh_vertex_indices(self, island_index: int = ALL_ISLANDS) -> list[int]:
        """Return the triangles, as indices into `build_navmesh_vertices`."""
        return list(range(3 * len(self._triangles(island_index))))

    def _triangles(self, island_index: int) -> np.ndarray:
        island, corners = self._island(island_index), self.navmesh.triangles
        return corners if island is None else corners[self.navmesh.triangle_islands == island]

    def _island(self, index: int, allow_all: bool = True) -> Any:
        """Return a checked index, or None for every island."""
        if allow_all and index == ALL_ISLANDS:
            return None
        if not 0 <= index < self.num_islands:
            raise SettingError(f"There is no island {index}: the navmesh has {self.num_islands}")
        return int(index)
