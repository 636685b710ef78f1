"""Small scenes as (T, 3, 3) arrays of triangle corners."""

import random

import numpy as np

from navarena_gym.navmesh.baking.bake import bake_navmesh
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.navmesh.settings import BakeSettings

STOREY = 2.8
_BOX_FACES = ((2, 3, 7, 6), (0, 4, 5, 1), (0, 1, 3, 2), (4, 6, 7, 5), (0, 2, 6, 4), (1, 5, 7, 3))


def indexed(*parts):
    vertices = np.concatenate(parts).reshape(-1, 3).astype(np.float32)
    return vertices, np.arange(len(vertices), dtype=np.int32).reshape(-1, 3)


def bake(*parts, **settings):
    return NavMesh(bake_navmesh(*indexed(*parts), BakeSettings(**settings), "scene"))


def quad(a, b, c, d):
    return np.array([[a, b, c], [a, c, d]], float)


def plane(west, north, east, south, y=0):
    return quad((west, y, north), (west, y, south), (east, y, south), (east, y, north))


def box(west, north, east, south, bottom, top):
    corners = [(x, y, z) for x in (west, east) for y in (bottom, top) for z in (north, south)]
    return np.concatenate([quad(*(corners[index] for index in face)) for face in _BOX_FACES])


def inside_out(triangles):
    return triangles[:, ::-1]


def stairs(west, north, south, steps=16, rise=STOREY / 16, tread=0.28):
    """Climbs eastward."""
    ends = [west + step * tread for step in range(steps + 1)]
    return np.concatenate(
        [box(ends[step], north, ends[step + 1], south, 0, rise * (step + 1)) for step in range(steps)]
    )


def spiral(turns, inner=0.6, outer=2.4, pitch=2.4):
    """A ramp round a square well, with a landing at each corner."""
    headings = [np.array(heading) for heading in ((1, 0), (0, 1), (-1, 0), (0, -1))]
    pieces = []
    for flight in range(4 * turns):
        out, ahead = headings[flight % 4], headings[(flight + 1) % 4]
        low, high = flight * pitch / 4, (flight + 1) * pitch / 4
        for start, end, rising_from in ((-inner, inner, low), (inner, outer, high)):
            places = ((inner, start, rising_from), (inner, end, high), (outer, end, high), (outer, start, rising_from))
            pieces.append(quad(*(np.insert(out * across + ahead * along, 1, y) for across, along, y in places)))
    return np.concatenate(pieces)


def hills(size=12, step=0.5, seed=0):
    rng, count = random.Random(seed), int(size / step) + 1
    mounds = [(size * rng.random(), size * rng.random(), 0.5 + rng.random()) for _ in range(6)]
    x, z = np.meshgrid(np.arange(count) * step, np.arange(count) * step, indexing="ij")
    y = sum(height / (1 + ((x - cx) * (x - cx) + (z - cz) * (z - cz)) / 4) for cx, cz, height in mounds)
    points = np.stack([x, y, z], axis=-1)
    return np.concatenate(
        [
            quad(points[i, j], points[i, j + 1], points[i + 1, j + 1], points[i + 1, j])
            for i in range(count - 1)
            for j in range(count - 1)
        ]
    )


def house(seed=0, furniture=40):
    """14 by 11 m: two storeys of six rooms under a flat roof, with stairs along the north wall."""
    rng = random.Random(seed)
    parts = [plane(0, 0, 14, 11), stairs(2, 0.1, 1.3), box(0, 0, 14, 11, 2 * STOREY - 0.2, 2 * STOREY)]
    for area in ((0, 0, 2, 1.3), (6.48, 0, 14, 1.3), (0, 1.3, 14, 11)):
        parts.append(box(*area, STOREY - 0.2, STOREY))
    for ground in (0, STOREY):
        walls = [(0, 0, 14, 0.1), (0, 10.9, 14, 11), (0, 0, 0.1, 11), (13.9, 0, 14, 11)]
        walls += [(west, 5.5, east, 5.6) for west, east in ((0, 2), (3, 8), (9, 11), (12, 14))]
        walls += [(x, north, x + 0.1, south) for x in (7.8, 10.5) for north, south in ((0, 2), (3, 7.5), (8.5, 11))]
        parts += [box(*wall, ground, ground + STOREY - 0.2) for wall in walls]
        for _ in range(furniture // 2):
            x, z, width, depth, height = (rng.random() for _ in range(5))
            x, z = 0.2 + 12.5 * x, 2 + 7.8 * z
            parts.append(box(x, z, x + 0.1 + width, z + 0.1 + depth, ground, ground + 0.05 + 1.5 * height))
    return np.concatenate(parts)


def soup(seed, count=60):
    """Triangles of every size and slope over a floor, some with no area."""
    rng = np.random.default_rng(seed)
    sizes = rng.choice([0, 0.05, 0.5, 3, 6], (count, 1, 1)) * np.array([1, rng.choice([0.1, 0.4, 1]), 1])
    triangles = rng.random((count, 1, 3)) * (8, 6, 8) + rng.normal(size=(count, 3, 3)) * sizes / 2
    if seed % 2:
        triangles = np.round(triangles * 5) / 5
    return np.concatenate([plane(0, 0, 8, 8), triangles])
