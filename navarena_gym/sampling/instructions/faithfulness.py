"""Makes a route's words true of its own walk, and of no way to another room that has the same landmark.

A description reckons turns from the walls: from facing straight through one doorway, toward the next. A walk cuts
corners and goes round furniture, so it may turn less than that, or the other way.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from navarena_gym.core.protocols import Action
from navarena_gym.sampling.instructions.description import AMONG_ROOMS, STAIRS, Leg, Stage
from navarena_gym.sampling.instructions.house_routes import Place, WalkedStage, place_at
from navarena_gym.sampling.instructions.writers import can_tell_length
from navarena_gym.sampling.plan_view import Direction, direction_of, offset_between, turn_angle
from navarena_gym.scenes.houses.model import House, Opening, Rectangle, Room, Stairs

_STEPS_TO_SETTLE = 4  # A turn is over within this many forward steps.
_MOST_DRIFT = math.radians(25)
# A walk rounds off a corner, so it takes a turn that the walls call for if it turns this much. Two turns of 15° do.
_LEAST_WALKED_TURN = math.radians(29)
# Nobody who is told to turn to one side takes a way that lies less than this far to that side.
_LEAST_TURN = math.radians(10)
_OTHER_LENGTH = 2.0  # Nor one that is this many metres longer or shorter than they were told.


def with_walked_turns(stage: Stage, actions: list[Action], radians_a_turn: float) -> Stage | None:
    """Rewrite a stage so that each turn that it tells is one that its walk takes, at that place and to that side.

    The first turn becomes the one made on the spot. A later one is kept only if the walls and the walk agree on it.
    There is no result if the walk veers off just after it sets out, so that no first turn describes it.
    """
    codes = np.array(actions)
    left_turns = np.cumsum(codes == Action.LEFT) - np.cumsum(codes == Action.RIGHT)
    headings = (left_turns[codes == Action.FORWARD] * radians_a_turn).tolist()  # Of each step, from the heading before.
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


def ruling_out(house: House, stage: Stage, walked: WalkedStage, rivals: Collection[Room]) -> Stage | None:
    """Rewrite a stage so that no way to one of `rivals` fits its words, or return None if that cannot be done.

    The rivals are the other rooms that the last room's and landmark's words fit. The kinds of room on the way rule out
    most. Where a wrong doorway leads to a rival through the same kinds, a turn that is told must contradict that
    doorway. Failing that, the leg's length is told in place of what it passes.
    """
    legs = list(stage.legs)
    places = [place_at(house, walked.positions[leg.steps.start].tolist()) for leg in legs]
    for index, (leg, place) in enumerate(zip(legs[:-1], places)):
        before = places[index - 1] if index else None
        kinds = [later.place for later in legs[index + 1 :]]
        entry = walked.positions[leg.steps.start, ::2].tolist()
        facing = _facing(before, place) if before else direction_of(walked.yaw)
        for beyond, opening in _ways_out(house, place):
            is_meant = beyond is places[index + 1]
            if not is_meant and (beyond is before or not _leads_to(house, place, beyond, kinds, rivals)):
                continue
            toward = offset_between(entry, opening.footprint.centre) if opening else None
            if toward and (
                _contradicts(leg.first_turn, turn_angle(facing, toward))
                or _contradicts(leg.last_turn, turn_angle(toward, _facing(place, beyond)))
            ):
                if is_meant:  # The turn only goes round some furniture, and would mislead.
                    return None
            elif not is_meant:
                if (
                    not (toward and can_tell_length(leg))
                    or abs(round(leg.length) - math.hypot(*toward)) < _OTHER_LENGTH
                ):
                    return None
                legs[index] = replace(leg, landmarks=())
    return stage._replace(legs=legs)


def _contradicts(told: float, needed: float) -> bool:
    """Whether somebody who hears the words for the turn `told` would not take the turn `needed`."""
    size, side = AMONG_ROOMS.classify(told)
    if size == "around":
        return abs(needed) < math.pi / 2
    is_behind = AMONG_ROOMS.classify(needed)[0] == "around"  # A turn to either side gets there.
    return size is not None and not is_behind and (needed if side == "left" else -needed) < _LEAST_TURN


def _leads_to(house: House, before: Place, place: Place, kinds: Sequence[str | None], rooms: Collection[Room]) -> bool:
    """Whether places of these kinds, the first of them `place`, lead to one of `rooms` without a step back."""
    if (place.kind if isinstance(place, Room) else STAIRS) != kinds[0]:
        return False
    if len(kinds) == 1:
        return place in rooms
    onward = (beyond for beyond, _ in _ways_out(house, place) if beyond is not before)
    return any(_leads_to(house, place, beyond, kinds[1:], rooms) for beyond in onward)


def _ways_out(house: House, place: Place) -> Iterator[tuple[Place, Opening | None]]:
    """Each place that adjoins `place`, and the doorway to it. Stairs have none."""
    if isinstance(place, Stairs):
        yield from ((room, None) for room in house.rooms if room.area.overlaps(place.area))
        return
    yield from ((stairs, None) for stairs in house.stairs if place.area.overlaps(stairs.area))
    for opening in house.openings:
        rooms = [house.rooms[index] for index in opening.rooms]
        if len(rooms) == 2 and (rooms[0] is place or rooms[1] is place):
            yield rooms[rooms[0] is place], opening


def _facing(place: Place, beyond: Place) -> Direction:
    """The direction straight through the wall between two rooms, or along the stairs that one of the places is."""
    if isinstance(place, Room) and isinstance(beyond, Room):
        return _side_of(place.area, beyond.area)
    stairs, room = (place, beyond) if isinstance(place, Stairs) else (beyond, place)
    assert isinstance(stairs, Stairs) and isinstance(room, Room)
    is_upward = (room.floor_height > stairs.bottom[1] + 1) == (room is beyond)
    ends = stairs.bottom[::2], stairs.top[::2]
    return offset_between(*(ends if is_upward else ends[::-1]))


def _side_of(area: Rectangle, neighbour: Rectangle) -> Direction:
    gaps = {
        (1, 0): neighbour.min_x - area.max_x,
        (-1, 0): area.min_x - neighbour.max_x,
        (0, 1): neighbour.min_z - area.max_z,
        (0, -1): area.min_z - neighbour.max_z,
    }
    return max(gaps, key=gaps.__getitem__)
