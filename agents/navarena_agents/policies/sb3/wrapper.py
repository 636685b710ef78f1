"""What stands between an environment and a policy. One class serves a batch in training and a single agent after."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from navarena_gym import Protocol
from navarena_gym.core.poses import yaw_of

Batch = dict[str, np.ndarray]
Spaces = dict[str, Box]
# An `EpisodeBrief`, or in training something with its `object_category` and `observe_*` methods.
EpisodeView = Any

_LOOKAHEADS = np.array([0.25, 0.5, 1.0, 2.0])


class Wrapper(ABC):
    """Computes further inputs for a policy from the observations of `count` environments.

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
        """Return `observations` with its own added. `actions` led to them, and are STOP where an episode starts."""


class ShortestPath(Wrapper):
    """Adds `route`: four points along the path, in the agent's frame, and its length. Not the oracle's action."""

    track = "full"

    def __init__(self, protocol: Protocol, count: int, spaces: Spaces) -> None:
        self.spaces = {**spaces, "route": Box(-10, 10, (2 * len(_LOOKAHEADS) + 2,))}

    def observe(self, observations: Batch, actions: np.ndarray, episodes: Sequence[EpisodeView]) -> Batch:
        routes = np.zeros((len(episodes), *self.spaces["route"].shape), np.float32)
        for route, episode in zip(routes, episodes):
            state = episode.observe_privileged()
            if len(path := state["shortest_path"]):
                # As complex numbers, -Z is the real axis and -X the imaginary, so a yaw is a rotation.
                corners = (path[0, 2] - path[:, 2]) + 1j * (path[0, 0] - path[:, 0])
                along = np.append(0, np.abs(np.diff(corners)).cumsum())
                facing = np.exp(1j * yaw_of(state["pose"]["orientation"].tolist()))
                points = np.interp(_LOOKAHEADS, along, corners) / facing / _LOOKAHEADS
                route[:] = *points.real, *points.imag, np.log1p(along[-1]), 4 * np.exp(-8 * along[-1])
        return {**observations, "route": routes}
