"""What the full-observability track adds for a policy: where the shortest path leads."""

from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Box

from navarena_agents.policies.sb3.wrapper import Batch, EpisodeView, Spaces, Wrapper
from navarena_gym import Protocol
from navarena_gym.core.poses import yaw_of

_LOOKAHEADS = np.array([0.25, 0.5, 1.0, 2.0])


class Route(Wrapper):
    """Adds `route`: four points along the path, in the agent's frame, and its length. Not the oracle's action."""

    track = "full"

    def __init__(self, protocol: Protocol, count: int, spaces: Spaces) -> None:
        self.spaces = {**spaces, "route": Box(-10, 10, (2 * len(_LOOKAHEADS) + 2,))}

    def observe(self, observations: Batch, actions: np.ndarray, episodes: Sequence[EpisodeView]) -> Batch:
        """Return `observations` with `route` added, from the shortest paths of `episodes`."""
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
