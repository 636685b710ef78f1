"""The two baselines of the VLN-CE paper that neither learn nor look."""

import numpy as np

from navarena_gym import Action
from navarena_gym.benchmark import Agent, EpisodeBrief

_CHANCES = {Action.STOP: 0.02, Action.FORWARD: 0.68, Action.LEFT: 0.15, Action.RIGHT: 0.15}
_MOST_TURNS, _FORWARD_STEPS = 24, 37


class _BlindAgent(Agent):
    sensors = ()

    def reset(self, episode: EpisodeBrief) -> None:
        self._rng = np.random.default_rng(episode.seed)


class RandomAgent(_BlindAgent):
    """Draws each action with its frequency in R2R-CE's training paths."""

    def act(self, observation: dict[str, np.ndarray]) -> int:
        return int(self._rng.choice(list(_CHANCES), p=list(_CHANCES.values())))


class HandcraftedAgent(_BlindAgent):
    """Faces a random way, walks the length of an average R2R-CE path, and stops."""

    def act(self, observation: dict[str, np.ndarray]) -> list[Action]:
        turns = int(self._rng.integers(_MOST_TURNS, endpoint=True))
        return [Action.RIGHT] * turns + [Action.FORWARD] * _FORWARD_STEPS + [Action.STOP]
