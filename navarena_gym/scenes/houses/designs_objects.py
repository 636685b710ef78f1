"""The small objects."""

from navarena_gym.scenes.houses.categories import Size
from navarena_gym.scenes.houses.designs_decor import leaf
from navarena_gym.scenes.houses.shapes import (
    CLOTH,
    DARK,
    FLAME,
    LINEN,
    MAIN,
    SECOND,
    SIDES,
    STEEL,
    WHITE,
    Builder,
    Material,
    centred,
    circle,
    divide,
)

_FORWARDS = (0, 0, 1)
_PAPER = Material((244, 238, 220))


def _scaled(profile: list[tuple[float, float]], radius: float, height: float) -> list[tuple[float, float]]:
    return [(out * radius, up * height) for out, up in profile]


def basket(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    wicker, radius, rim = MAIN._replace(texture="wicker"), width / 2, height * 0.48
    shape.lathe(
        wicker,
        [(radius * 0.76, 0), (radius, rim), (radius * 0.9, rim), (radius * 0.7, 0.02), (0, 0.02)],
        squash=depth / width,
    )
    arch = [(x * (radius - 0.012), rim + y * (height - rim - 0.01), 0) for x, y in circle(12)[:7]]
    shape.wire(MAIN.darker(), 0.01, *arch)


def book(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    if height < 0.1:
        shape.box(_PAPER, (0.008 - width / 2, width / 2 - 0.008), (0.008, height - 0.01), depth - 0.016)
        for y in ((0, 0.008), (height - 0.01, height - 0.002)):
            shape.box(MAIN, width, y, depth)
        shape.box(MAIN, (-width / 2, 0.008 - width / 2), (0.008, height - 0.01), depth)
        shape.mat(_PAPER, width * 0.6, height, (-0.07, -0.02))
        return
    front = depth / 2 - 0.003  # It stands with its covers ajar.
    shape.box(MAIN, width, (0, height), (front - 0.008, front))
    shape.box(_PAPER, (0.008 - width / 2, width / 2 - 0.008), (0.004, height - 0.006), (front - 0.045, front - 0.008))
    shape.box(MAIN, (-width / 2, 0.008 - width / 2), (0, height), (front - 0.05, front - 0.008))
    hinge, edge = (-width / 2, front - 0.05), (width / 2 - 0.02, -depth / 2)
    shape.face(
        MAIN, *((x, y, z) for (x, z), y in ((hinge, 0), (edge, 0), (edge, height), (hinge, height))), both_sides=True
    )
    shape.panel(_PAPER, width * 0.62, (height * 0.62, height * 0.82), front + 0.003)
    shape.panel(_PAPER, width * 0.4, (height * 0.16, height * 0.2), front + 0.003)


def bottle(shape: Builder, size: Size, style: int) -> None:
    radius, height = size[0] / 2, size[2]
    shoulder = 0.7 if style else 0.56
    shape.lathe(
        MAIN, _scaled([(0.96, 0), (0.96, shoulder), (0.34, shoulder + 0.14), (0.3, 0.93)], radius, height), sides=8
    )
    shape.lathe(_PAPER, _scaled([(1.0, 0.18), (1.0, 0.42)], radius, height), sides=8)
    shape.lathe(WHITE if style else DARK, _scaled([(0.38, 0.92), (0.38, 1), (0, 1)], radius, height), sides=8)


def bowl(shape: Builder, size: Size, style: int) -> None:
    radius, height = size[0] / 2, size[2]
    shape.lathe(MAIN, _scaled([(0.42, 0), (0.45, 0.1), (0.82, 0.48), (1, 1)], radius, height))
    shape.lathe(WHITE if style else MAIN.darker(), _scaled([(1, 1), (0.74, 0.48), (0, 0.22)], radius, height))


def camera(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    back, face, top = -depth / 2, 0.06 - depth / 2, height - 0.035
    shape.box(MAIN, width, (0, top - 0.02), (back, face))
    shape.box(STEEL, width, (top - 0.02, top), (back, face))
    shape.box(MAIN, 0.06, (top, height), (back, face))
    shape.box(DARK, (0.05, 0.075), (top, top + 0.012), centred(0.025, back + 0.03))
    at = (0, 0.048, face)
    shape.lathe(DARK, [(0.04, 0), (0.046, depth / 2 - face - 0.004)], at, 8, _FORWARDS)
    shape.disc(STEEL, (0, 0.048, depth / 2 - 0.004), 0.046, sides=8)
    shape.disc(Material((40, 62, 110)), (0, 0.048, depth / 2), 0.034, sides=8)


def candle(shape: Builder, size: Size, style: int) -> None:
    radius, height = size[0] / 2, size[2]
    shape.lathe(SECOND, _scaled([(0.9, 0), (0.2, 0.08), (0.2, 0.24), (1, 0.3), (0, 0.3)], radius, height), sides=8)
    shape.lathe(MAIN, _scaled([(0.5, 0.3), (0.5, 0.8), (0, 0.8)], radius, height), sides=8)
    shape.lathe(FLAME, _scaled([(0, 0.8), (0.22, 0.87), (0, 1)], radius, height), sides=4)


def clock(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    radius, face = width / 2, depth / 2 - 0.005
    y = radius + 0.015 if style else height - radius
    shape.lathe(MAIN, [(0, -face), (radius, -face), (radius, face), (0, face)], (0, y, 0), 12, _FORWARDS)
    dial = circle(12)
    corners = [(x * radius * 0.84, y + up * radius * 0.84, depth / 2) for x, up in dial]
    shape.face(Material(texture="dial", glow=0.4), *corners, uvs=[(0.5 + x / 2, 0.5 - up / 2) for x, up in dial])
    for side in SIDES if style else ():
        shape.rod(STEEL, (side * radius * 0.7, 0.004, 0), (side * radius * 0.4, 0.05, 0), 0.009)
        shape.lathe(
            STEEL, [(0.036, 0), (0.026, 0.022), (0, 0.03)], (side * radius * 0.55, height - 0.04, 0), 6, (side, 2, 0)
        )
    if not style:
        shape.box(MAIN.darker(), width, (0, 0.06), depth - 0.02)


def hat(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    crown = [(0.56, 0.1), (0.52, 0.7), (0.34, 0.95), (0, 1)] if style else [(0.56, 0.1), (0.5, 1), (0, 0.9)]
    shape.lathe(CLOTH, _scaled([(0.5, 0), (1, 0.12), *crown], width / 2, height), squash=depth / width)
    shape.lathe(DARK, _scaled([(0.58, 0.1), (0.57, 0.36)], width / 2, height), squash=depth / width)


def kettle(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    radius = depth / 2
    if style:
        shape.lathe(MAIN, _scaled([(0.9, 0), (1, 0.2), (0.8, 0.5), (0.3, 0.64), (0, 0.66)], radius, height))
        shape.wire(DARK, 0.011, *((x * radius * 0.75, height * (0.5 + 0.45 * y), 0) for x, y in circle(8)[:5]))
    else:
        shape.lathe(DARK, _scaled([(0.95, 0), (0.95, 0.08), (0.9, 0.08)], radius, height))
        shape.lathe(MAIN, _scaled([(0.9, 0.08), (0.66, 0.84), (0, 0.92)], radius, height))
        grip = (0.05, 0.82), (width / 2 - 0.02, 0.8), (width / 2 - 0.012, 0.3), (0.07, 0.2)
        shape.wire(DARK, 0.012, *((x, y * height, 0) for x, y in grip))
    shape.rod(MAIN, (-radius * 0.6, height * 0.3, 0), (0.012 - width / 2, height * 0.68, 0), 0.03, 0.013, 6)
    shape.ball(DARK, (0, height * (0.7 if style else 0.93), 0), 0.016, sides=4)


def laptop(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    hinge, back = 0.055 - depth / 2, -depth / 2
    shape.box(MAIN, width, (0, 0.014), (hinge, depth / 2))
    shape.mat(Material(texture="keyboard"), width - 0.03, 0.016, (hinge + 0.012, depth / 2 - 0.06))
    shape.mat(MAIN.darker(0.75), 0.09, 0.016, (depth / 2 - 0.052, depth / 2 - 0.008))
    for material, inset, out in ((MAIN, 0.0, 0.0), (Material(texture="desktop", glow=1.0), 0.012, 0.003)):
        ends = [(y, hinge + (back - hinge) * y / height + out) for y in (0.012 + inset, height - inset)]
        corners = [(side * (width / 2 - inset), *ends[end]) for side, end in ((-1, 0), (1, 0), (1, 1), (-1, 1))]
        shape.face(material, *corners, uvs=((0, 1), (1, 1), (1, 0), (0, 0)), both_sides=not inset)


def mug(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    radius, at = depth / 2, ((depth - width) / 2, 0, 0)
    shape.lathe(MAIN, _scaled([(0.8 if style else 1, 0), (1, 1)], radius, height), at)
    shape.lathe(WHITE, _scaled([(1, 1), (0.86, 0.8)], radius, height), at)
    shape.lathe(Material((74, 46, 30)), _scaled([(0.86, 0.8), (0, 0.8)], radius, height), at)
    near, far = at[0] + radius - 0.01, width / 2 - 0.009
    shape.wire(
        MAIN, 0.009, *((x, y * height, 0) for x, y in ((near + 0.008, 0.78), (far, 0.76), (far, 0.36), (near, 0.2)))
    )


def radio(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    top, face = height * 0.58, depth / 2 - 0.015
    shape.cushion(MAIN, width, (0, top), (-depth / 2, face), 0.012)
    shape.disc(Material((96, 92, 88), texture="wicker"), (-width * 0.2, top / 2, face + 0.002), top * 0.38)
    shape.panel(_PAPER, (0.02, width / 2 - 0.02), (top * 0.58, top * 0.84), face + 0.002)
    for x in (0.042, width / 2 - 0.04):
        shape.lathe(STEEL, [(0.018, 0), (0.016, 0.015), (0, 0.015)], (x, top * 0.3, face), 6, _FORWARDS)
    shape.rod(STEEL.darker(0.7), (width / 2 - 0.03, top, -0.02), (-0.02, height - 0.004, -0.02), 0.005)


def saucepan(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    radius, at = depth / 2, ((depth - width) / 2, 0, 0)
    shape.lathe(MAIN, _scaled([(0.88, 0), (0.96, 0.72), (1, 0.72)], radius, height), at)
    shape.lathe(STEEL, _scaled([(1, 0.72), (0.1, 0.86)], radius, height), at)
    shape.lathe(DARK, _scaled([(0.1, 0.85), (0.2, 1), (0, 1)], radius, height), at, 6)
    shape.box(DARK, (at[0] + radius * 0.9, width / 2), (height * 0.54, height * 0.68), 0.028)


def teddy_bear(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    head, y = height * 0.2, height * 0.73
    shape.ball(CLOTH, (0, height * 0.29, -0.02), width * 0.29, height * 0.58)
    shape.ball(CLOTH, (0, y, -0.01), head)
    shape.ball(LINEN, (0, y - head * 0.25, head * 0.62), head * 0.4, sides=6)
    shape.disc(DARK, (0, y - head * 0.15, head * 1.04), 0.008, sides=6)
    shape.lathe(SECOND, [(head * 0.85, height * 0.52), (head * 0.6, height * 0.58)], (0, 0, -0.012), 8)
    for side in SIDES:
        shape.ball(CLOTH.darker(), (side * head * 0.78, height - head * 0.4, -0.01), head * 0.4, sides=6)
        shape.disc(DARK, (side * head * 0.36, y + head * 0.25, head * 0.78), 0.007, sides=6)
        limb = [(0.02, 0), (0.027, depth * 0.36), (0, depth * 0.46)]
        shape.lathe(CLOTH.darker(0.9), limb, (side * width * 0.17, 0.028, 0.01), 6, (side * 0.6, 0, 1))
        shape.lathe(CLOTH.darker(0.9), limb, (side * width * 0.2, height * 0.47, -0.01), 6, (side, -0.7, 0.5))


def toaster(shape: Builder, size: Size, style: int) -> None:
    width, depth, height = size
    top = height - 0.045
    shape.box(DARK, width - 0.06, (0, 0.02), depth - 0.03)
    shape.cushion(MAIN, width - 0.04, (0.012, top), depth - 0.01, 0.022)
    for span in divide(centred(depth - 0.06), 2, 0.018):
        shape.mat(DARK, width - 0.1, top + 0.002, span)
        shape.box(Material((216, 164, 96)), 0.12, (top, height), centred(0.014, sum(span) / 2))
    shape.box(DARK, (width / 2 - 0.025, width / 2), (top - 0.055, top - 0.04), 0.04)
    shape.disc(STEEL, (0.05, 0.06, depth / 2), 0.02, sides=8)


def vase(shape: Builder, size: Size, style: int) -> None:
    radius, height = size[0] / 2, size[2]
    profile = (
        [(0.5, 0), (0.95, 0.25), (1, 0.45), (0.4, 0.78), (0.62, 1)],
        [(0.42, 0), (0.85, 0.45), (0.9, 0.68), (0.42, 0.86), (0.5, 1)],
        [(0.4, 0), (0.7, 0.2), (0.3, 0.46), (0.42, 0.58)],
    )[style]
    shape.lathe(MAIN, _scaled(profile, radius, height))
    shape.lathe(MAIN.darker(0.4), _scaled([profile[-1], (0, profile[-1][1] - 0.14)], radius, height))
    for index, (x, z) in enumerate(circle(3) if style == 2 else ()):
        stem, bloom = Material((74, 132, 66)), (x * (radius - 0.03), height - 0.03 - 0.025 * index, z * (radius - 0.03))
        shape.rod(stem, (0, height * 0.45, 0), bloom, 0.005, sides=3)
        shape.ball(Material((246, 190 - 50 * index, 120)), bloom, 0.03, sides=6)
        leaf(shape, stem, (0, height * 0.55, 0), (-x * radius, height * 0.78, -z * radius), 0.04, 0.015)
