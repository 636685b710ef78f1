"""Whose rules a scene's materials follow."""

from pathlib import Path

import numpy as np
import pytest

from navarena_gym.core.errors import SettingError
from navarena_gym.datasets.scene_files import SceneFiles
from navarena_gym.rendering.meshes import cpu
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.scenes.meshes.mesh_file import MATERIAL_RULES, MeshFile
from navarena_gym.simulators.drawables import drawable_of
from rendering.material_scenes import SIDE, TINT, material_scenes
from rendering.stages import ORIGIN, full_camera, painted, photograph, room

SCENES = material_scenes()
CAMERA = full_camera(SIDE, SIDE)


def picture(name, materials):
    mesh = MeshFile(SCENES[name].save(Path(f"{name}.glb")), materials=materials).load(colored=True)
    return photograph(mesh, CAMERA)


def test_the_specification_tints_textures_and_shows_both_sides():
    plain = picture("textured", "gltf").rgb
    np.testing.assert_allclose(picture("factor-under-texture", "gltf").rgb, plain * TINT[:3], atol=1.1)
    np.testing.assert_allclose(picture("double-sided-back", "gltf").rgb, plain, atol=1)


@pytest.mark.parametrize("colored", [True, False])
def test_one_file_follows_habitat_in_a_data_folder_and_the_specification_as_an_own_scene(colored):
    """Both go through the caches, which must keep them apart."""
    path = SCENES["double-sided-back"].save(Path("scan.glb").absolute())
    for files, visible in ((SceneFiles([path.parent]), False), (SceneFiles([], only_scene=path, checked=False), True)):
        drawable = drawable_of(files("scan.glb"), colored)
        assert cpu.draw([drawable.address], [ORIGIN], [CAMERA])[0].depth.any() == visible


def test_our_own_exports_look_the_same_under_all_rules():
    rng = np.random.default_rng(0)
    mesh = painted(room(rng), rng)
    write_glb(mesh, Path("house.glb"))
    for materials in MATERIAL_RULES:
        loaded = MeshFile(Path("house.glb"), materials=materials).load(colored=True)
        np.testing.assert_allclose(photograph(loaded).rgb, photograph(mesh).rgb, atol=1)


def test_unknown_rules_are_refused():
    with pytest.raises(SettingError, match="Unknown materials 'habitat'"):
        MeshFile(Path("scan.glb"), materials="habitat")
