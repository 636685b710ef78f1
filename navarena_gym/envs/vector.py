"""Many environments in one process, stepped and drawn by one kernel call each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from navarena_gym.core.errors import ResetNeededError, SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.settings import check_choice
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.envs.env import NavEnv, Observation
from navarena_gym.envs.infos import Info, gather, with_masks
from navarena_gym.envs.setup import resolve_setup
from navarena_gym.envs.streams import EpisodeStreams


class NavVectorEnv(VectorEnv[Observation, Any, np.ndarray]):
    """What `gymnasium.make_vec` returns. Its transitions are those of a `SyncVectorEnv` of single environments."""

    def __init__(
        self, task: str, num_envs: int = 1, autoreset_mode: AutoresetMode | str = "NextStep", **arguments: Any
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            check_choice("autoreset_mode", autoreset_mode, (mode.value for mode in AutoresetMode))
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**NavEnv.metadata, "autoreset_mode": self.autoreset_mode}
        self._streams = streams = EpisodeStreams(resolve_setup(task, arguments), num_envs)
        self.num_envs, self.render_mode = num_envs, streams.setup.render_mode
        self.single_observation_space, self.single_action_space = streams.observation_space, streams.actions.space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Environment i takes `seed + i`. The option `reset_mask` picks environments; the others apply to each."""
        options = dict(options or {})
        mask = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise SettingError(f"reset_mask must be {self.num_envs} booleans, not {mask!r:.80}")
        slots = np.flatnonzero(mask).tolist()
        self._streams.reset(slots, self._seeds(seed), options)
        info = with_masks(self._streams.info_columns(), mask)
        self._add_openings(info, slots)
        return self._streams.observe(), info

    def step(self, actions: Any) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, Info]:
        streams, batch = self._streams, self._streams.batch
        ended_before = np.flatnonzero(~batch.outcomes["live"]).tolist() if batch.idle_count else []
        if ended_before and self.autoreset_mode != AutoresetMode.NEXT_STEP and batch.episodes:
            raise ResetNeededError(f"Environments {ended_before} have ended: reset them, with the option reset_mask")
        streams.step(actions)
        for slot in ended_before:
            streams.begin(slot)
        rewards, terminated, truncated = (batch.outcomes[name].copy() for name in ("reward", "terminated", "truncated"))
        observations, info = streams.observe(), with_masks(streams.info_columns())
        self._add_openings(info, ended_before)
        if batch.idle_count:
            info = self._after_endings(terminated | truncated, observations, info)
        return observations, rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...]:
        return self.call("render")

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """For each environment, the result of a method that only looks, such as `observe_panorama`, or a property."""
        shared: dict[str, Any] = {
            "observation_space": self.single_observation_space,
            "action_space": self.single_action_space,
        }
        shared |= {"spec": self.spec, "metadata": self.metadata}
        if name in shared:
            return (shared[name],) * self.num_envs
        values = (getattr(view, name) for view in self._streams.views)
        return tuple(value(*arguments, **keywords) if callable(value) else value for value in values)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def close_extras(self, **keywords: Any) -> None:
        self._streams.batch.close()

    @property
    def protocol(self) -> Protocol:
        return self._streams.setup.protocol

    @property
    def episodes(self) -> Dataset:
        return self._streams.batch.dataset

    def _seeds(self, seed: Any) -> list[int | None]:
        if seed is None or isinstance(seed, int | np.integer):
            return [None if seed is None else int(seed) + slot for slot in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise SettingError(f"seed must be one number or a list of {self.num_envs}, not of {len(seed)}")
        return [None if one is None else int(one) for one in seed]

    def _after_endings(self, ended: np.ndarray, observations: Observation, info: Info) -> Info:
        streams, slots = self._streams, np.flatnonzero(ended)
        same_step = self.autoreset_mode == AutoresetMode.SAME_STEP
        closing = with_masks(streams.info_columns(), ended) if same_step else info
        closing.update(gather({slot: streams.batch.closing_info(slot) for slot in slots.tolist()}, self.num_envs))
        if not same_step:
            return closing
        final_observations = np.full(self.num_envs, None, object)
        final_observations[slots] = streams.restart(slots, observations)
        info = with_masks(streams.info_columns())
        info.update(final_obs=final_observations, _final_obs=ended, final_info=closing, _final_info=ended.copy())
        self._add_openings(info, slots.tolist())
        return info

    def _add_openings(self, info: Info, slots: list[int]) -> None:
        info.update(gather({slot: self._streams.batch.opening_info(slot) for slot in slots}, self.num_envs))
