from dataclasses import astuple, replace

import numpy as np
import pytest

from navarena_gym.core.errors import SettingError
from navarena_gym.rendering.meshes import cpu as mesh_renderer
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.rendering.splats.cpu import draw
from navarena_gym.rendering.splats.prepare import prepare_splats
from navarena_gym.scenes.meshes.mesh import Mesh, Texture
from navarena_gym.scenes.splats.sampling import splats_from_mesh
from splats.splat_clouds import ORIGIN, draw_one, full_camera, house
from splats.splat_oracle import covariances, psnr

QUAD = np.array([[0, 1, 2], [0, 2, 3]], np.int32)
SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


def panels(*sizes):
    """Rectangles (width, height, distance) that face the origin, labelled from 1."""
    vertices = [np.column_stack([(SQUARE - 0.5) * size[:2], np.full(4, -size[2])]) for size in sizes]
    triangles = np.vstack([QUAD + 4 * index for index in range(len(sizes))])
    labels = np.arange(1, len(sizes) + 1, dtype=np.int32).repeat(2)
    return Mesh(np.vstack(vertices).astype(np.float32), triangles, semantic_ids=labels)


def textured(pixels, repeats):
    texture = Texture(*pixels.shape[:2], lambda: pixels)
    return replace(panels((2, 2, 1)), uvs=SQUARE * repeats, texture_ids=np.zeros(2, np.int32), textures=[texture])


def test_a_house_looks_like_its_mesh():
    mesh, splats, eyes = house()
    of_mesh, of_splats, cameras = prepare_mesh(mesh), prepare_splats(splats), [full_camera(128, 128)]
    (expected,) = mesh_renderer.draw([of_mesh.address] * len(eyes), eyes, cameras)
    (drawn,) = draw([of_splats.address] * len(eyes), eyes, cameras)
    assert len(splats) == 200_000
    assert psnr(drawn.rgb, expected.rgb) > 20
    assert np.mean(drawn.semantic == expected.semantic) > 0.88
    assert np.median(np.abs(drawn.depth - expected.depth)) < 0.001
    assert drawn.depth[expected.depth > 0].all()
    assert np.mean(drawn.depth > expected.depth + 0.1) < 0.01
    assert set(splats.semantic_ids) >= set(expected.semantic.ravel()) - {0}


@pytest.mark.parametrize("count", [2, 3, 100, 1001, 54_321])
def test_the_count_is_exact_and_the_result_repeats(count):
    first, second = (splats_from_mesh(panels((3, 2, 1)), count, seed=4) for _ in range(2))
    assert len(first) == count
    assert all(map(np.array_equal, astuple(first), astuple(second)))
    assert {array.dtype.name for array in astuple(first)[:5]} == {"float32"}


def test_no_face_is_left_out_when_too_few_are_asked_for():
    assert set(splats_from_mesh(panels((1, 1, 1), (1, 1, 2), (0.01, 0.01, 3)), 1).semantic_ids) == {1, 2, 3}


@pytest.mark.parametrize("wedges", [4, 7, 200])
def test_a_fan_of_triangles_has_no_holes(wedges):
    angles = np.linspace(0, 2 * np.pi, wedges, endpoint=False)
    rim = np.column_stack([2 * np.cos(angles), 2 * np.sin(angles), np.full(wedges, -1)])
    triangles = np.array([(wedges, index, (index + 1) % wedges) for index in range(wedges)], np.int32)
    splats = splats_from_mesh(Mesh(np.vstack([rim, (0, 0, -1)]).astype(np.float32), triangles), 4000)
    drawn = draw_one(splats, ORIGIN, full_camera(200, 200, 80))
    assert drawn.rgb.min() > 230
    assert drawn.depth == pytest.approx(1, abs=1e-3)
    assert np.abs(covariances(splats)[:, 2, 2]).max() < 1e-6


def test_a_thin_leg_is_whole_and_stays_thin():
    drawn = draw_one(splats_from_mesh(panels((9, 9, 3), (0.02, 1, 1)), 5000), ORIGIN, full_camera(401, 401))
    widths = (drawn.semantic[105:295, :, 0] == 2).sum(axis=1) / 200
    assert 0.02 <= widths.min() <= widths.max() <= 0.05


def test_a_picture_hides_the_wall_behind_it_at_a_slant():
    drawn = draw_one(
        splats_from_mesh(panels((4, 4, 1), (2, 2, 0.99)), 4000), (1, 0, 0, 0.8, 0), full_camera(40, 40, 20)
    )
    assert (drawn.semantic == 2).all()


def test_a_fine_texture_is_averaged_and_tinted():
    checks = np.tile(np.array([[0, 200], [200, 0]], np.uint8), (32, 32))[:, :, None].repeat(3, axis=2)
    mesh = replace(textured(checks, 3), colors=np.tile(np.array([255, 51, 0], np.uint8), (4, 1)))
    assert np.abs(255 * splats_from_mesh(mesh, 500).colors - (100, 20, 0)).max() < 1


def test_a_coarse_texture_keeps_its_place():
    quarters = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [9, 9, 9]]], np.uint8)
    splats = splats_from_mesh(textured(quarters.repeat(16, axis=0).repeat(16, axis=1), 1), 400)
    for row, column in np.ndindex(2, 2):
        nearest = np.linalg.norm(splats.positions[:, :2] - (column - 0.5, row - 0.5), axis=1).argmin()
        assert 255 * splats.colors[nearest] == pytest.approx(quarters[row, column], abs=0.01)


def test_bad_arguments_are_refused():
    with pytest.raises(SettingError, match="count"):
        splats_from_mesh(panels((1, 1, 1)), 0)
    with pytest.raises(ValueError, match="no triangle with any area"):
        splats_from_mesh(panels((1, 0, 1)), 10)
    with pytest.raises(ValueError, match="must be finite"):
        splats_from_mesh(panels((1, 1, np.nan)), 10)
