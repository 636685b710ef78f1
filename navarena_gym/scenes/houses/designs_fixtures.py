"""Kitchen units, appliances and bathroom fixtures."""

from navarena_gym.scenes.houses.categories import Size
from navarena_gym.scenes.houses.shapes import (
    CLOTH,
    CORNERS,
    DARK,
    DARK_GLASS,
    GLASS,
    LINEN,
    MAIN,
    SECOND_WOOD,
    SIDES,
    STEEL,
    STONE,
    Builder,
    Material,
    centred,
    divide,
    fronts,
    hollow,
    tap,
)

_WORKTOP = (0.86, 0.9)

_WATER = Material((168, 208, 224))


def _base_unit(shape: Builder, width: float, depth: float, drawers: int) -> None:
    face, doors = depth / 2 - 0.035, round(width / 0.5)
    shape.box(MAIN.darker(0.4), width, (0, 0.1), (-depth / 2, face - 0.05))
    shape.box(MAIN.darker(0.92), width, (0.1, _WORKTOP[0]), (-depth / 2, face), open_top=True)
    fronts(shape, MAIN, centred(width), (0.1, 0.69), face, 1 if drawers else doors, 2 * drawers, framed=not drawers)
    fronts(shape, MAIN, centred(width), (0.69, 0.855), face, 1 if drawers else doors, 1)


def counter(shape: Builder, size: Size, style: int) -> None:
    width, depth, _ = size
    _base_unit(shape, width, depth, style)
    shape.box(SECOND_WOOD, width, _WORKTOP, depth)


def kitchen_island(shape: Builder, size: Size, style: int) -> None:
    width, depth, _ = size
    _base_unit(shape, width - 0.08, depth - 0.06, style)
    shape.box(STONE, width, _WORKTOP, depth)


