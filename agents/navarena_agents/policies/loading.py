"""Opens a checkpoint as `eval` does, and hands over its policy."""

import contextlib
import os
from collections.abc import Mapping
from typing import Any

from navarena_agents.policies.policy import Policy
from navarena_gym.benchmark.agents.briefs import environment_brief
from navarena_gym.benchmark.agents.spec import AgentSettings, LoadedAgent
from navarena_gym.core.errors import DataNotFoundError, NavArenaError, SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.episode_source import SOURCE_ARGUMENTS
from navarena_gym.envs.making import make_unwrapped


def load_policy(
    ckpt: str | os.PathLike[str],
    env: str | None = None,
    env_args: Mapping[str, Any] | None = None,
    *,
    trust_checkpoint: bool = False,
    **settings: Any,
) -> Policy:
    """Load any checkpoint that `navarena eval --ckpt-path` runs, for a loop of your own.

    Args:
        ckpt: A shipped checkpoint's name, a zip from `navarena train` or Stable-Baselines3, or a `.pth` file of VLN-CE
            or habitat-baselines.
        env: An environment's id, or None for the checkpoint's own. A zip from plain Stable-Baselines3 names none.
        env_args: Arguments of the environment that take the place of the checkpoint's, such as another `scene`.
        trust_checkpoint: Whether the file may be unpickled and the classes that it names imported, which runs code.
        **settings: What `eval` takes with `--agent-arg`, such as `deterministic`, `device` and `vec_normalize`.

    Returns:
        The object that `eval` runs, ready for its first episode.

    Raises:
        NavArenaError: The checkpoint is missing or damaged, or does not fit the environment.

    Examples:
        >>> import gymnasium
        >>> policy = load_policy("pointnav-gru")
        >>> env = gymnasium.make(policy.env_id, **policy.env_args)
        >>> observation, info = env.reset(seed=0)
        >>> policy.reset()
        >>> while "metrics" not in info:
        ...     observation, reward, terminated, truncated, info = env.step(policy.act(observation))
        >>> info["metrics"]["success"]
        1.0
    """
    loaded = LoadedAgent(AgentSettings(env, None, env_args or {}, settings, os.fspath(ckpt), trust_checkpoint))
    if not loaded.env_id:
        raise SettingError(f"Pass env, an id such as 'NavArena/PointNav-v0': {ckpt} does not say which it is for")
    adapted, arguments = loaded.instances[0], loaded.environment_arguments()
    with _environment(loaded.env_id, arguments, env_args or {}) as made:
        warnings = adapted.prepare(environment_brief(made))
        pictures = arguments.get("sensors", made.protocol.sensors)
    plain = {name: value for name, value in arguments.items() if not isinstance(value, Protocol)}
    with contextlib.suppress(NavArenaError), _environment(loaded.env_id, plain, env_args or {}) as usual:
        arguments = plain if usual.protocol == made.protocol else arguments  # Those can be printed and stored.
    if not isinstance(policy := getattr(adapted.agent, "policy", None), Policy):
        raise SettingError(f"{ckpt} is run by {type(adapted.agent).__name__}, which has no `policy` to hand over")
    policy.env_id, policy.env_args, policy.warnings = loaded.env_id, arguments, warnings
    if policy.sensors:
        policy.env_args["sensors"] = [*pictures, *policy.sensors]
    return policy


def _environment(env_id: str, arguments: dict[str, Any], users: Mapping[str, Any]) -> NavEnv:
    """Only its spaces matter. On a robot the scenes of the training are absent, and generated houses stand in."""
    try:
        return make_unwrapped(env_id, **arguments)
    except DataNotFoundError:
        if not users.keys() & set(SOURCE_ARGUMENTS):
            with contextlib.suppress(NavArenaError):
                return make_unwrapped(env_id, **{key: arguments[key] for key in arguments.keys() - SOURCE_ARGUMENTS})
        raise
