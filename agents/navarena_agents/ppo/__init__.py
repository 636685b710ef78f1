"""PPO baselines on Stable-Baselines3: training, checkpoints, and the agent that runs one."""

from navarena_gym.core.errors import import_extra

import_extra("sb3_contrib", "ppo", "PPO")
