"""Runs the zips of Stable-Baselines3, behind the wrappers that they were trained under."""

from navarena_gym.core.errors import import_extra

import_extra("sb3_contrib", "ppo", "A policy of Stable-Baselines3")
