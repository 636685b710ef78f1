import numpy as np
import pytest

import worlds
from navarena_gym import Action
from navarena_gym.core.errors import FileFormatError, ResetNeededError
from navarena_gym.scenes.meshes.mesh_file import MeshFile
from navarena_gym.wrappers import EgocentricObservation

SMALL = {"rgb_size": (24, 32), "depth_size": (16, 16)}


def centre(picture):
    return picture[picture.shape[0] // 2, picture.shape[1] // 2].tolist()


def test_a_wall_two_metres_away_in_both_units(make_r2r):
    env = make_r2r(sensors=["depth"], **SMALL)
    env.reset()
    for _ in range(6):
        observation = env.step(Action.FORWARD)[0]
    assert centre(observation["depth"]) == pytest.approx([0.2])
    view = env.observe_egocentric(normalize_depth=False)
    assert (centre(view["depth"]), view["depth_unit"]) == (pytest.approx([2.0]), "metres")
    assert view["intrinsics"] == pytest.approx({"fx": 16, "fy": 16, "cx": 16, "cy": 12, "width": 32, "height": 24})


def test_left_in_the_picture_is_left_in_the_world(make_r2r):
    rgb = make_r2r(sensors=["rgb"], **SMALL).reset()[0]["rgb"]
    assert (tuple(rgb[12, 0]), tuple(rgb[12, -1])) == (worlds.WEST_WALL, worlds.EAST_WALL)


def test_without_sensors_the_mesh_is_never_opened(make_r2r, monkeypatch):
    opened = []
    for method in ("load", "digest"):
        monkeypatch.setattr(MeshFile, method, lambda *arguments: opened.append(arguments) or 1 / 0)
    env = make_r2r(sensors=[])
    env.reset()
    env.step(Action.FORWARD)
    assert env.step(Action.STOP)[4]["metrics"]
    assert not opened
    with pytest.raises(ZeroDivisionError):
        env.observe_egocentric()


def test_a_damaged_mesh_is_named_before_any_episode(data_root, make_r2r):
    path = data_root / "scene_datasets/demo/one.glb"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(FileFormatError, match=r"one\.glb"):
        make_r2r(sensors=["depth"])


def test_sensors_wrapper_and_render_show_the_same(make_r2r):
    built_in = make_r2r(sensors=["rgb", "depth"], render_mode="rgb_array", **SMALL)
    wrapped = EgocentricObservation(make_r2r(**SMALL))
    assert wrapped.observation_space == built_in.observation_space
    np.testing.assert_equal(wrapped.reset(seed=0)[0], built_in.reset(seed=0)[0])
    observation = built_in.step(Action.LEFT)[0]
    np.testing.assert_equal(wrapped.step(Action.LEFT)[0], observation)
    np.testing.assert_array_equal(built_in.render(), observation["rgb"])


def test_observing_needs_an_episode_and_never_changes_it(make_r2r):
    env = make_r2r(**SMALL)
    with pytest.raises(ResetNeededError):
        env.observe_egocentric()
    env.reset()
    first = env.observe_egocentric()
    first["rgb"][:] = 0
    info = env.step(Action.STOP)[4]
    assert env.observe_egocentric()["rgb"].any()
    assert env.evaluate() == info["metrics"]
