"""Many environments in one process, stepped and drawn by one kernel call each."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.envs.batch import EpisodeBatch, Info, Observation
from navarena_gym.envs.callers import id_being_made
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.observing import EnvView
from navarena_gym.envs.setup import resolve_setup
from navarena_gym.envs.slots import as_autoreset_mode, chosen_slots, require_no_endings, reset_mask, seeds_by_slot
from navarena_gym.envs.state import EnvState, restore_states, save_state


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

    Examples:
        >>> import gymnasium
        >>> envs = gymnasium.make_vec("NavArena/PointNav-v0", num_envs=4, sensors=[])
        >>> observations, infos = envs.reset(seed=0)
        >>> observations, rewards, terminated, truncated, infos = envs.step(envs.call("oracle_action"))
        >>> observations["gps"].shape
        (4, 2)
    """

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = "NextStep",
        max_episode_steps: int | None = None,
        **arguments: Any,
    ) -> None:
        self.autoreset_mode = as_autoreset_mode(autoreset_mode)
        self.metadata = {**NavEnv.metadata, "autoreset_mode": self.autoreset_mode}
        limit = None if max_episode_steps == -1 else max_episode_steps
        self._batch = batch = EpisodeBatch(resolve_setup(task, arguments, limit, id_being_made(task)), num_envs)
        self._views = [EnvView(batch, slot) for slot in range(num_envs)]
        self.num_envs, self.render_mode = num_envs, batch.setup.options.render_mode
        self.single_observation_space, self.single_action_space = batch.observation_space, batch.actions.space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Start an episode in each environment.

        Args:
            seed: Environment i takes `seed + i`, or item i of a list.
            options: Those of a single environment, which apply to each, and `reset_mask`, which picks environments.
                `episode_index`, `episode_id`, `scene_id`, `episode` and `instruction` may be lists, an item for each.

        Returns:
            The observations and the infos, each with a row for each environment.
        """
        options = dict(options or {})
        mask = reset_mask(options, self.num_envs)
        slots, seeds = np.flatnonzero(mask).tolist(), seeds_by_slot(seed, self.num_envs)
        self._batch.reset({slot: seeds[slot] for slot in slots}, options)
        info = _with_masks(self._batch.info(), mask)
        self._add_openings(info, slots)
        observations = self._batch.observe()
        return observations, self._with_blank_finals(info, observations)

    def step(self, actions: Any) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Take an action in each environment, and reset those that have ended as `autoreset_mode` says.

        Args:
            actions: An element of `action_space`. Among discrete actions, `WAIT` leaves an environment as it is, even
                one that has ended. Its reward is then 0, and it is neither terminated nor truncated again.

        Returns:
            The observations, rewards, terminations, truncations and infos.

        Raises:
            InvalidActionError: An action is not in the space. No environment has moved.
            ResetNeededError: An environment has no episode, or has ended and is not reset automatically.
        """
        batch = self._batch
        progress = batch.history.progress
        actions, waiting = batch.checked(actions)
        ended_before: list[int] = []
        if batch.idle_count:
            ended_before = np.flatnonzero(
                ~(progress["live"] if waiting is None else progress["live"] | waiting)
            ).tolist()
            require_no_endings(ended_before, self.autoreset_mode)
        batch.step(batch.actions, actions) if waiting is None else batch.step_all_but(waiting, actions)
        for slot in ended_before:
            batch.begin(slot)
        rewards, terminated, truncated = (progress[name].copy() for name in ("reward", "terminated", "truncated"))
        if waiting is not None:
            terminated[waiting] = truncated[waiting] = False
        observations, info = batch.observe(), _with_masks(batch.info())
        self._add_openings(info, ended_before)
        if batch.idle_count and (waiting is None or terminated.any() or truncated.any()):
            info = self._after_endings(terminated | truncated, observations, info)
        return observations, rewards, terminated, truncated, self._with_blank_finals(info, observations)

    def observe(self) -> Observation:
        """Return the observations that `reset` and `step` would give for the present state."""
        return self._batch.observe()

    def get_state(self, slots: ArrayLike | None = None) -> list[EnvState]:
        """Return the states of some environments, each as a single environment's `get_state` would.

        Args:
            slots: Their numbers or a mask, or None for all.

        Raises:
            ResetNeededError: One of them has no episode yet.

        Examples:
            >>> import gymnasium
            >>> envs = gymnasium.make_vec("NavArena/PointNav-v0", num_envs=4, sensors=[])
            >>> _ = envs.reset(seed=0)
            >>> envs.set_state(envs.get_state([2]))  # All four go on from where the third is.
            >>> len(set(envs.call("episode")))
            1
        """
        return [save_state(self._batch, slot) for slot in chosen_slots(slots, self.num_envs)]

    def set_state(self, states: EnvState | Sequence[EnvState], slots: ArrayLike | None = None) -> None:
        """Put some environments into states, and leave the rest alone. Call `observe` for their observations.

        Args:
            states: One for each of `slots`, or one for them all. They may be of any slot, or of a single environment.
            slots: The environments' numbers or a mask, or None for all.

        Raises:
            SettingError: The numbers do not agree, or a state is of another kind of environment.
        """
        chosen = chosen_slots(slots, self.num_envs)
        listed: list[Any] = list(states) if isinstance(states, list | tuple) else [states]
        if len(listed) not in (1, len(chosen)) or len(set(chosen)) < len(chosen):
            raise SettingError(f"set_state takes one state, or one for each slot, not {len(listed)} for {chosen!r:.80}")
        restore_states(self._batch, dict(zip(chosen, itertools.cycle(listed))))

    def set_distance_range(self, distance_range: tuple[float, float] | None) -> None:
        """Change the argument `distance_range` of every environment, for the episodes that begin from now on.

        Raises:
            SettingError: It is neither None nor a (shortest, longest) in metres.
        """
        self._batch.set_distance_range(distance_range)

    def render(self) -> tuple[Any, ...]:
        """Return each environment's image."""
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
        values = (getattr(view, name) for view in self._views)
        return tuple(value(*arguments, **keywords) if callable(value) else value for value in values)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return each environment's value of the property `name`."""
        return self.call(name)

    def close_extras(self, **keywords: Any) -> None:
        """Let go of the scenes. Gymnasium's `close` calls this with its `keywords`, which are not used."""
        self._batch.close()

    @property
    def protocol(self) -> Protocol:
        """The settings in force, overrides included."""
        return self._batch.setup.protocol

    @property
    def episodes(self) -> Dataset:
        """The split, as a sequence."""
        return self._batch.dataset

    def _after_endings(self, ended: np.ndarray, observations: Observation, info: Info) -> Info:
        batch, slots = self._batch, np.flatnonzero(ended)
        same_step = self.autoreset_mode == AutoresetMode.SAME_STEP
        closing = _with_masks(batch.info(), ended) if same_step else info
        endings = {slot: batch.closing_info(slot) for slot in slots.tolist()}
        if batch.setup.options.numeric_info:
            _fill_rows(closing, endings)
        else:
            closing.update(_gather(endings, self.num_envs))
        if not same_step:
            return closing
        replaced = dict(zip(slots.tolist(), batch.restart(slots, observations)))
        final_observations: Any
        if batch.setup.options.numeric_info:
            _fill_rows(final_observations := _zeros_like(observations), replaced)
        else:
            final_observations = np.full(self.num_envs, None, object)
            final_observations[slots] = list(replaced.values())
        info = _with_masks(batch.info())
        info.update(final_obs=final_observations, _final_obs=ended, final_info=closing, _final_info=ended.copy())
        self._add_openings(info, slots.tolist())
        return info

    def _with_blank_finals(self, info: Info, observations: Observation) -> Info:
        """Under `numeric_info`, the keys of a same-step reset are there even when no episode has ended."""
        if (
            self._batch.setup.options.numeric_info
            and self.autoreset_mode == AutoresetMode.SAME_STEP
            and "final_obs" not in info
        ):
            nobody = np.zeros(self.num_envs, bool)
            info.update(final_obs=_zeros_like(observations), _final_obs=nobody.copy())
            info.update(final_info=_with_masks(self._batch.info(), nobody), _final_info=nobody)
        return info

    def _add_openings(self, info: Info, slots: list[int]) -> None:
        info.update(_gather({slot: self._batch.opening_info(slot) for slot in slots}, self.num_envs))


