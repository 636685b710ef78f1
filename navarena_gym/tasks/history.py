"""What has happened so far in each episode of a batch."""

from typing import NamedTuple

import numpy as np

from navarena_gym.core.protocols import MOST_STEPS, Action, Protocol
from navarena_gym.kernels.decorators import step_kernel
from navarena_gym.simulators.simulator import AGENT

_LOOK_UP = int(Action.LOOK_UP)

PROGRESS = np.dtype(
    [
        ("steps", np.int64),  # Primitive steps taken.
        ("max_steps", np.int64),
        ("moves_left", np.int64),  # Of the budget that looking up and down does not spend.
        ("actions", np.int64),  # Calls of the environment's `step`.
        ("reward", np.float64),  # This and `collided` cover all the primitives of the latest action.
        ("previous_distance", np.float32),  # To the goal, before the primitive that is being judged.
        ("collided", np.bool_),
        ("live", np.bool_),
        ("terminated", np.bool_),
        ("truncated", np.bool_),
        ("success", np.bool_),
        ("teleported", np.bool_),
    ],
    align=True,
)


class Progress(NamedTuple):
    """One row of `PROGRESS`, as Python values."""

    steps: int
    max_steps: int
    moves_left: int
    actions: int
    reward: float
    previous_distance: float
    collided: bool
    live: bool
    terminated: bool
    truncated: bool
    success: bool
    teleported: bool


class History:
    """The counters, states and actions of each slot's episode."""

    def __init__(self, slot_count: int, protocol: Protocol) -> None:
        self._protocol = protocol
        self.progress = np.zeros(slot_count, PROGRESS)
        self.states = np.zeros((slot_count, protocol.max_steps + 1), AGENT)
        self.actions = np.zeros((slot_count, protocol.max_steps), np.int8)

    def of(self, slot: int) -> Progress:
        """Return the progress of one slot."""
        return tuple.__new__(Progress, self.progress.item(slot))  # `_make` takes three times as long.

    def begin(self, slot: int, max_steps: int | None) -> None:
        """Zero a slot's counters. `max_steps` is the episode's own budget, if it has one."""
        protocol = self._protocol
        self.progress[slot] = Progress(
            steps=0,
            max_steps=min(protocol.max_steps, max_steps or MOST_STEPS),
            moves_left=protocol.max_moves or MOST_STEPS,
            actions=0,
            reward=0.0,
            previous_distance=0.0,
            collided=False,
            live=False,
            terminated=False,
            truncated=False,
            success=False,
            teleported=False,
        )

    def replace_latest(self, slot: int, agents: np.ndarray) -> None:
        """Make the slot's row of `agents` its latest state, without counting a step."""
        self.states[slot, self.progress["steps"][slot]] = agents[slot]
        self.progress["previous_distance"][slot] = agents["distance"][slot]


@step_kernel
def record_primitive(
    agents: np.ndarray,
    motions: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    success: np.ndarray,
    progress: np.ndarray,
    states: np.ndarray,
    actions: np.ndarray,
    starts_action: bool,
) -> int:
    """Add the step just taken, and the task's verdict on it, to each slot's history.

    Returns the number of slots with no live episode, or -1 if a reward is not finite.
    """
    idle, all_finite = 0, True
    for slot in range(len(agents)):
        agent, row = agents[slot], progress[slot]
        if starts_action:
            row.reward, row.collided = 0.0, False
            row.actions += row.live
        if row.live and motions[slot].active:
            actions[slot, row.steps] = motions[slot].action
            row.steps += 1
            row.moves_left -= motions[slot].action < _LOOK_UP
            states[slot, row.steps] = agent
            row.previous_distance = agent.distance
            row.collided |= agent.collided
            row.reward += rewards[slot]
            row.terminated, row.success = terminated[slot], success[slot]
            row.truncated = not row.terminated and (row.steps >= row.max_steps or row.moves_left <= 0)
            row.live = not (row.terminated or row.truncated)
            all_finite &= np.isfinite(rewards[slot])
        idle += not row.live
    return idle if all_finite else -1
