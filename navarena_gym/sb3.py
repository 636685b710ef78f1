"""The native vector environment as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError, import_extra
from navarena_gym.core.settings import check_choice
from navarena_gym.datasets.locating import PathArgument, user_path
from navarena_gym.envs.batch import EpisodeBatch, Observation
from navarena_gym.envs.observing import EnvView
from navarena_gym.envs.registration import TASK_IDS
from navarena_gym.envs.setup import resolve_setup

import_extra("stable_baselines3", "ppo", "navarena_gym.sb3")

from stable_baselines3.common.monitor import ResultsWriter  # noqa: E402
from stable_baselines3.common.vec_env import VecEnv  # noqa: E402

__all__ = ["make_vec_env"]


def make_vec_env(
    env_id: str,
    n_envs: int = 1,
    seed: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    *,
    start_index: int = 0,
    monitor_dir: PathArgument | None = None,
    monitor_kwargs: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> VecEnv:
    """Make the native vector environment, in place of Stable-Baselines3's function of this name.

    It gives the transitions that that function would. For `wrapper_class` or `vec_env_cls`, use that function itself.

    Args:
        env_id: Any id that runs a task.
        n_envs: The number of environments.
        seed: Environment i takes `seed + i` at the first reset.
        env_kwargs: The environment's arguments, and Gymnasium's `max_episode_steps`.
        start_index: The number of the first environment, in the names of the monitor's files.
        monitor_dir: A folder in which to write each environment's episodes to `{number}.monitor.csv`.
        monitor_kwargs: `Monitor`'s `info_keywords`, which may also name metrics, and `override_existing`.
        **arguments: More of the environment's arguments.

    Raises:
        NavArenaError: The id or an argument is not known, or the data is missing.

    Examples:
        >>> envs = make_vec_env("NavArena/PointNav-v0", n_envs=2, seed=0, sensors=[])
        >>> envs.reset()["gps"].shape
        (2, 2)
    """
    check_choice("environment", env_id, TASK_IDS)
    arguments = {**TASK_IDS[env_id], **(env_kwargs or {}), **arguments}
    for name in arguments.keys() & {"wrapper_class", "wrapper_kwargs", "vec_env_cls", "vec_env_kwargs"}:
        if arguments.pop(name):
            raise SettingError(f"{name} needs separate environments: use Stable-Baselines3's own make_vec_env")
    task, max_episode_steps = arguments.pop("task"), arguments.pop("max_episode_steps", None)
    batch = EpisodeBatch(resolve_setup(task, arguments, max_episode_steps, env_id), n_envs)
    env = _NavVecEnv(batch, _Monitor(env_id, range(start_index, start_index + n_envs), monitor_dir, monitor_kwargs))
    if seed is not None:
        env.seed(seed)
    return env


class _Monitor:
    """Keeps each environment's return and length, and reports its episodes as a `Monitor` would."""

    def __init__(
        self, env_id: str, numbers: range, folder: PathArgument | None, options: Mapping[str, Any] | None
    ) -> None:
        options = options or {}
        for name in options:
            check_choice("key of monitor_kwargs", name, ("info_keywords", "override_existing", "allow_early_resets"))
        self.returns, self.lengths = np.zeros(len(numbers)), np.zeros(len(numbers), int)
        self._started, self._keywords = time.time(), tuple(options.get("info_keywords", ()))
        self._writers = []
        if folder is not None:
            header, override = {"t_start": self._started, "env_id": env_id}, options.get("override_existing", True)
            paths = (str(user_path(folder) / str(number)) for number in numbers)
            self._writers = [ResultsWriter(path, header, self._keywords, override) for path in paths]

    def report(self, slot: int, info: dict[str, Any]) -> dict[str, Any]:
        seconds, values = round(time.time() - self._started, 6), info | info.get("metrics", {})
        statistics = {"r": round(self.returns.item(slot), 6), "l": self.lengths.item(slot), "t": seconds}
        for keyword in self._keywords:
            check_choice("key in info_keywords", keyword, values)
            statistics[keyword] = values[keyword]
        if self._writers:
            self._writers[slot].write_row(statistics)
        return statistics

    def close(self) -> None:
        for writer in self._writers:
            writer.close()


class _NavVecEnv(VecEnv):
    def __init__(self, batch: EpisodeBatch, monitor: _Monitor) -> None:
        self._batch, self._monitor = batch, monitor
        self._views = [EnvView(batch, slot) for slot in batch.every_slot.tolist()]
        super().__init__(len(batch.every_slot), batch.observation_space, batch.actions.space)

    def reset(self) -> Observation:
        slots = list(range(self.num_envs))
        if all(options == self._options[0] for options in self._options):
            self._batch.reset(dict(enumerate(self._seeds)), self._options[0])
        else:
            for slot, options in enumerate(self._options):
                self._batch.reset({slot: self._seeds[slot]}, options)
        self._reset_seeds()
        self._reset_options()
        self._open_episodes(slots)
        return self._batch.observe()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Observation, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        batch, progress = self._batch, self._batch.history.progress
        batch.step_all(self._actions)
        self._monitor.returns += progress["reward"]
        self._monitor.lengths += 1
        observations, rewards, dones = batch.observe(), progress["reward"].astype(np.float32), ~progress["live"]
        infos = _rows({**batch.info(), "TimeLimit.truncated": progress["truncated"] & ~progress["terminated"]})
        if len(ended := np.flatnonzero(dones)):
            for slot in ended.tolist():
                infos[slot].update(batch.closing_info(slot))
                infos[slot]["episode"] = self._monitor.report(slot, infos[slot])
            for slot, final in zip(ended.tolist(), batch.restart(ended, observations)):
                infos[slot]["terminal_observation"] = final
            self._open_episodes(ended.tolist())
        return observations, rewards, dones, infos

    def close(self) -> None:
        self._batch.close()
        self._monitor.close()

    def set_distance_range(self, distance_range: tuple[float, float] | None) -> None:
        """Change the argument `distance_range` of every environment, for the episodes that begin from now on."""
        self._batch.set_distance_range(distance_range)

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._views[slot], attr_name) for slot in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise SettingError(f"{attr_name} cannot be set: the environments share the settings that they were made with")

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **keywords: Any) -> list[Any]:
        return [method(*arguments, **keywords) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """It reports episodes as a `Monitor` does, and `evaluate_policy` asks so as to rely on that."""
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def _open_episodes(self, slots: list[int]) -> None:
        self._monitor.returns[slots] = self._monitor.lengths[slots] = 0
        rows = _rows({key: column[slots] for key, column in self._batch.info().items()})
        for slot, row in zip(slots, rows):
            self.reset_infos[slot] = row | self._batch.opening_info(slot)


def _rows(columns: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    cells = (column.tolist() if column.ndim == 1 else column for column in columns.values())
    return [dict(zip(columns, row)) for row in zip(*cells)]
