"""Splats for tests, and a short way to draw them."""

import functools

import numpy as np

from navarena_gym.core.protocols import Body
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.rendering.splats.cpu import draw
from navarena_gym.rendering.splats.prepare import prepare_splats
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.scenes.splats.cloud import Splats
from navarena_gym.scenes.splats.sampling import splats_from_mesh

ORIGIN = (0, 0, 0, 0, 0)


def full_camera(height, width, hfov=90, **calibration):
    return Camera(height, width, hfov, rgb=True, depth=True, semantic=True, **calibration)


def random_cloud(count, coefficients=15, seed=0, size=0.08):
    """Fills a cube of six metres round the origin."""
    rng = np.random.default_rng(seed)
    rotations = rng.normal(size=(count, 4))
    arrays = (
        rng.uniform(-3, 3, (count, 3)),
        size * np.exp(rng.normal(0, 0.8, (count, 3))),
        rotations / np.linalg.norm(rotations, axis=1, keepdims=True),
        rng.uniform(0, 1, count),
        rng.uniform(-0.1, 1.1, (count, 3)),
    )
    harmonics = rng.normal(0, 0.2, (count, coefficients, 3)).astype(np.float32) if coefficients else None
    return Splats(*(array.astype(np.float32) for array in arrays), harmonics, np.arange(1, count + 1, dtype=np.int32))


def upright(positions, scales, opacities=1.0, colors=1.0):
    """Unrotated splats, labelled from 1."""
    count = len(positions)
    shaped = (positions, (count, 3)), (scales, (count, 3)), ((0, 0, 0, 1), (count, 4)), (opacities, count)
    arrays = (np.broadcast_to(np.float32(values), shape) for values, shape in (*shaped, (colors, (count, 3))))
    return Splats(*arrays, semantic_ids=np.arange(1, count + 1, dtype=np.int32))


def draw_one(splats, eye, camera):
    prepared = prepare_splats(splats)
    (frames,) = draw([prepared.address], [eye], [camera])
    return Frames(*(None if pictures is None else pictures[0] for pictures in frames))


@functools.cache
def house():
    """A mesh, its splats and eight eyes in it."""
    scene, rng = HouseScene.named("house-2-1-1"), np.random.default_rng(0)
    places = scene.load_navmesh(Body(radius=0.3)).random_points(8, rng) + (0, 1.25, 0)
    mesh = scene.load_mesh(True)
    return mesh, splats_from_mesh(mesh, 200_000), np.column_stack([places, rng.uniform(0, 6.28, 8), np.zeros(8)])
