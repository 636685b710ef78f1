"""Running an agent over a split and recording the result."""

from navarena_gym.benchmark.agent import (
    Agent,
    AgentConfig,
    AgentNeeds,
    EnvironmentBrief,
    EpisodeBrief,
    FullEpisodeBrief,
)
from navarena_gym.benchmark.evaluation import evaluate

__all__ = ["Agent", "AgentConfig", "AgentNeeds", "EnvironmentBrief", "EpisodeBrief", "FullEpisodeBrief", "evaluate"]
