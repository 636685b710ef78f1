"""The agents that the panel can play, and the state of the one that is playing."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from navarena_gym.benchmark.agents.briefs import EpisodeHooks, environment_brief, episode_brief, episode_seed
from navarena_gym.benchmark.agents.calling import describe_failure, error_summary, wait_for
from navarena_gym.benchmark.agents.spec import AgentSettings, LoadedAgent
from navarena_gym.core.errors import NavArenaError
from navarena_gym.core.registry import AGENTS
from navarena_gym.envs.env import NavEnv

_BUILT_IN_AGENTS = {"Oracle": "full", "Random": "onboard"}

Result = TypeVar("Result")


class BusyError(NavArenaError, RuntimeError):
    """An agent's run is in the way."""


class Autopilot:
    """Plays an agent in the panel's environment, one step at a time.

    A request can name only these agents and the built-in ones, so it can never make the server import anything.

    Args:
        own: The agents that the user named on the command line, by name.
        seed: With an episode's key, it decides that episode's randomness.

    Attributes:
        state: `idle`, `running` or `paused`.
        agent: The name of the agent that plays, or played last.
        autoplay: Whether the server takes its steps. Otherwise a client asks for each.
        error: Why its run ended, if that was an error: the `summary` and the `traceback`.
    """

    def __init__(self, own: dict[str, LoadedAgent], seed: int) -> None:
        self._agents, self.seed = dict(own), seed
        self.names = list(dict.fromkeys([*own, *(name for name in _BUILT_IN_AGENTS if name in AGENTS.names())]))
        self.agent, self.autoplay, self.has_own_agent = next(iter(self.names), None), False, bool(own)
        self.begin_episode()

    @property
    def playing(self) -> bool:
        """Whether an agent is under way and not paused."""
        return self.state == "running"

    def trained_settings(self, env_id: str) -> dict[str, Any]:
        """Return the arguments that give `env_id` the protocol that the user's agent was trained under."""
        return {name: value for one in self._agents.values() for name, value in one.trained_settings(env_id).items()}

    def begin_episode(self) -> None:
        """Forget the run of the episode before."""
        self.error: dict[str, str] | None = None
        self.stop()

    def start(self, name: str, env: NavEnv, autoplay: bool) -> None:
        """Let `name`, one of `names`, begin the episode that `env` was just reset to, with or without `autoplay`."""
        self.agent, self.autoplay = name, autoplay
        with self._stopping_on_error():
            if name not in self._agents:
                self._agents[name] = LoadedAgent(AgentSettings(None, name, track=_BUILT_IN_AGENTS[name]))
            loaded, hooks = self._agents[name], EpisodeHooks()
            self._player = player = loaded.instances[0].only_player
            wait_for(player.caller(loaded.instances[0].prepare_once, environment_brief(env)))
            wait_for(player.reset(episode_brief(env, loaded.track, episode_seed(self.seed, env.episode), hooks), hooks))
        self.state = "running"

    def step(self, env: NavEnv, on_step: Callable[..., Result]) -> Result:
        """Take the agent's next action in `env`.

        Args:
            env: The environment.
            on_step: Is given the reward, `terminated`, `truncated` and `info`, before the agent hears of an end.

        Returns:
            What `on_step` returns.
        """
        with self._stopping_on_error():
            reward, terminated, truncated, info = env.advance(wait_for(self._player.next_action(env.observe)))
            result = on_step(reward, terminated, truncated, info)
            if terminated or truncated:
                self.stop()
                wait_for(self._player.end(env.evaluate()))
        return result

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
        except BaseException as error:
            self.stop()
            traceback = describe_failure(error)
            self.error = {"summary": error_summary(traceback), "traceback": traceback}
            raise
