import copy

import gymnasium
import numpy as np
import pytest

from navarena_gym import Action
from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import yaw_of
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.rendering.meshes.scanning import scan
from navarena_gym.scenes.meshes.mesh import Mesh


def brute_force(corners, eye, yaw, beams, reach):
    """Möller and Trumbore's test of every beam against every triangle that has corners above and below the eye."""
    corners = corners[(corners[..., 1].min(axis=1) <= eye[1]) & (corners[..., 1].max(axis=1) >= eye[1])].astype(float)
    angles = yaw + np.arange(beams) * 2 * np.pi / beams
    rays = np.column_stack([-np.sin(angles), np.zeros(beams), -np.cos(angles)])
    first, second, offset = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0], eye - corners[:, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = 1 / (rays @ np.cross(second, first).T)
        u, v = rays @ np.cross(second, offset).T * scale, rays @ np.cross(offset, first).T * scale
        distances = (second * np.cross(offset, first)).sum(axis=1) * scale
        hits = (u >= -1e-9) & (v >= -1e-9) & (u + v <= 1 + 1e-9) & (distances >= 0)
    return np.where(hits, distances, np.inf).min(axis=1, initial=reach)


@pytest.mark.parametrize(("beams", "height", "reach"), [(360, 0.3, 10), (45, 0.83, 3), (1, 1.41, 30)])
def test_ranges_in_houses_are_those_of_a_brute_force_cast(beams, height, reach):
    arguments = {"sensors": ["lidar"], "lidar_beams": beams, "lidar_height": height, "lidar_range": reach}
    envs = gymnasium.make_vec("NavArena/PointNav-v0", 3, **arguments)
    observations, info = envs.reset(seed=0)
    meshes = [envs.episodes.scene(name).load_mesh(False) for name in info["scene_id"]]
    for _ in range(4):
        assert observations in envs.observation_space
        for mesh, ranges, position, rotation in zip(
            meshes, observations["lidar"], info["position"], info["orientation"]
        ):
            eye = position + np.array([0, height, 0])
            expected = brute_force(mesh.vertices[mesh.triangles], eye, yaw_of(rotation), beams, reach)
            np.testing.assert_allclose(ranges, expected, atol=1e-3)
        observations, _, _, _, info = envs.step([Action.FORWARD, Action.LEFT, Action.FORWARD])


@pytest.mark.parametrize("beams", [1, 3, 8, 13, 720])
def test_ranges_among_random_triangles_are_those_of_a_brute_force_cast(beams):
    rng = np.random.default_rng(beams)
    sizes = rng.choice([0.1, 0.5, 3], (1500, 1, 1), p=[0.6, 0.39, 0.01])
    corners = (rng.uniform(-1, 1, (1500, 1, 3)) * (8, 1, 8) + sizes * rng.normal(size=(1500, 3, 3))).astype(np.float32)
    prepared = prepare_mesh(Mesh(corners.reshape(-1, 3), np.arange(4500).reshape(-1, 3)), colored=False)
    eyes = rng.uniform(-1, 1, (20, 4)) * (10, 1, 10, 7)
    ranges = scan(np.full(20, prepared.address), eyes, beams, 12)
    np.testing.assert_allclose(ranges, [brute_force(corners, eye[:3], eye[3], beams, 12) for eye in eyes], atol=1e-3)


@pytest.mark.parametrize("more", [{}, {"lidar_height": 3.5}])
def test_the_first_beam_points_ahead_and_the_rest_go_round_to_the_left(make_r2r, more):
    env = make_r2r(sensors=["lidar"], lidar_beams=4, turn_angle=90, **more)
    env.reset()
    env.teleport((1.25, 0, 4.5))
    expected = np.array([10.0] * 4 if more else [3.5, 0.25, 0.5, 0.75])  # The walls are 3 m high.
    np.testing.assert_allclose(env.observe()["lidar"], expected, atol=1e-5)
    np.testing.assert_allclose(env.step(Action.LEFT)[0]["lidar"], np.roll(expected, -1), atol=1e-5)
    np.testing.assert_allclose(copy.deepcopy(env).step(Action.RIGHT)[0]["lidar"], expected, atol=1e-5)


def test_a_restored_state_scans_its_own_scene():
    env = gymnasium.make("NavArena/PointNav-v0", sensors=["lidar"]).unwrapped
    first, state = env.reset(options={"episode_index": 0})[0], env.get_state()
    env.reset(options={"episode_index": 499})
    env.set_state(state)
    np.testing.assert_array_equal(env.observe()["lidar"], first["lidar"])


def test_splats_are_refused():
    with pytest.raises(SettingError, match="made of splats"):
        gymnasium.make("NavArena/PointNav-Splat-v0", sensors=["lidar"])
