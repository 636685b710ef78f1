"""Lamps, plants, hangings and the other things that finish a room."""

from navarena_gym.scenes.houses.categories import Size
from navarena_gym.scenes.houses.shapes import (
    BRASS,
    BULB,
    CLOTH,
    DARK,
    FLAME,
    GLASS,
    LAMPSHADE,
    MAIN,
    SECOND,
    SECOND_CLOTH,
    SECOND_WOOD,
    SIDES,
    WHITE,
    WOOD,
    Builder,
    Material,
    Point,
    centred,
    circle,
    divide,
)

_SOIL, _BARK = Material((70, 52, 40)), Material((104, 78, 54))


def _lampshade(shape: Builder, radius: float, y: tuple[float, float], taper: float) -> None:
    shape.lathe(LAMPSHADE, [(radius, y[0]), (radius * taper, y[1])])
    shape.disc(BULB, (0, y[0], 0), radius, (0, -1, 0))
    shape.disc(BULB, (0, y[1], 0), radius * taper, (0, 1, 0))


def floor_lamp(shape: Builder, size: Size, style: int) -> None:
    width, _, height = size
    _lampshade(shape, width / 2, (height - 0.3, height), 0.92 if style else 0.62)
    if style:
        for x, z in circle(3):
            shape.rod(
                SECOND_WOOD.darker(), (x * (width / 2 - 0.02), 0, z * (width / 2 - 0.02)), (0, height - 0.2, 0), 0.016
            )
    else:
        shape.lathe(DARK, [(0.14, 0), (0.13, 0.025), (0.013, 0.04), (0.013, height - 0.16)], sides=8)


def table_lamp(shape: Builder, size: Size, style: int) -> None:
    width, _, height = size
    _lampshade(shape, width / 2, (height * 0.55, height), 0.9 if style else 0.6)
    stem = [(0.07, 0), (0.012, 0.03)] if style else [(0.04, 0), (0.075, 0.08), (0.05, 0.16), (0.012, 0.2)]
    shape.lathe(BRASS if style else SECOND, [*stem, (0.012, height * 0.75)], sides=8)


def ceiling_lamp(shape: Builder, size: Size, style: int) -> None:
    width, _, height = size
    shape.lathe(SECOND, [(0.008, height * 0.3), (0.008, height - 0.05), (0.06, height)], sides=6)
    if style == 0:
        _lampshade(shape, width / 2, (0, height * 0.55), 0.94)
    elif style == 1:
        shape.lathe(SECOND, [(width / 2, 0), (width * 0.36, height * 0.36), (0.01, height * 0.6)])
        shape.lathe(BULB, [(0, 0), (width / 2, 0)])
    else:
        for x, z in circle(3):
            end = (x * (width / 2 - 0.075), 0.075, z * (width / 2 - 0.075))
            shape.rod(SECOND, (0, height * 0.4, 0), end, 0.009)
            shape.lathe(LAMPSHADE, [(0, -0.075), (0.075, -0.075), (0.035, 0.05), (0, 0.05)], end, 6)


def leaf(shape: Builder, material: Material, start: Point, tip: Point, width: float, arch: float) -> None:
    """Folded along its rib, which rises by `arch` in the middle."""
    x, z = tip[0] - start[0], tip[2] - start[2]
    scale = width / 2 / (abs(x) + abs(z))
    rib = [a + (b - a) * 0.5 + arch * (axis == 1) for axis, (a, b) in enumerate(zip(start, tip))]
    for side in SIDES:
        edge = rib[0] - side * z * scale, rib[1] + 0.1 * width, rib[2] + side * x * scale
        shaded = material.darker(0.9 + 0.1 * side)
        shape.blade(shaded, start, edge, rib)
        shape.blade(shaded, rib, edge, tip)


def plant(shape: Builder, size: Size, style: int) -> None:
    width, _, height = size
    pot, rim, reach = 0.1 + width * 0.14, 0.44, width / 2
    shape.lathe(SECOND, [(pot * 0.72, 0), (pot, rim), (pot * 0.88, rim)])
    shape.lathe(_SOIL, [(pot * 0.88, rim), (0, rim - 0.02)])
    directions, growth = circle(16), height - rim
    count = (14, 20, 12)[style]
    if style == 1:
        shape.rod(_BARK, (0, rim - 0.02, 0), (0, height - 0.2, 0), 0.016, 0.008)
    for index in range(count):
        (x, z), share = directions[index * 7 % 16], index / (count - 1)
        green = MAIN.darker(0.72 + 0.07 * (index * 3 % 5))
        if style == 0:  # Blades that rise from the soil.
            tip = x * reach * (1 - 0.75 * share), rim + growth * (0.45 + 0.55 * share), z * reach * (1 - 0.75 * share)
            leaf(shape, green, (x * 0.04, rim - 0.02, z * 0.04), tip, 0.13, 0.12 * growth)
        elif style == 1:  # A small tree.
            y, out = rim + 0.14 + (growth - 0.34) * share, reach * (1 - 0.4 * share * share)
            leaf(shape, green, (0, y, 0), (x * out, y + 0.3 * share - 0.1, z * out), 0.22, 0.07)
        else:  # Broad leaves on stalks.
            base = x * reach * 0.25, rim + (growth - 0.2) * (0.3 + 0.7 * share), z * reach * 0.25
            shape.rod(green, (0, rim - 0.02, 0), base, 0.007, sides=3)
            leaf(shape, green, base, (x * reach, base[1] + 0.31 * share - 0.12, z * reach), 0.28, 0.06)


