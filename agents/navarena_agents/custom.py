"""A template: copy this file, change it, and run it with `--agent-class my_agent.py:CustomAgent`."""

import numpy as np

from navarena_gym import Action
from navarena_gym.benchmark import Agent, AgentConfig, EpisodeBrief


class CustomAgent(Agent):
    """As it stands, it walks ahead, turns away from walls, and stops after a number of actions.

    Args:
        config: The agent's settings. `--agent-arg steps=N` sets the number of actions, which is 60 by default.

    Examples:
        >>> agent = CustomAgent(AgentConfig(steps=10))
        >>> agent.reset(episode=None)
        >>> agent.act({"depth": np.ones((8, 8, 1))})
        <Action.FORWARD: 1>
    """

    # Ask only for the pictures that you use: drawing them is most of the simulator's work.
    sensors = ("depth",)

    def __init__(self, config: AgentConfig) -> None:
        """Load your model here, from `config.ckpt_path`."""
        super().__init__(config)
        self.steps = config.get("steps", 60)

    def reset(self, episode: EpisodeBrief) -> None:
        """Clear any memory here. `episode.instruction` is the text; draw any randomness from `episode.seed`."""
        self.steps_left = self.steps

    def act(self, observation: dict[str, np.ndarray]) -> Action:
        """Return the next action, or a list of actions. `observation` holds an array for each sensor."""
        self.steps_left -= 1
        if self.steps_left <= 0:
            return Action.STOP
        depth = observation["depth"]  # 0 to 1 over the protocol's depth range.
        ahead = depth[depth.shape[0] // 2, depth.shape[1] // 2, 0]
        return Action.FORWARD if ahead > 0.08 else Action.LEFT
