"""What a generator asks of a scene. Points are (x, y, z) with Z up."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.polylines import lengths_along
from navarena_gym.core.poses import from_z_up, to_z_up
from navarena_gym.core.protocols import NAVARENA_ROBOT, Body
from navarena_gym.core.registry import Registered, Registry
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.sampling.generator.config import EnvSettings, GeneratorConfig, Limits
from navarena_gym.sampling.generator.smoothing import smoothed
from navarena_gym.sampling.generator.timing import drive_along
from navarena_gym.sampling.site import Site, site_of
from navarena_gym.scenes.scene import Scene
from navarena_gym.storage.settings_files import parse_settings

Point = Sequence[float]
_ON_THE_SURFACE = np.array([1e-3, 0.5, 1e-3])
_MOST_GRID_POINTS = 5_000_000
ROBOT = {"robot_radius": NAVARENA_ROBOT.radius, "robot_height": NAVARENA_ROBOT.height}


class BaseSimEnv(Registered, ABC):
    """`rng` is seeded afresh for each episode: draw from it, and any number of workers gives the same episodes."""

    registry = Registry("sim_env")

    def __init__(self, config: GeneratorConfig) -> None:
        self.config, self.rng = config, PortableRandom(config.seed)

    @property
    def dice(self) -> PortableRandom:
        """The earlier name of `rng`."""
        return self.rng

    @dice.setter
    def dice(self, rng: PortableRandom) -> None:
        self.rng = rng

    @abstractmethod
    def load_scene(self, scene_path: str) -> None: ...

    @abstractmethod
    def is_navigable(self, position: Point, radius: float = 0.0) -> bool: ...

    @abstractmethod
    def sample_navigable_point(self, region_mask: Any = None, max_attempts: int = 100) -> Point | None: ...

    @abstractmethod
    def get_shortest_path(self, start: Point, goal: Point) -> Any:
        """Its corners, both ends included, or None."""

    def get_scene_info(self) -> dict[str, Any]:
        """`bounds`, the lower and upper corner of the floor, is what the grid sampler needs."""
        return {}

    def get_objects(self) -> list[dict[str, Any]]:
        """As in `labels.json`."""
        return []

    def check_path_exists(self, start: Point, goal: Point) -> bool:
        return self.get_shortest_path(start, goal) is not None

    def grid_points(self, spacing: float) -> np.ndarray:
        if "bounds" not in (info := self.get_scene_info()):
            raise SettingError(f"{type(self).__name__} gives no bounds, which a grid needs: set `sampler: random`")
        if spacing not in (grids := vars(self).setdefault("_grids", {})):
            lower, upper = info["bounds"]
            grids[spacing] = np.array([point for point in _grid(lower, upper, spacing) if self.is_navigable(point)])
        return grids[spacing]

    def standing_point(self, near: np.ndarray, reach: float) -> Point | None:
        """The place nearest to a box (its two corners) at which the robot can stand, if that is within `reach`."""
        points = self.grid_points(0.1)
        gaps = np.linalg.norm(points[:, :2] - points[:, :2].clip(*near[:, :2]), axis=1)
        gaps[(points[:, 2] > near[1, 2] + 0.5) | (points[:, 2] < near[0, 2] - 2)] = np.inf
        # Of the places along its side, that by its middle.
        best = np.argmin(gaps + 0.1 * np.linalg.norm(points[:, :2] - near[:, :2].mean(axis=0), axis=1))
        return points[best].tolist() if gaps[best] <= reach else None

    def plan_full_trajectory(
        self,
        start: Point,
        goal: Point,
        start_theta: float | None = None,
        goal_theta: float | None = None,
        planner_config: Mapping[str, float] | None = None,
    ) -> dict[str, Any] | None:
        """The columns of `trajectories.parquet`, or None if there is no way. `planner_config` overrides the limits."""
        if (corners := self.get_shortest_path(start, goal)) is None:
            return None
        limits = parse_settings(Limits, {**vars(self.config.limits), **(planner_config or {})}, "planner_config")
        return drive_along(self._dense(np.asarray(corners, float)), start_theta, goal_theta, limits)

    def _dense(self, corners: np.ndarray) -> np.ndarray:
        return smoothed(corners, None)


class NavMeshEnv(BaseSimEnv):
    """Any house, mesh, forged scene or map. Only the main part of the floor is used."""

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
        return site_of(self.scene, self.body)

    def get_scene_info(self) -> dict[str, Any]:
        navmesh = self.site.navmesh
        bounds = np.sort(to_z_up(navmesh.bounds), axis=0).tolist()
        return {"bounds": bounds, "navigable_area": round(float(navmesh.island_areas[self.site.island]), 2)}

    def get_objects(self) -> list[dict[str, Any]]:
        return _objects_of(self.scene)

    def is_navigable(self, position: Point, radius: float = 0.0) -> bool:
        """Whether the robot fits there, with `radius` to spare."""
        angles = np.arange(16) * math.tau / 16
        ring = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(16)]) * radius
        return bool(_standing(self.site, from_z_up([position, *(position + ring)]))[1].all())

    def sample_navigable_point(self, region_mask: Any = None, max_attempts: int = 100) -> Point | None:
        """`region_mask` is a function that says whether a point will do."""
        for _ in range(max_attempts):
            point = to_z_up(self.site.random_points(1, self.rng)[0]).tolist()
            if region_mask is None or region_mask(point):
                return point
        return None

    def grid_points(self, spacing: float) -> np.ndarray:
        return _grid_points(self.site, spacing)

    def get_shortest_path(self, start: Point, goal: Point) -> Any:
        corners = self.site.navmesh.path(from_z_up(start), from_z_up(goal))
        return to_z_up(corners) if len(corners) else None

    def _dense(self, corners: np.ndarray) -> np.ndarray:
        return to_z_up(smoothed(from_z_up(corners), self.site.navmesh))


for _name in ("gs", "native"):
    BaseSimEnv.registry.add(_name, NavMeshEnv)


def path_length(points: Any) -> float:
    return float(lengths_along(np.asarray(points, float))[-1])


def _grid(lower: Point, upper: Point, spacing: float) -> np.ndarray:
    """At the height of `lower`."""
    if (upper[0] - lower[0]) * (upper[1] - lower[1]) / spacing**2 > _MOST_GRID_POINTS:
        raise SettingError(f"A grid {spacing:g} m apart would have more than {_MOST_GRID_POINTS:,} points here")
    xs, ys = (np.arange(math.ceil(low / spacing), high / spacing) * spacing for low, high in zip(lower[:2], upper[:2]))
    return np.stack(np.meshgrid(xs, ys, [lower[2]]), axis=-1).reshape(-1, 3)


def _standing(site: Site, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    snapped = site.navmesh.snap(points)
    return snapped, (np.abs(snapped - points) < _ON_THE_SURFACE).all(axis=1) & (
        site.navmesh.island(points) == site.island
    )


@functools.lru_cache(maxsize=32)
def _grid_points(site: Site, spacing: float) -> np.ndarray:
    """On every storey."""
    lower, upper = np.sort(to_z_up(site.navmesh.bounds), axis=0)
    level, found = from_z_up(_grid(lower, upper, spacing)), []
    for rise in np.arange(0, upper[2] - lower[2] + _ON_THE_SURFACE[1], 2 * _ON_THE_SURFACE[1]):
        snapped, fits = _standing(site, level + (0, rise, 0))
        found.append(to_z_up(snapped[fits]).round(4))
    return np.concatenate(found)


@functools.lru_cache(maxsize=32)
def _objects_of(scene: Scene) -> list[dict[str, Any]]:
    return [one.as_json() for one in scene.objects()]