def picture(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    shape.bar(MAIN, width, (0, height), (-depth / 2, depth / 2 - 0.006))
    for material, inset, z in ((WHITE, 0.025, -0.003), (Material(texture=f"painting {style}"), 0.075, 0.0)):
        shape.panel(material, width - 2 * inset, (inset, height - inset), depth / 2 + z)


def mirror(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    if width == height:
        at = (0, height / 2, 0)
        shape.lathe(
            MAIN, [(width / 2, -depth / 2), (width / 2, depth / 2), (width / 2 - 0.025, depth / 2)], at, 24, (0, 0, 1)
        )
        shape.disc(GLASS, (0, height / 2, depth / 2), width / 2 - 0.025, sides=24)
    else:
        inset = 0.02 + 0.03 * style
        shape.bar(MAIN, width, (0, height), (-depth / 2, depth / 2 - 0.003))
        shape.panel(GLASS, width - 2 * inset, (inset, height - inset), depth / 2)


def rug(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    shape.box(CLOTH.darker(0.6), width, (0, height), depth, open_top=True)
    shape.mat(MAIN._replace(texture=f"rug {style}"), width, height, depth, (round(width / 0.36), round(depth / 0.36)))


def curtain(shape: Builder, size: Size, style: int) -> None:
    width, _, height = size
    shape.box(SECOND.darker(0.6), width, (height - 0.04, height - 0.018), 0.022)
    for left in (0.02 - width / 2, width / 2 - 0.44):
        folds = [(left + 0.042 * index, 0.04 if index % 2 else -0.035) for index in range(11)]
        shape.drape(CLOTH._replace(glow=0.3), folds, (0, height))


def radiator(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    shape.box(MAIN.darker(0.62), width - 0.02, (0.04, height - 0.04), (-depth / 2, 0.01))
    for span in divide(centred(width), round(width / 0.1), 0.03):
        shape.bar(MAIN, span, (0, height), (-0.03, depth / 2))


def television(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    shape.box(MAIN, 0.42, (0, 0.016), depth)
    shape.box(MAIN, 0.09, (0.016, 0.2), (-0.04, -0.015))
    shape.box(MAIN, width, (0.08, height), (-0.02, 0.02))
    screen = Material(texture=f"painting {style - 1}", glow=1.0) if style else Material((44, 50, 62), texture="sheen")
    shape.panel(screen, width - 0.04, (0.105, height - 0.02), 0.023)


def fireplace(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    back, front, opening = -depth / 2, depth / 2 - 0.05, width / 2 - 0.26
    surround = Material((236, 232, 224), texture="marble") if style else MAIN
    for side in SIDES:
        shape.box(surround, (side * opening, side * (width / 2 - 0.05)), (0, 0.8), (back, front))
    shape.box(surround, width - 0.1, (0.8, height - 0.06), (back, front))
    shape.box(SECOND_WOOD, width, (height - 0.06, height), depth)
    shape.box(Material((104, 62, 48), texture="brick tiles"), 2 * opening, (0, 0.8), (back, back + 0.04))
    shape.box(DARK, 2 * opening, (0, 0.05), (back + 0.04, front))
    for side in SIDES:
        shape.rod(
            _BARK, (-0.26, 0.12 + 0.03 * side, side * 0.04), (0.26, 0.12 - 0.03 * side, -side * 0.02), 0.045, sides=6
        )
    for x, tall, material in (
        (-0.13, 0.24, FLAME),
        (0.12, 0.3, FLAME),
        (0.0, 0.4, FLAME._replace(tint=(255, 214, 96))),
    ):
        shape.lathe(material, [(0.04, 0), (0.08, tall * 0.3), (0, tall)], (x, 0.14, 0), 6)


def piano(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    back, body, front = -depth / 2, 0.02, depth / 2
    shape.box(WOOD, width - 0.03, (0, height - 0.03), (back + 0.01, body))
    shape.box(WOOD, width, (height - 0.03, height), (back, body + 0.02))
    shape.box(WOOD, width - 0.04, (0.62, 0.7), (body, front - 0.01))
    shape.box(WHITE, width - 0.14, (0.7, 0.725), (body, front - 0.025), open_top=True)
    shape.mat(Material(texture="piano keys"), width - 0.14, 0.725, (body, front - 0.025))
    for side in SIDES:
        shape.box(WOOD, (side * (width / 2 - 0.07), side * width / 2), (0.6, 0.78), (body - 0.02, front))
        shape.box(WOOD, centred(0.05, side * (width / 2 - 0.04)), (0, 0.6), (front - 0.08, front - 0.03))
        shape.box(BRASS, centred(0.035, side * 0.06), (0.04, 0.06), (body, body + 0.1))
        shape.panel(WHITE, (side * 0.004, side * 0.19), (0.82, 1.08), body + 0.004)


def coat_stand(shape: Builder, size: Size, style: int) -> None:
    width, _, height = size
    shape.lathe(WOOD, [(0.18, 0), (0.17, 0.03), (0.024, 0.07), (0.022, height - 0.02), (0, height)], sides=8)
    for x, z in circle(4):
        shape.wire(
            WOOD, 0.012, (0, height - 0.26, 0), (x * 0.13, height - 0.18, z * 0.13), (x * 0.17, height - 0.06, z * 0.17)
        )
    coat = [(0, 0.66), (width * 0.42, 0.66), (width * 0.4, 1.3), (width * 0.3, 1.46), (0.03, 1.58)]
    shape.lathe(SECOND_CLOTH, coat, (0, 0, 0.12), 8, squash=0.45)
    for side in SIDES:
        shape.rod(SECOND_CLOTH.darker(), (side * 0.18, 0.88, 0.16), (side * 0.15, 1.42, 0.13), 0.045, sides=6)
