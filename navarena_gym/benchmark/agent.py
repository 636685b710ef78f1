"""What an agent is, and what it is told."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from navarena_gym.core.protocols import Protocol
from navarena_gym.datasets.episode import GroundTruth
from navarena_gym.envs.env import NavEnv
from navarena_gym.navmesh.navmesh import NavMesh

TRACKS = ("onboard", "full")


class AgentConfig(dict[str, Any]):
    """The `--agent-arg` settings, with `track` and `ckpt_path`. Keys can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"The agent's config has no {name!r}: pass --agent-arg {name}=VALUE")
        return self[name]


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


class Agent(ABC):
    """Subclassing is optional: any class with this constructor, `reset` and `act` will do."""

    sensors: Sequence[str] | None = None  # The pictures to put in each observation; None for the protocol's.

    def __init__(self, config: AgentConfig) -> None:
        self.config = config

    def reset(self, episode: EpisodeBrief) -> None:  # noqa: B027
        """Forget the last episode and take in this one."""

    @abstractmethod
    def act(self, observation: dict[str, np.ndarray]) -> Any:
        """An action, or a list of actions to run in turn."""


def brief_for(env: NavEnv, track: str, seed: int) -> EpisodeBrief:
    """The onboard handles are plain functions: a bound method would hand over the environment as `__self__`."""

    def observe_egocentric(**options: Any) -> dict[str, Any]:
        view = env.observe_egocentric(**options)
        return {key: value for key, value in view.items() if key != "pose" or track == "full"}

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
