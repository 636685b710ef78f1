"""What happened in an episode: all that a metric may look at."""

import math
from dataclasses import dataclass

import numpy as np

from navarena_gym.core.protocols import Action


@dataclass(frozen=True)
class Trajectory:
    """What happened in an episode of T primitive steps. Arrays of T + 1 rows begin with the start.

    Attributes:
        positions: (T + 1, 3), in metres with Y up.
        headings: (T + 1,), in radians to the left.
        tilts: (T + 1,), the radians by which the camera was raised.
        distances: (T + 1,), geodesic, to the nearest goal of the time. Infinite where none can be reached.
        actions: (T,), the discrete actions, with -1 for a continuous motion.
        collisions: (T,), whether each step fell short.
        goals: (G, 3), the latest goals.
        success_distance: The protocol's.
        reference_locations: The stored walk that nDTW compares with, if the episode has one.
        success_on_arrival: The protocol's.
        success: The task's verdict. With None, metrics apply Habitat's rule.
        teleported: Whether `teleport` moved the agent. A jump replaces the state that it started from.
    """

    positions: np.ndarray
    headings: np.ndarray
    tilts: np.ndarray
    distances: np.ndarray
    actions: np.ndarray
    collisions: np.ndarray
    goals: np.ndarray
    success_distance: float
    reference_locations: np.ndarray | None = None
    success_on_arrival: bool = False
    success: bool | None = None
    teleported: bool = False

    @property
    def path_length(self) -> float:
        """The metres walked."""
        positions = self.positions.astype(float)
        return float(np.sqrt(np.square(positions[1:] - positions[:-1]).sum(axis=1)).sum())

    @property
    def stopped(self) -> bool:
        """Whether the last action was a stop."""
        return len(self.actions) > 0 and self.actions.item(-1) == Action.STOP

    @property
    def unreachable(self) -> bool:
        """Whether there were goals, and no way from the start to any."""
        return len(self.goals) > 0 and math.isinf(self.distances[0])

    @property
    def zero_length(self) -> bool:
        """Whether the start was at a goal."""
        return bool(self.distances[0] == 0)
