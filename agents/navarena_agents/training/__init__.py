"""`navarena train`: recipes, the run that checkpoints and evaluates, and recurrent PPO and DAgger."""

from navarena_gym.core.errors import import_extra

import_extra("sb3_contrib", "ppo", "Training")
