"""The agents that the panel can play. A run advances only when a caller asks for its next step."""

import contextlib
from collections.abc import Iterator
from typing import Any

from navarena_gym.benchmark.agents.briefs import EpisodeHooks, environment_brief, episode_brief, episode_seed
from navarena_gym.benchmark.agents.driver import AgentDriver
from navarena_gym.benchmark.agents.spec import AgentSettings, LoadedAgent
from navarena_gym.core.errors import NavArenaError
from navarena_gym.core.registry import AGENTS
from navarena_gym.core.settings import check_choice
from navarena_gym.envs.env import NavEnv

_BUILT_IN_AGENTS = {"Oracle": "full", "Random": "onboard"}


class BusyError(NavArenaError, RuntimeError):
    """An agent's run is in the way."""


class Autopilot:
    """Plays an agent in the panel's environment, one step for each request.

    A request can name only these agents and the built-in ones, so it can never make the server import anything.

    Args:
        own: The agents that the user named on the command line, by name.
        seed: With an episode's key, it decides that episode's randomness.
    """

    def __init__(self, own: dict[str, LoadedAgent], seed: int) -> None:
        self._agents, self.seed = dict(own), seed
        self.names = list(dict.fromkeys([*own, *(name for name in _BUILT_IN_AGENTS if name in AGENTS.names())]))
        self.stop()

    @property
    def playing(self) -> bool:
        """Whether an agent is under way and not paused."""
        return self.state == "running"

    def start(self, name: str, env: NavEnv) -> None:
        """Let the agent called `name` begin the episode that `env` has just been reset to."""
        check_choice("agent", name, self.names)
        if name not in self._agents:
            self._agents[name] = LoadedAgent(AgentSettings(None, name, track=_BUILT_IN_AGENTS[name]))
        loaded, hooks = self._agents[name], EpisodeHooks()
        loaded.prepare_once(environment_brief(env))
        self._driver = AgentDriver(loaded.agent)
        self._driver.reset(episode_brief(env, loaded.track, episode_seed(self.seed, env.episode), hooks), hooks)
        self.state = "running"

    def step(self, env: NavEnv) -> tuple[float, bool, bool, dict[str, Any]]:
        """Take the agent's next action in `env`, and return the reward, `terminated`, `truncated` and `info`."""
        with self._stopping_on_error():
            reward, terminated, truncated, info = env.advance(self._driver.act(env.observe()))
            if terminated or truncated:
                self.stop()
                self._driver.end(env.evaluate())
        return reward, terminated, truncated, info

    def pause(self) -> None:
        """Hold the agent, if one is playing."""
        self.state = "paused" if self.playing else self.state

    def resume(self) -> None:
        """Let a paused agent go on."""
        self.state = "running"

    def stop(self) -> None:
        """Give the environment back to the user."""
        self.state = "idle"

    def require_idle(self) -> None:
        """Raise `BusyError` if an agent is playing or paused."""
        if self.state != "idle":
            raise BusyError(f"An agent's run is {self.state}: stop it first")

    @contextlib.contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.stop()
            raise
