"""What an agent is, and what it is told."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from navarena_gym.benchmark.results.records import as_plain_json
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.registry import AGENTS, Registered
from navarena_gym.datasets.dataset import DatasetInfo
from navarena_gym.datasets.episode import GroundTruth
from navarena_gym.envs.env import NavEnv
from navarena_gym.navmesh.navmesh import NavMesh

TRACKS = ("onboard", "full")

FrameCallback = Callable[[dict[str, np.ndarray]], None]
EndCallback = Callable[[dict[str, float]], None]


@dataclass
class Jottings:
    """What an agent has asked for through an episode's brief."""

    notes: list[Any] = field(default_factory=list)
    on_frame: FrameCallback | None = None
    on_end: EndCallback | None = None


class _MissingSettingError(SettingError, AttributeError):
    pass


class AgentConfig(dict[str, Any]):
    """The `--agent-arg` settings, with `track`, `ckpt_path` and `trust_checkpoint`. Keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise _MissingSettingError(f"The agent's config has no {name!r}: pass --agent-arg {name}=VALUE")
        return self[name]

    def own_settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.items() if name not in ("track", "ckpt_path", "trust_checkpoint")}


@dataclass(frozen=True)
class AgentNeeds:
    """What an agent was made for. The user's own flags come first."""

    env: str | None = None
    env_args: Mapping[str, Any] = field(default_factory=dict)
    track: str = "onboard"
    ckpt_file: Path | None = None  # What `ckpt_path` came to mean, for the hash in the results.


@dataclass(frozen=True)
class EnvironmentBrief:
    observation_space: Any  # A `Dict` of `Box` spaces.
    action_space: spaces.Space[Any]
    protocol: Protocol
    dataset: DatasetInfo


@dataclass(frozen=True)
class EpisodeBrief:
    """All that an agent on the `onboard` track knows of an episode."""

    episode_id: str
    scene_id: str
    seed: int  # Depends only on the run's seed and on which episode this is.
    instruction: str | None
    language: str | None
    object_category: str | None
    protocol: Protocol
    intrinsics: dict[str, float]
    depth_intrinsics: dict[str, float]
    observe_egocentric: Callable[..., dict[str, Any]] = field(repr=False)
    observe_panorama: Callable[..., Any] = field(repr=False)
    observe_semantic: Callable[[], dict[str, Any]] = field(repr=False)
    note: Callable[[Any], None] = field(repr=False)  # Adds to the episode's record.
    watch: Callable[[FrameCallback], None] = field(repr=False)  # Asks for the frames within a list of actions.
    # Asks for the metrics, once the episode has ended.
    on_end: Callable[[EndCallback], None] = field(repr=False, kw_only=True, default=lambda callback: None)

    @property
    def step_size(self) -> float:
        return self.protocol.step_size

    @property
    def turn_angle(self) -> float:
        """Degrees."""
        return self.protocol.turn_angle


@dataclass(frozen=True)
class FullEpisodeBrief(EpisodeBrief):
    """What the `full` track adds."""

    goals: np.ndarray
    reference_path: np.ndarray | None
    ground_truth: GroundTruth | None
    navmesh: NavMesh
    pose: Callable[[], dict[str, np.ndarray]] = field(repr=False)
    observe_top_down_map: Callable[..., np.ndarray] = field(repr=False)
    observe_privileged: Callable[[], dict[str, Any]] = field(repr=False)


class Agent(Registered, ABC):
    """Subclassing is optional: any class with this constructor, `reset` and `act` will do."""

    registry = AGENTS
    sensors: Sequence[str] | None = None  # The pictures to put in each observation; None for the protocol's.
    needs = AgentNeeds()

    def __init__(self, config: AgentConfig) -> None:
        self.config = config

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        """Called once, before any episode. Raises if the agent does not fit; returns warnings for the results."""
        return []

    def reset(self, episode: EpisodeBrief) -> None:
        """Forget the last episode and take in this one."""

    @abstractmethod
    def act(self, observation: dict[str, np.ndarray]) -> Any:
        """An action, or a list of actions to run in turn."""

    def close(self) -> None:
        """Called after the last episode."""


def brief_for(env: NavEnv, track: str, seed: int, jottings: Jottings) -> EpisodeBrief:
    """The onboard handles are plain functions: a bound method would hand over the environment as `__self__`."""

    def observe_egocentric(**options: Any) -> dict[str, Any]:
        view = env.observe_egocentric(**options)
        return {key: value for key, value in view.items() if key != "pose" or track == "full"}

    def note(content: Any) -> None:
        jottings.notes.append({"step": len(env.trajectory.actions), "note": as_plain_json(content)})

    def watch(callback: FrameCallback) -> None:
        jottings.on_frame = callback

    def on_end(callback: EndCallback) -> None:
        jottings.on_end = callback

    episode = env.episode
    onboard = EpisodeBrief(
        episode_id=episode.episode_id,
        scene_id=episode.scene_id,
        seed=seed,
        instruction=episode.instruction,
        language=episode.language,
        object_category=episode.object_category,
        protocol=env.protocol,
        intrinsics=env.intrinsics("rgb"),
        depth_intrinsics=env.intrinsics("depth"),
        observe_egocentric=observe_egocentric,
        observe_panorama=lambda *arguments, **options: env.observe_panorama(*arguments, **options),
        observe_semantic=lambda: env.observe_semantic(),
        note=note,
        watch=watch,
        on_end=on_end,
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
        observe_top_down_map=env.observe_top_down_map,
        observe_privileged=env.observe_privileged,
    )
