"""The rules that every task shares: when an episode ends, whether it succeeded, and the reward."""

from typing import NamedTuple

import numpy as np

from navarena_gym.core.protocols import Action
from navarena_gym.kernels.decorators import kernel

STEP_PENALTY = 0.01
SUCCESS_BONUS = 2.5
_STOP = int(Action.STOP)

OUTCOME = np.dtype(
    [
        ("steps", np.int64),
        ("budget", np.int64),
        ("reward", np.float64),  # This and `collided` cover all the primitives of the latest action.
        ("collided", np.bool_),
        ("live", np.bool_),
        ("terminated", np.bool_),
        ("truncated", np.bool_),
        ("success", np.bool_),
    ],
    align=True,
)


class Transition(NamedTuple):
    """What a `reward_fn` is given. Each field has a row for each environment: one row in a single environment."""

    previous_distance: np.ndarray  # Geodesic; infinite if the goal cannot be reached.
    distance: np.ndarray
    position: np.ndarray
    collided: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    success: np.ndarray
    default_reward: np.ndarray


@kernel
def record_primitive(
    agents: np.ndarray,
    motions: np.ndarray,
    outcomes: np.ndarray,
    states: np.ndarray,
    actions: np.ndarray,
    success_distance: float,
    success_on_arrival: bool,
    starts_action: bool,
) -> int:
    """Add the step just taken to each slot's history and outcome. Returns how many slots have no live episode."""
    idle = 0
    for slot in range(len(agents)):
        agent, outcome = agents[slot], outcomes[slot]
        if starts_action:
            outcome.reward, outcome.collided = 0.0, False
        if outcome.live and motions[slot].active:
            progress = float(states[slot, outcome.steps].distance) - float(agent.distance)
            actions[slot, outcome.steps] = motions[slot].action
            outcome.steps += 1
            states[slot, outcome.steps] = agent
            outcome.collided |= agent.collided
            is_near = agent.distance < success_distance
            outcome.terminated = motions[slot].action == _STOP or (success_on_arrival and is_near)
            outcome.truncated = not outcome.terminated and outcome.steps >= outcome.budget
            outcome.success = outcome.terminated and is_near
            outcome.live = not (outcome.terminated or outcome.truncated)
            outcome.reward += (
                (progress if np.isfinite(progress) else 0) - STEP_PENALTY + SUCCESS_BONUS * outcome.success
            )
        idle += not outcome.live
    return idle
