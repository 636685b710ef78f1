"""Agents that know the way, for upper bounds and demonstrations. They need the `full` track."""

import numpy as np

from navarena_gym import Action
from navarena_gym.benchmark import Agent, AgentConfig, EpisodeBrief, FullEpisodeBrief
from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import yaw_of
from navarena_gym.sampling.oracle import oracle_actions, walk_to

_WAYPOINT_RADIUS = 0.5


class _Expert(Agent):
    sensors = ()

    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        if config.get("track") != "full":
            raise SettingError(f"{type(self).__name__} needs to know the way: pass --track full")

    def reset(self, episode: EpisodeBrief) -> None:
        assert isinstance(episode, FullEpisodeBrief)
        if episode.protocol.actions == "pose":
            raise SettingError(
                f"{type(self).__name__} gives discrete actions, which the 'pose' action space cannot take"
            )
        self._episode = episode


class OracleAgent(_Expert):
    """Follows the shortest path."""

    def act(self, observation: dict[str, np.ndarray]) -> list[Action]:
        episode, pose = self._episode, self._episode.pose()
        position, yaw, actions = pose["position"], yaw_of(pose["orientation"].tolist()), []
        for waypoint in self._waypoints():
            walk = walk_to(episode.navmesh, episode.protocol, position, yaw, waypoint, _WAYPOINT_RADIUS)
            position, yaw = walk.positions[-1], walk.final_yaw
            actions += walk.actions
        return actions + oracle_actions(episode.navmesh, episode.protocol, position, yaw, episode.goals)

    def _waypoints(self) -> list[np.ndarray]:
        return []


class ReferencePathAgent(OracleAgent):
    """Goes the way that the instruction describes, which is often not the shortest. It skips what it cannot reach."""

    def _waypoints(self) -> list[np.ndarray]:
        path = self._episode.reference_path
        return [] if path is None else list(path)


class StoredActionsAgent(_Expert):
    """Replays the dataset's own actions, which suit only the step and turn that they were recorded with."""

    def act(self, observation: dict[str, np.ndarray]) -> list[Action]:
        truth = self._episode.ground_truth
        if not (truth and truth.actions):
            raise SettingError(f"Episode {self._episode.episode_id} has no stored actions: those are in a _gt file")
        return [*map(Action, truth.actions), Action.STOP]
