"""One navigation problem."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import is_upright, yaw_of

EXTRAS = ("language", "instruction_id", "annotator_id", "timed_instruction", "pose_trace_path")
SUBGOAL_KINDS = ("object", "description", "image")
NO_POINTS = np.empty((0, 3), np.float32)


@dataclass(frozen=True, eq=False, slots=True)
class GroundTruth:
    """A stored walk along the reference path, which is what nDTW compares with.

    Args:
        locations: (N, 3), the positions along it.
        actions: The actions that made it.
    """

    locations: np.ndarray
    actions: tuple[int, ...]


@dataclass(frozen=True, eq=False, slots=True)
class GoalObject:
    """One of the objects that an episode looks for.

    Args:
        object_id: Its id in the scene.
        position: Its centre.
        view_points: (N, 3), where an agent that has found it may stand.
    """

    object_id: str
    position: tuple[float, ...]
    view_points: np.ndarray


@dataclass(frozen=True, slots=True)
class GoalView:
    """The camera that takes a goal picture.

    Args:
        position: Where the camera is.
        yaw: Which way it faces, in radians.
        tilt: How far it looks up, in radians.
        hfov: Its horizontal field of view, in degrees.
    """

    position: tuple[float, ...]
    yaw: float
    tilt: float
    hfov: float


@dataclass(frozen=True, eq=False, slots=True)
class Subgoal:
    """One of several goals that an agent is given in turn.

    Args:
        kind: How it is given, which is one of `SUBGOAL_KINDS`.
        object_category: The kind of object to find.
        goal_objects: The objects that will do: all of the category, or else the one that is described or shown.
        goals: (G, 3), all of their view points.
        description: The text of a goal of the kind `description`.
        goal_view: The camera that takes the picture of a goal of the kind `image`.
    """

    kind: str
    object_category: str
    goal_objects: tuple[GoalObject, ...]
    goals: np.ndarray
    description: str | None = None
    goal_view: GoalView | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Episode:
    """One navigation problem: a scene, a start, and whatever the task needs to know of the goal.

    Args:
        episode_id: Its id, which may repeat in other scenes.
        scene_id: The scene's path below `scene_datasets/`.
        start_position: In metres, with Y up.
        start_rotation: A quaternion, as x, y, z, w.
        goals: (G, 3), of which reaching any will do. A test split has none.
        instruction: The text to follow.
        instruction_tokens: The dataset's own tokens for that text. An environment makes new ones if they do not fit it.
        reference_path: (N, 3), the route that the instruction describes.
        ground_truth: A stored walk along that route.
        object_category: The kind of object to find.
        goal_objects: The objects of that kind. `goals` holds all of their view points.
        goal_view: The camera that takes the goal's picture.
        max_steps: A budget of its own, which counts if it is below the protocol's.
        tier: The part of a graded split that it belongs to.
        details: The dataset's own notes on the episode.
        goal_yaw: The heading of the agent that took the goal's picture, where it is known.
        goal_picture: That picture's file, where it is stored.
        subgoals: The goals of an episode that has several in turn. `goals` is then that of the first.

    Examples:
        >>> episode = Episode("7", "mp3d/a/a.glb", (0, 0, 0), (0, 1, 0, 0), goals=np.array([[0, 0, 5]]))
        >>> episode.key, round(episode.start_yaw, 2)
        (('mp3d/a/a.glb', '7'), 3.14)
    """

    episode_id: str
    scene_id: str
    start_position: tuple[float, ...]
    start_rotation: tuple[float, ...]
    goals: np.ndarray = field(default_factory=lambda: NO_POINTS)
    instruction: str | None = None
    instruction_tokens: np.ndarray | None = None
    reference_path: np.ndarray | None = None
    ground_truth: GroundTruth | None = None
    object_category: str | None = None
    goal_objects: tuple[GoalObject, ...] = ()
    goal_view: GoalView | None = None
    max_steps: int | None = None
    tier: str | None = None
    details: Mapping[str, Any] | None = None
    goal_yaw: float | None = None
    goal_picture: Path | None = None
    subgoals: tuple[Subgoal, ...] = ()

    @property
    def key(self) -> tuple[str, str]:
        """The ids of the scene and the episode, which together are unique within a split."""
        return self.scene_id, self.episode_id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Episode) and (self.key, self.start_position) == (other.key, other.start_position)

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def first_goal(self) -> np.ndarray:
        """The first of `goals`. It is a `SettingError` if there is none."""
        if not len(self.goals):
            raise SettingError(f"Episode {self.episode_id} in {self.scene_id} has no goals, which this task needs")
        return self.goals[0]

    @property
    def start_yaw(self) -> float:
        """The heading at the start, in radians. It is a `SettingError` if the start is not upright."""
        if not is_upright(self.start_rotation):
            raise SettingError(
                f"The start_rotation of episode {self.episode_id} is {self.start_rotation}, which is not upright. "
                "It must be a turn about Y, as x, y, z, w"
            )
        return yaw_of(self.start_rotation)

    @property
    def language(self) -> str | None:
        """The language of the instruction, if the dataset names it."""
        return (self.details or {}).get("language")

    @property
    def extras(self) -> dict[str, Any]:
        """Always the keys of `EXTRAS`, None where unknown, and any others that the dataset has."""
        return {**dict.fromkeys(EXTRAS), **(self.details or {})}


def as_goals(points: ArrayLike) -> np.ndarray:
    """Return one point or several as a (G, 3) array of float32, or raise `SettingError`."""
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
