"""Writes datasets of sampled episodes, and holds NavArena's classes for extending that."""

from navarena_gym.datasets.parquet.reader import ParquetDatasetReader
from navarena_gym.generate.config import GeneratorConfig
from navarena_gym.generate.generators import BaseGenerator, PointNavGenerator
from navarena_gym.generate.instruction_generators import BaseInstructionGenerator
from navarena_gym.generate.sim_env import BaseSimEnv

__all__ = [
    "BaseGenerator",
    "BaseInstructionGenerator",
    "BaseSimEnv",
    "GeneratorConfig",
    "ParquetDatasetReader",
    "PointNavGenerator",
]
