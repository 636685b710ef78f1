"""What an action space does: it turns a batch of actions into primitives, which are what the step budget counts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import spaces

from navarena_gym.core.errors import InvalidActionError
from navarena_gym.core.protocols import DISCRETE_ACTIONS, SUBTASK_STOP, Action, DiscreteAction, Protocol
from navarena_gym.simulators.simulator import MOTION, Simulator


class ActionSpace(ABC):
    """One way of giving actions under a `protocol`."""

    space: spaces.Space[Any]

    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol
        self._motions = _discrete_motions(protocol)
        # A space with only one stop needs it to end a subtask. The episode ends with the last of those.
        self._stop: DiscreteAction = SUBTASK_STOP if protocol.subtask_stop else Action.STOP
        self._lone_motions = [(motion,) for motion in self._motions[:, None]]

    @abstractmethod
    def checked(self, actions: Any, count: int) -> np.ndarray:
        """`count` actions as an array, or an error if any is not allowed."""

    @abstractmethod
    def checked_one(self, action: Any) -> np.ndarray:
        """The same for a single environment's action."""

    @abstractmethod
    def primitives(self, actions: np.ndarray, simulator: Simulator) -> Iterable[np.ndarray]:
        """Rounds of one `MOTION` a slot. In the first, every motion is active."""


class DiscreteActions(ActionSpace):
    """Habitat's numbered actions, as many as the `protocol` has."""

    def __init__(self, protocol: Protocol) -> None:
        super().__init__(protocol)
        self._count = protocol.action_count
        self.space = spaces.Discrete(self._count)
        self._alone = [np.array([action]) for action in range(self._count)]

    def checked(self, actions: Any, count: int) -> np.ndarray:
        array = as_array(actions)
        if array.dtype.kind not in "iu" or array.size != count or not 0 <= array.min() <= array.max() < self._count:
            names = ", ".join(f"{action.value} ({action.name.lower()})" for action in DISCRETE_ACTIONS[: self._count])
            raise InvalidActionError(f"Unknown action {actions!r:.200}: each environment takes one of {names}")
        return array.reshape(count)

    def checked_one(self, action: Any) -> np.ndarray:
        if type(action) in (int, np.int64, Action) and 0 <= action < self._count:
            return self._alone[action]
        return self.checked(action, 1)

    def primitives(self, actions: np.ndarray, simulator: Simulator) -> Iterable[np.ndarray]:
        if len(actions) == 1:  # Taking from an array of records would be a tenth of a blind step.
            return self._lone_motions[actions.item()]
        return (self._motions.take(actions),)


def as_array(actions: Any) -> np.ndarray:
    """Return `actions` as an array, of objects if they are not numbers."""
    try:
        return np.asarray(actions)
    except (ValueError, TypeError):  # Ragged lists, or a tensor on a GPU. No space accepts an array of objects.
        return np.array(None)


def _discrete_motions(protocol: Protocol) -> np.ndarray:
    """The `MOTION` of each discrete action."""
    turn, tilt = math.radians(protocol.turn_angle), math.radians(protocol.tilt_angle or 0)
    motions = np.zeros(len(DISCRETE_ACTIONS), MOTION)
    motions["active"], motions["action"] = True, DISCRETE_ACTIONS
    motions["forward"][Action.FORWARD] = protocol.step_size
    motions["turn"][[Action.LEFT, Action.RIGHT]] = turn, -turn
    motions["tilt"][[Action.LOOK_UP, Action.LOOK_DOWN]] = tilt, -tilt
    return motions
