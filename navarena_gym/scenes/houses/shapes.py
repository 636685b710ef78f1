"""Builds shapes from boxes, rods and turned profiles.

Only arithmetic and square roots are used, which every platform rounds alike.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from navarena_gym.scenes.houses import palette
from navarena_gym.scenes.houses.model import Rgb
from navarena_gym.scenes.houses.textures import texture_id, texture_span

FIXED, MAIN_PAINT, SECOND_PAINT = range(3)

Point = Sequence[float]
Extent = float | tuple[float, float]  # Two ends in either order, or a length that is centred on 0.

# The columns of a shape's attributes.
NORMAL, UV, TINT, PAINT, GLOW = slice(0, 3), slice(3, 5), slice(5, 8), 8, 9
SIDES = (-1, 1)
CORNERS = tuple(itertools.product(SIDES, SIDES))
_BOTTOM, _TOP, _BACK = 2, 3, 4
_WHOLE_TEXTURE = ((0, 1), (1, 1), (1, 0), (0, 0))

Span = tuple[float, float]


class Material(NamedTuple):
    tint: Rgb = (255, 255, 255)
    paint: int = FIXED  # Which of an item's own colours multiplies the tint.
    texture: str | None = None
    glow: float = 0.0  # At 1, it looks the same in any light.

    def darker(self, factor: float = 0.8) -> "Material":
        red, green, blue = (round(channel * factor) for channel in self.tint)
        return self._replace(tint=(red, green, blue))


MAIN, SECOND = Material(paint=MAIN_PAINT), Material(paint=SECOND_PAINT)
WOOD, SECOND_WOOD = MAIN._replace(texture="grain"), SECOND._replace(texture="grain")
CLOTH, SECOND_CLOTH = MAIN._replace(texture="weave"), SECOND._replace(texture="weave")
LAMPSHADE = MAIN._replace(glow=0.85)

TRIM = Material(palette.TRIM, glow=0.3)  # One room lights both sides of a frame, and this evens them out.
WHITE = Material((250, 250, 248))
LINEN = Material((252, 249, 242), texture="weave")
STEEL = Material((186, 191, 198))
BRASS = Material((206, 168, 92))
DARK = Material((38, 38, 42))
GLASS = Material((206, 224, 232), texture="sheen", glow=0.5)
DARK_GLASS = Material((52, 58, 68), texture="sheen")
STONE = Material((232, 229, 224), texture="marble")
FLAME = Material((255, 170, 50), glow=1.0)
BULB = Material((255, 252, 232), glow=1.0)


class Shape(NamedTuple):
    """In its own frame: it stands on the origin and faces +Z."""

    vertices: np.ndarray  # (V, 3) float64
    triangles: np.ndarray  # (T, 3) int32
    attributes: np.ndarray  # (V, 10) float32
    texture_ids: np.ndarray  # (T,) int32


def circle(sides: int) -> list[tuple[float, float]]:
    """Points of the unit circle, counter-clockwise from (1, 0). `sides` is 3 or 4 times a power of two."""
    if sides == 3:
        return [(1.0, 0.0), (-0.5, math.sqrt(0.75)), (-0.5, -math.sqrt(0.75))]
    if sides == 4:
        return [(1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0)]
    coarse, points = circle(sides // 2), []
    for (x, y), (next_x, next_y) in zip(coarse, coarse[1:] + coarse[:1]):
        between = _unit((x + next_x, y + next_y, 0))
        points += [(x, y), (between[0], between[1])]
    return points


def _unit(vector: Point) -> Point:
    x, y, z = vector
    length = math.sqrt(x * x + y * y + z * z) or 1.0
    return x / length, y / length, z / length


def _cross(a: Point, b: Point) -> Point:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def _minus(a: Point, b: Point) -> Point:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def _ends(extent: Extent) -> tuple[float, float]:
    return (min(extent), max(extent)) if isinstance(extent, tuple) else (-extent / 2, extent / 2)


def _box_faces() -> list[list[tuple[int, ...]]]:
    """Each face's corners, counter-clockwise, as 0 for the lower end of an axis and 1 for the upper."""
    faces = []
    for axis, end in itertools.product(range(3), (0, 1)):
        square = [(end, 0, 0), (end, 1, 0), (end, 1, 1), (end, 0, 1)][:: 1 if end else -1]
        faces.append([tuple(corner[(index - axis) % 3] for index in range(3)) for corner in square])
    return faces


_BOX_FACES = _box_faces()


