"""What a house consists of, without its triangles. Metres, Y up; the ground floor is at height 0."""

from dataclasses import dataclass
from typing import NamedTuple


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


@dataclass(frozen=True)
class Room:
    semantic_id: int  # Of its floor, walls and ceiling.
    kind: str  # As one would say it: "living room".
    storey: int
    floor_height: float
    area: Rectangle  # To the middle of its walls, so that the rooms of a storey leave no gap.


@dataclass(frozen=True)
class Stairs:
    """One straight flight."""

    semantic_id: int
    area: Rectangle
    bottom: tuple[float, float, float]  # The middle of each end.
    top: tuple[float, float, float]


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


@dataclass(frozen=True)
class House:
    seeds: HouseSeeds
    rooms: tuple[Room, ...]
    stairs: tuple[Stairs, ...]
    furniture: tuple[Item, ...]
    objects: tuple[Item, ...]
