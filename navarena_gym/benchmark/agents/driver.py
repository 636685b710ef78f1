"""Speaks to an agent of either form, single or batch."""

import collections
from typing import Any

import numpy as np

from navarena_gym.benchmark.agents.agent import EpisodeBrief, Jottings
from navarena_gym.core.processes import seed_global_generators
from navarena_gym.core.protocols import Action
from navarena_gym.envs.env import Observation


class Player:
    """A single agent has only slot 0."""

    def __init__(self, agent: Any) -> None:
        self._agent, self.batched = agent, hasattr(agent, "act_batch")

    def begin(self, slot: int, episode: EpisodeBrief) -> None:
        if self.batched:
            self._agent.reset_slot(slot, episode)
        else:
            seed_global_generators(episode.seed)
            self._agent.reset(episode)

    def answers(self, observations: dict[int, Observation]) -> dict[int, Any]:
        if not self.batched:
            return {0: self._agent.act(observations[0])}
        slots, rows = list(observations), list(observations.values())
        answers = self._agent.act_batch({key: np.stack([row[key] for row in rows]) for key in rows[0]}, slots)
        return dict(zip(slots, answers, strict=True))


class Stepper:
    """Gives one action for each observation, however many the agent answers with."""

    def __init__(self, agent: Any, episode: EpisodeBrief, jottings: Jottings) -> None:
        self._player, self._jottings = Player(agent), jottings
        self._are_vectors, self._waiting = episode.protocol.actions != "discrete", collections.deque[Any]()
        self._player.begin(0, episode)

    def next_action(self, observation: Observation) -> Any:
        if not self._waiting:
            self._waiting.extend(as_actions(self._player.answers({0: observation})[0], self._are_vectors))
        elif self._jottings.on_frame:
            self._jottings.on_frame(observation)
        return self._waiting.popleft()

    def end(self, metrics: dict[str, float]) -> None:
        if self._jottings.on_end:
            self._jottings.on_end(metrics)


def as_actions(answer: Any, are_vectors: bool) -> list[Any]:
    """A list is several actions, unless actions are vectors and it is a list of numbers."""
    if not isinstance(answer, list | tuple) or not answer:
        return [answer]
    return [answer] if are_vectors and np.isscalar(answer[0]) and not isinstance(answer[0], Action) else list(answer)
