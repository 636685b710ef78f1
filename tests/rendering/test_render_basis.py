from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from navarena_gym.rendering.meshes.prepare import estimate_bytes, prepare_mesh
from navarena_gym.scenes.meshes.mesh import Filters, Mipmaps
from navarena_gym.scenes.meshes.textures import mirrored
from rendering.basis_textures import NAMES, as_texels, basis_texture, mixed_room, transcoded_levels
from rendering.stages import full_camera, photograph, random_eyes, wall


@pytest.mark.parametrize("name", NAMES[:3])
def test_each_stored_level_is_drawn_as_the_file_has_it(name):
    texture, levels = basis_texture(name), transcoded_levels(name)
    assert [len(level) for level in levels] == [24, 12, 6, 3, 1]
    for level in levels[:4]:
        drawn = photograph(wall(2, texture), full_camera(len(level), len(level))).rgb
        np.testing.assert_allclose(drawn, level, atol=1)


def test_a_file_of_one_level_gets_no_mipmaps():
    texture = basis_texture("one-level.basis")
    drawn = photograph(wall(2, texture), full_camera(8, 8)).rgb
    assert_array_equal(drawn, texture.pixels()[1::3, 1::3])


@pytest.mark.parametrize("name", ["flipped.basis", "plain.ktx2"])
@pytest.mark.parametrize("filters", [Filters(), Filters("nearest", "nearest", "nearest"), Filters(mipmap=None)])
@pytest.mark.parametrize("mirrors", [(False, False), (True, False), (True, True)])
def test_blocks_are_drawn_exactly_as_their_texels_are(name, filters, mirrors):
    assert basis_texture(name).mipmaps.block_levels == 2
    meshes = [mixed_room(replace(mirrored(one(name), *mirrors), filters=filters)) for one in (basis_texture, as_texels)]
    for eye in random_eyes(np.random.default_rng(0), 3):
        assert_array_equal(*(photograph(mesh, full_camera(70, 90), eye).rgb for mesh in meshes))


def test_blocks_fill_several_strips_and_take_a_sixth_of_the_room():
    small = basis_texture("one-level.basis")
    blocks, pixels = np.tile(next(small.mipmaps.read()), (16, 16, 1)), np.tile(small.pixels(), (16, 16, 1))
    plain = replace(small, height=384, width=384, pixels=pixels.view, filters=Filters(mipmap=None), mipmaps=None)
    compressed = wall(2, replace(plain, mipmaps=Mipmaps(((384, 384),), 1, [blocks].__iter__)))
    assert_array_equal(photograph(compressed, full_camera(384, 384)).rgb, pixels)
    assert prepare_mesh(compressed).nbytes < prepare_mesh(wall(2, plain)).nbytes / 5
    assert estimate_bytes(compressed, True) == pytest.approx(prepare_mesh(compressed).nbytes, rel=0.05)
