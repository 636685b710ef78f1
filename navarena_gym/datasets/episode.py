"""One navigation problem."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import yaw_of

EXTRAS = ("language", "instruction_id", "annotator_id", "timed_instruction", "pose_trace_path")
NO_POINTS = np.empty((0, 3), np.float32)


@dataclass(frozen=True, eq=False, slots=True)
class GroundTruth:
    """A stored walk along the reference path: what nDTW compares with."""

    locations: np.ndarray
    actions: tuple[int, ...]


@dataclass(frozen=True, eq=False, slots=True)
class GoalObject:
    object_id: str
    position: tuple[float, ...]
    view_points: np.ndarray  # Where an agent that has found it may stand.


@dataclass(frozen=True, slots=True)
class GoalView:
    """The camera that takes a goal picture."""

    position: tuple[float, ...]
    yaw: float
    tilt: float
    hfov: float  # Degrees.


@dataclass(frozen=True, eq=False, slots=True)
class Episode:
    """Ids may repeat across scenes; `key` is unique within a split."""

    episode_id: str
    scene_id: str
    start_position: tuple[float, ...]
    start_rotation: tuple[float, ...]  # x, y, z, w
    goals: np.ndarray = field(default_factory=lambda: NO_POINTS)  # (G, 3): reaching any will do. None in test splits.
    instruction: str | None = None
    instruction_tokens: np.ndarray | None = None
    reference_path: np.ndarray | None = None
    ground_truth: GroundTruth | None = None
    object_category: str | None = None
    goal_objects: tuple[GoalObject, ...] = ()  # `goals` holds all of their view points.
    goal_view: GoalView | None = None
    max_steps: int | None = None  # A budget of its own, if that is below the protocol's.
    tier: str | None = None
    details: Mapping[str, Any] | None = None  # The dataset's own notes on the episode.
    goal_yaw: float | None = None  # Of the agent that took the goal's picture, where it is known.
    goal_picture: Path | None = None  # That picture, where it is stored.

    @property
    def key(self) -> tuple[str, str]:
        return self.scene_id, self.episode_id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Episode) and (self.key, self.start_position) == (other.key, other.start_position)

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def first_goal(self) -> np.ndarray:
        if not len(self.goals):
            raise SettingError(f"Episode {self.episode_id} in {self.scene_id} has no goals, which this task needs")
        return self.goals[0]

    @property
    def start_yaw(self) -> float:
        return yaw_of(self.start_rotation)

    @property
    def language(self) -> str | None:
        return (self.details or {}).get("language")

    @property
    def extras(self) -> dict[str, Any]:
        """Always the keys of `EXTRAS`, None where unknown, and any others that the dataset has."""
        return {**dict.fromkeys(EXTRAS), **(self.details or {})}


def as_goals(points: ArrayLike) -> np.ndarray:
    """Return one point or several as a (G, 3) array of float32.

    Raises:
        SettingError: They are of another shape, or not finite.
    """
    goals = np.asarray(points, np.float32)
    if goals.size and (goals.ndim not in (1, 2) or goals.shape[-1] != 3 or not np.isfinite(goals).all()):
        raise SettingError(f"Goals must be finite points of shape (3,) or (G, 3), not {points!r:.80}")
    return goals.reshape(-1, 3)


def relative_scene_id(scene_id: str) -> str:
    """Files write a scene's path with or without the folders down to `scene_datasets/`."""
    return str(PurePosixPath(f"/{scene_id}".replace("\\", "/").rpartition("/scene_datasets/")[2].removeprefix("/")))


def scene_name(scene_id: str) -> str:
    """The file's name without its folders or endings: `mp3d/zsNo4HB9uLZ/zsNo4HB9uLZ.glb` is `zsNo4HB9uLZ`."""
    return PurePosixPath(scene_id).stem.removesuffix(".basis")


def names_scene(name: str, scene_id: str) -> bool:
    """Whether a user's `name` means this scene: its id, its file's name, or that name without endings."""
    return name == scene_id or relative_scene_id(name) in (scene_id, PurePosixPath(scene_id).name, scene_name(scene_id))