def sink(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    _base_unit(shape, width, depth, drawers=0)
    shape.box(SECOND_WOOD, width, _WORKTOP, depth, open_top=True)
    top, rim = _WORKTOP[1], (centred(width - 0.14), (-0.24, 0.25))
    hollow(
        shape, SECOND_WOOD, STEEL, (centred(width), centred(depth)), (centred(width - 0.2), (-0.16, 0.22)), (0.74, top)
    )
    shape.box(STEEL, rim[0], (top, top + 0.012), rim[1], open_top=True)
    hollow(shape, STEEL, STEEL.darker(0.7), rim, (centred(width - 0.22), (-0.15, 0.21)), (0.76, top + 0.012))
    tap(shape, 0, (top, height), -0.2, 0.19)


def stove(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    face, top = depth / 2 - 0.04, _WORKTOP[1]
    shape.box(MAIN, width, (0, top - 0.02), (-depth / 2, face))
    shape.box(DARK, width, (top - 0.02, top), (0.05 - depth / 2, face + 0.01))
    shape.box(MAIN, width, (top - 0.02, height), (-depth / 2, 0.05 - depth / 2))
    shape.panel(DARK, width - 0.04, (0.17, 0.73), face + 0.002)
    shape.panel(Material((120, 104, 88), texture="sheen"), width - 0.2, (0.28, 0.58), face + 0.005)
    shape.box(STEEL, width - 0.1, (0.66, 0.685), (face, face + 0.04))
    for left, right in divide(centred(width - 0.08), 4):
        shape.lathe(DARK, [(0.022, 0), (0.02, 0.025), (0, 0.025)], ((left + right) / 2, 0.8, face), 6, (0, 0, 1))
    for across, along in CORNERS:
        burner = [(0.085, 0), (0.075, 0.018), (0.045, 0.018), (0, 0.03)]
        shape.lathe(STEEL.darker(0.6), burner, (across * width / 4, top, along * 0.125), 8)


def cooker_hood(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    back = -depth / 2
    shape.box(MAIN, width, (0.001, 0.05), depth)
    shape.box(MAIN.darker(0.92), 0.26, (0.26, height), (back, back + 0.24))
    low = [(-width / 2, 0.05, back), (-width / 2, 0.05, -back), (width / 2, 0.05, -back), (width / 2, 0.05, back)]
    high = [(-0.13, 0.26, back), (-0.13, 0.26, back + 0.24), (0.13, 0.26, back + 0.24), (0.13, 0.26, back)]
    for index in range(4):
        shape.face(MAIN, low[index - 1], low[index], high[index], high[index - 1])


def wall_cabinet(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    shape.box(MAIN.darker(0.92), width, (0.001, height), (-depth / 2, depth / 2 - 0.03))
    fronts(shape, MAIN, centred(width), (0.001, height), depth / 2 - 0.03, round(width / 0.5), framed=True)


def fridge(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    face = depth / 2 - 0.04
    shape.box(MAIN.darker(0.85), width - 0.01, (0, height - 0.005), (-depth / 2, face - 0.05))
    if width > 0.8:
        for side in SIDES:
            shape.cushion(MAIN, (side * 0.003, side * width / 2), (0.06, height), (face - 0.06, face), 0.015)
            shape.box(STEEL.darker(0.55), centred(0.022, side * 0.045), (0.7, 1.45), (face, face + 0.04))
        shape.panel(DARK_GLASS, (-0.35, -0.14), (1.0, 1.34), face + 0.002)
        return
    split = height * (0.68 if style else 0.38)
    for door, grip in (((0.06, split - 0.005), split - 0.22), ((split + 0.005, height), split + 0.22)):
        shape.cushion(MAIN, width, door, (face - 0.06, face), 0.018)
        shape.box(STEEL.darker(0.55), centred(0.024, 0.07 - width / 2), centred(0.32, grip), (face, face + 0.04))
    shape.panel(Material((250, 236, 150)), (0.06, 0.16), (height - 0.34, height - 0.22), face + 0.002)


def washing_machine(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    face = depth / 2 - 0.04
    shape.cushion(MAIN, width, (0, height), (-depth / 2, face), 0.012)
    shape.lathe(STEEL, [(0.21, 0), (0.195, 0.04), (0.15, 0.03)], (0, 0.42, face), 16, (0, 0, 1))
    shape.disc(DARK_GLASS, (0, 0.42, face + 0.03), 0.152, sides=16)
    shape.panel(MAIN.darker(0.75), (-0.26, -0.09), (0.73, 0.81), face + 0.002)
    shape.panel(DARK, (0.1, 0.25), (0.745, 0.795), face + 0.002)
    shape.lathe(STEEL.darker(), [(0.035, 0), (0.03, 0.025), (0, 0.025)], (0, 0.77, face), 8, (0, 0, 1))


def bathtub(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    rim = 0.56
    if style:
        radius = width / 2
        outside = [(0.66 * radius, 0.0), (0.8 * radius, 0.1), (0.94 * radius, rim - 0.04), (radius, rim)]
        shape.lathe(MAIN, [*outside, (0.9 * radius, rim + 0.01)], sides=16, squash=depth / width)
        shape.lathe(
            MAIN.darker(0.86), [(0.9 * radius, rim + 0.01), (0.8 * radius, 0.43)], sides=16, squash=depth / width
        )
        shape.lathe(_WATER, [(0.8 * radius, 0.43), (0, 0.43)], sides=16, squash=depth / width)
    else:
        shape.box(MAIN.darker(0.94), width - 0.04, (0, rim - 0.05), depth - 0.04, open_top=True)
        shape.box(MAIN, width, (rim - 0.05, rim), depth, open_top=True)
        inner = centred(width - 0.16), (0.1 - depth / 2, depth / 2 - 0.07)
        hollow(shape, MAIN, MAIN.darker(0.86), (centred(width), centred(depth)), inner, (0.22, rim))
        shape.mat(_WATER, width - 0.12, 0.43, depth - 0.1)
    tap(shape, 0, (rim, height), 0.035 - depth / 2, 0.16)


def shower(shape: Builder, size: Size, style: int) -> None:
    """Nothing is transparent when drawn, so the glass is frosted and reaches only to the chest."""
    width, depth, height = size
    x, z, back = width / 2 - 0.02, depth / 2 - 0.02, 0.03 - depth / 2
    shape.box(MAIN, width, (0, 0.1), depth)
    for across, along in CORNERS:
        shape.rod(STEEL, (across * x, 0.1, along * z), (across * x, height - 0.02, along * z), 0.018)
    for y in (1.25, height - 0.02):
        shape.wire(STEEL, 0.018, (-x, y, -z), (-x, y, z), (x, y, z), (x, y, -z))
    for span in (centred(0.01, -x), centred(0.01, x)):
        shape.box(GLASS, span, (0.1, 1.25), 2 * z)
    for span in divide(centred(2 * x), 2, 0.012):
        shape.box(GLASS, span, (0.1, 1.25), centred(0.01, z - 0.01))
    shape.box(STEEL.darker(0.7), (0.04, 0.06), (0.8, 1.1), (z - 0.01, z + 0.02))
    shape.wire(STEEL.darker(), 0.014, (0, 1.0, back), (0, height - 0.14, back), (0, height - 0.08, back + 0.3))
    shape.lathe(STEEL.darker(), [(0, -0.09), (0.12, -0.09), (0.02, -0.02)], (0, height - 0.07, back + 0.3), 8)


def toilet(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    back, radius = -depth / 2, width / 2 - 0.02
    squash = (depth - 0.2) / 2 / radius
    at = (0, 0, 0.1)
    shape.lathe(
        MAIN.darker(0.92), [(0.13, 0), (0.11, 0.16), (radius - 0.02, 0.32), (radius - 0.01, 0.4)], at, squash=squash
    )
    shape.lathe(MAIN, [(radius, 0.4), (radius, 0.44), (radius * 0.62 * style, 0.445)], at, squash=squash)
    if style:
        shape.lathe(MAIN.darker(0.72), [(radius * 0.62, 0.445), (0.06, 0.32)], at, squash=squash)
        shape.lathe(_WATER, [(0.06, 0.32), (0, 0.32)], at, squash=squash)
        shape.lathe(
            MAIN, [(radius - 0.01, 0), (radius - 0.02, 0.025), (0, 0.03)], (0, 0.61, back + 0.18), axis=(0, 0, 1)
        )
    shape.box(MAIN.darker(0.88), 0.22, (0, 0.42), (back + 0.02, 0.0))
    shape.cushion(MAIN.darker(0.95), width - 0.03, (0.4, height - 0.04), (back, back + 0.18), 0.02)
    shape.cushion(MAIN, width, (height - 0.05, height - 0.01), (back, back + 0.195), 0.012)
    shape.box(STEEL, 0.07, (height - 0.01, height), centred(0.04, back + 0.1))


def washbasin(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    rim, basins = 0.85, round(width / 0.55)
    if style or basins > 1:
        shape.box(DARK, width - 0.1, (0, 0.1), depth - 0.14)
        shape.box(SECOND_WOOD, width - 0.03, (0.1, 0.73), (-depth / 2, depth / 2 - 0.04))
        fronts(shape, SECOND_WOOD, centred(width - 0.04), (0.11, 0.72), depth / 2 - 0.04, 2, 2 * (1 - style))
    else:
        shape.lathe(MAIN.darker(0.92), [(0.13, 0), (0.085, 0.15), (0.09, 0.56), (0.21, 0.73)], (0, 0, -0.02))
    shape.box(MAIN, width, (0.73, rim), depth, open_top=True)
    for left, right in divide(centred(width), basins):
        inner = (left + 0.06, right - 0.06), (0.11 - depth / 2, depth / 2 - 0.04)
        hollow(shape, MAIN, MAIN.darker(0.8), ((left, right), centred(depth)), inner, (0.745, rim))
        tap(shape, (left + right) / 2, (rim, height), 0.06 - depth / 2, 0.14)


def towel_rail(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    x, y = width / 2 - 0.012, height - 0.03
    shape.wire(STEEL, 0.012, (-x, y, 0.006 - depth / 2), (-x, y, 0.015), (x, y, 0.015), (x, y, 0.006 - depth / 2))
    for side in SIDES:
        cloth = LINEN if style and side > 0 else CLOTH
        shape.cushion(cloth, (side * 0.01, side * (x - 0.04)), (0.06 + 0.06 * side, height), (-0.015, 0.045), 0.015)
