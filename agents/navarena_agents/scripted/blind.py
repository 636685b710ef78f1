"""Baselines that neither learn nor look. The first two are those of the VLN-CE paper."""

import math
from collections.abc import Sequence

import numpy as np

from navarena_gym import Action
from navarena_gym.benchmark import Agent, EnvironmentBrief, EpisodeBrief
from navarena_gym.core.errors import SettingError

_CHANCES = {Action.STOP: 0.02, Action.FORWARD: 0.68, Action.LEFT: 0.15, Action.RIGHT: 0.15}
_MOST_TURNS, _FORWARD_STEPS = 24, 37


class _BlindAgent(Agent):
    sensors = ()

    def reset(self, episode: EpisodeBrief) -> None:
        self._rng = np.random.default_rng(episode.seed)


class RandomAgent(_BlindAgent):
    """Draws each action with its frequency in R2R-CE's training paths."""

    def act(self, observation: dict[str, np.ndarray]) -> Action:
        """Return a random action, whatever the `observation`."""
        return Action(self._rng.choice(list(_CHANCES), p=list(_CHANCES.values())))


class HandcraftedAgent(_BlindAgent):
    """Faces a random way, walks the length of an average R2R-CE path, and stops."""

    def act(self, observation: dict[str, np.ndarray]) -> list[Action]:
        """Return all the actions of the episode, whatever the `observation`."""
        turns = int(self._rng.integers(_MOST_TURNS, endpoint=True))
        return [Action.RIGHT] * turns + [Action.FORWARD] * _FORWARD_STEPS + [Action.STOP]


class GoStraightAgent(Agent):
    """For PointNav: faces the goal and walks, sliding along whatever is in the way."""

    sensors: Sequence[str] = ()
    _also_needs: Sequence[str] = ()

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        """Raise SettingError unless `environment` gives the observations that the agent needs."""
        for key in ("pointgoal_with_gps_compass", *self.sensors, *self._also_needs):
            if key not in environment.observation_space.spaces:
                raise SettingError(f"{type(self).__name__} is for PointNav, and needs the observation {key}")
        return []

    def reset(self, episode: EpisodeBrief) -> None:
        """Take the step and turn sizes from `episode`."""
        self._protocol = episode.protocol

    def act(self, observation: dict[str, np.ndarray]) -> Action:
        """Return the turn or step that leads towards the point goal in `observation`."""
        return self._toward(*observation["pointgoal_with_gps_compass"].tolist())

    def _toward(self, distance: float, bearing: float) -> Action:
        if distance < 0.9 * self._protocol.success_distance:
            return Action.STOP
        if abs(bearing) <= 0.6 * math.radians(self._protocol.turn_angle):
            return Action.FORWARD
        return Action.LEFT if bearing > 0 else Action.RIGHT
