"""The keywords that every environment takes, with their types."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.protocols import Mount, Protocol
from navarena_gym.datasets.locating import PathArgument
from navarena_gym.tasks.context import Tokenizer
from navarena_gym.tasks.sensors.sensor import Sensor


class Transition(NamedTuple):
    """What a `reward_fn` is given after an action. Each field has a row for each environment.

    Attributes:
        previous_distance: The geodesic distance to the goal before the action, infinite if it cannot be reached.
        distance: The same after it.
        position: Where the agent now is.
        collided: Whether any step of the action fell short.
        terminated: Whether the task ended the episode.
        truncated: Whether the budget did.
        success: Whether the episode has succeeded.
        default_reward: The task's own reward.
    """

    previous_distance: np.ndarray
    distance: np.ndarray
    position: np.ndarray
    collided: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    success: np.ndarray
    default_reward: np.ndarray


class SourceArguments(TypedDict, total=False):
    """Which episodes to run.

    Attributes:
        dataset: A release on disk, such as `gibson/v2`.
        split: A split of the dataset, or a built-in one.
        data_root: The folder that holds `datasets/` and `scene_datasets/`.
        dataset_path: One episode file or a Parquet folder, in place of `dataset`.
        scene: Your own mesh, map or forged scene.
        up_axis: Which axis of `scene` points up.
        scale: The metres in one unit of `scene`.
        check_scene: Whether to refuse a `scene` whose axis or scale looks wrong.
        scenes: Keep only these scenes.
        navmesh_path: Walk on this navmesh or, for a folder, on each scene's own in it.
        num_houses: Limit the built-in `train` split to its first houses.
        roles: Whose episodes of RxR-CE to run: `guide`, `follower` or both.
        floor_point: Sample episodes on the floor of `scene` that this (x, y, z) lies on.
        floor_region: Sample them only between these two corners, each (x, z) or (x, y, z).
    """

    dataset: str | None
    split: str | None
    data_root: PathArgument | None
    dataset_path: PathArgument | None
    scene: PathArgument | None
    up_axis: str | None
    scale: float | None
    check_scene: bool
    scenes: Sequence[str] | None
    navmesh_path: PathArgument | None
    num_houses: int | None
    roles: Sequence[str] | None
    floor_point: Sequence[float] | None
    floor_region: Sequence[Sequence[float]] | None


class ProtocolArguments(TypedDict, total=False):
    """Each changes the field of the `Protocol` that has its name, and is described there.

    `sensors` may also hold subclasses of `Sensor`, or their names as `module:Class` or `file.py:Class`.
    """

    body_height: float
    body_radius: float
    actions: Literal["discrete", "hightolow", "pose", "relative", "velocity", "waypoint"]
    step_size: float
    turn_angle: float
    tilt_angle: float | None
    time_step: float
    allow_sliding: bool
    sensors: Sequence[str | type[Sensor]] | None
    rgb_size: tuple[int, int]
    depth_size: tuple[int, int]
    goal_size: tuple[int, int] | None
    panorama_views: int
    hfov: float
    depth_hfov: float | None
    camera_height: float
    depth_range: tuple[float, float]
    normalize_depth: bool
    instruction_length: int
    success_distance: float
    max_steps: int
    success_on_arrival: bool
    cameras: Sequence[Mount]
    max_climb: float
    max_slope: float
    cell_size: float
    cell_height: float
    max_moves: int | None
    camera_tilt: float
    gps_compass: bool | None
    rgb_noise: float
    depth_noise: float
    legacy_redwood: bool
    motion_noise: float
    motion_noise_robot: Literal["LoCoBot", "LoCoBot-Lite"]
    motion_noise_controller: Literal["ILQR", "Proportional", "Movebase"]
    subtask_stop: bool


class EnvArguments(SourceArguments, ProtocolArguments, total=False):
    """Every keyword of an environment. None means the same as leaving one out.

    Attributes:
        protocol: The name of one of the task's protocols, or a `Protocol`. By default it is the one that the release
            was made for, or else the task's first.
        reward_fn: Replaces the task's reward.
        tokenizer: Turns an instruction into token ids.
        simulator: Which simulator steps and draws.
        gpu_id: The GPU to draw on, or None for the CPU.
        render_mode: What `render` returns.
        camera_config: A YAML file of named cameras.
        camera_names: Which of those to use.
        redwood_table: The `.npy` file of Redwood's distortion table, for `depth_noise`.
        numeric_info: Whether `info` holds numbers only, with the same keys at every step.
        episodes_per_visit: How many episodes `reset` takes from one scene before it moves to another.
    """

    protocol: str | Protocol | None
    reward_fn: Callable[[Transition], ArrayLike] | None
    tokenizer: Tokenizer | None
    simulator: Literal["native", "habitat"]
    gpu_id: int | None
    render_mode: Literal["rgb_array"] | None
    camera_config: PathArgument | None
    camera_names: Sequence[str] | None
    redwood_table: PathArgument | None
    numeric_info: bool
    episodes_per_visit: int | None


ARGUMENTS = tuple(EnvArguments.__annotations__)
