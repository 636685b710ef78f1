"""The real habitat-lab on top of the drop-in. `.ci/habitat-lab-check` installs it and runs these."""

import gzip
import importlib.util
import json
from pathlib import Path

import pytest

import worlds

HERE = Path(__file__).parent
SCAN = HERE.parent / "parity/scan1"
RECORDING = SCAN / "recordings/r2r_scan.json.gz"
AGENT = """
import habitat
class Stopper(habitat.Agent):
    def reset(self):
        pass
    def act(self, observations):
        return {"action": "stop"}
"""
LAB = """
import sys, gymnasium, navarena_gym
data = {"habitat.dataset.data_path": sys.argv[1], "habitat.dataset.scenes_dir": sys.argv[2]}
config = "benchmark/nav/pointnav/pointnav_habitat_test.yaml"
with gymnasium.make("NavArena/HabitatLab-v0", exp_config=config, overrides=data) as env:
    env.reset()
    info = env.step(1)[4]
print(info["simulator"], info["metrics"]["distance_to_goal"])
"""

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("habitat"), reason="habitat-lab is not installed: .ci/habitat-lab-check runs these"
)


def check_replay(navarena_run, data_root):
    navarena_run(HERE / "replay_in_habitat_lab.py", data_root, RECORDING, "endings.json")
    endings = json.loads(Path("endings.json").read_text())
    recorded = json.loads(gzip.decompress(RECORDING.read_bytes()))
    assert len(endings) == len(recorded) == 30
    for episode in recorded:
        ending = endings[episode["episode_id"]]
        assert ending["end"] == pytest.approx(episode["positions"][-1], abs=1e-4)
        assert ending["collisions"] == sum(episode["collided"])
        for name in ("distance_to_goal", "success", "spl"):
            assert ending[name] == pytest.approx(episode["metrics"][name], abs=1e-4)
    return ending["shapes"]


def test_recorded_episodes_get_habitats_scores(navarena_run):
    assert check_replay(navarena_run, SCAN) == {"pointgoal_with_gps_compass": [2]}


def test_they_do_so_with_cameras_too(navarena_run, reference):
    shapes = check_replay(navarena_run, reference / "data")
    assert (shapes["rgb"][2:], shapes["depth"][2:]) == ([3], [1])


def test_the_results_of_a_habitat_agent_name_the_drop_in(navarena_run, data_root):
    Path("walker.py").write_text(AGENT)
    flags = ["--env", "NavArena/R2R-CE-v0", "--data-root", data_root, "--env-arg", "sensors=[]", "--output-dir", "out"]
    navarena_run("navarena", "eval", "--agent-class", "walker.py:Stopper", *flags)
    results = json.loads(Path("out/results.json").read_text())
    assert results["episodes"] and not results["failed_episodes"]
    assert any("drop-in" in warning for warning in results["run"]["warnings"])


def test_so_does_the_info_of_a_habitat_lab_config(navarena_run, data_root):
    episode = {"episode_id": "0", "scene_id": "demo/one.glb", "start_position": [1.5, 0, 4.5]}
    episode |= {"start_rotation": [0, 0, 0, 1], "goals": [{"position": [1.5, 0, 1.5]}]}
    path = worlds.write_json(data_root / "points.json.gz", {"episodes": [episode]})
    Path("lab.py").write_text(LAB)
    simulator, distance = navarena_run("lab.py", path, data_root / "scene_datasets").stdout.split()[-2:]
    assert simulator == "dropin" and float(distance) == pytest.approx(2.75, abs=0.02)
