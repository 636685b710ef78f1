"""A user's model is shaded so that its walls show. A scan already holds its light."""

from pathlib import Path

import numpy as np
import pytest

from navarena_gym.datasets.scene_files import SceneFiles
from scenes.mesh_builders import Gltf, encode, room

BROWN = encode(np.full((2, 2, 3), (120, 80, 40), np.uint8))
WALLS = np.concatenate([slab.triangles for slab in room()]).reshape(-1, 3)


def shades(file, own=True):
    path = file.save(Path("maze.glb").absolute())
    scene = SceneFiles([path.parent], "y", own_scenes={path.name: path} if own else {}, checked=False)(path.name)
    colors = scene.load_mesh(colored=True).colors
    return [255] if colors is None else np.unique(colors).tolist()


def textured(corners):
    return Gltf(corners).textured(BROWN, uvs=np.zeros((len(corners), 2)))


def test_a_model_with_one_plain_texture_has_walls_to_see():
    assert len(shades(textured(WALLS))) >= 4


def test_an_unlit_material_a_scan_and_a_data_folders_scene_are_left_as_they_are():
    unlit = textured(WALLS)
    unlit.material["extensions"] = {"KHR_materials_unlit": {}}
    rough = np.tile(WALLS, (40, 1)) + np.random.default_rng(0).normal(0, 0.03, (40 * len(WALLS), 3))
    assert shades(unlit) == shades(textured(rough)) == shades(textured(WALLS), own=False) == [255]


def test_a_models_linear_colour_is_encoded_for_the_screen():
    file = Gltf(WALLS)
    file.material.update(pbrMetallicRoughness={"baseColorFactor": [0.2, 0.2, 0.2, 1]})
    assert max(shades(file)) / max(shades(Gltf(WALLS))) == pytest.approx(0.48, abs=0.02)