def _zeros_like(observations: Observation) -> Observation:
    # Unlike `np.zeros_like`, this touches no memory, which matters for images.
    return {key: np.zeros(column.shape, column.dtype) for key, column in observations.items()}


# Gymnasium's form of a batch of infos is an array for each key, and under `_key` the mask of those that have it. Its
# own merging goes an environment at a time, and costs more than the step.
def _with_masks(columns: dict[str, np.ndarray], present: np.ndarray | None = None) -> Info:
    """From whole columns, which it takes over. Rows that are not `present` are blanked."""
    info = {}
    mask = np.ones(len(next(iter(columns.values()))), bool) if present is None else present
    for key, column in columns.items():
        if present is not None:
            column[~present] = None if column.dtype == object else 0
        info[key], info[f"_{key}"] = column, mask.copy()
    return info


def _gather(infos: dict[int, Info], count: int) -> Info:
    """From the infos of some of `count` slots."""
    by_key: dict[str, dict[int, Any]] = defaultdict(dict)
    for slot, info in infos.items():
        for key, value in info.items():
            by_key[key][slot] = value
    batch: Info = {}
    for key, values in by_key.items():
        kinds, slots = set(map(type, values.values())), list(values)
        if kinds == {dict}:
            batch[key] = _gather(values, count)
        else:
            is_number = len(kinds) == 1 and kinds <= {bool, int, float}
            batch[key] = column = np.zeros(count, kinds.pop()) if is_number else np.empty(count, object)
            for slot, value in values.items():
                column[slot] = value
        batch[f"_{key}"] = mask = np.zeros(count, bool)
        mask[slots] = True
    return batch


def _fill_rows(columns: dict[str, np.ndarray], rows: dict[int, Info]) -> None:
    """Write the values of some slots, given in `rows`, into `columns` that already have their keys."""
    for slot, row in rows.items():
        for key, value in row.items():
            columns[key][slot] = value
