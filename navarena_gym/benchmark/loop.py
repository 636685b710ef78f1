"""Reset, act, step, record."""

import itertools
import time
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any

from navarena_gym.benchmark.agents.agent import Jottings, brief_for
from navarena_gym.benchmark.agents.driver import Player, as_actions
from navarena_gym.benchmark.results.records import Record, episode_record
from navarena_gym.core.errors import InvalidActionError, NavArenaError
from navarena_gym.core.seeds import stable_seed
from navarena_gym.datasets.episode import Episode
from navarena_gym.envs.env import NavEnv, Observation
from navarena_gym.envs.setup import shared_action_space

Watcher = Callable[[Observation, Any], None]  # Is shown each action, with the observation before it.
_Play = Generator[Observation, Any, Record]  # Yields what the agent is to see, and is sent its answer.


class _AgentFailure(Exception):
    pass


class EpisodeRunner:
    """An agent's error fails the episode, which is scored as far as it went. An error in the data is raised."""

    def __init__(self, envs: Sequence[NavEnv], agent: Any, track: str, seed: int) -> None:
        """There is an environment for each slot of the agent's batch."""
        self._envs, self._player, self._track, self._seed = envs, Player(agent), track, seed
        self.seconds = {"simulator": 0.0, "policy": 0.0}

    def run(self, episode: Episode, watch: Watcher | None = None) -> Record:
        return next(self.run_all([episode], watch))

    def run_all(self, episodes: Iterable[Episode], watch: Watcher | None = None) -> Iterator[Record]:
        """Records come as their episodes end. A slot that falls free takes the next episode."""
        waiting, free = iter(episodes), list(range(len(self._envs)))
        plays: dict[int, _Play] = {}
        answers: dict[int, Any] = {}
        while True:
            for episode in itertools.islice(waiting, len(free)):
                slot = free.pop(0)
                plays[slot], answers[slot] = self._play(slot, episode, watch), None
            if not plays:
                return
            observations = {}
            for slot, answer in sorted(answers.items()):
                try:
                    observations[slot] = plays[slot].send(answer)
                except StopIteration as end:
                    del plays[slot]
                    free.append(slot)
                    yield end.value
            answers = self._answers(observations) if observations else {}

    def _answers(self, observations: dict[int, Observation]) -> dict[int, Any]:
        try:
            return self._ask(self._player.answers, observations)
        except _AgentFailure as failure:
            return dict.fromkeys(observations, failure)

    def _play(self, slot: int, episode: Episode, watch: Watcher | None) -> _Play:
        env, jottings, seed = self._envs[slot], Jottings(), stable_seed(self._seed, *episode.key)
        observation, _ = self._timed("simulator", env.reset, options={"episode": episode})
        brief = brief_for(env, self._track, seed, jottings)
        try:
            self._ask(self._player.begin, slot, brief)
            while True:
                answer = yield observation
                if isinstance(answer, _AgentFailure):
                    raise answer
                for done, action in enumerate(as_actions(answer, bool(env.action_space.shape))):
                    if done and jottings.on_frame:
                        self._ask(jottings.on_frame, observation)
                    before = observation
                    try:
                        observation, _, terminated, truncated, info = self._timed("simulator", env.step, action)
                    except InvalidActionError as error:
                        raise _AgentFailure from error
                    if watch:
                        watch(before, shared_action_space(env.protocol, env.protocol.actions).checked_one(action)[0])
                    if terminated or truncated:
                        if jottings.on_end:
                            self._ask(jottings.on_end, info["metrics"])
                        return episode_record(env, notes=jottings.notes)
        except _AgentFailure as failure:
            return episode_record(env, "".join(traceback.format_exception(failure.__cause__)), jottings.notes)

    def _ask(self, method: Any, *arguments: Any) -> Any:
        try:
            return self._timed("policy", method, *arguments)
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
