"""Agents that know the way, for upper bounds and demonstrations. They need the `full` track."""

import numpy as np

from navarena_gym import Action
from navarena_gym.benchmark import Agent, AgentConfig, EpisodeBrief, FullEpisodeBrief
from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import yaw_of
from navarena_gym.tasks.oracle import oracle_actions


class _Expert(Agent):
    sensors = ()

    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        if config.get("track") != "full":
            raise SettingError(f"{type(self).__name__} needs to know the way: pass --track full")

    def reset(self, episode: EpisodeBrief) -> None:
        assert isinstance(episode, FullEpisodeBrief)
        self._episode = episode
        pose = episode.pose()
        self._position, self._yaw = pose["position"], yaw_of(pose["orientation"].tolist())


class OracleAgent(_Expert):
    """Follows the shortest path."""

    def act(self, observation: dict[str, np.ndarray]) -> list[Action]:
        episode = self._episode
        return oracle_actions(episode.navmesh, episode.protocol, self._position, self._yaw, episode.goals)
