"""Parts that many designs share."""

from collections.abc import Iterator

from navarena_gym.scenes.houses.materials import STEEL, Material
from navarena_gym.scenes.houses.shapes import CORNERS, Builder

Span = tuple[float, float]


def divide(span: Span, count: int, gap: float = 0.0) -> Iterator[Span]:
    """Equal parts, each with half a gap left at both ends."""
    step = (span[1] - span[0]) / count
    return ((span[0] + index * step + gap / 2, span[0] + (index + 1) * step - gap / 2) for index in range(count))


def centred(length: float, middle: float = 0.0) -> Span:
    return middle - length / 2, middle + length / 2


def legs(shape: Builder, material: Material, width: float, depth: float, height: float, radius: float = 0.024) -> None:
    """Four that taper, and splay a little, within the given width and depth."""
    for across, along in CORNERS:
        x, z = across * (width / 2 - radius), along * (depth / 2 - radius)
        shape.rod(material, (x, 0, z), (x - across * 0.02, height, z - along * 0.02), radius * 0.65, radius)


def fronts(
    shape: Builder, material: Material, x: Span, y: Span, z: float, columns: int, rows: int = 0, framed: bool = False
) -> None:
    """Drawers, or doors if there are no rows, over a face at `z`. Their handles stand out by 0.03."""
    shape.panel(material.darker(0.35), (x[0] + 0.006, x[1] - 0.006), (y[0] + 0.006, y[1] - 0.006), z + 0.002)
    for column, (left, right) in enumerate(divide(x, columns, 0.01)):
        for low, high in divide(y, rows or 1, 0.01):
            shape.face(material, *((*at, z + 0.005) for at in ((left, low), (right, low), (right, high), (left, high))))
            if framed:
                for inset, shade, out in ((0.055, 0.74, 0.007), (0.066, 0.94, 0.009)):
                    shape.panel(
                        material.darker(shade), (left + inset, right - inset), (low + inset, high - inset), z + out
                    )
            if rows:
                grip = centred(0.13, (left + right) / 2), centred(0.016, (low + high) / 2)
            else:
                height = min(max(1.0, low + 0.12), high - 0.13)
                grip = centred(0.016, left + 0.03 if column % 2 else right - 0.03), centred(0.14, height)
            shape.bar(STEEL.darker(0.7), *grip, (z, z + 0.03))


def tap(shape: Builder, x: float, y: Span, z: float, reach: float) -> None:
    low, high = y[0], y[1] - 0.014
    bends = (low, 0.0), (high - 0.04, 0.0), (high, 0.3), (high, 0.75), (high - 0.05, 1.0)
    shape.wire(STEEL, 0.014, *((x, height, z + share * reach) for height, share in bends))
    shape.box(STEEL, centred(0.14, x), (low, low + 0.03), centred(0.03, z))


def hollow(
    shape: Builder, rim: Material, inside: Material, outer: tuple[Span, Span], inner: tuple[Span, Span], y: Span
) -> None:
    """A top at `y[1]`, with a basin that has cut corners sunk into it. The areas are spans of X and of Z."""
    (left, right), (back, front) = inner
    cut, middle_x, middle_z = min(right - left, front - back) / 4, (left + right) / 2, (back + front) / 2
    edge = [(left, back + cut), (left, front - cut), (left + cut, front), (right - cut, front)]
    edge += [(2 * middle_x - x, 2 * middle_z - z) for x, z in edge]
    top = [(x, y[1], z) for x, z in edge]
    bottom = [(x + (middle_x - x) * 0.2, y[0], z + (middle_z - z) * 0.25) for x, z in edge]
    corners = [(outer[0][x > middle_x], y[1], outer[1][z > middle_z]) for x, z in edge]
    for index in range(8):
        ends = [corners[index - 1], corners[index]] if index % 2 else [corners[index]]
        shape.face(rim, *ends, top[index], top[index - 1])
        shape.face(inside, top[index - 1], top[index], bottom[index], bottom[index - 1])
    shape.face(inside.darker(0.9), *bottom)
