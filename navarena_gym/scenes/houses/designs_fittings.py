"""The shapes of doors, windows and stairs."""

from navarena_gym.scenes.houses.categories import Size
from navarena_gym.scenes.houses.model import CEILING_HEIGHT
from navarena_gym.scenes.houses.plan import RISERS, TREAD
from navarena_gym.scenes.houses.shapes import BRASS, MAIN, SECOND_WOOD, SIDES, STEEL, TRIM, Builder, Material, Point

_LINING, _CASING, _PROUD = 0.025, 0.07, 0.025
_RAIL_HEIGHT = 0.92
_PANELLING = TRIM._replace(texture="panels")


def _casing(shape: Builder, size: Size) -> None:
    """Lines the top and sides of an opening, and covers the cut edges of the wall."""
    width, depth, height = size
    through = depth + 2 * _PROUD
    for side in SIDES:
        shape.box(TRIM, (side * (width / 2 - _LINING), side * (width / 2 + _CASING)), (0, height - _LINING), through)
    shape.box(TRIM, width + 2 * _CASING, (height - _LINING, height + _CASING), through)


def doorway(shape: Builder, size: Size, style: int) -> None:
    _casing(shape, size)
    shape.box(SECOND_WOOD.darker(0.85), size[0], (0, 0.006), size[1] + 0.02)


def door_leaf(shape: Builder, size: Size, style: int) -> None:
    width, _, height = size
    shape.box(MAIN, width, (0.01, height), 0.04)
    for face in SIDES:
        for side in SIDES:
            for low, high in ((0.2, 0.82), (1.04, height - 0.16)):
                _sunk_panel(shape, sorted((side * 0.05, side * (width / 2 - 0.12))), (low, high), face)
        x = width / 2 - 0.07
        shape.wire(STEEL, 0.012, (x, 0.96, face * 0.02), (x, 0.96, face * 0.056), (x - 0.12, 0.96, face * 0.056))


def _sunk_panel(shape: Builder, x: list[float], y: tuple[float, float], face: int) -> None:
    for material, inset, z in ((MAIN.darker(0.8), 0.0, 0.022), (MAIN.darker(0.96), 0.022, 0.025)):
        left, right, low, high = x[0] + inset, x[1] - inset, y[0] + inset, y[1] - inset
        corners = [(left, low), (right, low), (right, high), (left, high)][::face]
        shape.face(material, *((*corner, face * z) for corner in corners))


def front_door(shape: Builder, size: Size, style: int) -> None:
    width, _, height = size
    doorway(shape, size, style)
    shape.box(MAIN.darker(0.94), width, (0, height), 0.04)
    for side in SIDES:
        span = sorted((side * 0.04, side * (width / 2 - 0.16)))
        _sunk_panel(shape, span, (0.2, 0.8), 1)
        shape.panel(Material((226, 240, 250), texture="sheen", glow=1.0), (span[0], span[1]), (1.2, 1.9), 0.023)
    shape.box(BRASS, 0.28, (0.94, 1.01), (0.02, 0.03))
    shape.ball(BRASS, (width / 2 - 0.12, 0.98, 0.05), 0.03, sides=6)


def window(shape: Builder, size: Size, style: int) -> None:
    """`style` is odd for a low glazing bar, chooses the stretch of landscape outside, and is 6 or more upstairs."""
    width, depth, height = size
    back = -depth / 2
    _casing(shape, size)
    shape.box(TRIM, width + 2 * _CASING + 0.01, (-0.035, 0.004), (back - _PROUD, depth / 2 + _PROUD + 0.005))
    left, right, horizon = style / 6, style / 6 + width / 2.6, 0.98 if style < 6 else 0.74
    corners = [(-width / 2, 0, back), (width / 2, 0, back), (width / 2, height, back), (-width / 2, height, back)]
    uvs = [(left, horizon), (right, horizon), (right, 0.02), (left, 0.02)]
    shape.face(Material(texture="outside", glow=1.0), *corners, uvs=uvs)
    sash, panes = TRIM.darker(0.93), 3 if width > 1.6 else 2
    for index in range(panes + 1):
        x = (width - 0.09) * (index / panes - 0.5)
        shape.panel(sash, (x - 0.024, x + 0.024), (0, height), back + 0.012)
    for y, half in ((0.025, 0.025), (height - 0.045, 0.025), (height * (0.5 if style % 2 else 0.7), 0.012)):
        shape.panel(sash, width, (y - half, y + half), back + 0.006)


