"""The floor, walls and ceiling of a room, as shapes in the world's frame.

Floors and ceilings run on to the middle of the walls, and frames overlap the edges of every hole, so nothing can
show through a seam.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from navarena_gym.scenes.houses import palette
from navarena_gym.scenes.houses.model import CEILING_HEIGHT, HALF_WALL, HEAD_HEIGHT, Finish, House, Rectangle
from navarena_gym.scenes.houses.openings import HIGH_SILL, LOW_SILL
from navarena_gym.scenes.houses.shapes import GLOW, NORMAL, TINT, UV, Shape
from navarena_gym.scenes.houses.textures import texture_id, texture_span

# Light is baked into vertices. The floor has the most, for the shadows of the furniture.
_FLOOR_SPACING, _SPACING = 0.2, 0.4
_LIT_HEIGHTS = (0.0, 0.3, 0.6, LOW_SILL, HIGH_SILL, 1.4, 1.6, 1.85, HEAD_HEIGHT, 2.35, CEILING_HEIGHT)
_TRIM, _CEILING = Finish(None, palette.TRIM), Finish(None, (250, 248, 244))

# A moulding is a line of points, each a distance from the wall and a height.
Profile = Sequence[tuple[float, float]]
_SKIRTING = ((0.016, 0.0), (0.016, 0.095), (0.0, 0.11))
_CORNICE = ((0.0, CEILING_HEIGHT - 0.07), (0.06, CEILING_HEIGHT))


class Shell:
    """`lit` divides the surfaces finely and gives them their attributes."""

    def __init__(self, house: House, index: int, lit: bool) -> None:
        self._room = room = house.rooms[index]
        self._lit = lit
        self._openings = [opening for opening in house.openings if index in opening.rooms]
        self._wells = [flight.area for flight in house.stairs if room.area.contains(flight.area)]
        self._outline = self._trace_outline()

    def floor_and_walls(self) -> Iterator[Shape]:
        room = self._room
        yield self._level(room.floor, 0.0, _FLOOR_SPACING, self._wells if room.storey else [])
        sills = {round(opening.bottom - room.floor_height, 3) for opening in self._openings}
        needed = {0.0, room.wainscot_height, HEAD_HEIGHT, CEILING_HEIGHT, *sills}
        heights = _LIT_HEIGHTS if self._lit else sorted(needed)
        yield self._band(room.walls, [(0.0, height) for height in heights if height >= room.wainscot_height])
        if room.wainscot:
            yield self._band(room.wainscot, [(0.0, height) for height in heights if height <= room.wainscot_height])

    def ceiling_and_mouldings(self) -> Iterator[Shape]:
        room = self._room
        yield self._level(_CEILING, CEILING_HEIGHT, _SPACING, [] if room.storey else self._wells)
        yield self._band(_TRIM, _SKIRTING)
        if room.storey or not self._wells:
            yield self._band(_TRIM, _CORNICE)
        if room.wainscot:
            top = room.wainscot_height
            yield self._band(_TRIM, ((0.0, top - 0.04), (0.014, top - 0.03), (0.014, top - 0.008), (0.0, top)))

    def _cuts(self, low: float, high: float, spacing: float, edges: list[float]) -> list[float]:
        count = math.ceil((high - low) / spacing - 0.01) if self._lit else 1
        even = (low + (high - low) * index / count for index in range(count + 1))
        return sorted({round(cut * 1000) / 1000 for cut in (*even, *edges)})

    def _trace_outline(self) -> np.ndarray:
        """Rows of x, z, the wall's normal in x and z, and the distance along it. Each corner appears twice."""
        area, rows = self._room.area, []
        for edge, forwards in ((1, 1), (2, 1), (3, -1), (0, -1)):
            along, line, inwards = 1 - edge % 2, area[edge], 1 if edge < 2 else -1
            holes = [each.footprint for each in self._openings if abs(each.footprint.centre[1 - along] - line) < 0.01]
            ends = [end for hole in holes for end in hole[along::2]]
            for cut in self._cuts(area[along], area[along + 2], _SPACING, ends)[::forwards]:
                rows.append((line, cut, inwards, 0, cut) if along else (cut, line, 0, inwards, cut))
        return np.array(rows)

    def _band(self, finish: Finish, profile: Profile) -> Shape:
        """A profile swept round the room, except across its openings."""
        room, outline = self._room, self._outline
        insets, heights = np.array(profile).T
        points = np.empty((len(outline), len(profile), 3))
        for axis in (0, 1):
            low, high = room.area[axis] + HALF_WALL + insets, room.area[axis + 2] - HALF_WALL - insets
            points[..., 2 * axis] = np.minimum(np.maximum(outline[:, axis, None], low), high)
        points[..., 1] = heights + room.floor_height
        x, z = (outline[1:, :2] + outline[:-1, :2]).T / 2
        y = (heights[1:] + heights[:-1]) / 2 + room.floor_height
        kept = np.repeat((outline[1:, 2] == outline[:-1, 2])[:, None], len(y), axis=1)
        for opening in self._openings:
            kept[_inside(opening.footprint, x, z)] &= (y < opening.bottom) | (y > opening.top)
        shape = self._sheet(finish, points, kept, flipped=True)
        if self._lit:
            attributes, span = shape.attributes.reshape(*points.shape[:2], -1), texture_span(finish.texture)
            attributes[..., 0], attributes[..., 2] = outline[:, 2, None], outline[:, 3, None]
            attributes[..., UV.start], attributes[..., UV.start + 1] = outline[:, 4, None] / span, -heights / span
        return shape

    def _level(self, finish: Finish, height: float, spacing: float, holes: list[Rectangle]) -> Shape:
        area = self._room.area
        xs, zs = (
            np.array(self._cuts(area[axis], area[axis + 2], spacing, [end for hole in holes for end in hole[axis::2]]))
            for axis in (0, 1)
        )
        zs = zs[::-1] if height else zs  # Which turns a ceiling to face down.
        points = np.empty((len(xs), len(zs), 3))
        points[..., 0], points[..., 1], points[..., 2] = xs[:, None], self._room.floor_height + height, zs
        kept = np.ones((len(xs) - 1, len(zs) - 1), bool)
        for hole in holes:
            kept &= ~_inside(hole, (xs[1:, None] + xs[:-1, None]) / 2, (zs[1:] + zs[:-1]) / 2)
        shape = self._sheet(finish, points, kept, flipped=False)
        if self._lit:
            shape.attributes[:, NORMAL] = 0, -1 if height else 1, 0
            shape.attributes[:, UV] = shape.vertices[:, ::2] / texture_span(finish.texture)
        return shape

    def _sheet(self, finish: Finish, points: np.ndarray, kept: np.ndarray, flipped: bool) -> Shape:
        """Two triangles for each kept cell of a grid of points."""
        stride = points.shape[1]
        rows, columns = np.nonzero(kept)
        corners = np.array([0, 1, stride + 1, 0, stride + 1, stride])
        triangles = ((rows * stride + columns)[:, None] + corners[:: -1 if flipped else 1]).reshape(-1, 3)
        attributes = np.zeros((points.size // 3 if self._lit else 0, GLOW + 1), np.float32)
        attributes[:, TINT] = finish.tint
        textures = np.full(len(triangles), texture_id(finish.texture), np.int32)
        return Shape(points.reshape(-1, 3), triangles.astype(np.int32), attributes, textures)


def _inside(area: Rectangle, x: np.ndarray, z: np.ndarray) -> np.ndarray:
    return (area.min_x < x) & (x < area.max_x) & (area.min_z < z) & (z < area.max_z)
