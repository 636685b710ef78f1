"""What a `reward_fn` is given."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from navarena_gym.core.settings import check_choice


class EndingMetrics:
    """`metrics[name]` has a row for each environment: the metric if its episode has just ended, and otherwise 0.

    They are computed only if they are read, since nDTW costs many steps.
    """

    def __init__(self, count: int, compute: Callable[[], dict[int, dict[str, float]]]) -> None:
        self._count, self._compute = count, compute

    @functools.cached_property
    def _by_slot(self) -> dict[int, dict[str, float]]:
        return self._compute()

    def __getitem__(self, name: str) -> np.ndarray:
        column = np.zeros(self._count)
        for slot, metrics in self._by_slot.items():
            check_choice("metric of this episode:", name, metrics)
            column[slot] = metrics[name]
        return column


class _Columns(NamedTuple):
    previous_distance: np.ndarray
    distance: np.ndarray
    position: np.ndarray
    collided: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    success: np.ndarray
    default_reward: np.ndarray


class Transition(_Columns):
    """What a `reward_fn` is given after an action. Each field has a row for each environment.

    Attributes:
        previous_distance: The geodesic distance to the goal before the action, infinite if it cannot be reached.
        distance: The same after it.
        position: Where the agent now is.
        collided: Whether any step of the action fell short.
        terminated: Whether the task ended the episode.
        truncated: Whether the budget did.
        success: Whether the episode has succeeded.
        default_reward: The task's own reward.
        metrics: By name, the metrics of each episode that has just ended, and 0 for the others. Read it in the call.
    """

    metrics: EndingMetrics
