"""A card with holes in it, in front of a wall."""

from pathlib import Path

import numpy as np

from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.scenes.meshes.mesh_file import MeshFile
from scenes.mesh_builders import Gltf, encode

EYE = np.zeros((1, 5))
SOLID = np.array([[1, 0, 0, 1], [0, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1]], bool)
LEAF = np.where(SOLID[..., None], np.uint8([0, 200, 0, 255]), np.uint8(0))
_QUAD = np.array([(-1, 1), (-1, -1), (1, -1), (-1, 1), (1, -1), (1, 1)])


def square(distance):
    """It fills a view of 90 degrees."""
    return np.column_stack([_QUAD, -np.ones(6)]) * distance


def write_card(alpha_mode="MASK", repeats=1):
    file = Gltf(square(1)).textured(encode(LEAF), uvs=repeats * (_QUAD * (1, -1) + 1) / 2)
    file.material["alphaMode"] = alpha_mode
    file.json["meshes"][0]["primitives"].append({"attributes": {"POSITION": file.accessor(square(3))}})
    return file.save(Path("card.glb"))


def prepared(path, colored, **settings):
    return prepare_mesh(MeshFile(path, "y", **settings).load(colored), colored)


def camera(colored):
    return Camera(32, 32, 90, rgb=colored, depth=True)


def expected_depth(repeats=1):
    return np.where(np.kron(np.tile(SOLID, (repeats, repeats)), np.ones((8 // repeats,) * 2)), 1, 3)
