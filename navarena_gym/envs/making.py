"""Makes an environment from an id that a user typed."""

from typing import Any

import gymnasium

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice, describe_choices
from navarena_gym.envs.arguments import ARGUMENTS
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.registration import BUILT_IN_IDS, HABITAT_LAB_ID, NATIVE_IDS, TASK_IDS


def environment_ids() -> list[str]:
    """Return an id for each built-in task on meshes, and then those of users' tasks."""
    return [*NATIVE_IDS, *(env_id for env_id in TASK_IDS if env_id not in BUILT_IN_IDS)]


def make_unwrapped(env_id: str, **arguments: Any) -> NavEnv:
    """Return the environment of `env_id` with these `arguments`, without Gymnasium's wrappers."""
    if env_id == HABITAT_LAB_ID:
        raise SettingError(f"{env_id} has Habitat's own episodes and metrics. Here, use NavArena/{{task}}-Habitat-v0")
    if env_id not in TASK_IDS:
        advice = "For a task of your own, import the file that registers it; a command takes --import FILE."
        raise SettingError(f"Unknown environment {env_id!r}. {describe_choices(env_id, TASK_IDS)} {advice}")
    for name in arguments:  # Or Gymnasium would take one of its own, whose wrapper is then dropped.
        check_choice("argument", name, ARGUMENTS)
    env = gymnasium.make(env_id, disable_env_checker=True, **arguments).unwrapped
    assert isinstance(env, NavEnv)
    return env
