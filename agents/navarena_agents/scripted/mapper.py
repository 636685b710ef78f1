"""The classical PointNav baseline: build a map from depth, plan on it, take one step, and do it again."""

import math

import numpy as np

from navarena_agents.scripted.blind import GoStraightAgent
from navarena_agents.scripted.navigator import Navigator
from navarena_agents.scripted.planner import Planner
from navarena_agents.scripted.voxel_map import VoxelMap
from navarena_agents.scripted.voxels import CELL, START_LEVEL, place_of
from navarena_gym import Action
from navarena_gym.benchmark import AgentConfig, EpisodeBrief

_GOAL_IN_REACH = 0.45
_COST_OF_FALLING_SHORT = 40.0  # For each metre by which a way that cannot reach the goal misses it.


class MapperAgent(GoStraightAgent):
    """For PointNav: maps the scene from depth and collisions, and follows the cheapest path on that map.

    It takes what it has not seen to be free. A point goal has no height, so it looks on its own storey first.

    Args:
        config: The agent's settings, of which it has none of its own.
    """

    sensors = ("depth",)
    _also_needs = ("gps", "compass")

    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        self._planner = Planner()

    def reset(self, episode: EpisodeBrief) -> None:
        """Start `episode` with an empty map."""
        super().reset(episode)
        self._navigator = Navigator(episode.protocol, VoxelMap(episode.protocol), self._planner)

    def act(self, observation: dict[str, np.ndarray]) -> Action:
        """Add `observation` to the map, and return the first action of the cheapest path to the goal."""
        navigator = self._navigator
        navigator.observe(observation)
        distance, bearing = observation["pointgoal_with_gps_compass"].tolist()
        straight = self._toward(distance, bearing)
        if straight == Action.STOP or (distance < _GOAL_IN_REACH and not navigator.bumped):
            return navigator.take(straight)
        if (turn := navigator.finish_turn()) is not None:
            return navigator.take(turn)
        forward, right = observation["gps"].tolist()
        direction = navigator.heading + bearing
        goal = place_of(forward + distance * math.cos(direction), distance * math.sin(direction) - right)
        action = navigator.follow(self._node_nearest(goal))
        return navigator.take(straight if action is None else action)

    def _node_nearest(self, goal: tuple[float, float]) -> int:
        world = self._navigator.world
        node = self._planner.find(world, (int(goal[0]), int(goal[1]), START_LEVEL))
        if node is None:
            nodes = self._planner.nodes
            gaps = CELL * np.hypot(nodes["row"] + 0.5 - goal[0], nodes["column"] + 0.5 - goal[1])
            node = int((nodes["distance"] + _COST_OF_FALLING_SHORT * gaps).argmin())
            if len(self._planner.path(node)) < 3:
                world.forget_obstacles()
                self._navigator.forget_views()
        return node
