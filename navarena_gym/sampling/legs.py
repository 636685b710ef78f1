"""What a walk through a house passes: the facts that an instruction states."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from navarena_gym.sampling.site import gaps_to
from navarena_gym.scenes.houses.model import House, Item, Rectangle, Room, Stairs

Place = Room | Stairs
Direction = tuple[float, float]  # x and z

_SLIGHT_TURN, _ABOUT_TURN = math.radians(35), math.radians(140)
_SHORT_LEG = 0.8
_PASSING_GAP, _PASSING_MARGIN = 1.0, 0.5
_ABOVE_FLOOR = 0.45  # A navmesh floats over the floor, but by less than this.
# Nobody gives directions by these.
_FITTINGS = ("ceiling lamp", "cooker hood", "curtain", "radiator", "rug", "towel rail", "wall cabinet")


@dataclass(frozen=True)
class Leg:
    """The part of a walk that lies in one room or on one flight of stairs.

    Turns are "left", "right", "around" or None. They are reckoned as people do: from facing straight through a doorway.
    """

    place: Place
    length: float
    climbs: bool
    first_turn: str | None  # Toward the leg's end.
    last_turn: str | None  # From there into the next place.
    passed: tuple[tuple[Item, str], ...]  # Furniture, and the side that it is on.


def split_into_legs(house: House, positions: np.ndarray, yaw: float) -> list[Leg]:
    visits = _visits([place_at(house, position) for position in positions.tolist()])
    facing, legs = (-math.sin(yaw), -math.cos(yaw)), []
    for (place, first), (following, last) in zip(visits, [*visits[1:], (None, len(positions) - 1)]):
        points = positions[first : last + 1].astype(float)
        along = (points[-1, 0] - points[0, 0], points[-1, 2] - points[0, 2])
        leaving = _crossing(place, following, points) if following else along
        if math.hypot(*along) < _SHORT_LEG:
            along = leaving
        length = float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())
        passed = _passed(house, place, points) if isinstance(place, Room) else ()
        legs.append(
            Leg(place, length, points[-1, 1] > points[0, 1], _turn(facing, along), _turn(along, leaving), passed)
        )
        facing = leaving
    return legs


def place_at(house: House, position: list[float]) -> Place:
    x, y, z = position
    for stairs in house.stairs:
        if _holds(stairs.area, x, z) and y > stairs.bottom[1] + _ABOVE_FLOOR:
            return stairs
    rooms = [room for room in house.rooms if _holds(room.area, x, z)]
    return min(rooms, key=lambda room: abs(room.floor_height - y))


def is_landmark(item: Item) -> bool:
    return item.category not in _FITTINGS


def _holds(area: Rectangle, x: float, z: float) -> bool:
    return area.min_x <= x <= area.max_x and area.min_z <= z <= area.max_z


def _visits(places: list[Place]) -> list[tuple[Place, int]]:
    """Each place in turn, with the index at which it is entered. Stepping out of one and back in is no visit."""
    visits: list[tuple[Place, int]] = []
    for place, run in itertools.groupby(range(len(places)), places.__getitem__):
        if len(visits) >= 2 and visits[-2][0] is place:
            visits.pop()
        else:
            visits.append((place, next(run)))
    return visits


def _crossing(place: Place, following: Place, points: np.ndarray) -> Direction:
    """Straight through the doorway, or along the stairs."""
    stairs = following if isinstance(following, Stairs) else place
    if isinstance(stairs, Stairs):
        upward = stairs.top[0] - stairs.bottom[0], stairs.top[2] - stairs.bottom[2]
        at_bottom = points[-1, 1] < (stairs.top[1] + stairs.bottom[1]) / 2
        return upward if at_bottom == (stairs is following) else (-upward[0], -upward[1])
    x, _, z = points[-1].tolist()
    area = place.area
    return (x > area.max_x) - (x < area.min_x), (z > area.max_z) - (z < area.min_z)


def _turn(before: Direction, after: Direction) -> str | None:
    leftward = math.atan2(before[1] * after[0] - before[0] * after[1], before[0] * after[0] + before[1] * after[1])
    if abs(leftward) < _SLIGHT_TURN:
        return None
    return "around" if abs(leftward) > _ABOUT_TURN else "left" if leftward > 0 else "right"


def _passed(house: House, room: Room, points: np.ndarray) -> tuple[tuple[Item, str], ...]:
    """The furniture that the walk comes close to, and then leaves behind."""
    passed = []
    for item in house.furniture:
        if house.rooms[item.room] is not room or not is_landmark(item):
            continue
        offsets = item.footprint.centre - points[:, ::2]
        abreast = int(np.square(offsets).sum(axis=1).argmin())
        from_ends = np.linalg.norm(points[[0, -1]] - points[abreast], axis=1).min()
        if from_ends >= _PASSING_MARGIN and gaps_to(item, points).min() <= _PASSING_GAP:
            heading = points[abreast + 1, ::2] - points[abreast - 1, ::2]
            if (side := _turn(tuple(heading), tuple(offsets[abreast]))) in ("left", "right"):
                passed.append((item, side))
    return tuple(passed)
