"""What an agent is told about its environment and about each episode."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from navarena_gym.benchmark.results.notes import as_note
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.seeds import stable_seed
from navarena_gym.datasets.dataset import DatasetInfo
from navarena_gym.datasets.episode import Episode, GroundTruth
from navarena_gym.envs.env import NavEnv
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.tasks.goal_description import GoalDescription

FrameCallback = Callable[[dict[str, np.ndarray]], None]
EndCallback = Callable[[dict[str, float]], object]  # It may be async.


@dataclass
class EpisodeHooks:
    """What an agent has asked for during one episode, through its brief.

    Args:
        notes: Its notes for the record.
        warnings: Its warnings about this episode.
        pulled: The kinds of picture that it has pulled, beyond the view ahead.
        usage: The amounts that it has used, by name.
        on_frame: What to call with each observation between the actions of a list.
        on_end: What to call with the final metrics.
        on_overruled: What to call with an action that was taken in place of the agent's.
    """

    notes: list[Any] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    pulled: set[str] = field(default_factory=set)
    usage: Counter[str] = field(default_factory=Counter)
    on_frame: FrameCallback | None = None
    on_end: EndCallback | None = None
    on_overruled: Any = None

    def set_on_frame(self, callback: FrameCallback) -> None:
        """Have `callback` called with each observation between the actions of a list."""
        self.on_frame = callback

    def set_on_end(self, callback: EndCallback) -> None:
        """Have `callback` called with the metrics once the episode has ended."""
        self.on_end = callback


@dataclass(frozen=True)
class EnvironmentBrief:
    """What an agent knows of its environment before any episode.

    Args:
        observation_space: A `Dict` of `Box` spaces.
        action_space: The space of one action.
        protocol: The body, cameras, actions and success rule.
        dataset: The name, split, vocabulary and categories of the episodes.
    """

    observation_space: Any
    action_space: spaces.Space[Any]
    protocol: Protocol
    dataset: DatasetInfo


@dataclass(frozen=True)
class EpisodeBrief:
    """All that an agent on the `onboard` track knows of an episode.

    Args:
        episode_id: The episode's id, which is unique within its scene.
        scene_id: The scene's id.
        seed: A seed that depends only on the run's seed and on which episode this is.
        instruction: The text to follow, if the task has one.
        language: The language of that text.
        object_category: The kind of object to find, if the task has one.
        protocol: The body, cameras, actions and success rule, with any values that `randomize` has drawn.
        intrinsics: `fx`, `fy`, `cx`, `cy`, `width` and `height` of the RGB camera.
        depth_intrinsics: The same for the depth camera.
        observe_egocentric: The environment's method of that name, without the pose on the `onboard` track.
        observe_panorama: The environment's method of that name.
        observe_semantic: The environment's method of that name.
        describe_goals: The environment's method of that name, without past results on the `onboard` track.
        note: Adds a value to the episode's record, for the report to show. A picture in it is stored as a file.
        watch: Takes a function to call with each observation between the actions of a list.
        on_end: Takes a function to call with the metrics once the episode has ended.
        on_overruled: Takes a function to call with each action that `collect`'s expert takes in the agent's place.
        warn: Adds a warning to the episode's record. The results count and show it.
        add_usage: Takes whole amounts by name, such as `calls=1`. The record and the results have their sums.
    """

    episode_id: str
    scene_id: str
    seed: int
    instruction: str | None
    language: str | None
    object_category: str | None
    protocol: Protocol
    intrinsics: dict[str, float]
    depth_intrinsics: dict[str, float]
    observe_egocentric: Callable[..., dict[str, Any]] = field(repr=False)
    observe_panorama: Callable[..., Any] = field(repr=False)
    observe_semantic: Callable[[], dict[str, Any]] = field(repr=False)
    describe_goals: Callable[[], list[GoalDescription]] = field(repr=False, kw_only=True)
    note: Callable[[Any], None] = field(repr=False)
    watch: Callable[[FrameCallback], None] = field(repr=False)
    on_end: Callable[[EndCallback], None] = field(repr=False, kw_only=True, default=lambda callback: None)
    on_overruled: Callable[[Callable[[Any], None]], None] = field(repr=False, kw_only=True, default=lambda _: None)
    warn: Callable[[str], None] = field(repr=False, kw_only=True, default=lambda warning: None)
    add_usage: Callable[..., None] = field(repr=False, kw_only=True, default=lambda **amounts: None)

    @property
    def step_size(self) -> float:
        """The length of a step forward, in metres."""
        return self.protocol.step_size

    @property
    def turn_angle(self) -> float:
        """The angle of a turn, in degrees."""
        return self.protocol.turn_angle


@dataclass(frozen=True)
class FullEpisodeBrief(EpisodeBrief):
    """What an agent on the `full` track knows, on top of an `EpisodeBrief`.

    Args:
        goals: The goal positions, a row for each.
        reference_path: The path that the instruction describes, if there is one.
        ground_truth: The stored walk and its actions, if the split has them.
        navmesh: The floor of the scene.
        pose: Returns the body's present `position` and `orientation`.
        observe_orthographic: The environment's method of that name.
        observe_top_down_map: The environment's method of that name.
        observe_privileged: The environment's method of that name.
        current_goals: Returns the goals as they are now, since a task may change them. It is None for a remote policy.
        oracle_action: Returns the next action along the shortest way to the goal.
        reference_path_action: Returns the next action along the reference path, or without one the shortest way.
    """

    goals: np.ndarray
    reference_path: np.ndarray | None
    ground_truth: GroundTruth | None
    navmesh: NavMesh
    pose: Callable[[], dict[str, np.ndarray]] = field(repr=False)
    observe_orthographic: Callable[..., dict[str, Any]] = field(repr=False)
    observe_top_down_map: Callable[..., np.ndarray] = field(repr=False)
    observe_privileged: Callable[[], dict[str, Any]] = field(repr=False)
    current_goals: Callable[[], np.ndarray] | None = field(repr=False, kw_only=True, default=None)
    oracle_action: Callable[[], Any] = field(repr=False, kw_only=True)
    reference_path_action: Callable[[], Any] = field(repr=False, kw_only=True)


def episode_seed(run_seed: int, episode: Episode) -> int:
    """Return the seed of `episode` in a run with `run_seed`, which is the same on any worker and in any order."""
    return stable_seed(run_seed, *episode.key)


def environment_brief(env: NavEnv) -> EnvironmentBrief:
    """Return what an agent is told of `env` before any episode."""
    return EnvironmentBrief(env.observation_space, env.action_space, env.protocol, env.episodes.info)


def episode_brief(env: NavEnv, track: str, seed: int, hooks: EpisodeHooks) -> EpisodeBrief:
    """Return what an agent on `track` is told of the episode that has just begun. `hooks` keeps what it asks for."""

    # These are plain functions, because a bound method would hand over the environment as `__self__`.
    def observe_egocentric(**options: Any) -> dict[str, Any]:
        view = env.observe_egocentric(**options)
        return {key: value for key, value in view.items() if key != "pose" or track == "full"}

    def observe_panorama(*arguments: Any, **options: Any) -> Any:
        hooks.pulled.add("panorama")
        return env.observe_panorama(*arguments, **options)

    def observe_semantic() -> dict[str, Any]:
        hooks.pulled.add("semantic")
        return env.observe_semantic()

    def describe_goals() -> list[GoalDescription]:
        return [goal if track == "full" else replace(goal, success=None) for goal in env.describe_goals()]

    def note(content: Any) -> None:
        hooks.notes.append({"step": len(env.trajectory.actions), "note": as_note(content)})

    episode = env.episode
    onboard = EpisodeBrief(
        episode_id=episode.episode_id,
        scene_id=episode.scene_id,
        seed=seed,
        instruction=episode.instruction,
        language=episode.language,
        object_category=episode.object_category,
        protocol=env.episode_protocol,
        intrinsics=env.intrinsics("rgb"),
        depth_intrinsics=env.intrinsics("depth"),
        observe_egocentric=observe_egocentric,
        observe_panorama=observe_panorama,
        observe_semantic=observe_semantic,
        describe_goals=describe_goals,
        note=note,
        watch=hooks.set_on_frame,
        on_end=hooks.set_on_end,
        on_overruled=lambda callback: setattr(hooks, "on_overruled", callback),
        warn=lambda warning: hooks.warnings.append(str(warning)),
        add_usage=lambda **amounts: hooks.usage.update({name: int(amount) for name, amount in amounts.items()}),
    )
    if track != "full":
        return onboard
    return FullEpisodeBrief(
        **vars(onboard),
        goals=episode.goals,
        reference_path=episode.reference_path,
        ground_truth=episode.ground_truth,
        navmesh=env.navmesh,
        pose=lambda: env.pose,
        observe_orthographic=env.observe_orthographic,
        observe_top_down_map=env.observe_top_down_map,
        observe_privileged=env.observe_privileged,
        current_goals=lambda: env.trajectory.goals,
        oracle_action=env.oracle_action,
        reference_path_action=env.reference_path_action,
    )
