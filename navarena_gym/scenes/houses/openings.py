"""Cuts doors, archways and windows into the walls of a plan."""

from dataclasses import replace

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.scenes.houses.model import (
    FIRST_OPENING_ID,
    HALF_WALL,
    HEAD_HEIGHT,
    TOUCHING,
    Frame,
    Leaf,
    Opening,
    Rectangle,
    Room,
    Stairs,
    Wall,
    wall_of,
    width_and_depth,
)

DOOR_WIDTH = 1.0
LEAF_WIDTH, LEAF_DEPTH = 0.92, 0.14  # With its handles.
LOW_SILL, HIGH_SILL = 0.85, 1.15
_CORNER_MARGIN = 0.18
_SHARED_ROOMS = ("hallway", "living room", "kitchen", "dining room")
_MOST_DOORS = {"hallway": 9, "landing": 9, "bedroom": 2, "office": 2}

Span = tuple[float, float]


def approach(opening: Opening, depth: float = 0.9) -> Rectangle:
    """The floor on both sides of an opening and of its frame."""
    width, thickness = width_and_depth(opening.footprint, opening.turn)
    return Frame(*opening.footprint.centre, opening.turn).around(width + 0.16, thickness + 2 * depth)


def cut_openings(
    rng: PortableRandom, rooms: tuple[Room, ...], stairs: tuple[Stairs, ...], links: list[tuple[int, int]]
) -> tuple[Opening, ...]:
    """`links` are the pairs of rooms that must be joined. Others are joined by chance, which makes loops."""
    cutter = _Cutter(rng, rooms, stairs)
    for room, parent in links:
        cutter.join(room, parent)
    for room in range(len(rooms)):
        for other in range(room):
            wanted = (room, other) not in links and rng.chance(_chance_of_loop(rooms[room], rooms[other]))
            if wanted and cutter.can_spare_wall(room) and cutter.can_spare_wall(other):
                cutter.join(room, other)
    any(cutter.add_front_door(index) for index, room in enumerate(rooms) if room.kind in _SHARED_ROOMS)
    cutter.hang_leaves()
    for room in range(len(rooms)):
        cutter.add_windows(room)
    return tuple(cutter.openings)


def _chance_of_loop(room: Room, other: Room) -> float:
    kinds = (room.kind, other.kind)
    if room.storey != other.storey or "bathroom" in kinds or room.kind == other.kind:
        return 0.0
    return (0.0, 0.12, 0.7)[sum(kind in _SHARED_ROOMS for kind in kinds)]


def _without(spans: list[Span], low: float, high: float) -> list[Span]:
    pieces = [piece for start, end in spans for piece in ((start, min(end, low)), (max(start, high), end))]
    return [(start, end) for start, end in pieces if end > start]


