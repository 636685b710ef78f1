"""These run on whichever habitat-sim and habitat-lab are installed here, or under $VLNCE_PYTHON."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import worlds
from navarena_gym import Action
from navarena_gym.core.errors import InvalidActionError, ResetNeededError
from navarena_gym.envs.registration import TASK_NAMES, built_in_id
from navarena_gym.simulators.habitat.hosts import HabitatError, start_host

pytestmark = [pytest.mark.usefixtures("habitat"), pytest.mark.filterwarnings("ignore:No .* data was found")]
SMALL = {"rgb_size": (48, 64), "depth_size": (32, 32)}

AGENT = """
import habitat
class Walker(habitat.Agent):
    def __init__(self, steps):
        self.steps = steps
    def reset(self):
        self.left = self.steps
    def act(self, observations):
        assert observations["instruction"]["text"] == "Walk ahead." and observations["depth"].shape == (256, 256, 1)
        self.left -= 1
        return {"action": "MOVE_FORWARD"} if self.left >= 0 else 0
"""
YACS_CONFIG = """
ENVIRONMENT: {MAX_EPISODE_STEPS: 5}
SIMULATOR: {AGENT_0: {SENSORS: [RGB_SENSOR, DEPTH_SENSOR]}}
TASK:
  TYPE: Nav-v0
  SENSORS: [POINTGOAL_WITH_GPS_COMPASS_SENSOR]
  MEASUREMENTS: [DISTANCE_TO_GOAL, SUCCESS, SPL]
