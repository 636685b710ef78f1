"""The classes that sensors extend, and the suite that reads them."""

import copy
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from navarena_gym.core.errors import SettingError
from navarena_gym.datasets.episode import Episode
from navarena_gym.tasks.context import Component, Context


class Sensor(Component, ABC):
    """One key of the observation, computed for the whole batch at once.

    Name it in a task's `sensors`, or in the `sensors` argument of any environment. A subclass's constructor
    passes its `context` on to this one.

    Attributes:
        key: The name under which it appears in the observation.
        space: The `Box` of one environment's reading. The constructor may set it.
        needs_mesh: Whether it draws, so that a missing mesh is reported before any episode runs.

    Examples:
        >>> import gymnasium
        >>> class Altimeter(Sensor):
        ...     key, space = "altitude", gymnasium.spaces.Box(-100, 100, (1,))
        ...
        ...     def observe(self):
        ...         errors = [self.rng(slot).normal(0, 0.05) for slot in range(self.num_envs)]
        ...         return self.agents.position[:, 1] + errors
        >>> env = gymnasium.make("NavArena/PointNav-v0", sensors=[Altimeter])
        >>> env.reset(seed=0)[0]["altitude"].shape
        (1,)
    """

    key: str
    space: spaces.Box
    needs_mesh: ClassVar[bool] = False
    _not_saved: ClassVar = ("_context", "space")

    @property
    def task(self) -> Any:
        """The `Task` that is running in the same batch."""
        return self._context.task

    def reset(self, slot: int, episode: Episode) -> None:
        """Take in the `episode` that is beginning in `slot`. The agent is at its start, and the task has been reset."""

    @abstractmethod
    def observe(self) -> ArrayLike:
        """Return a reading for each environment. It may be called several times a step, and must change nothing.

        The environment copies the result into a new array of the space's type, and refuses one that is not finite.
        """


class EpisodeSensor(Sensor):
    """A sensor whose reading depends on the episode alone. A subclass sets `space` before it calls this constructor."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._readings = np.zeros((self.num_envs, *self.space.shape), self.space.dtype)

    @abstractmethod
    def read(self, slot: int, episode: Episode) -> ArrayLike:
        """Return the reading for `episode`, which is beginning in `slot`."""

    def reset(self, slot: int, episode: Episode) -> None:
        self._readings[slot] = self.read(slot, episode)

    def observe(self) -> np.ndarray:
        return self._readings

    # A state of another episode is restored by beginning that episode, which reads it again.
    def get_state(self) -> Any:
        return {}


class SensorSuite:
    """An instance of each of the sensor `classes`, for one batch. The cameras have `taken` some keys."""

    def __init__(self, classes: Sequence[type[Sensor]], context: Context, taken: Collection[str]) -> None:
        self._rngs = context.rngs
        self.sensors = [make_sensor(context) for make_sensor in classes]
        self.spaces: dict[str, spaces.Box] = {}
        self._layouts = []
        for sensor in self.sensors:
            name, key, space = type(sensor).__name__, getattr(sensor, "key", None), getattr(sensor, "space", None)
            if not isinstance(key, str) or not isinstance(space, spaces.Box):
                raise SettingError(f"The sensor {name} needs a `key` that is a string, and a `space` that is a Box")
            if key in taken or key in self.spaces:
                raise SettingError(f"The sensor {name} cannot have the key {key!r}: the observation already has it")
            self.spaces[key] = copy.deepcopy(space)  # A class's space would share its generator among environments.
            self._layouts.append((sensor, _is_built_in(type(sensor)), space.dtype, (sensor.num_envs, *space.shape)))
        context.sensors = sorted(self.sensors, key=lambda sensor: sensor.key)  # In one order, for saved states.

    def observe(self) -> dict[str, np.ndarray]:
        """Return a new array for each key, with a row for each slot."""
        self._rngs.start_call("observe")
        readings = {}
        for sensor, is_built_in, dtype, shape in self._layouts:
            readings[sensor.key] = np.array(sensor.observe(), dtype) if is_built_in else _checked(sensor, dtype, shape)
        return readings


def _is_built_in(kind: type) -> bool:
    """Those give exact readings, and checking them would slow every step."""
    return kind.__module__.startswith("navarena_gym.") and hasattr(sys.modules[kind.__module__], kind.__name__)


def _checked(sensor: Sensor, dtype: Any, shape: tuple[int, ...]) -> np.ndarray:
    given, name = sensor.observe(), type(sensor).__name__
    try:
        numbers = np.asarray(given)
        numbers = numbers if numbers.dtype.kind in "biuf" else np.asarray(given, float)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if not _fits(numbers, dtype):
        raise SettingError(f"{name}.observe must return finite numbers that {dtype} can hold, not {given!r:.200}")
    # Axes of length 1 may be left out. Any other difference would mix up the environments' readings.
    if numbers.shape != shape and numbers.squeeze().shape != tuple(length for length in shape if length != 1):
        raise SettingError(
            f"{name}.observe must return a row for each environment, of shape {shape} in all, not {numbers.shape}"
        )
    return numbers.astype(dtype).reshape(shape)


def _fits(numbers: np.ndarray, dtype: Any) -> bool:
    """A cast would silently turn NaN into some integer, and wrap or overflow what is too large."""
    if dtype.kind == "b" or np.can_cast(numbers.dtype, dtype) or not numbers.size:
        return numbers.dtype.kind != "f" or bool(np.isfinite(numbers).all())
    limits: Any = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return int(limits.min) - 1 < numbers.min().item() and numbers.max().item() < int(limits.max) + 1
