"""Running an agent over a split and recording the result."""

from navarena_gym.benchmark.agent import Agent, AgentConfig, EpisodeBrief, FullEpisodeBrief

__all__ = ["Agent", "AgentConfig", "EpisodeBrief", "FullEpisodeBrief"]
