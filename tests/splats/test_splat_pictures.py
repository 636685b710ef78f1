import math

import numpy as np
import pytest

from navarena_gym.scenes.splats.cloud import Z_UP_TO_Y_UP
from navarena_gym.scenes.splats.files import read_splats
from splats.splat_clouds import ORIGIN, draw_one, full_camera, house, random_cloud, upright
from splats.splat_oracle import colors_from, covariances, psnr, render, rotation_matrices

CAMERAS = [
    full_camera(61, 83),
    full_camera(150, 140, 50),
    full_camera(40, 200, 150),
    full_camera(70, 90, aspect=1.3, shift=(21.5, -9), roll=0.4),
]


@pytest.mark.parametrize(("camera", "coefficients"), list(zip(CAMERAS, [15, 8, 3, 0])))
def test_a_cloud_is_drawn_as_published(camera, coefficients):
    splats, eye = random_cloud(4000, coefficients), (0.3, -0.2, 1.5, 0.7, -0.3)
    drawn, uncut = draw_one(splats, eye, camera), render(splats, eye, camera, published_cut=False)
    assert psnr(drawn.rgb, render(splats, eye, camera).rgb) > 50
    # Any splat that was wrongly culled or out of order would show here.
    assert np.abs(drawn.rgb.astype(int) - uncut.rgb).max() <= 1
    assert np.mean(drawn.semantic == uncut.semantic) > 0.999
    assert np.mean(np.abs(drawn.depth - uncut.depth) < 0.002) > 0.99
    assert np.mean(drawn.depth > 0) > 0.5


@pytest.mark.parametrize("squarely", [False, True])
def test_a_house_is_drawn_as_published(squarely):
    _, splats, eyes = house()
    eye, camera = eyes[0] * (1, 1, 1, not squarely, 1), full_camera(96, 136)
    drawn, expected = draw_one(splats, eye, camera), render(splats, eye, camera)
    assert psnr(drawn.rgb, expected.rgb) > 50
    assert np.mean(drawn.semantic == expected.semantic) > 0.995


@pytest.mark.parametrize(
    ("name", "eye"),
    [
        ("point_cloud.ply", (0, 0, 1800, 0, 0)),
        ("model.splat", (0, 0, 1800, 0, 0)),
        ("pc_short.ply", (-0.4, 0, 2, 0, 0)),
    ],
)
def test_trained_scenes_are_drawn_as_published(reference, name, eye):
    splats, camera = read_splats(reference / "samples" / "splats" / name), full_camera(96, 96, 60)
    drawn = draw_one(splats, eye, camera)
    assert drawn.rgb.std() > 5
    assert psnr(drawn.rgb, render(splats, eye, camera).rgb) > 45


def test_one_splat_has_the_widened_profile():
    drawn = draw_one(upright([(0, 0, -2)], 0.2, 0.8, (1, 0.5, 0)), ORIGIN, full_camera(21, 21))
    variance = (0.2 * 10.5 / 2) ** 2 + 0.3
    expected = [round(255 * 0.8 * math.exp(-(offset**2) / 2 / variance)) for offset in range(4)]
    assert drawn.rgb[10, 10:16, 0].tolist() == [*expected, 0, 0]
    assert drawn.rgb[10, 10].tolist() == [204, 102, 0]
    assert drawn.depth[10, 10] == pytest.approx(2)
    assert drawn.semantic[10, 8:13, 0].tolist() == [0, 1, 1, 1, 0]
    assert drawn.depth[10, 12] == 0


def test_depth_and_label_come_from_where_half_of_the_light_is_gone():
    veils = upright([(0, 0, -1), (0, 0, -2), (0, 0, -3), (0, 0, -4)], (9, 9, 0), [0.2, 0.2, 0.3, 1])
    drawn = draw_one(veils, ORIGIN, full_camera(8, 8, 30))
    assert drawn.depth == pytest.approx(3)
    assert (drawn.semantic == 3).all()


def test_a_floor_has_the_depth_of_its_plane():
    drawn = draw_one(upright([(0, -1, -3)], (2, 0, 2)), ORIGIN, full_camera(64, 64))
    rows = np.arange(36, 50)
    assert drawn.depth[rows, 32, 0] == pytest.approx(32 / (rows - 31.5), rel=1e-3)


def test_of_splats_at_one_depth_the_first_is_in_front():
    places = np.column_stack([np.linspace(0.1, -0.1, 3000), np.zeros(3000), np.full(3000, -2)])
    assert (draw_one(upright(places, 20), ORIGIN, full_camera(8, 8)).semantic == 1).all()


@pytest.mark.parametrize(("distance", "label"), [(0.19, 0), (0.21, 1)])
def test_splats_within_a_fifth_of_a_metre_are_left_out(distance, label):
    assert (draw_one(upright([(0, 0, -distance)], 5), ORIGIN, full_camera(4, 4)).semantic == label).all()


@pytest.mark.parametrize("coefficients", [3, 8, 15])
def test_a_rigid_motion_carries_shapes_and_harmonics_along(coefficients):
    splats, place, shift = random_cloud(50, coefficients), np.array([0.5, 4, -1]), np.array([1, -2, 3])
    half_turns = np.eye(4)[:3]
    for rotation in rotation_matrices(np.vstack([half_turns, np.random.default_rng(1).normal(size=(5, 4))])):
        moved = splats.transformed(rotation, shift)
        assert moved.positions == pytest.approx(splats.positions @ rotation.T + shift, abs=1e-5)
        assert covariances(moved) == pytest.approx(rotation @ covariances(splats) @ rotation.T, abs=1e-6)
        assert colors_from(moved, rotation @ place + shift) == pytest.approx(colors_from(splats, place), abs=1e-5)
        assert {array.dtype.name for array in (moved.positions, moved.rotations, moved.harmonics)} == {"float32"}


def test_the_quarter_turn_between_files_and_the_world():
    splats = upright([(1, 2, 3)], 1)
    assert splats.to_y_up().positions.tolist() == [[1, 3, -2]]
    assert splats.to_y_up().to_z_up().positions.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("matrix", [2 * Z_UP_TO_Y_UP, -np.eye(3), np.eye(4), np.full((3, 3), np.nan)])
def test_only_rotations_are_accepted(matrix):
    with pytest.raises(ValueError, match="neither scales nor mirrors"):
        random_cloud(1).transformed(matrix)


def test_take_accepts_indices_and_masks():
    splats = random_cloud(5)
    assert splats.take([4, 0]).semantic_ids.tolist() == [5, 1]
    assert np.array_equal(splats.take(splats.semantic_ids > 3).harmonics, splats.harmonics[3:])
