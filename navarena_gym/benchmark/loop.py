"""Reset, act, step, record."""

import itertools
import random
import sys
import time
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from navarena_gym.benchmark.agent import Jottings, brief_for
from navarena_gym.benchmark.records import Record, episode_record
from navarena_gym.core.errors import InvalidActionError, NavArenaError
from navarena_gym.core.protocols import Action
from navarena_gym.core.storage import stable_seed
from navarena_gym.datasets.episode import Episode
from navarena_gym.envs.env import NavEnv, Observation
from navarena_gym.envs.setup import make_action_space

Watcher = Callable[[Observation, Any], None]  # Is shown each action, with the observation before it.
_Play = Generator[Observation, Any, Record]  # Yields what the agent is to see, and is sent its answer.


class _AgentFailure(Exception):
    pass


class EpisodeRunner:
    """An agent's error fails the episode, which is scored as far as it went. An error in the data is raised."""

    def __init__(self, envs: Sequence[NavEnv], agent: Any, track: str, seed: int) -> None:
        """There is an environment for each slot of the agent's batch."""
        self._envs, self._agent, self._track, self._seed = envs, agent, track, seed
        self._batched = hasattr(agent, "act_batch")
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
            if self._batched:
                return self._ask(self._act_on_batch, observations)
            return {0: self._ask(self._agent.act, observations[0])}
        except _AgentFailure as failure:
            return dict.fromkeys(observations, failure)

    def _act_on_batch(self, observations: dict[int, Observation]) -> dict[int, Any]:
        slots, rows = list(observations), list(observations.values())
        answers = self._agent.act_batch({key: np.stack([row[key] for row in rows]) for key in rows[0]}, slots)
        return dict(zip(slots, answers, strict=True))

    def _play(self, slot: int, episode: Episode, watch: Watcher | None) -> _Play:
        env, jottings, seed = self._envs[slot], Jottings(), stable_seed(self._seed, *episode.key)
        observation, _ = self._timed("simulator", env.reset, options={"episode": episode})
        brief = brief_for(env, self._track, seed, jottings)
        try:
            if self._batched:
                self._ask(self._agent.reset_slot, slot, brief)
            else:
                _seed_global_generators(seed)
                self._ask(self._agent.reset, brief)
            while True:
                answer = yield observation
                if isinstance(answer, _AgentFailure):
                    raise answer
                for done, action in enumerate(self._as_list(answer)):
                    if done and jottings.on_frame:
                        self._ask(jottings.on_frame, observation)
                    before = observation
                    try:
                        observation, _, terminated, truncated, _ = self._timed("simulator", env.step, action)
                    except InvalidActionError as error:
                        raise _AgentFailure from error
                    if watch:
                        watch(before, make_action_space(env.protocol).checked_one(action)[0])
                    if terminated or truncated:
                        return episode_record(env, notes=jottings.notes)
        except _AgentFailure as failure:
            return episode_record(env, "".join(traceback.format_exception(failure.__cause__)), jottings.notes)

    def _as_list(self, answer: Any) -> list[Any]:
        """A list is several actions, unless actions are vectors and it is a list of numbers."""
        if not isinstance(answer, list | tuple) or not answer:
            return [answer]
        is_one_vector = self._envs[0].action_space.shape and np.isscalar(answer[0]) and answer[0] is not Action.STOP
        return [answer] if is_one_vector else list(answer)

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


def _seed_global_generators(seed: int) -> None:
    """For agents that do not draw from `episode.seed`, and whose scores would then depend on the order."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
