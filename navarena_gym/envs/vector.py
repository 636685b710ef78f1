"""Many environments in one process, stepped and drawn by one kernel call each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from typing_extensions import Unpack

from navarena_gym.core.errors import ResetNeededError, SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.settings import check_choice
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.envs.arguments import EnvArguments
from navarena_gym.envs.env import NavEnv, Observation
from navarena_gym.envs.infos import Info, fill_rows, gather, with_masks
from navarena_gym.envs.setup import resolve_setup
from navarena_gym.envs.streams import EpisodeStreams


class NavVectorEnv(VectorEnv[Observation, Any, np.ndarray]):
    """What `gymnasium.make_vec` returns. Its transitions are those of a `SyncVectorEnv` of single environments.

    Args:
        task: The name that the task was registered under. Each id supplies it.
        num_envs: The number of environments.
        autoreset_mode: `NextStep`, `SameStep` or `Disabled`, as in Gymnasium.
        max_episode_steps: Truncates an episode after this many actions, as Gymnasium's `TimeLimit` would.
        **arguments: Those of `EnvArguments`, which all the environments share.

    Raises:
        NavArenaError: An argument is unknown, out of range or would go unused, or the data is missing.
    """

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = "NextStep",
        max_episode_steps: int | None = None,
        **arguments: Unpack[EnvArguments],
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            check_choice("autoreset_mode", autoreset_mode, (mode.value for mode in AutoresetMode))
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**NavEnv.metadata, "autoreset_mode": self.autoreset_mode}
        self._streams = streams = EpisodeStreams(
            resolve_setup(task, arguments, None if max_episode_steps == -1 else max_episode_steps), num_envs
        )
        self.num_envs, self.render_mode = num_envs, streams.setup.render_mode
        self.single_observation_space, self.single_action_space = streams.observation_space, streams.actions.space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Start an episode in each environment.

        Args:
            seed: Environment i takes `seed + i`, or item i of a list.
            options: Those of a single environment, which apply to each, and `reset_mask`, which picks environments.

        Returns:
            The observations and the infos, each with a row for each environment.
        """
        options = dict(options or {})
        mask = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise SettingError(f"reset_mask must be {self.num_envs} booleans, not {mask!r:.80}")
        slots = np.flatnonzero(mask).tolist()
        self._streams.reset(slots, self._seeds(seed), options)
        info = with_masks(self._streams.info_columns(), mask)
        self._add_openings(info, slots)
        observations = self._streams.observe()
        return observations, self._with_blank_finals(info, observations)

    def step(self, actions: Any) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Take an action in each environment, and reset those that have ended as `autoreset_mode` says.

        Args:
            actions: An element of `action_space`.

        Returns:
            The observations, rewards, terminations, truncations and infos.

        Raises:
            InvalidActionError: An action is not in the space. No environment has moved.
            ResetNeededError: An environment has no episode, or has ended and is not reset automatically.
        """
        streams, batch = self._streams, self._streams.batch
        progress = batch.history.progress
        ended_before = np.flatnonzero(~progress["live"]).tolist() if batch.idle_count else []
        if ended_before and self.autoreset_mode != AutoresetMode.NEXT_STEP and batch.episodes:
            raise ResetNeededError(f"Environments {ended_before} have ended: reset them, with the option reset_mask")
        streams.step(actions)
        for slot in ended_before:
            streams.begin(slot)
        rewards, terminated, truncated = (progress[name].copy() for name in ("reward", "terminated", "truncated"))
        observations, info = streams.observe(), with_masks(streams.info_columns())
        self._add_openings(info, ended_before)
        if batch.idle_count:
            info = self._after_endings(terminated | truncated, observations, info)
        return observations, rewards, terminated, truncated, self._with_blank_finals(info, observations)

    def render(self) -> tuple[Any, ...]:
        """Return each environment's picture."""
        return self.call("render")

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """Return, for each environment, the result of a method that only looks or the value of a property.

        Args:
            name: The method or property, such as `observe_panorama` or `episode`.
            *arguments: For the method.
            **keywords: For the method.
        """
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
        """Return each environment's value of the property `name`."""
        return self.call(name)

    def close_extras(self, **keywords: Any) -> None:
        """Let go of the scenes. Gymnasium's `close` calls this with its `keywords`, which are not used."""
        self._streams.batch.close()

    @property
    def protocol(self) -> Protocol:
        """The settings in force, overrides included."""
        return self._streams.setup.protocol

    @property
    def episodes(self) -> Dataset:
        """The split, as a sequence."""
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
        endings = {slot: streams.batch.closing_info(slot) for slot in slots.tolist()}
        if streams.setup.numeric_info:
            fill_rows(closing, endings)
        else:
            closing.update(gather(endings, self.num_envs))
        if not same_step:
            return closing
        replaced = dict(zip(slots.tolist(), streams.restart(slots, observations)))
        final_observations: Any
        if streams.setup.numeric_info:
            fill_rows(final_observations := _zeros_like(observations), replaced)
        else:
            final_observations = np.full(self.num_envs, None, object)
            final_observations[slots] = list(replaced.values())
        info = with_masks(streams.info_columns())
        info.update(final_obs=final_observations, _final_obs=ended, final_info=closing, _final_info=ended.copy())
        self._add_openings(info, slots.tolist())
        return info

    def _with_blank_finals(self, info: Info, observations: Observation) -> Info:
        """Under `numeric_info`, the keys of a same-step reset are there even when no episode has ended."""
        if (
            self._streams.setup.numeric_info
            and self.autoreset_mode == AutoresetMode.SAME_STEP
            and "final_obs" not in info
        ):
            nobody = np.zeros(self.num_envs, bool)
            info.update(final_obs=_zeros_like(observations), _final_obs=nobody.copy())
            info.update(final_info=with_masks(self._streams.info_columns(), nobody), _final_info=nobody)
        return info

    def _add_openings(self, info: Info, slots: list[int]) -> None:
        info.update(gather({slot: self._streams.batch.opening_info(slot) for slot in slots}, self.num_envs))


def _zeros_like(observations: Observation) -> Observation:
    # Unlike `np.zeros_like`, this touches no memory, which matters for pictures.
    return {key: np.zeros(column.shape, column.dtype) for key, column in observations.items()}
