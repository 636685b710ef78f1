"""Kitchen units and appliances."""

from navarena_gym.scenes.houses.categories import Size
from navarena_gym.scenes.houses.joinery import centred, divide, fronts, hollow, tap
from navarena_gym.scenes.houses.materials import DARK, DARK_GLASS, MAIN, SECOND_WOOD, STEEL, STONE, Material
from navarena_gym.scenes.houses.shapes import CORNERS, SIDES, Builder

_WORKTOP = (0.86, 0.9)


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
