"""Agents that know the way, for upper bounds and demonstrations. They need the `full` track."""

import numpy as np

from navarena_gym import Action
from navarena_gym.benchmark import Agent, AgentConfig, EpisodeBrief, FullEpisodeBrief
from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import yaw_of
from navarena_gym.sampling.oracle import walk_to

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
    """Follows the shortest path to the task's present goal, and stops there."""

    def act(self, observation: dict[str, np.ndarray]) -> list[Action]:
        return [self._episode.observe_privileged()["oracle_action"]]


class ReferencePathAgent(OracleAgent):
    """Goes the way that the instruction describes, which is often not the shortest. It skips what it cannot reach."""

    def reset(self, episode: EpisodeBrief) -> None:
        super().reset(episode)
        path = self._episode.reference_path
        self._waypoints = [] if path is None else list(path)

    def act(self, observation: dict[str, np.ndarray]) -> list[Action]:
        episode, pose = self._episode, self._episode.pose()
        position, yaw = pose["position"], yaw_of(pose["orientation"].tolist())
        while self._waypoints:
            walk = walk_to(episode.navmesh, episode.protocol, position, yaw, self._waypoints[0], _WAYPOINT_RADIUS)
            if walk.actions and episode.protocol.motion_noise:
                return walk.actions[:1]  # The step will not end where it was planned to.
            del self._waypoints[0]
            if walk.actions:
                return walk.actions
        return super().act(observation)


class StoredActionsAgent(_Expert):
    """Replays the dataset's own actions, which suit only the step and turn that they were recorded with."""

    def act(self, observation: dict[str, np.ndarray]) -> list[Action]:
        truth = self._episode.ground_truth
        if not (truth and truth.actions):
            raise SettingError(f"Episode {self._episode.episode_id} has no stored actions: those are in a _gt file")
        return [*map(Action, truth.actions), Action.STOP]