def stairs(shape: Builder, size: Size, style: int) -> None:
    """They rise towards +X if `style` is 1, and towards -X if it is -1. The wall is behind them."""
    run, width, height = size
    riser, rail_z = height / RISERS, width / 2 - 0.04
    for step in range(RISERS - 1):
        near, far, top = style * (step * TREAD - run / 2), style * ((step + 1) * TREAD - run / 2), (step + 1) * riser
        shape.box(_PANELLING, (near, far), (0, top - 0.03), width, open_top=True)
        shape.panel(TRIM, (near, far), (0, 0.11), width / 2 + 0.004)
        shape.face(TRIM, *_riser(near - style * 0.003, width, (top - riser, top - 0.03))[::style])
        shape.box(SECOND_WOOD, (near - style * 0.015, far), (top - 0.03, top), (-width / 2, width / 2 + 0.015))
        for share in (0.25, 0.75):
            x = near + (far - near) * share
            shape.rod(TRIM, (x, top, rail_z), (x, top + _RAIL_HEIGHT + (share - 0.5) * riser, rail_z), 0.018)
    foot, head = style * (0.04 - run / 2), style * run / 2
    rail = (foot, riser * 0.64 + _RAIL_HEIGHT, rail_z), (head, height - riser / 2 + _RAIL_HEIGHT, rail_z)
    shape.rod(SECOND_WOOD.darker(0.75), *rail, 0.034, sides=6)
    _newel(shape, foot, riser, rail_z)
    _newel(shape, head + style * 0.03, height, rail_z + 0.04)
    _stairwell(shape, size, style)


def _riser(x: float, width: float, y: tuple[float, float]) -> list[Point]:
    return [(x, y[0], -width / 2), (x, y[0], width / 2), (x, y[1], width / 2), (x, y[1], -width / 2)]


def _newel(shape: Builder, x: float, y: float, z: float) -> None:
    shape.box(TRIM, (x - 0.045, x + 0.045), (y, y + 1.02), (z - 0.045, z + 0.045))
    shape.box(SECOND_WOOD.darker(0.75), (x - 0.058, x + 0.058), (y + 1.02, y + 1.06), (z - 0.058, z + 0.058))


def _stairwell(shape: Builder, size: Size, style: int) -> None:
    """The boards that cover the cut edges of the upper floor, and the rail that guards the drop."""
    run, width, height = size
    slab, foot, front = (CEILING_HEIGHT - 0.02, height + 0.004), -style * (run / 2 + 0.03), width / 2 + 0.03
    shape.box(TRIM, run + 0.14, slab, (width / 2 - 0.01, width / 2 + 0.07))
    shape.box(TRIM, run - 0.02, slab, (-width / 2 - 0.02, -width / 2 + 0.02))
    for end in SIDES:
        shape.box(TRIM, (end * (run / 2 - 0.01), end * (run / 2 + 0.07)), slab, (-width / 2 - 0.02, width / 2 - 0.01))
    _newel(shape, foot, height, front)
    for (start_x, start_z), (end_x, end_z), count in (
        ((foot, front), (-foot, front), 30),
        ((foot, front), (foot, -width / 2), 9),
    ):
        top = height + _RAIL_HEIGHT
        shape.rod(SECOND_WOOD.darker(0.75), (start_x, top, start_z), (end_x, top, end_z), 0.034, sides=6)
        for index in range(1, count):
            x, z = start_x + (end_x - start_x) * index / count, start_z + (end_z - start_z) * index / count
            shape.rod(TRIM, (x, height, z), (x, top, z), 0.018)
