"""The generator's settings, under NavArena's names and with its defaults."""

import dataclasses
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import NAVARENA_ROBOT
from navarena_gym.core.settings import check_file_name
from navarena_gym.sampling.navarena_episodes import USUAL_ATTEMPTS
from navarena_gym.storage.settings_files import (
    Arguments,
    Count,
    Integer,
    Keys,
    NonNegative,
    Positive,
    Range,
    Settings,
    Text,
    Texts,
    parse_settings,
    validate_fields,
)

Section = TypeVar("Section")
_Limit = Annotated[float, Range(gt=0.004, lt=100)]
_Size = Annotated[float, Range(gt=0, lt=1000)]


@dataclass(frozen=True)
class Limits(Settings):
    """The limits of a reference trajectory, in metres, radians and seconds. `dt` is the time between its steps."""

    max_linear_velocity: _Limit = 0.45
    max_angular_velocity: _Limit = 0.8
    max_linear_accel: _Limit = 0.25
    max_angular_accel: _Limit = 0.6
    max_lateral_accel: _Limit = 0.25
    max_jerk: _Limit = 0.4
    dt: _Limit = 0.05


@dataclass(frozen=True)
class EnvSettings(Limits):
    """The keys of `env_config` that the built-in environment reads: the robot's limits, and its size in metres."""

    _without_effect = ("goal_tolerance", "z_coordinate")  # Routes lie on a navmesh, and go right up to the goal.

    robot_radius: _Size = NAVARENA_ROBOT.radius
    robot_height: _Size = NAVARENA_ROBOT.height
    max_sampling_attempts: Count = USUAL_ATTEMPTS


@dataclass(frozen=True)
class PoseSettings(Settings):
    """How starts or goals are drawn.

    Args:
        sampler: `grid` for the points of a grid, or `random` for anywhere on the floor with any heading.
        grid_spacing: The metres between the grid's points.
        rotation_num: The number of evenly spaced headings at each of them.
        max_start_points: The number of the grid's points to use, or None for all.
    """

    _without_effect = ("require_navigable_path",)  # That is always required.

    sampler: Literal["grid", "random"] = "grid"
    grid_spacing: Annotated[float, Range(gt=0.04)] = 1.0
    rotation_num: Count = 6
    max_start_points: Count | None = None


@dataclass(frozen=True)
class RouteSettings(Settings):
    """Which routes are kept.

    Args:
        min_geodesic_distance: The least length of the shortest path, in metres.
        max_geodesic_distance: Its greatest length.
        require_gt_path: Whether to store a reference trajectory.
    """

    min_geodesic_distance: NonNegative = 1.0
    max_geodesic_distance: Positive = 30.0
    require_gt_path: bool = True

    def __post_init__(self) -> None:
        if self.max_geodesic_distance <= self.min_geodesic_distance:
            raise SettingError("max_geodesic_distance must be above min_geodesic_distance")


@dataclass(frozen=True)
class TaskSettings(Settings):
    """The keys of `task_config` that the built-in generators read. docs/generator.md describes each."""

    _without_effect = ("planner_config",)  # It tunes NavArena's own planner.

    start_constraints: PoseSettings = field(default_factory=PoseSettings)
    goal_constraints: PoseSettings = field(default_factory=PoseSettings)
    trajectory_constraints: RouteSettings = field(default_factory=RouteSettings)
    object_categories: Texts = field(default_factory=list)
    instruction_type: Text | None = None
    instruction_strategy: Text = "path_based"  # NavArena's documents also use this name for `instruction_type`.
    language: Text = "en-US"
    num_instructions_per_episode: Annotated[int, Range(ge=1, le=100)] = 1


@dataclass(frozen=True)
class GeneratorConfig(Settings):
    """What to generate.

    Args:
        scene_path: The scene's name, under which its episodes are stored.
        task_type: The name of a registered `BaseGenerator`, or the id of any task.
        env_type: The name of a registered `BaseSimEnv`.
        num_episodes: How many episodes to make.
        split: The split that they belong to.
        dataset_name: The folder below `datasets/` to write into.
        seed: With the scene, task, split and an episode's number, decides that episode.
        env_config: The robot's size and limits. A registered class may read keys of its own from it.
        task_config: How episodes are drawn and described. A registered class may read keys of its own from it too.

    Raises:
        SettingError: A value is of the wrong type, or a name cannot be part of a file's name.

    Examples:
        >>> GeneratorConfig("house-1-0-0", "vln", env_config={"max_linear_velocity": 0.3}).limits.max_linear_velocity
        0.3
    """

    scene_path: Text = ""
    task_type: Text = "pointnav"
    env_type: Text = "gs"
    num_episodes: Count = 100
    split: Text = "train"
    dataset_name: Text = "navarena_dataset_v1"
    seed: Integer = 0
    env_config: Arguments = field(default_factory=dict)
    task_config: Arguments = field(default_factory=dict)

    def __post_init__(self) -> None:
        validate_fields(self, GeneratorConfig)
        for name in ("split", "dataset_name"):
            check_file_name(name, getattr(self, name))

    @property
    def limits(self) -> Limits:
        """The limits of speed, acceleration and jerk that `env_config` sets."""
        return parse_settings(Limits, self.env_config, "env_config", other_keys=True)

    def section(self, name: str, kind: type[Section]) -> Section:
        """Read a section of `task_config` into a dataclass of your own.

        Args:
            name: The section's key. If it is absent, the dataclass's defaults apply.
            kind: The dataclass.

        Raises:
            SettingError: The section has a key that is no field of the dataclass.
        """
        names = [one.name for one in dataclasses.fields(kind)]  # type: ignore[arg-type]
        keys = Keys(dict.fromkeys(names, Any), PoseSettings._without_effect)
        return kind(**parse_settings(keys, self.task_config.get(name) or {}, f"task_config.{name}"))
