"""Seats, beds, tables, cupboards and shelves."""

from navarena_gym.scenes.houses.categories import Size
from navarena_gym.scenes.houses.shapes import (
    CLOTH,
    CORNERS,
    DARK,
    LINEN,
    MAIN,
    SECOND,
    SECOND_CLOTH,
    SECOND_WOOD,
    SIDES,
    STEEL,
    WOOD,
    Builder,
    Material,
    centred,
    circle,
    divide,
    fronts,
    legs,
)

_PATTERNED = LINEN._replace(texture="ticking")

_SPINES = Material(texture="spines")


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


def table(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    under = height - 0.04
    shape.box(WOOD, width, (under, height), depth)
    if style == 1:
        legs(shape, WOOD.darker(0.85), width - 0.08, depth - 0.06, under, 0.034)
        return
    frame, thickness = (DARK, 0.025) if style else (WOOD.darker(0.85), 0.055)
    for across, along in CORNERS:
        x, z = across * (width / 2 - 0.055), along * (depth / 2 - 0.055)
        shape.box(frame, centred(thickness, x), (0, under), centred(thickness, z))
    shape.box(frame.darker(0.9), width - 0.1, (under - thickness, under), depth - 0.1)
    if depth < 0.7:
        shape.box(WOOD.darker(0.8), width - 0.1, (0.13, 0.15), depth - 0.1)


def side_table(shape: Builder, size: Size, style: int) -> None:
    width, _, height = size
    shape.lathe(WOOD, [(0, height - 0.03), (width / 2, height - 0.03), (width / 2, height), (0, height)], sides=16)
    if style:
        legs(shape, WOOD.darker(0.85), width * 0.68, width * 0.68, height - 0.03)
    else:
        shape.lathe(WOOD.darker(0.85), [(width * 0.34, 0), (0.03, 0.06), (0.03, height - 0.03)], sides=8)


def desk(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    under, drawers, face = height - 0.035, (width / 2 - 0.42, width / 2 - 0.02), depth / 2 - 0.04
    bottom = 0.42 if style else 0.0
    shape.box(WOOD, width, (under, height), depth)
    shape.box(WOOD.darker(0.9), drawers, (bottom, under), (0.02 - depth / 2, face))
    fronts(shape, WOOD, drawers, (bottom + 0.02, under), face, 1, 3 - style)
    if style:
        legs(shape, DARK, width, depth - 0.02, under)
    else:
        shape.box(WOOD.darker(0.9), (0.02 - width / 2, 0.055 - width / 2), (0, under), depth - 0.06)
        shape.box(WOOD.darker(0.65), width - 0.08, (0.35, under), (0.05 - depth / 2, 0.07 - depth / 2))


def _carcass(shape: Builder, size: Size, on_legs: int) -> tuple[tuple[float, float], tuple[float, float], float]:
    """Returns the width and height of the face to fill, and its depth."""
    width, depth, height = size
    bottom, face = 0.15 if on_legs else 0.06, depth / 2 - 0.03
    if on_legs:
        legs(shape, WOOD.darker(0.7), width - 0.06, depth - 0.1, bottom, 0.028)
    else:
        shape.box(WOOD.darker(0.55), width - 0.06, (0, bottom), depth - 0.1)
    shape.box(WOOD.darker(0.92), width - 0.02, (bottom, height - 0.025), (-depth / 2, face))
    shape.box(WOOD, width, (height - 0.025, height), (-depth / 2, face + 0.018))
    return centred(width - 0.05), (bottom + 0.012, height - 0.032), face


def dresser(shape: Builder, size: Size, style: int) -> None:
    fronts(shape, WOOD, *_carcass(shape, size, style), 1 + (size[0] > 1), 4 - style)


def nightstand(shape: Builder, size: Size, style: int) -> None:
    fronts(shape, WOOD, *_carcass(shape, size, style), 1, 2)


def sideboard(shape: Builder, size: Size, style: int) -> None:
    x, (low, high), face = _carcass(shape, size, style)
    doors = round(size[0] / 0.45)
    fronts(shape, WOOD, x, (low, high - 0.15), face, doors, framed=not style)
    fronts(shape, WOOD, x, (high - 0.15, high), face, doors, 1)


def wardrobe(shape: Builder, size: Size, style: int) -> None:
    x, (low, high), face = _carcass(shape, size, on_legs=False)
    fronts(shape, WOOD, x, (low + 0.36 * style, high), face, round(size[0] / 0.46), framed=True)
    if style:
        fronts(shape, WOOD, x, (low, low + 0.36), face, 1 + (size[0] > 1.2), 2)


def television_stand(shape: Builder, size: Size, style: int) -> None:
    x, y, face = _carcass(shape, size, style)
    left, middle, right = divide(x, 3)
    for span in (left, right):
        fronts(shape, WOOD, span, y, face, 1, 2 - style)
    for low, high in divide(y, 2, 0.024):
        shape.panel(WOOD.darker(0.3), middle, (low, high), face + 0.002)
    shape.bar(DARK, 0.3, (low, low + 0.05), (face, face + 0.01))


def filing_cabinet(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    shape.box(MAIN, width, (0, height), (-depth / 2, depth / 2 - 0.03))
    rows, y = round(height / 0.33), (0.04, height - 0.02)
    fronts(shape, MAIN, centred(width - 0.04), y, depth / 2 - 0.03, 1, rows)
    for _, top in divide(y, rows):
        shape.panel(Material((236, 226, 190)), 0.1, (top - 0.1, top - 0.055), depth / 2 - 0.022)


def bookshelf(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    bays, inner = 1 + (width > 1.2), centred(width - 0.03)
    shape.box(WOOD.darker(0.5), width - 0.02, (0, height - 0.01), (0.005 - depth / 2, 0.02 - depth / 2))
    for index in range(bays + 1):
        shape.box(WOOD, centred(0.03, inner[0] + index * (width - 0.03) / bays), (0, height - 0.03), depth)
    shape.box(WOOD, width, (height - 0.03, height), depth)
    for level, (low, high) in enumerate(divide((0.05, height - 0.03), round(height / 0.37))):
        shape.box(WOOD.darker(0.9), width - 0.04, (low if level else 0, low + 0.025), depth - 0.016)
        for bay, (left, right) in enumerate(divide(inner, bays, 0.04)):
            number = 5 * level + 3 * bay + style + bays
            filled, side = (right - left) * (1.0, 0.62, 0.8, 0.5)[number % 4], SIDES[number // 3 % 2]
            row = (left, left + filled) if side < 0 else (right - filled, right)
            for part, span in enumerate(divide(row, 2)):
                _books(
                    shape, span, (low + 0.025, high - 0.05 - 0.035 * ((number + part) % 3)), depth, number + 7 * part
                )


def _books(shape: Builder, x: tuple[float, float], y: tuple[float, float], depth: float, number: int) -> None:
    (left, right), (low, high), front = x, y, depth / 2 - 0.04
    start = number * 5 % 16 / 16
    end = start + round((right - left) * 24) / 24
    shape.bar(Material((150, 128, 108)), x, y, (0.02 - depth / 2, front))
    corners = ((*at, front + 0.002) for at in ((left, low), (right, low), (right, high), (left, high)))
    shape.face(_SPINES, *corners, uvs=((start, 0.98), (end, 0.98), (end, 0.02), (start, 0.02)))
