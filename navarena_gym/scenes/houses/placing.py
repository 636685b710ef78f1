"""Puts furniture into a room, and refuses whatever would overlap something or cut off a door or another piece."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.scenes.houses.categories import FURNITURE, NO_OBSTACLES, Look, Size, choose_look
from navarena_gym.scenes.houses.model import (
    CEILING_HEIGHT,
    HEAD_HEIGHT,
    TOUCHING,
    Frame,
    House,
    Item,
    Rectangle,
    Room,
    Stairs,
    Wall,
    wall_of,
)
from navarena_gym.scenes.houses.openings import approach
from navarena_gym.scenes.houses.palette import CUPBOARDS, WOODS, Paint, Palette

_ARMS_LENGTH = 0.75  # Every piece has reachable floor at most this far away.
_WALL_GAP = 0.02  # For the skirting board.
_RUG_TOP = 0.02
_BEFORE_WINDOWS = ("curtain", "table lamp")
_BEFORE_WINDOWS_AT_A_PINCH, _PINCH_ATTEMPT = (*_BEFORE_WINDOWS, "bed", "television", "fridge"), 4
# What may stand in the space that is kept clear in front of a piece.
_TOLERATED = {"counter": ("counter", "fridge"), "bed": ("bench",)}

HALF_AISLE = 0.4
_POINTS_PER_METRE = 10


class Part(NamedTuple):
    """A piece of furniture in the frame of the group that it belongs to."""

    category: str
    look: Look
    x: float
    z: float
    turn: int = 0
    bottom: float = 0.0

    @property
    def width(self) -> float:
        return self.look.size[0]

    @property
    def depth(self) -> float:
        return self.look.size[1]

    @property
    def top(self) -> float:
        return self.bottom + self.look.size[2]

    @property
    def extent(self) -> tuple[float, float, float, float]:
        _, ((across, along, _), _, _, _), x, z, turn, _ = self
        if turn % 2:
            across, along = along, across
        return x - across / 2, z - along / 2, x + across / 2, z + along / 2

    def at(self, x: float, z: float | None = None, turn: int = 0) -> "Part":
        return Part(self.category, self.look, x, self.z if z is None else z, turn, self.bottom)


class _Space(NamedTuple):
    area: Rectangle
    bottom: float
    top: float
    tolerates: tuple[str, ...] = ()


class Placer:
    """One attempt at furnishing a room."""

    def __init__(self, house: House, index: int, first_id: int, attempt: int) -> None:
        self.room = room = house.rooms[index]
        self.rng = PortableRandom("house furniture", house.seeds.plan, house.seeds.furniture, index, attempt)
        self.interior = room.interior
        self.walls = [wall_of(self.interior, turn) for turn in range(4)]
        self.windows = [each for each in house.openings if each.kind == "window" and index in each.rooms]
        self.items: list[Item] = []
        self.grid = FloorGrid(room)
        self._index, self._first_id = index, first_id
        self._matching: dict[Palette, Paint] = {WOODS: self.rng.choice(WOODS), CUPBOARDS: self.rng.choice(CUPBOARDS)}
        self._solids: list[_Space] = []
        self._kept_clear: list[_Space] = []
        self._free = self.grid.empty_room
        self._destinations: list[int] = []  # At least one point of each must stay reachable.
        self._respect_openings(house, _BEFORE_WINDOWS if attempt < _PINCH_ATTEMPT else _BEFORE_WINDOWS_AT_A_PINCH)
        if room.kind in ("hallway", "landing"):
            for flight in house.stairs:
                self._respect_stairs(flight)
        self.reachable = self.grid.flood(self._destinations[0], self._free)

    def part(self, category: str, size: Size | None = None, bottom: float = 0.0) -> Part:
        """A piece with its back to the wall. The woods of a room match, and so do its cupboards."""
        kind = FURNITURE[category]
        look = choose_look(self.rng, kind)
        main, second = self._matching.get(kind.main, look.main), self._matching.get(kind.second, look.second)
        look = Look(size or look.size, look.style, main, second)
        gap = 0.0 if category in ("picture", "mirror") else _WALL_GAP
        return Part(category, look, 0.0, gap + look.size[1] / 2, 0, bottom)

    def add(self, frame: Frame, *parts: Part) -> bool:
        """Adds all of a group or none of it."""
        placed = []
        for part in parts:
            area = frame.to_world(*part.extent)
            if not self._has_room(part, area):
                return False
            front = _front(part, frame)
            if front and not self._stays_empty(front):
                return False
            placed.append((part, area, front))
        if not self._leaves_a_way([(part, area) for part, area, _ in placed]):
            return False
        for part, area, front in placed:
            self._record(part, (frame.turn + part.turn) % 4, area)
            self._kept_clear += [front] if front else []
        return True

    def against_wall(self, *parts: Part, tries: int = 10, centred: bool = False) -> Frame | None:
        """Adds a group somewhere along a wall, and returns its frame."""
        low = min(part.x - part.width / 2 for part in parts) - _WALL_GAP
        high = max(part.x + part.width / 2 for part in parts) + _WALL_GAP
        for attempt in range(tries):
            wall = self.rng.choice(self.walls)
            play = wall.length - (high - low)
            if play < 0:
                continue
            if centred:
                share = 0.5 + self.rng.uniform(-0.5, 0.5) * min(1, 2 * attempt / tries)
            else:
                share = min(1, max(0, self.rng.uniform(-0.3, 1.3)))  # Often right in a corner.
            frame = wall.frame.moved(round(play * share * 50) / 50 - wall.length / 2 - low)
            if self.add(frame, *parts):
                return frame
        return None

    def corners(self) -> list[tuple[Wall, int]]:
        """Both ends, -1 and 1, of every wall, in a random order."""
        return self.rng.shuffled((wall, side) for wall in self.walls for side in (-1, 1))

    def in_corner(self, part: Part, margin: float = _WALL_GAP) -> bool:
        return any(
            self.add(wall.frame.moved(side * ((wall.length - part.width) / 2 - margin), margin - _WALL_GAP), part)
            for wall, side in self.corners()
        )

    def keep_clear(self, area: Rectangle) -> None:
        self._kept_clear.append(_Space(area, _RUG_TOP, HEAD_HEIGHT))

    def _respect_openings(self, house: House, before_windows: tuple[str, ...]) -> None:
        for opening in house.openings:
            if self._index not in opening.rooms:
                continue
            if opening.kind == "window":
                sill = opening.bottom - self.room.floor_height
                self._kept_clear.append(_Space(approach(opening, 0.45), sill, HEAD_HEIGHT + 0.1, before_windows))
                self._solids.append(_Space(approach(opening, 0.01), sill - 0.04, HEAD_HEIGHT, ("curtain",)))
                continue
            self._kept_clear.append(_Space(approach(opening), _RUG_TOP, HEAD_HEIGHT + 0.1))
            threshold = Frame(*opening.footprint.centre, opening.turn).around(0.2, 1.1)
            self._destinations.append(self.grid.within(threshold))
            if opening.leaf and opening.rooms[0] == self._index:
                self._add_fixture(opening.leaf.footprint, HEAD_HEIGHT)

    def _respect_stairs(self, flight: Stairs) -> None:
        self._add_fixture(flight.area.grown(0.08), CEILING_HEIGHT)
        x, _, z = flight.top if self.room.storey else flight.bottom
        end = Rectangle(x, z, x, z)
        self.keep_clear(end.grown(1.2))
        self._destinations.append(self.grid.within(end, 0.6))

    def _add_fixture(self, area: Rectangle, top: float) -> None:
        self._solids.append(_Space(area, 0.0, top))
        self._free &= ~self.grid.blocked_by(area)

    def _has_room(self, part: Part, area: Rectangle) -> bool:
        category, bottom, top = part.category, part.bottom, part.top
        if category == "rug":  # It lies under furniture, but not under a door or another rug.
            in_the_way = any(area.overlaps(solid.area) for solid in self._solids if solid.bottom == 0)
        else:
            in_the_way = _meets(self._kept_clear + self._solids, area, bottom, top, category)
        return not in_the_way and self.interior.contains(area)

    def _stays_empty(self, front: _Space) -> bool:
        return self.interior.contains(front.area) and not _meets(self._solids, front.area, front.bottom, front.top, "")

    def _leaves_a_way(self, pieces: Sequence[tuple[Part, Rectangle]]) -> bool:
        """Claims the floor for these pieces if every door and piece can still be walked up to."""
        free, destinations = self._free, list(self._destinations)
        for part, area in pieces:
            if part.category not in NO_OBSTACLES:
                free &= ~self.grid.blocked_by(area)
            destinations.append(self.grid.within(area, _ARMS_LENGTH + (0.35 if part.bottom else 0)))
        reachable = self.reachable if free == self._free else self.grid.flood(destinations[0], free)
        if not all(reachable & destination for destination in destinations):
            return False
        self._free, self._destinations, self.reachable = free, destinations, reachable
        return True

    def _record(self, part: Part, turn: int, area: Rectangle) -> None:
        floor, (_, style, main, second) = self.room.floor_height, part.look
        heights = round((floor + part.bottom) * 1000) / 1000, round((floor + part.top) * 1000) / 1000
        identity = self._first_id + len(self.items), part.category, main.word, self._index
        self.items.append(Item(*identity, area.snapped(), *heights, turn, style, (main.rgb, second.rgb)))
        bottom = 0.0 if part.category == "rug" else max(part.bottom, _RUG_TOP)
        self._solids.append(_Space(area, bottom, part.top))


def _front(part: Part, frame: Frame) -> _Space | None:
    clearance = FURNITURE[part.category].clearance
    if not clearance:
        return None
    place = frame.moved(part.x, part.z, part.turn)
    area = place.to_world(-part.width / 2, part.depth / 2, part.width / 2, part.depth / 2 + clearance)
    return _Space(area, _RUG_TOP, min(part.top, 0.8), _TOLERATED.get(part.category, ()))


def _meets(spaces: list[_Space], area: Rectangle, bottom: float, top: float, category: str) -> bool:
    min_x, min_z, max_x, max_z = area[0] + TOUCHING, area[1] + TOUCHING, area[2] - TOUCHING, area[3] - TOUCHING
    bottom, top = (bottom or _RUG_TOP) + TOUCHING, top - TOUCHING
    for (left, back, right, front), low, high, tolerates in spaces:
        apart = left > max_x or right < min_x or back > max_z or front < min_z or low > top or high < bottom
        if not apart and category not in tolerates:
            return True
    return False


class FloorGrid:
    """Where in a room a wide body can stand, as one bit for each point of a grid.

    A set of points is a Python integer, so that a step of a flood fill is a few shifts.
    """

    def __init__(self, room: Room) -> None:
        self._min_x, self._min_z = room.area.min_x, room.area.min_z
        self._columns, self._rows = (round(length * _POINTS_PER_METRE) + 1 for length in room.area.size)
        self._first_column = sum(1 << row * self._columns for row in range(self._rows))
        # The outermost points are never free, so a shift cannot wrap from one row into the next.
        self.empty_room = self.within(room.interior.grown(-HALF_AISLE))

    def within(self, area: Rectangle, margin: float = 0.0) -> int:
        """The points no further than `margin` from an area, along either axis."""
        margin += TOUCHING
        left = max(0, math.ceil((area.min_x - margin - self._min_x) * _POINTS_PER_METRE))
        right = min(self._columns, math.floor((area.max_x + margin - self._min_x) * _POINTS_PER_METRE) + 1)
        first = max(0, math.ceil((area.min_z - margin - self._min_z) * _POINTS_PER_METRE))
        last = min(self._rows, math.floor((area.max_z + margin - self._min_z) * _POINTS_PER_METRE) + 1)
        if left >= right or first >= last:
            return 0
        column = self._first_column >> (self._rows - (last - first)) * self._columns << first * self._columns
        return (column << right) - (column << left)

    def blocked_by(self, obstacle: Rectangle) -> int:
        return self.within(obstacle, HALF_AISLE - 2 * TOUCHING)

    def flood(self, start: int, free: int) -> int:
        """The free points that are joined to the first free point of `start`."""
        start &= free
        reached, before = start & -start, 0
        leaps = []  # Each doubles the last, so that a corridor is crossed in a few of them.
        for stride in (1, self._columns):
            takeoffs = free & free >> stride
            while takeoffs:
                leaps.append((stride, takeoffs))
                takeoffs, stride = takeoffs & takeoffs >> stride, 2 * stride
        while reached != before and reached != free:
            before = reached
            for stride, takeoffs in leaps:
                reached |= (reached & takeoffs) << stride | (reached >> stride) & takeoffs
        return reached
