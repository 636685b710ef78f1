"""Reset, act, step, record."""

import time
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from navarena_gym.benchmark.agent import Agent, brief_for
from navarena_gym.benchmark.records import Record, episode_record
from navarena_gym.core.errors import InvalidActionError, NavArenaError
from navarena_gym.core.protocols import Action
from navarena_gym.core.storage import stable_seed
from navarena_gym.datasets.episode import Episode
from navarena_gym.envs.env import NavEnv, Observation
from navarena_gym.envs.setup import make_action_space

Watcher = Callable[[Observation, Any], None]  # Is shown each action, with the observation before it.


class EpisodeRunner:
    def __init__(self, env: NavEnv, agent: Agent, track: str, seed: int) -> None:
        self._env, self._agent, self._track, self._seed = env, agent, track, seed
        self.seconds = {"simulator": 0.0, "policy": 0.0}

    def run(self, episode: Episode, watch: Watcher | None = None) -> Record:
        """An agent's error fails the episode, which is scored as far as it went. An error in the data is raised."""
        observation, _ = self._timed("simulator", self._env.reset, options={"episode": episode})
        try:
            self._play(observation, stable_seed(self._seed, *episode.key), watch)
        except _AgentFailure as failure:
            return episode_record(self._env, error="".join(traceback.format_exception(failure.__cause__)))
        return episode_record(self._env)

    def _play(self, observation: Any, seed: int, watch: Watcher | None) -> None:
        self._ask(self._agent.reset, brief_for(self._env, self._track, seed))
        while True:
            for action in self._as_list(self._ask(self._agent.act, observation)):
                before = observation
                try:
                    observation, _, terminated, truncated, _ = self._timed("simulator", self._env.step, action)
                except InvalidActionError as error:
                    raise _AgentFailure from error
                if watch:
                    watch(before, self._as_vector(action))
                if terminated or truncated:
                    return

    def _as_list(self, answer: Any) -> list[Any]:
        """A list is several actions, unless actions are vectors and it is a list of numbers."""
        if not isinstance(answer, list | tuple) or not answer:
            return [answer]
        is_one_vector = self._env.action_space.shape and np.isscalar(answer[0]) and answer[0] is not Action.STOP
        return [answer] if is_one_vector else list(answer)

    def _as_vector(self, action: Any) -> np.ndarray:
        """As the action space has it, whichever other form the agent gave."""
        return make_action_space(self._env.protocol).checked_one(action)[0]

    def _ask(self, method: Any, argument: Any) -> Any:
        try:
            return self._timed("policy", method, argument)
        except NavArenaError:
            raise  # A bad setting or missing data would fail every episode alike.
        except Exception as error:
            raise _AgentFailure from error

    def _timed(self, account: str, function: Any, *arguments: Any, **keywords: Any) -> Any:
        start = time.perf_counter()
        try:
            return function(*arguments, **keywords)
        finally:
            self.seconds[account] += time.perf_counter() - start


class _AgentFailure(Exception):
    pass
