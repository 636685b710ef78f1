"""Running an agent over a split and recording the result."""

from navarena_gym.benchmark.agents.agent import Agent, AgentConfig, AgentNeeds
from navarena_gym.benchmark.agents.briefs import EnvironmentBrief, EpisodeBrief, FullEpisodeBrief
from navarena_gym.benchmark.agents.calling import GiveUp
from navarena_gym.benchmark.collecting.sink import Frame, Sink, UnfitEpisodeError
from navarena_gym.benchmark.running.evaluation import evaluate

__all__ = [
    "Agent",
    "AgentConfig",
    "AgentNeeds",
    "EnvironmentBrief",
    "EpisodeBrief",
    "Frame",
    "FullEpisodeBrief",
    "GiveUp",
    "Sink",
    "UnfitEpisodeError",
    "evaluate",
]
