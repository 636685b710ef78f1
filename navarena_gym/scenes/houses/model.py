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


class HouseSeeds(NamedTuple):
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
    semantic_id: int  # Of its floor, walls and ceiling.
    kind: str  # As one would say it: "living room".
    storey: int
    floor_height: float
    area: Rectangle  # To the middle of its walls, so that the rooms of a storey leave no gap.
    floor: Finish = _BARE
    walls: Finish = _BARE
    wainscot: Finish | None = None  # Tiles or panels on the lower part of the walls.
    wainscot_height: float = 0.0

    @property
    def interior(self) -> Rectangle:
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
    """A piece of furniture or a small object."""

    semantic_id: int
    category: str  # As one would say it: "coffee table".
    color: str | None  # An everyday word for its main colour, if one fits.
    room: int  # An index into the house's rooms.
    footprint: Rectangle
    bottom: float  # Heights above the ground floor.
    top: float
    turn: int = 0
    style: int = 0  # Which of its category's designs it has.
    paints: tuple[Rgb, Rgb] = ((255, 255, 255), (255, 255, 255))  # Its main colour and that of its lesser parts.


@dataclass(frozen=True)
class House:
    seeds: HouseSeeds
    rooms: tuple[Room, ...]
    stairs: tuple[Stairs, ...]
    furniture: tuple[Item, ...]
    objects: tuple[Item, ...]
    openings: tuple[Opening, ...] = ()
    joinery: Rgb = (245, 243, 238)  # The colour of its doors.

    @property
    def semantic_labels(self) -> dict[int, str]:
        """The name of every semantic id in the house's mesh."""
        return {
            **{room.semantic_id: room.kind for room in self.rooms},
            **{flight.semantic_id: "stairs" for flight in self.stairs},
            **{opening.semantic_id: "window" if opening.kind == "window" else "door" for opening in self.openings},
            **{item.semantic_id: item.category for item in self.furniture + self.objects},
        }


# Each kind of thing counts from a number of its own, so that no id depends on how many there are of another kind.
FIRST_ROOM_ID, STAIRS_ID, FIRST_OPENING_ID, FIRST_FURNITURE_ID, FIRST_OBJECT_ID = 1, 20, 21, 200, 800
