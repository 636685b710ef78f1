"""Episodes and instructions: the built-in splits, and the generator of datasets."""

from navarena_gym.datasets.parquet.reader import ParquetDatasetReader
from navarena_gym.sampling.generator.base import BaseGenerator
from navarena_gym.sampling.generator.config import GeneratorConfig
from navarena_gym.sampling.generator.instructions import BaseInstructionGenerator
from navarena_gym.sampling.generator.sim_env import BaseSimEnv
from navarena_gym.sampling.generator.tasks import PointNavGenerator

__all__ = [
    "BaseGenerator",
    "BaseInstructionGenerator",
    "BaseSimEnv",
    "GeneratorConfig",
    "ParquetDatasetReader",
    "PointNavGenerator",
]
