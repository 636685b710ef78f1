"""Local coordinates that differ from the world's by quarter turns, which need no trigonometry."""

from typing import NamedTuple

from navarena_gym.scenes.houses.model import Rectangle

# Where +Z points after each number of turns, as (x, z).
FACINGS = ((0, 1), (1, 0), (0, -1), (-1, 0))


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
