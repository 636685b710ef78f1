"""The classes that sensors extend."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from navarena_gym.datasets.episode import Episode
from navarena_gym.tasks.context import Component, Context


class Sensor(Component, ABC):
    """One key of the observation, computed for the whole batch at once.

    Name it in a task's `sensors`, or in the `sensors` argument of any environment.

    Args:
        context: The batch that it runs in. The environment passes it, and a subclass hands it on to this constructor.

    Attributes:
        key: The name under which it appears in the observation.
        space: The `Box` of one environment's reading. The constructor may set it.
        needs_mesh: Whether it draws, so that a missing mesh is reported before any episode runs.

    Example:
        ```python
        class Altimeter(Sensor):
            key, space = "altitude", Box(-100, 100, (1,))

            def observe(self):
                errors = [self.rng(slot).normal(0, 0.05) for slot in range(self.num_envs)]
                return self.agents.position[:, 1] + errors
        ```
    """

    key: str
    space: spaces.Box
    needs_mesh: ClassVar[bool] = False

    @property
    def task(self) -> Any:
        """The `Task` that is running in the same batch."""
        return self._context.task

    def reset(self, slot: int, episode: Episode) -> None:
        """Take in a new episode. The agent stands at its start, and the task has been reset.

        Args:
            slot: The environment in which it begins.
            episode: The episode.
        """

    @abstractmethod
    def observe(self) -> ArrayLike:
        """Return a reading for each environment. It may be called several times a step, and must change nothing.

        The environment copies the result into a new array of the space's type.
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
