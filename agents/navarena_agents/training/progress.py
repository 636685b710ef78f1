"""The numbers of each update, for TensorBoard and for a user's callback."""

import collections
import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from stable_baselines3.common.logger import Logger

Callback = Callable[[dict[str, float]], object]

_RECENT = 100  # Episodes, as in Stable-Baselines3.


class RecentEpisodes:
    """The returns and the successes of the latest episodes of some training environments."""

    def __init__(self) -> None:
        self._running: Any = 0.0
        self._latest = {name: collections.deque[float](maxlen=_RECENT) for name in ("return", "success")}

    def abandon(self) -> None:
        """Forget the episodes that are under way, since the environments are being reset."""
        self._running = 0.0

    def add(self, rewards: np.ndarray, ended: np.ndarray, successes: Iterable[bool]) -> None:
        """Take in a step. `successes` are those of the episodes that have `ended`."""
        self._running = self._running + rewards
        self._latest["return"].extend(self._running[ended].tolist())
        self._latest["success"].extend(map(float, successes))
        self._running[ended] = 0

    def means(self) -> dict[str, float]:
        return {name: statistics.fmean(values) for name, values in self._latest.items() if values}


class Reporter:
    """Passes on what has been recorded in `logger`, to its files and to `callback`."""

    def __init__(self, logger: Logger, episodes: RecentEpisodes, callback: Callback | None, steps: int) -> None:
        self._logger, self._episodes, self._callback = logger, episodes, callback
        self._steps, self._since = steps, time.perf_counter()

    def update(self, steps: int) -> None:
        """Report the update that has brought the run to `steps`."""
        speed = (steps - self._steps) / (time.perf_counter() - self._since)
        self.report(steps, "train", self._episodes.means() | {"steps_per_second": speed})

    def report(self, steps: int, group: str, values: dict[str, float]) -> None:
        for name, value in values.items():
            self._logger.record(f"{group}/{name}", value)
        numbers = {name: float(value) for name, value in self._logger.name_to_value.items()}
        self._logger.dump(steps)
        if self._callback:
            self._callback({"steps": steps, **numbers})
        self._steps, self._since = steps, time.perf_counter()
