"""Runs the checkpoints of VLN-CE and habitat-baselines, with neither of them installed."""

from navarena_gym.core.errors import import_extra

import_extra("torch", "ppo", "A published checkpoint")