class Builder:
    def __init__(self) -> None:
        self._rows: list[tuple[float, ...]] = []
        self._triangles: list[tuple[int, int, int, int]] = []

    def finish(self) -> Shape:
        rows, triangles = np.array(self._rows), np.array(self._triangles, np.int32)
        return Shape(
            rows[:, :3].copy(), triangles[:, :3].copy(), rows[:, 3:].astype(np.float32), triangles[:, 3].copy()
        )

    def face(self, material: Material, *corners: Point, uvs: Sequence[Point] = (), both_sides: bool = False) -> None:
        """A flat convex polygon, seen from the side on which its corners run counter-clockwise."""
        normal = _unit(_cross(_minus(corners[1], corners[0]), _minus(corners[2], corners[0])))
        own_uvs: Sequence[Point | None] = uvs or [None] * len(corners)
        self._fan(material, [self._vertex(material, corner, normal, uv) for corner, uv in zip(corners, own_uvs)])
        if both_sides:
            self.face(material, *corners[::-1], uvs=uvs[::-1])

    def panel(self, material: Material, x: Extent, y: Extent, z: float) -> None:
        """A rectangle that faces the front, and shows the whole of its texture."""
        (left, right), (low, high) = _ends(x), _ends(y)
        self.face(material, (left, low, z), (right, low, z), (right, high, z), (left, high, z), uvs=_WHOLE_TEXTURE)

    def mat(self, material: Material, x: Extent, y: float, z: Extent, cells: tuple[int, int] = (1, 1)) -> None:
        """A rectangle that faces up, and shows the whole of its texture."""
        (left, right), (back, front) = _ends(x), _ends(z)
        us, vs = ([index / count for index in range(count + 1)] for count in cells)
        places = [[((left + (right - left) * u, y, back + (front - back) * v), (u, v)) for v in vs] for u in us]
        self._grid(material, [[self._vertex(material, at, (0, 1, 0), uv) for at, uv in row] for row in places])

    def blade(self, material: Material, *corners: Point) -> None:
        """A thin polygon that light shines through, so that both sides are as bright as its top."""
        indices = [self._vertex(material, corner, (0, 1, 0)) for corner in corners]
        self._fan(material, indices)
        self._fan(material, indices[::-1])

    def box(self, material: Material, x: Extent, y: Extent, z: Extent, open_top: bool = False) -> None:
        stands = _ends(y)[0] == 0  # Then nobody sees its underside.
        self._box(material, (x, y, z), [_BOTTOM] * stands + [_TOP] * open_top)

    def bar(self, material: Material, x: Extent, y: Extent, z: Extent) -> None:
        """A box that is fixed to something behind it."""
        self._box(material, (x, y, z), [_BACK])

    def cushion(
        self, material: Material, x: Extent, y: Extent, z: Extent, bevel: float = 0.04, lean: float = 0
    ) -> None:
        """A box with softly shaded, bevelled edges. Its top is `lean` further back than its bottom."""
        ends = _ends(x), _ends(y), _ends(z)
        low, high = ends[1]
        index = {}
        for corner, axis in itertools.product(itertools.product((0, 1), repeat=3), range(3)):
            outward = [2 * end - 1 for end in corner]
            point = [ends[each][corner[each]] - (each != axis) * outward[each] * bevel for each in range(3)]
            point[2] -= lean * (point[1] - low) / (high - low)
            normal = _unit([outward[each] * (1.0 if each == axis else 0.25) for each in range(3)])
            uv = (point[0] + 0.7 * point[1]) / 0.25, (point[2] + 0.7 * point[1]) / 0.25
            index[corner, axis] = self._vertex(material, point, normal, uv)
        for number, corners in enumerate(_BOX_FACES):
            axis = number // 2
            self._fan(material, [index[corner, axis] for corner in corners])
            for start, end in zip(corners, corners[1:] + corners[:1]):
                other = next(each for each in range(3) if each != axis and start[each] == end[each])
                if axis < other:
                    self._fan(material, [index[end, axis], index[start, axis], index[start, other], index[end, other]])
        for corner in itertools.product((0, 1), repeat=3):
            self._fan(material, [index[corner, axis] for axis in range(3)][:: 1 if sum(corner) % 2 else -1])

    def lathe(
        self,
        material: Material,
        profile: Sequence[tuple[float, float]],
        at: Point = (0, 0, 0),
        sides: int = 12,
        axis: Point = (0, 1, 0),
        squash: float = 1.0,
    ) -> None:
        """Turns (radius, height) points, which run up the outside, round an axis. `squash` scales it in depth."""
        axis = _unit(axis)
        across = _unit(_cross(axis, (0, 0, 1) if abs(axis[2]) < 0.9 else (0, -1, 0)))
        spokes = [[a * x + b * y for a, b in zip(across, _cross(axis, across))] for x, y in circle(sides)]
        slopes = [_unit((b[1] - a[1], a[0] - b[0], 0)) for a, b in itertools.pairwise(profile)]

        def ring(point: tuple[float, float], slope: Point) -> list[int]:
            indices = []
            for spoke in spokes:
                x, y, z = (point[0] * spoke[each] + point[1] * axis[each] for each in range(3))
                normal = [slope[0] * spoke[each] + slope[1] * axis[each] for each in range(3)]
                indices.append(self._vertex(material, (at[0] + x, at[1] + y, at[2] + z * squash), normal))
            return indices

        lower = ring(profile[0], slopes[0])
        for (start, end), slope, following in zip(itertools.pairwise(profile), slopes, [*slopes[1:], slopes[-1]]):
            smooth = slope[0] * following[0] + slope[1] * following[1] > 0.5
            upper = ring(end, _unit([a + b for a, b in zip(slope, following)]) if smooth else slope)
            for this, after in itertools.pairwise([*range(sides), 0]):
                below = [lower[this], lower[after]] if start[0] else [lower[this]]
                self._fan(material, below + ([upper[after], upper[this]] if end[0] else [upper[this]]))
            lower = upper if smooth else ring(end, following)

    def rod(self, material: Material, start: Point, end: Point, radius: float, tip: float = 0, sides: int = 4) -> None:
        """A tube with open ends. `tip` is its radius at the end, if that differs."""
        x, y, z = axis = _minus(end, start)
        self.lathe(material, [(radius, 0), (tip or radius, math.sqrt(x * x + y * y + z * z))], start, sides, axis)

    def wire(self, material: Material, radius: float, *points: Point) -> None:
        for start, end in itertools.pairwise(points):
            overshoot = [0.5 * radius * each for each in _unit(_minus(start, end))]  # Closes the bends.
            self.rod(material, start, _minus(end, overshoot), radius)

    def disc(self, material: Material, at: Point, radius: float, axis: Point = (0, 0, 1), sides: int = 12) -> None:
        self.lathe(material, [(radius, 0), (0, 0)], at, sides, axis)

    def ball(self, material: Material, at: Point, radius: float, height: float = 0, sides: int = 8) -> None:
        half = height / 2 or radius
        profile = [(0, -1), (0.72, -0.7), (1, 0), (0.72, 0.7), (0, 1)]
        self.lathe(material, [(radius * out, half * up) for out, up in profile], at, sides)

    def drape(self, material: Material, path: Sequence[tuple[float, float]], y: Extent) -> None:
        """An upright sheet along (x, z) points from left to right, darker where it folds back."""
        middle = (min(z for _, z in path) + max(z for _, z in path)) / 2
        columns = []
        for x, z in path:
            shaded = material if z > middle else material.darker(0.66)
            columns.append([self._vertex(shaded, (x, height, z), (0, 0, 1)) for height in _ends(y)[::-1]])
        self._grid(material, columns)

    def _box(self, material: Material, extents: tuple[Extent, Extent, Extent], hidden: list[int]) -> None:
        xs, ys, zs = map(_ends, extents)
        for index, corners in enumerate(_BOX_FACES):
            if index not in hidden:
                self.face(material, *((xs[i], ys[j], zs[k]) for i, j, k in corners))

    def _vertex(self, material: Material, point: Point, normal: Point, uv: Point | None = None) -> int:
        if uv is None:
            x, y, z = (each / texture_span(material.texture) for each in point)
            across = z if abs(normal[0]) > 0.7 else x
            upright = (-y, across) if material.texture == "grain" else (across, -y)  # Grain runs up a board.
            uv = (x, z) if abs(normal[1]) > 0.7 else upright
        self._rows.append((*point, *normal, *uv, *material.tint, material.paint, material.glow))
        return len(self._rows) - 1

    def _fan(self, material: Material, indices: list[int]) -> None:
        texture = texture_id(material.texture)
        self._triangles += [(indices[0], b, c, texture) for b, c in itertools.pairwise(indices[1:])]

    def _grid(self, material: Material, rows: list[list[int]]) -> None:
        for row, following in itertools.pairwise(rows):
            for index in range(len(row) - 1):
                self._fan(material, [row[index], row[index + 1], following[index + 1], following[index]])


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
