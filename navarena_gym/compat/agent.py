"""An agent that takes an `AgentCfg` and answers with `x`, `y` and `yaw`."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from navarena_gym import benchmark
from navarena_gym.compat.configs import AgentCfg
from navarena_gym.compat.shapes import native_action, navarena_observation
from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import AGENTS, Registered


class Agent(Registered, ABC):
    """The base of agents in NavArena's shape.

    Args:
        config: The agent's type, checkpoint, settings and device.
    """

    registry = AGENTS

    def __init__(self, config: AgentCfg) -> None:
        self.config = config

    @classmethod
    def init(cls, config: Any, /) -> Any:
        """Return the registered agent that the `AgentCfg` `config` names."""
        agent_class = AGENTS.get(config.agent_type)
        if issubclass(agent_class, benchmark.Agent):
            raise SettingError(f"{config.agent_type} is a native agent, which only the built-in evaluators can run")
        return agent_class(config)

    @classmethod
    def adapted(cls, config: benchmark.AgentConfig) -> benchmark.Agent:
        """Return this agent as a native one with the settings of `config`, for `navarena eval`."""
        return _Adapter(
            config, cls(AgentCfg(cls.__name__, config.ckpt_path, config.own_settings(), config.get("device")))
        )

    def reset(self, episode: dict[str, Any] | None = None) -> None:
        """Forget the last episode and begin `episode`, which has its id, its scene and its goal in words."""

    @abstractmethod
    def act(self, observation: dict[str, Any]) -> dict[str, float]:
        """Choose the next move.

        Args:
            observation: `rgb` and `depth` by camera, the task's own sensors, and `position` and `rotation` if known.

        Returns:
            `x` and `y`, in metres forward and to the left, and `yaw`, in radians to the left. All zeros stops.
        """

    def close(self) -> None:
        """Release whatever the agent holds."""


class _Adapter(benchmark.Agent):
    needs = benchmark.AgentNeeds(env_args={"actions": "relative"})

    def __init__(self, config: benchmark.AgentConfig, agent: Agent) -> None:
        super().__init__(config)
        self._agent = agent

    def reset(self, episode: benchmark.EpisodeBrief) -> None:
        self._pose = getattr(episode, "pose", lambda: None)
        self._agent.reset(dict(vars(episode)))

    def act(self, observation: dict[str, np.ndarray]) -> Any:
        return native_action(self._agent.act(navarena_observation(observation, self._pose())))

    def close(self) -> None:
        self._agent.close()
