"""The generator's settings, under NavArena's names and with its defaults."""

import dataclasses
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice, check_count, check_file_name, check_number

LANGUAGES = ("en-US", "zh-CN")
Section = TypeVar("Section")
# These tune NavArena's own planner, or ask for what is always so here.
_WITHOUT_EFFECT = ("goal_tolerance", "z_coordinate", "require_navigable_path")


@dataclass(frozen=True)
class Limits:
    """Of a reference trajectory, in metres, radians and seconds."""

    max_linear_velocity: float = 0.45
    max_angular_velocity: float = 0.8
    max_linear_accel: float = 0.25
    max_angular_accel: float = 0.6
    max_lateral_accel: float = 0.25
    max_jerk: float = 0.4
    dt: float = 0.05

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_number(name, value, above=0.004, below=100)


@dataclass(frozen=True)
class Sampling:
    sampler: str = "grid"
    grid_spacing: float = 1.0
    rotation_num: int = 6
    max_start_points: int | None = None

    def __post_init__(self) -> None:
        check_choice("sampler", self.sampler, ("grid", "random"))
        check_number("grid_spacing", self.grid_spacing, above=0.04)
        check_count("rotation_num", self.rotation_num)
        if self.max_start_points is not None:
            check_count("max_start_points", self.max_start_points)


@dataclass(frozen=True)
class Routes:
    min_geodesic_distance: float = 1.0
    max_geodesic_distance: float = 30.0
    require_gt_path: bool = True

    def __post_init__(self) -> None:
        check_number("min_geodesic_distance", self.min_geodesic_distance, above=-1e-9)
        check_number("max_geodesic_distance", self.max_geodesic_distance, above=self.min_geodesic_distance)


@dataclass(frozen=True)
class GeneratorConfig:
    """A registered class reads settings of its own from `env_config` and `task_config`."""

    scene_path: str = ""
    task_type: str = "pointnav"
    env_type: str = "gs"
    num_episodes: int = 100
    split: str = "train"
    dataset_name: str = "navarena_dataset_v1"
    seed: int = 0
    env_config: Mapping[str, Any] = field(default_factory=dict)
    task_config: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_count("num_episodes", self.num_episodes)
        for name in ("split", "dataset_name", "task_type"):
            check_file_name(name, getattr(self, name))
        for name in ("env_config", "task_config"):
            if not isinstance(getattr(self, name), Mapping):
                raise SettingError(f"{name} must be a mapping of keys to values")

    @property
    def limits(self) -> Limits:
        return Limits(**{name: value for name, value in self.env_config.items() if name in LIMIT_NAMES})

    def section(self, name: str, kind: type[Section]) -> Section:
        """A part of `task_config`."""
        given = self.task_config.get(name) or {}
        if not isinstance(given, Mapping):
            raise SettingError(f"{name} must be a mapping of keys to values, not {given!r}")
        return kind(**known_keys(name, given, [one.name for one in dataclasses.fields(kind)]))  # type: ignore[arg-type]


LIMIT_NAMES = tuple(one.name for one in dataclasses.fields(Limits))


def known_keys(section: str, given: Mapping[str, Any], keys: list[str]) -> dict[str, Any]:
    for key in given:
        if key in _WITHOUT_EFFECT:
            warnings.warn(f"{key} has no effect: routes are planned on a navmesh, right up to the goal", stacklevel=1)
        else:
            check_choice(f"key of {section}:", key, keys)
    return {key: value for key, value in given.items() if key in keys}
