"""What stands between an environment and a policy. One class serves a batch in training and a single agent after."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from navarena_gym import Protocol

Batch = dict[str, np.ndarray]
Spaces = dict[str, Box]
# An `EpisodeBrief`, or in training something with its `object_category` and `observe_*` methods.
EpisodeView = Any


class Wrapper(ABC):
    """Computes further inputs for a policy from a batch's observations.

    Args:
        protocol: The environment's settings.
        count: How many environments the batch has.
        spaces: The space of each observation that comes in.

    Attributes:
        spaces: The space of each observation that goes out.
        track: The track that it needs, `"onboard"` or `"full"`.
    """

    spaces: Spaces
    track = "onboard"

    @abstractmethod
    def __init__(self, protocol: Protocol, count: int, spaces: Spaces) -> None: ...

    def begin(self, slot: int, episode: EpisodeView) -> None:  # noqa: B027
        """Forget the last episode of `slot`, in which `episode` is beginning."""

    @abstractmethod
    def observe(self, observations: Batch, actions: np.ndarray, episodes: Sequence[EpisodeView]) -> Batch:
        """Return the batch's observations with this wrapper's own added.

        Args:
            observations: A row for each environment.
            actions: The actions that led to them. At the start of an episode that is STOP.
            episodes: The episode of each environment.
        """
