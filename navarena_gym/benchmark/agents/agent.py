"""What an agent is, and how it is configured."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from navarena_gym.benchmark.agents.briefs import EnvironmentBrief, EpisodeBrief
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.registry import AGENTS, Registered

TRACKS = ("onboard", "full")


class _MissingSettingError(SettingError, AttributeError):
    pass


class AgentConfig(dict[str, Any]):
    """The `--agent-arg` settings, with `track`, `ckpt_path` and `trust_checkpoint`. Keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise _MissingSettingError(f"The agent's config has no {name!r}: pass --agent-arg {name}=VALUE")
        return self[name]

    def own_settings(self) -> dict[str, Any]:
        """Return the settings that the user gave, without the three that every config has."""
        return {name: value for name, value in self.items() if name not in ("track", "ckpt_path", "trust_checkpoint")}


@dataclass(frozen=True)
class AgentNeeds:
    """What an agent was made for. The user's own flags take precedence.

    Args:
        env: The id of its environment.
        env_args: Arguments for that environment.
        track: `full` if the agent must be told the way.
        ckpt_file: The file or folder that `ckpt_path` turned out to mean. The results keep its hash.
        extra_files: Other files that are part of the model, such as normalisation statistics. That hash covers them.
        protocol: The settings that it was trained under in `env`. They hold whichever episodes the user picks. In
            another task only the body, the actions and the cameras are taken from them.
        method: Any text that is the same for checkpoints that differ only in the seed of their training. Their runs
            are then averaged as seeds of one method.
        details: Plain values that say which agent this is beyond its code and its arguments, such as a prompt's hash.
            The results keep them and name any `model`. A run in which they have changed does not resume.
    """

    env: str | None = None
    env_args: Mapping[str, Any] = field(default_factory=dict)
    track: str = "onboard"
    ckpt_file: Path | None = None
    extra_files: Sequence[Path] = ()
    protocol: Protocol | None = None
    method: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)


class Agent(Registered, ABC):
    """The base of agents. Subclassing is optional: any class with this constructor, `reset` and `act` will do.

    `reset` and `act` may be `async`.

    Args:
        config: The agent's settings.

    Attributes:
        sensors: The pictures to put in each observation, or None for those of the protocol.
        needs: The environment and track to use where the user names none.

    Examples:
        >>> class Forward(Agent):
        ...     sensors = ()
        ...     def act(self, observation):
        ...         return ["forward"] * 8 + ["stop"]
    """

    registry = AGENTS
    sensors: Sequence[str] | None = None
    needs = AgentNeeds()

    def __init__(self, config: AgentConfig) -> None:
        self.config = config

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        """Get ready for an environment, before any episode. Raise an error if the agent does not fit it.

        Args:
            environment: Its spaces, protocol and dataset.

        Returns:
            Warnings to show beside the results.
        """
        return []

    def reset(self, episode: EpisodeBrief) -> None:
        """Forget the last episode and begin another.

        Args:
            episode: All that the agent's track lets it know of the new episode.
        """

    @abstractmethod
    def act(self, observation: dict[str, np.ndarray]) -> Any:
        """Choose what to do next.

        Args:
            observation: The environment's latest observation. The agent may change it in place.

        Returns:
            An action, its name such as `"forward"`, or a list of those to take in turn.
        """

    def close(self) -> None:
        """Release whatever the agent holds. It is called after the last episode."""
