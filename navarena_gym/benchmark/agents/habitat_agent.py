"""Runs a `habitat.Agent` wherever Habitat is: in this process, or under `$VLNCE_PYTHON`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from navarena_gym.benchmark.agents.agent import Agent, AgentConfig
from navarena_gym.benchmark.agents.briefs import EnvironmentBrief, EpisodeBrief
from navarena_gym.core.protocols import Action
from navarena_gym.core.registry import split_reference
from navarena_gym.simulators.habitat.hosts import HabitatError, start_host

HABITAT_MODULES = ("habitat", "habitat_sim", "habitat_baselines")
_ACTIONS = dict(zip(("stop", "move_forward", "turn_left", "turn_right", "look_up", "look_down"), Action))
# Habitat has other names for a goal picture that comes with its own lens.
_INSTANCE_GOAL_KEYS = {"imagegoal": "instance_imagegoal", "imagegoal_hfov": "instance_imagegoal_hfov"}
_DROPIN_WARNING = "The agent ran with NavArena Gym's drop-in for habitat_sim, not with the real one"


def is_habitat_agent(agent_class: type) -> bool:
    """Return whether `agent_class` derives from `habitat.Agent`, without importing Habitat."""
    return any(base.__module__ == "habitat.core.agent" for base in agent_class.__mro__)


class HabitatAgent(Agent):
    """The `habitat.Agent` `name`, as an `Agent`. The config's own settings are the keywords of its constructor."""

    def __init__(self, name: str, config: AgentConfig) -> None:
        super().__init__(config)
        self._name = name
        self._start()

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        """Return a warning for the results if the agent's `habitat_sim` is not the real one."""
        return [_DROPIN_WARNING] if self._host.call("uses_dropin") else []

    def reset(self, episode: EpisodeBrief) -> None:
        """Begin `episode`, in a new process if the last one has died."""
        if not self._host.alive:
            self._start()
        self._text = episode.instruction
        self._call("reset", episode.seed)

    def act(self, observation: dict[str, np.ndarray]) -> Any:
        """Show the agent `observation` in Habitat's form, and return its answer as an action."""
        seen: dict[str, Any] = dict(observation)
        if "instruction" in seen:
            seen["instruction"] = {"text": self._text, "tokens": seen["instruction"].tolist()}
        if _INSTANCE_GOAL_KEYS.keys() <= seen.keys():
            seen = {_INSTANCE_GOAL_KEYS.get(key, key): value for key, value in seen.items()}
        answer = self._call("act", seen)
        action = answer.get("action") if isinstance(answer, Mapping) else answer
        return _ACTIONS.get(action.lower(), action) if isinstance(action, str) else action

    def close(self) -> None:
        """End the agent's process or thread."""
        self._host.close()

    def _start(self) -> None:
        checkpoint = {"ckpt_path": self.config.ckpt_path} if self.config.get("ckpt_path") else {}
        self._host = start_host("agent")
        self._host.call("load", split_reference(self._name), self.config.own_settings() | checkpoint)

    def _call(self, method: str, argument: Any) -> Any:
        try:
            return self._host.call(method, argument)
        except HabitatError as error:
            raise RuntimeError(str(error)) from None  # The agent's own failure, which costs only this episode.
