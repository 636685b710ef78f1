"""Learns what Gymnasium's functions do not tell an environment, from the call stack."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

import gymnasium

from navarena_gym.envs.registration import TASK_IDS


def time_limit_of_make(env_class: type) -> int | None:
    """Return the `max_episode_steps` of the `gymnasium.make` call that is making an `env_class`, if there is one.

    `make` keeps that argument for its `TimeLimit` wrapper, which would end the episode without its metrics. A wrapper
    of ours cannot be registered outside that one, since `make_vec` would then refuse the native vector environment.
    """
    variables = _variables_of(gymnasium.make)
    if variables is None or variables.get("env_creator") is not env_class:
        return None
    limit = variables.get("max_episode_steps")
    if limit is None:
        limit = getattr(variables.get("env_spec"), "max_episode_steps", None)
    return None if limit == -1 else limit


def id_being_made(task: str) -> str | None:
    """Return the id whose `task` Gymnasium is making. An argument of None has by now replaced that id's default."""
    for make in (gymnasium.make, gymnasium.make_vec):
        env_id = getattr((_variables_of(make) or {}).get("env_spec"), "id", "")
        if TASK_IDS.get(env_id, {}).get("task") == task:
            return env_id
    return None


def is_called_by_play() -> bool:
    """Return whether `gymnasium.utils.play` is calling."""
    module = sys.modules.get("gymnasium.utils.play")
    return module is not None and _variables_of(module.play) is not None


def _variables_of(function: Callable[..., Any]) -> dict[str, Any] | None:
    frame = inspect.currentframe()
    while frame and frame.f_code is not function.__code__:
        frame = frame.f_back
    return frame.f_locals if frame else None
