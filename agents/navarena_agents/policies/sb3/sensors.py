"""In a user's own loop a policy gets only observations, so these put there what the wrappers ask of an episode."""

import numpy as np
from gymnasium.spaces import Box

from navarena_agents.policies.sb3.surroundings import SEMANTIC_IDS, goal_ids_among
from navarena_agents.policies.sb3.wrapper import ROUTE_SPACE, route_features
from navarena_gym.datasets.episode import Episode
from navarena_gym.scenes.cache import labels_of
from navarena_gym.tasks.sensors.sensor import EpisodeSensor, Sensor


class GoalIds(EpisodeSensor):
    """Which of the scene's semantic ids are of the episode's category."""

    key, space = "goal_ids", Box(0, 1, (SEMANTIC_IDS,), np.uint8)

    def read(self, slot: int, episode: Episode) -> np.ndarray:
        return goal_ids_among(labels_of(self._context.dataset.scene(episode.scene_id)), episode.object_category)


class Route(Sensor):
    """The reading of the wrapper `route`."""

    key, space = "route", ROUTE_SPACE

    def observe(self) -> list[np.ndarray]:
        poses = enumerate(zip(self.agents.position, self.agents.heading))
        goals = self._context.goals
        return [route_features(self.navmesh(slot).path(place, goals[slot]), yaw) for slot, (place, yaw) in poses]
