"""Small meshes to draw."""

from dataclasses import replace

import numpy as np

from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.rendering.meshes import cpu
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.scenes.meshes.mesh import Mesh, Texture

ORIGIN = (0.0, 0.0, 0.0, 0.0, 0.0)


def full_camera(height=16, width=16, hfov=90):
    return Camera(height, width, hfov, rgb=True, depth=True, semantic=True)


def photograph(mesh, camera=None, eye=ORIGIN):
    """One view: (H, W, 3) colours, (H, W) depths and (H, W) labels."""
    prepared = prepare_mesh(mesh)
    rgb, depth, semantic = cpu.draw([prepared.address], [eye], [camera or full_camera()])[0]
    return Frames(rgb[0], depth[0, ..., 0], semantic[0, ..., 0])


def texture_of(pixels, repeats=True):
    pixels = np.array(pixels, np.uint8)
    return Texture(*pixels.shape[:2], lambda: pixels, repeats)


def mesh_of(corners):
    """Separate triangles, each labelled with its own number plus one."""
    vertices = np.array(corners, np.float32).reshape(-1, 3)
    triangles = np.arange(len(vertices), dtype=np.int32).reshape(-1, 3)
    return Mesh(vertices, triangles, semantic_ids=np.arange(1, len(triangles) + 1, dtype=np.int32))


def wall(distance, texture=None, uv_range=(0, 1)):
    """A square that exactly fills a 90 degree view from the origin."""
    vertices = np.float32([(-1, 1, -1), (-1, -1, -1), (1, -1, -1), (1, 1, -1)]) * np.float32(distance)
    mesh = Mesh(vertices, np.int32([(0, 1, 2), (0, 2, 3)]))
    if texture is None:
        return mesh
    uvs = np.float32(uv_range)[[(0, 0), (0, 1), (1, 1), (1, 0)], ...]
    return replace(mesh, uvs=uvs, texture_ids=np.zeros(2, np.int32), textures=[texture])


def box_corners(lower, upper, cuts=1):
    """(T, 3, 3) triangles that face outward, `cuts` squares along each edge."""
    steps = np.linspace(0, 1, cuts + 1)
    grid = np.stack(np.meshgrid(steps, steps, [1.0], indexing="ij"), axis=-1)[:, :, 0]
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    front = np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)
    back = (front * (1, 1, 0))[:, ::-1]
    unit = np.concatenate([np.roll(face, axis, axis=2) for face in (front, back) for axis in range(3)])
    return np.add(lower, unit * np.subtract(upper, lower))


def soup(generator, count=300):
    """Triangles from centimetres to metres across, all round the origin and through each other."""
    sizes = 10 ** generator.uniform(-1.5, 0.4, (count, 1, 1))
    return mesh_of(generator.uniform(-3, 3, (count, 1, 3)) + sizes * generator.normal(size=(count, 3, 3)))


def room(generator, cuts=2):
    """A closed room round the origin, with boxes in it and beyond its walls."""
    shell = box_corners((-3, -1.5, -4), (3.5, 1.4, 3), cuts)[:, ::-1]
    places, sizes = generator.uniform((-5, -1.6, -5), (5, 0.5, 5), (25, 3)), generator.uniform(0.05, 1.2, (25, 3))
    return mesh_of(np.concatenate([shell, *map(box_corners, places, places + sizes)]))


def painted(mesh, generator, textured=True, tinted=True):
    if tinted:
        mesh = replace(mesh, colors=generator.integers(0, 256, mesh.vertices.shape, np.uint8))
    if not textured:
        return mesh
    kinds = (4, True), (32, False), (64, True)
    textures = [texture_of(generator.integers(0, 256, (side, side, 3)), repeats) for side, repeats in kinds]
    uvs = generator.uniform(-0.5, 1.5, (len(mesh.vertices), 2)).astype(np.float32)
    texture_ids = generator.integers(-1, len(textures), len(mesh.triangles), np.int32)
    return replace(mesh, uvs=uvs, texture_ids=texture_ids, textures=textures)


def random_eyes(generator, count):
    return generator.uniform((-1, -1, -1, -4, -1.6), (1, 1, 1, 4, 1.6), (count, 5))