DATASET: {TYPE: PointNav-v1}
"""


def psnr(one, other):
    return 10 * np.log10(255**2 / max(np.square(one.astype(float) - other).mean(), 1e-3))


@pytest.mark.parametrize("task", TASK_NAMES)
def test_every_task_runs_as_on_the_native_simulator(task):
    arguments = {"sensors": ["rgb", "depth", "semantic"], "scenes": ["house-1000000000-0-0"], **SMALL}
    native = gymnasium.make(built_in_id(task), **arguments).unwrapped
    with gymnasium.make(built_in_id(task, "-Habitat"), **arguments).unwrapped as env:
        check_env(env, skip_render_check=True, skip_close_check=True)
        assert (env.observation_space, env.action_space) == (native.observation_space, native.action_space)
        (seen, info), (expected, _) = (one.reset(options={"episode_index": 1}) for one in (env, native))
        assert psnr(seen["rgb"], expected["rgb"]) > 28 and (seen["semantic"] == expected["semantic"]).mean() > 0.99
        assert np.isclose(seen["depth"], expected["depth"], atol=1e-3).mean() > 0.99
        if "imagegoal" in seen:
            assert psnr(seen["imagegoal"], expected["imagegoal"]) > 28
        while "metrics" not in info:
            action = env.observe_privileged()["oracle_action"]
            info, native_info = (one.advance(action)[-1] for one in (env, native))
            assert info["position"] == pytest.approx(native_info["position"], abs=0.01)
        assert info["is_success"] and info["metrics"]["spl"] == pytest.approx(native_info["metrics"]["spl"], abs=1e-3)


def test_it_passes_gymnasiums_checks(make_r2r):
    with make_r2r(simulator="habitat", sensors=["rgb", "panorama"], render_mode="rgb_array", **SMALL) as env:
        check_env(env)


def test_a_vector_environment_draws_each_agent_in_its_own_scene():
    arguments = {"num_envs": 3, "sensors": ["depth"], "max_steps": 4, **SMALL}
    pair = [gymnasium.make_vec("NavArena/PointNav-v0", simulator=name, **arguments) for name in ("native", "habitat")]
    (_, info), _ = (envs.reset(seed=[1, 2, 1]) for envs in pair)
    assert info["scene_id"][0] == info["scene_id"][2] != info["scene_id"][1]
    for actions in np.random.default_rng(0).integers(1, 4, (8, 3)):
        ours, theirs = (envs.step(actions) for envs in pair)
        assert np.isclose(ours[0]["depth"], theirs[0]["depth"], atol=1e-3).mean() > 0.99
        assert theirs[1] == pytest.approx(ours[1], abs=1e-3)
    pair[1].close()


def test_a_navmesh_of_version_2_is_walked(make_r2r, data_root):
    (data_root / "scene_datasets/demo/one.navmesh").write_bytes(worlds.navmesh_bytes(version=2))
    with make_r2r(simulator="habitat") as env:
        distance = env.reset(options={"episode_id": "0"})[1]["distance_to_goal"]
    assert distance == pytest.approx(make_r2r().reset(options={"episode_id": "0"})[1]["distance_to_goal"])


def test_habitat_bakes_its_own_navmesh_for_a_scan(reference):
    with gymnasium.make("NavArena/RxR-CE-Habitat-v0", data_root=reference / "data", split="scan", sensors=[]) as env:
        env.reset()
        navmesh = env.unwrapped.navmesh
    recorded = type(navmesh).load(reference / "recordings/scan1_rxr_body.navmesh")
    assert navmesh.name.startswith("baked by Habitat") and navmesh.area == pytest.approx(recorded.area, rel=0.01)


@pytest.mark.parametrize("simulator", ["native", "habitat"])
def test_a_habitat_agent_is_scored(navarena, data_root, simulator):
    name = f"walker_on_{simulator}.py"
    Path(name).write_text(AGENT)
    flags = ["--data-root", data_root, "--env-arg", f"simulator={simulator}", "--output-dir", "out"]
    navarena("eval", "--env", "NavArena/R2R-CE-v0", "--agent-class", f"{name}:Walker", "--agent-arg", "steps=3", *flags)
    results = json.loads(Path("out/results.json").read_text())
    assert results["metrics"]["path_length"]["mean"] == pytest.approx(0.75) and results["run"]["simulator"] == simulator
    assert results["run"]["renderer"].startswith("habitat-sim 0." if simulator == "habitat" else "cpu")


def test_data_check_compares_the_two(navarena, data_root):
    output = navarena("data", "check", "--data-root", data_root, "--against", "habitat", "--num-episodes", 4)
    assert "against habitat-sim" in output and "4 episodes" in output and "RGB PSNR" in output and "SHORT" not in output


def test_data_check_lists_the_episodes_that_differ(navarena, data_root, monkeypatch):
    monkeypatch.setattr(
        "navarena_gym.simulators.habitat.simulator.as_version_1", lambda _: worlds.navmesh_bytes(["....."] * 6)
    )
    output = navarena("data", "check", "--data-root", data_root, "--against", "habitat", "--num-episodes", 2, status=1)
    assert "SHORT" in output and "episode 0 in demo/one.glb" in output


@pytest.fixture
def lab(data_root):
    episodes = [worlds.episode(str(number), goal=(1.5, 0, 4.0)) for number in range(4)]
    for episode in episodes:
        del episode["instruction"]
    path, scenes = (
        worlds.write_json(data_root / "point goals.json.gz", {"episodes": episodes}),
        data_root / "scene_datasets",
    )
    host = start_host("sim")
    if host.version < "0.2.3":
        Path("task.yaml").write_text(YACS_CONFIG)
        Path("experiment.yaml").write_text("BASE_TASK_CONFIG_PATH: task.yaml\nTASK_CONFIG: {SEED: 3}")
        config, overrides = "experiment.yaml", {"DATASET.DATA_PATH": str(path), "DATASET.SCENES_DIR": str(scenes)}
    else:
        config, overrides = (
            "benchmark/nav/pointnav/pointnav_habitat_test.yaml",
            {"habitat.environment.max_episode_steps": 5},
        )
        overrides |= {"habitat.dataset.data_path": str(path), "habitat.dataset.scenes_dir": str(scenes)}
        overrides |= {"habitat.simulator.default_agent_navmesh": False}
    host.close()
    with gymnasium.make("NavArena/HabitatLab-v0", exp_config=config, overrides=overrides).unwrapped as env:
        yield env


def test_habitat_lab_is_a_gymnasium_environment(lab):
    check_env(lab)
    assert {"rgb", "depth", "pointgoal_with_gps_compass"} == set(lab.observation_space) and lab.action_space.n == 4
    assert {lab.reset(seed=0 if first else None)[1]["episode_id"] for first in (1, 0, 0, 0)} == set("0123")


@pytest.mark.parametrize(
    ("actions", "flags", "success"),
    [([1, 1, 0], (True, False), True), ([2] * 5, (False, True), False), ([2, 2, 2, 2, 0], (True, False), False)],
)
def test_habitat_lab_tells_stopping_from_running_out(lab, actions, flags, success):
    assert lab.reset(options={"episode_id": "2"})[1]["episode_id"] == "2"
    with pytest.raises(InvalidActionError):
        lab.step(9)
    steps = [lab.step(action) for action in actions]
    assert [step[2:4] for step in steps] == [(False, False)] * (len(actions) - 1) + [flags]
    assert steps[-1][4]["is_success"] == success
    assert sum(step[1] for step in steps) == pytest.approx(3 * success - 0.01 * len(actions), abs=1e-4)
    with pytest.raises(ResetNeededError):
        lab.step(Action.FORWARD)


def test_a_missing_config_is_named():
    with pytest.raises(HabitatError, match=r"absent\.yaml"):
        gymnasium.make("NavArena/HabitatLab-v0", exp_config="absent.yaml")
