"""NavArena's `BaseSimEnv`, and the adapters between it and a `Site`. Its points are (x, y, z) with Z up."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import from_z_up, to_z_up
from navarena_gym.core.protocols import Body
from navarena_gym.core.registry import Registered, Registry
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.generate.config import EnvSettings, GeneratorConfig, Limits
from navarena_gym.generate.trajectories import drive_along, smooth_path
from navarena_gym.sampling.site import STANDING_GRID_SPACING, Site, Walkable, level_grid, nearest_to_box, site_of
from navarena_gym.scenes.scene import Scene
from navarena_gym.storage.settings_files import parse_settings

Point = Sequence[float]


class BaseSimEnv(Registered, ABC):
    """What a generator asks of a scene. Register a subclass to generate episodes in a simulator of your own.

    Points are `(x, y, z)` in metres with Z up, and headings are radians from +X.

    Args:
        config: The run's settings. A subclass may read keys of its own from `config.env_config`.

    Attributes:
        rng: Is seeded afresh for each episode. Draw from it, and any number of workers gives the same episodes.
    """

    registry = Registry("sim_env")

    def __init__(self, config: GeneratorConfig) -> None:
        self.config, self.rng = config, PortableRandom(config.seed)

    @abstractmethod
    def load_scene(self, scene_path: str) -> None:
        """Load a scene. This is called once, before any other method.

        Args:
            scene_path: The scene's name, from `--scene` or the config.
        """

    @abstractmethod
    def is_navigable(self, position: Point, radius: float = 0.0) -> bool:
        """Return whether the robot can stand at a point.

        Args:
            position: The point.
            radius: The metres of room that it must have to spare on every side.
        """

    @abstractmethod
    def sample_navigable_point(self, region_mask: Any = None, max_attempts: int = 100) -> Point | None:
        """Draw a point at which the robot can stand, from `self.rng`.

        Args:
            region_mask: A function that says whether a point will do, or None for any.
            max_attempts: How many points to try.

        Returns:
            The point, or None if none was found.
        """

    @abstractmethod
    def get_shortest_path(self, start: Point, goal: Point) -> Any:
        """Find the shortest way between two points.

        Args:
            start: Where it begins.
            goal: Where it ends.

        Returns:
            The path's corners with both its ends, or None if there is no way.
        """

    def get_scene_info(self) -> dict[str, Any]:
        """Return facts about the scene. A grid needs `bounds`, the lower and the upper corner of the floor."""
        return {}

    def get_objects(self) -> list[dict[str, Any]]:
        """Return the scene's labelled objects, as the entries of a `labels.json`."""
        return []

    def check_path_exists(self, start: Point, goal: Point) -> bool:
        """Return whether there is a way between two points.

        Args:
            start: Where it would begin.
            goal: Where it would end.
        """
        return self.get_shortest_path(start, goal) is not None

    def grid_points(self, spacing: float) -> np.ndarray:
        """Return the `(N, 3)` points of a square grid at which the robot can stand.

        Args:
            spacing: The metres between neighbouring points.

        Raises:
            SettingError: `get_scene_info` gives no `bounds`.
        """
        if "bounds" not in (info := self.get_scene_info()):
            raise SettingError(f"{type(self).__name__} gives no bounds, which a grid needs: set `sampler: random`")
        if spacing not in (grids := vars(self).setdefault("_grids", {})):
            lower, upper = _box_from_z_up(info["bounds"])
            points = to_z_up(level_grid(lower, upper, spacing))
            grids[spacing] = points[[bool(self.is_navigable(point)) for point in points]]
        return grids[spacing]

    def standing_point(self, near: np.ndarray, reach: float) -> Point | None:
        """Find the place nearest to an object at which the robot can stand.

        Args:
            near: The lower and the upper corner of the object's bounding box.
            reach: The greatest distance from the box, in metres as seen from above.

        Returns:
            The point, or None if there is none within reach.
        """
        point = nearest_to_box(_points_from_z_up(self.grid_points(STANDING_GRID_SPACING)), _box_from_z_up(near), reach)
        return None if point is None else to_z_up(point).tolist()

    def plan_full_trajectory(
        self,
        start: Point,
        goal: Point,
        start_theta: float | None = None,
        goal_theta: float | None = None,
        planner_config: Mapping[str, float] | None = None,
    ) -> dict[str, Any] | None:
        """Plan a smooth, timed drive along the shortest path, within the robot's limits.

        Args:
            start: Where it begins.
            goal: Where it ends.
            start_theta: The heading at the start, or None for that of the path.
            goal_theta: The heading at the goal, or None for that of the path.
            planner_config: Limits that override those of `env_config`, such as `max_linear_velocity`.

        Returns:
            The columns of `trajectories.parquet`, or None if there is no way.
        """
        if (corners := self.get_shortest_path(start, goal)) is None:
            return None
        limits = parse_settings(Limits, {**vars(self.config.limits), **(planner_config or {})}, "planner_config")
        return drive_along(self._smooth(np.asarray(corners, float)), start_theta, goal_theta, limits)

    def _smooth(self, corners: np.ndarray) -> np.ndarray:
        return smooth_path(corners, None)


