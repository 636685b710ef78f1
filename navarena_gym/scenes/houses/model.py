"""What a house consists of, without its triangles. Metres, Y up; the ground floor is at height 0.

A `turn` counts quarter turns to the left: at 0 a thing faces +Z, at 1 +X, at 2 -Z and at 3 -X.
"""

from dataclasses import dataclass
from typing import NamedTuple

STOREY_HEIGHT = 2.8
CEILING_HEIGHT = 2.55
HEAD_HEIGHT = 2.1  # Of every door, archway and window.
HALF_WALL = 0.06
TOUCHING = 1e-6  # Lengths that differ by less are equal.

Rgb = tuple[int, int, int]


# Each kind of thing counts from a number of its own, so that no id depends on how many there are of another kind.
FIRST_ROOM_ID, STAIRS_ID, FIRST_OPENING_ID, FIRST_FURNITURE_ID, FIRST_OBJECT_ID = 1, 20, 21, 200, 800

# Where +Z points after each number of turns, as (x, z).
FACINGS = ((0, 1), (1, 0), (0, -1), (-1, 0))


class HouseSeeds(NamedTuple):
    """The three seeds that decide a house.

    Attributes:
        plan: Decides the rooms, doors, windows and stairs.
        furniture: Decides the furniture.
        objects: Decides the small objects.
    """

    plan: int
    furniture: int
    objects: int


class Rectangle(NamedTuple):
    """An area seen from above."""

    min_x: float
    min_z: float
    max_x: float
    max_z: float

    @property
    def centre(self) -> tuple[float, float]:
        return (self.min_x + self.max_x) / 2, (self.min_z + self.max_z) / 2

    @property
    def size(self) -> tuple[float, float]:
        return self.max_x - self.min_x, self.max_z - self.min_z

    def grown(self, margin: float) -> "Rectangle":
        return Rectangle(self.min_x - margin, self.min_z - margin, self.max_x + margin, self.max_z + margin)

    def snapped(self) -> "Rectangle":
        """To the millimetre."""
        return Rectangle._make([round(edge * 1000) / 1000 for edge in self])

    def overlaps(self, other: "Rectangle") -> bool:
        """Whether they share more than an edge."""
        return (
            self.min_x + TOUCHING < other.max_x
            and other.min_x + TOUCHING < self.max_x
            and self.min_z + TOUCHING < other.max_z
            and other.min_z + TOUCHING < self.max_z
        )

    def contains(self, other: "Rectangle") -> bool:
        return (
            self.min_x - TOUCHING < other.min_x
            and other.max_x < self.max_x + TOUCHING
            and self.min_z - TOUCHING < other.min_z
            and other.max_z < self.max_z + TOUCHING
        )


class Finish(NamedTuple):
    """What covers a floor or a wall."""

    texture: str | None
    tint: Rgb


_BARE = Finish(None, (255, 255, 255))


@dataclass(frozen=True)
class Room:
    """One room of a house.

    Attributes:
        semantic_id: The id of its floor, walls and ceiling.
        kind: What one would call it, such as "living room".
        storey: Its storey, from 0.
        floor_height: The height of its floor.
        area: Its extent to the middle of its walls, so that the rooms of a storey leave no gap.
        floor: What covers the floor.
        walls: What covers the walls.
        wainscot: The tiles or panels on the lower part of the walls, if there are any.
        wainscot_height: How high those reach.
    """

    semantic_id: int
    kind: str
    storey: int
    floor_height: float
    area: Rectangle
    floor: Finish = _BARE
    walls: Finish = _BARE
    wainscot: Finish | None = None
    wainscot_height: float = 0.0

    @property
    def interior(self) -> Rectangle:
        """The floor between the inner faces of its walls."""
        return self.area.grown(-HALF_WALL)


@dataclass(frozen=True)
class Stairs:
    """One straight flight."""

    semantic_id: int
    area: Rectangle
    bottom: tuple[float, float, float]  # The middle of each end.
    top: tuple[float, float, float]
    turn: int = 0  # The side with the banister is its front.
    direction: int = 1  # Seen from the front, it rises to the right at 1 and to the left at -1.


class Leaf(NamedTuple):
    """The part of a door that swings, where it stands open."""

    footprint: Rectangle
    turn: int  # Seen from its front, the hinges are on the left.


