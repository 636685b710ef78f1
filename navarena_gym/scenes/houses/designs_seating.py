"""What one sits or lies on."""

from navarena_gym.scenes.houses.categories import Size
from navarena_gym.scenes.houses.joinery import centred, divide, legs
from navarena_gym.scenes.houses.materials import CLOTH, DARK, LINEN, SECOND, SECOND_CLOTH, SECOND_WOOD, STEEL, WOOD
from navarena_gym.scenes.houses.shapes import SIDES, Builder, circle

_PATTERNED = LINEN._replace(texture="ticking")


def sofa(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    arm, arm_height, base = ((0.18, 0.62, 0.12), (0.11, 0.58, 0.17), (0.22, 0.66, 0.06))[style]
    back, front, inner = -depth / 2, depth / 2, width - 2 * arm
    legs(shape, SECOND_WOOD.darker(), width - 0.08, depth - 0.1, base + 0.02, 0.03)
    shape.box(CLOTH.darker(0.8), inner + 0.06, (base, 0.31), (back + 0.04, front - 0.03))
    shape.cushion(CLOTH.darker(0.88), inner + 0.1, (base, height - 0.08), (back, back + 0.18))
    for side in SIDES:
        shape.cushion(
            CLOTH.darker(0.94), (side * inner / 2, side * width / 2), (base, arm_height), (back + 0.01, front)
        )
    for span in divide(centred(inner), round(inner / 0.7)):
        shape.cushion(CLOTH, span, (0.3, 0.46), (back + 0.2, front))
        shape.cushion(CLOTH, span, (0.44, height), (back + 0.18, back + 0.37), 0.055, lean=0.1)
    for side in SIDES if width > 1.2 else (0,) * style:
        span = centred(0.38, side * (inner / 2 - 0.22))
        shape.cushion(_PATTERNED if style else LINEN, span, (0.45, 0.77), (back + 0.38, back + 0.51), 0.06, lean=0.13)


def bed(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    head, foot = -depth / 2, depth / 2
    legs(shape, SECOND_WOOD, width - 0.06, depth - 0.06, 0.14, 0.04)
    shape.box(SECOND_WOOD, width - 0.04, (0.12, 0.3), (head + 0.02, foot - 0.02))
    if style == 0:
        for span in divide(centred(width), 3):
            shape.cushion(CLOTH.darker(0.75), span, (0.2, height), (head, head + 0.1), 0.03)
    else:
        shape.box(SECOND_WOOD, width, (height - 0.1, height), (head, head + 0.07))
        for span in divide(centred(width), *((1, 0.02) if style == 1 else (7, 0.09))):
            shape.box(SECOND_WOOD.darker(0.9), span, (0, height - 0.1), (head + 0.01, head + 0.05))
    shape.cushion(LINEN, width - 0.1, (0.26, 0.52), (head + 0.07, foot - 0.06), 0.05)
    shape.cushion(CLOTH, width - 0.02, (0.27, 0.57), (head + 0.7, foot - 0.01), 0.07)
    shape.cushion(LINEN, width, (0.3, 0.59), (head + 0.62, head + 0.92), 0.06)
    shape.cushion(_PATTERNED if style else CLOTH.darker(0.7), width, (0.24, 0.585), (foot - 0.62, foot - 0.2), 0.06)
    for left, right in divide(centred(width - 0.16), 2 if width > 1.3 else 1, 0.06):
        shape.cushion(LINEN, (left, right), (0.5, 0.82), (head + 0.22, head + 0.42), 0.08, lean=0.14)
        shape.cushion(
            CLOTH, centred(0.38, (left + right) / 2), (0.5, 0.74), (head + 0.42, head + 0.55), 0.055, lean=0.1
        )


def chair(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    back, post = 0.025 - depth / 2, width / 2 - 0.025
    for x in (-post, post):
        shape.rod(WOOD, (x, 0, depth / 2 - 0.03), (x, 0.43, depth / 2 - 0.04), 0.016, 0.024)
        shape.wire(WOOD, 0.022, (x, 0, back), (x, 0.44, back + 0.04), (x, height - 0.03, back))
    shape.box(SECOND_CLOTH if style else WOOD, width, (0.42, 0.465), (back + 0.03, depth / 2))
    if style == 2:
        shape.cushion(SECOND_CLOTH, width, (0.58, height), (back + 0.01, back + 0.07), 0.02, lean=0.03)
        return
    shape.box(WOOD, width, (height - 0.08, height), centred(0.046, back))
    if style:
        shape.box(WOOD, 2 * post, (0.62, 0.68), centred(0.02, back + 0.02))
    for x in () if style else (-0.1, 0, 0.1):
        shape.rod(WOOD, (x, 0.46, back + 0.045), (x, height - 0.07, back), 0.012)


def office_chair(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    for x, z in circle(6):
        end = x * (width / 2 - 0.03), z * (width / 2 - 0.03)
        shape.rod(DARK, (0, 0.13, 0), (end[0], 0.06, end[1]), 0.026, 0.018)
        shape.rod(DARK, (end[0], 0, end[1]), (end[0], 0.08, end[1]), 0.026)
    shape.rod(STEEL, (0, 0.1, 0), (0, 0.44, 0), 0.028, sides=6)
    shape.cushion(CLOTH, width - 0.1, (0.42, 0.51), (-0.22, depth / 2 - 0.03), 0.035)
    shape.cushion(CLOTH, width - 0.14, (0.58, height), (-0.23, -0.16), 0.03, lean=0.05)
    shape.wire(DARK, 0.025, (0, 0.42, -0.1), (0, 0.44, -0.24), (0, 0.75, -0.255))
    for side in SIDES:
        x = side * (width / 2 - 0.03)
        shape.wire(DARK, 0.02, (x - side * 0.04, 0.45, 0.1), (x, 0.68, 0.12), (x, 0.68, -0.14))


def stool(shape: Builder, size: Size, style: int) -> None:
    width, _, height = size
    legs(shape, SECOND, width - 0.08, width - 0.08, height - 0.04, 0.02)
    rung = width / 2 - 0.068
    shape.wire(SECOND, 0.01, *((x * rung, 0.24, z * rung) for x, z in ((1, 1), (1, -1), (-1, -1), (-1, 1), (1, 1))))
    shape.lathe(WOOD, [(0, height - 0.05), (width / 2, height - 0.05), (width / 2, height), (0, height)])


def bench(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    legs(shape, SECOND_WOOD, width - 0.04, depth - 0.04, height - 0.1, 0.03)
    shape.box(SECOND_WOOD, width - 0.02, (height - 0.13, height - 0.07), depth - 0.02)
    shape.cushion(CLOTH, width, (height - 0.08, height), depth, 0.025)
    if style:
        shape.box(SECOND_WOOD, width - 0.1, (0.12, 0.145), depth - 0.1)
