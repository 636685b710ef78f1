"""NavArena's extension classes, in their own shapes. Code written for `navarena_bench` needs only these imports."""

from logging import getLogger as get_logger

from navarena_gym.benchmark.replay import BaseReplayer, ReplayLoader
from navarena_gym.compat.agent import Agent
from navarena_gym.compat.configs import AgentCfg, EnvCfg, EvalCfg, TaskCfg
from navarena_gym.compat.env import Env
from navarena_gym.compat.evaluator import Evaluator
from navarena_gym.compat.metric import Metric

__all__ = [
    "Agent",
    "AgentCfg",
    "BaseReplayer",
    "Env",
    "EnvCfg",
    "EvalCfg",
    "Evaluator",
    "Metric",
    "ReplayLoader",
    "TaskCfg",
    "get_logger",
]
