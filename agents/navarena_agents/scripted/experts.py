"""Agents that know the way, for upper bounds and demonstrations. They need the `full` track."""

import itertools
from collections.abc import Sequence

import numpy as np

from navarena_gym import Action
from navarena_gym.benchmark import Agent, AgentConfig, EpisodeBrief, FullEpisodeBrief
from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import yaw_of
from navarena_gym.core.protocols import DRIVE_SETTINGS, SUBTASK_STOP, DiscreteAction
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
    """Follows the shortest path to the nearest goal, and then to any goal that the task sets next.

    With `actions="waypoint"` it is that space's oracle, which follows the reference path where there is one.

    Raises:
        SettingError: An episode begins without a goal.
    """

    def reset(self, episode: EpisodeBrief) -> None:
        """Take in `episode`, which must have somewhere to go."""
        super().reset(episode)
        self._waypoints = self._waypoints_of(self._episode)
        self._reached_goals: np.ndarray | None = None
        self._overruled: list[int] = []
        episode.on_overruled(self._overruled.append)
        if not (len(self._goals()) or self._waypoints):
            raise SettingError(
                f"{type(self).__name__} walks to a goal, and episode {episode.episode_id} has none: either the task "
                "has no goals, or the split hides them. Random needs no goal."
            )

    def act(self, observation: dict[str, np.ndarray]) -> Sequence[int]:
        """Return the whole walk to the present goal, or STOP once there. The `observation` is not used."""
        if self._episode.protocol.actions == "waypoint":
            return [self._episode.observe_privileged()["oracle_action"]]
        if self._episode.protocol.uses(DRIVE_SETTINGS):  # Such a base makes no move exactly, so none is planned ahead.
            return [self._episode.oracle_action()]
        if self._overruled:  # The walk that was planned is void, and the environment's expert goes on from anywhere.
            episode = self._episode
            return [episode.reference_path_action() if self._waypoints_of(episode) else episode.oracle_action()]
        episode, pose, goals = self._episode, self._episode.pose(), self._goals()
        if self._reached_goals is not None and np.array_equal(goals, self._reached_goals):
            return [Action.STOP]
        position, yaw = pose["position"], yaw_of(pose["orientation"].tolist())
        actions: list[Action] = []
        # A noisy step does not end where it was planned to, so only the first of a plan is taken.
        is_noisy = bool(episode.protocol.motion_noise)
        while self._waypoints:
            walk = walk_to(episode.navmesh, episode.protocol, position, yaw, self._waypoints[0], _WAYPOINT_RADIUS)
            if is_noisy and walk.actions:
                return walk.actions[:1]
            position, yaw, actions = walk.positions[-1], walk.final_yaw, actions + walk.actions
            del self._waypoints[0]
        actions += oracle_actions(episode.navmesh, episode.protocol, position, yaw, goals)
        if episode.protocol.subtask_stop:
            subtask: list[DiscreteAction] = [*actions[:-1], SUBTASK_STOP]
            if episode.protocol.success_on_arrival:  # Arriving ends the subtask, so a stop would give up the next.
                subtask = subtask[:-1] or subtask
            return subtask[:1] if is_noisy else subtask
        if is_noisy:
            return actions[:1]
        # The closing STOP is held back, because arriving may bring the next goal.
        self._reached_goals = goals
        return actions[:-1] or actions

    def _goals(self) -> np.ndarray:
        return self._episode.current_goals() if self._episode.current_goals else self._episode.goals

    def _waypoints_of(self, episode: FullEpisodeBrief) -> list[np.ndarray]:
        return []


class ReferencePathAgent(OracleAgent):
    """Goes the way that the instruction describes, which is often not the shortest. It skips what it cannot reach."""

    def _waypoints_of(self, episode: FullEpisodeBrief) -> list[np.ndarray]:
        if names := episode.protocol.uses(DRIVE_SETTINGS):
            raise SettingError(f"ReferencePath follows its route in exact steps, which a base with {names[0]} lacks")
        return [] if episode.reference_path is None else list(episode.reference_path)


class StoredActionsAgent(_Expert):
    """Replays the dataset's own actions, and warns if they no longer lead where they were recorded to."""

    def reset(self, episode: EpisodeBrief) -> None:
        """Take in `episode`, which must have stored actions."""
        super().reset(episode)
        truth = self._episode.ground_truth
        if not (truth and truth.actions):
            raise SettingError(f"Episode {episode.episode_id} has no stored actions: those are in a _gt file")
        self._moves, self._end = list(itertools.takewhile(bool, map(Action, truth.actions))), truth.locations[-1:]

    def act(self, observation: dict[str, np.ndarray]) -> list[Action]:
        """Return all of the stored moves, and then STOP."""
        moves, self._moves = self._moves, []
        if not moves and np.linalg.norm(self._episode.pose()["position"] - self._end) > _WAYPOINT_RADIUS:
            self._episode.warn(
                "The stored actions did not lead to the end of the stored walk, so they were recorded with another "
                "step, turn, body or navmesh."
            )
        return moves or [Action.STOP]