class _Cutter:
    def __init__(self, rng: PortableRandom, rooms: tuple[Room, ...], stairs: tuple[Stairs, ...]) -> None:
        self._rng, self._rooms, self._stairs = rng, rooms, stairs
        self._walls = [[wall_of(room.interior, turn) for turn in range(4)] for room in rooms]
        self.openings: list[Opening] = []

    def join(self, room: int, other: int) -> None:
        """Does nothing if they share too little wall."""
        for wall in self._walls[room]:
            beyond = wall.frame.to_local(self._rooms[other].interior)
            if abs(beyond.max_z + 2 * HALF_WALL) > TOUCHING:
                continue
            low = max(beyond.min_x, -wall.length / 2) + _CORNER_MARGIN
            high = min(beyond.max_x, wall.length / 2) - _CORNER_MARGIN
            if high - low < DOOR_WIDTH or self._meets_stairs(wall.frame.to_world(low, -0.5, high, 0.5)):
                continue
            kind, width = "door", DOOR_WIDTH
            if all(self._rooms[index].kind in _SHARED_ROOMS for index in (room, other)) and self._rng.chance(0.65):
                widths = [width for width in (1.0, 1.4, 1.8, 2.2) if width <= max(1.0, 0.6 * (high - low))]
                kind, width = "archway", self._rng.choice(widths[-3:])
            # A door near a corner leaves the most wall for furniture.
            start = self._rng.choice((low, low, high - width, high - width, (low + high - width) / 2))
            self._add(kind, (room, other), wall.frame.moved(start + width / 2), width)

    def can_spare_wall(self, room: int) -> bool:
        """Whether it could have another door and still be furnished."""
        most = _MOST_DOORS.get(self._rooms[room].kind, 3)
        return sum(room in opening.rooms for opening in self.openings) < most

    def add_front_door(self, room: int) -> bool:
        for wall in sorted(self._rng.shuffled(self._walls[room]), key=lambda wall: wall.length):
            for low, high in self._outer_spans(room, wall):
                if high - low >= DOOR_WIDTH:
                    middle = (low + high) / 2 if high - low < 2.6 else low + DOOR_WIDTH / 2
                    self._add("front door", (room,), wall.frame.moved(middle), DOOR_WIDTH)
                    return True
        return False

    def add_windows(self, room: int) -> None:
        kind = self._rooms[room].kind
        sill = HIGH_SILL if kind in ("kitchen", "bathroom") else LOW_SILL
        widths = (0.8,) if kind == "bathroom" else (1.0, 1.4, 1.8)
        walls_left = 1 if kind == "bathroom" else self._rng.choice((1, 2, 2, 2))
        for wall in self._rng.shuffled(self._walls[room]):
            low, high = max(self._outer_spans(room, wall), key=lambda span: span[1] - span[0], default=(0, 0))
            fitting = [width for width in widths if width + 0.4 <= high - low]
            if not fitting or not walls_left:
                continue
            walls_left -= 1
            count = 2 if high - low > 4.2 and self._rng.chance(0.6) else 1
            width = self._rng.choice(fitting[:2] if count == 2 else fitting[-2:])
            for index in range(count):
                middle = low + (high - low) * (index + 0.5) / count
                self._add("window", (room,), wall.frame.moved(middle), width, sill)

    def hang_leaves(self) -> None:
        """Each stands open along a wall, unless it would then be in the way of another door."""
        for index, door in enumerate(self.openings):
            if door.kind != "door":
                continue
            others = [other for other in self.openings if other is not door and door.rooms[0] in other.rooms]
            taken = [approach(other) for other in others] + [other.leaf.footprint for other in others if other.leaf]
            for leaf in self._leaf_places(door):
                if not any(leaf.footprint.overlaps(area) for area in taken):
                    self.openings[index] = replace(door, leaf=leaf)
                    break

    def _leaf_places(self, door: Opening) -> list[Leaf]:
        face = Frame(*door.footprint.centre, door.turn).moved(0, HALF_WALL)
        interior = face.to_local(self._rooms[door.rooms[0]].interior)
        square, folded = [], []
        for side, wall_beside in ((-1, -interior.min_x), (1, interior.max_x)):
            if wall_beside < DOOR_WIDTH:
                square.append(face.moved(side * (DOOR_WIDTH / 2 + 0.01), LEAF_WIDTH / 2 + 0.02, 3))
            elif wall_beside > DOOR_WIDTH / 2 + LEAF_WIDTH:
                folded.append(face.moved(side * (DOOR_WIDTH + LEAF_WIDTH) / 2, LEAF_DEPTH / 2, 1 - side))
        return [Leaf(frame.around(LEAF_WIDTH, LEAF_DEPTH).snapped(), frame.turn) for frame in square + folded]

    def _outer_spans(self, room: int, wall: Wall) -> list[Span]:
        """The stretches of a wall that have open air behind them and nothing in front."""
        storey = self._rooms[room].storey
        blocked = [other.area for index, other in enumerate(self._rooms) if other.storey == storey and index != room]
        for opening in self.openings:
            if room in opening.rooms:
                blocked += [opening.footprint, opening.leaf.footprint] if opening.leaf else [opening.footprint]
        if self._rooms[room].kind in ("hallway", "landing"):
            blocked += [flight.area for flight in self._stairs]
        spans = [(_CORNER_MARGIN - wall.length / 2, wall.length / 2 - _CORNER_MARGIN)]
        nearby = wall.frame.to_world(-wall.length / 2, -1.5, wall.length / 2, 0.3)
        for area in filter(nearby.overlaps, blocked):
            local = wall.frame.to_local(area)
            spans = _without(spans, local.min_x - _CORNER_MARGIN, local.max_x + _CORNER_MARGIN)
        return spans

    def _meets_stairs(self, area: Rectangle) -> bool:
        return any(area.overlaps(flight.area) for flight in self._stairs)

    def _add(self, kind: str, rooms: tuple[int, ...], face: Frame, width: float, sill: float = 0.0) -> None:
        footprint = face.to_world(-width / 2, -2 * HALF_WALL, width / 2, 0).snapped()
        floor = self._rooms[rooms[0]].floor_height
        heights = round(floor + sill, 3), round(floor + HEAD_HEIGHT, 3)
        self.openings.append(
            Opening(FIRST_OPENING_ID + len(self.openings), kind, rooms, footprint, face.turn, *heights)
        )
