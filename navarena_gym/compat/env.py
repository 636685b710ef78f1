"""Environments whose `step` gives four values, and the adapters between them and Gymnasium's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from navarena_gym.compat.configs import NATIVE, EnvCfg, TaskCfg, native_arguments, task_id
from navarena_gym.compat.shapes import RELATIVE_KEYS, native_action, navarena_observation, with_five_values
from navarena_gym.core.registry import ENVS, Class, Registered
from navarena_gym.envs.making import make_unwrapped
from navarena_gym.envs.registration import register_plugin_environment

_UNBOUNDED = float(np.finfo(np.float32).max) / 4


class Env(Registered, ABC):
    """The base of environments in NavArena's shape.

    Args:
        env_config: The environment's type and settings.
        task_config: The task's type and settings.
    """

    registry = ENVS

    def __init__(self, env_config: EnvCfg, task_config: TaskCfg) -> None:
        self.env_config, self.task_config = env_config, task_config

    @classmethod
    def register(cls, name: str) -> Callable[[Class], Class]:
        """Return a decorator that registers a class as `name`, and gives it the Gymnasium id `NavArena/{name}-v0`."""
        register_plugin_environment(name)
        return super().register(name)

    @classmethod
    def init(cls, env_config: Any, /, task_config: TaskCfg | None = None) -> Any:
        """Return the environment that the `EnvCfg` `env_config` names, for the task of `task_config`."""
        return (NativeEnv if env_config.is_built_in else ENVS.get(env_config.env_type))(
            env_config, task_config or TaskCfg()
        )

    @abstractmethod
    def reset(self, episode: dict[str, Any] | None = None) -> dict[str, Any]:
        """Begin `episode`, or one of the environment's own choosing, and return the first observation."""

    @abstractmethod
    def step(self, action: Any) -> tuple[dict[str, Any], float, bool, dict[str, Any]]:
        """Take `action`, and return the observation, the reward, whether the episode is done, and `info`."""

    def get_info(self) -> dict[str, Any]:
        """Return what is known of the episode so far. The evaluator averages every number in it."""
        return {}

    def list_episodes(self) -> Iterable[dict[str, Any]] | None:
        """Return the environment's own episodes, or None if it has none."""
        return None

    def close(self) -> None:
        """Release whatever the environment holds."""


class NativeEnv(Env):
    """A built-in task as an `Env`, with `relative` actions unless the settings name others.

    Args:
        env_config: Its settings are arguments of the environment.
        task_config: Which task, and more arguments.
    """

    def __init__(self, env_config: EnvCfg, task_config: TaskCfg) -> None:
        super().__init__(env_config, task_config)
        self._env = make_unwrapped(
            task_id(env_config, task_config), **{"actions": "relative", **native_arguments(env_config, task_config)}
        )
        self._info: dict[str, Any] = {}

    def list_episodes(self) -> Iterator[dict[str, Any]]:
        """Yield the id, scene and goal in words of each episode of the split."""
        for episode in self._env.episodes:
            yield {
                name: getattr(episode, name) for name in ("episode_id", "scene_id", "instruction", "object_category")
            }

    def reset(self, episode: dict[str, Any] | None = None) -> dict[str, Any]:
        """Begin the episode with the `episode_id` and `scene_id` of `episode`, and return the first observation."""
        options = episode and {"episode_id": episode["episode_id"], "scene_id": episode.get("scene_id")}
        observation, self._info = self._env.reset(options=options)
        return navarena_observation(observation, self._env.pose)

    def step(self, action: Any) -> tuple[dict[str, Any], float, bool, dict[str, Any]]:
        """Take `action`, and return the observation, the reward, whether the episode is done, and `get_info()`."""
        observation, reward, terminated, truncated, self._info = self._env.step(native_action(action))
        self._info["truncated"] = truncated
        return navarena_observation(observation, self._env.pose), reward, terminated or truncated, self.get_info()

    def get_info(self) -> dict[str, Any]:
        """Return the latest `info`, with `success`, `collision`, `path_length` and `geodesic_distance`."""
        trajectory = self._env.trajectory
        return self._info | {
            "success": self._info.get("is_success", False),
            "collision": self._info["collided"],
            "path_length": float(np.linalg.norm(np.diff(trajectory.positions, axis=0), axis=1).sum()),
            "geodesic_distance": float(trajectory.distances[0]),
        }

    def close(self) -> None:
        """Release the scenes."""
        self._env.close()


ENVS.add(NATIVE, NativeEnv)


class PluginEnv(gymnasium.Env[Any, Any]):
    """A registered `Env` behind its Gymnasium id. Its observation space is inferred from a first reset.

    Args:
        env_type: The name under which it is registered.
        task_type: The `task_type` of its `TaskCfg`.
        **env_settings: The `env_settings` of its `EnvCfg`.
    """

    def __init__(self, env_type: str, task_type: str | None = None, **env_settings: Any) -> None:
        self.inner = Env.init(EnvCfg(env_type, env_settings), TaskCfg(task_type))
        self.observation_space = _space_of(_as_arrays(self.inner.reset()))
        self.action_space = spaces.Box(-1, 1, (len(RELATIVE_KEYS),))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Begin the `episode` of `options`, if there is one. The `Env` is not told the `seed`."""
        super().reset(seed=seed)
        return _as_arrays(self.inner.reset((options or {}).get("episode"))), dict(self.inner.get_info())

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take `action`, which is (x, y, yaw) or a dictionary, and return Gymnasium's five values."""
        move = action if isinstance(action, Mapping) else dict(zip(RELATIVE_KEYS, map(float, action), strict=True))
        observation, reward, terminated, truncated, info = with_five_values(self.inner.step(move))
        return _as_arrays(observation), reward, terminated, truncated, info

    def close(self) -> None:
        """Close the `Env`."""
        self.inner.close()


def _as_arrays(observation: Any) -> Any:
    """Numbers become float32 whatever their type today: a position often starts as [0, 0, 0]."""
    if isinstance(observation, Mapping):
        return {key: _as_arrays(value) for key, value in observation.items()}
    array = np.array(observation, ndmin=1)
    return array if array.dtype == np.uint8 else array.astype(np.float32)


def _space_of(observation: Any) -> spaces.Space[Any]:
    if isinstance(observation, Mapping):
        return spaces.Dict({key: _space_of(value) for key, value in observation.items()})
    low, high = (0, 255) if observation.dtype == np.uint8 else (-_UNBOUNDED, _UNBOUNDED)
    return spaces.Box(low, high, observation.shape, observation.dtype)
