"""What stands between an environment and a policy. One class serves a batch in training and a single agent after."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from navarena_gym import Protocol

Batch = dict[str, np.ndarray]
Spaces = dict[str, Box]
Handle = Any  # An `EpisodeBrief`, or in training something with its `object_category` and `observe_*` methods.


class Wrapper(ABC):
    spaces: Spaces
    track = "onboard"

    @abstractmethod
    def __init__(self, protocol: Protocol, count: int, spaces: Spaces) -> None: ...

    def begin(self, slot: int, episode: Handle) -> None:  # noqa: B027
        """Forget the slot's last episode."""

    @abstractmethod
    def observe(self, observations: Batch, actions: np.ndarray, episodes: Sequence[Handle]) -> Batch:
        """`actions` led to the observations. At an episode's start it is STOP."""