@dataclass(frozen=True)
class Opening:
    """A hole in a wall."""

    semantic_id: int
    kind: str  # "door", "archway", "front door" (which is shut) or "window".
    rooms: tuple[int, ...]  # Indices into the house's rooms: one if it is in an outer wall, otherwise two.
    footprint: Rectangle  # From one face of the wall to the other.
    turn: int  # It faces the first of its rooms.
    bottom: float
    top: float
    leaf: Leaf | None = None  # In the first of its rooms.


@dataclass(frozen=True)
class Item:
    """A piece of furniture or a small object.

    Attributes:
        semantic_id: The id of its triangles.
        category: What one would call it, such as "coffee table".
        color: An everyday word for its main colour, if one fits.
        room: An index into the house's rooms.
        footprint: Its extent seen from above.
        bottom: The height of its lowest point above the ground floor.
        top: The height of its highest point.
        turn: Which way it faces, in quarter turns to the left from +Z.
        style: Which of its category's designs it has.
        paints: Its main colour and that of its lesser parts.
    """

    semantic_id: int
    category: str
    color: str | None
    room: int
    footprint: Rectangle
    bottom: float
    top: float
    turn: int = 0
    style: int = 0
    paints: tuple[Rgb, Rgb] = ((255, 255, 255), (255, 255, 255))


@dataclass(frozen=True)
class House:
    """A generated house, without its triangles.

    Attributes:
        seeds: The seeds that it was built from.
        rooms: Its rooms, on all storeys.
        stairs: Its flights of stairs.
        furniture: Its furniture.
        objects: Its small objects.
        openings: Its doors, archways and windows.
        joinery: The colour of its doors.
    """

    seeds: HouseSeeds
    rooms: tuple[Room, ...]
    stairs: tuple[Stairs, ...]
    furniture: tuple[Item, ...]
    objects: tuple[Item, ...]
    openings: tuple[Opening, ...] = ()
    joinery: Rgb = (245, 243, 238)

    @property
    def semantic_labels(self) -> dict[int, str]:
        """The name of every semantic id in the house's mesh."""
        return {
            **{room.semantic_id: room.kind for room in self.rooms},
            **{flight.semantic_id: "stairs" for flight in self.stairs},
            **{opening.semantic_id: "window" if opening.kind == "window" else "door" for opening in self.openings},
            **{item.semantic_id: item.category for item in self.furniture + self.objects},
        }


class Frame(NamedTuple):
    """A thing's own coordinates: it faces +Z, and +X is to the right of someone who looks at it."""

    x: float
    z: float
    turn: int

    def point(self, x: float, z: float) -> tuple[float, float]:
        sine, cosine = FACINGS[self.turn]
        return self.x + x * cosine + z * sine, self.z + z * cosine - x * sine

    def moved(self, x: float, z: float = 0.0, turn: int = 0) -> "Frame":
        return Frame(*self.point(x, z), (self.turn + turn) % 4)

    def to_world(self, min_x: float, min_z: float, max_x: float, max_z: float) -> Rectangle:
        x, z, turn = self
        if turn == 0:
            return Rectangle(x + min_x, z + min_z, x + max_x, z + max_z)
        if turn == 1:
            return Rectangle(x + min_z, z - max_x, x + max_z, z - min_x)
        if turn == 2:
            return Rectangle(x - max_x, z - max_z, x - min_x, z - min_z)
        return Rectangle(x - max_z, z + min_x, x - min_z, z + max_x)

    def to_local(self, area: Rectangle) -> Rectangle:
        back = Frame(0, 0, -self.turn % 4)
        return back.to_world(area.min_x - self.x, area.min_z - self.z, area.max_x - self.x, area.max_z - self.z)

    def around(self, width: float, depth: float) -> Rectangle:
        return self.to_world(-width / 2, -depth / 2, width / 2, depth / 2)


def width_and_depth(area: Rectangle, turn: int) -> tuple[float, float]:
    """To the millimetre, so that equal things measure the same wherever they stand."""
    along_x, along_z = round((area.max_x - area.min_x) * 1000) / 1000, round((area.max_z - area.min_z) * 1000) / 1000
    return (along_z, along_x) if turn % 2 else (along_x, along_z)


class Wall(NamedTuple):
    """One side of a room."""

    frame: Frame  # In the middle of the wall, facing the room.
    length: float
    room_depth: float


def wall_of(interior: Rectangle, turn: int) -> Wall:
    length, depth = width_and_depth(interior, turn)
    return Wall(Frame(*interior.centre, turn).moved(0, -depth / 2), length, depth)
