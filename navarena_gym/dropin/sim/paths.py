"""The questions that `PathFinder.find_path` takes, and writes its answers into."""

import math
from typing import Any

import numpy as np

from navarena_gym.dropin.rotations import as_point
from navarena_gym.dropin.sim.points import habitat_point
from navarena_gym.navmesh import batch_queries
from navarena_gym.navmesh.navmesh import NavMesh

SAME_POINT = 1e-5
_SNAP_HEIGHTS = 8.0  # Metres. Points that are farther apart cannot snap to one point.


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
