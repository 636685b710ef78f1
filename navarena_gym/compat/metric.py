"""A metric over a whole run."""

from abc import ABC, abstractmethod
from typing import Any

from navarena_gym.core.registry import METRICS, Registered


class Metric(Registered, ABC):
    registry = METRICS

    def __init__(self, **options: Any) -> None:
        self.options = options

    @abstractmethod
    def update(self, episode_result: dict[str, Any]) -> None:
        """In `navarena eval`, this is a line of `episodes.jsonl` with its metrics also at the top level."""

    @abstractmethod
    def compute(self) -> float: ...

    def reset(self) -> None:
        """Forget every episode."""