class NavMeshEnv(BaseSimEnv):
    """The built-in environment: the `Site` of any house, mesh, forged scene or map, as a `BaseSimEnv`."""

    def __init__(self, config: GeneratorConfig, find_scene: Callable[[str], Scene] | None = None) -> None:
        super().__init__(config)
        self.find_scene = find_scene
        settings = parse_settings(EnvSettings, config.env_config, "env_config", other_keys=type(self) is not NavMeshEnv)
        self.body = Body(settings.robot_height, settings.robot_radius)

    def load_scene(self, scene_path: str) -> None:
        if not self.find_scene:
            raise SettingError("This environment was made without find_scene, and so cannot load one by name")
        self.scene = self.find_scene(scene_path)

    @property
    def site(self) -> Site:
        """The loaded scene, as the samplers see it."""
        return site_of(self.scene, self.body)

    def get_scene_info(self) -> dict[str, Any]:
        navmesh = self.site.navmesh
        bounds = np.sort(to_z_up(navmesh.bounds), axis=0).tolist()
        return {"bounds": bounds, "navigable_area": round(float(navmesh.island_areas[self.site.island]), 2)}

    def get_objects(self) -> list[dict[str, Any]]:
        return self.site.labels

    def is_navigable(self, position: Point, radius: float = 0.0) -> bool:
        angles = np.arange(16) * math.tau / 16
        ring = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(16)]) * radius
        points = from_z_up([position, *(position + ring)])
        return len(self.site.on_floor(points)) == len(points)

    def sample_navigable_point(self, region_mask: Any = None, max_attempts: int = 100) -> Point | None:
        points = (to_z_up(self.site.random_points(1, self.rng)[0]).tolist() for _ in range(max_attempts))
        return next(filter(region_mask, points), None)

    def grid_points(self, spacing: float) -> np.ndarray:
        return to_z_up(self.site.grid_points(spacing))

    def get_shortest_path(self, start: Point, goal: Point) -> Any:
        corners = self.site.shortest_path(from_z_up(start), from_z_up(goal))
        return None if corners is None else to_z_up(corners)

    def _smooth(self, corners: np.ndarray) -> np.ndarray:
        return to_z_up(smooth_path(from_z_up(corners), self.site.navmesh))


for _name in ("gs", "native"):
    BaseSimEnv.registry.add(_name, NavMeshEnv)


def walkable_of(env: BaseSimEnv) -> Walkable:
    """Return `env` as the samplers see it. A subclass of the built-in environment may have overridden its methods."""
    if type(env) is NavMeshEnv:
        return env.site
    return vars(env).setdefault("_as_site", _SimEnvAsSite(env))  # The same one each time, since it keys a cache.


class _SimEnvAsSite:
    def __init__(self, env: BaseSimEnv) -> None:
        self._env, self.name = env, env.config.scene_path

    @property
    def labels(self) -> list[dict[str, Any]]:
        return self._env.get_objects()

    def random_points(self, count: int, rng: PortableRandom) -> np.ndarray:
        self._env.rng = rng
        points = [self._env.sample_navigable_point() for _ in range(count)]
        if any(point is None for point in points):
            raise SettingError(f"No place to stand was found in {self.name}")
        return _points_from_z_up(points)

    def grid_points(self, spacing: float) -> np.ndarray:
        return _points_from_z_up(self._env.grid_points(spacing))

    def shortest_path(self, start: ArrayLike, goal: ArrayLike) -> np.ndarray | None:
        corners = self._env.get_shortest_path(to_z_up(start).tolist(), to_z_up(goal).tolist())
        return None if corners is None else _points_from_z_up(corners)

    def standing_point(self, box: np.ndarray, reach: float) -> np.ndarray | None:
        point = self._env.standing_point(np.sort(to_z_up(box), axis=0), reach)
        return None if point is None else from_z_up(point)


def _points_from_z_up(points: Any) -> np.ndarray:
    return from_z_up(np.reshape(points, (-1, 3)))  # An empty list has no second axis.


def _box_from_z_up(corners: Any) -> np.ndarray:
    return np.sort(from_z_up(corners), axis=0)
