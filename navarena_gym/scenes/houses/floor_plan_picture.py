"""Draws a house as an architect would: walls, doors, windows, stairs and furniture from above."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from navarena_gym.scenes.houses.meshing import item_mesh
from navarena_gym.scenes.houses.model import (
    HALF_WALL,
    Frame,
    House,
    Item,
    Opening,
    Rectangle,
    Rgb,
    Room,
    Stairs,
    width_and_depth,
)
from navarena_gym.scenes.houses.plan import RISERS

_INK, _PENCIL, _PAPER, _GLAZING = (44, 48, 56), (128, 132, 140), (255, 255, 255), (196, 226, 246)
_FLOORS = {
    "kitchen": (243, 243, 232),
    "bathroom": (230, 242, 246),
    "hallway": (242, 241, 240),
    "landing": (242, 241, 240),
}
_OTHER_FLOORS = (251, 246, 237)
_OVERHEAD = ("ceiling lamp", "cooker hood", "wall cabinet", "picture", "mirror", "curtain")
_STOREY_NAMES = ("Ground floor", "Upper floor")
_MARGIN, _CAPTION = 0.5, 0.7  # Metres.
_SUPERSAMPLING = 2


def draw_floor_plan(house: House, pixels_per_metre: float = 50) -> Image.Image:
    """Draw a house's storeys side by side, with X to the right and Z down the page.

    Args:
        house: The house, from `build_house`.
        pixels_per_metre: The scale of the picture.
    """
    scale = pixels_per_metre * _SUPERSAMPLING
    storeys = sorted({room.storey for room in house.rooms})
    sheets = [_draw_storey(house, storey, scale, len(storeys) > 1) for storey in storeys]
    picture = Image.new("RGB", (sum(sheet.width for sheet in sheets), sheets[0].height), _PAPER)
    for index, sheet in enumerate(sheets):
        picture.paste(sheet, (sum(earlier.width for earlier in sheets[:index]), 0))
    return picture.reduce(_SUPERSAMPLING)


class _Sheet:
    """Draws in metres."""

    def __init__(self, extent: Rectangle, scale: float) -> None:
        width, height = (round(length * scale) for length in extent.size)
        self.image = Image.new("RGB", (width, height), _PAPER)
        self.pen = ImageDraw.Draw(self.image)
        self.stroke = max(1, round(0.02 * scale))
        self._extent, self._scale = extent, scale

    def pixel(self, x: float, z: float) -> tuple[float, float]:
        return (x - self._extent.min_x) * self._scale, (z - self._extent.min_z) * self._scale

    def rectangle(self, area: Rectangle, fill: Rgb | None, outline: Rgb | None = None) -> None:
        self.pen.rectangle((*self.pixel(*area[:2]), *self.pixel(*area[2:])), fill, outline, self.stroke)

    def line(self, *points: tuple[float, float], color: Rgb = _PENCIL) -> None:
        self.pen.line([self.pixel(*point) for point in points], color, self.stroke)

    def text(self, x: float, z: float, text: str, size: float, halo: Rgb = _PAPER) -> None:
        font = ImageFont.load_default(size * self._scale)
        self.pen.text(self.pixel(x, z), text, _INK, font, "mm", stroke_width=2 * self.stroke, stroke_fill=halo)


def _draw_storey(house: House, storey: int, scale: float, named: bool) -> Image.Image:
    rooms = {index: room for index, room in enumerate(house.rooms) if room.storey == storey}
    left, right = min(room.area.min_x for room in rooms.values()), max(room.area.max_x for room in rooms.values())
    back, front = min(room.area.min_z for room in house.rooms), max(room.area.max_z for room in house.rooms)
    sheet = _Sheet(Rectangle(left, back, right, front + _CAPTION).grown(_MARGIN), scale)
    for room in rooms.values():
        sheet.rectangle(room.area.grown(2.5 * HALF_WALL), _INK)
    for room in rooms.values():
        sheet.rectangle(room.interior, _floor_color(room))
    for flight in house.stairs:
        _draw_stairs(sheet, flight)
    items = [item for item in house.furniture + house.objects if item.room in rooms and item.category not in _OVERHEAD]
    for item in sorted(items, key=lambda item: (item.bottom, item.top)):
        _draw_item(sheet, item)
    for opening in house.openings:
        if opening.rooms[0] in rooms:
            _draw_opening(sheet, opening, _floor_color(rooms[opening.rooms[0]]))
    obstacles = [item.footprint for item in items if item.category != "rug"] + [flight.area for flight in house.stairs]
    for room in rooms.values():
        _label(sheet, room, obstacles)
    base = front + _CAPTION + 0.1
    if named:
        sheet.text((left + right) / 2, base, _STOREY_NAMES[storey], 0.46)
    if not storey:
        sheet.line((left, base - 0.1), (left, base), (left + 1, base), (left + 1, base - 0.1), color=_INK)
        sheet.text(left + 1.5, base - 0.04, "1 m", 0.34)
    return sheet.image


def _floor_color(room: Room) -> Rgb:
    return _FLOORS.get(room.kind, _OTHER_FLOORS)


def _draw_item(sheet: _Sheet, item: Item) -> None:
    """Its own upward faces, from the lowest to the highest, each part outlined where it ends."""
    if item.category == "rug":
        red, green, blue = (round(0.25 * channel + 0.75 * 248) for channel in item.paints[0])
        sheet.rectangle(item.footprint, (red, green, blue))
        return
    mesh = item_mesh(item)
    assert mesh.colors is not None
    corners = mesh.vertices[mesh.triangles]
    facing_up = np.flatnonzero(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 1] > 1e-6)
    heights = corners[..., 1].mean(axis=1)
    outlines = {index: [sheet.pixel(x, z) for x, _, z in corners[index].tolist()] for index in facing_up}
    for outline in outlines.values():
        sheet.pen.line([*outline, outline[0]], _PENCIL, 3 * sheet.stroke)
    for index in sorted(outlines, key=heights.__getitem__):
        color = tuple(round(0.8 * channel + 0.2 * 255) for channel in mesh.colors[mesh.triangles[index]].mean(axis=0))
        sheet.pen.polygon(outlines[index], color)


def _draw_opening(sheet: _Sheet, opening: Opening, floor: Rgb) -> None:
    frame = Frame(*opening.footprint.centre, opening.turn)
    half = width_and_depth(opening.footprint, opening.turn)[0] / 2
    outer = -(HALF_WALL + 0.015) if len(opening.rooms) == 2 else -2.5 * HALF_WALL
    gap = frame.to_world(-half, outer, half, HALF_WALL + 0.015)
    if opening.kind == "window":
        sheet.rectangle(gap, _GLAZING, _INK)
        return
    sheet.rectangle(gap, floor)
    if opening.kind == "front door":
        sheet.rectangle(frame.around(2 * half, 0.07), (176, 120, 76), _INK)
    if opening.leaf:
        leaf = frame.to_local(opening.leaf.footprint)
        side, radius = 1 if leaf.centre[0] > 0 else -1, max(leaf.size)
        angles = np.linspace(0, np.pi / 2 if leaf.size[1] > leaf.size[0] else np.pi * 0.98, 24)
        arc = [
            frame.point(side * (half - radius * np.cos(angle)), HALF_WALL + radius * np.sin(angle)) for angle in angles
        ]
        sheet.line(*arc, color=(190, 192, 198))
        sheet.rectangle(Frame(*opening.leaf.footprint.centre, opening.leaf.turn).around(radius, 0.05), _PENCIL)


def _draw_stairs(sheet: _Sheet, flight: Stairs) -> None:
    frame = Frame(*flight.area.centre, flight.turn)
    run, width = width_and_depth(flight.area, flight.turn)
    sheet.rectangle(flight.area, _PAPER, _INK)
    for x in np.linspace(-run / 2, run / 2, RISERS)[1:-1]:
        sheet.line(frame.point(x, -width / 2), frame.point(x, width / 2))
    tip = flight.direction * (run / 2 - 0.14)
    barbs = [frame.point(tip - flight.direction * 0.3, side * 0.2) for side in (-1, 1)]
    sheet.line(frame.point(-tip, 0), frame.point(tip, 0), barbs[0], frame.point(tip, 0), barbs[1], color=_INK)


def _label(sheet: _Sheet, room: Room, obstacles: list[Rectangle]) -> None:
    """Where it hides least furniture, and otherwise near the middle."""
    size = min(0.44, room.interior.size[0] / (0.56 * len(room.kind)))
    half_width, half_height = 0.27 * size * len(room.kind), 0.6 * size
    (min_x, min_z, max_x, max_z), (middle_x, middle_z) = room.interior, room.interior.centre
    x, z = np.meshgrid(
        np.linspace(min_x + half_width, max_x - half_width, 21), np.linspace(min_z + 0.4, max_z - 0.4, 21)
    )
    cost = 0.04 * np.hypot(x - middle_x, z - middle_z)
    for area in obstacles:
        across = np.minimum(x + half_width, area.max_x) - np.maximum(x - half_width, area.min_x)
        down = np.minimum(z + half_height, area.max_z) - np.maximum(z - half_height, area.min_z)
        cost += np.maximum(across, 0) * np.maximum(down, 0)
    best = cost.argmin()
    sheet.text(x.flat[best], z.flat[best], room.kind.capitalize(), size, _floor_color(room))
