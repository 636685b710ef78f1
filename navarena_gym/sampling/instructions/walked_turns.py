"""Holds the turns of a description to those that its walk really takes.

A description reckons turns from the walls: from facing straight through one doorway, toward the next. A walk cuts
corners and goes round furniture, so it may turn less than that, or the other way.
"""

import math
from dataclasses import replace

import numpy as np

from navarena_gym.core.protocols import Action
from navarena_gym.sampling.instructions.description import AMONG_ROOMS, Leg, Stage

_STEPS_TO_SETTLE = 4  # A turn is over within this many forward steps.
_MOST_DRIFT = math.radians(25)
# A walk rounds off a corner, so it takes a turn that the walls call for if it turns this much. Two turns of 15° do.
_LEAST_WALKED_TURN = math.radians(29)


def with_walked_turns(stage: Stage, actions: list[Action], turn_angle: float) -> Stage | None:
    """Rewrite a stage so that each turn that it tells is one that its walk takes, at that place and to that side.

    The first turn becomes the one made on the spot. A later one is kept only if the walls and the walk agree on it.

    Args:
        stage: The description of a walk through a house.
        actions: The walk's turns and forward steps.
        turn_angle: The size of one turn, in radians.

    Returns:
        The new stage, or None if the walk veers off just after it sets out, so that no first turn describes it.
    """
    codes = np.array(actions)
    left_turns = np.cumsum(codes == Action.LEFT) - np.cumsum(codes == Action.RIGHT)
    headings = (left_turns[codes == Action.FORWARD] * turn_angle).tolist()  # Of each step, from the heading before.
    if not headings or abs(_mean(headings[:_STEPS_TO_SETTLE]) - headings[0]) > _MOST_DRIFT:
        return None
    return stage._replace(legs=[_walked(leg, headings, leg is stage.legs[-1]) for leg in stage.legs])


def _walked(leg: Leg, headings: list[float], is_last: bool) -> Leg:
    first, end = leg.steps.start, leg.steps.stop
    # The step through a doorway is the last of its leg. One turn ends with it, and the next begins from it.
    on_entering = headings[first - 1] if first else 0.0
    inside = headings[first : end if is_last else end - 1] or [on_entering]
    first_turn = _agreed(leg.first_turn, _mean(inside[:_STEPS_TO_SETTLE]) - on_entering) if first else headings[0]
    last_turn = 0.0 if is_last else _agreed(leg.last_turn, headings[end - 1] - _mean(inside[len(inside) // 2 :]))
    is_straight = not AMONG_ROOMS.classify(leg.first_turn)[0] and all(
        not AMONG_ROOMS.classify(heading - on_entering)[0] for heading in inside
    )
    return replace(leg, first_turn=first_turn, last_turn=last_turn, may_be_called_straight=is_straight)


def _agreed(by_the_walls: float, walked: float) -> float:
    """Return the turn that was walked if the walls call for one to the same side, and otherwise no turn."""
    if not AMONG_ROOMS.classify(by_the_walls)[0] or by_the_walls * walked < 0 or abs(walked) < _LEAST_WALKED_TURN:
        return 0.0
    return walked if AMONG_ROOMS.classify(walked)[0] else math.copysign(math.radians(AMONG_ROOMS.full), walked)


def _mean(angles: list[float]) -> float:
    return math.fsum(angles) / len(angles)
