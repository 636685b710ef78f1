"""A metric over a whole run."""

from abc import ABC, abstractmethod
from typing import Any

from navarena_gym.core.registry import METRICS, Registered


class Metric(Registered, ABC):
    """The base of metrics in NavArena's shape, which reduce a run's episodes to one number.

    Args:
        **options: The metric's own settings.
    """

    registry = METRICS

    def __init__(self, **options: Any) -> None:
        self.options = options

    @abstractmethod
    def update(self, episode_result: dict[str, Any]) -> None:
        """Count one episode in.

        Args:
            episode_result: In `navarena eval`, a line of `episodes.jsonl` with its metrics also at the top level.
        """

    @abstractmethod
    def compute(self) -> float:
        """Return the value over the episodes so far."""

    def reset(self) -> None:
        """Forget every episode."""
