"""Action spaces whose actions are vectors, and may each take several primitives."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from navarena_gym.core.errors import InvalidActionError, SettingError
from navarena_gym.core.protocols import Action, Protocol
from navarena_gym.core.waypoints import ROUNDING, whole_steps
from navarena_gym.envs.actions.discrete import ActionSpace, as_array
from navarena_gym.navmesh.file_format import FARTHEST_COORDINATE
from navarena_gym.sampling.oracle import arrival_radius, walk_to
from navarena_gym.sampling.steering import Aim, speeds_toward
from navarena_gym.simulators.simulator import CONTINUOUS, MOTION, Simulator

_FARTHEST_MOVE = 10.0
_ANY_TURN = (-math.tau, math.tau)  # A panorama's headings run up to a whole turn.
_TOP_SPEED = 2.0


class VectorActions(ActionSpace):
    """The `ranges` name the numbers of an action."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]]

    def __init__(self, protocol: Protocol) -> None:
        super().__init__(protocol)
        self._low, self._high = np.array(list(self.ranges.values()), np.float32).T.copy()
        self.space = spaces.Box(self._low, self._high)

    def checked(self, actions: Any, count: int) -> np.ndarray:
        array = as_array(actions)
        if array.dtype.kind in "iuf" and array.shape[-1:] == self._low.shape and array.size == count * len(self._low):
            rows = array.reshape(count, -1).astype(float)
            if ((self._low <= rows) & (rows <= self._high)).all():
                return rows
        wanted = ", ".join(f"{name} from {low:.3g} to {high:.3g}" for name, (low, high) in self.ranges.items())
        raise InvalidActionError(f"Bad action {actions!r:.200}: each environment takes ({wanted})")

    def checked_one(self, action: Any) -> np.ndarray:
        if action is Action.STOP or action is self._stop:
            return np.zeros((1, len(self._low)))
        if isinstance(action, Action) and action <= Action.RIGHT:
            action = self._spelled(*self._motions[["forward", "turn"]][action].tolist())
        return self.checked(action, 1)

    def toward(self, aim: Aim | None, protocol: Protocol) -> np.ndarray:
        """Return the action that heads for `aim`, or with None stops. `protocol` is the episode's own."""
        action = self._toward(aim, protocol) if aim else np.zeros_like(self._low)
        return np.minimum(np.maximum(np.array(action, np.float32), self._low), self._high)

    def _toward(self, aim: Aim, protocol: Protocol) -> Sequence[float]:
        raise SettingError(f"The oracle has no vector for the actions {protocol.actions!r}, so it cannot be imitated")

    def _spelled(self, forward: float, turn: float) -> list[float] | None:
        """A discrete move as an action of this space, if there is one."""
        return None

    def stops(self, actions: np.ndarray) -> np.ndarray:
        """Return which `actions` are stops: those of all zeros, where success needs a stop."""
        return ~np.logical_or(actions.any(axis=1), self.protocol.success_on_arrival)

    def _moves(self, active: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Motions that go nowhere yet."""
        motions = np.zeros(len(active), MOTION)
        motions["active"], motions["action"] = active, np.where(stops, self._stop, CONTINUOUS)
        return motions


class HighToLowActions(VectorActions):
    """Turn at once, then take the whole forward steps that fit the distance: at least one, unless it is zero."""

    ranges: ClassVar = {"angle": _ANY_TURN, "distance": (0, _FARTHEST_MOVE)}

    def primitives(self, actions: np.ndarray, simulator: Simulator) -> Iterator[np.ndarray]:
        angles, distances = actions.T
        step_size = self.protocol.step_size
        first = self._moves(np.ones(len(actions), bool), self.stops(actions))
        stride = np.where(distances > 0, step_size, 0)
        first["forward"], first["left"], first["turn"] = stride * np.cos(angles), stride * np.sin(angles), angles
        yield first
        counts = whole_steps(distances, step_size)
        for done in range(1, counts.max()):
            motions = self._motions.take(np.full(len(actions), Action.FORWARD))
            motions["active"] = done < counts
            yield motions

    def _spelled(self, forward: float, turn: float) -> list[float]:
        return [turn, forward]

    def _toward(self, aim: Aim, protocol: Protocol) -> Sequence[float]:
        steps = aim.distance / protocol.step_size
        # A goal that one step would overshoot is reached by two, along the sides of a triangle.
        return aim.bearing + (math.acos(steps / 2) if aim.is_last and steps < 2 / 3 else 0), protocol.step_size


class RelativeActions(VectorActions):
    """Go straight to a point of the agent's own frame, in equal parts no longer than a step, and then turn."""

    ranges: ClassVar = {
        "x": (-_FARTHEST_MOVE, _FARTHEST_MOVE),
        "y": (-_FARTHEST_MOVE, _FARTHEST_MOVE),
        "yaw": _ANY_TURN,
    }

    def primitives(self, actions: np.ndarray, simulator: Simulator) -> Iterator[np.ndarray]:
        return self.carry_out(actions, self.stops(actions))

    def carry_out(self, actions: np.ndarray, stops: np.ndarray) -> Iterator[np.ndarray]:
        """The primitives of `actions`, or of a stop where it is already decided that one `stops`."""
        forward, left, turns = np.where(stops, 0, self._displacements(actions))
        counts = np.ceil(np.hypot(forward, left) / self.protocol.step_size - ROUNDING).clip(min=1)
        for done in range(int(counts.max())):
            motions = self._moves(done < counts, stops)
            motions["forward"], motions["left"] = forward / counts, left / counts
            motions["turn"] = np.where(done + 1 == counts, turns, 0)
            yield motions

    def _displacements(self, actions: np.ndarray) -> np.ndarray:
        return actions.T

    def _spelled(self, forward: float, turn: float) -> list[float]:
        return [forward, 0, turn]

    def _toward(self, aim: Aim, protocol: Protocol) -> Sequence[float]:
        stride = min(aim.distance, protocol.step_size)
        return stride * math.cos(aim.bearing), stride * math.sin(aim.bearing), aim.bearing


class VelocityActions(RelativeActions):
    """One Euler step of the protocol's `time_step`."""

    ranges: ClassVar = {"linear": (-_TOP_SPEED, _TOP_SPEED), "angular": (-math.pi, math.pi)}

    def stops(self, actions: np.ndarray) -> np.ndarray:
        """As in habitat-lab's `VelocityAction`, both speeds must be below their thresholds."""
        protocol = self.protocol
        is_slow = abs(actions) < (protocol.stop_linear_speed, math.radians(protocol.stop_angular_speed))
        return super().stops(np.where(is_slow, 0, actions))

    def _toward(self, aim: Aim, protocol: Protocol) -> Sequence[float]:
        return speeds_toward(aim, protocol)

    def _displacements(self, actions: np.ndarray) -> np.ndarray:
        linear, angular = actions.T
        return np.array([linear, np.zeros_like(linear), angular]) * self.protocol.time_step

    def _spelled(self, forward: float, turn: float) -> list[float]:
        return [forward / self.protocol.time_step, turn / self.protocol.time_step]


class PoseActions(VectorActions):
    """Walk by the shortest path to a point of the world. With `go` below a half, stop instead."""

    ranges: ClassVar = {**dict.fromkeys("xyz", (-FARTHEST_COORDINATE, FARTHEST_COORDINATE)), "go": (0, 1)}

    def checked_one(self, action: Any) -> np.ndarray:
        target = as_array(action.get("position") if isinstance(action, Mapping) else action)
        return super().checked_one([*target.tolist(), 1] if target.shape == (3,) else action)

    def primitives(self, actions: np.ndarray, simulator: Simulator) -> Iterator[np.ndarray]:
        plans = [self._plan(action, simulator, slot) for slot, action in enumerate(actions)]
        for done, steps in enumerate(itertools.zip_longest(*plans, fillvalue=CONTINUOUS)):
            motions, idle = self._motions.take(steps), np.equal(steps, CONTINUOUS)
            motions[idle] = (done == 0, CONTINUOUS, 0, 0, 0, 0)
            yield motions

    def _plan(self, action: np.ndarray, simulator: Simulator, slot: int) -> list[Any]:
        """Standing still costs a step too, so that asking for the impossible cannot go on for ever."""
        if action[3] < 0.5:
            return [self._stop]
        agent, protocol = simulator.agents[slot], self.protocol
        walk = walk_to(
            simulator.navmesh(slot), protocol, agent["position"], agent["yaw"], action[:3], arrival_radius(protocol)
        )
        return walk.actions or [CONTINUOUS]
