from dataclasses import replace

import numpy as np
import pytest

from navarena_gym.scenes.meshes.mesh import Filters
from rendering.ray_caster import cast, shade
from rendering.stages import full_camera, painted, photograph, random_eyes, room, soup, texture_of, wall


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


@pytest.mark.parametrize("build", [soup, room])
@pytest.mark.parametrize(("textured", "tinted"), [(True, True), (True, False), (False, True)])
@pytest.mark.parametrize("optics", [(37, 45, 90), (13, 139, 70)], ids=str)
def test_agrees_with_a_ray_caster(build, textured, tinted, optics):
    generator = np.random.default_rng(optics)
    mesh, camera = painted(build(generator), generator, textured, tinted), full_camera(*optics)
    eye = random_eyes(generator, 1)[0]
    hits = cast(mesh, camera, eye)
    errors = np.abs(photograph(mesh, camera, eye).rgb - shade(mesh, camera, eye, hits.triangles))[hits.clear_cut]
    assert errors.max() < 5
    assert errors.mean() < 0.6


@pytest.mark.parametrize("build", [soup, room])
def test_an_orthographic_camera_agrees_with_a_ray_caster(build):
    generator = np.random.default_rng(0)
    mesh, eye = painted(build(generator), generator), random_eyes(generator, 1)[0]
    camera = replace(full_camera(9, 139), extent=7.0, aspect=0.1, shift=(7.5, -1.0), roll=0.4)
    drawn, hits = photograph(mesh, camera, eye), cast(mesh, camera, eye)
    assert (hits.clear_cut & (hits.triangles >= 0)).mean() > 0.3
    np.testing.assert_array_equal(drawn.semantic[hits.clear_cut], hits.triangles[hits.clear_cut] + 1)
    np.testing.assert_allclose(drawn.depth[hits.clear_cut], hits.depth[hits.clear_cut], atol=1e-3)
    assert np.abs(drawn.rgb - shade(mesh, camera, eye, hits.triangles))[hits.clear_cut].max() < 5


def test_a_bare_mesh_is_white():
    assert (photograph(wall(2)).rgb == 255).all()


@pytest.mark.parametrize("side", [1, 5, 16, 33, 150])
@pytest.mark.parametrize("repeats", [True, False])
def test_a_texel_comes_out_as_its_own_colour(side, repeats):
    pixels = noise(side, side)
    drawn = photograph(wall(2, texture_of(pixels, repeats)), full_camera(side, side)).rgb
    np.testing.assert_array_equal(drawn, pixels)


def test_vertex_colours_multiply_the_texture():
    mesh = replace(wall(2, texture_of([[(200, 100, 50)]])), colors=np.full((4, 3), (255, 51, 0), np.uint8))
    assert (photograph(mesh).rgb == (200, 20, 0)).all()


def test_a_triangle_without_a_texture_shows_its_vertex_colours():
    mesh = replace(wall(2, texture_of([[(0, 0, 0)]])), colors=np.full((4, 3), (9, 99, 199), np.uint8))
    drawn = photograph(replace(mesh, texture_ids=np.int32([-1, 0]))).rgb
    assert (drawn[-1, 0].tolist(), drawn[0, -1].tolist()) == ([9, 99, 199], [0, 0, 0])


@pytest.mark.parametrize(("repeats", "padding"), [(True, "wrap"), (False, "edge")])
def test_coordinates_beyond_the_texture_repeat_or_clamp(repeats, padding):
    pixels = noise(8, 8)
    drawn = photograph(wall(2, texture_of(pixels, repeats), uv_range=(-1, 2)), full_camera(24, 24)).rgb
    np.testing.assert_array_equal(drawn, np.pad(pixels, ((8, 8), (8, 8), (0, 0)), padding))


def test_a_magnified_texture_is_bilinear():
    drawn = photograph(wall(2, texture_of([[(0, 0, 0), (160, 160, 160)]], repeats=False)), full_camera(8, 8)).rgb
    assert drawn[4, :, 0].tolist() == [0, 0, 20, 60, 100, 140, 160, 160]


@pytest.mark.parametrize("factor", [2, 8, 64])
def test_a_distant_texture_is_averaged(factor):
    pixels, side = noise(64, 64), 64 // factor
    drawn = photograph(wall(2, texture_of(pixels)), full_camera(side, side)).rgb
    np.testing.assert_allclose(drawn, pixels.reshape(side, factor, side, factor, 3).mean(axis=(1, 3)), atol=2)


@pytest.mark.parametrize("shape", [(1, 37), (50, 3), (21, 100)])
def test_every_level_of_an_oblong_texture_keeps_a_plain_colour(shape):
    texture = texture_of(np.full((*shape, 3), (10, 130, 250)))
    for repetitions in 0.1, 1, 3, 10, 1000:
        assert (photograph(wall(2, texture, uv_range=(0, repetitions))).rgb == (10, 130, 250)).all()


def filtered(pixels, side, *filters):
    texture = replace(texture_of(pixels), filters=Filters(*filters))
    return photograph(wall(2, texture), full_camera(side, side)).rgb


def test_a_nearest_filter_magnifies_into_squares():
    pixels = noise(5, 5)
    np.testing.assert_array_equal(filtered(pixels, 20, "nearest"), pixels.repeat(4, axis=0).repeat(4, axis=1))
    np.testing.assert_array_equal(filtered(pixels, 20, "linear", "nearest", None), filtered(pixels, 20))


def test_without_mipmaps_the_full_picture_is_minified():
    pixels = noise(60, 60)
    np.testing.assert_array_equal(filtered(pixels, 20, "linear", "nearest", None), pixels[1::3, 1::3])
    middles = pixels.reshape(15, 4, 15, 4, 3)[:, 1:3, :, 1:3].mean(axis=(1, 3))
    np.testing.assert_allclose(filtered(pixels, 15, "nearest", "linear", None), middles, atol=1)


@pytest.mark.parametrize(("side", "level"), [(50, 0), (40, 1), (26, 1), (20, 2)])
def test_the_nearest_mipmap_level_is_used_alone(side, level):
    pixels, level_side = noise(64, 64), 64 >> level
    mipmap = pixels.reshape(level_side, 1 << level, level_side, 1 << level, 3).mean(axis=(1, 3))
    places = (np.arange(side) + 0.5) * level_side / side
    clear = np.flatnonzero(places % 1)  # A pixel's centre may fall exactly between two texels.
    texels = places[clear].astype(int)
    drawn = filtered(pixels, side, "linear", "nearest", "nearest")
    np.testing.assert_allclose(drawn[clear][:, clear], mipmap[texels][:, texels], atol=1)
