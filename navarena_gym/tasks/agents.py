"""The state of a batch's agents, as tasks and sensors read it."""

from typing import Any

import numpy as np

from navarena_gym.core.protocols import Action
from navarena_gym.simulators.simulator import MOTION
from navarena_gym.tasks.history import History


class Agents:
    """Where the agents are now. Each property is a new array with a row for each environment."""

    def __init__(self, records: np.ndarray, history: History) -> None:
        self.records, self._history = records, history

    @property
    def position(self) -> np.ndarray:
        """(N, 3): metres, with Y up."""
        return self.records["position"].copy()

    @property
    def heading(self) -> np.ndarray:
        """(N,): radians to the left of the -Z axis."""
        return self.records["yaw"].copy()

    @property
    def tilt(self) -> np.ndarray:
        """(N,): the radians by which the camera has been raised."""
        return self.records["tilt"].copy()

    @property
    def distance(self) -> np.ndarray:
        """(N,): the geodesic distance to the nearest goal. It is infinite if there is no goal or no way to one."""
        return self.records["distance"].astype(float)

    @property
    def collided(self) -> np.ndarray:
        """(N,): whether the latest primitive step fell short."""
        return self.records["collided"].copy()

    @property
    def step_count(self) -> np.ndarray:
        """(N,): the primitive steps taken in this episode."""
        return self._history.progress["steps"].copy()


class Step(Agents):
    """One primitive step that the agents have just taken. It has the properties of `Agents`, after the step.

    The environment makes it from the simulator's `records` and the batch's `history`. A task only reads it.
    """

    def __init__(self, records: np.ndarray, history: History) -> None:
        super().__init__(records, history)
        self.motions = np.zeros(len(records), MOTION)
        # The `Outcome` into which the environment copies the task's. A task that fills it itself spares that copy.
        self.outcome: Any = None

    @property
    def active(self) -> np.ndarray:
        """(N,): who took the step. The others have ended, or have finished an action that takes fewer primitives."""
        return self.motions["active"].copy()

    @property
    def action(self) -> np.ndarray:
        """(N,): the `Action` that each took, or -1 for a continuous motion."""
        return self.motions["action"].copy()

    @property
    def stopped(self) -> np.ndarray:
        """(N,): who took `Action.STOP`."""
        return self.motions["active"] & (self.motions["action"] == Action.STOP)

    @property
    def step_count(self) -> np.ndarray:
        """(N,): the primitive steps taken in this episode, this one included."""
        return self._history.progress["steps"] + self.motions["active"]

    @property
    def previous_position(self) -> np.ndarray:
        """(N, 3): `position` before the step."""
        history = self._history
        return history.states["position"][np.arange(len(self.records)), history.progress["steps"]]

    @property
    def previous_distance(self) -> np.ndarray:
        """(N,): `distance` before the step."""
        return self._history.progress["previous_distance"].astype(float)
