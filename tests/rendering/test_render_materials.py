"""Whose rules a scene's materials follow."""

from pathlib import Path

import numpy as np
import pytest

from navarena_gym.core.errors import SettingError
from navarena_gym.datasets.scene_files import SceneFiles
from navarena_gym.rendering.meshes import cpu
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.scenes.meshes.mesh_file import MATERIAL_RULES, MeshFile
from navarena_gym.simulators.drawables import drawable_of
from rendering.material_scenes import EYES, RECORDED_RULES, SIDE, TINT, assert_like_habitat, write_squares
from rendering.stages import full_camera, painted, photograph, room

CAMERA = full_camera(SIDE, SIDE)


def pictures(materials):
    prepared = prepare_mesh(MeshFile(write_squares(Path("squares.glb")), materials=materials).load(colored=True))
    return dict(zip(EYES, cpu.draw([prepared.address] * len(EYES), list(EYES.values()), [CAMERA])[0].rgb))


@pytest.mark.parametrize(("version", "materials"), RECORDED_RULES.items())
def test_materials_and_filters_look_as_in_habitat(version, materials):
    assert_like_habitat(version, pictures(materials).values())


def test_the_specification_tints_textures_and_shows_both_sides():
    drawn = pictures("gltf")
    np.testing.assert_allclose(drawn["factor-under-texture"], drawn["textured"] * TINT[:3], atol=2)
    np.testing.assert_allclose(drawn["double-sided-back"], drawn["textured"], atol=2)


def test_habitat_0_1_shows_a_texture_alone():
    drawn = pictures("habitat-0.1")
    for name in ("factor-under-texture", "factor-under-unlit-texture", "colors-under-texture"):
        np.testing.assert_allclose(drawn[name], drawn["textured"], atol=2)


@pytest.mark.parametrize("colored", [True, False])
def test_one_file_follows_habitat_in_a_data_folder_and_the_specification_as_an_own_scene(colored):
    """Both go through the caches, which must keep them apart."""
    path = write_squares(Path("scan.glb").absolute())
    for files, visible in (
        (SceneFiles([path.parent]), False),
        (SceneFiles([], "z", own_scenes={path.name: path}, checked=False), True),
    ):
        drawable = drawable_of(files("scan.glb"), colored)
        assert cpu.draw([drawable.address], [EYES["double-sided-back"]], [CAMERA])[0].depth.any() == visible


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
