"""Makes an environment from an id that a user typed."""

from typing import Any

import gymnasium

from navarena_gym.core.settings import check_choice
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.registration import TASK_NAMES
from navarena_gym.envs.setup import ARGUMENTS


def environment_ids() -> list[str]:
    """The built-in ones."""
    return [f"NavArena/{task}-v0" for task in TASK_NAMES]


def make_unwrapped(env_id: str, **arguments: Any) -> NavEnv:
    check_choice("environment", env_id, environment_ids())
    for name in arguments:  # Or Gymnasium would take one of its own, whose wrapper is then dropped.
        check_choice("argument", name, ARGUMENTS)
    env = gymnasium.make(env_id, disable_env_checker=True, **arguments).unwrapped
    assert isinstance(env, NavEnv)
    return env
