"""The agents that the panel can play. A run advances only when a caller asks for its next step."""

import contextlib
from collections.abc import Iterator
from typing import Any

from navarena_gym.benchmark.agents.agent import Jottings, brief_for
from navarena_gym.benchmark.agents.driver import Stepper
from navarena_gym.benchmark.agents.spec import AgentSettings, Entrant, brief_of
from navarena_gym.core.errors import NavArenaError
from navarena_gym.core.registry import AGENTS
from navarena_gym.core.seeds import stable_seed
from navarena_gym.core.settings import check_choice
from navarena_gym.envs.env import NavEnv

_USUAL_AGENTS = {"Oracle": "full", "Random": "onboard"}


class BusyError(NavArenaError, RuntimeError):
    """An agent's run is in the way."""


class Autopilot:
    def __init__(self, own: dict[str, Entrant], seed: int) -> None:
        """A request can name only these and the usual agents, so it can never make the server import anything."""
        self._entrants, self.seed = dict(own), seed
        self.names = list(dict.fromkeys([*own, *(name for name in _USUAL_AGENTS if name in AGENTS.names())]))
        self.stop()

    @property
    def playing(self) -> bool:
        return self.state == "running"

    def start(self, name: str, env: NavEnv) -> None:
        check_choice("agent", name, self.names)
        if name not in self._entrants:
            self._entrants[name] = Entrant(AgentSettings(None, name, track=_USUAL_AGENTS[name]))
        entrant, jottings = self._entrants[name], Jottings()
        entrant.prepare_once(brief_of(env))
        brief = brief_for(env, entrant.track, stable_seed(self.seed, *env.episode.key), jottings)
        self._stepper, self.state = Stepper(entrant.agent, brief, jottings), "running"

    def step(self, env: NavEnv) -> tuple[float, bool, bool, dict[str, Any]]:
        with self._stopping_on_error():
            reward, terminated, truncated, info = env.advance(self._stepper.next_action(env.observe()))
            if terminated or truncated:
                self.stop()
                self._stepper.end(info["metrics"])
        return reward, terminated, truncated, info

    def pause(self) -> None:
        self.state = "paused" if self.playing else self.state

    def resume(self) -> None:
        self.state = "running"

    def stop(self) -> None:
        self.state = "idle"

    def require_idle(self) -> None:
        if self.state != "idle":
            raise BusyError(f"An agent's run is {self.state}: stop it first")

    @contextlib.contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.stop()
            raise
