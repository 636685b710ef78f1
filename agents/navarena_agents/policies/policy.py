"""A trained policy as a plain object, which plays one episode or a batch of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from navarena_gym.benchmark import EnvironmentBrief, EpisodeBrief
from navarena_gym.core.errors import SettingError
from navarena_gym.core.seeds import stable_seed
from navarena_gym.core.settings import check_count

Batch = dict[str, np.ndarray]


class Options(NamedTuple):
    """How a checkpoint is run. `rows` is as for `in_blocks`, and only a `trusted` one may run code."""

    device: Any
    deterministic: bool
    rows: int | None
    trusted: bool


class Policy(ABC):
    """A checkpoint with its preprocessing and its memory. `load_policy` makes one.

    Attributes:
        env_id: The id of its environment.
        env_args: The arguments with which `gymnasium.make` and `make_vec` give the environment that `eval` runs it in.
        observation_space: The observations that it reads, of one environment.
        action_space: That of one environment.
        deterministic: Whether it takes the likeliest action, and does not sample one.
        warnings: What `eval` would say beside its scores, such as a setting that it was not trained for.

    Examples:
        >>> import gymnasium
        >>> from navarena_agents import load_policy
        >>> policy = load_policy("pointnav-gru")
        >>> envs = gymnasium.make_vec(policy.env_id, 4, autoreset_mode="SameStep", **policy.env_args)
        >>> observations, info = envs.reset(seed=0)
        >>> for _ in range(10):
        ...     observations, rewards, terminated, truncated, info = envs.step(policy.act(observations))
        ...     policy.reset(terminated | truncated)
    """

    env_id: str
    env_args: dict[str, Any]
    warnings: list[str]
    sensors: Sequence[str] = ()  # Classes that put in the observation what `eval` tells through an episode's brief.

    def __init__(self, environment: EnvironmentBrief, keys: Sequence[str], deterministic: bool) -> None:
        self.observation_space: Any = spaces.Dict([(key, environment.observation_space[key]) for key in keys])
        self.action_space, self.deterministic = environment.action_space, deterministic
        self.reset(seed=0)

    def reset(self, where: ArrayLike | None = None, *, seed: int | None = None) -> None:
        """Forget the episode, so that the next observation is taken for the first of a new one.

        Args:
            where: For a batch, a mask of the environments that begin anew, such as `terminated | truncated`. With None
                they all do.
            seed: Decides the actions that are sampled from now on. The environments of a batch get `seed`, `seed + 1`
                and so on. With None the sampling goes on, from a seed of 0 at first.

        Raises:
            SettingError: `where` is no mask, or the seed is no whole number.
        """
        if seed is not None:
            check_count("seed", seed, least=0)
            self._seed, self._next_seeds = int(seed), dict[int, int]()
        if where is None:
            self._begun = set[int]()
        elif (mask := np.asarray(where)).dtype != bool or mask.ndim > 1:
            raise SettingError(f"reset takes a mask of booleans, one for each environment, not {where!r:.100}")
        else:
            self._begun -= set(np.flatnonzero(mask).tolist())

    def act(self, observation: Mapping[str, ArrayLike]) -> Any:
        """Choose an action, and remember that it was taken.

        Args:
            observation: That of one environment, or of a vector environment. It is not changed, and keys that the
                policy does not read are ignored.

        Returns:
            An element of `action_space`, or for a batch an array with one for each environment.

        Raises:
            SettingError: An array is missing, is of another shape or kind than `observation_space` says, or holds NaN.
        """
        batch, is_single = self._as_batch(observation)
        slots = range(len(next(iter(batch.values()))))
        for slot in sorted(set(slots) - self._begun):
            seed = self._next_seeds.get(slot, self._seed + slot)
            self.begin(slot, seed)
            self._next_seeds[slot] = stable_seed(seed)
            self._begun.add(slot)
        actions = self.act_in(slots, batch)
        return (actions[0].item() if actions.ndim == 1 else actions[0]) if is_single else actions

    @abstractmethod
    def begin(self, slot: int, seed: int, episode: EpisodeBrief | None = None) -> None:
        """Begin an episode in one of any number of slots. This and `act_in` are what `eval` calls.

        Args:
            slot: The number under which its memory is kept.
            seed: With the observations, it alone decides the sampled actions.
            episode: What the agent is told of it, if anything.
        """

    @abstractmethod
    def act_in(self, slots: Sequence[int], observations: Batch) -> np.ndarray:
        """Return an action for each of `slots`, whose `observations` have a row for each and are not checked."""

    def _as_batch(self, observation: Mapping[str, ArrayLike]) -> tuple[Batch, bool]:
        """Return the arrays that it reads with a row for each environment, and whether they came without rows."""
        boxes, batch, counts = self.observation_space.spaces, {}, set()
        if missing := [key for key in boxes if not isinstance(observation, Mapping) or key not in observation]:
            raise SettingError(f"The policy takes a dictionary with {list(boxes)}, and this lacks {missing}")
        for key, box in boxes.items():
            values = np.asarray(observation[key])
            # Colours from 0 to 1 or depths in millimetres would be cast, and silently wrong.
            is_same_kind = (values.dtype.kind == "f") == (box.dtype.kind == "f") or len(box.shape) < 3
            if box.shape not in (values.shape, values.shape[1:]) or not (is_same_kind and values.size):
                raise SettingError(
                    f"The policy takes {key!r} as {box.dtype} of shape {box.shape}, or a batch of those, "
                    f"not as {values.dtype} of shape {values.shape}"
                )
            if values.dtype.kind == "f" and not np.isfinite(values).all():
                raise SettingError(f"The observation {key!r} holds NaN or infinity")
            counts.add(None if values.shape == box.shape else len(values))
            batch[key] = values.astype(box.dtype).reshape(-1, *box.shape)
        if len(counts) > 1:
            shapes = {key: np.shape(observation[key]) for key in boxes}
            raise SettingError(f"The observations are of different numbers of environments: {shapes}")
        return batch, counts == {None}


def in_blocks(function: Callable[[Batch], Batch], inputs: Batch, rows: int | None) -> Batch:
    """Apply `function` to `inputs`, exactly so many `rows` at a time, or with None to all at once.

    A matrix product rounds differently for each shape. With one shape, no row's result depends on the others.
    """
    count = len(next(iter(inputs.values())))
    if rows in (None, count):
        return function(inputs)
    assert rows
    blocks = (np.arange(first, first + rows).clip(max=count - 1) for first in range(0, count, rows))
    results = [function({key: values[block] for key, values in inputs.items()}) for block in blocks]
    return {key: np.concatenate([result[key] for result in results])[:count] for key in results[0]}
