"""Describes a walk through a generated house by its rooms, stairs and furniture."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from navarena_gym.sampling.instructions.description import (
    AMONG_ROOMS,
    STAIRS,
    Landmark,
    Leg,
    RouteDescription,
    Stage,
    offset_of,
)
from navarena_gym.sampling.plan_view import Direction, direction_of, turn_angle
from navarena_gym.scenes.houses.model import House, Item, Rectangle, Room, Stairs

Place = Room | Stairs

_SHORT_LEG = 0.8
_PASSING_DISTANCE, _PASSING_MARGIN = 1.0, 0.5
_ABOVE_FLOOR = 0.45  # A navmesh floats over the floor, but by less than this.
# Nobody gives directions by these.
_FITTINGS = ("ceiling lamp", "cooker hood", "curtain", "radiator", "rug", "towel rail", "wall cabinet")


class WalkedStage(NamedTuple):
    """The walk to one stop: its `(N, 3)` `positions`, the `yaw` before the first step, and the `destination`."""

    positions: np.ndarray
    yaw: float
    destination: Item


def describe_walk(house: House, stages: Sequence[WalkedStage]) -> RouteDescription:
    """Describe a walk with one leg for each room or flight of stairs on its way.

    Turns are reckoned as people do, from facing straight through a doorway.
    """
    described = [Stage(_legs(house, stage), destination_names(house, stage.destination)) for stage in stages]
    ends = np.array([stages[0].positions[0], stages[-1].positions[-1]])
    return RouteDescription(described, direction_of(stages[0].yaw), offset_of(ends))


def destination_names(house: House, item: Item) -> list[str]:
    """Return the names that, with the kind of its room, pick out `item` from the whole `house`. There may be none."""
    if item.category in _FITTINGS:
        return []
    kind = house.rooms[item.room].kind
    return _distinct_names(item, (other for other in house.furniture if house.rooms[other.room].kind == kind))


def shared_names(house: House, item: Item) -> dict[str, set[int]]:
    """Return the names that pick out `item` in its own room, each with the other rooms of that kind that it fits."""
    if item.category in _FITTINGS:
        return {}
    kind = house.rooms[item.room].kind
    alike = [one for one in house.furniture if one.category == item.category and house.rooms[one.room].kind == kind]
    rooms = {
        name: {one.room for one in alike if name in (one.category, f"{one.color} {one.category}")} - {item.room}
        for name in _distinct_names(item, (one for one in alike if one.room == item.room))
    }
    return {name: others for name, others in rooms.items() if others}


def place_at(house: House, position: Sequence[float]) -> Place:
    """Return the room or the flight of stairs of `house` in which the point `position` lies."""
    x, y, z = position
    for stairs in house.stairs:
        if _holds(stairs.area, x, z) and y > stairs.bottom[1] + _ABOVE_FLOOR:
            return stairs
    rooms = [room for room in house.rooms if _holds(room.area, x, z)]
    return min(rooms, key=lambda room: abs(room.floor_height - y))


def _legs(house: House, stage: WalkedStage) -> list[Leg]:
    positions = stage.positions
    visits = _visits([place_at(house, position) for position in positions.tolist()])
    facing, legs = direction_of(stage.yaw), []
    for (place, first), (following, last) in zip(visits, [*visits[1:], (None, len(positions) - 1)]):
        points = positions[first : last + 1].astype(float)
        along = offset_of(points)
        leaving = _crossing(place, following, points) if following else along
        if math.hypot(*along) < _SHORT_LEG:
            along = leaving
        legs.append(
            Leg(
                length=float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum()),
                rise=points[-1, 1] - points[0, 1],
                first_turn=turn_angle(facing, along),
                last_turn=turn_angle(along, leaving),
                place=place.kind if isinstance(place, Room) else STAIRS,
                landmarks=_landmarks(house, place, points, stage.destination),
                steps=range(first, last),
            )
        )
        facing = leaving
    return legs


def _distinct_names(item: Item, others: Iterable[Item]) -> list[str]:
    """The ways to name an item that fit none of the others."""
    alike = [other.color for other in others if other.category == item.category and other is not item]
    with_color = [f"{item.color} {item.category}"] if item.color and item.color not in alike else []
    return with_color + [item.category] * (not alike)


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


def _landmarks(house: House, place: Place, points: np.ndarray, destination: Item) -> tuple[Landmark, ...]:
    """The furniture that the walk comes close to, and then leaves behind."""
    furniture, landmarks = [item for item in house.furniture if house.rooms[item.room] is place], []
    plan, corners = points[:, None, ::2], np.array([item.footprint for item in furniture]).reshape(-1, 2, 2)
    gaps = np.sqrt(np.square(plan - plan.clip(corners[:, 0], corners[:, 1])).sum(axis=2).min(axis=0))
    for item, gap in zip(furniture, gaps.tolist()):
        if gap > _PASSING_DISTANCE or item is destination or item.category in _FITTINGS:
            continue
        offsets = item.footprint.centre - points[:, ::2]
        abreast = int(np.square(offsets).sum(axis=1).argmin())
        from_ends = np.linalg.norm(points[[0, -1]] - points[abreast], axis=1).min()
        if from_ends >= _PASSING_MARGIN:
            heading = offset_of(points[abreast - 1 : abreast + 2])
            size, side = AMONG_ROOMS.classify(turn_angle(heading, tuple(offsets[abreast])))
            if size == "full":
                landmarks += [Landmark(name, side) for name in _distinct_names(item, furniture)]
    return tuple(landmarks)
