import json
import math
import warnings
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import yaml
from gymnasium.utils.env_checker import check_env

from navarena_gym.benchmark import evaluate
from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.envs.registration import SPLAT_IDS
from navarena_gym.sampling.oracle import oracle_actions

SMALL = {"rgb_size": (24, 32), "depth_size": (24, 32), "scenes": ["house-1000000000-0-0"]}
LENS = {"intrinsic": {"fx": 8, "fy": 8, "cx": 8.5, "cy": 8.5}, "image_size": [17, 17]}
HALF = math.sqrt(0.5)


def camera_file(extrinsics, **keys):
    cameras = {
        name: LENS | {"extrinsic": {"translation": place, "rotation": turn}}
        for name, (place, turn) in extrinsics.items()
    }
    Path("camera.yaml").write_text(yaml.safe_dump({"cameras": cameras, **keys}))
    return "camera.yaml"


@pytest.mark.parametrize("env_id", SPLAT_IDS)
def test_it_is_a_gymnasium_environment_that_the_oracle_solves(env_id):
    env = gymnasium.make(env_id, **SMALL).unwrapped
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*symmetric and normalized")  # Its actions are metres and radians.
        check_env(env)
    observation, info = env.reset(seed=0)
    assert info["scene_id"].startswith("generated-splats/") and info["generated"] and observation["rgb"].std() > 5
    results = evaluate(env_id, "Oracle", "out", env_args=SMALL, track="full")
    assert results["metrics"]["success"]["mean"] == 1 and results["metrics"]["spl"]["mean"] > 0.9
    assert evaluate(env_id, "Random", "random", env_args=SMALL)["metrics"]["success"]["mean"] <= 0.2


def test_a_splat_house_looks_like_its_mesh():
    splats = gymnasium.make("NavArena/PointNav-Splat-v0", sensors=["rgb", "depth", "semantic"], **SMALL).unwrapped
    mesh = gymnasium.make("NavArena/PointNav-v0", protocol=splats.protocol).unwrapped
    seen, _ = splats.reset(seed=0)
    same, _ = mesh.reset(options={"episode": replace(splats.episode, scene_id="house-1000000000-0-0")})
    assert (
        np.median(np.abs(seen["depth"] - same["depth"])) < 0.01 and (seen["semantic"] == same["semantic"]).mean() > 0.75
    )


@pytest.mark.parametrize(("protocol", "ends"), [("official", True), ("explicit_stop", False)])
@pytest.mark.parametrize("actions", ["relative", "velocity"])
def test_success_comes_on_arrival_or_on_a_stop(protocol, ends, actions):
    env = gymnasium.make("NavArena/PointNav-Splat-v0", protocol=protocol, actions=actions, sensors=[]).unwrapped
    env.reset(seed=0)
    nothing = np.zeros(env.action_space.shape)
    assert env.step(nothing)[2] != ends
    _, info = env.reset(seed=0)
    plan = iter(oracle_actions(env.navmesh, env.protocol, info["position"], env.episode.start_yaw, env.episode.goals))
    while info["distance_to_goal"] >= 0.5:
        _, reward, terminated, _, info = env.step(next(plan))
    assert terminated == ends == (reward > 2) == bool(env.evaluate()["success"])
    assert ends or env.step(nothing)[-1]["metrics"]["success"] == 1


def test_named_cameras_have_their_own_keys_places_and_turns(make_r2r):
    """The agent faces a wall 3.5 m away, between walls 0.5 m to each side."""
    places = {
        "face": ([1, 0, 1], [0, 0, 0, 1]),
        "left": ([0, 0.2, 1], [0, 0, HALF, HALF]),
        "down": ([0, 0, 0.7], [0, HALF, 0, HALF]),
    }
    env = make_r2r(
        camera_config=camera_file(places, axes="robot", quaternion_order="xyzw"),
        sensors=["rgb", "depth"],
        normalize_depth=False,
    )
    observation, _ = env.reset(options={"episode_id": "0"})
    assert (
        observation in env.observation_space
        and len(observation) == 7
        and env.intrinsics("left")["cx"] == pytest.approx(8.5)
    )
    assert [observation[f"depth_{name}"][8, 8, 0] for name in places] == pytest.approx([2.5, 0.3, 0.7], abs=1e-3)
    assert observation["rgb_left"][8, 8].tolist() == [200, 0, 0]
    envs = gymnasium.make_vec(
        "NavArena/PointNav-Splat-v0", 2, camera_config="camera.yaml", camera_names=["left"], **SMALL
    )
    assert {key for key in envs.reset(seed=0)[0] if key.startswith(("rgb", "depth"))} == {"rgb_left", "depth_left"}


def test_navarenas_own_form_of_camera_file_is_read_upright(make_r2r):
    path = camera_file({"face": ([0, 0, 0], [1, 0, 0, 0]), "left": ([0, 0, 0], [0.707, 0, 0.707, 0])})
    with pytest.warns(UserWarning, match="axes: opengl and quaternion_order: wxyz"):
        face, left = make_r2r(camera_config=path).protocol.cameras
    assert (face.up, face.yaw, face.roll, left.yaw, left.tilt) == pytest.approx((1.25, 0, 0, math.pi / 2, 0))


def test_bad_cameras_are_named(make_r2r):
    with pytest.raises(SettingError, match="Did you mean 'face'"):
        make_r2r(camera_config=camera_file({"face": ([0, 0, 1], [0, 0, 0, 1])}), camera_names=["fase"])
    with pytest.raises(FileFormatError, match=r"cameras.face.extrinsic: rotation is all zeros"):
        make_r2r(camera_config=camera_file({"face": ([0, 0, 1], [0, 0, 0, 0])}))
    with pytest.raises(SettingError, match="only letters"):
        make_r2r(camera_config=camera_file({"../x": ([0, 0, 1], [0, 0, 0, 1])}))


def test_a_config_for_navarenas_bench_runs_and_is_scored_again_and_replayed(navarena):
    settings = {"camera_config": camera_file({"face": ([0, 0, 1], [0, 0, 0, 1])}), "scenes": SMALL["scenes"]}
    config = {
        "eval_type": "pointnav",
        "env": {"env_type": "gs", "env_settings": settings},
        "eval_settings": {"num_episodes": 1},
    }
    Path("config.yaml").write_text(json.dumps(config | {"task": {"success_policy": "geometric_distance"}}))
    navarena("collect", "--config", "config.yaml", "--output-dir", "out")
    navarena("score", "out", "--output-dir", "again")
    navarena("replay", "out", "--episode-id", "0", "--output", "video.gif")
    for folder in ("out", "again"):
        results = json.loads(Path(folder, "results.json").read_text())
        assert results["run"]["env"] == "NavArena/PointNav-Splat-v0" and results["metrics"]["success"]["mean"] == 1
    assert Path("out/frames/000000/depth_face/0000.png").is_file() and Path("video.gif").stat().st_size
    assert np.load("out/frames/000000/steps.npz")["action"].shape[1] == 3
