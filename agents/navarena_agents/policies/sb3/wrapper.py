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
# An `EpisodeBrief`; in training something with its `object_category` and `observe_*` methods; in a user's loop None.
EpisodeView = Any

_LOOKAHEADS = np.array([0.25, 0.5, 1.0, 2.0])
ROUTE_SPACE = Box(-10, 10, (2 * len(_LOOKAHEADS) + 2,))
SENSORS = "navarena_agents.policies.sb3.sensors"


class Wrapper(ABC):
    """Computes further inputs for a policy from the observations of `count` environments.

    Attributes:
        spaces: The space of each observation that goes out.
        track: The track that it needs, `"onboard"` or `"full"`.
        sensors: By their keys, the classes of the sensors that it reads where it has no view of the episodes.
    """

    spaces: Spaces
    sensors: dict[str, str]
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
        self.spaces, self.sensors = {**spaces, "route": ROUTE_SPACE}, {"route": f"{SENSORS}:Route"}

    def observe(self, observations: Batch, actions: np.ndarray, episodes: Sequence[EpisodeView]) -> Batch:
        if episodes[0] is None:
            return observations
        states = [episode.observe_privileged() for episode in episodes]
        routes = [route_features(one["shortest_path"], yaw_of(one["pose"]["orientation"].tolist())) for one in states]
        return {**observations, "route": np.stack(routes)}


def route_features(path: np.ndarray, yaw: float) -> np.ndarray:
    """Return the `route` of an agent that stands at the first corner of `path`, facing `yaw`."""
    if not len(path):
        return np.zeros(ROUTE_SPACE.shape, np.float32)
    # As complex numbers, -Z is the real axis and -X the imaginary, so a yaw is a rotation.
    corners = (path[0, 2] - path[:, 2]) + 1j * (path[0, 0] - path[:, 0])
    along = np.append(0, np.abs(np.diff(corners)).cumsum())
    points = np.interp(_LOOKAHEADS, along, corners) / np.exp(1j * yaw) / _LOOKAHEADS
    return np.array([*points.real, *points.imag, np.log1p(along[-1]), 4 * np.exp(-8 * along[-1])], np.float32)
