"""One extension of each kind, in NavArena's shapes, and a metric pack."""

import numpy as np

from navarena_gym.compat import Agent, Env, Evaluator, Metric


class Corridor(Env):
    """A straight line to walk along. Its Gymnasium id is NavArena/corridor-v0."""

    def reset(self, episode=None):
        self.left = float(self.env_config.env_settings.get("length", 2))
        return {"pointgoal_with_gps_compass": [self.left, 0]}

    def step(self, action):
        self.left -= action["x"]
        return {"pointgoal_with_gps_compass": [self.left, 0]}, action["x"], self.left < 0.1, self.get_info()

    def get_info(self):
        return {"success": abs(self.left) < 0.1, "distance_to_goal": abs(self.left)}


class HomingAgent(Agent):
    def act(self, observation):
        distance, bearing = observation["pointgoal_with_gps_compass"]
        if distance < 0.1:
            return {"x": 0.0, "y": 0.0, "yaw": 0.0}
        stride = min(distance, self.config.model_settings.get("stride", 0.25))
        return {"x": stride * np.cos(bearing), "y": stride * np.sin(bearing), "yaw": bearing}


class CountingEvaluator(Evaluator):
    def eval_episode(self, episode):
        observation, done, steps = self.env.reset(episode), False, 0
        self.agent.reset(episode)
        while not done:
            observation, _, done, info = self.env.step(self.agent.act(observation))
            steps += 1
        return {"success": info["success"], "steps_taken": steps}


class LongestEpisode(Metric):
    longest = 0

    def update(self, episode_result):
        self.longest = max(self.longest, episode_result["steps_taken"])

    def compute(self):
        return self.longest


def climb(trajectory):
    """The height gained from start to end."""
    return trajectory[-1, 2] - trajectory[0, 2]


METRIC_PACK = [{"name": "climb", "fn": climb, "category": "terrain", "unit": "m", "required_inputs": ["trajectory"]}]
