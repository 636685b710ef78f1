"""A discrete space of headings and distances."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from navarena_gym.core.errors import InvalidActionError
from navarena_gym.core.protocols import SUBTASK_STOP, Action, DiscreteAction, Protocol
from navarena_gym.core.waypoints import WAYPOINTS
from navarena_gym.envs.actions.continuous import HighToLowActions
from navarena_gym.envs.actions.discrete import ActionSpace, as_array
from navarena_gym.simulators.simulator import Simulator

# A turn alone is no waypoint, and its number would be read as a longer walk ahead.
_SPELLED: dict[DiscreteAction, int] = {Action.STOP: 0, SUBTASK_STOP: 0, Action.FORWARD: 1}


class WaypointActions(ActionSpace):
    """A row of `WAYPOINTS`, carried out as `hightolow`. Where there are subtasks, 0 stops at the present goal."""

    def __init__(self, protocol: Protocol) -> None:
        super().__init__(protocol)
        self.space = spaces.Discrete(len(WAYPOINTS))
        self._walks = HighToLowActions(protocol)

    def checked(self, actions: Any, count: int) -> np.ndarray:
        array = as_array(actions)
        if array.dtype.kind not in "iu" or array.size != count or not 0 <= array.min() <= array.max() < len(WAYPOINTS):
            raise InvalidActionError(
                f"Unknown action {actions!r:.200}: each environment takes 0 (stop), or the number of a waypoint "
                f"from 1 to {len(WAYPOINTS) - 1}"
            )
        return array.reshape(count)

    def checked_one(self, action: Any) -> np.ndarray:
        if isinstance(action, DiscreteAction):
            if action not in _SPELLED:
                raise InvalidActionError(f"{action!r} is no waypoint: each of those turns and then walks")
            action = _SPELLED[action]
        return self.checked(action, 1)

    def primitives(self, actions: np.ndarray, simulator: Simulator) -> Iterator[np.ndarray]:
        rounds = self._walks.primitives(WAYPOINTS[actions], simulator)
        first = next(rounds)
        first[actions == 0] = self._motions[self._stop]
        yield first
        yield from rounds
